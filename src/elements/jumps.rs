//! Tells a jump in time from timestamps that are merely inexact.

use gst::ClockTime;

/// What rounding does to a timestamp. Matroska keeps only milliseconds.
const ROUNDING: ClockTime = ClockTime::from_mseconds(1);
/// What jitter may do to a timestamp: GStreamer's usual alignment threshold.
const JITTER: ClockTime = ClockTime::from_mseconds(40);

/// Whether a buffer's `time` is too far from what the sample count `expected`. If the time should be
/// exact, as on a buffer that is marked as a discontinuity, jitter is no excuse.
pub fn is_jump(expected: ClockTime, time: ClockTime, should_be_exact: bool) -> bool {
    expected.absdiff(time) > if should_be_exact { ROUNDING } else { JITTER }
}
