//! Turns the wavering probability of voice into a flag that is steady enough to show.

use gst::ClockTime;

/// Hops above this probability build evidence of a voice, and those below it wear the evidence down.
const NEUTRAL_PROBABILITY: f32 = 0.7;
/// The flag comes on with this much, which takes two clear hops.
const NEEDED_EVIDENCE: f32 = 0.5;
/// Once it is on, any hop above this holds it.
const HOLDING_PROBABILITY: f32 = 0.5;

#[derive(Default)]
pub struct VoiceFlag {
    evidence: f32,
    /// The time since the voice was last heard, while the flag is on.
    silent_for: Option<ClockTime>,
}

impl VoiceFlag {
    pub fn is_on(&self) -> bool {
        self.silent_for.is_some()
    }

    /// How much longer the flag stays on if no voice comes.
    pub fn time_left(&self, hangover: ClockTime) -> ClockTime {
        self.silent_for.map_or(ClockTime::ZERO, |time| hangover.saturating_sub(time))
    }

    /// Takes the `probability` of voice in a stretch of this `duration`.
    pub fn update(&mut self, probability: f32, duration: ClockTime, hangover: ClockTime) {
        self.evidence = (self.evidence + probability - NEUTRAL_PROBABILITY).clamp(0.0, NEEDED_EVIDENCE);
        let is_heard = self.evidence >= NEEDED_EVIDENCE || self.is_on() && probability > HOLDING_PROBABILITY;
        self.silent_for = if is_heard {
            Some(ClockTime::ZERO)
        } else {
            self.silent_for.map(|time| time.saturating_add(duration)).filter(|&time| time <= hangover)
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lone_hops_never_raise_the_flag_and_the_hangover_outlasts_a_voice() {
        let (mut flag, hop) = (VoiceFlag::default(), ClockTime::from_mseconds(10));
        let mut hops_on = |probabilities: &[f32]| {
            probabilities.iter().filter(|&&p| (flag.update(p, hop, 5 * hop), flag.is_on()).1).count()
        };
        assert_eq!(hops_on(&[1.0, 0.1, 0.6, 0.6].repeat(50)), 0);
        assert_eq!(hops_on(&[[1.0; 10], [0.6; 10], [0.0; 10]].concat()), 9 + 10 + 5);
    }
}
