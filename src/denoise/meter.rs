//! Measures the unweighted input, in the same way for every method.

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

pub struct Meter(NoiseTracker);

impl Meter {
    pub fn new(bins: usize) -> Self {
        Self(NoiseTracker::new(bins, 0.01))
    }

    pub fn reset(&mut self) {
        self.0.reset();
    }

    /// The input's levels, from the `power` of its bins.
    #[simd]
    pub fn measure<S: Simd>(&mut self, simd: S, power: &[f32], voice_probability: f32) -> Levels {
        let input_power = sum(simd, power);
        if input_power == 0.0 {
            return Levels::default();
        }
        let noise_power = sum(simd, self.0.update(simd, power)) * NoiseTracker::BIAS;
        Levels { input_power, noise_power, voice_probability, ..Levels::default() }
    }
}
