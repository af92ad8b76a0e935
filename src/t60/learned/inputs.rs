//! All that the decay network is told of a frame.

use super::pulses::pulses;
use super::tails::Tails;
use crate::dsp::layers::joined;
use crate::dsp::simd::*;
use crate::t60::features::{self, FeatureExtractor};

/// Weights name the version that they were trained on. Raise it with any change to what an input means.
pub const VERSION: u32 = features::VERSION + 2;
/// The features, the pulses and the tails, each laid out octave by octave.
pub const SETS: usize = 3;
pub const INPUTS: usize = SETS * features::INPUTS;

#[derive(Default)]
pub struct Inputs {
    tails: Tails,
}

impl Inputs {
    /// Takes the latest frame of `extractor`.
    #[inline(always)]
    pub fn update<S: Simd>(&mut self, simd: S, extractor: &FeatureExtractor) -> Aligned<INPUTS> {
        let tails = self.tails.update(simd, extractor.magnitudes(), extractor.noise());
        joined([&**extractor.features(), &*pulses(simd, extractor), &*tails])
    }
}
