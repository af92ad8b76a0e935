//! Network layers with 8-bit weights and 16-bit activations.
//!
//! Reading the weights is what a small network spends its time on, so they are as narrow as quality
//! allows. Integer sums are also the same on every instruction set.

mod delta;
mod dense;
mod gru;
mod tiles;

pub use delta::{DeltaDense, Held};
pub use dense::Dense;
pub use gru::{DeltaGru, Gates, Gru, HeldGru};

use super::simd::*;

/// A fully connected layer, with no activation function.
pub trait Layer<const IN: usize, const OUT: usize> {
    /// Output `o` is `bias[o] + scale[o] * Σ weight(i, o) * input[i]`.
    fn new(weight: impl Fn(usize, usize) -> i8, scale: Aligned<OUT>, bias: Aligned<OUT>) -> Self;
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
