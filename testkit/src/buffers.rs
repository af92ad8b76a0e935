//! Packs signals into buffers of any format and layout, and unpacks them.

use gst_audio::{AUDIO_FORMAT_F32, AUDIO_FORMAT_F64, AUDIO_FORMAT_S16, AUDIO_FORMAT_S32};
use gst_audio::{AudioBufferRef, AudioFormat, AudioInfo, AudioLayout, AudioMeta};

pub const FORMATS: [AudioFormat; 4] = [AUDIO_FORMAT_S16, AUDIO_FORMAT_S32, AUDIO_FORMAT_F32, AUDIO_FORMAT_F64];
pub const LAYOUTS: [AudioLayout; 2] = [AudioLayout::Interleaved, AudioLayout::NonInterleaved];

pub fn info(format: AudioFormat, layout: AudioLayout, rate: u32, channels: usize) -> AudioInfo {
    AudioInfo::builder(format, rate, channels as u32).layout(layout).build().unwrap()
}

/// Interleaved `f32`.
pub fn float_info(rate: u32, channels: usize) -> AudioInfo {
    info(AUDIO_FORMAT_F32, AudioLayout::Interleaved, rate, channels)
}

/// The time of a sample in a stream that starts at zero.
pub fn time(sample: usize, rate: u32) -> gst::ClockTime {
    gst::ClockTime::from_nseconds((sample as u128 * 1_000_000_000 / u128::from(rate)) as u64)
}

/// A buffer of `interleaved` samples, the first of which is sample `start` of the stream.
///
/// Planes are laid out last first, with room between them, so that only their meta finds them.
pub fn pack(info: &AudioInfo, interleaved: &[f32], start: usize) -> gst::Buffer {
    let (channels, mut bytes) = (info.channels() as usize, Vec::new());
    let write = |bytes: &mut Vec<u8>, &x: &f32| match info.format() {
        AUDIO_FORMAT_S16 => bytes.extend(((x * 32768.0).round() as i16).to_ne_bytes()),
        AUDIO_FORMAT_S32 => bytes.extend(((f64::from(x) * 2_147_483_648.0).round() as i32).to_ne_bytes()),
        AUDIO_FORMAT_F32 => bytes.extend(x.to_ne_bytes()),
        _ => bytes.extend(f64::from(x).to_ne_bytes()),
    };
    let mut offsets = Vec::new();
    if info.layout() == AudioLayout::Interleaved || interleaved.is_empty() {
        interleaved.iter().for_each(|x| write(&mut bytes, x));
    } else {
        for channel in (0..channels).rev() {
            bytes.extend([0x55; 8]);
            offsets.insert(0, bytes.len());
            interleaved[channel..].iter().step_by(channels).for_each(|x| write(&mut bytes, x));
        }
    }
    let (mut buffer, len) = (gst::Buffer::from_mut_slice(bytes), interleaved.len() / channels);
    let writable = buffer.make_mut();
    writable.set_pts(time(start, info.rate()));
    writable.set_duration(time(start + len, info.rate()) - time(start, info.rate()));
    if !offsets.is_empty() {
        AudioMeta::add(writable, info, len, &offsets).unwrap();
    }
    buffer
}

/// A whole stream, in buffers of `len` samples of each channel.
pub fn cut(info: &AudioInfo, interleaved: &[f32], len: usize) -> Vec<gst::Buffer> {
    let chunks = interleaved.chunks(len * info.channels() as usize);
    chunks.enumerate().map(|(index, chunk)| pack(info, chunk, index * len)).collect()
}

/// A buffer's samples, interleaved.
pub fn unpack(info: &AudioInfo, buffer: &gst::BufferRef) -> Vec<f32> {
    if buffer.size() == 0 {
        return Vec::new();
    }
    let read = |bytes: &[u8]| match info.format() {
        AUDIO_FORMAT_S16 => f32::from(bytemuck::pod_read_unaligned::<i16>(bytes)) / 32768.0,
        AUDIO_FORMAT_S32 => bytemuck::pod_read_unaligned::<i32>(bytes) as f32 / 2_147_483_648.0,
        AUDIO_FORMAT_F32 => bytemuck::pod_read_unaligned(bytes),
        _ => bytemuck::pod_read_unaligned::<f64>(bytes) as f32,
    };
    let mapped = AudioBufferRef::from_buffer_ref_readable(buffer, info).unwrap();
    let planes = (0..mapped.n_planes())
        .map(|index| mapped.plane_data(index).unwrap().chunks(info.bps() as usize).map(read).collect());
    crate::signals::interleave(&planes.collect::<Vec<Vec<f32>>>())
}
