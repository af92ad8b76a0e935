//! The network's bands: single bins up to 1.6 kHz, where harmonics matter most, then groups of 2, 4
//! and 8.

use crate::dsp::lpc::MAX_BINS;
use crate::dsp::simd::*;

pub const BANDS: usize = 64;

/// Means of neighbouring pairs.
#[inline(always)]
fn halve<S: Simd>(low: V<S>, high: V<S>) -> V<S> {
    let (even, odd) = low.deinterleave(high);
    (even + odd) * 0.5
}

/// The mean of `bins` in each band.
#[inline(always)]
pub fn pool<S: Simd>(simd: S, bins: &[f32]) -> [V<S>; BANDS / LANES] {
    let mut pairs = [splat(simd, 0.0); 4];
    for (n, pair) in pairs.iter_mut().enumerate() {
        *pair = halve(load(simd, bins, 32 + 32 * n), load(simd, bins, 48 + 32 * n));
    }
    [load(simd, bins, 0), load(simd, bins, 16), pairs[0], halve(pairs[1], halve(pairs[2], pairs[3]))]
}

/// Each band's value, repeated for its bins.
#[inline(always)]
pub fn spread<S: Simd>(simd: S, bands: &[f32]) -> [V<S>; MAX_BINS / LANES] {
    let (twos, rest) = (load(simd, bands, 32), load(simd, bands, 48));
    let (twos, (fours, eights)) = (twos.interleave(twos), rest.interleave(rest));
    let (fours, (low, high)) = (fours.interleave(fours), eights.interleave(eights));
    let (low, high) = (low.interleave(low), high.interleave(high));
    [load(simd, bands, 0), load(simd, bands, 16), twos.0, twos.1, fours.0, fours.1, low.0, low.1, high.0, high.1]
}

/// The mean of `bins` in each group of four bands.
#[inline(always)]
pub fn pool_groups<S: Simd>(simd: S, bins: &[f32]) -> V<S> {
    let [a, b, c, d] = pool(simd, bins);
    halve(halve(a, b), halve(c, d))
}

/// Each group's value, repeated for its bins.
#[inline(always)]
pub fn spread_groups<S: Simd>(groups: V<S>) -> [V<S>; MAX_BINS / LANES] {
    let (low, high) = groups.interleave(groups);
    let ((a, b), (c, d)) = (low.interleave(low), high.interleave(high));
    spread(groups.simd, [a.to_array(), b.to_array(), c.to_array(), d.to_array()].as_flattened())
}

/// The number of bins in each group.
#[inline(always)]
pub fn group_widths<S: Simd>(simd: S) -> V<S> {
    V::from_fn(simd, |group| [4.0, 4.0, 4.0, 4.0, 8.0, 8.0, 16.0, 32.0][group / 2])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pooling_then_spreading_gives_each_bin_the_centre_of_its_band() {
        let ramp: [f32; MAX_BINS] = std::array::from_fn(|k| k as f32);
        let centres = dispatch!(Level::new(), simd => {
            spread(simd, pool(simd, &ramp).map(V::to_array).as_flattened()).map(V::to_array)
        });
        for (k, &centre) in centres.as_flattened().iter().enumerate() {
            let width = [1, 2, 4, 8, 8][k / 32];
            assert_eq!(centre, (k / width * width) as f32 + (width - 1) as f32 / 2.0);
        }
    }
}
