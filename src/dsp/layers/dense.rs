//! A layer that works its outputs out afresh each time.

use fearless_simd::{i16x32, i32x8};

use super::Layer;
use super::tiles::{Scaling, Sums, TILE, Words, fixed, offsets, pair, word};
use crate::dsp::simd::*;

/// This many groups of outputs are worked out together, in one straight run through their weights. The sums of
/// more would not stay in AVX2's registers.
const STRIPE: usize = 2;
/// AVX-512 multiplies and adds in one slow step. To hide that, up to this many sums take turns at the rows.
const MAX_TURNS: usize = 4;

pub struct Dense<const IN: usize, const OUT: usize> {
    /// For each stripe, and in it each pair of inputs, the tiles of its groups of outputs.
    tiles: Vec<Words>,
    scaling: Scaling<OUT>,
}

/// An input in fixed point.
#[derive(Clone, Copy)]
struct Fixed<const IN: usize> {
    words: [i16; IN],
    offset: i32,
}

impl<const IN: usize, const OUT: usize> Layer<IN, OUT> for Dense<IN, OUT> {
    fn new(weight: impl Fn(usize, usize) -> i8, scale: Aligned<OUT>, bias: Aligned<OUT>) -> Self {
        let tile = |group, pair: usize| Words(std::array::from_fn(|n| word(&weight, 2 * pair + n % 2, group, n / 2)));
        let mut tiles = Vec::with_capacity(IN / 2 * Self::GROUPS);
        for first in (0..Self::GROUPS).step_by(STRIPE) {
            for pair in 0..IN / 2 {
                tiles.extend((first..Self::GROUPS).take(STRIPE).map(|group| tile(group, pair)));
            }
        }
        Self { tiles, scaling: Scaling::new::<IN>(scale, bias) }
    }
}

impl<const IN: usize, const OUT: usize> Dense<IN, OUT> {
    const GROUPS: usize = OUT / TILE;

    #[simd]
    pub fn forward<S: Simd>(&self, simd: S, input: &[f32; IN]) -> Aligned<OUT> {
        let mut output = Aligned::default();
        self.stripes(simd, &[Self::fixed(simd, input)], std::array::from_mut(&mut output));
        output
    }

    /// The output for each of `inputs`. Where registers allow, they share one run through the weights.
    #[simd]
    pub fn forward_each<S: Simd, const B: usize>(&self, simd: S, inputs: &[[f32; IN]; B]) -> [Aligned<OUT>; B] {
        let (mut words, mut outputs) = ([Fixed { words: [0; IN], offset: 0 }; B], [const { Aligned([0.0; OUT]) }; B]);
        for (words, input) in words.iter_mut().zip(inputs) {
            *words = Self::fixed(simd, input);
        }
        match S::f32s::LEN {
            LANES => self.batches::<S, B>(simd, &words, &mut outputs),
            8 => self.batches::<S, 2>(simd, &words, &mut outputs),
            _ => self.batches::<S, 1>(simd, &words, &mut outputs),
        }
        outputs
    }

    #[inline(always)]
    fn batches<S: Simd, const B: usize>(&self, simd: S, inputs: &[Fixed<IN>], outputs: &mut [Aligned<OUT>]) {
        let ((inputs, last_inputs), (outputs, last_outputs)) = (inputs.as_chunks::<B>(), outputs.as_chunks_mut());
        for (inputs, outputs) in inputs.iter().zip(outputs) {
            self.stripes(simd, inputs, outputs);
        }
        for (input, output) in last_inputs.iter().zip(last_outputs) {
            self.stripes(simd, std::array::from_ref(input), std::array::from_mut(output));
        }
    }

    #[inline(always)]
    fn fixed<S: Simd>(simd: S, input: &[f32; IN]) -> Fixed<IN> {
        let (mut words, mut parts) = ([0; IN], i32x8::splat(simd, 0));
        for at in vectors(IN) {
            let vector = fixed(load(simd, input, at));
            vector.store_slice(&mut words[at..at + LANES]);
            parts += offsets(vector);
        }
        Fixed { words, offset: parts.reduce_sum() }
    }

    #[inline(always)]
    fn stripes<S: Simd, const B: usize>(&self, simd: S, inputs: &[Fixed<IN>; B], outputs: &mut [Aligned<OUT>; B]) {
        for stripe in 0..Self::GROUPS / STRIPE {
            // With registers of 128 bits, or with several inputs, there is room for the sums of only one group.
            if S::f32s::LEN > 4 && B == 1 {
                self.groups::<S, B, STRIPE, STRIPE>(simd, inputs, stripe * STRIPE, outputs);
            } else {
                for group in stripe * STRIPE..(stripe + 1) * STRIPE {
                    self.groups::<S, B, 1, STRIPE>(simd, inputs, group, outputs);
                }
            }
        }
        if Self::GROUPS % STRIPE == 1 {
            self.groups::<S, B, 1, 1>(simd, inputs, Self::GROUPS - 1, outputs);
        }
    }

    /// Works out `N` groups from the `first` on, in a stripe of this `WIDTH`.
    #[inline(always)]
    fn groups<S: Simd, const B: usize, const N: usize, const WIDTH: usize>(
        &self,
        simd: S,
        inputs: &[Fixed<IN>; B],
        first: usize,
        outputs: &mut [Aligned<OUT>; B],
    ) {
        let place = first % WIDTH;
        let rows = self.tiles[(first - place) * IN / 2..][..WIDTH * IN / 2].as_chunks::<WIDTH>().0;
        let turns = if S::f32s::LEN == LANES { MAX_TURNS.div_ceil(B * N) } else { 1 };
        let mut parts = [[[Sums::new(simd); N]; B]; MAX_TURNS];
        for round in 0..IN / 2 / turns {
            for (turn, sums) in parts[..turns].iter_mut().enumerate() {
                let row = round * turns + turn;
                for (sums, input) in sums.iter_mut().zip(inputs) {
                    let pair = pair(simd, input.words.as_chunks().0[row]);
                    for (sums, tile) in sums.iter_mut().zip(&rows[row][place..][..N]) {
                        sums.add(i16x32::load_array_ref(simd, &tile.0), pair);
                    }
                }
            }
        }
        let mut sums = parts[0];
        for others in &parts[1..turns] {
            for (sums, others) in sums.as_flattened_mut().iter_mut().zip(others.as_flattened()) {
                sums.merge(*others);
            }
        }
        for ((sums, input), output) in sums.into_iter().zip(inputs).zip(outputs) {
            for (group, sums) in sums.into_iter().enumerate() {
                for (half, sums) in sums.finish(input.offset).into_iter().enumerate() {
                    let at = (first + group) * TILE + half * LANES;
                    store(self.scaling.apply(sums, at), &mut **output, at);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_direct_sum_alone_and_among_others() {
        let weight = |i: usize, o: usize| ((i * 37 + o * 101) % 255) as i32 - 127;
        let layer = Dense::<48, 160>::new(|i, o| weight(i, o) as i8, Aligned([0.01; 160]), Aligned([0.5; 160]));
        let inputs = [3.0, -1.0, 20.0].map(|gain| std::array::from_fn::<_, 48, _>(|i| (i as f32).sin() * gain));
        for level in levels() {
            for (input, output) in inputs.iter().zip(dispatch!(level, simd => layer.forward_each(simd, &inputs))) {
                assert_eq!(*output, *dispatch!(level, simd => layer.forward(simd, input)));
                for (o, value) in output.iter().enumerate() {
                    let direct: f32 = input.iter().enumerate().map(|(i, x)| x * weight(i, o) as f32).sum();
                    assert!((value - 0.5 - 0.01 * direct).abs() < 0.01, "output {o}");
                }
            }
        }
    }
}
