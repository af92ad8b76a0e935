//! The short-time Fourier transform of half-overlapping frames.

use std::f64::consts::PI;
use std::sync::Arc;

use super::audio::Sample;
use super::cache::Cache;
use super::fft::{Complex, Fft, padded_bins, parts};
use super::simd::*;
use super::warm_rate;

/// A frame with less power than this (-180 dBFS) is digital silence.
pub const SILENCE_POWER: f32 = 1e-18;

/// How fast the DC offset is followed, for each frame. Slow enough to leave 40 Hz alone.
const OFFSET_RATE: f32 = 0.1;

/// The edges of [`Window::Trapezoid`] last 3 ms in the LSF paper: this share of a 10 ms hop.
const EDGE_HOPS: f64 = 0.3;
/// Hamming's window is this, less the rest of 1 times a cosine.
const HAMMING_MEAN: f64 = 0.54;

/// The weights of a frame's samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Window {
    /// The square root of Hann, to be applied again after synthesis.
    Sine,
    Hann,
    Hamming,
    Flat,
    Trapezoid,
}

impl Window {
    /// The window's `len` values.
    pub fn values(self, len: usize) -> impl Iterator<Item = f32> {
        (0..len).map(move |n| {
            let place = (n as f64 + 0.5) / len as f64;
            let sine = (PI * place).sin();
            (match self {
                Self::Sine => sine,
                Self::Hann => sine * sine,
                Self::Hamming => HAMMING_MEAN - (1.0 - HAMMING_MEAN) * (2.0 * PI * place).cos(),
                Self::Flat => 1.0,
                Self::Trapezoid => (0.5 + (0.5 - (2.0 * place - 1.0).abs()) / EDGE_HOPS).clamp(0.0, 1.0),
            }) as f32
        })
    }
}

/// What all transforms of one size and window share.
struct Plan {
    /// Padded with zeros to whole vectors.
    window: Buffer<f32>,
    /// The square of the window that power is measured under, which also weights the offset.
    squares: Buffer<f32>,
    window_energy: f32,
}

/// One channel's spectrum, with the DC offset that was kept out of it.
#[derive(Clone)]
pub struct Spectrum {
    /// Padded with zeros to whole vectors. For [`Stft::analyze`] and [`Stft::power`], fewer vectors will do.
    pub bins: Buffer<Complex>,
    /// An offset would leak far up through the window and hide the speech, so it is tracked apart.
    pub offset: f32,
    /// Whether the frame held one value throughout: a mute, with or without an offset.
    pub is_silent: bool,
    frames: u32,
}

impl Spectrum {
    /// Forgets the offset.
    pub fn reset(&mut self) {
        (self.offset, self.frames) = (0.0, 0);
    }
}

/// Transforms frames of one size.
pub struct Stft {
    plan: Arc<Plan>,
    len: usize,
    /// Padded to whole vectors.
    time: Buffer<f32>,
    fft: Fft,
}

impl Stft {
    pub fn new(hop: usize, window: Window) -> Self {
        static PLANS: Cache<(usize, Window), Plan> = Cache::new();
        let len = 2 * hop;
        let padded = len.next_multiple_of(LANES);
        let plan = PLANS.get((len, window), || {
            let measured = if window == Window::Flat { Window::Hamming } else { window };
            let squares = buffer(measured.values(len).map(|w| w * w), padded);
            Plan { window: buffer(window.values(len), padded), window_energy: squares.iter().sum(), squares }
        });
        Self { plan, len, time: buffer([], padded), fft: Fft::new(len) }
    }

    pub fn new_spectrum(&self) -> Spectrum {
        let bins = buffer([], padded_bins(self.len / 2));
        Spectrum { bins, offset: 0.0, is_silent: true, frames: 0 }
    }

    /// Windows and transforms the next `frame` of the channel that `spectrum` belongs to.
    #[simd]
    pub fn analyze<S: Simd, T: Sample>(&mut self, simd: S, frame: &[T], spectrum: &mut Spectrum) {
        spectrum.is_silent = is_constant(self.convert(frame, 0.0));
        if spectrum.is_silent {
            return spectrum.bins.fill(Complex::ZERO);
        }
        let (time, window) = (&mut self.time[..], &self.plan.window[..]);
        spectrum.frames = spectrum.frames.saturating_add(1);
        let mean = dot(simd, time, &self.plan.squares) / self.plan.window_energy;
        spectrum.offset += warm_rate(spectrum.frames, OFFSET_RATE) * (mean - spectrum.offset);
        spectrum.offset = spectrum.offset.to_f32();
        for (x, w) in time.iter_mut().zip(window) {
            *x = (*x - spectrum.offset) * w;
        }
        self.forward(simd, &mut spectrum.bins);
    }

    /// Puts `frame`, less `offset`, where [`Self::forward`] takes it from.
    #[inline(always)]
    pub fn convert<T: Sample>(&mut self, frame: &[T], offset: f32) -> &mut [f32] {
        for (to, from) in self.time.iter_mut().zip(frame) {
            *to = from.to_f32() - offset;
        }
        &mut self.time[..self.len]
    }

    /// Transforms the samples that [`Self::convert`] or [`Self::inverse`] left, with no window.
    #[inline(always)]
    pub fn forward<S: Simd>(&mut self, simd: S, bins: &mut [Complex]) {
        self.fft.forward(simd, &mut self.time[..self.len], bins);
    }

    /// The frame that `bins` stand for, times the frame length. Uses `bins` up.
    pub fn inverse(&mut self, bins: &mut [Complex]) -> &mut [f32] {
        let time = &mut self.time[..self.len];
        self.fft.inverse(bins, time);
        time
    }

    /// The power in each bin, as a mean over the channels, scaled so that the bins add up to the
    /// frame's mean square at any sample rate. Fills as many whole vectors as both sides have.
    #[simd]
    pub fn power<S: Simd>(&self, simd: S, spectra: &[Spectrum], power: &mut [f32]) {
        let scale = self.power_scale(spectra);
        for at in vectors(power.len().min(spectra[0].bins.len())) {
            let mut total = splat(simd, 0.0);
            for spectrum in spectra {
                let (re, im) = parts(simd, &spectrum.bins, at);
                total = re.mul_add(re, im.mul_add(im, total));
            }
            store(total * scale, power, at);
        }
    }

    /// As [`Self::power`], under Hamming's window, for `spectra` that were taken under [`Window::Flat`].
    ///
    /// That window only mixes each bin with its two neighbours, which saves a second transform.
    #[simd]
    pub fn hamming_power<S: Simd>(&self, _: S, spectra: &[Spectrum], power: &mut [f32]) {
        let (scale, top) = (self.power_scale(spectra), self.len / 2);
        let turn = Complex::from_polar((HAMMING_MEAN as f32 - 1.0) / 2.0, (PI / self.len as f64) as f32);
        let mixed = |below: Complex, own: Complex, above: Complex| {
            (own * HAMMING_MEAN as f32 + below * turn + above * turn.conj()).norm_sqr() * scale
        };
        power.fill(0.0);
        for Spectrum { bins, .. } in spectra {
            power[0] += mixed(bins[1].conj(), bins[0], bins[1]);
            for (power, ((below, own), above)) in
                power[1..top].iter_mut().zip(bins.iter().zip(&bins[1..]).zip(&bins[2..]))
            {
                *power += mixed(*below, *own, *above);
            }
            power[top] += mixed(bins[top - 1], bins[top], bins[top - 1].conj());
        }
    }

    fn power_scale(&self, spectra: &[Spectrum]) -> f32 {
        2.0 / (self.len as f32 * self.plan.window_energy * spectra.len() as f32)
    }
}

/// Whether `samples` are digital silence, with or without an offset.
#[inline(always)]
pub fn is_constant(samples: &[f32]) -> bool {
    samples.chunks(LANES).all(|chunk| chunk.iter().fold(true, |same, &x| same & (x == samples[0])))
}

/// Multiplies each of `bins` by its real gain.
#[inline(always)]
pub fn apply_gains<S: Simd>(simd: S, gains: &[f32], bins: &mut [Complex]) {
    let parts: &mut [f32] = bytemuck::cast_slice_mut(bins);
    for at in vectors(parts.len() / 2) {
        let gain = load(simd, gains, at);
        let (low, high) = gain.interleave(gain);
        store(load(simd, parts, 2 * at) * low, parts, 2 * at);
        store(load(simd, parts, 2 * at + LANES) * high, parts, 2 * at + LANES);
    }
}

/// Copies `power` with a floor 70 dB under its mean, so that an empty band looks the same at any
/// level, whether it holds zeros or a resampler's residue. Returns the sum of `power`.
#[inline(always)]
pub fn floor_power<S: Simd>(simd: S, power: &[f32], floored: &mut [f32]) -> f32 {
    let total = sum(simd, &power[..floored.len()]).max(SILENCE_POWER);
    let floor = total * (1e-7 / floored.len() as f32);
    for at in vectors(floored.len()) {
        store(load(simd, power, at) + floor, floored, at);
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    fn analyzed(frame: &[f32]) -> (Spectrum, Vec<f32>) {
        let mut stft = Stft::new(frame.len() / 2, Window::Sine);
        let mut spectrum = stft.new_spectrum();
        let mut power = vec![0.0; spectrum.bins.len()];
        dispatch!(Level::new(), simd => {
            stft.analyze(simd, frame, &mut spectrum);
            stft.power(simd, std::slice::from_ref(&spectrum), &mut power);
        });
        (spectrum, power)
    }

    #[test]
    fn matches_the_direct_transform_whatever_the_offset() {
        let frame: Vec<f32> = (0..220).map(|n| (0.7 * n as f32).sin() * 0.5 + 0.25).collect();
        let (spectrum, power) = analyzed(&frame);
        assert!((spectrum.offset - 0.25).abs() < 1e-3);
        for (k, bin) in spectrum.bins[..111].iter().enumerate() {
            let terms = frame.iter().zip(Window::Sine.values(220)).enumerate();
            let direct: Complex = terms
                .map(|(n, (x, w))| {
                    Complex::from_polar(
                        (x - spectrum.offset) * w,
                        -std::f32::consts::TAU * ((k * n) % 220) as f32 / 220.0,
                    )
                })
                .sum();
            assert!((bin - direct).norm() < 1e-3, "bin {k}");
        }
        assert!((power.iter().sum::<f32>() - 0.125).abs() < 1e-3);
    }

    #[test]
    fn hamming_power_is_that_of_a_transform_under_the_window() {
        let frame: Vec<f32> = (0..220).map(|n| (0.01 * (n * n) as f32).sin() + 0.3).collect();
        let [windowed, mixed] = [Window::Hamming, Window::Flat].map(|window| {
            let mut stft = Stft::new(110, window);
            let (mut spectra, mut power) = ([stft.new_spectrum()], [0.0; 112]);
            dispatch!(Level::new(), simd => {
                stft.analyze(simd, &frame, &mut spectra[0]);
                match window {
                    Window::Flat => stft.hamming_power(simd, &spectra, &mut power),
                    _ => stft.power(simd, &spectra, &mut power),
                }
            });
            power
        });
        assert!(windowed[..111].iter().zip(mixed).all(|(windowed, mixed)| (mixed / windowed - 1.0).abs() < 0.01));
    }

    #[test]
    fn a_constant_frame_is_silent() {
        let (spectrum, power) = analyzed(&[0.1; 160]);
        assert!(spectrum.is_silent && power.iter().all(|&p| p == 0.0));
    }
}
