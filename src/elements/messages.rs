//! What the elements' bus messages have in common: their interval and their time fields.

use gst::prelude::*;

use super::buffers::duration;

/// Nothing new is known more often than this, so shorter intervals are raised to it.
const MIN_INTERVAL_NS: u64 = 10_000_000;

/// The descriptions of the `post-messages` and `interval` properties.
pub const POST_BLURB: &str = "Post an element message on the bus for each interval, and at the end of the stream";
pub const INTERVAL_BLURB: &str =
    "Audio between messages, in nanoseconds (at least 10 ms is used; 0 = only at the end of the stream)";

/// The stretch of audio that the next message describes.
#[derive(Default)]
pub struct Span {
    /// The timestamp, stream time and running time of its first sample.
    start: [Option<gst::ClockTime>; 3],
    samples: u64,
    /// How far the previous span ran past its interval, so that the messages do not drift.
    overrun: u64,
}

impl Span {
    pub fn is_empty(&self) -> bool {
        self.samples == 0
    }

    /// Adds `samples`. If they open the span, `start` is asked for their segment and timestamp.
    pub fn extend(&mut self, samples: usize, start: impl FnOnce() -> (gst::Segment, Option<gst::ClockTime>)) {
        if self.is_empty() {
            let (segment, timestamp) = start();
            let segment = segment.downcast_ref::<gst::ClockTime>();
            let stream_time = segment.and_then(|segment| segment.to_stream_time(timestamp));
            self.start = [timestamp, stream_time, segment.and_then(|segment| segment.to_running_time(timestamp))];
        }
        self.samples += samples as u64;
    }

    /// Keeps the span's duration through a change of rate.
    pub fn resample(&mut self, old_rate: u32, rate: u32) {
        (self.samples, self.overrun) = (self.samples * u64::from(rate) / u64::from(old_rate), 0);
    }

    /// The samples that the span still lacks; 0 once a message is due.
    pub fn missing(&self, interval_ns: u64, rate: u32) -> u64 {
        interval_samples(interval_ns, rate).saturating_sub(self.samples + self.overrun)
    }

    /// Ends the span, and starts a message `name` with its time fields, as `level` has them.
    pub fn finish(&mut self, name: &str, interval_ns: u64, rate: u32) -> gst::structure::Builder {
        let overrun = (self.samples + self.overrun).saturating_sub(interval_samples(interval_ns, rate));
        let next = Self { overrun: overrun % interval_samples(interval_ns, rate), ..Self::default() };
        let Self { start: [timestamp, stream_time, running_time], samples, .. } = std::mem::replace(self, next);
        gst::Structure::builder(name)
            .field("timestamp", timestamp)
            .field("stream-time", stream_time)
            .field("running-time", running_time)
            .field("duration", duration(samples, rate))
    }
}

fn interval_samples(interval_ns: u64, rate: u32) -> u64 {
    match interval_ns {
        0 => u64::MAX,
        _ => (interval_ns.max(MIN_INTERVAL_NS) as f64 * 1e-9 * f64::from(rate)).round() as u64,
    }
}

pub fn post(element: &impl IsA<gst::Element>, structure: gst::Structure) {
    // This fails only for an element that has no bus, and so nobody to tell.
    let _ = element.post_message(gst::message::Element::builder(structure).src(element.upcast_ref()).build());
}

/// A `GValueArray` of doubles: what `level` posts, and the only array that plain PyGObject reads.
pub fn double_array(values: impl Iterator<Item = f64>) -> glib::SendValue {
    let array = glib::ValueArray::new(values);
    // SAFETY: the array owns its values, and they are all doubles, which any thread may hold.
    unsafe { array.to_value().into_send_value() }
}
