//! Follows a stream's timestamps, and finds where samples are missing.

use gst::{BufferFlags, ClockTime};

use crate::elements::buffers::duration;
use crate::elements::jumps::is_jump;

#[derive(Default)]
pub struct Clock {
    /// The time of a recent sample, and the samples since.
    anchor: Option<(ClockTime, u64)>,
    /// Whether the time has stepped back a little with no mark. Jitter does that, and a loss never does.
    jitters: bool,
}

impl Clock {
    /// The time of the next sample.
    pub fn time(&self, rate: u32) -> Option<ClockTime> {
        self.anchor.and_then(|(time, samples)| time.checked_add(duration(samples, rate)))
    }

    pub fn advance(&mut self, samples: usize) {
        self.anchor = self.anchor.map(|(time, since)| (time, since + samples as u64));
    }

    /// Keeps the time through a change from `old_rate`.
    pub fn leave_rate(&mut self, old_rate: u32) {
        self.anchor = self.time(old_rate).map(|time| (time, 0));
    }

    /// Takes the time of `buffer`, and says whether there is a break before it.
    pub fn breaks_at(&mut self, buffer: &gst::BufferRef, rate: u32) -> bool {
        let (expected, is_marked) = (self.time(rate), buffer.flags().contains(BufferFlags::DISCONT));
        self.anchor = buffer.pts().map(|time| (time, 0)).or(self.anchor);
        // Some sources mark every buffer, so the mark counts only where the time cannot tell.
        let Some((expected, time)) = expected.zip(buffer.pts()) else { return is_marked };
        let is_break = is_jump(expected, time, is_marked || !self.jitters);
        self.jitters |= is_break && !is_marked && time < expected && !is_jump(expected, time, false);
        is_break
    }
}
