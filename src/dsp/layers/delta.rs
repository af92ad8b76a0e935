//! A layer that reads only the weights of the inputs that have moved (Neil and others, 2017).
//!
//! Most cells of a recurrent network change little from frame to frame. An input is held until it has moved by
//! more than some slack, and then its move is added to the sums. Those are integers, so they never drift.

use fearless_simd::{i16x16, i16x32, i32x8, i32x16};

use super::Layer;
use super::tiles::{ACTIVATION_STEPS, Scaling, Sums, TILE, Words, fixed, offsets, pair, word};
use crate::dsp::simd::*;

/// Words are interleaved fastest within blocks of 128 bits, so each block has this many for each of two groups.
const RUN: usize = 4;

pub struct DeltaDense<const IN: usize, const OUT: usize> {
    /// For each input, its words for every two groups of outputs.
    rows: Vec<Words>,
    scaling: Scaling<OUT>,
}

/// What a [`DeltaDense`] remembers of one stream.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct Held<const IN: usize, const OUT: usize> {
    sums: [i32; OUT],
    inputs: [i16; IN],
}

impl<const IN: usize, const OUT: usize> Default for Held<IN, OUT> {
    fn default() -> Self {
        Self { sums: [0; OUT], inputs: [0; IN] }
    }
}

/// The inputs that have moved, packed to the front.
struct Moves<const IN: usize> {
    sizes: [i16; IN],
    /// Where the row of each starts.
    rows: [i16; IN],
    pairs: usize,
    offset: i32,
}

impl<const IN: usize, const OUT: usize> Layer<IN, OUT> for DeltaDense<IN, OUT> {
    fn new(weight: impl Fn(usize, usize) -> i8, scale: Aligned<OUT>, bias: Aligned<OUT>) -> Self {
        const { assert!(IN * Self::ROW <= i16::MAX as usize) };
        let words = |index: usize| {
            Words(std::array::from_fn(|n| {
                // The spare half of the last words repeats the last group.
                let group = (2 * (index % Self::ROW) + n / RUN % 2).min(Self::GROUPS - 1);
                word(&weight, index / Self::ROW, group, n / (2 * RUN) * RUN + n % RUN)
            }))
        };
        Self { rows: (0..IN * Self::ROW).map(words).collect(), scaling: Scaling::new::<IN>(scale, bias) }
    }
}

impl<const IN: usize, const OUT: usize> DeltaDense<IN, OUT> {
    const GROUPS: usize = OUT / TILE;
    const ROW: usize = Self::GROUPS.div_ceil(2);

    /// The output for an input that is within `slack` of `input` in every place. A leap of over 32 takes two calls.
    #[simd]
    pub fn forward<S: Simd>(&self, simd: S, input: &[f32; IN], slack: f32, held: &mut Held<IN, OUT>) -> Aligned<OUT> {
        let mut moves = Moves { sizes: [0; IN], rows: [0; IN], pairs: 0, offset: 0 };
        Self::find_moves(simd, input, slack, &mut held.inputs, &mut moves);
        // As many groups go together as the registers have room for.
        match S::f32s::LEN {
            LANES if Self::GROUPS <= 10 => self.stripes::<S, 10>(simd, &moves, &mut held.sums),
            LANES => self.stripes::<S, 6>(simd, &moves, &mut held.sums),
            8 => self.stripes::<S, 2>(simd, &moves, &mut held.sums),
            _ => self.stripes::<S, 1>(simd, &moves, &mut held.sums),
        }
        let mut output = Aligned::default();
        for at in vectors(OUT) {
            store(self.scaling.apply(i32x16::from_slice(simd, &held.sums[at..at + LANES]), at), &mut *output, at);
        }
        output
    }

    #[inline(always)]
    fn find_moves<S: Simd>(simd: S, input: &[f32; IN], slack: f32, held: &mut [i16; IN], moves: &mut Moves<IN>) {
        let slack = (slack * ACTIVATION_STEPS) as i16;
        let (mut count, mut parts) = (0, i32x8::splat(simd, 0));
        for at in vectors(IN) {
            let old = i16x16::from_slice(simd, &held[at..at + LANES]);
            let size = fixed(load(simd, input, at)).saturating_sub(old);
            let has_moved = size.saturating_abs().simd_gt(slack);
            has_moved.select(old + size, old).store_slice(&mut held[at..at + LANES]);
            // The lanes beyond the moves are zero, which completes an odd pair.
            let (size, row) = (size.compress(has_moved), i16x16::from_fn(simd, |lane| (lane * Self::ROW) as i16));
            size.store_slice(&mut moves.sizes[count..count + LANES]);
            (row + (at * Self::ROW) as i16).compress(has_moved).store_slice(&mut moves.rows[count..count + LANES]);
            count += has_moved.to_bitmask().count_ones() as usize;
            parts += offsets(size);
        }
        (moves.pairs, moves.offset) = (count.div_ceil(2), parts.reduce_sum());
    }

    #[inline(always)]
    fn stripes<S: Simd, const N: usize>(&self, simd: S, moves: &Moves<IN>, totals: &mut [i32; OUT]) {
        for stripe in 0..Self::GROUPS / N {
            self.groups::<S, N>(simd, moves, stripe * N, N, totals);
        }
        if !Self::GROUPS.is_multiple_of(N) {
            self.groups::<S, N>(simd, moves, Self::GROUPS / N * N, Self::GROUPS % N, totals);
        }
    }

    /// Adds the `moves` to the `totals` of `count` groups from the `first` on, which are at most `N`.
    #[inline(always)]
    fn groups<S: Simd, const N: usize>(
        &self,
        simd: S,
        moves: &Moves<IN>,
        first: usize,
        count: usize,
        totals: &mut [i32; OUT],
    ) {
        let mut sums = [Sums::new(simd); N];
        for (&sizes, rows) in moves.sizes.as_chunks().0.iter().zip(moves.rows.as_chunks::<2>().0).take(moves.pairs) {
            let row = |n: usize| &self.rows[rows[n] as u16 as usize + first / 2..][..count.div_ceil(2)];
            let (one, other, pair) = (row(0), row(1), pair(simd, sizes));
            for n in 0..count {
                let (one, other) = (&one[n / 2].0, &other[n / 2].0);
                let (one, other) = (i16x32::load_array_ref(simd, one), i16x32::load_array_ref(simd, other));
                sums[n].add(tile(one, other, (first + n) % 2 == 1), pair);
            }
        }
        for (group, sums) in sums[..count].iter().enumerate() {
            for (half, sums) in sums.finish(moves.offset).into_iter().enumerate() {
                let totals = &mut totals[(first + group) * TILE + half * LANES..][..LANES];
                (i32x16::from_slice(simd, totals) + sums).store_slice(totals);
            }
        }
    }
}

/// The tile of two inputs' words for the first of their two groups, or the second.
#[inline(always)]
fn tile<S: Simd>(one: i16x32<S>, other: i16x32<S>, is_second: bool) -> i16x32<S> {
    let ((a, b), (c, d)) = (one.split(), other.split());
    half_tile(a, c, is_second).combine(half_tile(b, d, is_second))
}

#[inline(always)]
fn half_tile<S: Simd>(one: i16x16<S>, other: i16x16<S>, is_second: bool) -> i16x16<S> {
    let ((a, b), (c, d)) = (one.split(), other.split());
    if is_second { a.zip_high(c).combine(b.zip_high(d)) } else { a.zip_low(c).combine(b.zip_low(d)) }
}

#[cfg(test)]
mod tests {
    use super::super::Dense;
    use super::*;

    fn layer<L: Layer<48, 160>>() -> L {
        L::new(|i, o| (i * 37 + o * 101) as i8, Aligned([0.01; 160]), Aligned([0.5; 160]))
    }

    #[test]
    fn is_exactly_the_dense_layer_on_inputs_held_within_the_slack_however_long_it_runs() {
        let (delta, dense): (DeltaDense<48, 160>, Dense<48, 160>) = (layer(), layer());
        for (level, slack) in levels().into_iter().flat_map(|level| [(level, 0.0), (level, 0.25)]) {
            let (mut random, mut held, mut input) = (fastrand::Rng::with_seed(1), Held::default(), [0.0_f32; 48]);
            for _ in 0..2000 {
                let (before, reach) = (held.inputs, 30.0 * random.f32().powi(8));
                input.iter_mut().for_each(|x| *x = (*x + reach * (random.f32() - 0.5)).clamp(-31.0, 31.0));
                let output = dispatch!(level, simd => delta.forward(simd, &input, slack, &mut held));
                let [before, now] = [before, held.inputs].map(|words| words.map(|x| f32::from(x) / ACTIVATION_STEPS));
                assert_eq!(*output, *dispatch!(level, simd => dense.forward(simd, &now)));
                for ((input, before), now) in input.iter().zip(before).zip(now) {
                    assert!((input - now).abs() < slack + 1e-3 && (now == before || (now - before).abs() > slack));
                }
            }
        }
    }
}
