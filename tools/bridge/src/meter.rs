//! The noise meter's side of the bridge.

use gstspeechacoustics::train::denoise::bands::{group_widths, pool_groups};
use gstspeechacoustics::train::denoise::meter::network::*;
use gstspeechacoustics::train::denoise::meter::{INPUTS, VERSION};
use gstspeechacoustics::train::denoise::{Enhancer, Hybrid, Request};
use gstspeechacoustics::train::dsp::{MAX_BINS as HOP, Spectrum, Stft};
use gstspeechacoustics::train::simd::{LANES as GROUPS, *};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::denoiser::for_each_heard_frame;

/// A row holds the network's inputs, each group's power, and that of the noise in it.
const WIDTH: usize = INPUTS + 2 * GROUPS;

/// Behind the shipped gain network, with these settings.
#[pyfunction]
fn rows(
    python: Python,
    noisy: PyBuffer<f32>,
    noise: PyBuffer<f32>,
    attenuation_db: f32,
    dereverb: f32,
) -> PyResult<Bound<PyByteArray>> {
    let signals = [noisy.to_vec(python)?, noise.to_vec(python)?];
    let (mut hybrid, mut power) = (Hybrid::new(HOP, 1), [0.0; HOP]);
    let mut rows = Vec::with_capacity(signals[0].len() / HOP * WIDTH);
    let each = |_, stft: &mut Stft, spectra: &mut [Spectrum]| {
        dispatch!(Level::new(), simd => {
            stft.power(simd, &spectra[1..], &mut power);
            hybrid.process(simd.level(), stft, &mut spectra[..1], Request::new(attenuation_db, dereverb, true));
            let meter = hybrid.meter.as_ref().expect("levels were asked for");
            rows.extend_from_slice(&*meter.inputs);
            rows.extend_from_slice(&*meter.powers);
            rows.extend((pool_groups(simd, &power) * group_widths(simd)).to_array());
        })
    };
    python.detach(|| for_each_heard_frame(&signals, each));
    Ok(PyByteArray::new(python, bytemuck::cast_slice(&rows)))
}

#[pymodule]
pub fn meter(module: &Bound<PyModule>) -> PyResult<()> {
    export!(module, VERSION, HOP, GROUPS, INPUTS, WIDTH, CELLS, KEPT, LEAST_TRUST, LOG_SCALE, LOG_LIMIT, OUTPUTS);
    module.add_function(wrap_pyfunction!(rows, module)?)
}
