//! `method=hybrid`: LSF and spectral noise tracking steer a small recurrent gain network.

mod floor;
mod history;
pub mod inputs;
pub mod meter;
pub mod network;
mod phases;

use super::method::{Enhancer, Findings, Request};
use super::parts::high_band::Bins;
use super::synthesis::Windows;
use crate::dsp::simd::*;
use crate::dsp::stft::{Spectrum, Stft, Window, apply_gains};
use floor::Floor;
use inputs::{Inputs, STEERING, steering};
use meter::Meter;
use network::GainNetwork;

/// Weighting a windowed spectrum resolves harmonics.
pub const WINDOWS: Windows = Windows { analysis: Window::Sine, fade: Window::Hann };

pub struct Hybrid {
    bins: Bins,
    inputs: Inputs,
    network: GainNetwork,
    /// The network either keeps a room or removes it. For a `dereverb` between, this copy keeps it, and the gains are mixed.
    keeper: Option<GainNetwork>,
    /// It starts afresh whenever the noise's power is asked for again.
    pub meter: Option<Meter>,
    floor: Floor,
}

impl Hybrid {
    pub fn new(hop: usize, channels: usize) -> Self {
        Meter::prepare();
        Self {
            bins: Bins::new(hop),
            inputs: Inputs::new(channels),
            network: GainNetwork::default(),
            keeper: None,
            meter: None,
            floor: Floor::default(),
        }
    }
}

impl Enhancer for Hybrid {
    fn windows(&self) -> Windows {
        WINDOWS
    }

    fn reset(&mut self) {
        self.bins.reset();
        self.inputs.reset();
        (self.network, self.keeper, self.meter, self.floor) = Default::default();
    }

    fn process(&mut self, level: Level, stft: &mut Stft, spectra: &mut [Spectrum], request: Request) -> Findings {
        dispatch!(level, simd => {
            stft.power(simd, spectra, &mut self.bins.power);
            let (power, gains) = self.bins.low_band();
            let whole = Request { dereverb: request.dereverb.ceil(), ..request };
            let (inputs, cues) = self.inputs.update(simd, spectra, power, whole);
            if request.dereverb.fract() == 0.0 {
                self.keeper = None;
            } else if self.keeper.is_none() {
                self.keeper = Some(self.network.clone());
            }
            let verdict = self.network.step(simd, inputs, cues, gains);
            if let Some(keeper) = &mut self.keeper {
                let (mut inputs, mut kept) = (*inputs, *gains);
                inputs[STEERING..][..2].copy_from_slice(&steering(request.attenuation_db, 0.0));
                keeper.step(simd, &inputs, cues, &mut kept);
                gains.iter_mut().zip(kept).for_each(|(gain, kept)| *gain = kept + request.dereverb * (*gain - kept));
            }
            if request.wants_noise_power != self.meter.is_some() {
                self.meter = request.wants_noise_power.then(Meter::default);
            }
            let noise_power = self.meter.as_mut().map(|meter| meter.measure(simd, power, inputs, gains, verdict));
            let voice_probability = self.inputs.steadiness.gate(simd, gains, verdict.voice);
            self.bins.extend(simd, voice_probability);
            self.floor.map(&mut self.bins.gains, request, voice_probability);
            for spectrum in spectra {
                apply_gains(simd, &self.bins.gains, &mut spectrum.bins);
            }
            let mut found = Findings { voice_probability, ..Findings::default() };
            if request.wants_levels {
                found.input_power = sum(simd, &self.bins.power);
            }
            if let Some(noise_power) = noise_power {
                let steady_power = self.inputs.steadiness.closed_share() * sum(simd, self.bins.low_band().0);
                found.noise_power = noise_power.max(steady_power) + self.bins.high_noise_power(simd);
            }
            found
        })
    }
}
