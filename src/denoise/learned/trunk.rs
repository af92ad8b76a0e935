//! The recurrent layers that hear the whole band. `tools/training/gain_networks.py` has their twin.

use super::inputs::{CUES, Cues, INPUTS};
use crate::denoise::parts::bands::{self, BANDS};
use crate::denoise::parts::features::{RISE, RISE_SCALE};
use crate::dsp::layers::{Dense, Gru, added, relu};
use crate::dsp::lpc::MAX_BINS;
use crate::dsp::simd::*;
use crate::dsp::weights::Weights;

/// One GRU follows the scene: who talks, and in what room and noise. It steps on every so many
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

/// What a network makes of a frame, beside its gains.
#[derive(Clone, Copy, Default)]
pub struct Verdict {
    /// The probability of voice.
    pub voice: f32,
    /// The share of the power that is neither the talker nor the talker's room.
    pub noise_share: f32,
}

/// The weights, for two GRUs of `CELLS` each. `BOTH` is twice that, and `GATES` three times.
pub struct Trunk<const CELLS: usize, const BOTH: usize, const GATES: usize> {
    pub embedding: Dense<INPUTS, CELLS>,
    first: Gru<CELLS, CELLS, GATES>,
    scene: Gru<CELLS, SCENE_CELLS, { 3 * SCENE_CELLS }>,
    context: Dense<SCENE_CELLS, CELLS>,
    second: Gru<CELLS, CELLS, GATES>,
    output: Dense<BOTH, OUTPUTS>,
}

#[derive(Clone, Default)]
pub struct State<const CELLS: usize, const BOTH: usize> {
    /// The first and the second GRU's cells.
    cells: Aligned<BOTH>,
    scene: Aligned<SCENE_CELLS>,
    /// What the scene adds to the second GRU's input.
    context: Aligned<CELLS>,
    frames_since_scene: usize,
}

impl<const CELLS: usize, const BOTH: usize> State<CELLS, BOTH> {
    pub fn second_cells(&self) -> &[f32; CELLS] {
        &self.cells.as_chunks().0[1]
    }
}

impl<const CELLS: usize, const BOTH: usize, const GATES: usize> Trunk<CELLS, BOTH, GATES> {
    pub fn new(weights: &Weights) -> Self {
        Self {
            embedding: weights.dense("embedding"),
            first: weights.gru("first"),
            scene: weights.gru("scene"),
            context: weights.dense("context"),
            second: weights.gru("second"),
            output: weights.dense("output"),
        }
    }

    /// Takes what [`Self::embedding`] made of the `inputs`, and sets the `logits` of the gains.
    #[simd]
    pub fn step<S: Simd>(
        &self,
        simd: S,
        state: &mut State<CELLS, BOTH>,
        (inputs, embedded): (&[f32; INPUTS], Aligned<CELLS>),
        cues: Cues,
        logits: &mut [f32; MAX_BINS],
    ) -> Verdict {
        let [first, second] = state.cells.as_chunks_mut().0 else { unreachable!() };
        self.first.step(simd, &relu(simd, embedded), first);
        if state.frames_since_scene == 0 {
            self.scene.step(simd, first, &mut state.scene);
            state.context = self.context.forward(simd, &state.scene);
        }
        state.frames_since_scene = (state.frames_since_scene + 1) % SCENE_FRAMES;
        self.second.step(simd, &added(state.context.clone(), first), second);
        let outputs = self.output.forward(simd, &state.cells);

        for (mut logit, at) in bands::spread(simd, &*outputs).into_iter().zip(vectors(MAX_BINS)) {
            for (index, cue) in cues.into_iter().enumerate() {
                let weights = &outputs[BANDS + (index * MAX_BINS + at) / CUE_BINS..];
                logit = V::from_fn(simd, |lane| weights[lane / CUE_BINS]).mul_add(load(simd, &**cue, at), logit);
            }
            store(logit, logits, at);
        }
        // The noise is a level that holds through a word, and its share can at most be the whole.
        let logits = [outputs[VOICE], NOISE_SCALE * outputs[NOISE] - inputs[RISE] / RISE_SCALE];
        let shares = sigmoid(V::from_fn(simd, |lane| logits[lane % 2]));
        Verdict { voice: shares[0], noise_share: shares[1] }
    }
}
