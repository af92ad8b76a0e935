//! The level of the steady noise, from a spectral tracker alone.

use crate::denoise::HOP_S;
use crate::dsp::noise::NoiseTracker;
use crate::dsp::simd::*;

/// A tracker takes a room's reverberation for noise. So from a voice until this many hops after it,
/// the level follows the tracker down at [`FALL_RATE`], and rises by at most 1 dB a second.
const HANGOVER_HOPS: u32 = 25;
const FALL_RATE: f32 = 0.15;
const MAX_RISE: f32 = 1.0023;

pub struct NoiseLevel {
    tracker: NoiseTracker,
    noise_power: Option<f32>,
    hangover: u32,
}

impl NoiseLevel {
    pub fn new(bins: usize) -> Self {
        Self { tracker: NoiseTracker::new(bins, HOP_S), noise_power: None, hangover: 0 }
    }

    pub fn reset(&mut self) {
        self.tracker.reset();
        (self.noise_power, self.hangover) = (None, 0);
    }

    /// The noise's power in a frame with this `power` in its bins.
    #[simd]
    pub fn measure<S: Simd>(&mut self, simd: S, power: &[f32], voice_probability: f32) -> f32 {
        let tracked = sum(simd, self.tracker.update(simd, power)) * NoiseTracker::BIAS;
        self.hangover = if voice_probability > 0.5 { HANGOVER_HOPS } else { self.hangover.saturating_sub(1) };
        let noise_power = match self.noise_power {
            Some(last) if self.hangover > 0 => (last + FALL_RATE * (tracked - last)).min(last * MAX_RISE),
            _ => tracked,
        };
        self.noise_power = Some(noise_power);
        noise_power
    }
}
