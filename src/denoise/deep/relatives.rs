//! Sets each low bin beside its neighbours in frequency and in time, phases included.
//!
//! The turn of a bin's phase from frame to frame gives a harmonic's frequency far more finely than a
//! frame does, and the turn from bin to bin tells when in the frame a click fell.

use crate::denoise::learned::Ear;
use crate::denoise::learned::inputs::INPUTS;
use crate::denoise::parts::features::{RISE, RISE_SCALE};
use crate::dsp::lpc::MAX_BINS;
use crate::dsp::simd::*;
use crate::dsp::stft::{Complex, Spectrum, floor_power, load_bins};

/// Up to 4 kHz, which every sample rate has.
pub const LOW_BINS: usize = 80;
/// The bin below, the bin above, and the same bin one and two frames ago.
pub const RELATIVES: usize = 4;
/// Each relative's real and imaginary part, and then the bin's own level as a log and as a power law.
pub const DETAILS: usize = 2 * RELATIVES + 2;

/// One channel's low bins, with one more at each end.
type Padded = [Complex; LOW_BINS + 2];

pub struct Relatives {
    /// For each channel: this frame, and the two before.
    frames: Vec<[Padded; 3]>,
    pub details: [Aligned<LOW_BINS>; DETAILS],
}

impl Ear for Relatives {
    fn new(channels: usize) -> Self {
        Self { frames: vec![[[Complex::ZERO; LOW_BINS + 2]; 3]; channels], details: Default::default() }
    }

    fn reset(&mut self) {
        self.frames.as_flattened_mut().as_flattened_mut().fill(Complex::ZERO);
    }

    /// Products are summed over the channels, so that it does not matter how their phases differ.
    #[inline(always)]
    fn hear<S: Simd>(&mut self, simd: S, spectra: &[Spectrum], inputs: &[f32; INPUTS]) {
        let (mut power, mut floored) = (Aligned::<MAX_BINS>::default(), Aligned::<MAX_BINS>::default());
        for (frames, spectrum) in self.frames.iter_mut().zip(spectra) {
            frames.copy_within(..2, 1);
            frames[0][1..].copy_from_slice(&spectrum.bins[..=LOW_BINS]);
            power.iter_mut().zip(&spectrum.bins).for_each(|(power, bin)| *power += bin.norm_sqr());
        }
        let scale = 1.0 / floor_power(simd, &*power, &mut *floored);
        // A hop is half a turn of an odd bin's own frequency, which tells nothing.
        let half_turns = V::from_fn(simd, |lane| [1.0, -1.0][lane % 2]);
        for at in vectors(LOW_BINS) {
            let own = load(simd, &*floored, at) * scale;
            for (index, (frame, bin)) in [(0, at), (0, at + 2), (1, at + 1), (2, at + 1)].into_iter().enumerate() {
                let [mut real, mut imaginary, mut other] = [splat(simd, 0.0); 3];
                for frames in &self.frames {
                    let ((a, b), (c, d)) = (load_bins(simd, &frames[frame], bin), load_bins(simd, &frames[0], at + 1));
                    real += a * c + b * d;
                    imaginary += b * c - a * d;
                    other += a * a + b * b;
                }
                // The relative over the bin, with a size that rises to at most 2.
                let sign = if frame == 1 { half_turns } else { splat(simd, 1.0) };
                let factor = sign * (2.0 * scale) / (own * other.mul_add(scale, own)).sqrt();
                store(real * factor, &mut *self.details[2 * index], at);
                store(imaginary * factor, &mut *self.details[2 * index + 1], at);
            }
            let level = ln(own) + inputs[RISE] / RISE_SCALE;
            store(level.mul_add(0.3, 1.8).max(-4.0), &mut *self.details[2 * RELATIVES], at);
            store(exp(level * 0.2).mul_add(2.0, -0.8).min(6.0), &mut *self.details[2 * RELATIVES + 1], at);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use super::*;
    use crate::dsp::stft::{Stft, Window};

    #[test]
    fn the_previous_frame_gives_the_frequency_within_a_bin_whatever_the_channels_phases() {
        for (hz, right) in [(1010.0, 1.0), (985.0, -0.5), (1062.0, 0.0)] {
            let (mut stft, mut relatives) = (Stft::new(160, Window::Sine), Relatives::new(2));
            let mut spectra = [stft.new_spectrum(), stft.new_spectrum()];
            for start in [0, 160] {
                dispatch!(Level::new(), simd => {
                    for (spectrum, gain) in spectra.iter_mut().zip([1.0, right]) {
                        let tone = (start..start + 320).map(|n| gain * (TAU * hz * n as f32 / 16_000.0).sin());
                        stft.analyze(simd, &tone.collect::<Vec<_>>(), spectrum);
                    }
                    relatives.hear(simd, &spectra, &[0.0; INPUTS]);
                });
            }
            let bin = (hz / 50.0_f32).round() as usize;
            let before = Complex::new(relatives.details[4][bin], relatives.details[5][bin]);
            assert!((50.0 * bin as f32 - before.arg() / TAU * 100.0 - hz).abs() < 0.1, "{hz} Hz: {before}");
            assert!((before.norm() - 2_f32.sqrt()).abs() < 0.01);
        }
    }
}
