//! What the decay network and the papers' speech detector see of a frame. Nothing here depends on the level of the input.
//!
//! The detector's weights are frozen, so these features are too: new ones go beside them, as
//! `learned/inputs.rs` puts them. The odd factors only bring each feature to a range of about ±2.

use crate::dsp::fft::parts;
use crate::dsp::framing::{Framer, hop_for};
use crate::dsp::noise::NoiseTracker;
use crate::dsp::simd::*;
use crate::dsp::stft::{Spectrum, Stft, Window, floor_power, is_constant};
use crate::dsp::warm_rate;

/// Weights name the version that they were trained on. Raise it with any change to what a feature means.
pub const VERSION: u32 = 1;
pub const FRAMES_PER_SECOND: u32 = 50;
/// Octaves from 125 Hz to 8 kHz.
pub const OCTAVES: usize = 7;
/// Features of each octave.
pub const OCTAVE_INPUTS: usize = LANES;
pub const INPUTS: usize = OCTAVES * OCTAVE_INPUTS;

/// Bins 25 Hz apart, under 8 kHz.
pub const BINS: usize = 320;
const THIRDS: usize = 3 * OCTAVES;
/// The first bin of each third of an octave. The top octave ends at 8 kHz, so its thirds are narrower.
pub const EDGES: [usize; THIRDS + 1] =
    [4, 5, 6, 8, 9, 12, 15, 18, 23, 29, 36, 45, 57, 72, 90, 113, 142, 179, 225, 253, 284, 316];
const THIRD_LANES: usize = THIRDS.next_multiple_of(LANES);
/// The running levels forget in 2 s.
const LEVEL_RATE: f32 = 0.5 / FRAMES_PER_SECOND as f32;
/// A frame in which a stretch of 1/16 (2.5 ms) is digital silence touches a mute.
const MUTE_PARTS: usize = 16;

/// The features of each octave in turn.
pub type Features = Aligned<INPUTS>;

/// Whether `octave` is 7 dB above its noise, and no mere residue of a filter, 55 dB under the whole.
pub fn stands_out(features: &Features, octave: usize) -> bool {
    const MIN_SNR_FEATURE: f32 = 0.25;
    const MIN_SHARE_FEATURE: f32 = -2.2;
    let features = &features[octave * OCTAVE_INPUTS..][..OCTAVE_INPUTS];
    features[3..6].iter().sum::<f32>() > 3.0 * MIN_SNR_FEATURE && features[14] > MIN_SHARE_FEATURE
}

pub struct FeatureExtractor {
    stft: Stft,
    spectra: Vec<Spectrum>,
    /// From a bin under Hann's window to its share of the magnitude.
    magnitude_scale: f32,
    noise: NoiseTracker,
    /// The magnitudes of the three frames before this one, newest first.
    past: [Aligned<BINS>; 3],
    /// Their sums of squares in each octave.
    past_energy: [Aligned<LANES>; 3],
    /// How far each bin stands above the noise, on a log scale.
    occupancy: Aligned<BINS>,
    last_level: Aligned<THIRD_LANES>,
    mean_level: Aligned<THIRD_LANES>,
    mean_total: f32,
    frames: u32,
    unbroken_frames: u32,
    features: Features,
}

impl FeatureExtractor {
    /// The extractor, and the framer that feeds it: 40 ms frames with a hop of 20 ms.
    pub fn new(rate: u32, channels: usize) -> (Self, Framer<f32>) {
        let hop = hop_for(rate, FRAMES_PER_SECOND);
        let stft = Stft::new(hop, Window::Hann);
        let mut spectrum = stft.new_spectrum();
        spectrum.bins.truncate(BINS);
        let extractor = Self {
            spectra: vec![spectrum; channels],
            magnitude_scale: (4.0 / 3.0 / channels as f32).sqrt() / hop as f32,
            stft,
            noise: NoiseTracker::new(BINS, 1.0 / FRAMES_PER_SECOND as f32),
            past: Default::default(),
            past_energy: Default::default(),
            occupancy: Aligned::default(),
            last_level: Aligned::default(),
            mean_level: Aligned::default(),
            mean_total: 0.0,
            frames: 0,
            unbroken_frames: 0,
            features: Features::default(),
        };
        (extractor, Framer::new(hop, channels))
    }

    pub fn reset(&mut self) {
        self.spectra.iter_mut().for_each(Spectrum::reset);
        self.noise.reset();
        self.frames = 0;
        self.interrupt();
    }

    /// Tells the network that the next frame does not follow from the last, so that it sees no decay.
    fn interrupt(&mut self) {
        self.unbroken_frames = 0;
    }

    /// The features of a full frame, or nothing if it touches a mute.
    #[simd]
    pub fn update<S: Simd>(&mut self, simd: S, framer: &Framer<f32>) -> Option<&Features> {
        let part = 2 * framer.hop() / MUTE_PARTS;
        let is_mute = |n: usize| framer.frames().all(|frame| is_constant(&frame[n * part..][..part]));
        if !framer.has_history() || (0..MUTE_PARTS).any(is_mute) {
            self.interrupt();
            return None;
        }
        for (frame, spectrum) in framer.frames().zip(&mut self.spectra) {
            self.stft.analyze(simd, frame, spectrum);
        }
        let (mut raw, mut power) = (Aligned::<BINS>::default(), Aligned::<BINS>::default());
        self.stft.power(simd, &self.spectra, &mut *raw);
        raw[..EDGES[0]].fill(0.0);
        let total = floor_power(simd, &*raw, &mut *power);
        self.describe(simd, &power, total.ln());
        Some(&self.features)
    }

    /// Of the latest frame.
    pub fn features(&self) -> &Features {
        &self.features
    }

    /// Of the latest frame's bins, all positive.
    pub fn magnitudes(&self) -> &[f32; BINS] {
        &self.past[0]
    }

    /// The tracked power of the noise in each bin.
    pub fn noise(&self) -> &[f32] {
        self.noise.power()
    }

    pub fn channels(&self) -> usize {
        self.spectra.len()
    }

    /// The latest frame's bins in one `channel`, scaled so that all channels together have the occupancy as their
    /// magnitude.
    #[inline(always)]
    pub fn whitened<S: Simd>(&self, simd: S, channel: usize, real: &mut [f32], imaginary: &mut [f32]) {
        let (bins, scale) = (&self.spectra[channel].bins, self.magnitude_scale);
        for at in vectors(bins.len()) {
            let gain = load(simd, &*self.occupancy, at) * scale / load(simd, &*self.past[0], at);
            let (re, im) = parts(simd, bins, at);
            store(re * gain, real, at);
            store(im * gain, imaginary, at);
        }
    }

    #[inline(always)]
    fn describe<S: Simd>(&mut self, simd: S, power: &[f32; BINS], log_total: f32) {
        self.frames = self.frames.saturating_add(1);
        self.unbroken_frames = self.unbroken_frames.saturating_add(1);
        let unbroken_frames = self.unbroken_frames;
        let is_unbroken = |lag: u32| f32::from(unbroken_frames > lag);
        let noise = self.noise.update(simd, power);

        let [mut magnitude, mut lag_one, mut lag_three] = [const { Aligned([0.0; BINS]) }; 3];
        for at in vectors(BINS) {
            let power = load(simd, power, at);
            let root = power.sqrt();
            store(root, &mut *magnitude, at);
            store(ln((power / load(simd, noise, at)).min(1e8) + 1.0), &mut *self.occupancy, at);
            store(root * load(simd, &*self.past[0], at), &mut *lag_one, at);
            store(root * load(simd, &*self.past[2], at), &mut *lag_three, at);
        }
        let [energy, noise, occupancy, lag_one, lag_three] =
            sum_thirds(simd, [power, noise.try_into().unwrap(), &self.occupancy, &lag_one, &lag_three]);

        let rate = warm_rate(self.frames, LEVEL_RATE);
        self.mean_total = self.mean_total * (1.0 - rate) + log_total * rate;
        let mut of_thirds = [const { Aligned([0.0; THIRD_LANES]) }; 4];
        for at in vectors(THIRD_LANES) {
            let level = ln(load(simd, &*energy, at));
            let mean = load(simd, &*self.mean_level, at).mul_add(1.0 - rate, level * rate);
            let width = V::from_fn(simd, |n| EDGES.get(at + n + 1).map_or(1, |end| end - EDGES[at + n]) as f32);
            let values = [
                (level - mean) * 0.4,
                (level - ln(load(simd, &*noise, at))).mul_add(0.4, -0.4),
                (load(simd, &*occupancy, at) / width).mul_add(0.5, -0.6),
                (level - load(simd, &*self.last_level, at)) * (0.8 * is_unbroken(1)),
            ];
            for (value, to) in values.into_iter().zip(&mut of_thirds) {
                store(value.max(-5.0).min(5.0), &mut **to, at);
            }
            store(level, &mut *self.last_level, at);
            store(mean, &mut *self.mean_level, at);
        }

        // A room prolongs a spectrum unchanged, where a talker moves on: so compare it with earlier ones.
        let octave_energy = sum_octaves(simd, &energy);
        let root = octave_energy.sqrt();
        let of_octaves = [
            self.unlikeness(root, &lag_one, 1) * is_unbroken(1),
            self.unlikeness(root, &lag_three, 3) * is_unbroken(3),
            sum_octaves(simd, &self.mean_level).mul_add(1.0 / 3.0, -self.mean_total).mul_add(0.25, 1.0),
            splat(simd, 3.0 / self.unbroken_frames as f32),
        ];
        for (octave, features) in self.features.as_chunks_mut::<OCTAVE_INPUTS>().0.iter_mut().enumerate() {
            for kind in 0..4 {
                features[3 * kind..][..3].copy_from_slice(&of_thirds[kind][3 * octave..][..3]);
                features[12 + kind] = of_octaves[kind][octave];
            }
        }
        self.past.rotate_right(1);
        self.past[0] = magnitude;
        self.past_energy.rotate_right(1);
        self.past_energy[0] = Aligned(octave_energy.to_array());
    }

    /// For each octave, from the `root` of its energy and its `products` with the frame `lag` before.
    #[inline(always)]
    fn unlikeness<S: Simd>(&self, root: V<S>, products: &[f32; THIRD_LANES], lag: usize) -> V<S> {
        let past_root = load(root.simd, &*self.past_energy[lag - 1], 0).sqrt();
        let cosine = sum_octaves(root.simd, products) / (root * past_root + 1e-30);
        ln((splat(root.simd, 1.0) - cosine).max(1e-3)).mul_add(0.8, 1.6)
    }
}

/// The sum of each quantity in each third. Spare lanes hold 1.
#[inline(always)]
fn sum_thirds<S: Simd, const N: usize>(simd: S, quantities: [&[f32; BINS]; N]) -> [Aligned<THIRD_LANES>; N] {
    const { assert!(3 * N <= LANES) };
    let mut thirds = [const { Aligned([1.0; THIRD_LANES]) }; N];
    for octave in 0..OCTAVES {
        let mut sums = [splat(simd, 0.0); LANES];
        for own in 0..3 {
            for at in third_vectors(3 * octave + own) {
                for (n, quantity) in quantities.into_iter().enumerate() {
                    sums[3 * n + own] += within_third(load(simd, quantity, at), 3 * octave + own, at);
                }
            }
        }
        for (thirds, sums) in thirds.iter_mut().zip(totals(sums).to_array().as_chunks::<3>().0) {
            thirds[3 * octave..][..3].copy_from_slice(sums);
        }
    }
    thirds
}

/// The first bin of each vector that it takes to cover a `third`.
#[inline(always)]
pub fn third_vectors(third: usize) -> impl Iterator<Item = usize> {
    vectors((EDGES[third + 1] - EDGES[third]).next_multiple_of(LANES)).map(move |at| EDGES[third] + at)
}

/// The `values` of the bins from `at` on, with zeros past the end of a `third`.
#[inline(always)]
pub fn within_third<S: Simd>(values: V<S>, third: usize, at: usize) -> V<S> {
    let lanes = V::from_fn(values.simd, |lane| lane as f32);
    lanes.simd_lt((EDGES[third + 1] - at) as f32).select(values, splat(values.simd, 0.0))
}

/// The sum of the thirds in each octave. Spare lanes hold 1.
#[inline(always)]
fn sum_octaves<S: Simd>(simd: S, thirds: &[f32; THIRD_LANES]) -> V<S> {
    V::from_fn(simd, |octave| if octave < OCTAVES { thirds[3 * octave..][..3].iter().sum() } else { 1.0 })
}
