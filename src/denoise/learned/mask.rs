//! Complex corrections to real gains, which can also undo what the noise has done to a bin's phase.

use crate::dsp::lpc::MAX_BINS;
use crate::dsp::simd::*;
use crate::dsp::stft::{Complex, load_bins, store_bins};

/// What each bin's gain has above the floor is multiplied by 1 plus its trim, whose parts are from -1 to 1.
#[derive(Default)]
pub struct Trims<const BINS: usize> {
    pub re: Aligned<BINS>,
    pub im: Aligned<BINS>,
}

impl<const BINS: usize> Trims<BINS> {
    /// Multiplies `bins` by their trimmed `gains`, which are at least `floor`.
    #[inline(always)]
    pub fn apply<S: Simd>(&self, simd: S, gains: &[f32], floor: f32, bins: &mut [Complex]) {
        for at in vectors(BINS) {
            let gain = load(simd, gains, at);
            let real = load(simd, &*self.re, at).mul_add(gain - floor, gain);
            let imaginary = load(simd, &*self.im, at) * (gain - floor);
            let (re, im) = load_bins(simd, bins, at);
            store_bins((re * real - im * imaginary, re * imaginary + im * real), bins, at);
        }
    }
}

/// Keeps a `share` of the first gains and trims, and takes the rest from the others.
#[inline(always)]
pub fn mix<const BINS: usize>(
    (gains, trims): (&mut [f32; MAX_BINS], &mut Trims<BINS>),
    (other_gains, other_trims): (&[f32; MAX_BINS], &Trims<BINS>),
    share: f32,
) {
    gains.iter_mut().zip(other_gains).for_each(|(gain, other)| *gain = other + share * (*gain - other));
    for (own, others) in [(&mut trims.re, &other_trims.re), (&mut trims.im, &other_trims.im)] {
        for bin in 0..BINS {
            // A trim counts by the gain that it belongs to.
            let weight = (1.0 - share) * other_gains[bin] / (gains[bin] + f32::MIN_POSITIVE);
            own[bin] += weight.min(1.0) * (others[bin] - own[bin]);
        }
    }
}
