//! Blindly estimates a room's reverberation time from speech: samples in, estimates out.
//!
//! ```
//! use gstspeechacoustics::t60::{Analyzer, Audio, Config};
//!
//! let mut analyzer = Analyzer::new(Config::new(48_000, 1))?;
//! # let microphone = [vec![0_i16; 480]];
//! for block in microphone {
//!     analyzer.process(Audio::Interleaved(&block));
//!     if let Some(estimate) = analyzer.estimate() {
//!         println!("T60 is {:.2} s", estimate.t60_s);
//!     }
//! }
//! # Ok::<(), gstspeechacoustics::t60::Error>(())
//! ```

mod analyzer;
mod estimate;
pub(crate) mod features;
pub(crate) mod learned;
pub(crate) mod listener;
mod memory;
pub(crate) mod paper;
mod speech;

use std::time::Duration;

pub use analyzer::Analyzer;
pub use estimate::{Acoustics, Band, Estimate, Figure, Reason};

pub use crate::dsp::audio::{Audio, Error, Sample};

/// How much speech an estimate remembers, unless [`Analyzer::set_window`] says otherwise.
pub const DEFAULT_WINDOW: Duration = Duration::from_secs(30);

/// How T60 is estimated. The first three are from Löllmann et al. (2015), and stop at 1.1 s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// Maximum likelihood on the fullband signal.
    Baseline,
    /// The same in the upper bands of a DCT-IV filter bank, averaged by energy.
    Dct,
    /// The same in the third-octave bands from 2 kHz up.
    Octave,
    /// A small recurrent network.
    #[default]
    Learned,
}

/// What stays fixed for the life of an [`Analyzer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    /// In Hz, from 8,000 to 192,000.
    pub rate: u32,
    /// From 1 to 64.
    pub channels: usize,
    pub method: Method,
    /// Whether estimates list third-octave bands.
    pub subbands: bool,
    /// The one channel to analyse, from 0. Otherwise all are.
    pub channel: Option<usize>,
}

impl Config {
    /// The default method, with bands, on all channels.
    pub fn new(rate: u32, channels: usize) -> Self {
        Self { rate, channels, method: Method::default(), subbands: true, channel: None }
    }
}
