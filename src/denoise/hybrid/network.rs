//! The gain network. `tools/training/denoiser.py` is its twin, and writes `weights.safetensors`.

use once_cell::sync::Lazy;

use crate::denoise::parts::bands::{self, BANDS};
use crate::denoise::parts::features::{self, CUES, Features, INPUTS};
use crate::dsp::layers::{Dense, Gru, relu};
use crate::dsp::lpc::MAX_BINS;
use crate::dsp::simd::*;
use crate::dsp::weights::Weights;

pub const EMBEDDING: usize = 96;
pub const CELLS: usize = 96;
/// Each cue has one weight for this many bins.
pub const CUE_BINS: usize = 8;
/// The outputs are an offset for each band, the cues' weights, and then the logit of voice.
pub const VOICE: usize = BANDS + CUES * MAX_BINS / CUE_BINS;
pub const OUTPUTS: usize = 160;

struct Layers {
    embedding: Dense<INPUTS, EMBEDDING>,
    first: Gru<EMBEDDING, CELLS, { 3 * CELLS }>,
    second: Gru<CELLS, CELLS, { 3 * CELLS }>,
    output: Dense<{ 2 * CELLS }, OUTPUTS>,
}

fn weights() -> Weights<'static> {
    Weights::new(include_bytes!("weights.safetensors"), features::VERSION)
}

static LAYERS: Lazy<Layers> = Lazy::new(|| {
    let weights = weights();
    Layers {
        embedding: weights.dense("embedding"),
        first: weights.gru("first"),
        second: weights.gru("second"),
        output: weights.dense("output"),
    }
});

pub struct GainNetwork {
    layers: &'static Layers,
    /// Both GRUs' cells.
    state: Aligned<{ 2 * CELLS }>,
}

impl Default for GainNetwork {
    fn default() -> Self {
        Self { layers: &LAYERS, state: Aligned::default() }
    }
}

impl GainNetwork {
    /// Sets `gains` from 0 to 1, and returns the probability of voice.
    #[simd]
    pub fn step<S: Simd>(&mut self, simd: S, features: &Features, gains: &mut [f32; MAX_BINS]) -> f32 {
        let [first, second] = self.state.as_chunks_mut().0 else { unreachable!() };
        self.layers.first.step(simd, &relu(simd, self.layers.embedding.forward(simd, &features.inputs)), first);
        self.layers.second.step(simd, first, second);
        let outputs = self.layers.output.forward(simd, &self.state);

        for (mut logit, at) in bands::spread(simd, &*outputs).into_iter().zip(vectors(MAX_BINS)) {
            for (index, cue) in features.cues.iter().enumerate() {
                let weights = &outputs[BANDS + (index * MAX_BINS + at) / CUE_BINS..];
                logit = V::from_fn(simd, |lane| weights[lane / CUE_BINS]).mul_add(load(simd, &**cue, at), logit);
            }
            store(sigmoid(logit), gains, at);
        }
        sigmoid(load(simd, &*outputs, VOICE))[0]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsp::weights::probe;

    #[test]
    fn matches_the_trainer() {
        for level in levels() {
            let (mut network, mut gains, mut voice) = (GainNetwork::default(), [0.0; MAX_BINS], 0.0);
            for frame in 0..20 {
                let features = Features { inputs: probe::inputs(frame), cues: std::array::from_fn(probe::inputs) };
                voice = dispatch!(level, simd => network.step(simd, &features, &mut gains));
            }
            probe::assert_matches(&[&gains[..], &[voice]].concat(), &weights());
        }
    }
}
