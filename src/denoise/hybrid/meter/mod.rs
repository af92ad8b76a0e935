//! Finds how much of a frame's power is noise, with a small network that runs only when that is asked for.
//!
//! A talker can be 10,000 times as strong as the noise, so one syllable that is taken for noise spoils the level of a
//! minute, and the noise under a word can only be inferred from the pauses. The gain network has no need to be so exact.

pub mod network;

use super::inputs::{INPUTS as GAIN_INPUTS, TEXTURES};
use super::network::Verdict;
use crate::denoise::parts::bands::{group_widths, pool_groups};
use crate::denoise::parts::features::{self, RISE, SCALARS};
use crate::dsp::lpc::MAX_BINS;
use crate::dsp::simd::*;
use crate::dsp::stft::floor_power;
use network::MeterNetwork;

/// Weights name the version that they were trained on.
pub const VERSION: u32 = features::VERSION + 1;
/// Each group's level and the share of it that the gains remove, and then some of the gain network's inputs.
pub const INPUTS: usize = SHARED + TEXTURES - SCALARS;
const SHARED: usize = 2 * LANES;
/// The gain network's verdict goes into two inputs that it leaves empty.
const VERDICT: usize = SHARED + RISE + 2 - SCALARS;

#[derive(Default)]
pub struct Meter {
    /// Of the latest frame: the network's inputs, and the power in each group of bands.
    pub inputs: Aligned<INPUTS>,
    pub powers: Aligned<LANES>,
    network: MeterNetwork,
}

impl Meter {
    /// Loads the weights, so that a meter can start in mid-stream without allocating.
    pub fn prepare() {
        Self::default();
    }

    /// The noise's power in the next frame, given its `power`, and what the gain network `heard` and made of it.
    #[simd]
    pub fn measure<S: Simd>(
        &mut self,
        simd: S,
        power: &[f32; MAX_BINS],
        heard: &[f32; GAIN_INPUTS],
        gains: &[f32; MAX_BINS],
        verdict: Verdict,
    ) -> f32 {
        let (mut floored, mut removed) = (Aligned::<MAX_BINS>::default(), Aligned::<MAX_BINS>::default());
        let total = floor_power(simd, power, &mut *floored);
        for at in vectors(MAX_BINS) {
            let cut = splat(simd, 1.0) - load(simd, gains, at);
            store(cut * cut * load(simd, &*floored, at), &mut *removed, at);
        }
        let means = pool_groups(simd, &*floored);
        let powers = means * group_widths(simd);
        store(powers, &mut *self.powers, 0);

        let inputs = &mut *self.inputs;
        store(ln(powers / total).mul_add(0.25, 1.2 + 0.6 * heard[RISE]), inputs, 0);
        store(ln(pool_groups(simd, &*removed) / means + 1e-4).mul_add(0.4, 1.2), inputs, LANES);
        inputs[SHARED..].copy_from_slice(&heard[SCALARS..TEXTURES]);
        let logit = |share: f32| 0.3 * ((share + 1e-5) / (1.00001 - share)).ln();
        inputs[VERDICT..][..2].copy_from_slice(&[verdict.voice, verdict.noise_share].map(logit));

        let shares = self.network.step(simd, inputs, powers);
        (shares * pool_groups(simd, power) * group_widths(simd)).reduce_sum()
    }
}
