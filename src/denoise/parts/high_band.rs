//! Gains above 8 kHz, where neither the LPC model nor the network reaches.
//!
//! A noise tracker follows each bin. Where it stands out from its neighbours there is a whine, which
//! is notched out for good. Speech has no harmonics to resolve up there, so the rest is weighed in
//! bands 800 Hz wide. The gain just under 8 kHz then gates them all, which removes the clicks and
//! clatter that the method has recognised.

use crate::denoise::HOP_S;
use crate::dsp::fft::padded_bins;
use crate::dsp::lpc::MAX_BINS;
use crate::dsp::noise::NoiseTracker;
use crate::dsp::simd::*;

/// The bins from 4.8 to 8 kHz set the gate.
const GATE_BINS: usize = 64;
/// The gate is fully open once their mean gain reaches this.
const OPEN_GAIN: f32 = 0.25;
/// With a voice this is enough, since a hiss may hide the voice there and hold those gains down.
const VOICED_OPEN_GAIN: f32 = 0.025;
/// With a voice, only whines are removed from this mean gain on.
const VOICED_WHOLE_GAIN: f32 = 0.13;
/// The neighbours of a whine are the bins this far to each side, clear of the window's main lobe.
const NEIGHBOUR_BINS: usize = 6;
/// The notch starts 6 dB above the stronger of them.
const WHINE_RATIO: f32 = 4.0;
/// Far under any floor, and keeps products clear of subnormals.
const MIN_GAIN: f32 = 1e-6;
/// Keeps the eighth power of the noise's share clear of them.
const MIN_SHARE: f32 = 0.01;
/// This many bands are weighed at once.
const RUN_BANDS: usize = LANES / 2;
/// The tracker starts this far under 8 kHz, so that every bin has its lower neighbour.
const FIRST_BIN: usize = MAX_BINS - LANES;

/// The power and the gain of every bin of a frame. A method finds the gains under 8 kHz, and
/// [`Self::extend`] the rest.
pub struct Bins {
    /// Both are padded to whole vectors, and to at least 8 kHz.
    pub power: Buffer<f32>,
    pub gains: Buffer<f32>,
    high_band: HighBand,
}

impl Bins {
    pub fn new(hop: usize) -> Self {
        let bins = padded_bins(hop).max(MAX_BINS);
        Self { power: buffer([], bins), gains: buffer(std::iter::repeat(1.0), bins), high_band: HighBand::new(hop) }
    }

    pub fn reset(&mut self) {
        self.high_band.noise.iter_mut().for_each(NoiseTracker::reset);
    }

    /// The power and the gains under 8 kHz.
    #[inline(always)]
    pub fn low_band(&mut self) -> (&[f32; MAX_BINS], &mut [f32; MAX_BINS]) {
        self.power.first_chunk().zip(self.gains.first_chunk_mut()).expect("padded to 8 kHz")
    }

    /// Sets the gains above 8 kHz, for a frame with this probability of `voice`.
    #[inline(always)]
    pub fn extend<S: Simd>(&mut self, simd: S, voice: f32) {
        let (low_gains, gains) = self.gains.split_first_chunk_mut().expect("padded to 8 kHz");
        self.high_band.estimate(simd, &self.power[FIRST_BIN..], low_gains, voice, gains);
    }

    /// The power of the steady noise above 8 kHz.
    #[inline(always)]
    pub fn high_noise_power<S: Simd>(&self, simd: S) -> f32 {
        self.high_band.noise.as_ref().map_or(0.0, |noise| sum(simd, &noise.power()[LANES..]) * NoiseTracker::BIAS)
    }
}

struct HighBand {
    /// Missing where the sample rate leaves no such band.
    noise: Option<NoiseTracker>,
}

impl HighBand {
    /// For frames with this `hop`, which is also the number of the top bin.
    fn new(hop: usize) -> Self {
        Self { noise: (hop > MAX_BINS).then(|| NoiseTracker::new(padded_bins(hop) - FIRST_BIN, HOP_S)) }
    }

    /// Sets the `gains` that follow `low_gains`, for the `power` from [`FIRST_BIN`] on.
    #[simd]
    fn estimate<S: Simd>(
        &mut self,
        simd: S,
        power: &[f32],
        low_gains: &[f32; MAX_BINS],
        voice: f32,
        gains: &mut [f32],
    ) {
        let Some(tracker) = &mut self.noise else {
            return gains.fill(low_gains[MAX_BINS - 1]);
        };
        let below = sum(simd, &low_gains[MAX_BINS - GATE_BINS..]) / GATE_BINS as f32;
        let openness = (below / (OPEN_GAIN + (VOICED_OPEN_GAIN - OPEN_GAIN) * voice)).min(1.0);
        let gate = openness * openness.sqrt();
        // Where much is kept below, even steady or hidden sound is wanted, as in music or a fricative.
        let least = (below / (1.0 + (VOICED_WHOLE_GAIN - 1.0) * voice)).min(1.0).powi(2);
        let noise = tracker.update(simd, power);
        // A vector of bins is a band. Each band's noise and power are summed in a lane of their own.
        for (run, gains) in gains.chunks_mut(RUN_BANDS * LANES).enumerate() {
            let mut sums = [splat(simd, 1.0); LANES];
            for (band, at) in vectors(gains.len()).enumerate() {
                let bin = (1 + run * RUN_BANDS) * LANES + at;
                // The top bins have only their lower neighbours.
                let above = if bin + LANES < noise.len() { bin + NEIGHBOUR_BINS } else { bin - NEIGHBOUR_BINS };
                let neighbours = load(simd, noise, bin - NEIGHBOUR_BINS).max(load(simd, noise, above));
                let own = load(simd, noise, bin);
                let notch = (neighbours * WHINE_RATIO / own).min(1.0).max(MIN_GAIN);
                (sums[band], sums[RUN_BANDS + band]) = (own * notch, load(simd, power, bin) * notch);
                store(notch, gains, at);
            }
            let sums = totals(sums);
            let (noise, heard) = (sums * NoiseTracker::BIAS, sums.shift_elements_left::<RUN_BANDS>(1.0));
            // Gentler than Wiener's gain, since fricatives stand little above a hiss.
            let mut share = (noise / heard).min(1.0).max(MIN_SHARE);
            for _ in 0..3 {
                share *= share;
            }
            let of_bands = share.mul_add(-gate, gate).max(least).to_array();
            for (gain, at) in of_bands.into_iter().zip(vectors(gains.len())) {
                store(load(simd, gains, at) * gain, gains, at);
            }
        }
    }
}
