//! Removes background noise from speech: samples in, samples out.
//!
//! ```
//! use gstspeechacoustics::denoise::{Audio, AudioMut, Config, Denoiser, MaxAttenuation};
//!
//! let noisy: Vec<f32> = (0..48_000).map(|_| 0.1 * (fastrand::f32() - 0.5)).collect();
//! let mut denoiser = Denoiser::new(Config::new(48_000, 1))?;
//! let mut control = MaxAttenuation(20.0);
//!
//! // The output lags while the stream runs, and `drain` gives the rest.
//! let mut clean = vec![0.0; noisy.len()];
//! let done = denoiser.process(Audio::Interleaved(&noisy), AudioMut::Interleaved(&mut clean), &mut control);
//! denoiser.drain(AudioMut::Interleaved(&mut clean[done..]), &mut control);
//!
//! let energy = |samples: &[f32]| samples.iter().map(|x| x * x).sum::<f32>();
//! assert!(energy(&clean) < 0.03 * energy(&noisy));
//! # Ok::<(), gstspeechacoustics::denoise::Error>(())
//! ```

mod denoiser;
mod engine;
mod high_band;
#[doc(hidden)]
pub mod hybrid;
#[doc(hidden)]
pub mod lsf;
mod meter;
#[doc(hidden)]
pub mod synthesis;

pub use denoiser::Denoiser;
pub use meter::Levels;

pub use crate::dsp::audio::{Audio, AudioMut, Error, Sample};

const HOPS_PER_SECOND: u32 = 100;
const HOP_S: f32 = 1.0 / HOPS_PER_SECOND as f32;

/// How the gains are found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// The LSF noise estimator and Wiener filter of Jang, Park and Kim (2012).
    Lsf,
    /// LSF and spectral noise tracking steer a small recurrent network.
    #[default]
    Hybrid,
}

/// What stays fixed for the life of a [`Denoiser`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    /// In Hz, from 8,000 to 192,000.
    pub rate: u32,
    /// From 1 to 64.
    pub channels: usize,
    pub method: Method,
    /// One gain for all channels, which keeps the stereo image. Otherwise each has its own.
    pub link_channels: bool,
}

impl Config {
    /// The default method, with linked channels.
    pub fn new(rate: u32, channels: usize) -> Self {
        Self { rate, channels, method: Method::default(), link_channels: true }
    }
}

/// Steers a [`Denoiser`] and hears from it, once for each hop of 10 ms.
pub trait Control {
    /// The most that noise may be turned down, in dB, from `position` samples into the output of the
    /// current call. 0 passes the samples through bit for bit.
    fn max_attenuation_db(&mut self, position: usize) -> f32;

    /// Whether to measure the levels, which costs a little time.
    fn wants_levels(&self) -> bool {
        false
    }

    /// The levels of the hop that starts `position` samples into the output of the current call.
    fn levels(&mut self, _position: usize, _levels: Levels) {}
}

/// A [`Control`] with a fixed limit in dB.
#[derive(Clone, Copy, Debug)]
pub struct MaxAttenuation(pub f32);

impl Control for MaxAttenuation {
    fn max_attenuation_db(&mut self, _position: usize) -> f32 {
        self.0
    }
}
