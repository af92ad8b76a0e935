//! The paper's synthesis: the gains become a short FIR filter.

use std::f32::consts::PI;
use std::sync::Arc;

use crate::dsp::cache::Cache;
use crate::dsp::fft::{Complex, padded_bins};
use crate::dsp::simd::*;
use crate::dsp::stft::Stft;

/// The filter spans 6 ms: this share of a 10 ms hop.
const FILTER_HOPS: f32 = 0.6;

/// The frame's fade is zero wherever this filter wraps round, so weighting the plain frame's spectrum
/// with its response is a true linear convolution.
pub struct Fir {
    /// Cuts an impulse response down to the filter, with the inverse FFT's scale.
    taper: Arc<Buffer<f32>>,
    response: Buffer<Complex>,
}

impl Fir {
    pub fn new(hop: usize) -> Self {
        static TAPERS: Cache<usize, Buffer<f32>> = Cache::new();
        let len = 2 * hop;
        let lag = |n: usize| n.min(len - n) as f32 / (FILTER_HOPS / 2.0 * hop as f32 + 1.0);
        let weight = |n: usize| if lag(n) < 1.0 { (PI / 2.0 * lag(n)).cos() / len as f32 } else { 0.0 };
        Self { taper: TAPERS.get(hop, || buffer((0..len).map(weight), len)), response: buffer([], padded_bins(hop)) }
    }

    /// Eq. 14, then turns `gains` into the response of the zero-phase filter that has them, cut to length.
    #[inline(always)]
    pub fn shorten<S: Simd>(&mut self, simd: S, stft: &mut Stft, floor: f32, gains: &mut [f32]) {
        for (bin, gain) in self.response.iter_mut().zip(&*gains) {
            *bin = gain.max(floor).into();
        }
        stft.inverse(&mut self.response).iter_mut().zip(self.taper.iter()).for_each(|(tap, taper)| *tap *= taper);
        stft.forward(simd, &mut self.response);
        gains.iter_mut().zip(&*self.response).for_each(|(gain, bin)| *gain = bin.re);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::denoise::lsf::Wiener;
    use crate::denoise::method::Enhancer;
    use crate::denoise::synthesis::Synthesis;
    use crate::dsp::stft::apply_gains;

    #[test]
    fn lsf_synthesis_is_a_direct_fir_filter_of_order_48_under_a_trapezoid() {
        let windows = Wiener::new(80).windows();
        let (synthesis, mut stft) = (Synthesis::new(windows, 80), Stft::new(80, windows.analysis));
        let mut random = fastrand::Rng::with_seed(2);
        let frame: Vec<f32> = (0..160).map(|_| random.f32() - 0.5).collect();
        let wanted: Vec<f32> = (0..96).map(|_| 0.2 + 0.8 * random.f32()).collect();
        let tap = |lag: i32| {
            let sum: f32 =
                (0..160).map(|k: usize| wanted[k.min(160 - k)] * (PI * k as f32 * lag as f32 / 80.0).cos()).sum();
            sum / 160.0 * (PI * lag as f32 / 50.0).cos()
        };
        let (mut gains, mut spectrum) = (wanted.clone(), stft.new_spectrum());
        dispatch!(Level::new(), simd => {
            Fir::new(80).shorten(simd, &mut stft, 0.1, &mut gains);
            stft.analyze(simd, &frame, &mut spectrum);
            apply_gains(simd, &gains, &mut spectrum.bins);
        });
        let filtered = synthesis.invert(&mut stft, &mut spectrum, 0.0);
        for n in 0..160_i32 {
            let trapezoid = ((n.min(159 - n) as f32 - 27.5) / 24.0).clamp(0.0, 1.0);
            let sample = |at: i32| frame.get(at as usize).map_or(0.0, |x| x - spectrum.offset);
            let direct: f32 = (-24..=24).map(|lag| tap(lag) * sample(n - lag)).sum();
            assert!((filtered[n as usize] - trapezoid * direct).abs() < 1e-4, "sample {n}");
        }
    }
}
