//! The decay network's side of the bridge.

use gstspeechacoustics::train::simd::*;
use gstspeechacoustics::train::t60::features::{FRAMES_PER_SECOND, FeatureExtractor, OCTAVE_INPUTS, OCTAVES};
use gstspeechacoustics::train::t60::learned::inputs::{INPUTS, Inputs, SETS, VERSION};
use gstspeechacoustics::train::t60::learned::network::*;
use gstspeechacoustics::train::t60::listener::{CELLS, CONTEXT, EMBEDDING};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::RATE;

const HOP: u32 = RATE / FRAMES_PER_SECOND;
/// A row holds the network's inputs, then the hop's number.
const WIDTH: usize = INPUTS + 1;

#[pyfunction]
fn rows(python: Python, samples: PyBuffer<f32>) -> PyResult<Bound<PyByteArray>> {
    let (mut extractor, framer) = FeatureExtractor::new(RATE, 1);
    let (mut inputs, mut rows) = (Inputs::default(), Vec::new());
    crate::for_each_frame(framer, &[samples.to_vec(python)?], |index, framer| {
        if dispatch!(Level::new(), simd => extractor.update(simd, framer).is_some()) {
            rows.extend_from_slice(&*dispatch!(Level::new(), simd => inputs.update(simd, &extractor)));
            rows.push(index as f32);
        }
    });
    Ok(PyByteArray::new(python, bytemuck::cast_slice(&rows)))
}

#[pymodule]
pub fn t60(module: &Bound<PyModule>) -> PyResult<()> {
    export!(module, VERSION, HOP, WIDTH, INPUTS, SETS, OCTAVES, OCTAVE_INPUTS, LANES, STRIDE_FRAMES);
    export!(module, CONTEXT, EMBEDDING, CELLS, CLUES, SUMMARY, HIDDEN, OUTPUTS, FIGURES, TIMES, CENTRES, SCALES);
    module.add_function(wrap_pyfunction!(rows, module)?)
}
