//! The paper's first step: the stream at 16 kHz, denoised with the MMSE amplitude estimator of
//! Ephraim and Malah (1984) on the MMSE noise tracker.

use std::f32::consts::FRAC_PI_4;

use rubato::audioadapter_buffers::direct::SequentialSlice;
use rubato::{Fft, FixedSync, Resampler};

use super::RATE_HZ;
use crate::dsp::framing::Framer;
use crate::dsp::noise::NoiseTracker;
use crate::dsp::simd::*;
use crate::dsp::stft::{Spectrum, Stft, Window, apply_gains};

/// Half of the paper's frame of 512 samples.
pub const HOP: usize = 256;
const BINS: usize = HOP + LANES;
/// What one hop of the input becomes: 20 ms.
const CHUNK: usize = 320;
/// The weight of the previous frame in the decision-directed a priori SNR.
const PRIOR_MEMORY: f32 = 0.98;
const MIN_PRIOR_SNR: f32 = 1e-3;

/// All channels get one gain, from their summed power.
pub struct FrontEnd {
    resampler: Option<Fft<f32>>,
    /// Each channel's hop of input, and then the same at 16 kHz.
    input: Vec<f32>,
    chunk: Vec<f32>,
    /// Samples of the chunk that are already in the framer.
    taken: usize,
    framer: Framer<f32>,
    stft: Stft,
    spectra: Vec<Spectrum>,
    noise: NoiseTracker,
    /// The previous frame's speech power over the noise.
    previous_snr: Aligned<BINS>,
    floor: f32,
    overlap: Vec<[f32; HOP]>,
    output: Vec<[f32; HOP]>,
}

impl FrontEnd {
    /// `hop` samples of the input stand for 20 ms.
    pub fn new(hop: usize, channels: usize, floor: f32) -> Self {
        let resampler = (hop != CHUNK).then(|| {
            Fft::new_custom(hop, CHUNK, hop, 1, channels, rubato::WindowFunction::BlackmanHarris2, FixedSync::Both)
                .expect("the sizes are positive")
        });
        let stft = Stft::new(HOP, Window::Hann);
        Self {
            resampler,
            input: vec![0.0; hop * channels],
            chunk: vec![0.0; CHUNK * channels],
            taken: CHUNK,
            framer: Framer::new(HOP, channels),
            spectra: vec![stft.new_spectrum(); channels],
            stft,
            noise: NoiseTracker::new(BINS, HOP as f32 / RATE_HZ),
            previous_snr: Aligned::default(),
            floor,
            overlap: vec![[0.0; HOP]; channels],
            output: vec![[0.0; HOP]; channels],
        }
    }

    pub fn reset(&mut self) {
        self.resampler.iter_mut().for_each(Resampler::reset);
        self.framer.clear();
        self.spectra.iter_mut().for_each(Spectrum::reset);
        self.noise.reset();
        self.previous_snr.fill(0.0);
    }

    /// Takes the new half of the frame in `framer`. Call [`Self::pull`] until it has nothing.
    pub fn push(&mut self, framer: &Framer<f32>) {
        let (hop, channels) = (framer.hop(), self.spectra.len());
        for (input, frame) in self.input.chunks_exact_mut(hop).zip(framer.frames()) {
            input.copy_from_slice(&frame[hop..]);
        }
        if let Some(resampler) = &mut self.resampler {
            const SIZED: &str = "the buffers were sized for the resampler";
            let input = SequentialSlice::new(&self.input, channels, hop).expect(SIZED);
            let mut chunk = SequentialSlice::new_mut(&mut self.chunk, channels, CHUNK).expect(SIZED);
            resampler.process_into_buffer(&input, &mut chunk, None).expect(SIZED);
        } else {
            std::mem::swap(&mut self.input, &mut self.chunk);
        }
        self.taken = 0;
    }

    /// The next denoised hop of each channel, if there is one.
    #[simd]
    pub fn pull<S: Simd>(&mut self, simd: S) -> Option<&[[f32; HOP]]> {
        let (chunk, taken) = (&self.chunk, self.taken);
        self.taken += self
            .framer
            .fill(CHUNK - taken, |channel, to| to.copy_from_slice(&chunk[channel * CHUNK + taken..][..to.len()]));
        if !self.framer.is_full() {
            return None;
        }
        for (frame, spectrum) in self.framer.frames().zip(&mut self.spectra) {
            self.stft.analyze(simd, frame, spectrum);
        }
        self.framer.advance();

        let (mut power, mut gains) = (Aligned::<BINS>::default(), Aligned::<BINS>::default());
        self.stft.power(simd, &self.spectra, &mut *power);
        let noise = self.noise.update(simd, &*power);
        for at in vectors(BINS) {
            let posterior = (load(simd, &*power, at) / load(simd, noise, at)).max(1e-6).min(1e8);
            let prior = lerp((posterior - 1.0).max(0.0), load(simd, &*self.previous_snr, at), PRIOR_MEMORY);
            let gain = amplitude_gain(prior.max(MIN_PRIOR_SNR), posterior).min(1.0);
            store(gain * gain * posterior, &mut *self.previous_snr, at);
            store(gain.max(self.floor) * (0.5 / HOP as f32), &mut *gains, at);
        }
        for ((spectrum, overlap), output) in self.spectra.iter_mut().zip(&mut self.overlap).zip(&mut self.output) {
            apply_gains(simd, &*gains, &mut spectrum.bins);
            let (first, second) = self.stft.inverse(&mut spectrum.bins).split_at(HOP);
            *output = std::array::from_fn(|n| first[n] + overlap[n]);
            overlap.copy_from_slice(second);
        }
        Some(&self.output)
    }
}

/// The MMSE amplitude gain, with a rational fit in place of its Bessel functions, within 0.5 %.
#[inline(always)]
fn amplitude_gain<S: Simd>(prior: V<S>, posterior: V<S>) -> V<S> {
    let wiener = prior / (prior + 1.0);
    let v = wiener * posterior;
    wiener * (v.mul_add(0.5, FRAC_PI_4) / v.mul_add(v, v) + 1.0).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gain_matches_its_bessel_form() {
        let bessel = |order: i32, x: f64| {
            let terms = (1..200).scan((x / 2.0).powi(order), |term, k| {
                Some(std::mem::replace(term, *term * x * x / 4.0 / f64::from(k * (k + order))))
            });
            terms.sum::<f64>()
        };
        for prior in [0.01, 0.3, 1.0, 10.0, 300.0] {
            for posterior in [0.05, 0.5, 1.0, 4.0, 60.0] {
                let v: f64 = prior / (1.0 + prior) * posterior;
                let exact = (std::f64::consts::FRAC_PI_4 * v).sqrt() / posterior
                    * (-v / 2.0).exp()
                    * ((1.0 + v) * bessel(0, v / 2.0) + v * bessel(1, v / 2.0));
                let gain = dispatch!(Level::new(), simd => {
                    amplitude_gain(splat(simd, prior as f32), splat(simd, posterior as f32))[0]
                });
                assert!((f64::from(gain) / exact - 1.0).abs() < 0.005, "{prior} {posterior}: {gain} for {exact}");
            }
        }
    }
}
