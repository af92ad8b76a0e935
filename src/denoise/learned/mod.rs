//! All that stands round a gain network: its inputs, the rules that overrule it, and the levels.

mod floor;
mod history;
pub mod inputs;
pub mod mask;
mod pauses;
pub mod trunk;

use super::method::{Enhancer, Findings, Request};
use super::parts::high_band::Bins;
use super::synthesis::Windows;
use crate::dsp::lpc::MAX_BINS;
use crate::dsp::simd::*;
use crate::dsp::stft::{Spectrum, Stft, Window, apply_gains};
use floor::Floor;
use inputs::{Cues, INPUTS, Inputs, STEERING, steering};
use mask::Trims;
use pauses::Pauses;
use trunk::Verdict;

/// Weighting a windowed spectrum resolves harmonics.
pub const WINDOWS: Windows = Windows { analysis: Window::Sine, fade: Window::Hann };

/// What a network follows in the spectra, beside the [`Inputs`] that all have.
pub trait Ear: Send {
    fn new(channels: usize) -> Self;

    fn reset(&mut self);

    fn hear<S: Simd>(&mut self, simd: S, spectra: &[Spectrum], inputs: &[f32; INPUTS]);
}

impl Ear for () {
    fn new(_: usize) {}

    fn reset(&mut self) {}

    fn hear<S: Simd>(&mut self, _: S, _: &[Spectrum], _: &[f32; INPUTS]) {}
}

/// A gain network with its state, which also trims the lowest `TRIMMED` bins.
pub trait Network<const TRIMMED: usize>: Clone + Default + Send {
    type Ear: Ear;

    /// Sets `gains` from 0 to 1.
    fn step<S: Simd>(
        &mut self,
        simd: S,
        inputs: &[f32; INPUTS],
        cues: Cues,
        ear: &Self::Ear,
        gains: &mut [f32; MAX_BINS],
    ) -> (Verdict, Trims<TRIMMED>);
}

pub struct Learned<N: Network<TRIMMED>, const TRIMMED: usize> {
    bins: Bins,
    inputs: Inputs,
    ear: N::Ear,
    network: N,
    /// The network either keeps a room or removes it. For a `dereverb` between, this copy keeps it, and the two
    /// results are mixed.
    keeper: Option<N>,
    pauses: Pauses,
    floor: Floor,
}

impl<N: Network<TRIMMED>, const TRIMMED: usize> Learned<N, TRIMMED> {
    pub fn new(hop: usize, channels: usize) -> Self {
        Self {
            bins: Bins::new(hop),
            inputs: Inputs::default(),
            ear: Ear::new(channels),
            network: N::default(),
            keeper: None,
            pauses: Pauses::default(),
            floor: Floor::default(),
        }
    }
}

impl<N: Network<TRIMMED>, const TRIMMED: usize> Enhancer for Learned<N, TRIMMED> {
    fn windows(&self) -> Windows {
        WINDOWS
    }

    fn reset(&mut self) {
        self.bins.reset();
        self.inputs.reset();
        self.ear.reset();
        (self.network, self.keeper, self.pauses, self.floor) = Default::default();
    }

    fn process(&mut self, level: Level, stft: &mut Stft, spectra: &mut [Spectrum], request: Request) -> Findings {
        dispatch!(level, simd => {
            stft.power(simd, spectra, &mut self.bins.power);
            let (power, gains) = self.bins.low_band();
            let (inputs, cues) = self.inputs.update(simd, power, Request { dereverb: request.dereverb.ceil(), ..request });
            self.ear.hear(simd, spectra, inputs);
            if request.dereverb.fract() == 0.0 {
                self.keeper = None;
            } else if self.keeper.is_none() {
                self.keeper = Some(self.network.clone());
            }
            let (verdict, mut trims) = self.network.step(simd, inputs, cues, &self.ear, gains);
            if let Some(keeper) = &mut self.keeper {
                let (mut inputs, mut kept) = (*inputs, *gains);
                inputs[STEERING..][..2].copy_from_slice(&steering(request.attenuation_db, 0.0));
                let (_, kept_trims) = keeper.step(simd, &inputs, cues, &self.ear, &mut kept);
                mask::mix((gains, &mut trims), (&kept, &kept_trims), request.dereverb);
            }
            let voice_probability = self.inputs.steadiness.gate(simd, gains, verdict.voice);
            self.bins.extend(simd, voice_probability);
            self.floor.map(&mut self.bins.gains, request, voice_probability);
            for spectrum in spectra {
                let (low, high) = spectrum.bins.split_at_mut(TRIMMED);
                trims.apply(simd, &self.bins.gains, request.floor, low);
                apply_gains(simd, &self.bins.gains[TRIMMED..], high);
            }
            let mut found = Findings { voice_probability, ..Findings::default() };
            if request.wants_levels {
                found.input_power = sum(simd, &self.bins.power);
                let low_power = sum(simd, self.bins.low_band().0);
                let share = verdict.noise_share.max(self.inputs.steadiness.closed_share());
                let estimate = share * low_power + self.bins.high_noise_power(simd);
                found.noise_power = self.pauses.corrected(estimate, found.input_power, voice_probability);
            }
            found
        })
    }
}

/// Runs a network on the trainer's fixed inputs, of which `ear` holds its own.
#[cfg(test)]
pub fn assert_matches_the_trainer<N: Network<TRIMMED>, const TRIMMED: usize>(
    ear: &N::Ear,
    weights: &crate::dsp::weights::Weights,
) {
    use crate::dsp::weights::probe;
    for level in levels() {
        let (mut network, mut gains, cues) = (N::default(), [0.0; MAX_BINS], std::array::from_fn(probe::inputs));
        let step =
            |n| dispatch!(level, simd => network.step(simd, &probe::inputs(n), cues.each_ref(), ear, &mut gains));
        let (verdict, trims) = (0..20).map(step).fold(Default::default(), |_, latest| latest);
        let outputs = [&gains[..], &[verdict.voice, verdict.noise_share], &*trims.re, &*trims.im];
        probe::assert_matches(&outputs.concat(), weights);
    }
}
