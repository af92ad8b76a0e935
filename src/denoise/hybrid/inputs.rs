//! All that the gain network is told of a frame.

use super::history::{HISTORY_CUES, History};
use super::phases::{Phases, Shape};
use crate::denoise::method::Request;
use crate::denoise::parts::bands::pool_groups;
use crate::denoise::parts::features::{self, FeatureExtractor};
use crate::denoise::parts::steadiness::Steadiness;
use crate::dsp::lpc::MAX_BINS;
use crate::dsp::simd::*;
use crate::dsp::stft::Spectrum;

/// Weights name the version that they were trained on. Raise it with any change to what an input means.
pub const VERSION: u32 = features::VERSION + 2;
/// The features come first, and then two vectors on how steady each group of bands is. From here on, four say what its
/// phases do, and three how it compares with its past.
pub const TEXTURES: usize = features::INPUTS + 2 * LANES;
/// The last says how flat it is under the LPC envelope.
pub const FLATNESS: usize = TEXTURES + 7 * LANES;
pub const INPUTS: usize = FLATNESS + LANES;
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

pub struct Inputs {
    features: FeatureExtractor,
    pub steadiness: Steadiness,
    history: History,
    phases: Phases,
    values: Aligned<INPUTS>,
    history_cues: [Aligned<MAX_BINS>; HISTORY_CUES],
}

impl Inputs {
    pub fn new(channels: usize) -> Self {
        let (features, steadiness, history, values, history_cues) = Default::default();
        Self { features, steadiness, history, phases: Phases::new(channels), values, history_cues }
    }

    pub fn reset(&mut self) {
        self.features.reset();
        self.steadiness = Steadiness::default();
        self.history = History::default();
        self.phases.reset();
    }

    /// Takes the next frame's `spectra` and their `power`, and returns the network's inputs and each bin's cues.
    #[simd]
    pub fn update<S: Simd>(
        &mut self,
        simd: S,
        spectra: &[Spectrum],
        power: &[f32; MAX_BINS],
        request: Request,
    ) -> (&[f32; INPUTS], [&Aligned<MAX_BINS>; CUES]) {
        let features = self.features.update(simd, power);
        self.values[..features::INPUTS].copy_from_slice(&*features.inputs);
        self.values[STEERING..][..2].copy_from_slice(&steering(request.attenuation_db, request.dereverb));
        let [range, height] = self.steadiness.update(simd, power);
        store(ln(range + 0.1).min(3.0).mul_add(1.2, -0.6), &mut *self.values, features::INPUTS);
        store(height.mul_add(0.3, -0.6).max(-3.0).min(4.0), &mut *self.values, features::INPUTS + LANES);
        self.history.update(simd, &features.floored, &mut self.history_cues);

        let Shape { lateness, swings: [once, twice], purity } = self.phases.update(simd, spectra);
        let ([recent, distant], mut squares) = (&self.history_cues, Aligned::<MAX_BINS>::default());
        squares.iter_mut().zip(recent.iter()).for_each(|(square, rise)| *square = rise * rise);
        let rise = pool_groups(simd, &**recent);
        let unevenness = (pool_groups(simd, &*squares) - rise * rise).max(0.0).sqrt();
        let textures = [
            lateness * 2.5,
            once.mul_add(4.0, -2.0),
            twice.mul_add(4.0, -1.5),
            purity.mul_add(2.0, -0.5),
            rise * 1.5,
            unevenness.mul_add(3.0, -1.5),
            pool_groups(simd, &**distant) * 1.5,
            pool_groups(simd, &*features.cues[features::FIRST_LSF_CUE]) * 3.0,
        ];
        for (texture, at) in textures.into_iter().zip(vectors(INPUTS - TEXTURES)) {
            store(texture, &mut *self.values, TEXTURES + at);
        }
        let cue = |n: usize| features.cues.get(n).unwrap_or_else(|| &self.history_cues[n - features::CUES]);
        (&self.values, std::array::from_fn(cue))
    }
}
