//! Sample formats, channel layouts and the limits on both.

use std::ops::RangeInclusive;

use super::simd::Buffer;

/// Supported sample rates.
pub const RATES_HZ: RangeInclusive<u32> = 8_000..=192_000;
/// Supported channel counts.
pub const CHANNELS: RangeInclusive<usize> = 1..=MAX_CHANNELS;
/// The upper end of [`CHANNELS`].
pub const MAX_CHANNELS: usize = 64;

/// Float samples beyond this (+40 dBFS) are faults, not sound, and count as zero.
const MAX_AMPLITUDE: f32 = 100.0;
/// Float samples below this (-240 dBFS) count as zero, so that their squares are never subnormal.
const MIN_AMPLITUDE: f32 = 1e-12;

/// Why a stream cannot be processed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("a sample rate of {0} Hz is outside the supported {RATES_HZ:?} Hz")]
    Rate(u32),
    #[error("a channel count of {0} is outside the supported {CHANNELS:?}")]
    Channels(usize),
    #[error("channel {channel} was asked for, but the stream has only channels 0 to {}", channels - 1)]
    NoSuchChannel { channel: usize, channels: usize },
    #[error("the samples do not divide evenly into {0} channels")]
    Uneven(usize),
    #[error("the output has room for {room} samples of each channel, and needs {needed}")]
    ShortOutput { room: usize, needed: usize },
}

/// Refuses a rate or channel count that is out of range.
pub fn check_format(rate: u32, channels: usize) -> Result<(), Error> {
    if !RATES_HZ.contains(&rate) {
        return Err(Error::Rate(rate));
    }
    if !CHANNELS.contains(&channels) {
        return Err(Error::Channels(channels));
    }
    Ok(())
}

/// A sample format: `i16`, `i32`, `f32` or `f64`.
pub trait Sample: bytemuck::Pod + Default + Send {
    /// The value with full scale at 1. NaN, infinity and huge values become 0.
    fn to_f32(self) -> f32;
    /// The nearest sample to a finite value. Integers saturate.
    fn from_f32(value: f32) -> Self;
}

impl Sample for i16 {
    #[inline(always)]
    fn to_f32(self) -> f32 {
        f32::from(self) / 32768.0
    }

    #[inline(always)]
    fn from_f32(value: f32) -> Self {
        // Adding 1.5 × 2^23 rounds into the low mantissa bits. Unlike `as`, this vectorises.
        ((value * 32768.0).clamp(-32768.0, 32767.0) + 12_582_912.0).to_bits() as i16
    }
}

impl Sample for i32 {
    #[inline(always)]
    fn to_f32(self) -> f32 {
        self as f32 / 2_147_483_648.0
    }

    #[inline(always)]
    fn from_f32(value: f32) -> Self {
        // As for `i16`, with 1.5 × 2^52.
        let scaled = f64::from(value) * 2_147_483_648.0;
        (scaled.clamp(-2_147_483_648.0, 2_147_483_647.0) + 6_755_399_441_055_744.0).to_bits() as i32
    }
}

impl Sample for f32 {
    #[inline(always)]
    fn to_f32(self) -> f32 {
        if (MIN_AMPLITUDE..=MAX_AMPLITUDE).contains(&self.abs()) { self } else { 0.0 }
    }

    #[inline(always)]
    fn from_f32(value: f32) -> Self {
        value
    }
}

impl Sample for f64 {
    #[inline(always)]
    fn to_f32(self) -> f32 {
        (self as f32).to_f32()
    }

    #[inline(always)]
    fn from_f32(value: f32) -> Self {
        value.into()
    }
}

/// Samples to read.
#[derive(Clone, Copy, Debug)]
pub enum Audio<'a, T> {
    /// The channels take turns.
    Interleaved(&'a [T]),
    /// One slice for each channel, all of one length.
    Planar(&'a [&'a [T]]),
}

impl<T: Copy> Audio<'_, T> {
    /// Samples in each of the `channels`.
    ///
    /// # Panics
    /// If the samples do not divide evenly into that many channels.
    pub fn len(&self, channels: usize) -> usize {
        self.checked_len(channels).unwrap_or_else(|error| panic!("{error}"))
    }

    pub(crate) fn checked_len(&self, channels: usize) -> Result<usize, Error> {
        let (len, even) = match self {
            Self::Interleaved(all) => (all.len() / channels, all.len().is_multiple_of(channels)),
            Self::Planar(planes) => (
                planes.first().map_or(0, |plane| plane.len()),
                planes.len() == channels && planes.iter().all(|p| p.len() == planes[0].len()),
            ),
        };
        if even { Ok(len) } else { Err(Error::Uneven(channels)) }
    }

    /// Fills `to` with `convert`ed samples of one `channel` out of `channels`, starting at `from`.
    #[inline(always)]
    pub(crate) fn read<U>(
        &self,
        (channel, channels): (usize, usize),
        from: usize,
        to: &mut [U],
        convert: impl Fn(T) -> U,
    ) {
        let (samples, channel, stride) = match *self {
            Self::Interleaved(all) => (all, channel, channels),
            Self::Planar(planes) => (planes[channel], 0, 1),
        };
        let samples = &samples[from * stride..];
        // With mono and stereo as constants, the compiler vectorises the loop.
        match (stride, channel) {
            (1, _) => gather(samples, 1, 0, to, convert),
            (2, 0) => gather(samples, 2, 0, to, convert),
            (2, _) => gather(samples, 2, 1, to, convert),
            _ => gather(samples, stride, channel, to, convert),
        }
    }
}

#[inline(always)]
fn gather<T: Copy, U>(samples: &[T], stride: usize, channel: usize, to: &mut [U], convert: impl Fn(T) -> U) {
    for (to, group) in to.iter_mut().zip(samples.chunks_exact(stride)) {
        *to = convert(group[channel]);
    }
}

/// Room for samples.
#[derive(Debug)]
pub enum AudioMut<'a, T> {
    /// The channels take turns.
    Interleaved(&'a mut [T]),
    /// The channels follow one another, each with an equal share of the slice.
    Planar(&'a mut [T]),
}

impl<T: Copy> AudioMut<'_, T> {
    pub(crate) fn check_room(&self, channels: usize, needed: usize) -> Result<(), Error> {
        let (Self::Interleaved(all) | Self::Planar(all)) = self;
        let room = all.len() / channels;
        if room < needed { Err(Error::ShortOutput { room, needed }) } else { Ok(()) }
    }

    /// Writes the first `len` samples of each of the `planes`, starting at `to`.
    #[inline(always)]
    pub(crate) fn write(&mut self, to: usize, planes: &[Buffer<T>], len: usize) {
        let channels = planes.len();
        match (self, planes) {
            (Self::Interleaved(all), [left, right]) => {
                // Both at once, since strided stores do not vectorise.
                for ((pair, left), right) in
                    all.as_chunks_mut().0[to..][..len].iter_mut().zip(left.iter()).zip(right.iter())
                {
                    *pair = [*left, *right];
                }
            }
            (Self::Interleaved(all), [_, _, ..]) => {
                for (channel, plane) in planes.iter().enumerate() {
                    let groups = all[to * channels..][..len * channels].chunks_exact_mut(channels);
                    groups.zip(plane.iter()).for_each(|(group, sample)| group[channel] = *sample);
                }
            }
            (Self::Interleaved(all) | Self::Planar(all), _) => {
                let share = all.len() / channels;
                for (channel, plane) in planes.iter().enumerate() {
                    all[channel * share..][..share][to..][..len].copy_from_slice(&plane[..len]);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_round_trip_and_saturate() {
        assert!((i16::MIN..=i16::MAX).all(|x| i16::from_f32(x.to_f32()) == x));
        assert_eq!([1.0, -1.5, 2.6 / 32768.0].map(i16::from_f32), [i16::MAX, i16::MIN, 3]);
        assert_eq!([1.0, -1.5, -0.25].map(i32::from_f32), [i32::MAX, i32::MIN, -(1 << 29)]);
    }

    #[test]
    fn faulty_floats_become_zero() {
        assert_eq!([f32::NAN, f32::INFINITY, -1e30, 1e-40, 2.0].map(f32::to_f32), [0.0, 0.0, 0.0, 0.0, 2.0]);
        assert_eq!([f64::NAN, 1e300, -0.5].map(f64::to_f32), [0.0, 0.0, -0.5]);
    }

    #[test]
    fn errors_name_the_value() {
        assert!(check_format(7_999, 1).unwrap_err().to_string().contains("7999"));
        assert_eq!(check_format(8_000, 65), Err(Error::Channels(65)));
    }
}
