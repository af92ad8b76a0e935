//! A Python module that gives the trainers the features that the plugin computes, for mono sound at
//! 16 kHz, the sizes of its networks, and what its denoiser leaves of a sound. Frames that the plugin
//! would skip give no row.

/// Adds Rust constants to a Python module, under their own names.
macro_rules! export {
    ($module:expr, $($name:ident),+ $(,)?) => {
        $($module.add(stringify!($name), $name)?;)+
    };
}

mod denoiser;
mod gru;
mod meter;
mod t60;

use gstspeechacoustics::train::dsp::Framer;
use pyo3::prelude::*;

const RATE: u32 = 16_000;

/// Calls `each` with the number of every whole hop, once `framer` holds it.
fn for_each_frame(mut framer: Framer<f32>, signals: &[Vec<f32>], mut each: impl FnMut(usize, &Framer<f32>)) {
    let hop = framer.hop();
    for index in 0..signals[0].len() / hop {
        framer.fill(hop, |channel, to| to.copy_from_slice(&signals[channel][index * hop..][..hop]));
        each(index, &framer);
        framer.advance();
    }
}

#[pymodule]
fn training_bridge(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_wrapped(pyo3::wrap_pymodule!(denoiser::denoiser))?;
    module.add_wrapped(pyo3::wrap_pymodule!(gru::gru))?;
    module.add_wrapped(pyo3::wrap_pymodule!(meter::meter))?;
    module.add_wrapped(pyo3::wrap_pymodule!(t60::t60))
}
