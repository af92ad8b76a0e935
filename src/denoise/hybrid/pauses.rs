//! Bounds the noise's level during a word by what the pauses have shown.
//!
//! A word could hide a noise of nearly its own level, so the network's estimate rises with it.

/// The mean is over about 2 s of pauses, and forgets in 10 s even without any.
const PAUSE_RATE: f32 = 0.005;
const RATE: f32 = 0.001;
/// Keeps the sums clear of zero.
const MIN_WEIGHT: f32 = 1e-9;

#[derive(Default)]
pub struct Pauses {
    mean_power: f32,
    weight: f32,
}

impl Pauses {
    /// The noise's power in a frame, from an `estimate` of it and the probability of `voice`.
    pub fn bound(&mut self, estimate: f32, input_power: f32, voice: f32) -> f32 {
        let share = (estimate / (input_power + f32::MIN_POSITIVE)).clamp(0.01, 1.0);
        let pause = (share.powi(4) * (1.0 - voice)).powi(2).max(MIN_WEIGHT);
        self.weight = self.weight * (1.0 - pause * PAUSE_RATE - RATE) + pause;
        self.mean_power += (estimate - self.mean_power) * (pause / self.weight);
        pause * estimate + (1.0 - pause) * estimate.min(self.mean_power)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_gets_the_level_of_the_pauses_and_a_new_noise_counts_at_once() {
        let mut pauses = Pauses::default();
        assert!((0..50).all(|_| pauses.bound(1.0, 1.0, 0.0) == 1.0));
        assert!((0..300).all(|_| pauses.bound(30.0, 1000.0, 0.99) < 1.01));
        assert_eq!(pauses.bound(500.0, 500.0, 0.0), 500.0);
    }
}
