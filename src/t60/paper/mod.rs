//! The maximum-likelihood estimators of Löllmann et al. (2015): `baseline`, `dct` and `octave`.
//!
//! The bands of a filter bank sit side by side in the lanes of a vector all the way through.

pub mod banks;
pub mod decay;
pub mod front_end;
mod model;
mod speech_detector;
mod statistics;

use super::estimate::{Estimate, Reason};
use super::features::Features;
use super::{Config, Method};
use crate::dsp::framing::Framer;
use crate::dsp::simd::*;
use banks::Bank;
use decay::DecayDetector;
use front_end::{FrontEnd, HOP};
use speech_detector::SpeechDetector;
use statistics::Statistics;

/// The rate that Tables 1 and 2 assume. Every stream is brought to it.
pub const RATE_HZ: f32 = 16_000.0;
/// The floor `W_min` of the denoiser's weights, for the baseline and for the filter banks.
const BASELINE_FLOOR: f32 = 0.2;
const BANK_FLOOR: f32 = 0.35;
/// The hops that still hold the join, in the resampler, the overlap and the filters.
const SETTLING_HOPS: u32 = 5;

/// The baseline algorithm, run in each band of one filter bank.
struct Branch {
    bank: Bank,
    decays: DecayDetector,
    statistics: Statistics,
}

pub struct Paper {
    config: Config,
    detector: SpeechDetector,
    front_end: FrontEnd,
    /// The first gives the fullband estimate. With subbands, the last is the third-octave bank.
    branches: Vec<Branch>,
    settling: u32,
}

impl Paper {
    /// For frames of `channels` with this `hop`, which stands for 20 ms.
    pub fn new(config: Config, hop: usize, channels: usize) -> Self {
        let top_hz = (config.rate as f32 / 2.0).min(RATE_HZ / 2.0);
        let mut banks = vec![match config.method {
            Method::Dct => Bank::dct(top_hz, channels),
            Method::Octave => Bank::third_octave(top_hz, channels),
            _ => Bank::Fullband,
        }];
        if config.subbands && config.method != Method::Octave {
            banks.push(Bank::third_octave(top_hz, channels));
        }
        let branch = |bank| Branch { bank, decays: DecayDetector::default(), statistics: Statistics::default() };
        let floor = if config.method == Method::Baseline { BASELINE_FLOOR } else { BANK_FLOOR };
        Self {
            config,
            detector: SpeechDetector::default(),
            front_end: FrontEnd::new(hop, channels, floor),
            branches: banks.into_iter().map(branch).collect(),
            settling: SETTLING_HOPS,
        }
    }

    /// Takes over the evidence of an estimator for another format.
    pub fn inherit(&mut self, old: Self) {
        for (new, old) in self.branches.iter_mut().zip(old.branches) {
            new.statistics = old.statistics;
        }
    }

    /// Forgets the sound, but not the evidence.
    pub fn restart(&mut self) {
        self.detector = SpeechDetector::default();
        self.front_end.reset();
    }

    pub fn forget(&mut self) {
        self.branches.iter_mut().for_each(|branch| branch.statistics.reset());
    }

    /// Says that the next frame does not follow from the last.
    pub fn interrupt(&mut self) {
        self.settling = SETTLING_HOPS;
    }

    /// Takes the next frame's `features`, and returns the probability of speech.
    #[inline(always)]
    pub fn listen<S: Simd>(&mut self, simd: S, features: &Features) -> f32 {
        self.detector.listen(simd, features)
    }

    /// Takes the new half of the frame in `framer`. Its decays count only if it `is_speech`.
    #[simd]
    pub fn process<S: Simd>(&mut self, simd: S, framer: &Framer<f32>, is_speech: bool) {
        self.front_end.push(framer);
        while let Some(channels) = self.front_end.pull(simd) {
            self.settling = self.settling.saturating_sub(1);
            for Branch { bank, decays, statistics } in &mut self.branches {
                if self.settling > 0 {
                    decays.interrupt();
                }
                let mut done = 0;
                while done < HOP {
                    let range = done..HOP.min(done + decays.room());
                    let mut bands = [splat(simd, 0.0); decay::SHIFT];
                    for (channel, samples) in channels.iter().enumerate() {
                        bank.filter(simd, channel, &samples[range.clone()], &mut bands);
                        decays.add(simd, &bands[..range.len()]);
                    }
                    if let Some(frame) = decays.advance(simd, range.len()).filter(|_| is_speech) {
                        statistics.add(&frame);
                    }
                    done = range.end;
                }
            }
        }
    }

    /// Commits what was gathered from `speech_s` of speech, and returns the estimate once there `is_enough`.
    pub fn update(&mut self, speech_s: f64, window_s: f64, is_enough: bool) -> Result<Estimate, Reason> {
        self.branches.iter_mut().for_each(|branch| branch.statistics.commit(speech_s, window_s));
        if !is_enough {
            return Err(Reason::TooLittleSpeech);
        }
        let thirds = self.branches.last().filter(|_| self.config.subbands).map(|branch| branch.statistics.bands());
        Ok(Estimate {
            t60_s: self.branches[0].statistics.weighted_mean().ok_or(Reason::TooNoisy)?,
            interval_s: None,
            bands: thirds.map(|thirds| model::extrapolate(&thirds, self.config.rate)).unwrap_or_default(),
            bands_extrapolated: true,
            acoustics: None,
        })
    }
}
