//! All that the gain network is told of a frame.

use super::history::{HISTORY_CUES, History};
use crate::denoise::method::Request;
use crate::denoise::parts::features::{self, FeatureExtractor};
use crate::denoise::parts::steadiness::Steadiness;
use crate::dsp::lpc::MAX_BINS;
use crate::dsp::simd::*;

/// Weights name the version that they were trained on. Raise it with any change to what an input means.
pub const VERSION: u32 = features::VERSION + 1;
/// The features, and then two vectors on how steady the sound is.
pub const INPUTS: usize = features::INPUTS + 2 * LANES;
/// Each bin has the features' cues, and then those of its history.
pub const CUES: usize = features::CUES + HISTORY_CUES;
/// The features leave their last two inputs empty, and the [`steering`] goes there.
pub const STEERING: usize = features::INPUTS - 2;

/// Tells the network what is asked of it, since the best gain for a frame depends on both.
pub fn steering(attenuation_db: f32, dereverb: f32) -> [f32; 2] {
    [2.0 * depth(attenuation_db), 2.0 * (1.0 - dereverb)]
}

/// How deep `max-attenuation` is: from 0 at 20 dB or less, to 1 at 60 dB.
pub fn depth(attenuation_db: f32) -> f32 {
    (attenuation_db / 40.0 - 0.5).clamp(0.0, 1.0)
}

#[derive(Default)]
pub struct Inputs {
    features: FeatureExtractor,
    pub steadiness: Steadiness,
    history: History,
    values: Aligned<INPUTS>,
    history_cues: [Aligned<MAX_BINS>; HISTORY_CUES],
}

impl Inputs {
    pub fn reset(&mut self) {
        self.features.reset();
        self.steadiness = Steadiness::default();
        self.history = History::default();
    }

    /// Takes the next frame's `power`, and returns the network's inputs and each bin's cues.
    #[simd]
    pub fn update<S: Simd>(
        &mut self,
        simd: S,
        power: &[f32; MAX_BINS],
        request: Request,
    ) -> (&[f32; INPUTS], [&Aligned<MAX_BINS>; CUES]) {
        let features = self.features.update(simd, power);
        self.values[..features::INPUTS].copy_from_slice(&*features.inputs);
        self.values[STEERING..][..2].copy_from_slice(&steering(request.attenuation_db, request.dereverb));
        let [range, height] = self.steadiness.update(simd, power);
        store(ln(range + 0.1).min(3.0).mul_add(1.2, -0.6), &mut *self.values, features::INPUTS);
        store(height.mul_add(0.3, -0.6).max(-3.0).min(4.0), &mut *self.values, features::INPUTS + LANES);
        self.history.update(simd, power, &mut self.history_cues);
        let cue = |n: usize| features.cues.get(n).unwrap_or_else(|| &self.history_cues[n - features::CUES]);
        (&self.values, std::array::from_fn(cue))
    }
}
