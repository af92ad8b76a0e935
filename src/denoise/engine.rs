//! The work on one frame: spectra, then gains for each group of linked channels, then synthesis.

use super::high_band::HighBand;
use super::hybrid::Hybrid;
use super::lsf::Wiener;
use super::meter::Meter;
use super::synthesis::Synthesis;
use super::{Config, Levels, Method, Sample};
use crate::dsp::framing::Framer;
use crate::dsp::lpc::MAX_BINS;
use crate::dsp::simd::*;
use crate::dsp::stft::{Spectrum, Stft};

/// Finds gains from 0 to 1 for the band under 8 kHz.
enum Estimator {
    Lsf(Box<Wiener>),
    Hybrid(Box<Hybrid>),
}

/// Channels that share a gain.
struct Group {
    estimator: Estimator,
    high_band: HighBand,
    /// For every bin, padded to whole vectors and to at least 8 kHz.
    gains: Vec<f32>,
}

pub struct Engine {
    stft: Stft,
    synthesis: Synthesis,
    spectra: Vec<Spectrum>,
    groups: Vec<Group>,
    /// As long as a group's gains.
    power: Vec<f32>,
    meter: Meter,
    /// The second half of each channel's previous frame, filtered and faded out.
    overlap: Vec<Vec<f32>>,
    attenuation_db: f32,
    /// The lowest gain of this frame and of the one before.
    floor: f32,
    previous_floor: f32,
}

impl Engine {
    pub fn new(config: Config, hop: usize) -> Self {
        let synthesis = Synthesis::new(config.method, hop);
        let stft = Stft::new(hop, synthesis.analysis_window());
        let bins = stft.bins().next_multiple_of(LANES).max(MAX_BINS);
        let group = || Group {
            estimator: match config.method {
                Method::Lsf => Estimator::Lsf(Box::new(Wiener::new(hop.min(MAX_BINS)))),
                Method::Hybrid => Estimator::Hybrid(Box::default()),
            },
            high_band: HighBand::new(hop),
            gains: vec![1.0; bins],
        };
        let groups = if config.link_channels { 1 } else { config.channels };
        Self {
            spectra: vec![stft.new_spectrum(); config.channels],
            groups: (0..groups).map(|_| group()).collect(),
            power: vec![0.0; bins],
            meter: Meter::new(bins),
            overlap: vec![vec![0.0; hop]; config.channels],
            attenuation_db: 0.0,
            floor: 1.0,
            previous_floor: 1.0,
            stft,
            synthesis,
        }
    }

    pub fn reset(&mut self) {
        self.spectra.iter_mut().for_each(Spectrum::reset);
        self.meter.reset();
        for group in &mut self.groups {
            group.high_band.reset();
            match &mut group.estimator {
                Estimator::Lsf(wiener) => wiener.reset(),
                Estimator::Hybrid(hybrid) => hybrid.reset(),
            }
        }
    }

    /// Finds the gains for the full frame in `framer`.
    #[inline(always)]
    pub fn analyze<S: Simd, T: Sample>(
        &mut self,
        simd: S,
        framer: &Framer<T>,
        attenuation_db: f32,
        wants_levels: bool,
    ) -> Option<Levels> {
        self.previous_floor = self.floor;
        if attenuation_db != self.attenuation_db {
            self.attenuation_db = attenuation_db;
            self.floor = 10_f32.powf(-attenuation_db.max(0.0) / 20.0);
        }
        if !wants_levels {
            self.meter.reset();
            if self.floor == 1.0 {
                return None;
            }
        }
        for (frame, spectrum) in framer.frames().zip(&mut self.spectra) {
            self.stft.analyze(simd, frame, spectrum);
        }
        let voice = self.estimate(simd);
        wants_levels.then(|| {
            self.stft.power(simd, &self.spectra, &mut self.power);
            self.meter.measure(simd, &self.power, voice)
        })
    }

    /// Sets each group's gains, and returns the highest probability of voice.
    #[simd]
    fn estimate<S: Simd>(&mut self, simd: S) -> f32 {
        let linked = self.spectra.len() / self.groups.len();
        let mut highest: f32 = 0.0;
        for (group, spectra) in self.groups.iter_mut().zip(self.spectra.chunks_exact(linked)) {
            if spectra.iter().all(|spectrum| spectrum.is_silent) {
                continue;
            }
            self.stft.power(simd, spectra, &mut self.power);
            let (power, high_power) = self.power.split_first_chunk().expect("padded to 8 kHz");
            let (gains, high_gains) = group.gains.split_first_chunk_mut().expect("padded to 8 kHz");
            let voice = match &mut group.estimator {
                Estimator::Lsf(wiener) => wiener.estimate(simd, power, gains),
                Estimator::Hybrid(hybrid) => hybrid.estimate(simd, power, gains),
            };
            group.high_band.estimate(simd, high_power, gains, high_gains);
            self.synthesis.prepare(simd, &mut self.stft, self.floor, &mut group.gains);
            highest = highest.max(voice);
        }
        highest
    }

    /// The first hop of one channel's `frame`, filtered, or nothing if it is to stay as it came.
    #[inline(always)]
    pub fn synthesize<S: Simd, T: Sample>(&mut self, simd: S, channel: usize, frame: &[T]) -> Option<&[f32]> {
        let (floor, was_bypassed) = (self.floor, self.previous_floor == 1.0);
        if floor == 1.0 && was_bypassed {
            return None;
        }
        let (overlap, hop) = (&mut self.overlap[channel], frame.len() / 2);
        if was_bypassed {
            self.synthesis.fade_out(&frame[..hop], overlap);
        }
        let gains = &self.groups[channel % self.groups.len()].gains;
        let spectrum = &mut self.spectra[channel];
        let filtered = if floor == 1.0 || spectrum.is_silent {
            self.synthesis.scale(&mut self.stft, frame, floor)
        } else {
            self.synthesis.filter(simd, &mut self.stft, frame, spectrum, gains, floor)
        };
        let (first, second) = filtered.split_at_mut(hop);
        for ((first, second), overlap) in first.iter_mut().zip(second).zip(overlap) {
            *first += std::mem::replace(overlap, *second);
        }
        // The filter rings a little into a mute, which must stay silent.
        if frame[..hop].iter().all(|x| x.to_f32() == 0.0) {
            first.fill(0.0);
        }
        Some(first)
    }
}
