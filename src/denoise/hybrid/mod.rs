//! `method=hybrid`: LSF and spectral noise tracking steer a small recurrent gain network.

use once_cell::sync::Lazy;

use super::learned::inputs::{Cues, INPUTS, VERSION};
use super::learned::mask::Trims;
use super::learned::trunk::{State, Trunk, Verdict};
use super::learned::{Learned, Network};
use crate::dsp::layers::squash;
use crate::dsp::lpc::MAX_BINS;
use crate::dsp::simd::*;
use crate::dsp::weights::Weights;

pub const CELLS: usize = 96;

pub type Hybrid = Learned<HybridNetwork, 0>;

fn weights() -> Weights<'static> {
    Weights::new(include_bytes!("weights.safetensors"), VERSION)
}

type Layers = Trunk<CELLS, { 2 * CELLS }, { 3 * CELLS }>;

static LAYERS: Lazy<Layers> = Lazy::new(|| Trunk::new(&weights()));

/// A trunk and nothing more.
#[derive(Clone)]
pub struct HybridNetwork {
    layers: &'static Layers,
    state: State<CELLS, { 2 * CELLS }>,
}

impl Default for HybridNetwork {
    fn default() -> Self {
        Self { layers: &LAYERS, state: State::default() }
    }
}

impl Network<0> for HybridNetwork {
    type Ear = ();

    #[inline(always)]
    fn step<S: Simd>(
        &mut self,
        simd: S,
        inputs: &[f32; INPUTS],
        cues: Cues,
        _: &(),
        gains: &mut [f32; MAX_BINS],
    ) -> (Verdict, Trims<0>) {
        let embedded = self.layers.embedding.forward(simd, inputs);
        let verdict = self.layers.step(simd, &mut self.state, (inputs, embedded), cues, gains);
        squash(simd, gains);
        (verdict, Trims::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_trainer() {
        crate::denoise::learned::assert_matches_the_trainer::<HybridNetwork, 0>(&(), &weights());
    }
}
