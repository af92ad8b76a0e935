//! The decay network. `tools/training/t60_network.py` is its twin.
//!
//! One GRU follows each octave, and another the whole sound. Each gives weighted clues. Their running
//! sums are all that the second half of the network needs, which makes the estimator a streaming one.

use once_cell::sync::Lazy;

use super::inputs::{INPUTS, SETS, VERSION};
use crate::dsp::layers::{Dense, Gru, added, joined, relu};
use crate::dsp::simd::*;
use crate::dsp::weights::Weights;
use crate::t60::estimate::Figure;
use crate::t60::features::{OCTAVE_INPUTS, OCTAVES};
use crate::t60::listener::{CELLS, CONTEXT, Listener, OctaveStates};

/// The octaves' cells hear every frame. All that reads them weighs only one frame in so many.
pub const STRIDE_FRAMES: usize = 2;
pub const CLUES: usize = 32;
pub const SUMMARY: usize = 32;
pub const HIDDEN: usize = 192;
/// For each octave and then the whole: its weighted clues, then their weights.
pub const EVIDENCE: usize = (OCTAVES + 1) * 2 * CLUES;

/// The logs of T60 (fullband, each octave and the middle), then C50, the DRR and the STI.
pub const FIGURES: usize = TIMES + 3;
pub const TIMES: usize = OCTAVES + 2;
/// A figure is its centre plus its scale times an output.
pub const CENTRES: [f32; FIGURES] = [-0.6, -0.6, -0.6, -0.6, -0.6, -0.6, -0.6, -0.6, -0.6, 8.0, 0.0, 0.8];
pub const SCALES: [f32; FIGURES] = [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 12.0, 14.0, 0.2];
/// A vector each for the figures, the logs of their intervals' reach down and up, and the logit of a voice.
pub const OUTPUTS: usize = 4 * LANES;

struct Layers {
    listener: Listener<{ SETS * OCTAVE_INPUTS }, INPUTS>,
    whole: Gru<{ 2 * CONTEXT }, CELLS, { 3 * CELLS }>,
    speech: Dense<{ CONTEXT + CELLS }, { 2 * LANES }>,
    clues: Dense<CELLS, { 2 * CLUES }>,
    /// Added to every octave's clues, so that what the whole sound shows can weight them.
    steer: Dense<CELLS, { 2 * CLUES }>,
    whole_clues: Dense<CELLS, { 2 * CLUES }>,
    summary: Dense<{ 2 * CLUES }, SUMMARY>,
    hidden: Dense<{ OCTAVES * SUMMARY + LANES + 2 * CLUES }, HIDDEN>,
    deeper: Dense<HIDDEN, HIDDEN>,
    output: Dense<{ 2 * HIDDEN }, OUTPUTS>,
}

fn weights() -> Weights<'static> {
    Weights::new(include_bytes!("weights.safetensors"), VERSION)
}

static LAYERS: Lazy<Layers> = Lazy::new(|| {
    let weights = weights();
    Layers {
        listener: Listener::new(&weights),
        whole: weights.gru("whole"),
        speech: weights.dense("speech"),
        clues: weights.dense("clues"),
        steer: weights.dense("steer"),
        whole_clues: weights.dense("whole_clues"),
        summary: weights.dense("summary"),
        hidden: weights.dense("hidden"),
        deeper: weights.dense("deeper"),
        output: weights.dense("output"),
    }
});

/// What the evidence says.
pub struct Conclusion {
    /// In the order and the units of [`FIGURES`].
    pub figures: [Figure; FIGURES],
    /// The probability that the evidence came from a human voice.
    pub voice: f32,
}

pub struct DecayNetwork {
    layers: &'static Layers,
    octaves: OctaveStates,
    whole: Aligned<CELLS>,
    /// As of the latest frame that was weighed.
    speech: f32,
    frames_since_weighed: usize,
}

impl Default for DecayNetwork {
    fn default() -> Self {
        let (octaves, whole, speech) = Default::default();
        Self { layers: &LAYERS, octaves, whole, speech, frames_since_weighed: STRIDE_FRAMES - 1 }
    }
}

impl DecayNetwork {
    /// Takes the next frame, and returns the probability that speech or its decay is going on.
    #[simd]
    pub fn listen<S: Simd>(&mut self, simd: S, inputs: &[f32; INPUTS]) -> f32 {
        let layers = self.layers;
        let context = layers.listener.step(simd, inputs, &mut self.octaves);
        self.frames_since_weighed = (self.frames_since_weighed + 1) % STRIDE_FRAMES;
        if self.frames_since_weighed == 0 {
            let detected = layers.listener.detect(simd, &self.octaves);
            layers.whole.step(simd, &joined([&*detected, &*context]), &mut self.whole);
            let speech = layers.speech.forward(simd, &joined([&*detected, &*self.whole]));
            self.speech = sigmoid(load(simd, &*speech, 0))[0];
        }
        self.speech
    }

    /// Adds the latest frame's clues to `evidence`, if it was weighed.
    #[simd]
    pub fn gather<S: Simd>(&self, simd: S, evidence: &mut [f32; EVIDENCE]) {
        if self.frames_since_weighed > 0 {
            return;
        }
        let [octaves @ .., whole] = evidence.as_chunks_mut().0 else { unreachable!() };
        let steer = self.layers.steer.forward(simd, &self.whole);
        let clues: [_; OCTAVES] = self.layers.clues.forward_each(simd, bytemuck::cast_ref(&self.octaves.0));
        for (clues, evidence) in clues.into_iter().zip(octaves) {
            add_clues(simd, &added(clues, &steer), evidence);
        }
        add_clues(simd, &self.layers.whole_clues.forward(simd, &self.whole), whole);
    }

    /// What the `evidence` of this many `frames` says.
    #[simd]
    pub fn conclude<S: Simd>(&self, simd: S, evidence: &[f32; EVIDENCE], frames: f32) -> Conclusion {
        let (layers, log_frames) = (self.layers, (frames + 10.0).ln());
        let [octaves @ .., whole] = evidence.as_chunks().0 else { unreachable!() };
        let mut summaries = Aligned::<{ OCTAVES * SUMMARY }>::default();
        for (evidence, summary) in octaves.iter().zip(summaries.as_chunks_mut().0) {
            *summary = relu(simd, layers.summary.forward(simd, &pooled(simd, evidence, log_frames))).0;
        }
        let all = joined([&*summaries, &[0.25 * (log_frames - 5.0); LANES], &*pooled(simd, whole, log_frames)]);
        let hidden = relu(simd, layers.hidden.forward(simd, &all));
        let deeper = relu(simd, layers.deeper.forward(simd, &hidden));
        let outputs = layers.output.forward(simd, &joined([&*hidden, &*deeper]));

        let [down, up] = [1, 2].map(|row| exp(load(simd, &*outputs, row * LANES) - 1.0));
        let figure = |n: usize| Figure {
            value: outputs[n].into(),
            low: (outputs[n] - down[n]).into(),
            high: (outputs[n] + up[n]).into(),
        };
        Conclusion {
            figures: std::array::from_fn(|n| figure(n).map(|x| f64::from(CENTRES[n]) + f64::from(SCALES[n]) * x)),
            voice: sigmoid(load(simd, &*outputs, 3 * LANES))[0],
        }
    }
}

#[inline(always)]
fn add_clues<S: Simd>(simd: S, clues: &[f32; 2 * CLUES], evidence: &mut [f32; 2 * CLUES]) {
    for at in vectors(CLUES) {
        let weight = sigmoid(load(simd, clues, CLUES + at) - 2.0) * STRIDE_FRAMES as f32;
        store(load(simd, clues, at).mul_add(weight, load(simd, evidence, at)), evidence, at);
        store(load(simd, evidence, CLUES + at) + weight, evidence, CLUES + at);
    }
}

/// Each clue's weighted mean, then the log of its share of the frames.
#[inline(always)]
fn pooled<S: Simd>(simd: S, evidence: &[f32; 2 * CLUES], log_frames: f32) -> Aligned<{ 2 * CLUES }> {
    let mut pooled = Aligned::default();
    for at in vectors(CLUES) {
        let weight = load(simd, evidence, CLUES + at) + 1.0;
        store(load(simd, evidence, at) / weight, &mut *pooled, at);
        store((ln(weight) - log_frames).mul_add(0.7, 1.5), &mut *pooled, CLUES + at);
    }
    pooled
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsp::weights::probe;

    #[test]
    fn matches_the_trainer() {
        for level in levels() {
            let (mut network, mut evidence, mut speech) = (DecayNetwork::default(), [0.0; EVIDENCE], 0.0);
            let conclusion = dispatch!(level, simd => {
                for frame in 0..20 {
                    speech = network.listen(simd, &probe::inputs(frame));
                    network.gather(simd, &mut evidence);
                }
                network.conclude(simd, &evidence, 20.0)
            });
            let mut outputs = vec![speech, conclusion.voice];
            for ((figure, centre), scale) in conclusion.figures.into_iter().zip(CENTRES).zip(SCALES) {
                let [value, low, high] = [figure.value, figure.low, figure.high].map(|x| (x as f32 - centre) / scale);
                outputs.extend([value, (value - low).ln(), (high - value).ln()]);
            }
            probe::assert_matches(&outputs, &weights());
        }
    }
}
