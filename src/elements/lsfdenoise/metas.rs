//! Which metas hold for the denoised samples, and how those that tell a time move to another buffer.

use std::collections::VecDeque;
use std::ops::Range;

use glib::translate::IntoGlib;
use gst::{ClockTime, ReferenceTimestampMeta};
use gst_audio::AudioClippingMeta;

use crate::elements::buffers::duration;

/// The metas that are copied as they are: those that depend on neither the memory nor a count of
/// samples. A clipping meta does count samples, but its buffer is never cut anew.
pub fn followers(buffer: &gst::BufferRef) -> impl Iterator<Item = gst::MetaRef<'_, gst::Meta>> {
    buffer.iter_meta::<gst::Meta>().filter(|meta| {
        let is_plain = meta.tags_contain_only(&["audio", "channels"]);
        is_plain && meta.downcast_ref::<ReferenceTimestampMeta>().is_none()
            || meta.downcast_ref::<AudioClippingMeta>().is_some()
    })
}

pub fn copy(meta: &gst::MetaRef<gst::Meta>, to: &mut gst::BufferRef) {
    // A meta that cannot be copied is dropped, as GStreamer does.
    let _ = meta.transform(to, &gst::meta::MetaTransformCopy::new(..));
}

/// One reference timestamp of an input buffer.
struct ReferenceTime {
    /// The positions of the buffer's samples.
    samples: Range<u64>,
    time: ClockTime,
    /// An empty buffer that holds a copy of the meta.
    holder: gst::Buffer,
}

/// The reference timestamps of the samples that are held back.
#[derive(Default)]
pub struct ReferenceTimes(VecDeque<ReferenceTime>);

impl ReferenceTimes {
    /// Notes those of an `input` that holds these `samples`.
    pub fn take(&mut self, input: &gst::BufferRef, samples: Range<u64>) {
        for meta in input.iter_meta::<ReferenceTimestampMeta>() {
            let mut holder = gst::Buffer::new();
            copy(meta.upcast_ref(), holder.make_mut());
            self.0.push_back(ReferenceTime { samples: samples.clone(), time: meta.timestamp(), holder });
        }
    }

    /// Gives `output` the time of the first of its `samples` on each clock that any of them came with.
    pub fn give(&mut self, output: &mut gst::BufferRef, samples: Range<u64>, rate: u32) {
        for known in self.0.iter_mut().take_while(|known| known.samples.start < samples.end) {
            let shift = duration(samples.start.abs_diff(known.samples.start), rate);
            let is_later = samples.start > known.samples.start;
            let time = if is_later { known.time.checked_add(shift) } else { known.time.checked_sub(shift) };
            let mut meta = known.holder.make_mut().meta_mut::<ReferenceTimestampMeta>().expect("it was copied");
            let is_told = output.iter_meta::<ReferenceTimestampMeta>().any(|told| told.reference() == meta.reference());
            if time.is_some() && !is_told {
                let duration = meta.duration().and(output.duration());
                // A new meta would lack the fields that GStreamer has added since 1.20, and there are no setters.
                // SAFETY: the meta is borrowed mutably, and both fields are public numbers.
                let fields = unsafe { &mut *meta.as_mut_ptr() };
                (fields.timestamp, fields.duration) = (time.into_glib(), duration.into_glib());
                copy(meta.upcast_ref(), output);
            }
        }
        while self.0.front().is_some_and(|known| known.samples.end <= samples.end) {
            self.0.pop_front();
        }
    }
}
