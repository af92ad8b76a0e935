//! `method=deep`: a wider trunk, and round it small layers that all groups of low bins share.
//!
//! `tools/training/gain_networks.py` has its twin.

pub mod relatives;

use once_cell::sync::Lazy;

use super::learned::inputs::{self, CUES, Cues, INPUTS};
use super::learned::mask::Trims;
use super::learned::trunk::{State, Trunk, Verdict};
use super::learned::{Learned, Network};
use crate::dsp::layers::{Dense, Gru, added, joined, relu, squash};
use crate::dsp::lpc::MAX_BINS;
use crate::dsp::simd::*;
use crate::dsp::weights::Weights;
use relatives::{DETAILS, LOW_BINS, RELATIVES, Relatives};

/// Weights name the version that they were trained on. Raise it with any change to the details.
pub const VERSION: u32 = inputs::VERSION + 100;
pub const CELLS: usize = 128;
pub const GROUP_BINS: usize = 8;
pub const GROUPS: usize = LOW_BINS / GROUP_BINS;
/// The width of the shared layers.
pub const GROUP_CELLS: usize = 64;
const ALL_GROUP_CELLS: usize = GROUPS * GROUP_CELLS;
/// For each bin: what is added to its logit, a complex trim, a complex weight for each relative, and one to spare.
pub const BIN_OUTPUTS: usize = 4 + 2 * RELATIVES;
/// A trim sums many outputs, so each counts this little.
pub const TRIM_SCALE: f32 = 0.25;

pub type Deep = Learned<DeepNetwork, LOW_BINS>;

struct Layers {
    encoder: Dense<{ (CUES + DETAILS) * GROUP_BINS }, GROUP_CELLS>,
    neighbours: Dense<{ 3 * GROUP_CELLS }, GROUP_CELLS>,
    /// What the groups tell the trunk, and below, what it tells each of them.
    reports: Dense<ALL_GROUP_CELLS, CELLS>,
    trunk: Trunk<CELLS, { 2 * CELLS }, { 3 * CELLS }>,
    replies: Dense<CELLS, ALL_GROUP_CELLS>,
    group: Gru<GROUP_CELLS, GROUP_CELLS, { 3 * GROUP_CELLS }>,
    decoder: Dense<GROUP_CELLS, GROUP_CELLS>,
    bins: Dense<GROUP_CELLS, { BIN_OUTPUTS * GROUP_BINS }>,
}

fn weights() -> Weights<'static> {
    Weights::new(include_bytes!("weights.safetensors"), VERSION)
}

static LAYERS: Lazy<Layers> = Lazy::new(|| {
    let weights = weights();
    Layers {
        encoder: weights.dense("encoder"),
        neighbours: weights.dense("neighbours"),
        reports: weights.dense("reports"),
        trunk: Trunk::new(&weights),
        replies: weights.dense("replies"),
        group: weights.gru("group"),
        decoder: weights.dense("decoder"),
        bins: weights.dense("bins"),
    }
});

#[derive(Clone)]
pub struct DeepNetwork {
    layers: &'static Layers,
    trunk: State<CELLS, { 2 * CELLS }>,
    groups: [Aligned<GROUP_CELLS>; GROUPS],
}

impl Default for DeepNetwork {
    fn default() -> Self {
        Self { layers: &LAYERS, trunk: State::default(), groups: Default::default() }
    }
}

impl Network<LOW_BINS> for DeepNetwork {
    type Ear = Relatives;

    /// Each layer does all groups in turn, while its weights are in the nearest cache.
    #[inline(always)]
    fn step<S: Simd>(
        &mut self,
        simd: S,
        inputs: &[f32; INPUTS],
        cues: Cues,
        ear: &Relatives,
        gains: &mut [f32; MAX_BINS],
    ) -> (Verdict, Trims<LOW_BINS>) {
        let layers = self.layers;
        let rows: [&[f32]; CUES + DETAILS] =
            std::array::from_fn(|n| if n < CUES { &cues[n][..LOW_BINS] } else { &ear.details[n - CUES][..] });
        // With an empty group at each end.
        let mut encoded = [[0.0; GROUP_CELLS]; GROUPS + 2];
        for group in 0..GROUPS {
            let heard = joined(std::array::from_fn::<_, { CUES + DETAILS }, _>(|n| {
                &rows[n][group * GROUP_BINS..][..GROUP_BINS]
            }));
            encoded[group + 1] = *relu(simd, layers.encoder.forward(simd, &heard));
        }
        let mut mixed = Aligned::<ALL_GROUP_CELLS>::default();
        for (mixed, three) in mixed.as_chunks_mut().0.iter_mut().zip(encoded.array_windows::<3>()) {
            let three = three.as_flattened().as_array().expect("three groups");
            *mixed = *relu(simd, layers.neighbours.forward(simd, three));
        }

        let embedded = added(layers.trunk.embedding.forward(simd, inputs), &layers.reports.forward(simd, &mixed));
        let verdict = layers.trunk.step(simd, &mut self.trunk, (inputs, embedded), cues, gains);
        let told = added(layers.replies.forward(simd, self.trunk.second_cells()), &mixed);
        let told = told.as_chunks().0;

        for (cells, told) in self.groups.iter_mut().zip(told) {
            layers.group.step(simd, told, cells);
        }
        let mut outputs: [Aligned<LOW_BINS>; BIN_OUTPUTS] = Default::default();
        for (group, (cells, told)) in self.groups.iter().zip(told).enumerate() {
            let decoded = relu(simd, added(layers.decoder.forward(simd, cells), told));
            for (row, part) in outputs.iter_mut().zip(layers.bins.forward(simd, &decoded).as_chunks().0) {
                row.as_chunks_mut::<GROUP_BINS>().0[group] = *part;
            }
        }

        let mut trims = Trims::<LOW_BINS>::default();
        for at in vectors(LOW_BINS) {
            store(load(simd, gains, at) + load(simd, &*outputs[0], at), gains, at);
            let (mut re, mut im) = (load(simd, &*outputs[1], at), load(simd, &*outputs[2], at));
            for part in (0..2 * RELATIVES).step_by(2) {
                let (a, b) = (load(simd, &*outputs[3 + part], at), load(simd, &*outputs[4 + part], at));
                let (c, d) = (load(simd, &*ear.details[part], at), load(simd, &*ear.details[part + 1], at));
                (re, im) = (re + a * c - b * d, im + a * d + b * c);
            }
            store(tanh(re * TRIM_SCALE), &mut *trims.re, at);
            store(tanh(im * TRIM_SCALE), &mut *trims.im, at);
        }
        squash(simd, gains);
        (verdict, trims)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::denoise::learned::{Ear, assert_matches_the_trainer};
    use crate::dsp::weights::probe;

    #[test]
    fn matches_the_trainer() {
        let mut ear = Relatives::new(1);
        ear.details = std::array::from_fn(probe::inputs);
        assert_matches_the_trainer::<DeepNetwork, LOW_BINS>(&ear, &weights());
    }
}
