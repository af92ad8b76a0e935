//! `method=hybrid`: LSF and spectral noise tracking steer a small recurrent gain network.

pub mod network;

use super::method::{Enhancer, Findings, Request};
use super::parts::features::FeatureExtractor;
use super::parts::high_band::Bins;
use super::parts::noise_level::NoiseLevel;
use super::synthesis::Windows;
use crate::dsp::simd::*;
use crate::dsp::stft::{Spectrum, Stft, Window, apply_gains};
use network::GainNetwork;

/// Weighting a windowed spectrum resolves harmonics.
pub const WINDOWS: Windows = Windows { analysis: Window::Sine, fade: Window::Hann };

pub struct Hybrid {
    bins: Bins,
    features: FeatureExtractor,
    network: GainNetwork,
    noise_level: NoiseLevel,
}

impl Hybrid {
    pub fn new(hop: usize) -> Self {
        let bins = Bins::new(hop);
        let noise_level = NoiseLevel::new(bins.power.len());
        Self { bins, features: FeatureExtractor::default(), network: GainNetwork::default(), noise_level }
    }
}

impl Enhancer for Hybrid {
    fn windows(&self) -> Windows {
        WINDOWS
    }

    fn reset(&mut self) {
        self.bins.reset();
        self.features.reset();
        self.network = GainNetwork::default();
        self.noise_level.reset();
    }

    fn process(&mut self, level: Level, stft: &mut Stft, spectra: &mut [Spectrum], request: Request) -> Findings {
        dispatch!(level, simd => {
            stft.power(simd, spectra, &mut self.bins.power);
            let (power, gains) = self.bins.low_band();
            let voice_probability = self.network.step(simd, self.features.update(simd, power), gains);
            self.bins.extend(simd);
            self.bins.gains.iter_mut().for_each(|gain| *gain = request.floor + (1.0 - request.floor) * *gain);
            for spectrum in spectra {
                apply_gains(simd, &self.bins.gains, &mut spectrum.bins);
            }
            let mut found = Findings { voice_probability, ..Findings::default() };
            if request.wants_levels {
                found.input_power = sum(simd, &self.bins.power);
                found.noise_power = self.noise_level.measure(simd, &self.bins.power, voice_probability);
            } else {
                self.noise_level.reset();
            }
            found
        })
    }
}
