//! Keeps the queue to the sound server short but never empty.
//!
//! The microphone's clock and the server's drift apart, and a hiccup leaves a backlog. Both are put right by playing a
//! little less or more, in a pause where possible.

use super::format::FRAMES_PER_MS;

/// What should be left in the queue at its low points, in case the next sound comes late.
pub const MARGIN_FRAMES: usize = 10 * FRAMES_PER_MS;
const TOLERANCE_FRAMES: usize = 3 * FRAMES_PER_MS;
/// An error this large does not wait for a pause.
const URGENT_FRAMES: usize = 8 * FRAMES_PER_MS;
/// No device works in pieces this long, so a longer queue is cut back at once.
const MAX_QUEUE_FRAMES: usize = 100 * FRAMES_PER_MS;
/// The queue is judged on this many readings, which is about a second.
const READINGS: usize = 100;
/// This many of the lowest are put down to hiccups. Allowing for those too would add to the latency all the time.
const HICCUPS: usize = 15;

#[derive(Default)]
pub struct Pacer {
    readings: Vec<usize>,
    /// Frames to add, or if negative to leave out.
    owed: isize,
}

impl Pacer {
    /// How many frames to play in place of these `frames`, up to twice as many, while `queued` frames are waiting.
    pub fn frames_to_play(&mut self, frames: usize, queued: usize, has_voice: bool) -> usize {
        if queued > MAX_QUEUE_FRAMES {
            return 0;
        }
        self.readings.push(queued);
        if self.readings.len() == READINGS {
            let low = *self.readings.select_nth_unstable(HICCUPS).1;
            let is_off = low.abs_diff(MARGIN_FRAMES) > TOLERANCE_FRAMES;
            self.owed = if is_off { MARGIN_FRAMES as isize - low as isize } else { 0 };
            self.readings.clear();
        }
        if self.owed == 0 || has_voice && self.owed.unsigned_abs() < URGENT_FRAMES {
            return frames;
        }
        let change = self.owed.clamp(-(frames as isize), frames as isize);
        self.owed -= change;
        self.readings.clear();
        frames.saturating_add_signed(change)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOP: usize = 10 * FRAMES_PER_MS;

    /// Plays for ten minutes, with a voice for 4 s in every 5. Returns each hop's queue in ms, and the hops of voice
    /// that were changed.
    fn simulate(backlog_ms: usize, drift: f64) -> (Vec<f64>, usize) {
        let (mut pacer, mut queued, mut harmed) = (Pacer::default(), (backlog_ms * FRAMES_PER_MS) as f64, 0);
        let queues = (0..60_000).map(|hop| {
            let has_voice = hop % 500 < 400;
            let played = pacer.frames_to_play(HOP, queued as usize, has_voice);
            harmed += usize::from(has_voice && played != HOP);
            queued += played as f64 - HOP as f64 * (1.0 + drift);
            queued / FRAMES_PER_MS as f64
        });
        (queues.collect(), harmed)
    }

    #[test]
    fn drift_is_made_up_in_the_pauses() {
        for drift in [-3e-4, 0.0, 3e-4] {
            let (queues_ms, harmed) = simulate(10, drift);
            assert!(queues_ms.iter().all(|ms| (5.0..15.0).contains(ms)) && harmed == 0, "{drift}");
        }
    }

    #[test]
    fn a_hiccup_adds_no_latency() {
        let (mut pacer, queued) = (Pacer::default(), |hop| if hop % 50 < 3 { 0 } else { MARGIN_FRAMES });
        assert!((0..1000).all(|hop| pacer.frames_to_play(HOP, queued(hop), false) == HOP));
    }

    #[test]
    fn a_backlog_is_gone_in_two_seconds() {
        let (queues_ms, _) = simulate(500, 0.0);
        assert!(queues_ms[50] <= 100.0 && queues_ms[200..].iter().all(|ms| (5.0..15.0).contains(ms)));
    }
}
