//! The meter's network. `tools/training/meter_network.py` is its twin.
//!
//! One GRU says how far each group's power can be trusted to be noise, which weighs it in running means. Another
//! compares the frame with those, and says how much noise is heard, and how much of each mean lies hidden.

use once_cell::sync::Lazy;

use super::{INPUTS, VERSION};
use crate::dsp::layers::{Dense, Gru, added, relu};
use crate::dsp::simd::*;
use crate::dsp::weights::Weights;

pub const CELLS: usize = 64;
/// The means forget in 0.4 s and in 4 s.
pub const KEPT: [f32; MEANS] = [0.975, 0.9975];
const MEANS: usize = 2;
/// Keeps the means' weights clear of zero.
pub const LEAST_TRUST: f32 = 1e-6;
/// The outputs times this are logs, and are held within the limit.
pub const LOG_SCALE: f32 = 3.0;
pub const LOG_LIMIT: f32 = 20.0;
/// For each mean, the power over it and its weight.
const COMPARISONS: usize = 2 * MEANS * LANES;
/// The odds that the power is noise, a factor for each mean, and padding.
pub const OUTPUTS: usize = 4 * LANES;

struct Layers {
    embedding: Dense<INPUTS, CELLS>,
    first: Gru<CELLS, CELLS, { 3 * CELLS }>,
    trust: Dense<CELLS, { MEANS * LANES }>,
    comparison: Dense<COMPARISONS, CELLS>,
    second: Gru<CELLS, CELLS, { 3 * CELLS }>,
    output: Dense<{ 2 * CELLS }, OUTPUTS>,
}

fn weights() -> Weights<'static> {
    Weights::new(include_bytes!("weights.safetensors"), VERSION)
}

static LAYERS: Lazy<Layers> = Lazy::new(|| {
    let weights = weights();
    Layers {
        embedding: weights.dense("embedding"),
        first: weights.gru("first"),
        trust: weights.dense("trust"),
        comparison: weights.dense("comparison"),
        second: weights.gru("second"),
        output: weights.dense("output"),
    }
});

/// A weighted mean of each group's power.
#[derive(Default)]
struct Mean {
    power: Aligned<LANES>,
    weight: Aligned<LANES>,
}

pub struct MeterNetwork {
    layers: &'static Layers,
    /// The first and the second GRU's cells.
    state: Aligned<{ 2 * CELLS }>,
    means: [Mean; MEANS],
}

impl Default for MeterNetwork {
    fn default() -> Self {
        Self { layers: &LAYERS, state: Aligned::default(), means: Default::default() }
    }
}

impl MeterNetwork {
    /// The share of noise in each group's `power`, which is above zero.
    #[simd]
    pub fn step<S: Simd>(&mut self, simd: S, inputs: &[f32; INPUTS], power: V<S>) -> V<S> {
        let ([first, second], layers) = (self.state.as_chunks_mut().0, self.layers) else { unreachable!() };
        layers.first.step(simd, &relu(simd, layers.embedding.forward(simd, inputs)), first);
        let trusts = layers.trust.forward(simd, first);

        let (mut rises, mut comparisons) = ([power; MEANS], Aligned::<COMPARISONS>::default());
        for (n, mean) in self.means.iter_mut().enumerate() {
            let trust = sigmoid(load(simd, &*trusts, n * LANES) * LOG_SCALE) + LEAST_TRUST;
            let before = load(simd, &*mean.weight, 0) * KEPT[n];
            let weight = before + trust;
            let level = load(simd, &*mean.power, 0).mul_add(before / weight, power * (trust / weight));
            store(weight, &mut *mean.weight, 0);
            store(level, &mut *mean.power, 0);
            rises[n] = ln(power / level);
            store(rises[n] * 0.3, &mut *comparisons, n * LANES);
            store(ln(weight) * 0.3, &mut *comparisons, (MEANS + n) * LANES);
        }
        layers.second.step(simd, &added(relu(simd, layers.comparison.forward(simd, &comparisons)), first), second);

        let outputs = layers.output.forward(simd, &self.state);
        let mut odds = splat(simd, 0.0);
        for (rise, at) in [splat(simd, 0.0), rises[0], rises[1]].into_iter().zip(vectors(OUTPUTS)) {
            odds += exp((load(simd, &*outputs, at) * LOG_SCALE - rise).max(-LOG_LIMIT).min(LOG_LIMIT));
        }
        odds / (odds + 1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsp::weights::probe;

    #[test]
    fn matches_the_trainer() {
        for level in levels() {
            let (mut network, mut logs) = (MeterNetwork::default(), [0.0; LANES]);
            for frame in 0..20 {
                let (inputs, powers) = (probe::inputs(frame), probe::inputs::<LANES>(frame).map(f32::exp));
                logs = dispatch!(level, simd => ln(network.step(simd, &inputs, load(simd, &powers, 0))).to_array());
            }
            probe::assert_matches(&logs.map(|log| log / LOG_SCALE), &weights());
        }
    }
}
