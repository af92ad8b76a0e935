//! Frames a stream, finds the speech in it, and hands that to the chosen estimator.

use std::ops::Range;
use std::time::Duration;

use super::features::{FRAMES_PER_SECOND, FeatureExtractor};
use super::learned::Learned;
use super::paper::Paper;
use super::speech::{ENOUGH_SPEECH_S, SpeechGate};
use super::{Audio, Config, DEFAULT_WINDOW, Error, Estimate, Method, Reason, Sample};
use crate::dsp::audio::check_format;
use crate::dsp::framing::Framer;
use crate::dsp::simd::*;

/// The estimate is renewed after this many frames of speech (0.2 s).
const UPDATE_FRAMES: u32 = 10;

enum Estimator {
    Learned(Box<Learned>),
    Paper(Box<Paper>),
}

/// A streaming T60 estimator.
///
/// Its result does not depend on the sizes of the blocks. It allocates only in [`Analyzer::new`] and
/// [`Analyzer::set_format`].
pub struct Analyzer {
    level: Level,
    config: Config,
    /// The channels that are analysed.
    selected: Range<usize>,
    framer: Framer<f32>,
    features: Box<FeatureExtractor>,
    gate: SpeechGate,
    estimator: Estimator,
    window_s: f64,
    /// Frames of speech since the last update.
    pending: u32,
    speech: Duration,
    outcome: Result<Estimate, Reason>,
}

impl Analyzer {
    /// # Errors
    /// If the rate or the channel count is out of range, or the stream lacks the chosen channel.
    pub fn new(config: Config) -> Result<Self, Error> {
        let channels = config.channels;
        check_format(config.rate, channels)?;
        let selected = match config.channel {
            Some(channel) if channel >= channels => return Err(Error::NoSuchChannel { channel, channels }),
            Some(channel) => channel..channel + 1,
            None => 0..channels,
        };
        let (features, framer) = FeatureExtractor::new(config.rate, selected.len());
        let estimator = match config.method {
            Method::Learned => Estimator::Learned(Box::new(Learned::new(config))),
            _ => Estimator::Paper(Box::new(Paper::new(config, framer.hop(), selected.len()))),
        };
        Ok(Self {
            level: Level::new(),
            config,
            selected,
            framer,
            features: Box::new(features),
            gate: SpeechGate::default(),
            estimator,
            window_s: DEFAULT_WINDOW.as_secs_f64(),
            pending: 0,
            speech: Duration::ZERO,
            outcome: Err(Reason::NoSpeech),
        })
    }

    /// Uses the vector instructions of `level` in place of the best that the processor has.
    #[cfg(feature = "train")]
    pub fn with_simd(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// Goes on with another rate or channel count, and keeps the evidence.
    ///
    /// # Errors
    /// As for [`Analyzer::new`]. Nothing has changed then.
    pub fn set_format(&mut self, rate: u32, channels: usize) -> Result<(), Error> {
        let new = Self::new(Config { rate, channels, ..self.config })?;
        let old = std::mem::replace(self, new);
        (self.window_s, self.gate, self.speech, self.outcome) = (old.window_s, old.gate, old.speech, old.outcome);
        match (&mut self.estimator, old.estimator) {
            (Estimator::Learned(new), Estimator::Learned(old)) => new.inherit(*old),
            (Estimator::Paper(new), Estimator::Paper(old)) => new.inherit(*old),
            _ => unreachable!("the method is the same"),
        }
        Ok(())
    }

    /// Sets how much speech the estimate remembers. Zero keeps everything, and 2 s is the least.
    pub fn set_window(&mut self, window: Duration) {
        self.window_s = if window.is_zero() { 0.0 } else { window.as_secs_f64().max(ENOUGH_SPEECH_S.into()) };
    }

    /// The latest estimate, or nothing while there is too little evidence.
    pub fn estimate(&self) -> Option<&Estimate> {
        self.outcome().ok()
    }

    /// The latest estimate.
    ///
    /// # Errors
    /// Says why there is none.
    pub fn outcome(&self) -> Result<&Estimate, Reason> {
        self.outcome.as_ref().map_err(|&reason| reason)
    }

    /// The speech that has been heard since the last reset, with the decays that follow it, whatever the window.
    pub fn speech_duration(&self) -> Duration {
        if self.outcome == Err(Reason::NoSpeech) { Duration::ZERO } else { self.speech }
    }

    /// Takes the next samples.
    ///
    /// # Panics
    /// If `input` does not divide into the channels.
    pub fn process<T: Sample>(&mut self, input: Audio<T>) {
        let (channels, first) = (self.config.channels, self.selected.start);
        let (len, mut taken) = (input.len(channels), 0);
        while taken < len {
            taken += dispatch!(self.level, _ => {
                self.framer.fill(len - taken, |channel, to| {
                    input.read((first + channel, channels), taken, to, T::to_f32)
                })
            });
            if self.framer.is_full() {
                self.finish_frame();
            }
        }
    }

    /// Says that samples are missing here, so that the join is not taken for a decay.
    pub fn interrupt(&mut self) {
        self.framer.clear();
    }

    /// Forgets all evidence.
    pub fn reset(&mut self) {
        self.interrupt();
        self.features.reset();
        self.gate = SpeechGate::default();
        match &mut self.estimator {
            Estimator::Learned(learned) => learned.restart(),
            Estimator::Paper(paper) => paper.restart(),
        }
        self.forget();
    }

    fn forget(&mut self) {
        (self.pending, self.speech, self.outcome) = (0, Duration::ZERO, Err(Reason::NoSpeech));
        match &mut self.estimator {
            Estimator::Learned(learned) => learned.forget(),
            Estimator::Paper(paper) => paper.forget(),
        }
    }

    fn finish_frame(&mut self) {
        dispatch!(self.level, simd => self.listen(simd));
        self.framer.advance();
    }

    #[inline(always)]
    fn listen<S: Simd>(&mut self, simd: S) {
        if self.features.update(simd, &self.framer).is_none() {
            if let Estimator::Paper(paper) = &mut self.estimator {
                paper.interrupt();
            }
            return;
        }
        let is_speech = self.gate.update(match &mut self.estimator {
            Estimator::Learned(learned) => learned.listen(simd, &self.features),
            Estimator::Paper(paper) => paper.listen(simd, self.features.features()),
        });
        match &mut self.estimator {
            Estimator::Learned(learned) if is_speech => learned.gather(simd, &self.features),
            Estimator::Learned(_) => (),
            Estimator::Paper(paper) => paper.process(simd, &self.framer, is_speech),
        }
        self.pending += u32::from(is_speech);
        if self.pending == UPDATE_FRAMES {
            self.update(simd);
        } else if self.gate.was_false_alarm() {
            self.forget();
        }
    }

    #[inline(always)]
    fn update<S: Simd>(&mut self, simd: S) {
        self.pending = 0;
        let hop_s = self.framer.hop() as f64 / f64::from(self.config.rate);
        let speech_s = f64::from(UPDATE_FRAMES) * hop_s;
        self.speech += Duration::from_secs_f64(speech_s);
        let is_enough = self.gate.has_heard_enough();
        let outcome = match &mut self.estimator {
            Estimator::Learned(learned) => learned.update(simd, speech_s, self.window_s, is_enough),
            Estimator::Paper(paper) => paper.update(speech_s, self.window_s, is_enough),
        };
        // The estimators count in frames, which are a little short at unusual rates.
        let stretch = hop_s * f64::from(FRAMES_PER_SECOND);
        self.outcome = outcome.map(|estimate| estimate.stretched(stretch));
        // What passed for speech was no voice after all, and must not colour a talker who follows.
        if is_enough && self.outcome == Err(Reason::NoSpeech) {
            self.gate = SpeechGate::default();
            self.forget();
        }
    }
}
