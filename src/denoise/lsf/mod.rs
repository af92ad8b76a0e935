//! `method=lsf`: Wiener gains at the line spectral frequencies (Jang, Park and Kim, 2012).

mod fir;

use super::method::{Enhancer, Findings, Request};
use super::parts::high_band::Bins;
use super::parts::lsf_tracker::LsfTracker;
use super::parts::noise_level::NoiseLevel;
use super::parts::voice_detector::VoiceDetector;
use super::synthesis::Windows;
use crate::dsp::lpc::MAX_BINS;
use crate::dsp::simd::*;
use crate::dsp::stft::{Spectrum, Stft, Window, apply_gains, floor_power};
use fir::Fir;

/// Noise alone wavers around its mean, and eq. 13 lets every crest through. So a magnitude counts
/// only from this far above the mean, in nepers.
const MARGIN: f32 = 0.2;
/// The paper's gains flutter from frame to frame. These move only a share of the way, up and down.
const RISE_RATE: f32 = 0.75;
const FALL_RATE: f32 = 0.35;
/// Far under any floor, and keeps them from decaying into subnormals.
const MIN_GAIN: f32 = 1e-6;
/// Voice is as likely as not when the magnitudes lie this far above the noise on average.
const VOICE_EXCESS: f32 = 0.4;
const VOICE_STEEPNESS: f32 = 12.0;
/// A nasal or a stop lifts few LSFs, so the probability falls no faster than this.
const VOICE_HOLD: f32 = 0.93;
/// For this long the mixture may have heard nothing but speech, and taken it for the noise.
const START_FRAMES: u32 = 60;
/// So in that time a frame that holds a voice counts as this much higher above the noise.
const START_LIFT: f32 = 2.0;

pub struct Wiener {
    bins: Bins,
    tracker: LsfTracker,
    /// Only at the start: levels alone cannot tell a first word from noise.
    detector: VoiceDetector,
    noise_level: NoiseLevel,
    fir: Fir,
    frames: u32,
    gains: Aligned<MAX_BINS>,
    voice: f32,
}

impl Enhancer for Wiener {
    /// The paper runs the plain frame through its filter, and gives it trapezoid edges.
    fn windows(&self) -> Windows {
        Windows { analysis: Window::Flat, fade: Window::Trapezoid }
    }

    fn reset(&mut self) {
        self.bins.reset();
        self.tracker.reset();
        self.detector.reset();
        self.noise_level.reset();
        (self.frames, self.gains, self.voice) = Default::default();
    }

    fn process(&mut self, level: Level, stft: &mut Stft, spectra: &mut [Spectrum], request: Request) -> Findings {
        dispatch!(level, simd => {
            stft.hamming_power(simd, spectra, &mut self.bins.power);
            let mut found = Findings { voice_probability: self.estimate(simd), ..Findings::default() };
            // Wiener's gains stay high in noise, so a voice must not open the gate any sooner.
            self.bins.extend(simd, 0.0);
            self.fir.shorten(simd, stft, request.floor, &mut self.bins.gains);
            for spectrum in spectra {
                apply_gains(simd, &self.bins.gains, &mut spectrum.bins);
            }
            if request.wants_levels {
                found.input_power = sum(simd, &self.bins.power);
            }
            if request.wants_noise_power {
                found.noise_power = self.noise_level.measure(simd, &self.bins.power, found.voice_probability);
            } else {
                self.noise_level.reset();
            }
            found
        })
    }
}

impl Wiener {
    pub fn new(hop: usize) -> Self {
        let bins = Bins::new(hop);
        Self {
            tracker: LsfTracker::new(hop.min(MAX_BINS)),
            detector: VoiceDetector::default(),
            noise_level: NoiseLevel::new(bins.power.len()),
            fir: Fir::new(hop),
            bins,
            frames: 0,
            gains: Aligned::default(),
            voice: 0.0,
        }
    }

    /// Sets the gains under 8 kHz, and returns the probability of voice.
    #[simd]
    fn estimate<S: Simd>(&mut self, simd: S) -> f32 {
        let (power, gains) = self.bins.low_band();
        let mut floored = Aligned::default();
        floor_power(simd, power, &mut *floored);
        let mut above_noise = load(simd, &*self.tracker.update(simd, &floored).above_noise, 0);
        if self.frames < START_FRAMES {
            self.frames += 1;
            let voice = self.detector.update(simd, power);
            above_noise += START_LIFT * (2.5 * voice - 1.5).max(0.0);
        }
        // Eqs. 12 and 13.
        let at_lsfs = (splat(simd, 1.0) - exp((above_noise - MARGIN) * -2.0)).max(0.0);
        let positions = self.tracker.positions();
        interpolate(simd, positions, at_lsfs.as_slice(), gains);
        for at in vectors(MAX_BINS) {
            let (last, new) = (load(simd, &*self.gains, at), load(simd, gains, at).max(MIN_GAIN));
            let rate = new.simd_gt(last).select(splat(simd, RISE_RATE), splat(simd, FALL_RATE));
            store(lerp(last, new, rate), gains, at);
        }
        self.gains.0 = *gains;

        let excess = above_noise.max(0.0).as_slice()[..positions.len()].iter().sum::<f32>() / positions.len() as f32;
        self.voice = sigmoid(splat(simd, VOICE_STEEPNESS * (excess - VOICE_EXCESS)))[0].max(VOICE_HOLD * self.voice);
        self.voice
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
