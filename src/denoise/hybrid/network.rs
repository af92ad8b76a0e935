//! The gain network. `tools/training/gain_network.py` is its twin.

use once_cell::sync::Lazy;

use super::inputs::{CUES, INPUTS, VERSION};
use crate::denoise::parts::bands::{self, BANDS};
use crate::denoise::parts::features::{RISE, RISE_SCALE};
use crate::dsp::layers::{DeltaDense, DeltaGru, Dense, Held, HeldGru, added, relu};
use crate::dsp::lpc::MAX_BINS;
use crate::dsp::simd::*;
use crate::dsp::weights::Weights;

pub const EMBEDDING: usize = 96;
pub const CELLS: usize = 96;
/// A wider GRU follows the scene: who talks, and in what room and noise. It steps on every so many
/// frames, which makes it cheap and its memory long.
pub const SCENE_CELLS: usize = 128;
pub const SCENE_FRAMES: usize = 4;
/// Each cue has one weight for this many bins.
pub const CUE_BINS: usize = 8;
/// The outputs are an offset for each band, the cues' weights, the logit of voice, and the noise's level.
pub const VOICE: usize = BANDS + CUES * MAX_BINS / CUE_BINS;
pub const NOISE: usize = VOICE + 1;
/// That output times this is the log of the noise's power over the running level.
pub const NOISE_SCALE: f32 = 3.0;
pub const OUTPUTS: usize = 192;
/// The GRUs and the output layer hold a cell until it has moved by this much, which spares half their weights.
/// More would cost little quality, but lets rounding on another processor change the output by over -50 dB.
const SLACK: f32 = 0.02;

struct Layers {
    embedding: Dense<INPUTS, EMBEDDING>,
    first: DeltaGru<EMBEDDING, CELLS, { 3 * CELLS }>,
    scene: DeltaGru<CELLS, SCENE_CELLS, { 3 * SCENE_CELLS }>,
    context: Dense<SCENE_CELLS, CELLS>,
    second: DeltaGru<CELLS, CELLS, { 3 * CELLS }>,
    output: DeltaDense<{ 2 * CELLS }, OUTPUTS>,
}

fn weights() -> Weights<'static> {
    Weights::new(include_bytes!("weights.safetensors"), VERSION)
}

static LAYERS: Lazy<Layers> = Lazy::new(|| {
    let weights = weights();
    Layers {
        embedding: weights.dense("embedding"),
        first: weights.gru("first"),
        scene: weights.gru("scene"),
        context: weights.dense("context"),
        second: weights.gru("second"),
        output: weights.dense("output"),
    }
});

/// What the network makes of a frame, beside its gains.
#[derive(Clone, Copy, Default)]
pub struct Verdict {
    /// The probability of voice.
    pub voice: f32,
    /// The share of the power that is neither the talker nor the talker's room.
    pub noise_share: f32,
}

#[derive(Clone)]
pub struct GainNetwork {
    layers: &'static Layers,
    /// The first and the second GRU's cells.
    state: Aligned<{ 2 * CELLS }>,
    scene: Aligned<SCENE_CELLS>,
    /// What the scene adds to the second GRU's input.
    context: Aligned<CELLS>,
    frames_since_scene: usize,
    slack: f32,
    held: HeldLayers,
}

#[derive(Clone, Default)]
struct HeldLayers {
    first: HeldGru<EMBEDDING, CELLS, { 3 * CELLS }>,
    scene: HeldGru<CELLS, SCENE_CELLS, { 3 * SCENE_CELLS }>,
    second: HeldGru<CELLS, CELLS, { 3 * CELLS }>,
    output: Held<{ 2 * CELLS }, OUTPUTS>,
}

impl Default for GainNetwork {
    fn default() -> Self {
        Self {
            layers: &LAYERS,
            state: Aligned::default(),
            scene: Aligned::default(),
            context: Aligned::default(),
            frames_since_scene: 0,
            slack: SLACK,
            held: HeldLayers::default(),
        }
    }
}

impl GainNetwork {
    /// Sets `gains` from 0 to 1.
    #[simd]
    pub fn step<S: Simd>(
        &mut self,
        simd: S,
        inputs: &[f32; INPUTS],
        cues: [&Aligned<MAX_BINS>; CUES],
        gains: &mut [f32; MAX_BINS],
    ) -> Verdict {
        let [first, second] = self.state.as_chunks_mut().0 else { unreachable!() };
        let (layers, slack, held) = (self.layers, self.slack, &mut self.held);
        layers.first.step(simd, &relu(simd, layers.embedding.forward(simd, inputs)), first, slack, &mut held.first);
        if self.frames_since_scene == 0 {
            layers.scene.step(simd, first, &mut self.scene, slack, &mut held.scene);
            self.context = layers.context.forward(simd, &self.scene);
        }
        self.frames_since_scene = (self.frames_since_scene + 1) % SCENE_FRAMES;
        layers.second.step(simd, &added(self.context.clone(), first), second, slack, &mut held.second);
        let outputs = layers.output.forward(simd, &self.state, slack, &mut held.output);

        for (mut logit, at) in bands::spread(simd, &*outputs).into_iter().zip(vectors(MAX_BINS)) {
            for (index, cue) in cues.into_iter().enumerate() {
                let weights = &outputs[BANDS + (index * MAX_BINS + at) / CUE_BINS..];
                logit = V::from_fn(simd, |lane| weights[lane / CUE_BINS]).mul_add(load(simd, &**cue, at), logit);
            }
            store(sigmoid(logit), gains, at);
        }
        // The noise is a level that holds through a word, and its share can at most be the whole.
        let logits = [outputs[VOICE], NOISE_SCALE * outputs[NOISE] - inputs[RISE] / RISE_SCALE];
        let shares = sigmoid(V::from_fn(simd, |lane| logits[lane % 2]));
        Verdict { voice: shares[0], noise_share: shares[1] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsp::weights::probe;

    #[test]
    fn matches_the_trainer() {
        for level in levels() {
            let mut network = GainNetwork { slack: 0.0, ..GainNetwork::default() };
            let (mut gains, mut verdict) = ([0.0; MAX_BINS], Verdict::default());
            for frame in 0..20 {
                let (inputs, cues) = (probe::inputs(frame), std::array::from_fn(probe::inputs));
                verdict = dispatch!(level, simd => network.step(simd, &inputs, cues.each_ref(), &mut gains));
            }
            probe::assert_matches(&[&gains[..], &[verdict.voice, verdict.noise_share]].concat(), &weights());
        }
    }
}
