//! `method=lsf`: Wiener gains at the line spectral frequencies (Jang, Park and Kim, 2012).

mod mixture;
pub mod tracker;

use super::pitch::{PITCH_BINS, PitchTracker};
use crate::dsp::lpc::{Lpc, MAX_BINS};
use crate::dsp::simd::*;
use crate::dsp::stft::floor_power;
use tracker::LsfTracker;

/// For this long the mixture may have heard nothing but speech, and taken it for the noise.
const START_FRAMES: u32 = 60;
/// So in that time a frame with a clear pitch counts as this far above the noise, in nepers.
const VOICED_LIFT: f32 = 2.0;
/// The pitch strengths between which a frame goes from noise to clearly voiced.
const VOICED_STRENGTHS: (f32, f32) = (0.42, 0.55);
/// How much of that is left a frame later.
const VOICED_HOLD: f32 = 0.93;

pub struct Wiener {
    tracker: LsfTracker,
    pitch: PitchTracker,
    frames: u32,
    voiced: f32,
}

impl Wiener {
    /// Models the first `bins` bins.
    pub fn new(bins: usize) -> Self {
        Self { tracker: LsfTracker::new(bins), pitch: PitchTracker::default(), frames: 0, voiced: 0.0 }
    }

    pub fn reset(&mut self) {
        self.tracker.reset();
        (self.pitch, self.frames, self.voiced) = Default::default();
    }

    /// Sets `gains` for a frame's `power`, and returns the probability of voice.
    #[simd]
    pub fn estimate<S: Simd>(&mut self, simd: S, power: &[f32; MAX_BINS], gains: &mut [f32; MAX_BINS]) -> f32 {
        let mut floored = Aligned::default();
        floor_power(simd, power, &mut *floored);
        let observed = self.tracker.update(simd, &floored);
        let voiced = self.voiced_at_start(simd, &observed.lpc, &floored);
        // Eqs. 12 and 13.
        let above_noise = load(simd, &*observed.above_noise, 0) + VOICED_LIFT * voiced;
        let at_lsfs = (splat(simd, 1.0) - exp(above_noise * -2.0)).max(0.0);
        interpolate(simd, self.tracker.positions(), at_lsfs.as_slice(), gains);
        observed.speech_share.max(voiced)
    }

    /// From 0 to 1: how clearly the stream has opened with a voice.
    #[inline(always)]
    fn voiced_at_start<S: Simd>(&mut self, simd: S, lpc: &Lpc, power: &[f32; MAX_BINS]) -> f32 {
        self.voiced = if self.voiced > 0.01 { self.voiced * VOICED_HOLD } else { 0.0 };
        if self.frames < START_FRAMES {
            self.frames += 1;
            let mut ripple = [0.0; PITCH_BINS];
            for at in vectors(PITCH_BINS) {
                let fine = self.tracker.fine_structure(lpc, load(simd, power, at), at);
                store(PitchTracker::ripple(fine), &mut ripple, at);
            }
            let (low, high) = VOICED_STRENGTHS;
            self.voiced = ((self.pitch.update(simd, &ripple).strength - low) / (high - low)).clamp(self.voiced, 1.0);
        }
        self.voiced
    }
}

/// Straight lines between the `values` at rising `positions`, held level beyond both ends.
#[inline(always)]
fn interpolate<S: Simd>(simd: S, positions: &[f32], values: &[f32], bins: &mut [f32; MAX_BINS]) {
    let lanes = V::from_fn(simd, |lane| lane as f32);
    let mut sums = [splat(simd, values[0]); MAX_BINS / LANES];
    for (ends, values) in positions.windows(2).zip(values.windows(2)) {
        let width = (ends[1] - ends[0]).max(1e-3);
        let slope = (values[1] - values[0]) / width;
        for (sum, at) in sums.iter_mut().zip(vectors(MAX_BINS)) {
            *sum = (lanes + (at as f32 - ends[0])).max(0.0).min(width).mul_add(slope, *sum);
        }
    }
    for (sum, at) in sums.into_iter().zip(vectors(MAX_BINS)) {
        store(sum, bins, at);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interpolation_joins_the_points() {
        let mut bins = [0.0; MAX_BINS];
        dispatch!(Level::new(), simd => interpolate(simd, &[10.0, 20.0, 100.0], &[0.2, 1.0, 0.0], &mut bins));
        for (bin, expected) in [(0, 0.2), (15, 0.6), (20, 1.0), (60, 0.5), (159, 0.0)] {
            assert!((bins[bin] - expected).abs() < 1e-5, "bin {bin}");
        }
    }
}
