//! Applies gains to a frame, and fades it so that overlapping frames add up to the signal.

use std::f32::consts::PI;
use std::sync::Arc;

use super::{Method, Sample};
use crate::dsp::cache::Cache;
use crate::dsp::simd::*;
use crate::dsp::stft::{Complex, Spectrum, Stft, Window, apply_gains};

/// The paper's filter spans 6 ms and its frames overlap by 3 ms: these shares of a 10 ms hop.
const FILTER_HOPS: f32 = 0.6;
const EDGE_HOPS: f32 = 0.3;

struct Windows {
    /// The fade of a frame from end to end. Its two halves add up to 1.
    fade: Vec<f32>,
    /// What is left of the fade after the analysis window, with the inverse FFT's scale.
    after_inverse: Vec<f32>,
    /// Cuts an impulse response down to the FIR filter, with the inverse FFT's scale.
    taper: Vec<f32>,
}

/// `hybrid` weights the windowed spectrum, which resolves harmonics. `lsf` runs the plain frame
/// through a short FIR filter and gives it trapezoid edges, as the paper does.
pub struct Synthesis {
    method: Method,
    windows: Arc<Windows>,
    /// The FIR filter's response.
    response: Vec<Complex>,
}

impl Synthesis {
    pub fn new(method: Method, hop: usize) -> Self {
        static WINDOWS: Cache<(Method, usize), Windows> = Cache::new();
        let (len, scale) = (2 * hop, 0.5 / hop as f32);
        let windows = WINDOWS.get((method, hop), || match method {
            Method::Hybrid => Windows {
                fade: Window::Hann.values(len).collect(),
                after_inverse: Window::Sine.values(len).map(|w| w * scale).collect(),
                taper: Vec::new(),
            },
            Method::Lsf => {
                let from_centre = |n: usize| ((n as f32 + 0.5) / hop as f32 - 1.0).abs();
                let fade: Vec<f32> =
                    (0..len).map(|n| (0.5 + (0.5 - from_centre(n)) / EDGE_HOPS).clamp(0.0, 1.0)).collect();
                let lag = |n: usize| n.min(len - n) as f32 / (FILTER_HOPS / 2.0 * hop as f32 + 1.0);
                let taper = (0..len).map(|n| if lag(n) < 1.0 { scale * (PI / 2.0 * lag(n)).cos() } else { 0.0 });
                Windows { after_inverse: fade.iter().map(|w| w * scale).collect(), fade, taper: taper.collect() }
            }
        });
        let response = vec![Complex::ZERO; if method == Method::Lsf { hop + 1 } else { 0 }];
        Self { method, windows, response }
    }

    pub fn analysis_window(&self) -> Window {
        match self.method {
            Method::Lsf => Window::Hamming,
            Method::Hybrid => Window::Sine,
        }
    }

    /// Turns `gains` from 0 to 1 into those that [`Self::filter`] takes.
    #[simd]
    pub fn prepare<S: Simd>(&mut self, _: S, stft: &mut Stft, floor: f32, gains: &mut [f32]) {
        if self.method == Method::Hybrid {
            return gains.iter_mut().for_each(|gain| *gain = floor + (1.0 - floor) * *gain);
        }
        // Eq. 14, then the zero-phase filter with that response, cut to length.
        for (bin, gain) in self.response.iter_mut().zip(&*gains) {
            *bin = gain.max(floor).into();
        }
        stft.inverse(&mut self.response).iter_mut().zip(&self.windows.taper).for_each(|(tap, taper)| *tap *= taper);
        stft.forward(&mut self.response);
        gains.iter_mut().zip(&self.response).for_each(|(gain, bin)| *gain = bin.re);
    }

    /// The faded `frame` with `gains` applied, and `floor` applied to its DC offset.
    #[simd]
    pub fn filter<'a, S: Simd, T: Sample>(
        &self,
        simd: S,
        stft: &'a mut Stft,
        frame: &[T],
        spectrum: &mut Spectrum,
        gains: &[f32],
        floor: f32,
    ) -> &'a mut [f32] {
        if self.method == Method::Lsf {
            // The fade is zero wherever the filter wraps round, so this is a true linear convolution.
            stft.convert(frame, spectrum.offset);
            stft.forward(&mut spectrum.bins);
        }
        apply_gains(simd, gains, &mut spectrum.bins);
        let (filtered, offset) = (stft.inverse(&mut spectrum.bins), spectrum.offset * floor);
        for ((x, window), fade) in filtered.iter_mut().zip(&self.windows.after_inverse).zip(&self.windows.fade) {
            *x = *x * window + offset * fade;
        }
        filtered
    }

    /// The faded `frame` with one `gain` for all frequencies.
    #[inline(always)]
    pub fn scale<'a, T: Sample>(&self, stft: &'a mut Stft, frame: &[T], gain: f32) -> &'a mut [f32] {
        let scaled = stft.convert(frame, 0.0);
        scaled.iter_mut().zip(&self.windows.fade).for_each(|(x, fade)| *x *= gain * fade);
        scaled
    }

    /// What an untouched frame that ended in `hop` would have left in `overlap`.
    pub fn fade_out<T: Sample>(&self, hop: &[T], overlap: &mut [f32]) {
        for ((overlap, x), fade) in overlap.iter_mut().zip(hop).zip(&self.windows.fade[hop.len()..]) {
            *overlap = x.to_f32() * fade;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lsf_synthesis_is_a_direct_fir_filter_of_order_48_under_a_trapezoid() {
        let (mut synthesis, mut stft) = (Synthesis::new(Method::Lsf, 80), Stft::new(80, Window::Hamming));
        let mut random = fastrand::Rng::with_seed(2);
        let frame: Vec<f32> = (0..160).map(|_| random.f32() - 0.5).collect();
        let wanted: Vec<f32> = (0..96).map(|_| 0.2 + 0.8 * random.f32()).collect();
        let tap = |lag: i32| {
            let sum: f32 =
                (0..160).map(|k: usize| wanted[k.min(160 - k)] * (PI * k as f32 * lag as f32 / 80.0).cos()).sum();
            sum / 160.0 * (PI * lag as f32 / 50.0).cos()
        };
        let (mut gains, mut spectrum) = (wanted.clone(), stft.new_spectrum());
        let filtered = dispatch!(Level::new(), simd => {
            synthesis.prepare(simd, &mut stft, 0.1, &mut gains);
            synthesis.filter(simd, &mut stft, &frame, &mut spectrum, &gains, 0.1).to_vec()
        });
        for n in 0..160_i32 {
            let trapezoid = ((n.min(159 - n) as f32 - 27.5) / 24.0).clamp(0.0, 1.0);
            let sample = |at: i32| frame.get(at as usize).copied().unwrap_or(0.0);
            let direct: f32 = (-24..=24).map(|lag| tap(lag) * sample(n - lag)).sum();
            assert!((filtered[n as usize] - trapezoid * direct).abs() < 1e-4, "sample {n}");
        }
    }
}
