//! The fixed-point arithmetic of all layers.
//!
//! A tile holds the weights from two inputs to [`TILE`] outputs, in a word for each input and pair of outputs.
//! The first half of the outputs have the low bytes, and the second half the high ones. Widening bytes is slow, so
//! whole words are multiplied, and the high bytes' sum is taken out at the end.

use fearless_simd::{i16x16, i16x32, i32x8, i32x16};

use crate::dsp::simd::*;

/// Activations are fixed-point with this many steps to the unit, and so saturate at ±32.
pub const ACTIVATION_STEPS: f32 = 1024.0;
/// The outputs in a tile. A layer has a whole number of such groups.
pub const TILE: usize = 2 * LANES;
/// Makes the weight in a word's low byte unsigned.
const LOW_OFFSET: i16 = 128;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Words(pub [i16; TILE]);

/// The word from `input` to the outputs in one `lane` of a `group`.
pub fn word(weight: &impl Fn(usize, usize) -> i8, input: usize, group: usize, lane: usize) -> i16 {
    let [low, high] = [0, LANES].map(|half| i16::from(weight(input, group * TILE + half + lane)));
    (high << 8) + (low + LOW_OFFSET)
}

#[inline(always)]
pub fn fixed<S: Simd>(activations: V<S>) -> i16x16<S> {
    let rounded: i32x16<S> = activations.mul_add(ACTIVATION_STEPS, ROUNDER).bitcast();
    let (low, high) = (rounded - ROUNDER.to_bits() as i32).split();
    low.saturating_narrow(high)
}

/// What [`LOW_OFFSET`] adds to a sum over these `inputs`, in parts.
#[inline(always)]
pub fn offsets<S: Simd>(inputs: i16x16<S>) -> i32x8<S> {
    inputs.pairwise_dot_product(i16x16::splat(inputs.simd, LOW_OFFSET))
}

/// Two inputs, as a tile is multiplied by them.
#[inline(always)]
pub fn pair<S: Simd>(simd: S, inputs: [i16; 2]) -> i16x32<S> {
    i32x16::splat(simd, bytemuck::cast(inputs)).bitcast()
}

/// The running sums of a group of outputs.
#[derive(Clone, Copy)]
pub struct Sums<S: Simd> {
    whole: i32x16<S>,
    high: i32x16<S>,
}

impl<S: Simd> Sums<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { whole: i32x16::splat(simd, 0), high: i32x16::splat(simd, 0) }
    }

    #[inline(always)]
    pub fn add(&mut self, tile: i16x32<S>, pair: i16x32<S>) {
        self.whole += tile.pairwise_dot_product(pair);
        self.high += (tile >> 8).pairwise_dot_product(pair);
    }

    #[inline(always)]
    pub fn merge(&mut self, other: Self) {
        (self.whole, self.high) = (self.whole + other.whole, self.high + other.high);
    }

    /// The sum of each output, given the total of the inputs' [`offsets`].
    #[inline(always)]
    pub fn finish(self, offset: i32) -> [i32x16<S>; 2] {
        [self.whole - (self.high << 8) - offset, self.high]
    }
}

/// Turns sums into outputs.
pub struct Scaling<const OUT: usize> {
    scale: Aligned<OUT>,
    bias: Aligned<OUT>,
}

impl<const OUT: usize> Scaling<OUT> {
    pub fn new<const IN: usize>(mut scale: Aligned<OUT>, bias: Aligned<OUT>) -> Self {
        // With at most 512 inputs, no output can overflow. Sums of whole words may wrap.
        const { assert!(IN.is_multiple_of(LANES) && IN <= 512 && OUT.is_multiple_of(TILE)) };
        scale.iter_mut().for_each(|scale| *scale /= ACTIVATION_STEPS);
        Self { scale, bias }
    }

    /// The outputs from `at` on.
    #[inline(always)]
    pub fn apply<S: Simd>(&self, sums: i32x16<S>, at: usize) -> V<S> {
        sums.to_float::<V<S>>().mul_add(load(sums.simd, &*self.scale, at), load(sums.simd, &*self.bias, at))
    }
}
