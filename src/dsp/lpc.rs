//! Linear prediction from a power spectrum.

use std::f32::consts::{PI, TAU};

use super::simd::*;

/// The highest order, which fills one vector.
pub const MAX_ORDER: usize = LANES;
/// The bins under 8 kHz of a 20 ms frame: the widest band that is modelled.
pub const MAX_BINS: usize = 160;
/// The spacing of those bins.
pub const BIN_HZ: f32 = 50.0;

const PRE_EMPHASIS: f32 = 0.97;
/// A noise floor at -40 dB and a least bandwidth keep single precision stable and the LSFs apart.
const NOISE_FLOOR: f32 = 1e-4;
const BANDWIDTH_HZ: f32 = 40.0;

/// An all-pole model `g² / |A(w)|²` of a pre-emphasised spectrum (eqs. 1 and 2).
#[derive(Clone, Copy, Debug)]
pub struct Lpc {
    /// `A(z) = 1 + Σ a[m] z^-(m+1)`. Zero beyond the order.
    pub a: [f32; MAX_ORDER],
    /// `g²`, in the units of one bin's power.
    pub residual_power: f32,
    /// `g²` over the mean power: 1 for a flat spectrum, small for a peaky one.
    pub flatness: f32,
}

/// Fits models of one order to the lowest bins of a spectrum.
pub struct LpcAnalyzer {
    order: usize,
    /// The power response of the pre-emphasis filter.
    pub emphasis: Aligned<MAX_BINS>,
    /// Each bin's share of lag 0.
    lag_zero: Aligned<MAX_BINS>,
    /// Each bin's share of lags 1 to 16.
    lags: [Aligned<MAX_ORDER>; MAX_BINS],
}

impl LpcAnalyzer {
    /// Models the first `bins` bins as the range from 0 to π.
    pub fn new(bins: usize, order: usize) -> Self {
        let angle = |k: usize| PI * k as f32 / bins as f32;
        let emphasis: [f32; MAX_BINS] =
            std::array::from_fn(|k| 1.0 + PRE_EMPHASIS * (PRE_EMPHASIS - 2.0 * angle(k).cos()));
        let share = |k: usize| match k {
            0 => 0.5 * emphasis[k] / bins as f32,
            _ if k < bins => emphasis[k] / bins as f32,
            _ => 0.0,
        };
        let bandwidth = TAU * BANDWIDTH_HZ / (2.0 * bins as f32 * BIN_HZ);
        let lag = |k: usize, m: f32| share(k) * (m * angle(k)).cos() * (-0.5 * (bandwidth * m).powi(2)).exp();
        Self {
            order,
            emphasis: Aligned(emphasis),
            lag_zero: Aligned(std::array::from_fn(|k| share(k) * (1.0 + NOISE_FLOOR))),
            lags: std::array::from_fn(|k| Aligned(std::array::from_fn(|m| lag(k, m as f32 + 1.0)))),
        }
    }

    /// `power` must not be all zero.
    #[simd]
    pub fn analyze<S: Simd>(&self, simd: S, power: &[f32; MAX_BINS]) -> Lpc {
        let zero = splat(simd, 0.0);
        let mut sums = [zero; 4];
        for (power, lags) in power.as_chunks::<4>().0.iter().zip(self.lags.as_chunks::<4>().0) {
            for n in 0..4 {
                sums[n] = load(simd, &*lags[n], 0).mul_add(power[n], sums[n]);
            }
        }
        let energy = dot(simd, power, &*self.lag_zero);
        let correlation = ((sums[0] + sums[1]) + (sums[2] + sums[3])) / energy;

        // Schur's recursion gives Levinson's result without a sum across lanes.
        let (mut forward, mut backward) = (correlation, correlation.shift_elements_right::<1>(1.0));
        let (mut a, mut reversed) = (zero, zero.shift_elements_right::<1>(1.0));
        for _ in 0..self.order {
            let reflection = (-forward[0] / backward[0]).clamp(-0.9999, 0.9999);
            (forward, backward) = (
                backward.mul_add(reflection, forward).shift_elements_left::<1>(0.0),
                forward.mul_add(reflection, backward),
            );
            (a, reversed) = (
                reversed.mul_add(reflection, a),
                a.mul_add(reflection, reversed).shift_elements_right::<1>(reflection),
            );
        }
        let flatness = backward[0].max(0.1 * NOISE_FLOOR);
        Lpc { a: a.to_array(), residual_power: flatness * energy, flatness }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recovers_a_known_resonator() {
        let (a1, a2) = (-2.0 * 0.8 * 1.2_f32.cos(), 0.64);
        let analyzer = LpcAnalyzer::new(MAX_BINS, 16);
        let power = std::array::from_fn(|k| {
            let z = crate::dsp::fft::Complex::from_polar(1.0, -PI * k as f32 / MAX_BINS as f32);
            3.0 / (1.0 + a1 * z + a2 * z * z).norm_sqr() / analyzer.emphasis[k]
        });
        for level in levels() {
            let lpc = dispatch!(level, simd => analyzer.analyze(simd, &power));
            assert!((lpc.a[0] - a1).abs() < 0.01 && (lpc.a[1] - a2).abs() < 0.01, "{lpc:?}");
            assert!(lpc.a[2..].iter().all(|a| a.abs() < 0.01), "{lpc:?}");
            assert!((lpc.residual_power - 3.0).abs() < 0.05, "{lpc:?}");
        }
    }
}
