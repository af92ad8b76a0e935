//! The work on one frame: spectra, then a method for each group of linked channels, then synthesis.

use super::method::{Enhancer, Findings, Request};
use super::synthesis::Synthesis;
use super::{Config, Sample};
use crate::dsp::framing::Framer;
use crate::dsp::simd::*;
use crate::dsp::stft::{Spectrum, Stft};

pub struct Engine {
    stft: Stft,
    synthesis: Synthesis,
    spectra: Vec<Spectrum>,
    /// One for each group of channels that share a gain.
    enhancers: Vec<Box<dyn Enhancer>>,
    /// The second half of each channel's previous frame, filtered and faded out.
    overlap: Vec<Buffer<f32>>,
    /// The lowest gain of this frame and of the one before.
    floor: f32,
    previous_floor: f32,
}

impl Engine {
    pub fn new(config: Config, hop: usize) -> Self {
        let groups = if config.link_channels { 1 } else { config.channels };
        let enhancers: Vec<_> = (0..groups).map(|_| config.method.enhancer(hop, config.channels / groups)).collect();
        let windows = enhancers[0].windows();
        let stft = Stft::new(hop, windows.analysis);
        Self {
            spectra: vec![stft.new_spectrum(); config.channels],
            enhancers,
            overlap: vec![buffer([], hop); config.channels],
            floor: 1.0,
            previous_floor: 1.0,
            stft,
            synthesis: Synthesis::new(windows, hop),
        }
    }

    pub fn reset(&mut self) {
        self.spectra.iter_mut().for_each(Spectrum::reset);
        self.enhancers.iter_mut().for_each(|enhancer| enhancer.reset());
    }

    /// Cleans the spectra of the full frame in `framer`. Returns mean powers, and the likeliest voice.
    #[inline(always)]
    pub fn analyze<S: Simd, T: Sample>(&mut self, simd: S, framer: &Framer<T>, request: Request) -> Findings {
        self.previous_floor = std::mem::replace(&mut self.floor, request.floor);
        let mut all = Findings::default();
        if self.floor == 1.0 && !request.wants_levels {
            return all;
        }
        for (frame, spectrum) in framer.frames().zip(&mut self.spectra) {
            self.stft.analyze(simd, frame, spectrum);
        }
        let (groups, channels) = (self.enhancers.len(), self.spectra.len());
        for (enhancer, spectra) in self.enhancers.iter_mut().zip(self.spectra.chunks_exact_mut(channels / groups)) {
            if !spectra.iter().all(|spectrum| spectrum.is_silent) {
                let found = enhancer.process(simd.level(), &mut self.stft, spectra, request);
                all.input_power += found.input_power / groups as f32;
                all.noise_power += found.noise_power / groups as f32;
                all.voice_probability = all.voice_probability.max(found.voice_probability);
            }
        }
        all
    }

    /// The first hop of one channel's `frame`, filtered, or nothing if it is to stay as it came.
    #[inline(always)]
    pub fn synthesize<T: Sample>(&mut self, channel: usize, frame: &[T]) -> Option<&[f32]> {
        let (floor, was_bypassed) = (self.floor, self.previous_floor == 1.0);
        if floor == 1.0 && was_bypassed {
            return None;
        }
        let (overlap, hop) = (&mut self.overlap[channel], frame.len() / 2);
        if was_bypassed {
            self.synthesis.fade_out(&frame[..hop], overlap);
        }
        let spectrum = &mut self.spectra[channel];
        let filtered = if floor == 1.0 || spectrum.is_silent {
            self.synthesis.scale(&mut self.stft, frame, floor)
        } else {
            self.synthesis.invert(&mut self.stft, spectrum, floor)
        };
        let (first, second) = filtered.split_at_mut(hop);
        for ((first, second), overlap) in first.iter_mut().zip(second).zip(overlap.iter_mut()) {
            *first += std::mem::replace(overlap, *second);
        }
        // The filter rings a little into a mute, which must stay silent.
        if frame[..hop].iter().all(|x| x.to_f32() == 0.0) {
            first.fill(0.0);
        }
        Some(first)
    }
}
