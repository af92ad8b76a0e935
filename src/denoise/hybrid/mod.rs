//! `method=hybrid`: LSF and spectral noise tracking steer a small recurrent gain network.

mod history;
pub mod inputs;
pub mod network;

use super::method::{Enhancer, Findings, Request};
use super::parts::high_band::Bins;
use super::synthesis::Windows;
use crate::dsp::simd::*;
use crate::dsp::stft::{Spectrum, Stft, Window, apply_gains};
use inputs::Inputs;
use network::GainNetwork;

/// Weighting a windowed spectrum resolves harmonics.
pub const WINDOWS: Windows = Windows { analysis: Window::Sine, fade: Window::Hann };

pub struct Hybrid {
    bins: Bins,
    inputs: Inputs,
    network: GainNetwork,
}

impl Hybrid {
    pub fn new(hop: usize) -> Self {
        Self { bins: Bins::new(hop), inputs: Inputs::default(), network: GainNetwork::default() }
    }
}

impl Enhancer for Hybrid {
    fn windows(&self) -> Windows {
        WINDOWS
    }

    fn reset(&mut self) {
        self.bins.reset();
        self.inputs.reset();
        self.network = GainNetwork::default();
    }

    fn process(&mut self, level: Level, stft: &mut Stft, spectra: &mut [Spectrum], request: Request) -> Findings {
        dispatch!(level, simd => {
            stft.power(simd, spectra, &mut self.bins.power);
            let (power, gains) = self.bins.low_band();
            let (inputs, cues) = self.inputs.update(simd, power, request);
            let verdict = self.network.step(simd, inputs, cues, gains);
            let voice_probability = self.inputs.steadiness.gate(simd, gains, verdict.voice);
            self.bins.extend(simd);
            self.bins.gains.iter_mut().for_each(|gain| *gain = request.floor + (1.0 - request.floor) * *gain);
            for spectrum in spectra {
                apply_gains(simd, &self.bins.gains, &mut spectrum.bins);
            }
            let mut found = Findings { voice_probability, ..Findings::default() };
            if request.wants_levels {
                found.input_power = sum(simd, &self.bins.power);
                let low_power = sum(simd, self.bins.low_band().0);
                let share = verdict.noise_share.max(self.inputs.steadiness.closed_share());
                found.noise_power = share * low_power + self.bins.high_noise_power(simd);
            }
            found
        })
    }
}
