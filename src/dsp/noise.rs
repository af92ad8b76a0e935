//! The MMSE noise power tracker of Gerkmann and Hendriks (2012), driven by speech presence.

use super::simd::*;

/// The SNR that speech is assumed to have where it is present (15 dB).
const PRESENT_SNR: f32 = 31.62;
const NOISE_TIME_CONSTANT_S: f32 = 0.072;
const PRESENCE_TIME_CONSTANT_S: f32 = 0.152;
/// Presence that stays above this is taken for a rise in the noise, and capped.
const STUCK_PRESENCE: f32 = 0.99;
/// The first stretch is averaged as noise.
const START_S: f32 = 0.04;
/// Keeps the estimate clear of zero and of subnormals.
const MIN_POWER: f32 = 1e-28;

/// Tracks the noise power in each bin.
pub struct NoiseTracker {
    noise: Buffer<f32>,
    mean_presence: Buffer<f32>,
    frames: u32,
    start_frames: u32,
    noise_rate: f32,
    presence_rate: f32,
}

impl NoiseTracker {
    /// On steady noise the estimate settles at the true power over this, since it discounts peaks.
    pub const BIAS: f32 = 1.27;

    /// `bins` must be a whole number of vectors.
    pub fn new(bins: usize, hop_s: f32) -> Self {
        Self {
            noise: buffer(std::iter::repeat(MIN_POWER), bins),
            mean_presence: buffer([], bins),
            frames: 0,
            start_frames: (START_S / hop_s).round() as u32,
            noise_rate: 1.0 - (-hop_s / NOISE_TIME_CONSTANT_S).exp(),
            presence_rate: 1.0 - (-hop_s / PRESENCE_TIME_CONSTANT_S).exp(),
        }
    }

    pub fn reset(&mut self) {
        self.frames = 0;
    }

    /// The latest estimate.
    pub fn power(&self) -> &[f32] {
        &self.noise
    }

    /// Takes the next frame's `power` and returns the noise power.
    #[simd]
    pub fn update<S: Simd>(&mut self, simd: S, power: &[f32]) -> &[f32] {
        self.frames = self.frames.saturating_add(1);
        if self.frames <= self.start_frames {
            let share = 1.0 / self.frames as f32;
            for (noise, power) in self.noise.iter_mut().zip(power) {
                *noise = (*noise * (1.0 - share) + power * share).max(MIN_POWER);
            }
            self.mean_presence.fill(0.5);
            return &self.noise;
        }
        for at in vectors(self.noise.len()) {
            let (power, noise) = (load(simd, power, at), load(simd, &self.noise, at));
            let log_odds = (power / noise).mul_add(PRESENT_SNR / (1.0 + PRESENT_SNR), -PRESENT_SNR.ln_1p());
            let presence = sigmoid(log_odds);
            let mean = lerp(load(simd, &self.mean_presence, at), presence, self.presence_rate);
            let presence = mean.simd_gt(STUCK_PRESENCE).select(presence.min(STUCK_PRESENCE), presence);
            let rate = presence.mul_add(-self.noise_rate, self.noise_rate);
            store(mean, &mut self.mean_presence, at);
            store(lerp(noise, power, rate).max(MIN_POWER), &mut self.noise, at);
        }
        &self.noise
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The mean estimate, in dB, after `frames` of exponentially distributed power.
    fn feed(tracker: &mut NoiseTracker, random: &mut fastrand::Rng, mean: f32, frames: usize) -> f32 {
        let mut level = 0.0;
        for _ in 0..frames {
            let power: Vec<f32> = (0..1024).map(|_| -mean * (1.0 - random.f32()).ln()).collect();
            level = dispatch!(Level::new(), simd => sum(simd, tracker.update(simd, &power))) / 1024.0;
        }
        10.0 * (level * NoiseTracker::BIAS).log10()
    }

    #[test]
    fn finds_steady_noise_ignores_a_word_and_follows_a_step() {
        let (mut tracker, mut random) = (NoiseTracker::new(1024, 0.01), fastrand::Rng::with_seed(1));
        let steady = feed(&mut tracker, &mut random, 1.0, 300);
        assert!(steady.abs() < 0.3, "{steady}");
        assert!(feed(&mut tracker, &mut random, 1000.0, 30) < 1.5);
        assert!((feed(&mut tracker, &mut random, 1000.0, 270) - 30.0).abs() < 1.5);
    }
}
