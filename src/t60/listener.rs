//! The first layers of a network that listens: one GRU, shared by the octaves, that follows each on its own.

use super::features::{INPUTS, OCTAVE_INPUTS, OCTAVES};
use crate::dsp::layers::{Dense, Gru, added, joined, relu};
use crate::dsp::simd::*;
use crate::dsp::weights::Weights;

pub const CONTEXT: usize = 32;
pub const EMBEDDING: usize = 32;
pub const CELLS: usize = 64;

/// The cells of each octave in turn.
pub type OctaveStates = Aligned<{ OCTAVES * CELLS }>;

/// It takes `ALL` inputs, `OWN` of them for each octave. They come in sets, each laid out as the features are.
pub struct Listener<const OWN: usize, const ALL: usize> {
    context: Dense<ALL, CONTEXT>,
    spread: Dense<CONTEXT, { OCTAVES * EMBEDDING }>,
    octave: Dense<OWN, EMBEDDING>,
    decay: Gru<EMBEDDING, CELLS, { 3 * CELLS }>,
    detector: Dense<{ OCTAVES * CELLS }, CONTEXT>,
}

impl<const OWN: usize, const ALL: usize> Listener<OWN, ALL> {
    pub fn new(weights: &Weights) -> Self {
        const { assert!(ALL == OCTAVES * OWN && ALL.is_multiple_of(INPUTS)) };
        Self {
            context: weights.dense("context"),
            spread: weights.dense("spread"),
            octave: weights.dense("octave"),
            decay: weights.gru("decay"),
            detector: weights.dense("detector"),
        }
    }

    /// Takes the next frame, and returns what it makes of that frame alone.
    #[inline(always)]
    pub fn step<S: Simd>(&self, simd: S, inputs: &[f32; ALL], states: &mut OctaveStates) -> Aligned<CONTEXT> {
        let context = relu(simd, self.context.forward(simd, inputs));
        let mut own = [[0.0; OWN]; OCTAVES];
        for (octave, own) in own.iter_mut().enumerate() {
            for (own, set) in own.as_chunks_mut::<OCTAVE_INPUTS>().0.iter_mut().zip(inputs.as_chunks::<INPUTS>().0) {
                own.copy_from_slice(&set[octave * OCTAVE_INPUTS..][..OCTAVE_INPUTS]);
            }
        }
        let own = self.octave.forward_each(simd, &own);
        let own: Aligned<{ OCTAVES * EMBEDDING }> = joined(own.each_ref().map(|own| &own[..]));
        let embedded = relu(simd, added(self.spread.forward(simd, &context), &own));
        let embedded: &[[f32; EMBEDDING]; OCTAVES] = bytemuck::cast_ref(&embedded.0);
        self.decay.step_each(simd, embedded, bytemuck::cast_mut(&mut states.0));
        context
    }

    /// What it makes of all the octaves' `states` together.
    #[inline(always)]
    pub fn detect<S: Simd>(&self, simd: S, states: &OctaveStates) -> Aligned<CONTEXT> {
        relu(simd, self.detector.forward(simd, states))
    }
}
