//! Line spectral frequencies: the roots of `A(z) ± z^-(M+1) A(1/z)` (eq. 3).
//!
//! Without their fixed roots at 0 and π, both polynomials are Chebyshev series in `cos w`. They are
//! evaluated at every bin, which gives `|A(w)|²` as well, and each change of sign is refined in a
//! lane of its own.

use std::f32::consts::PI;

use super::lpc::{Lpc, MAX_BINS, MAX_ORDER};
use super::simd::*;

/// The bins, and then π itself.
const GRID: usize = MAX_BINS + LANES;
const TERMS: usize = MAX_ORDER / 2 + 1;
/// Keeps `|A(w)|²` positive through rounding.
const MIN_RESPONSE: f32 = 1e-8;

/// The LSFs of one frame, and the response of `A`.
#[derive(Clone, Debug)]
pub struct Lsfs {
    /// Rising, in bins. Lanes beyond the order are meaningless.
    pub positions: Aligned<MAX_ORDER>,
    /// `|A(w)|²` at each LSF.
    pub at_lsfs: Aligned<MAX_ORDER>,
    /// `|A(w)|²` at each bin.
    pub at_bins: Aligned<GRID>,
}

/// Finds the LSFs of models of one even order.
pub struct LsfFinder {
    order: usize,
    bins: usize,
    cosines: Aligned<GRID>,
}

impl LsfFinder {
    /// `bins` bins span the range from 0 to π.
    pub fn new(bins: usize, order: usize) -> Self {
        let cosines = Aligned(std::array::from_fn(|k| (PI * k.min(bins) as f32 / bins as f32).cos()));
        Self { order, bins, cosines }
    }

    /// The evenly spaced LSFs of a flat spectrum.
    pub fn flat(&self) -> Lsfs {
        let spacing = self.bins as f32 / (self.order + 1) as f32;
        Lsfs {
            positions: Aligned(std::array::from_fn(|i| (i + 1).min(self.order) as f32 * spacing)),
            at_lsfs: Aligned([1.0; MAX_ORDER]),
            at_bins: Aligned([1.0; GRID]),
        }
    }

    /// Updates `lsfs` to the model `lpc`. If three LSFs crowd into one bin, the old positions stay.
    #[simd]
    pub fn find<S: Simd>(&self, simd: S, lpc: &Lpc, lsfs: &mut Lsfs) {
        let series = self.series(lpc);
        let mut values = [Aligned::<GRID>::default(), Aligned::default()];
        let mut negative = [[0_u64; 3]; 2];
        for at in vectors(GRID) {
            let x = load(simd, &*self.cosines, at);
            let pair = evaluate(x, &series);
            store(response(x, pair), &mut *lsfs.at_bins, at);
            for side in 0..2 {
                store(pair[side], &mut *values[side], at);
                negative[side][at / 64] |= pair[side].simd_lt(0.0).to_bitmask() << (at % 64);
            }
        }

        // The roots of the two polynomials take turns, starting with the sum's.
        let (mut start, mut left, mut right) = ([0.0; LANES], [1.0; LANES], [-1.0; LANES]);
        let mut found = [0; 2];
        for side in 0..2 {
            for (word, &signs) in negative[side].iter().enumerate() {
                let next = negative[side].get(word + 1).map_or(0, |next| next << 63);
                let mut changes = signs ^ (signs >> 1 | next);
                while changes != 0 {
                    let bin = 64 * word + changes.trailing_zeros() as usize;
                    changes &= changes - 1;
                    if bin < self.bins {
                        let lane = (2 * found[side] + side) % LANES;
                        (start[lane], left[lane], right[lane]) = (bin as f32, values[side][bin], values[side][bin + 1]);
                        found[side] += 1;
                    }
                }
            }
        }
        if found == [self.order / 2; 2] {
            // A parabola through both ends and the middle of the bin, solved by one Newton step.
            let (start, left, right) = (load(simd, &start, 0), load(simd, &left, 0), load(simd, &right, 0));
            let [sum, difference] = evaluate(self.cosine(start + 0.5), &series);
            let middle = <V<S> as SimdBase<S>>::Mask::from_bitmask(simd, 0x5555).select(sum, difference);
            let curve = (left + right - middle - middle) * 2.0;
            let t = left / (left - right);
            let slope = curve.mul_add(t + t - 1.0, right - left);
            let refined = t + curve * t * (splat(simd, 1.0) - t) / slope;
            let t = (refined.simd_ge(0.0) & refined.simd_le(1.0)).select(refined, t);
            store(start + t, &mut *lsfs.positions, 0);
        }
        let x = self.cosine(load(simd, &*lsfs.positions, 0));
        store(response(x, evaluate(x, &series)), &mut *lsfs.at_lsfs, 0);
    }

    /// The Chebyshev coefficients of the sum and the difference polynomial, highest degree first.
    #[inline(always)]
    fn series(&self, lpc: &Lpc) -> [[f32; TERMS]; 2] {
        let mut series = [[0.0; TERMS]; 2];
        let first = TERMS - 1 - self.order / 2;
        (series[0][first], series[1][first]) = (1.0, 1.0);
        for m in 0..self.order / 2 {
            let (a, mirror) = (lpc.a[m], lpc.a[self.order - 1 - m]);
            series[0][first + m + 1] = a + mirror - series[0][first + m];
            series[1][first + m + 1] = a - mirror + series[1][first + m];
        }
        series
    }

    /// `cos w` at fractional bins, as a Taylor series for the sine around π/2.
    #[inline(always)]
    fn cosine<S: Simd>(&self, bins: V<S>) -> V<S> {
        let angle = bins.mul_add(-PI / self.bins as f32, PI / 2.0);
        let mut ratio = splat(bins.simd, 1.0);
        for divisor in [110.0, 72.0, 42.0, 20.0, 6.0] {
            ratio = (angle * angle * (-1.0 / divisor)).mul_add(ratio, 1.0);
        }
        angle * ratio
    }
}

/// Both polynomials at `x = cos w`, by Clenshaw's recurrence.
#[inline(always)]
fn evaluate<S: Simd>(x: V<S>, series: &[[f32; TERMS]; 2]) -> [V<S>; 2] {
    let mut values = [x; 2];
    for (value, series) in values.iter_mut().zip(series) {
        let (mut last, mut before) = (splat(x.simd, series[0]), splat(x.simd, 0.0));
        for &term in &series[1..TERMS - 1] {
            (last, before) = (last.mul_add(x + x, splat(x.simd, term) - before), last);
        }
        *value = last.mul_sub(x, before).mul_add(2.0, series[TERMS - 1]);
    }
    values
}

/// `|A(w)|²`, which is a quarter of the summed squares of the full polynomials.
#[inline(always)]
fn response<S: Simd>(x: V<S>, [sum, difference]: [V<S>; 2]) -> V<S> {
    lerp(difference * difference, sum * sum, x.mul_add(0.5, 0.5)).max(MIN_RESPONSE)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsp::fft::Complex;

    /// Multiplies out the polynomials that have `roots`, and averages them into `A`.
    fn model_with(roots: &[f64]) -> Lpc {
        let mut a = [0.0; MAX_ORDER];
        for (side, fixed) in [1.0, -1.0].into_iter().enumerate() {
            let mut product = vec![1.0, fixed];
            for root in roots.iter().skip(side).step_by(2) {
                product.extend([0.0, 0.0]);
                for n in (1..product.len()).rev() {
                    product[n] += -2.0 * root.cos() * product[n - 1] + if n > 1 { product[n - 2] } else { 0.0 };
                }
            }
            a.iter_mut().zip(&product[1..=roots.len()]).for_each(|(a, term)| *a += *term as f32 / 2.0);
        }
        Lpc { a, residual_power: 1.0, flatness: 1.0 }
    }

    #[test]
    fn finds_known_roots_and_the_direct_response() {
        let mut random = fastrand::Rng::with_seed(3);
        for (bins, order) in [(160, 16), (80, 10), (110, 12)].repeat(30) {
            let finder = LsfFinder::new(bins, order);
            let spacing = f64::from(PI) / (order + 1) as f64;
            let roots: Vec<f64> = (1..=order).map(|i| (i as f64 + 0.8 * (random.f64() - 0.5)) * spacing).collect();
            let lpc = model_with(&roots);
            let direct = |w: f32| {
                let terms = lpc.a.iter().zip(1..).map(|(&a, m)| Complex::from_polar(a, -w * m as f32));
                (terms.sum::<Complex>() + 1.0).norm_sqr()
            };
            for level in levels() {
                let mut lsfs = finder.flat();
                dispatch!(level, simd => finder.find(simd, &lpc, &mut lsfs));
                for (i, &root) in roots.iter().enumerate() {
                    assert!((lsfs.positions[i] - root as f32 * bins as f32 / PI).abs() < 0.01, "{roots:?} {lsfs:?}");
                    assert!((lsfs.at_lsfs[i] / direct(root as f32) - 1.0).abs() < 0.02);
                }
                for k in 0..bins {
                    assert!((lsfs.at_bins[k] / direct(PI * k as f32 / bins as f32) - 1.0).abs() < 0.01);
                }
            }
        }
    }
}
