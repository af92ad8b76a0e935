//! Gated recurrent units of `N` cells. `GATES` is `3 * N`: reset, update and candidate.

use super::{DeltaDense, Dense, Held};
use crate::dsp::simd::*;

/// An error in the input does not feed back on itself as one in the cells does, so it may be this many times as large.
const INPUT_SLACK: f32 = 2.5;

/// The layers that feed the gates.
pub struct Gates<I, R> {
    pub input: I,
    pub recurrent: R,
}

pub type Gru<const IN: usize, const N: usize, const GATES: usize> = Gates<Dense<IN, GATES>, Dense<N, GATES>>;

impl<const IN: usize, const N: usize, const GATES: usize> Gru<IN, N, GATES> {
    #[simd]
    pub fn step<S: Simd>(&self, simd: S, input: &[f32; IN], state: &mut [f32; N]) {
        advance(simd, &mut self.input.forward(simd, input), &self.recurrent.forward(simd, state), state);
    }

    /// Steps each of `states` with its own input.
    #[simd]
    pub fn step_each<S: Simd, const B: usize>(&self, simd: S, inputs: &[[f32; IN]; B], states: &mut [[f32; N]; B]) {
        let (mut x, h) = (self.input.forward_each(simd, inputs), self.recurrent.forward_each(simd, states));
        for ((x, h), state) in x.iter_mut().zip(&h).zip(states) {
            advance(simd, x, h, state);
        }
    }
}

pub type DeltaGru<const IN: usize, const N: usize, const GATES: usize> =
    Gates<DeltaDense<IN, GATES>, DeltaDense<N, GATES>>;
/// What a [`DeltaGru`] remembers of one stream, beside its cells.
pub type HeldGru<const IN: usize, const N: usize, const GATES: usize> = (Held<IN, GATES>, Held<N, GATES>);

impl<const IN: usize, const N: usize, const GATES: usize> DeltaGru<IN, N, GATES> {
    /// The gates see the cells to within `slack`. The cells themselves stay exact.
    #[simd]
    pub fn step<S: Simd>(
        &self,
        simd: S,
        input: &[f32; IN],
        state: &mut [f32; N],
        slack: f32,
        held: &mut HeldGru<IN, N, GATES>,
    ) {
        let h = self.recurrent.forward(simd, state, slack, &mut held.1);
        advance(simd, &mut self.input.forward(simd, input, INPUT_SLACK * slack, &mut held.0), &h, state);
    }
}

/// Moves the cells on, given what the input (`x`) and they themselves (`h`) add to the gates. Uses `x` up.
#[inline(always)]
fn advance<S: Simd, const N: usize, const GATES: usize>(
    simd: S,
    x: &mut Aligned<GATES>,
    h: &Aligned<GATES>,
    state: &mut [f32; N],
) {
    const { assert!(GATES == 3 * N) };
    // Short loops let the processor work on many cells at once.
    for at in vectors(2 * N) {
        store(sigmoid(load(simd, &**x, at) + load(simd, &**h, at)), &mut **x, at);
    }
    for at in vectors(N) {
        let (reset, keep) = (load(simd, &**x, at), load(simd, &**x, N + at));
        let candidate = tanh(reset.mul_add(load(simd, &**h, 2 * N + at), load(simd, &**x, 2 * N + at)));
        store(lerp(candidate, load(simd, state, at), keep), state, at);
    }
}
