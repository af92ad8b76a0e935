//! Corrects the noise's level during a word by what the pauses have shown.
//!
//! A word could hide much noise, so the network's estimate rises with it. `LEAK`, `HEADROOM` and `SHARPNESS` were
//! fitted to the training corpus's talk in rooms, with steady, fluctuating and clattering noise from 0 to 40 dB down.

/// The mean is over about 2 s of pauses, and forgets in 10 s even without any.
const PAUSE_RATE: f32 = 0.005;
const RATE: f32 = 0.001;
/// An estimate can rise by this share of the wanted power with no noise to show for it.
const LEAK: f32 = 0.33;
/// It is believed in full up to this many times the pauses' mean.
const HEADROOM: f32 = 1.25;
/// A frame counts towards that mean by this power of how sure a pause it is.
const SHARPNESS: i32 = 12;
/// Keeps the sums clear of zero.
const LEAST_SURE: f32 = 0.18;
/// A stream may open on a word, which passes for noise until the network has heard a few frames.
const OPENING_FRAMES: u8 = 5;

#[derive(Default)]
pub struct Pauses {
    mean_power: f32,
    weight: f32,
    frames: u8,
}

impl Pauses {
    /// The noise's power in a frame, from an `estimate` of it and the probability of `voice`.
    pub fn corrected(&mut self, estimate: f32, input_power: f32, voice: f32) -> f32 {
        let share = (estimate / (input_power + f32::MIN_POSITIVE)).clamp(0.01, 1.0);
        self.frames = self.frames.saturating_add(1);
        let sureness = if self.frames > OPENING_FRAMES { share * share * (1.0 - voice) } else { 0.0 };
        let pause = sureness.max(LEAST_SURE).powi(SHARPNESS);
        self.weight = self.weight * (1.0 - pause * PAUSE_RATE - RATE) + pause;
        self.mean_power += (estimate - self.mean_power) * (pause / self.weight);
        let certain = estimate - LEAK * (input_power - estimate).max(0.0);
        certain.max(estimate.min(HEADROOM * self.mean_power))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_gets_about_the_level_of_the_pauses_and_a_louder_noise_counts_at_once() {
        let mut pauses = Pauses::default();
        assert!((0..50).all(|_| pauses.corrected(1.0, 1.0, 0.0) == 1.0));
        assert!((0..300).all(|_| (1.0..1.3).contains(&pauses.corrected(30.0, 1000.0, 0.99))));
        assert!(pauses.corrected(4000.0, 5000.0, 0.99) > 3500.0, "a clatter within the word");
        assert_eq!(pauses.corrected(500.0, 500.0, 0.0), 500.0);
    }

    #[test]
    fn the_start_of_an_opening_word_is_no_pause() {
        let mut pauses = Pauses::default();
        pauses.corrected(200.0, 200.0, 0.0);
        for _ in 0..20 {
            pauses.corrected(1.0, 1.0, 0.5);
        }
        assert!(pauses.corrected(30.0, 1000.0, 0.99) < 1.3);
    }
}
