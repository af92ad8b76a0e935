//! What a network sees of a frame. Nothing here depends on the level of the input.
//!
//! The frozen voice detector reads these, so they are frozen too: a method adds inputs beside them.
//! The odd factors only bring each feature to a range of about ±2.

use super::bands::{self, BANDS};
use super::lsf_tracker::LsfTracker;
use super::pitch::{PITCH_BINS, PitchTracker};
use crate::denoise::HOP_S;
use crate::dsp::lpc::{MAX_BINS, MAX_ORDER};
use crate::dsp::noise::NoiseTracker;
use crate::dsp::simd::*;
use crate::dsp::stft::floor_power;
use crate::dsp::warm_rate;

/// Weights name the version that they were trained on.
pub const VERSION: u32 = 1;

/// Where each kind of input starts.
const LEVELS: usize = 0;
const SNRS: usize = LEVELS + BANDS;
pub const LSF_LEVELS: usize = SNRS + BANDS;
const LSF_POSITIONS: usize = LSF_LEVELS + MAX_ORDER;
pub const SCALARS: usize = LSF_POSITIONS + MAX_ORDER;
/// The LSF analysis gives the inputs from [`LSF_LEVELS`] up to here.
pub const LSF_END: usize = SCALARS + 5;
/// This input is the log of the frame's power over the running level, times [`RISE_SCALE`].
pub const RISE: usize = LSF_END;
pub const RISE_SCALE: f32 = 0.4;
pub const INPUTS: usize = SCALARS + LANES;
/// Cues for each bin: SNR, smoothed SNR, power over the LPC envelope, and the pitch comb.
pub const CUES: usize = 4;
/// The cues from this one on come from the LSF analysis.
pub const FIRST_LSF_CUE: usize = 2;

/// The running level forgets in 1.5 s.
const LEVEL_RATE: f32 = HOP_S / 1.5;
/// Weight of the newest frame in the smoothed SNR.
const SMOOTHING_RATE: f32 = 0.4;

#[derive(Clone, Default)]
pub struct Features {
    /// The network's input.
    pub inputs: Aligned<INPUTS>,
    /// The network weighs these to shape the gain within its bands.
    pub cues: [Aligned<MAX_BINS>; CUES],
    /// The power that they were worked out from, as [`floor_power`] leaves it.
    pub floored: Aligned<MAX_BINS>,
}

pub struct FeatureExtractor {
    noise: NoiseTracker,
    lsf: LsfTracker,
    pitch: PitchTracker,
    smoothed_snr: Aligned<MAX_BINS>,
    log_level: f32,
    frames: u32,
    features: Features,
}

impl Default for FeatureExtractor {
    fn default() -> Self {
        Self {
            noise: NoiseTracker::new(MAX_BINS, HOP_S),
            lsf: LsfTracker::new(MAX_BINS),
            pitch: PitchTracker::default(),
            smoothed_snr: Aligned([1.0; MAX_BINS]),
            log_level: 0.0,
            frames: 0,
            features: Features::default(),
        }
    }
}

impl FeatureExtractor {
    pub fn reset(&mut self) {
        self.noise.reset();
        self.lsf.reset();
        self.pitch = PitchTracker::default();
        self.smoothed_snr.fill(1.0);
        self.frames = 0;
    }

    /// Takes the next frame's `power`, with zeros for any bins that the sample rate lacks.
    #[simd]
    pub fn update<S: Simd>(&mut self, simd: S, power: &[f32]) -> &Features {
        let Features { inputs, cues: [snr_cue, smoothed_cue, fine_cue, comb_cue], floored } = &mut self.features;
        let log_total = floor_power(simd, power, &mut **floored).ln();
        self.frames = self.frames.saturating_add(1);
        let rate = warm_rate(self.frames, LEVEL_RATE);
        self.log_level = self.log_level * (1.0 - rate) + log_total * rate;
        let noise = self.noise.update(simd, &**floored);
        let lsf = self.lsf.update(simd, floored);

        let (band_power, band_noise) = (bands::pool(simd, &**floored), bands::pool(simd, noise));
        for (n, at) in vectors(BANDS).enumerate() {
            let level = (ln(band_power[n]) - self.log_level).mul_add(0.3, 1.8);
            store(level.max(-4.0).min(4.0), &mut **inputs, LEVELS + at);
            store(snr_feature(band_power[n] / band_noise[n]), &mut **inputs, SNRS + at);
        }

        // One spare bin at each end, for smoothing across neighbours.
        let mut snr = [1.0; MAX_BINS + 2];
        let mut ripple = Aligned::<PITCH_BINS>::default();
        for at in vectors(MAX_BINS) {
            let power = load(simd, &**floored, at);
            let ratio = (power / load(simd, noise, at)).min(1e5);
            store(ratio, &mut snr, at + 1);
            store(snr_feature(ratio), &mut **snr_cue, at);
            let fine = self.lsf.fine_structure(&lsf.lpc, power, at);
            store(ln(fine.max(3e-3).min(20.0)).mul_add(0.4, 0.3), &mut **fine_cue, at);
            if at < PITCH_BINS {
                // Harmonics that stand above the noise are more likely to be the talker's.
                let trust = load(simd, &*self.smoothed_snr, at).mul_add(0.1, 0.4).min(1.0);
                store(PitchTracker::ripple(fine) * trust, &mut *ripple, at);
            }
        }
        for at in vectors(MAX_BINS) {
            let local = (load(simd, &snr, at) + load(simd, &snr, at + 2)).mul_add(0.25, load(simd, &snr, at + 1) * 0.5);
            let smoothed = lerp(load(simd, &*self.smoothed_snr, at), local, SMOOTHING_RATE);
            store(smoothed, &mut *self.smoothed_snr, at);
            store(snr_feature(smoothed), &mut **smoothed_cue, at);
        }
        let pitch = self.pitch.update(simd, &ripple);
        for at in vectors(PITCH_BINS) {
            store(load(simd, pitch.comb, at) * (1.5 * pitch.strength), &mut **comb_cue, at);
        }

        let even = V::from_fn(simd, |i| ((i + 1) * MAX_BINS) as f32 / (MAX_ORDER + 1) as f32);
        let shift = (load(simd, self.lsf.positions(), 0) - even) * 0.15;
        store(shift.max(-4.0).min(4.0), &mut **inputs, LSF_POSITIONS);
        store((load(simd, &*lsf.above_noise, 0) * 0.6).max(-4.0).min(4.0), &mut **inputs, LSF_LEVELS);
        let scalars = [
            2.0 * lsf.speech_share - 1.0,
            (0.7 * lsf.snr - 1.0).min(4.0),
            0.5 * lsf.lpc.flatness.ln() + 1.0,
            3.0 * pitch.strength - 1.5,
            3.0 * pitch.strength * (pitch.height - 0.4),
            (RISE_SCALE * (log_total - self.log_level)).clamp(-4.0, 4.0),
            // Tells the network how little the trackers have seen so far.
            2.0 * (rate - LEVEL_RATE).sqrt(),
        ];
        inputs[SCALARS..][..scalars.len()].copy_from_slice(&scalars);
        &self.features
    }
}

#[inline(always)]
fn snr_feature<S: Simd>(ratio: V<S>) -> V<S> {
    ln(ratio.max(0.02).min(1e5)).mul_add(0.35, -0.2)
}
