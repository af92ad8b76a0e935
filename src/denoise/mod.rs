//! Removes background noise from speech: samples in, samples out.
//!
//! ```
//! use gstspeechacoustics::denoise::{Audio, AudioMut, Config, Denoiser, MaxAttenuation};
//!
//! let channels = 2;
//! let noisy: Vec<f32> = (0..48_000 * channels).map(|_| 0.1 * (fastrand::f32() - 0.5)).collect();
//! let mut denoiser = Denoiser::new(Config::new(48_000, channels))?;
//! let mut control = MaxAttenuation(20.0);
//!
//! // The output lags while the stream runs, and `drain` gives the rest. Both count one channel's samples.
//! let (mut clean, mut block) = (Vec::new(), vec![0.0; denoiser.output_len_max(1000) * channels]);
//! for input in noisy.chunks(1000 * channels) {
//!     let len = denoiser.process(Audio::Interleaved(input), AudioMut::Interleaved(&mut block), &mut control)?;
//!     clean.extend_from_slice(&block[..len * channels]);
//! }
//! let len = denoiser.drain(AudioMut::Interleaved(&mut block), &mut control)?;
//! clean.extend_from_slice(&block[..len * channels]);
//!
//! assert_eq!(clean.len(), noisy.len());
//! let energy = |samples: &[f32]| samples.iter().map(|x| x * x).sum::<f32>();
//! assert!(energy(&clean) < 0.03 * energy(&noisy));
//! # Ok::<(), gstspeechacoustics::denoise::Error>(())
//! ```

mod denoiser;
mod engine;
pub(crate) mod hybrid;
pub(crate) mod lsf;
pub(crate) mod method;
pub(crate) mod parts;
pub(crate) mod synthesis;

pub use denoiser::Denoiser;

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

impl Method {
    /// The method at work, on frames with this `hop` and so many linked `channels`.
    fn enhancer(self, hop: usize, channels: usize) -> Box<dyn method::Enhancer> {
        match self {
            Self::Lsf => Box::new(lsf::Wiener::new(hop)),
            Self::Hybrid => Box::new(hybrid::Hybrid::new(hop, channels)),
        }
    }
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

/// The levels of one hop. Powers are means over the channels, with full scale at 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Levels {
    /// Samples of each channel in the hop.
    pub len: usize,
    /// The input's power, without any DC offset.
    pub input_power: f32,
    /// The part of it that is neither the talker nor the talker's room. [`Method::Lsf`] finds only steady noise.
    pub noise_power: f32,
    pub output_power: f32,
    /// The highest among the channels, from 0 to 1.
    pub voice_probability: f32,
}

/// Steers a [`Denoiser`] and hears from it, once for each hop of 10 ms.
pub trait Control {
    /// The most that noise may be turned down, in dB, from `position` samples into the output of the
    /// current call. 0 passes the samples through bit for bit.
    fn max_attenuation_db(&mut self, position: usize) -> f32;

    /// How much of the room to take out of that hop, from 0 to 1. [`Method::Lsf`] ignores it.
    fn dereverb(&self) -> f32 {
        1.0
    }

    /// Whether to measure the levels, which costs a little time.
    fn wants_levels(&self) -> bool {
        false
    }

    /// Whether to measure the noise's power among them, which costs the most. It is 0 otherwise.
    fn wants_noise_power(&self) -> bool {
        true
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
