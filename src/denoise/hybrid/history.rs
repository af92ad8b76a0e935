//! Compares each bin with its own past, of which a room's reverberation is a fading copy.

use crate::dsp::lpc::MAX_BINS;
use crate::dsp::simd::*;
use crate::dsp::warm_rate;

/// The past is averaged over about 30 ms, and over 400 ms.
const RATES: [f32; 2] = [0.3, 0.025];
pub const HISTORY_CUES: usize = RATES.len();

#[derive(Default)]
pub struct History {
    /// The previous frame overlaps this one, so it waits here for a frame before it counts as past.
    previous: Aligned<MAX_BINS>,
    means: [Aligned<MAX_BINS>; HISTORY_CUES],
    frames: u32,
}

impl History {
    /// Takes the next frame's `floored` power, and sets `cues` to its log over each mean.
    #[inline(always)]
    pub fn update<S: Simd>(
        &mut self,
        simd: S,
        floored: &Aligned<MAX_BINS>,
        cues: &mut [Aligned<MAX_BINS>; HISTORY_CUES],
    ) {
        if self.frames == 0 {
            (self.previous, self.means) = (floored.clone(), [floored.clone(), floored.clone()]);
        }
        self.frames = self.frames.saturating_add(1);
        for ((means, cue), rate) in self.means.iter_mut().zip(cues).zip(RATES) {
            let rate = warm_rate(self.frames, rate);
            for at in vectors(MAX_BINS) {
                let mean = load(simd, &**means, at);
                store(ln((load(simd, &**floored, at) / mean).max(1e-3).min(100.0)).mul_add(0.4, 0.3), &mut **cue, at);
                store(load(simd, &*self.previous, at).mul_add(rate, mean * (1.0 - rate)), &mut **means, at);
            }
        }
        self.previous.clone_from(floored);
    }
}
