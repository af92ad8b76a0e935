//! Measures the unweighted input, in the same way for every method.

use super::HOP_S;
use crate::dsp::noise::NoiseTracker;
use crate::dsp::simd::*;

/// The levels of one hop. Powers are means over the channels, with full scale at 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Levels {
    /// Samples of each channel in the hop.
    pub len: usize,
    /// The input's power, without any DC offset.
    pub input_power: f32,
    /// The steady part of it.
    pub noise_power: f32,
    pub output_power: f32,
    /// The highest among the channels, from 0 to 1.
    pub voice_probability: f32,
}

/// A tracker takes a room's reverberation for noise. So from a voice until this many hops after it,
/// the level follows the tracker down at [`FALL_RATE`], and rises by at most 1 dB a second.
const HANGOVER_HOPS: u32 = 25;
const FALL_RATE: f32 = 0.15;
const MAX_RISE: f32 = 1.0023;

pub struct Meter {
    tracker: NoiseTracker,
    noise_power: Option<f32>,
    hangover: u32,
}

impl Meter {
    pub fn new(bins: usize) -> Self {
        Self { tracker: NoiseTracker::new(bins, HOP_S), noise_power: None, hangover: 0 }
    }

    pub fn reset(&mut self) {
        self.tracker.reset();
        self.noise_power = None;
    }

    /// The input's levels, from the `power` of its bins.
    #[simd]
    pub fn measure<S: Simd>(&mut self, simd: S, power: &[f32], voice_probability: f32) -> Levels {
        let input_power = sum(simd, power);
        if input_power == 0.0 {
            return Levels::default();
        }
        let tracked = sum(simd, self.tracker.update(simd, power)) * NoiseTracker::BIAS;
        self.hangover = if voice_probability > 0.5 { HANGOVER_HOPS } else { self.hangover.saturating_sub(1) };
        let noise_power = match self.noise_power {
            Some(last) if self.hangover > 0 => (last + FALL_RATE * (tracked - last)).min(last * MAX_RISE),
            _ => tracked,
        };
        self.noise_power = Some(noise_power);
        Levels { input_power, noise_power, voice_probability, ..Levels::default() }
    }
}
