//! Gives the trainers the features that the plugin computes, for mono sound at 16 kHz.
//!
//! `tools/training/bridge.py` is the only caller. Frames that the plugin would skip give no row.

use gstspeechacoustics::denoise::hybrid::features as hybrid;
use gstspeechacoustics::dsp::framing::Framer;
use gstspeechacoustics::dsp::lpc::MAX_BINS;
use gstspeechacoustics::dsp::simd::*;
use gstspeechacoustics::dsp::stft::{Stft, Window};
use gstspeechacoustics::t60::learned::features as learned;

/// A NumPy array of `float32`.
#[repr(C)]
pub struct Array {
    values: *mut f32,
    len: usize,
}

impl Array {
    fn slice(&mut self) -> &mut [f32] {
        // SAFETY: only the caller can make an `Array`, and passes distinct, live, contiguous ones.
        unsafe { std::slice::from_raw_parts_mut(self.values, self.len) }
    }
}

/// Calls `each` with the number of every whole hop, once `framer` holds it.
fn for_each_frame(mut framer: Framer<f32>, signals: &[&[f32]], mut each: impl FnMut(usize, &Framer<f32>)) {
    let hop = framer.hop();
    for index in 0..signals[0].len() / hop {
        framer.fill(hop, |channel, to| to.copy_from_slice(&signals[channel][index * hop..][..hop]));
        each(index, &framer);
        framer.advance();
    }
}

/// Fills `rows` and returns their number. Each holds the network's inputs, the cues, the noisy
/// magnitudes, and the parts of the clean spectrum in phase and in quadrature with the noisy one.
#[unsafe(no_mangle)]
pub extern "C" fn denoiser_rows(mut noisy: Array, mut clean: Array, mut rows: Array) -> usize {
    let mut stft = Stft::new(MAX_BINS, Window::Sine);
    let mut spectra = [stft.new_spectrum(), stft.new_spectrum()];
    let mut extractor = hybrid::FeatureExtractor::default();
    let mut rows = rows.slice().chunks_exact_mut(hybrid::INPUTS + (hybrid::CUES + 3) * MAX_BINS);
    let (mut power, mut count) = ([0.0; MAX_BINS], 0);
    for_each_frame(Framer::new(MAX_BINS, 2), &[noisy.slice(), clean.slice()], |_, framer| {
        dispatch!(Level::new(), simd => {
            for (frame, spectrum) in framer.frames().zip(&mut spectra) {
                stft.analyze(simd, frame, spectrum);
            }
            if spectra[0].is_silent {
                return;
            }
            stft.power(simd, &spectra[..1], &mut power);
            let features = extractor.update(simd, &power);
            let (inputs, rest) = rows.next().expect("a row for each hop").split_at_mut(hybrid::INPUTS);
            inputs.copy_from_slice(&*features.inputs);
            let [cues @ .., magnitude, in_phase, quadrature] = rest.as_chunks_mut::<MAX_BINS>().0 else {
                unreachable!()
            };
            cues.iter_mut().zip(&features.cues).for_each(|(to, cue)| *to = cue.0);
            let (noisy, clean) = (&spectra[0].bins[..MAX_BINS], &spectra[1].bins[..MAX_BINS]);
            for k in 0..MAX_BINS {
                magnitude[k] = (noisy[k].norm_sqr() + 1e-20).sqrt();
                let turned = clean[k] * noisy[k].conj() / magnitude[k];
                (in_phase[k], quadrature[k]) = (turned.re, turned.im);
            }
            count += 1;
        })
    });
    count
}

/// Fills `rows` and returns their number. Each holds the network's inputs, then the hop's number.
#[unsafe(no_mangle)]
pub extern "C" fn t60_rows(mut samples: Array, mut rows: Array) -> usize {
    let (mut extractor, framer) = learned::FeatureExtractor::new(16_000, 1);
    let mut rows = rows.slice().chunks_exact_mut(learned::INPUTS + 1);
    let mut count = 0;
    for_each_frame(framer, &[samples.slice()], |index, framer| {
        if let Some(features) = dispatch!(Level::new(), simd => extractor.update(simd, framer)) {
            let row = rows.next().expect("a row for each hop");
            row[..learned::INPUTS].copy_from_slice(&**features);
            row[learned::INPUTS] = index as f32;
            count += 1;
        }
    });
    count
}
