//! Finds the bands in which the sound has not changed for seconds, which no voice manages.
//!
//! It needs no training, so it removes steady sound of any kind, whatever a network makes of it.

use super::bands;
use crate::dsp::lpc::MAX_BINS;
use crate::dsp::simd::*;
use crate::dsp::stft::SILENCE_POWER;
use crate::dsp::warm_rate;

/// Power is smoothed over 100 ms, which evens out the pulses of a buzz and leaves syllables.
const SMOOTHING_RATE: f32 = 0.1;
/// Its extremes are kept for 3.5 to 4 s, longer than most sung notes, in blocks.
const BLOCKS: usize = 8;
const BLOCK_FRAMES: u32 = 50;
/// A band is steady while they lie within 6 dB.
const MAX_RANGE: f32 = 4.0;
/// A single frame that lies 6 dB over the maximum ends that at once.
const MAX_BURST: f32 = 4.0;
/// Steady bands are closed only where they hold this share of the power. Otherwise they may well
/// hold the weak parts of a talker who is heard in the others.
const MIN_STEADY_SHARE: f32 = 0.9;
/// A voice is ruled out where the other bands hold less than this share.
const MIN_VOICE_SHARE: f32 = 1e-3;
/// A band closes by 1 dB in each frame, down to -80 dB.
const CLOSING: f32 = 0.9;
const CLOSED: f32 = 1e-4;

/// Each lane is a group of four of the [`bands`].
#[derive(Clone, Default)]
pub struct Steadiness {
    smoothed: Aligned<LANES>,
    minima: [Aligned<LANES>; BLOCKS],
    maxima: [Aligned<LANES>; BLOCKS],
    /// Gains from [`CLOSED`] to 1.
    gates: Aligned<LANES>,
    frames: u32,
    /// Counts round the blocks.
    position: u32,
    may_be_voice: bool,
    /// Of the latest frame's power.
    closed_share: f32,
}

impl Steadiness {
    /// Takes the next frame's `power`. Returns each group's range, and its height over its minimum, in logs.
    #[inline(always)]
    pub fn update<S: Simd>(&mut self, simd: S, power: &[f32; MAX_BINS]) -> [V<S>; 2] {
        let power = bands::pool_groups(simd, power);
        let power = power + power.reduce_sum().mul_add(1e-8, SILENCE_POWER);
        self.frames = self.frames.saturating_add(1);
        let smoothed = lerp(load(simd, &*self.smoothed, 0), power, warm_rate(self.frames, SMOOTHING_RATE));
        store(smoothed, &mut *self.smoothed, 0);

        let (block, blocks) = ((self.position / BLOCK_FRAMES) as usize, self.frames.div_ceil(BLOCK_FRAMES) as usize);
        let (mut low, mut high) = (smoothed, smoothed);
        if !self.position.is_multiple_of(BLOCK_FRAMES) {
            (low, high) = (low.min(load(simd, &*self.minima[block], 0)), high.max(load(simd, &*self.maxima[block], 0)));
        }
        store(low, &mut *self.minima[block], 0);
        store(high, &mut *self.maxima[block], 0);
        self.position = (self.position + 1) % (BLOCK_FRAMES * BLOCKS as u32);
        for (minimum, maximum) in self.minima.iter().zip(&self.maxima).take(blocks) {
            (low, high) = (low.min(load(simd, &**minimum, 0)), high.max(load(simd, &**maximum, 0)));
        }

        let is_steady = high.simd_lt(low * MAX_RANGE) & power.simd_lt(high * MAX_BURST);
        let widths = bands::group_widths(simd);
        let weights = high.max(power) * widths;
        let unsteady_share = is_steady.select(splat(simd, 0.0), weights).reduce_sum() / weights.reduce_sum();
        let (open, is_full) = (splat(simd, 1.0), blocks >= BLOCKS);
        let gates = if is_full && unsteady_share < 1.0 - MIN_STEADY_SHARE {
            is_steady.select((load(simd, &*self.gates, 0) * CLOSING).max(CLOSED), open)
        } else {
            open
        };
        store(gates, &mut *self.gates, 0);
        self.closed_share = (power * widths * (open - gates)).reduce_sum() / (power * widths).reduce_sum();
        self.may_be_voice = !is_full || unsteady_share >= MIN_VOICE_SHARE;
        [ln(high / low), ln(power / low)]
    }

    /// The share of the latest frame's power that is steady sound, and so noise.
    pub fn closed_share(&self) -> f32 {
        self.closed_share
    }

    /// Holds `gains` down in the steady bands, and returns what is left of the probability of `voice`.
    #[inline(always)]
    pub fn gate<S: Simd>(&self, simd: S, gains: &mut [f32; MAX_BINS], voice: f32) -> f32 {
        for (gate, at) in bands::spread_groups(load(simd, &*self.gates, 0)).into_iter().zip(vectors(MAX_BINS)) {
            store(load(simd, gains, at).min(gate), gains, at);
        }
        if self.may_be_voice { voice } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The gains that are left of 1 and the probability left of 1, after `frames` with this `power`.
    fn feed(steadiness: &mut Steadiness, frames: usize, power: impl Fn(usize, usize) -> f32) -> ([f32; MAX_BINS], f32) {
        let mut gains = [1.0; MAX_BINS];
        dispatch!(Level::new(), simd => {
            for frame in 0..frames {
                steadiness.update(simd, &std::array::from_fn(|bin| power(frame, bin)));
            }
            let voice = steadiness.gate(simd, &mut gains, 1.0);
            (gains, voice)
        })
    }

    #[test]
    fn a_pulsing_buzz_is_closed_after_four_seconds_and_a_word_opens_its_bands_at_once() {
        let (mut steadiness, buzz) =
            (Steadiness::default(), |frame, bin| (1 + frame % 2 * 9) as f32 / (1 + bin) as f32);
        assert_eq!(feed(&mut steadiness, 300, buzz), ([1.0; MAX_BINS], 1.0));
        let (gains, voice) = feed(&mut steadiness, 200, buzz);
        assert!(gains.iter().all(|&gain| gain < 1e-3) && voice == 0.0);
        let (gains, voice) = feed(&mut steadiness, 1, |frame, bin| buzz(frame, bin) + f32::from(bin == 100) * 16.0);
        assert!(gains[100] == 1.0 && voice == 1.0);
    }

    #[test]
    fn steady_bands_beside_a_talker_stay_open() {
        let talk = |frame: usize, bin| if bin < 20 && frame % 40 < 15 { 10.0 } else { 1.0 };
        assert_eq!(feed(&mut Steadiness::default(), 1000, talk), ([1.0; MAX_BINS], 1.0));
    }
}
