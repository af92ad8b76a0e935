//! The decay network. `tools/training/t60.py` is its twin, and writes `weights.safetensors`.
//!
//! One GRU, shared by the octaves, listens to each in turn and gives weighted clues. Their running
//! sums are all that the second half of the network needs, which makes the estimator a streaming one.

use once_cell::sync::Lazy;

use super::features::{self, Features, INPUTS, OCTAVE_INPUTS, OCTAVES};
use crate::dsp::layers::{Dense, Gru, relu};
use crate::dsp::simd::*;
use crate::dsp::weights::Weights;

pub const CONTEXT: usize = 32;
pub const EMBEDDING: usize = 32;
pub const CELLS: usize = 64;
pub const CLUES: usize = 32;
pub const SUMMARY: usize = 32;
pub const HIDDEN: usize = 128;
pub const OUTPUTS: usize = 32;
/// For each octave: its weighted clues, then their weights.
pub const EVIDENCE: usize = OCTAVES * 2 * CLUES;

struct Layers {
    context: Dense<INPUTS, CONTEXT>,
    spread: Dense<CONTEXT, { OCTAVES * EMBEDDING }>,
    octave: Dense<OCTAVE_INPUTS, EMBEDDING>,
    decay: Gru<EMBEDDING, CELLS, { 3 * CELLS }>,
    clues: Dense<CELLS, { 2 * CLUES }>,
    detector: Dense<{ OCTAVES * CELLS }, CONTEXT>,
    speech: Dense<CONTEXT, OUTPUTS>,
    summary: Dense<{ 2 * CLUES }, SUMMARY>,
    hidden: Dense<{ OCTAVES * SUMMARY + LANES }, HIDDEN>,
    output: Dense<HIDDEN, OUTPUTS>,
}

fn weights() -> Weights<'static> {
    Weights::new(include_bytes!("weights.safetensors"), features::VERSION)
}

static LAYERS: Lazy<Layers> = Lazy::new(|| {
    let weights = weights();
    Layers {
        context: weights.dense("context"),
        spread: weights.dense("spread"),
        octave: weights.dense("octave"),
        decay: weights.gru("decay"),
        clues: weights.dense("clues"),
        detector: weights.dense("detector"),
        speech: weights.dense("speech"),
        summary: weights.dense("summary"),
        hidden: weights.dense("hidden"),
        output: weights.dense("output"),
    }
});

/// A normal distribution for the natural log of T60 in seconds.
#[derive(Clone, Copy, Debug)]
pub struct Belief {
    pub mean: f32,
    pub deviation: f32,
}

impl Belief {
    /// The T60 that lies this many standard `deviations` above the median.
    pub fn seconds(&self, deviations: f32) -> f32 {
        (self.mean + deviations * self.deviation).exp()
    }

    /// The mean T60. The median would read low in noise, which hides the end of a long decay.
    pub fn expected_s(&self) -> f32 {
        self.seconds(self.deviation / 2.0)
    }
}

pub struct DecayNetwork {
    layers: &'static Layers,
    state: Aligned<{ OCTAVES * CELLS }>,
}

impl Default for DecayNetwork {
    fn default() -> Self {
        Self { layers: &LAYERS, state: Aligned::default() }
    }
}

impl DecayNetwork {
    /// Takes the next frame, and returns the probability that speech or its decay is going on.
    #[simd]
    pub fn listen<S: Simd>(&mut self, simd: S, features: &Features) -> f32 {
        let layers = self.layers;
        let context = layers.spread.forward(simd, &relu(simd, layers.context.forward(simd, features)));
        let octaves = features.as_chunks().0.iter().zip(self.state.as_chunks_mut().0);
        for ((features, state), context) in octaves.zip(context.as_chunks::<EMBEDDING>().0) {
            let mut input = layers.octave.forward(simd, features);
            input.iter_mut().zip(context).for_each(|(input, context)| *input += context);
            layers.decay.step(simd, &relu(simd, input), state);
        }
        let speech = layers.speech.forward(simd, &relu(simd, layers.detector.forward(simd, &self.state)));
        sigmoid(load(simd, &*speech, 0))[0]
    }

    /// Adds the latest frame's clues to `evidence`.
    #[simd]
    pub fn gather<S: Simd>(&self, simd: S, evidence: &mut [f32; EVIDENCE]) {
        for (state, evidence) in self.state.as_chunks().0.iter().zip(evidence.as_chunks_mut::<{ 2 * CLUES }>().0) {
            let clues = self.layers.clues.forward(simd, state);
            for at in vectors(CLUES) {
                let weight = sigmoid(load(simd, &*clues, CLUES + at) - 2.0);
                store(load(simd, &*clues, at).mul_add(weight, load(simd, evidence, at)), evidence, at);
                store(load(simd, evidence, CLUES + at) + weight, evidence, CLUES + at);
            }
        }
    }

    /// What the `evidence` of this many `frames` says of the full band, and then of each octave.
    #[simd]
    pub fn conclude<S: Simd>(&self, simd: S, evidence: &[f32; EVIDENCE], frames: f32) -> [Belief; 1 + OCTAVES] {
        // The octaves' summaries, and then the amount of evidence.
        let log_frames = (frames + 10.0).ln();
        let mut summaries = Aligned([0.25 * (log_frames - 5.0); _]);
        for (evidence, summary) in evidence.as_chunks::<{ 2 * CLUES }>().0.iter().zip(summaries.as_chunks_mut().0) {
            let mut pooled = Aligned::default();
            for at in vectors(CLUES) {
                let weight = load(simd, evidence, CLUES + at) + 1.0;
                store(load(simd, evidence, at) / weight, &mut *pooled, at);
                store((ln(weight) - log_frames).mul_add(0.7, 1.5), &mut *pooled, CLUES + at);
            }
            *summary = relu(simd, self.layers.summary.forward(simd, &pooled)).0;
        }
        let outputs = self.layers.output.forward(simd, &relu(simd, self.layers.hidden.forward(simd, &summaries)));
        std::array::from_fn(|n| Belief { mean: outputs[n] - 0.6, deviation: (outputs[1 + OCTAVES + n] - 1.0).exp() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsp::weights::probe;

    #[test]
    fn matches_the_trainer() {
        for level in levels() {
            let (mut network, mut evidence, mut speech) = (DecayNetwork::default(), [0.0; EVIDENCE], 0.0);
            let beliefs = dispatch!(level, simd => {
                for frame in 0..20 {
                    speech = network.listen(simd, &probe::inputs(frame));
                    network.gather(simd, &mut evidence);
                }
                network.conclude(simd, &evidence, 20.0)
            });
            let outputs = [&beliefs.map(|b| b.mean)[..], &beliefs.map(|b| b.deviation.ln()), &[speech]].concat();
            probe::assert_matches(&outputs, &weights());
        }
    }
}
