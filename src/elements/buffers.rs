//! The formats that both elements take, and how a buffer of them becomes samples.

use std::ops::Range;

use arrayvec::ArrayVec;
use gst_audio::{AudioBufferRef, AudioFormat, AudioInfo, AudioLayout, AudioMeta};
use once_cell::sync::Lazy;

use crate::dsp::audio::{Audio, CHANNELS, MAX_CHANNELS, RATES_HZ, Sample};

pub static CAPS: Lazy<gst::Caps> = Lazy::new(|| {
    use gst_audio::{AUDIO_FORMAT_F32, AUDIO_FORMAT_F64, AUDIO_FORMAT_S16, AUDIO_FORMAT_S32};
    gst_audio::AudioCapsBuilder::new()
        .format_list([AUDIO_FORMAT_F32, AUDIO_FORMAT_S16, AUDIO_FORMAT_S32, AUDIO_FORMAT_F64])
        .rate_range(*RATES_HZ.start() as i32..=*RATES_HZ.end() as i32)
        .channels_range(*CHANNELS.start() as i32..=*CHANNELS.end() as i32)
        .build()
});

/// A sample at any address: parsers hand on buffers that start wherever the file's header ended.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, packed)]
pub struct Unaligned<T>(T);

impl<T: Sample> Sample for Unaligned<T> {
    #[inline(always)]
    fn to_f32(self) -> f32 {
        { self.0 }.to_f32()
    }

    #[inline(always)]
    fn from_f32(value: f32) -> Self {
        Self(T::from_f32(value))
    }
}

/// Work that is written once for all sample formats.
pub trait ForFormat {
    type Output;

    fn run<T: Sample>(self) -> Self::Output;
}

/// Runs `work` with the sample type of `format`, which must be one of [`CAPS`].
pub fn for_format<W: ForFormat>(format: AudioFormat, work: W) -> W::Output {
    match format {
        gst_audio::AUDIO_FORMAT_S16 => work.run::<Unaligned<i16>>(),
        gst_audio::AUDIO_FORMAT_S32 => work.run::<Unaligned<i32>>(),
        gst_audio::AUDIO_FORMAT_F32 => work.run::<Unaligned<f32>>(),
        gst_audio::AUDIO_FORMAT_F64 => work.run::<Unaligned<f64>>(),
        other => unreachable!("negotiation let {other:?} through"),
    }
}

/// A buffer's samples, mapped for reading.
pub struct Mapped<'a> {
    memory: Memory<'a>,
    len: usize,
    channels: usize,
}

enum Memory<'a> {
    /// An empty buffer cannot be mapped.
    Empty,
    /// Interleaved samples and nothing else, which need no description and are cheaper to map.
    Plain(gst::BufferMap<'a, gst::buffer::Readable>),
    /// As its `GstAudioMeta` says.
    Described(AudioBufferRef<&'a gst::BufferRef>),
}

impl<'a> Mapped<'a> {
    pub fn new(buffer: &'a gst::BufferRef, info: &AudioInfo) -> Result<Self, gst::ErrorMessage> {
        let bad = |cause: String| gst::error_msg!(gst::StreamError::Format, ("{cause}"));
        let (size, frame_size) = (buffer.size(), info.bpf() as usize);
        let unreadable = |_| bad("a buffer cannot be read in the format of the caps".into());
        let (memory, len) = match buffer.meta::<AudioMeta>() {
            _ if size == 0 => (Memory::Empty, 0),
            Some(meta) if meta.samples() == 0 => (Memory::Empty, 0),
            Some(meta) => {
                let mapped = AudioBufferRef::from_buffer_ref_readable(buffer, info).map_err(unreadable)?;
                (Memory::Described(mapped), meta.samples())
            }
            None if info.layout() == AudioLayout::NonInterleaved => {
                return Err(bad("a non-interleaved buffer has no GstAudioMeta to say where its channels are".into()));
            }
            None if !size.is_multiple_of(frame_size) => {
                return Err(bad(format!("a buffer of {size} bytes is not a whole number of {frame_size}-byte frames")));
            }
            None => (Memory::Plain(buffer.map_readable().map_err(unreadable)?), size / frame_size),
        };
        Ok(Self { memory, len, channels: info.channels() as usize })
    }

    /// Samples in each channel.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Calls `read` with a `range` of the samples.
    pub fn read<T: Sample, R>(&self, range: Range<usize>, read: impl FnOnce(Audio<T>) -> R) -> R {
        let plane = |index| {
            bytemuck::cast_slice::<_, T>(match &self.memory {
                Memory::Empty => &[],
                Memory::Plain(bytes) => bytes.as_slice(),
                Memory::Described(buffer) => buffer.plane_data(index).expect("the plane exists"),
            })
        };
        if !matches!(&self.memory, Memory::Described(buffer) if buffer.layout() == AudioLayout::NonInterleaved) {
            return read(Audio::Interleaved(&plane(0)[range.start * self.channels..range.end * self.channels]));
        }
        let planes: ArrayVec<_, MAX_CHANNELS> =
            (0..self.channels as u32).map(|index| &plane(index)[range.clone()]).collect();
        read(Audio::Planar(&planes))
    }
}

/// How long `samples` last, rounded down.
pub fn duration(samples: u64, rate: u32) -> gst::ClockTime {
    let (seconds, rest) = (samples / u64::from(rate), samples % u64::from(rate));
    gst::ClockTime::from_nseconds(seconds * 1_000_000_000 + rest * 1_000_000_000 / u64::from(rate))
}
