//! The Fourier transform of real frames of one even length.

use std::f64::consts::PI;
use std::sync::Arc;

use realfft::{ComplexToReal, RealFftPlanner};
use rustfft::FftPlanner;

use super::cache::Cache;
use super::simd::*;

pub type Complex = rustfft::num_complex::Complex32;

/// The bins from 0 Hz to half the sample rate in a frame of two such hops, padded to whole vectors.
pub fn padded_bins(hop: usize) -> usize {
    (hop + 1).next_multiple_of(LANES)
}

/// What all transforms of one length share.
struct Plan {
    /// Of half the length, with the even samples as the real parts and the odd ones as the imaginary.
    packed: Arc<dyn rustfft::Fft<f32>>,
    /// The real and the imaginary parts of each bin's weight in [`Fft::forward`].
    twiddles: [Buffer<f32>; 2],
    inverse: Arc<dyn ComplexToReal<f32>>,
}

pub struct Fft {
    plan: Arc<Plan>,
    /// The number of the bin at half the sample rate.
    top: usize,
    /// The packed transform and its first bin again, between vectors of zeros.
    packed: Buffer<Complex>,
    scratch: Buffer<Complex>,
}

impl Fft {
    pub fn new(len: usize) -> Self {
        static PLANS: Cache<usize, Plan> = Cache::new();
        let (top, bins) = (len / 2, padded_bins(len / 2));
        let angles = || (0..bins).map(|bin| PI * bin as f64 / top as f64);
        let plan = PLANS.get(len, || Plan {
            packed: FftPlanner::new().plan_fft_forward(top),
            twiddles: [
                buffer(angles().map(|angle| (0.5 - 0.5 * angle.sin()) as f32), bins),
                buffer(angles().map(|angle| (-0.5 * angle.cos()) as f32), bins),
            ],
            inverse: RealFftPlanner::new().plan_fft_inverse(len),
        });
        let scratch = plan.packed.get_outofplace_scratch_len().max(plan.inverse.get_scratch_len());
        Self { plan, top, packed: buffer([], LANES + bins), scratch: buffer([], scratch) }
    }

    /// Sets as many whole vectors of `bins` as it is given, with zeros past half the sample rate. Uses `frame` up.
    ///
    /// `realfft` would unpack every bin, and one at a time, which takes half as long as the transform itself.
    #[simd]
    pub fn forward<S: Simd>(&mut self, simd: S, frame: &mut [f32], bins: &mut [Complex]) {
        let (packed, top) = (&mut self.packed[..], self.top);
        let (input, output) = (bytemuck::cast_slice_mut(frame), &mut packed[LANES..][..top]);
        self.plan.packed.process_outofplace_with_scratch(input, output, &mut self.scratch);
        packed[LANES + top] = packed[LANES];
        let [twiddles_re, twiddles_im] = self.plan.twiddles.each_ref().map(|twiddles| &twiddles[..]);
        for at in vectors(bins.len()) {
            // A bin is the conjugate of its mirror image, moved towards its own packed value by its twiddle.
            let ((re, im), mirror) = (parts(simd, packed, LANES + at), parts(simd, packed, top + 1 - at));
            let (mirror_re, mirror_im) = (mirror.0.reverse(), -mirror.1.reverse());
            let (re, im) = (re - mirror_re, im - mirror_im);
            let (twiddle_re, twiddle_im) = (load(simd, twiddles_re, at), load(simd, twiddles_im, at));
            let real = re.mul_add(twiddle_re, (-im).mul_add(twiddle_im, mirror_re));
            let (low, high) = real.interleave(im.mul_add(twiddle_re, re.mul_add(twiddle_im, mirror_im)));
            store(low, bytemuck::cast_slice_mut(bins), 2 * at);
            store(high, bytemuck::cast_slice_mut(bins), 2 * at + LANES);
        }
    }

    /// Sets `frame` to what `bins` stand for, times its length. Uses `bins` up.
    pub fn inverse(&mut self, bins: &mut [Complex], frame: &mut [f32]) {
        (bins[0].im, bins[self.top].im) = (0.0, 0.0);
        let result = self.plan.inverse.process_with_scratch(&mut bins[..=self.top], frame, &mut self.scratch);
        result.expect("the buffers were sized by the plan");
    }
}

/// The real and the imaginary parts of a vector of `bins`.
#[inline(always)]
pub fn parts<S: Simd>(simd: S, bins: &[Complex], at: usize) -> (V<S>, V<S>) {
    let values = bytemuck::cast_slice(&bins[at..at + LANES]);
    load(simd, values, 0).deinterleave(load(simd, values, LANES))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_library_at_any_length_and_comes_back() {
        for (level, len) in levels().into_iter().flat_map(|level| [30, 160, 220, 882, 1920].map(|len| (level, len))) {
            let (mut fft, mut random) = (Fft::new(len), fastrand::Rng::with_seed(1));
            let frame: Vec<f32> = (0..len).map(|_| random.f32() - 0.5).collect();
            let mut expected = vec![Complex::ZERO; (len / 2 + 1).next_multiple_of(LANES)];
            let (mut bins, mut back) = (vec![Complex::ONE; expected.len()], frame.clone());
            RealFftPlanner::new().plan_fft_forward(len).process(&mut frame.clone(), &mut expected[..=len / 2]).unwrap();
            dispatch!(level, simd => fft.forward(simd, &mut back, &mut bins));
            assert!(bins.iter().zip(expected).all(|(bin, expected)| (bin - expected).norm() < 1e-4), "{len}");
            fft.inverse(&mut bins, &mut back);
            assert!(back.iter().zip(frame).all(|(back, x)| (back / len as f32 - x).abs() < 1e-5), "{len}");
        }
    }
}
