//! Tells speech from other sound for the papers' methods, which have no detector of their own.
//!
//! Its weights are frozen, and no trainer writes them, so that these methods' figures never move.

use once_cell::sync::Lazy;

use crate::dsp::layers::Dense;
use crate::dsp::simd::*;
use crate::dsp::weights::Weights;
use crate::t60::features::{self, Features, INPUTS, OCTAVE_INPUTS};
use crate::t60::listener::{CONTEXT, Listener, OctaveStates};

struct Layers {
    listener: Listener<OCTAVE_INPUTS, INPUTS>,
    /// Only its first output is used.
    speech: Dense<CONTEXT, { 2 * LANES }>,
}

fn weights() -> Weights<'static> {
    Weights::new(include_bytes!("speech_detector.safetensors"), features::VERSION)
}

static LAYERS: Lazy<Layers> = Lazy::new(|| {
    let weights = weights();
    Layers { listener: Listener::new(&weights), speech: weights.dense("speech") }
});

pub struct SpeechDetector {
    layers: &'static Layers,
    states: OctaveStates,
}

impl Default for SpeechDetector {
    fn default() -> Self {
        Self { layers: &LAYERS, states: OctaveStates::default() }
    }
}

impl SpeechDetector {
    /// Takes the next frame, and returns the probability that speech or its decay is going on.
    #[simd]
    pub fn listen<S: Simd>(&mut self, simd: S, features: &Features) -> f32 {
        let Layers { listener, speech } = self.layers;
        listener.step(simd, features, &mut self.states);
        sigmoid(load(simd, &*speech.forward(simd, &listener.detect(simd, &self.states)), 0))[0]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsp::weights::probe;

    #[test]
    fn gives_what_it_gave_when_it_was_frozen() {
        let mut detector = SpeechDetector::default();
        let speech: Vec<f32> = (0..20)
            .map(|frame| dispatch!(Level::new(), simd => detector.listen(simd, &probe::inputs(frame))))
            .collect();
        probe::assert_matches(&speech, &weights());
    }
}
