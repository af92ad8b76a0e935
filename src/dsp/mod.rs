//! Signal processing that both the denoiser and the T60 estimators use.

pub mod audio;
pub mod cache;
pub mod fft;
pub mod framing;
pub mod layers;
pub mod lpc;
pub mod lsf;
pub mod noise;
pub mod simd;
pub mod stft;
pub mod weights;

/// Averages evenly over the first values, then forgets at `rate`, so that no start value is needed.
///
/// `count` is the number of values seen, this one included.
#[inline(always)]
pub fn warm_rate(count: u32, rate: f32) -> f32 {
    rate.max(1.0 / count as f32)
}
