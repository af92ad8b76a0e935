//! Network layers with 8-bit weights and 16-bit activations.
//!
//! Reading the weights is what a small network spends its time on, so they are as narrow as quality
//! allows. Integer sums are also the same on every instruction set.

use fearless_simd::{i16x16, i16x32, i32x8, i32x16};

use super::simd::*;

/// Activations are fixed-point with this many steps to the unit, and so saturate at ±32.
const ACTIVATION_STEPS: f32 = 1024.0;
/// The outputs in a tile. A layer has a whole number of tiles.
const TILE: usize = 2 * LANES;
/// This many groups of outputs are worked out together, in one straight run through their weights. The sums of
/// more would not stay in AVX2's registers.
const STRIPE: usize = 2;

/// Makes the weight in a word's low byte unsigned.
const LOW_OFFSET: i16 = 128;

/// The weights from two neighbouring inputs to [`TILE`] outputs, output by output.
///
/// The first half of the outputs have the low byte of each word, and the second half the high one.
/// Widening bytes is slow, so whole words are multiplied, and the high bytes' sum is taken out at the end.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Tile([i16; TILE]);

/// A fully connected layer, with no activation function.
pub struct Dense<const IN: usize, const OUT: usize> {
    /// For each stripe, and in it each pair of inputs, the tiles of its groups of outputs.
    tiles: Vec<Tile>,
    scale: Aligned<OUT>,
    bias: Aligned<OUT>,
}

impl<const IN: usize, const OUT: usize> Dense<IN, OUT> {
    const GROUPS: usize = OUT / TILE;

    /// Output `o` is `bias[o] + scale[o] * Σ weight(i, o) * input[i]`.
    pub fn new(weight: impl Fn(usize, usize) -> i8, mut scale: Aligned<OUT>, bias: Aligned<OUT>) -> Self {
        // With at most 512 inputs, no output can overflow. Sums of whole words may wrap.
        const { assert!(IN.is_multiple_of(LANES) && IN <= 512 && OUT.is_multiple_of(TILE)) };
        let tile = |group: usize, pair: usize| {
            Tile(std::array::from_fn(|n| {
                let [low, high] =
                    [0, LANES].map(|half| i16::from(weight(2 * pair + n % 2, group * TILE + half + n / 2)));
                (high << 8) + (low + LOW_OFFSET)
            }))
        };
        scale.iter_mut().for_each(|scale| *scale /= ACTIVATION_STEPS);
        let mut tiles = Vec::with_capacity(IN / 2 * Self::GROUPS);
        for first in (0..Self::GROUPS).step_by(STRIPE) {
            for pair in 0..IN / 2 {
                tiles.extend((first..Self::GROUPS).take(STRIPE).map(|group| tile(group, pair)));
            }
        }
        Self { tiles, scale, bias }
    }

    #[simd]
    pub fn forward<S: Simd>(&self, simd: S, input: &[f32; IN]) -> Aligned<OUT> {
        let (mut fixed, mut offsets) = ([0; IN], i32x8::splat(simd, 0));
        for at in vectors(IN) {
            let rounded: i32x16<S> = load(simd, input, at).mul_add(ACTIVATION_STEPS, ROUNDER).bitcast();
            let (low, high) = (rounded - ROUNDER.to_bits() as i32).split();
            let words = low.saturating_narrow(high);
            words.store_slice(&mut fixed[at..at + LANES]);
            offsets += words.pairwise_dot_product(i16x16::splat(simd, LOW_OFFSET));
        }
        let offset = offsets.reduce_sum();
        let mut output = Aligned::default();
        for stripe in 0..Self::GROUPS / STRIPE {
            // Registers of 128 bits hold the sums of only one group.
            if S::f32s::LEN > 4 {
                self.groups::<S, STRIPE, STRIPE>(simd, &fixed, offset, stripe * STRIPE, &mut output);
            } else {
                for group in stripe * STRIPE..(stripe + 1) * STRIPE {
                    self.groups::<S, 1, STRIPE>(simd, &fixed, offset, group, &mut output);
                }
            }
        }
        if Self::GROUPS % STRIPE == 1 {
            self.groups::<S, 1, 1>(simd, &fixed, offset, Self::GROUPS - 1, &mut output);
        }
        output
    }

    /// Works out `N` groups from the `first` on, in a stripe of this `WIDTH`.
    #[inline(always)]
    fn groups<S: Simd, const N: usize, const WIDTH: usize>(
        &self,
        simd: S,
        input: &[i16; IN],
        offset: i32,
        first: usize,
        output: &mut [f32; OUT],
    ) {
        let place = first % WIDTH;
        let rows = self.tiles[(first - place) * IN / 2..][..WIDTH * IN / 2].as_chunks::<WIDTH>().0;
        let mut sums = [[i32x16::splat(simd, 0); 2]; N];
        for (inputs, tiles) in input.as_chunks::<2>().0.iter().zip(rows) {
            let inputs: i16x32<S> = i32x16::splat(simd, bytemuck::cast(*inputs)).bitcast();
            for (sums, tile) in sums.iter_mut().zip(&tiles[place..][..N]) {
                let words = i16x32::load_array_ref(simd, &tile.0);
                sums[0] += words.pairwise_dot_product(inputs);
                sums[1] += (words >> 8).pairwise_dot_product(inputs);
            }
        }
        for [whole, high] in &mut sums {
            *whole -= (*high << 8) + offset;
        }
        for (vector, sum) in sums.as_flattened().iter().enumerate() {
            let at = first * TILE + vector * LANES;
            let value = sum.to_float::<V<S>>().mul_add(load(simd, &*self.scale, at), load(simd, &*self.bias, at));
            store(value, output, at);
        }
    }
}

/// Zeroes the negative values.
#[inline(always)]
pub fn relu<S: Simd, const N: usize>(simd: S, mut values: Aligned<N>) -> Aligned<N> {
    for at in vectors(N) {
        store(load(simd, &*values, at).max(0.0), &mut *values, at);
    }
    values
}

#[inline(always)]
pub fn added<const N: usize>(mut values: Aligned<N>, others: &[f32; N]) -> Aligned<N> {
    values.iter_mut().zip(others).for_each(|(value, other)| *value += other);
    values
}

/// The `parts`, one after another.
#[inline(always)]
pub fn joined<const PARTS: usize, const N: usize>(parts: [&[f32]; PARTS]) -> Aligned<N> {
    let (mut all, mut at) = (Aligned::<N>::default(), 0);
    for part in parts {
        all[at..][..part.len()].copy_from_slice(part);
        at += part.len();
    }
    all
}

/// A gated recurrent unit of `N` cells. `GATES` is `3 * N`: reset, update and candidate.
pub struct Gru<const IN: usize, const N: usize, const GATES: usize> {
    pub(super) input: Dense<IN, GATES>,
    pub(super) recurrent: Dense<N, GATES>,
}

impl<const IN: usize, const N: usize, const GATES: usize> Gru<IN, N, GATES> {
    #[simd]
    pub fn step<S: Simd>(&self, simd: S, input: &[f32; IN], state: &mut [f32; N]) {
        let (mut x, h) = (self.input.forward(simd, input), self.recurrent.forward(simd, state));
        // Short loops let the processor work on many cells at once.
        for at in vectors(2 * N) {
            store(sigmoid(load(simd, &*x, at) + load(simd, &*h, at)), &mut *x, at);
        }
        for at in vectors(N) {
            let (reset, keep) = (load(simd, &*x, at), load(simd, &*x, N + at));
            let candidate = tanh(reset.mul_add(load(simd, &*h, 2 * N + at), load(simd, &*x, 2 * N + at)));
            store(lerp(candidate, load(simd, state, at), keep), state, at);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dense_matches_the_direct_sum() {
        let weight = |i: usize, o: usize| ((i * 37 + o * 101) % 255) as i32 - 127;
        let layer = Dense::<48, 160>::new(|i, o| weight(i, o) as i8, Aligned([0.01; 160]), Aligned([0.5; 160]));
        let input: [f32; 48] = std::array::from_fn(|i| (i as f32).sin() * 3.0);
        for level in levels() {
            let output = dispatch!(level, simd => layer.forward(simd, &input));
            for (o, value) in output.iter().enumerate() {
                let direct: f32 = input.iter().enumerate().map(|(i, x)| x * weight(i, o) as f32).sum();
                assert!((value - 0.5 - 0.01 * direct).abs() < 0.01, "output {o}");
            }
        }
    }
}
