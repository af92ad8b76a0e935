//! Sixteen-lane vectors and the elementary functions on them.
//!
//! Every kernel is written once against [`V`]; `fearless_simd` compiles it for each instruction set
//! and picks one at run time.

use std::cell::Cell;
use std::f32::consts::{LN_2, LOG2_E};
use std::ops::{Deref, DerefMut};

use aligned_vec::{AVec, ConstAlign};
pub use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd::{f32x16, i32x16};
pub use fearless_simd_macros::simd;

/// Values in a [`V`].
pub const LANES: usize = 16;

/// The vector that all kernels work in.
pub type V<S> = f32x16<S>;

/// An array that starts on a cache line, so that no vector load straddles two.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub struct Aligned<const N: usize>(pub [f32; N]);

impl<const N: usize> Default for Aligned<N> {
    fn default() -> Self {
        Self([0.0; N])
    }
}

impl<const N: usize> Deref for Aligned<N> {
    type Target = [f32; N];

    #[inline(always)]
    fn deref(&self) -> &[f32; N] {
        &self.0
    }
}

impl<const N: usize> DerefMut for Aligned<N> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32; N] {
        &mut self.0
    }
}

/// As [`Aligned`], for a length that depends on the stream.
pub type Buffer<T> = AVec<T, ConstAlign<64>>;

/// `len` values: the `first` ones, and then zeros.
pub fn buffer<T: Default + Clone>(first: impl IntoIterator<Item = T>, len: usize) -> Buffer<T> {
    let mut buffer = Buffer::with_capacity(64, len);
    first.into_iter().chain(std::iter::repeat(T::default())).take(len).for_each(|value| buffer.push(value));
    buffer
}

/// The index of the first lane of each vector in `len` values.
#[inline(always)]
pub fn vectors(len: usize) -> impl Iterator<Item = usize> {
    (0..len / LANES).map(|vector| vector * LANES)
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f32) -> V<S> {
    V::splat(simd, value)
}

#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f32], at: usize) -> V<S> {
    V::from_slice(simd, &values[at..at + LANES])
}

#[inline(always)]
pub fn store<S: Simd>(vector: V<S>, values: &mut [f32], at: usize) {
    vector.store_slice(&mut values[at..at + LANES]);
}

/// The sum of a whole number of vectors.
#[inline(always)]
pub fn sum<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let mut total = splat(simd, 0.0);
    for at in vectors(values.len()) {
        total += load(simd, values, at);
    }
    total.reduce_sum()
}

/// The sum of the products of two runs of whole vectors.
#[inline(always)]
pub fn dot<S: Simd>(simd: S, these: &[f32], those: &[f32]) -> f32 {
    // Two sums take turns, so that neither waits for the last addition.
    let (mut total, mut other) = (splat(simd, 0.0), splat(simd, 0.0));
    for (these, those) in these.as_chunks::<LANES>().0.iter().zip(those.as_chunks::<LANES>().0) {
        (total, other) = (other, load(simd, these, 0).mul_add(load(simd, those, 0), total));
    }
    (total + other).reduce_sum()
}

/// The sum of each of `vectors`, in a lane of its own.
#[inline(always)]
pub fn totals<S: Simd>(mut vectors: [V<S>; LANES]) -> V<S> {
    // Whole registers and blocks of 128 bits are added first, which needs few shuffles or none.
    for n in 0..8 {
        let ((a, b), (c, d)) = (vectors[2 * n].split(), vectors[2 * n + 1].split());
        vectors[n] = a.combine(c) + b.combine(d);
    }
    for n in 0..4 {
        let ((a, b), (c, d)) = (vectors[2 * n].split(), vectors[2 * n + 1].split());
        let (a, b, c, d) = (a.split(), b.split(), c.split(), d.split());
        vectors[n] = a.0.combine(b.0).combine(c.0.combine(d.0)) + a.1.combine(b.1).combine(c.1.combine(d.1));
    }
    for left in [2, 1] {
        for n in 0..left {
            let (even, odd) = vectors[2 * n].deinterleave(vectors[2 * n + 1]);
            vectors[n] = even + odd;
        }
    }
    vectors[0]
}

/// Moves `from` a fraction `rate` of the way to `to`.
#[inline(always)]
pub fn lerp<S: Simd>(from: V<S>, to: V<S>, rate: impl SimdInto<V<S>, S>) -> V<S> {
    (to - from).mul_add(rate, from)
}

#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: V<S>, highest_first: [f32; N]) -> V<S> {
    let mut y = splat(x.simd, highest_first[0]);
    for &coefficient in &highest_first[1..] {
        y = y.mul_add(x, coefficient);
    }
    y
}

const MANTISSA_BITS: u32 = 23;
/// Adding this to a value within ±2²² leaves the nearest integer in the low bits of the mantissa.
pub const ROUNDER: f32 = (3 << (MANTISSA_BITS - 1)) as f32;

/// The natural logarithm of positive, normal values, within 3e-5.
#[inline(always)]
pub fn ln<S: Simd>(x: V<S>) -> V<S> {
    let bits: i32x16<S> = x.bitcast();
    let exponent = (bits - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> MANTISSA_BITS;
    let m = (bits - (exponent << MANTISSA_BITS)).bitcast::<V<S>>() - 1.0;
    // Minimax fit of ln(1 + m) / m for 1 + m between the square roots of 1/2 and 2.
    let ratio = polynomial(m, [0.175132, -0.2735015, 0.3373455, -0.4992334, 0.9999189]);
    exponent.to_float::<V<S>>().mul_add(LN_2, ratio * m)
}

/// `e` to the power `x`, within 1e-5 of its value. Saturates at ±30, far from subnormals.
#[inline(always)]
pub fn exp<S: Simd>(x: V<S>) -> V<S> {
    exp2(x * LOG2_E)
}

#[inline(always)]
fn exp2<S: Simd>(x: V<S>) -> V<S> {
    let octaves = x.max(-30.0 * LOG2_E).min(30.0 * LOG2_E);
    let rounded = octaves + ROUNDER;
    // Minimax fit of 2^f for f between -1/2 and 1/2.
    let fraction =
        polynomial(octaves - (rounded - ROUNDER), [0.009570119, 0.05591791, 0.2402474, 0.6931218, 0.9999993]);
    (fraction.bitcast::<i32x16<S>>() + (rounded.bitcast::<i32x16<S>>() << MANTISSA_BITS)).bitcast()
}

#[inline(always)]
pub fn sigmoid<S: Simd>(x: V<S>) -> V<S> {
    splat(x.simd, 1.0) / (exp2(x * -LOG2_E) + 1.0)
}

#[inline(always)]
pub fn tanh<S: Simd>(x: V<S>) -> V<S> {
    splat(x.simd, 2.0) / (exp2(x * (-2.0 * LOG2_E)) + 1.0) - 1.0
}

thread_local!(static LEVEL: Cell<Level> = Cell::new(Level::new()));

/// The instruction set for a new denoiser or analyzer: the best that the processor has.
pub fn level() -> Level {
    LEVEL.get()
}

/// Makes `level` that of all that this thread creates from now on.
#[cfg(feature = "train")]
pub fn hold_to(level: Level) {
    LEVEL.set(level);
}

/// The instruction sets that this processor can run, from the baseline up.
#[cfg(any(test, feature = "train"))]
pub fn levels() -> Vec<Level> {
    let best = Level::new();
    let mut levels = vec![Level::baseline()];
    #[cfg(target_arch = "x86_64")]
    levels.extend(best.as_avx2().map(Level::Avx2));
    levels.push(best);
    levels.dedup_by_key(|level| std::mem::discriminant(level));
    levels
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn elementary_functions_match_the_standard_library() {
        for level in levels() {
            for step in -2900..2900 {
                let x = step as f32 / 100.0;
                let [e, l, s, t] = dispatch!(level, simd => {
                    let v = splat(simd, x);
                    [exp(v)[0], ln(splat(simd, x.exp()))[0], sigmoid(v)[0], tanh(v)[0]]
                });
                assert!((e / x.exp() - 1.0).abs() < 1e-5, "exp({x}) = {e}");
                assert!((l - x).abs() < 3e-5, "ln(exp({x})) = {l}");
                assert!((s - 1.0 / (1.0 + (-x).exp())).abs() < 1e-5, "sigmoid({x}) = {s}");
                assert!((t - x.tanh()).abs() < 1e-5, "tanh({x}) = {t}");
            }
        }
    }
}
