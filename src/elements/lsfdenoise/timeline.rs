//! Remembers the timestamps, flags and metas of the samples that the denoiser holds back.

use std::collections::VecDeque;

use gst::{BufferFlags, ClockTime};

use super::metas::{ReferenceTimes, copy, followers};
use crate::elements::buffers::duration;
use crate::elements::jumps::is_jump;

/// Flags that speak of a buffer's first sample.
const CARRIED_FLAGS: BufferFlags =
    BufferFlags::DISCONT.union(BufferFlags::RESYNC).union(BufferFlags::MARKER).union(BufferFlags::LIVE);

/// A time that is known for one sample, from which the later ones follow.
#[derive(Clone, Copy)]
struct Anchor {
    position: u64,
    time: ClockTime,
}

/// What came with the first sample of an input buffer.
struct Mark {
    position: u64,
    flags: BufferFlags,
    /// An empty buffer that holds copies of the metas. The input itself may belong to a small pool.
    metas: Option<gst::Buffer>,
}

/// Positions count the samples of one channel.
pub struct Timeline {
    rate: u32,
    taken: u64,
    given: u64,
    anchors: VecDeque<Anchor>,
    marks: VecDeque<Mark>,
    references: ReferenceTimes,
    /// The latest input's offset, less its position.
    offset: Option<u64>,
}

impl Timeline {
    pub fn new(rate: u32) -> Self {
        let (anchors, marks, references) = Default::default();
        Self { rate, taken: 0, given: 0, anchors, marks, references, offset: None }
    }

    /// Whether the time jumps between the samples so far and `input`.
    pub fn jumps_to(&self, input: &gst::BufferRef) -> bool {
        let empty_before = self.marks.back().filter(|mark| mark.position == self.taken);
        let flags = input.flags() | empty_before.map_or(BufferFlags::empty(), |mark| mark.flags);
        let is_marked = flags.contains(BufferFlags::DISCONT);
        self.time_at(self.taken).zip(input.pts()).is_some_and(|(expected, time)| is_jump(expected, time, is_marked))
    }

    /// Notes an `input` of `len` samples.
    pub fn take(&mut self, input: &gst::BufferRef, len: usize) {
        let position = self.taken;
        let mut metas = None;
        if len > 0 {
            self.anchors.extend(input.pts().map(|time| Anchor { position, time }));
            self.offset =
                (input.offset() != gst::ffi::GST_BUFFER_OFFSET_NONE).then(|| input.offset().wrapping_sub(position));
            followers(input).for_each(|meta| copy(&meta, metas.get_or_insert_with(gst::Buffer::new).make_mut()));
            self.references.take(input, position..position + len as u64);
        }
        let flags = input.flags() & CARRIED_FLAGS;
        match self.marks.back_mut() {
            // Empty buffers share a position, and must not pile up.
            Some(last) if last.position == position => (last.flags, last.metas) = (last.flags | flags, metas),
            _ if flags.is_empty() && metas.is_none() => (),
            _ => self.marks.push_back(Mark { position, flags, metas }),
        }
        self.taken += len as u64;
    }

    /// The time of the sample that lies `ahead` of the next one to be put out.
    pub fn time_ahead(&self, ahead: usize) -> Option<ClockTime> {
        self.time_at(self.given + ahead as u64)
    }

    fn time_at(&self, position: u64) -> Option<ClockTime> {
        let anchor = self.anchors.iter().rfind(|anchor| anchor.position <= position)?;
        anchor.time.checked_add(duration(position - anchor.position, self.rate))
    }

    /// Gives `output`, which holds the next `len` samples, all that came with them.
    pub fn give(&mut self, output: &mut gst::BufferRef, len: usize) {
        let (start, end) = (self.given, self.given + len as u64);
        let (time, nominal) = (self.time_at(start), duration(len as u64, self.rate));
        // Rounding goes into the duration, so that each buffer ends where the next begins.
        let exact = self.time_at(end).zip(time).and_then(|(end, start)| end.checked_sub(start));
        output.set_pts(time);
        output.set_duration(exact.filter(|exact| exact.absdiff(nominal) <= duration(1, self.rate)).unwrap_or(nominal));
        if let Some(offset) = self.offset {
            output.set_offset(offset.wrapping_add(start));
            output.set_offset_end(offset.wrapping_add(end));
        }
        while self.marks.front().is_some_and(|mark| mark.position < end) {
            let mark = self.marks.pop_front().expect("there is one");
            output.set_flags(mark.flags);
            mark.metas.iter().flat_map(|holder| followers(holder)).for_each(|meta| copy(&meta, output));
        }
        self.references.give(output, start..end, self.rate);
        while self.anchors.get(1).is_some_and(|next| next.position <= end) {
            self.anchors.pop_front();
        }
        self.given = end;
    }

    /// Forgets the held samples and the time, which may now start anywhere.
    pub fn clear(&mut self) {
        self.given = self.taken;
        self.anchors.clear();
        self.marks.clear();
        self.references = ReferenceTimes::default();
    }
}
