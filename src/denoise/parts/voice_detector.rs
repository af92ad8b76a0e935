//! A voice detector for methods that have no network of their own.
//!
//! Its weights are frozen, so that retraining a method never moves another one's results.

use once_cell::sync::Lazy;

use super::features::{self, FeatureExtractor, INPUTS};
use crate::dsp::layers::{Dense, Gru, relu};
use crate::dsp::lpc::MAX_BINS;
use crate::dsp::simd::*;
use crate::dsp::weights::Weights;

const CELLS: usize = 96;

struct Layers {
    embedding: Dense<INPUTS, CELLS>,
    first: Gru<CELLS, CELLS, { 3 * CELLS }>,
    second: Gru<CELLS, CELLS, { 3 * CELLS }>,
    /// The first output is the logit of voice.
    voice: Dense<{ 2 * CELLS }, { 2 * LANES }>,
}

static LAYERS: Lazy<Layers> = Lazy::new(|| {
    let weights = Weights::new(include_bytes!("voice_detector.safetensors"), features::VERSION);
    Layers {
        embedding: weights.dense("embedding"),
        first: weights.gru("first"),
        second: weights.gru("second"),
        voice: weights.dense("voice"),
    }
});

pub struct VoiceDetector {
    features: FeatureExtractor,
    layers: &'static Layers,
    state: Aligned<{ 2 * CELLS }>,
}

impl Default for VoiceDetector {
    fn default() -> Self {
        Self { features: FeatureExtractor::default(), layers: &LAYERS, state: Aligned::default() }
    }
}

impl VoiceDetector {
    pub fn reset(&mut self) {
        self.features.reset();
        self.state.fill(0.0);
    }

    /// Takes the next frame's `power`, and returns the probability of voice.
    #[simd]
    pub fn update<S: Simd>(&mut self, simd: S, power: &[f32; MAX_BINS]) -> f32 {
        let inputs = &self.features.update(simd, power).inputs;
        let [first, second] = self.state.as_chunks_mut().0 else { unreachable!() };
        self.layers.first.step(simd, &relu(simd, self.layers.embedding.forward(simd, inputs)), first);
        self.layers.second.step(simd, first, second);
        sigmoid(load(simd, &*self.layers.voice.forward(simd, &self.state), 0))[0]
    }
}
