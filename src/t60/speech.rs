//! Decides which frames count as speech, so that other sound never adds up to a room.

use super::features::FRAMES_PER_SECOND;

/// Frames above this probability build trust, and those below it wear trust down.
const NEUTRAL_PROBABILITY: f32 = 0.75;
/// A pause wears it down only this fast, for each frame, so that it lasts between sentences.
const PAUSE_WEAR: f32 = 0.02;
/// Frames count from this much trust on, which takes 0.2 s of clear speech to build.
const NEEDED_TRUST: f32 = 2.5;
const MAX_TRUST: f32 = 8.0;
/// No estimate is given before this much speech.
pub const ENOUGH_SPEECH_S: u32 = 2;
/// Less than that, followed by this long without speech, was a false alarm.
const PATIENCE_FRAMES: u32 = 12 * FRAMES_PER_SECOND;

#[derive(Clone, Copy, Debug, Default)]
pub struct SpeechGate {
    trust: f32,
    heard: u32,
    since_speech: u32,
}

impl SpeechGate {
    /// Takes a frame's `probability` of speech, and says whether the frame counts.
    pub fn update(&mut self, probability: f32) -> bool {
        let is_likely = probability > 0.5;
        let change = if is_likely { probability - NEUTRAL_PROBABILITY } else { -PAUSE_WEAR };
        self.trust = (self.trust + change).clamp(0.0, MAX_TRUST);
        let counts = is_likely && self.trust >= NEEDED_TRUST;
        self.since_speech = if counts { 0 } else { self.since_speech.saturating_add(1) };
        self.heard = if self.was_false_alarm() { 0 } else { self.heard.saturating_add(counts.into()) };
        counts
    }

    pub fn has_heard_enough(&self) -> bool {
        self.heard >= ENOUGH_SPEECH_S * FRAMES_PER_SECOND
    }

    /// Whether this is the frame at which to forget the little evidence that there is.
    pub fn was_false_alarm(&self) -> bool {
        self.since_speech == PATIENCE_FRAMES && !self.has_heard_enough()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rare_bursts_never_add_up_but_speech_does() {
        let mut gate = SpeechGate::default();
        for frame in 0..100_000 {
            gate.update(if frame % 1000 < 50 { 0.99 } else { 0.01 });
            assert!(!gate.has_heard_enough());
        }
        assert_eq!((0..120).filter(|_| gate.update(0.99)).count(), 110);
        assert!(gate.has_heard_enough());
    }
}
