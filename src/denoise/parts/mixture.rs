//! Two Gaussians over the whitened log magnitudes at the LSFs: the lower is noise (eqs. 8 to 11).

use crate::dsp::simd::*;

/// The step size `eta`, for each magnitude.
const STEP: f32 = 0.002;
/// Magnitudes are in nepers (8.7 dB). These keep the two Gaussians from collapsing or merging.
const MIN_VARIANCE: f32 = 0.03;
const MIN_DISTANCE: f32 = 0.6;
const MIN_PRIOR: f32 = 0.2;
/// The noise mean stays between the recent minimum of the frames' level and this much above it.
///
/// The paper has no such bounds: its noise Gaussian never moves again once the noise has jumped up.
const MAX_ABOVE_MINIMUM: f32 = 0.7;
/// The minimum is over 1.4 to 1.6 s, kept in blocks.
const MINIMUM_BLOCKS: usize = 8;
const BLOCK_FRAMES: u32 = 20;
/// The frames at the edges of a mute are far too quiet. So a level must hold for this many frames to
/// count as a minimum, and a value counts as at most `MAX_BELOW_NOISE` under the noise mean.
const HOLD_FRAMES: usize = 3;
const MAX_BELOW_NOISE: f32 = 1.5;

#[derive(Clone, Copy, Debug)]
struct Gaussian {
    mean: f32,
    variance: f32,
    /// The weight of all the values seen.
    seen: f32,
}

impl Gaussian {
    /// The log of eq. 9, less a constant.
    #[inline(always)]
    fn log_density<S: Simd>(&self, y: V<S>) -> V<S> {
        let distance = y - self.mean;
        (distance * distance).mul_add(-0.5 / self.variance, -0.5 * self.variance.ln())
    }

    /// Eqs. 10 and 11 for all of a frame's values at once, with an even average at the start.
    #[inline(always)]
    fn update<S: Simd>(&mut self, y: V<S>, weights: V<S>) {
        let (weight, distance) = (weights.reduce_sum(), y - self.mean);
        self.seen = (self.seen + weight).min(1.0 / STEP);
        self.mean += (weights * distance).reduce_sum() / self.seen;
        self.variance += ((weights * distance * distance).reduce_sum() - weight * self.variance) / self.seen;
        self.variance = self.variance.max(MIN_VARIANCE);
    }
}

/// The online mixture.
#[derive(Clone, Debug)]
pub struct Mixture {
    noise: Gaussian,
    speech: Gaussian,
    noise_prior: f32,
    recent: [f32; HOLD_FRAMES],
    minima: [f32; MINIMUM_BLOCKS],
    /// Counts round the blocks.
    frame: u32,
}

impl Mixture {
    /// Starts with the noise at `level`.
    pub fn new(level: f32) -> Self {
        Self {
            noise: Gaussian { mean: level, variance: 0.1, seen: 4.0 },
            speech: Gaussian { mean: level + 2.0 * MIN_DISTANCE, variance: 0.5, seen: 16.0 },
            noise_prior: 0.5,
            recent: [level; HOLD_FRAMES],
            minima: [level; MINIMUM_BLOCKS],
            frame: 0,
        }
    }

    pub fn noise_mean(&self) -> f32 {
        self.noise.mean
    }

    /// The distance between the means: the whitened SNR, in nepers.
    pub fn snr(&self) -> f32 {
        self.speech.mean - self.noise.mean
    }

    /// Learns from the lanes of `y` in which `used` is 1, and returns their mean posterior of speech.
    #[inline(always)]
    pub fn update<S: Simd>(&mut self, y: V<S>, used: V<S>) -> f32 {
        let prior_odds = (self.noise_prior / (1.0 - self.noise_prior)).ln();
        let posterior = sigmoid(self.noise.log_density(y) - self.speech.log_density(y) + prior_odds);
        let is_noise = y.simd_lt(self.noise.mean).select(used, posterior * used);
        self.noise.update(y.max(self.noise.mean - MAX_BELOW_NOISE), is_noise);
        self.speech.update(y, used - is_noise);

        let count = used.reduce_sum();
        let noise_share = is_noise.reduce_sum() / count;
        self.noise_prior += STEP * count * (noise_share - self.noise_prior);
        self.noise_prior = self.noise_prior.clamp(MIN_PRIOR, 1.0 - MIN_PRIOR);

        let minimum = self.track_minimum((y * used).reduce_sum() / count);
        self.noise.mean = self.noise.mean.max(minimum).min(minimum + MAX_ABOVE_MINIMUM);
        self.speech.mean = self.speech.mean.max(self.noise.mean + MIN_DISTANCE);
        self.speech.variance = self.speech.variance.max(self.noise.variance);
        1.0 - noise_share
    }

    #[inline(always)]
    fn track_minimum(&mut self, level: f32) -> f32 {
        self.recent = [level, self.recent[0], self.recent[1]];
        let level = self.recent.into_iter().fold(level, f32::max);
        let block = &mut self.minima[(self.frame / BLOCK_FRAMES) as usize];
        *block = if self.frame.is_multiple_of(BLOCK_FRAMES) { level } else { block.min(level) };
        self.frame = (self.frame + 1) % (BLOCK_FRAMES * MINIMUM_BLOCKS as u32);
        self.minima.into_iter().fold(f32::INFINITY, f32::min)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Feeds 30 frames of noise and 20 of speech in turn, drawn from known Gaussians.
    fn feed(mixture: &mut Mixture, noise: f32, speech: f32, frames: usize) {
        let mut random = fastrand::Rng::with_seed(5);
        for frame in 0..frames {
            let (mean, deviation) = if frame % 50 < 30 { (noise, 0.25) } else { (speech, 0.5) };
            let y = [(); LANES].map(|()| mean + deviation * ((0..12).map(|_| random.f32()).sum::<f32>() - 6.0));
            dispatch!(Level::new(), simd => mixture.update(load(simd, &y, 0), splat(simd, 1.0)));
        }
    }

    #[test]
    fn finds_both_means_and_follows_a_jump_in_the_noise() {
        let mut mixture = Mixture::new(-2.5);
        feed(&mut mixture, -3.0, -0.5, 500);
        assert!((mixture.noise_mean() + 3.0).abs() < 0.05 && (mixture.snr() - 2.5).abs() < 0.1, "{mixture:?}");
        feed(&mut mixture, 0.0, 2.0, 250);
        assert!(mixture.noise_mean().abs() < 0.15, "{mixture:?}");
    }
}
