//! `method=hybrid`: LSF and spectral noise tracking steer a small recurrent gain network.

mod bands;
pub mod features;
pub mod network;
mod pitch;

use crate::dsp::lpc::MAX_BINS;
use crate::dsp::simd::*;
use features::FeatureExtractor;
use network::GainNetwork;

#[derive(Default)]
pub struct Hybrid {
    features: FeatureExtractor,
    network: GainNetwork,
}

impl Hybrid {
    pub fn reset(&mut self) {
        self.features.reset();
        self.network = GainNetwork::default();
    }

    /// Sets `gains` for a frame's `power`, and returns the probability of voice.
    #[inline(always)]
    pub fn estimate<S: Simd>(&mut self, simd: S, power: &[f32; MAX_BINS], gains: &mut [f32; MAX_BINS]) -> f32 {
        self.network.step(simd, self.features.update(simd, power), gains)
    }
}
