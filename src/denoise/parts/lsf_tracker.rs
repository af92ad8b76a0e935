//! The LSF noise estimator of Jang, Park and Kim (2012): from a frame's power to the height of its
//! envelope above the noise, at each LSF.

use std::sync::Arc;

use super::mixture::Mixture;
use crate::dsp::cache::Cache;
use crate::dsp::lpc::{Lpc, LpcAnalyzer, MAX_BINS, MAX_ORDER};
use crate::dsp::lsf::{LsfFinder, Lsfs};
use crate::dsp::simd::*;
use crate::dsp::warm_rate;

/// The rate `alpha` of the long-term envelope (eq. 6).
const WHITENING_RATE: f32 = 0.01;

/// What all trackers of one band share.
struct Tables {
    lpc: LpcAnalyzer,
    lsf: LsfFinder,
    /// 1 in the lanes that hold an LSF.
    used: Aligned<MAX_ORDER>,
}

/// What the tracker makes of a frame. Levels are in nepers.
pub struct Observation {
    pub lpc: Lpc,
    /// The whitened log magnitude at each LSF (eq. 7), less the noise mean.
    pub above_noise: Aligned<MAX_ORDER>,
    /// The mean posterior of speech over the LSFs.
    pub speech_share: f32,
    /// The long-term, whitened SNR.
    pub snr: f32,
}

pub struct LsfTracker {
    tables: Arc<Tables>,
    order: usize,
    lsfs: Lsfs,
    /// `H(w)`, with room for the point at π.
    long_term: Aligned<{ MAX_BINS + LANES }>,
    mixture: Mixture,
    frames: u32,
}

impl LsfTracker {
    /// Models the first `bins` bins: with the paper's order of 10 for 4 kHz, rising to 16 for 8 kHz.
    pub fn new(bins: usize) -> Self {
        static TABLES: Cache<usize, Tables> = Cache::new();
        let order = 4 + 2 * (6 * bins / MAX_BINS);
        let tables = TABLES.get(bins, || Tables {
            lpc: LpcAnalyzer::new(bins, order),
            lsf: LsfFinder::new(bins, order),
            used: Aligned(std::array::from_fn(|lane| f32::from(lane < order))),
        });
        let lsfs = tables.lsf.flat();
        Self { tables, order, lsfs, long_term: Aligned::default(), mixture: Mixture::new(0.0), frames: 0 }
    }

    pub fn reset(&mut self) {
        self.lsfs = self.tables.lsf.flat();
        self.frames = 0;
    }

    /// The latest frame's LSFs, in bins.
    pub fn positions(&self) -> &[f32] {
        &self.lsfs.positions[..self.order]
    }

    /// The latest frame's `power` over its LPC envelope, for one vector of bins: the harmonics alone.
    #[inline(always)]
    pub fn fine_structure<S: Simd>(&self, lpc: &Lpc, power: V<S>, at: usize) -> V<S> {
        let whitening = load(power.simd, &*self.tables.lpc.emphasis, at) * load(power.simd, &*self.lsfs.at_bins, at);
        power * (1.0 / lpc.residual_power) * whitening
    }

    /// Takes the next frame's `power`, which must be positive.
    #[simd]
    pub fn update<S: Simd>(&mut self, simd: S, power: &[f32; MAX_BINS]) -> Observation {
        self.frames = self.frames.saturating_add(1);
        let lpc = self.tables.lpc.analyze(simd, power);
        self.tables.lsf.find(simd, &lpc, &mut self.lsfs);

        let rate = warm_rate(self.frames, WHITENING_RATE);
        for at in vectors(self.long_term.len()) {
            let envelope = splat(simd, 1.0) / load(simd, &*self.lsfs.at_bins, at).sqrt();
            let kept = load(simd, &*self.long_term, at) * (1.0 - rate);
            store(envelope.mul_add(rate, kept), &mut *self.long_term, at);
        }
        let mut long_term = [0.0; MAX_ORDER];
        for (value, position) in long_term.iter_mut().zip(self.lsfs.positions.iter()) {
            let bin = (*position as u8 as usize).min(MAX_BINS);
            *value = self.long_term[bin] + (position - bin as f32) * (self.long_term[bin + 1] - self.long_term[bin]);
        }
        let long_term = load(simd, &long_term, 0);
        let whitened = splat(simd, lpc.residual_power) / (load(simd, &*self.lsfs.at_lsfs, 0) * long_term * long_term);
        let y = ln(whitened) * 0.5;

        if self.frames == 1 {
            self.mixture = Mixture::new(y[0]);
        }
        let speech_share = self.mixture.update(y, load(simd, &*self.tables.used, 0));
        let above_noise = Aligned((y - self.mixture.noise_mean()).to_array());
        Observation { lpc, above_noise, speech_share, snr: self.mixture.snr() }
    }
}
