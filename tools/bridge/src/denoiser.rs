//! The gain network's side of the bridge.

use gstspeechacoustics::denoise::{Audio, AudioMut, Config, Denoiser, MaxAttenuation};
use gstspeechacoustics::train::denoise::bands::{self, BANDS};
use gstspeechacoustics::train::denoise::features::{
    CUES as LSF_CUES_END, FIRST_LSF_CUE, LSF_END, LSF_LEVELS, RISE, RISE_SCALE,
};
use gstspeechacoustics::train::denoise::inputs::{self, CUES, FLATNESS, INPUTS, Inputs, STEERING, VERSION};
use gstspeechacoustics::train::denoise::network::*;
use gstspeechacoustics::train::denoise::{Request, WINDOWS};
use gstspeechacoustics::train::dsp::{Framer, MAX_BINS as BINS, Spectrum, Stft};
use gstspeechacoustics::train::simd::*;
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::RATE;

const HOP: usize = BINS;
/// A row holds the network's inputs and the cues. From here on it holds the real and the imaginary parts of the noisy
/// spectrum, and those of the wanted one.
const SPECTRA: usize = INPUTS + CUES * BINS;
/// It ends with the hop's number.
const NUMBER: usize = SPECTRA + 4 * BINS;
const WIDTH: usize = NUMBER + 1;

/// Calls `each` with the hop's number and the spectra of both `signals`, unless the first is silent there.
pub fn for_each_heard_frame(signals: &[Vec<f32>; 2], mut each: impl FnMut(usize, &mut Stft, &mut [Spectrum])) {
    let mut stft = Stft::new(HOP, WINDOWS.analysis);
    let mut spectra = [stft.new_spectrum(), stft.new_spectrum()];
    crate::for_each_frame(Framer::new(HOP, 2), signals, |index, framer| {
        for (frame, spectrum) in framer.frames().zip(&mut spectra) {
            dispatch!(Level::new(), simd => stft.analyze(simd, frame, spectrum));
        }
        if !spectra[0].is_silent {
            each(index, &mut stft, &mut spectra);
        }
    });
}

#[pyfunction]
fn rows(python: Python, noisy: PyBuffer<f32>, wanted: PyBuffer<f32>) -> PyResult<Bound<PyByteArray>> {
    let signals = [noisy.to_vec(python)?, wanted.to_vec(python)?];
    let (mut extractor, mut power) = (Inputs::new(1), [0.0; BINS]);
    let mut rows = Vec::with_capacity(signals[0].len() / HOP * WIDTH);
    let each = |index, stft: &mut Stft, spectra: &mut [Spectrum]| {
        dispatch!(Level::new(), simd => {
            stft.power(simd, &spectra[..1], &mut power);
            let (inputs, cues) = extractor.update(simd, &spectra[..1], &power, Request::new(20.0, 1.0, false));
            rows.extend_from_slice(inputs);
            cues.into_iter().for_each(|cue| rows.extend_from_slice(&**cue));
            for spectrum in &*spectra {
                rows.extend(spectrum.bins[..BINS].iter().map(|bin| bin.re));
                rows.extend(spectrum.bins[..BINS].iter().map(|bin| bin.im));
            }
            rows.push(index as f32);
        })
    };
    python.detach(|| for_each_heard_frame(&signals, each));
    Ok(PyByteArray::new(python, bytemuck::cast_slice(&rows)))
}

/// The inputs from `STEERING` on, which `rows` fills as for the default settings.
#[pyfunction]
fn steering(attenuation_db: f32, dereverb: f32) -> [f32; 2] {
    inputs::steering(attenuation_db, dereverb)
}

/// What the shipped denoiser leaves of `samples`.
#[pyfunction]
fn cleaned(python: Python, samples: PyBuffer<f32>, attenuation_db: f32) -> PyResult<Bound<PyByteArray>> {
    let (samples, control) = (samples.to_vec(python)?, &mut MaxAttenuation(attenuation_db));
    let mut output = vec![0.0_f32; samples.len()];
    Denoiser::new(Config::new(RATE, 1))
        .and_then(|mut denoiser| {
            let len = denoiser.process(Audio::Interleaved(&samples), AudioMut::Interleaved(&mut output), control)?;
            denoiser.drain(AudioMut::Interleaved(&mut output[len..]), control)
        })
        .expect("the output is as long as the input");
    Ok(PyByteArray::new(python, bytemuck::cast_slice(&output)))
}

#[pymodule]
pub fn denoiser(module: &Bound<PyModule>) -> PyResult<()> {
    export!(module, VERSION, HOP, BINS, BANDS, INPUTS, CUES, LSF_LEVELS, LSF_END, FIRST_LSF_CUE, LSF_CUES_END);
    export!(module, SPECTRA, NUMBER, WIDTH, EMBEDDING, CELLS, CUE_BINS, VOICE, OUTPUTS);
    export!(module, FLATNESS, STEERING, RISE, RISE_SCALE, SCENE_CELLS, SCENE_FRAMES, NOISE, NOISE_SCALE);
    let numbers: [f32; BANDS] = std::array::from_fn(|band| band as f32);
    let of_bins = dispatch!(Level::new(), simd => bands::spread(simd, &numbers).map(V::to_array));
    module.add("BAND_OF_BIN", of_bins.as_flattened().iter().map(|&band| band as usize).collect::<Vec<_>>())?;
    module.add_function(wrap_pyfunction!(steering, module)?)?;
    module.add_function(wrap_pyfunction!(cleaned, module)?)?;
    module.add_function(wrap_pyfunction!(rows, module)?)
}
