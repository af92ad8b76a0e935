//! Gains above 8 kHz, where neither the LPC model nor the network reaches.
//!
//! Speech has no harmonics to resolve up there, so bands 800 Hz wide do. Each gets a Wiener gain
//! from its own noise tracker, which removes steady noise. The gain just under 8 kHz then gates
//! them all, which removes the clicks and clatter that the estimator has recognised.

use crate::denoise::HOP_S;
use crate::dsp::lpc::MAX_BINS;
use crate::dsp::noise::NoiseTracker;
use crate::dsp::simd::*;

/// The bins from 4.8 to 8 kHz set the gate.
const GATE_BINS: usize = 64;
/// The gate is fully open once their mean gain reaches this.
const OPEN_GAIN: f32 = 0.4;
/// A band's power wavers around the noise, so this much more is taken off.
const OVER_SUBTRACTION: f32 = 1.5;

/// The power and the gain of every bin of a frame. A method finds the gains under 8 kHz, and
/// [`Self::extend`] the rest.
pub struct Bins {
    /// Both are padded to whole vectors, and to at least 8 kHz.
    pub power: Vec<f32>,
    pub gains: Vec<f32>,
    high_band: HighBand,
}

impl Bins {
    pub fn new(hop: usize) -> Self {
        let bins = (hop + 1).next_multiple_of(LANES).max(MAX_BINS);
        Self { power: vec![0.0; bins], gains: vec![1.0; bins], high_band: HighBand::new(hop) }
    }

    pub fn reset(&mut self) {
        self.high_band.reset();
    }

    /// The power and the gains under 8 kHz.
    #[inline(always)]
    pub fn low_band(&mut self) -> (&[f32; MAX_BINS], &mut [f32; MAX_BINS]) {
        self.power.first_chunk().zip(self.gains.first_chunk_mut()).expect("padded to 8 kHz")
    }

    /// Sets the gains above 8 kHz.
    #[inline(always)]
    pub fn extend<S: Simd>(&mut self, simd: S) {
        let (low_gains, gains) = self.gains.split_first_chunk_mut().expect("padded to 8 kHz");
        self.high_band.estimate(simd, &self.power[MAX_BINS..], low_gains, gains);
    }
}

struct HighBand {
    noise: NoiseTracker,
    /// Each band's power, and then its gain.
    bands: Vec<f32>,
}

impl HighBand {
    /// For frames with this `hop`, which is also the number of the top bin.
    pub fn new(hop: usize) -> Self {
        let bands = if hop > MAX_BINS { (hop + 1 - MAX_BINS).div_ceil(LANES).next_multiple_of(LANES) } else { 0 };
        Self { noise: NoiseTracker::new(bands, HOP_S), bands: vec![0.0; bands] }
    }

    pub fn reset(&mut self) {
        self.noise.reset();
    }

    /// Sets `gains` for the bins with this `power`, which follow those with `low_gains`.
    #[simd]
    pub fn estimate<S: Simd>(&mut self, simd: S, power: &[f32], low_gains: &[f32; MAX_BINS], gains: &mut [f32]) {
        if self.bands.is_empty() {
            return gains.fill(low_gains[MAX_BINS - 1]);
        }
        self.bands.fill(0.0);
        for (band, at) in self.bands.iter_mut().zip(vectors(power.len())) {
            *band = load(simd, power, at).reduce_sum();
        }
        let below = sum(simd, &low_gains[MAX_BINS - GATE_BINS..]) / GATE_BINS as f32;
        let gate = (below / OPEN_GAIN).min(1.0);
        // Where everything below is kept whole, steady sound is wanted too, as in music.
        let least = below.powi(4);
        let noise = self.noise.update(simd, &self.bands);
        for at in vectors(noise.len()) {
            let noise = load(simd, noise, at) * OVER_SUBTRACTION;
            let wiener = splat(simd, 1.0) - noise / load(simd, &self.bands, at).max(noise);
            store((wiener * gate).max(least), &mut self.bands, at);
        }
        for (&band, at) in self.bands.iter().zip(vectors(gains.len())) {
            store(splat(simd, band), gains, at);
        }
    }
}
