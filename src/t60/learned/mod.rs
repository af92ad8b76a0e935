//! `method=learned`: a small recurrent decay estimator.

pub mod features;
pub mod network;

use super::Config;
use super::estimate::{Band, Estimate, centre_hz};
use super::memory::Memory;
use crate::dsp::simd::*;
use features::{Features, OCTAVES, stands_out};
use network::{Belief, DecayNetwork, EVIDENCE};

/// The network has seen no longer clips. More evidence is scaled down to this much, which is also
/// about where more speech stops helping.
const MAX_EVIDENCE_S: f64 = 18.0;
/// A 90 % interval spans this many standard deviations to each side.
const INTERVAL_DEVIATIONS: f32 = 1.645;
/// With a wider spread than this, in the log of T60, the network is only guessing, unless the whole
/// interval says that the sound is dry.
const MAX_DEVIATION: f32 = 0.6;
const DRY_S: f32 = 0.3;
/// An octave has evidence once speech has stood out in it for this share of the frames.
const MIN_CLEAR_SHARE: f64 = 0.02;
/// The third-octave band at the centre of the lowest octave (125 Hz).
const LOWEST_CENTRE: usize = 8;
/// The highest band that is reported (8 kHz).
const HIGHEST_BAND: usize = 26;

/// The network's evidence, then for each octave the frames in which speech stood out.
const SUMS: usize = EVIDENCE + LANES;

pub struct Learned {
    config: Config,
    pending: Aligned<SUMS>,
    memory: Memory<SUMS>,
}

impl Learned {
    pub fn new(config: Config) -> Self {
        Self { config, pending: Aligned::default(), memory: Memory::default() }
    }

    /// Takes over the evidence of an estimator for another format.
    pub fn inherit(&mut self, old: Self) {
        self.memory = old.memory;
    }

    pub fn forget(&mut self) {
        self.pending.fill(0.0);
        self.memory.reset();
    }

    /// Counts the frame that `network` has just heard as speech.
    #[inline(always)]
    pub fn gather<S: Simd>(&mut self, simd: S, network: &DecayNetwork, features: &Features) {
        let (evidence, clear) = self.pending.split_first_chunk_mut().expect("part of the sums");
        network.gather(simd, evidence);
        for (octave, clear) in clear[..OCTAVES].iter_mut().enumerate() {
            *clear += f32::from(stands_out(features, octave));
        }
    }

    /// Commits what was gathered from `speech_s` of speech, and returns the estimate.
    #[simd]
    pub fn update<S: Simd>(
        &mut self,
        simd: S,
        network: &DecayNetwork,
        speech_s: f64,
        window_s: f64,
    ) -> Option<Estimate> {
        self.memory.add(&self.pending, speech_s, window_s);
        self.pending.fill(0.0);
        let (sums, heard_s) = (self.memory.sums(), self.memory.speech_s());
        let scale = (MAX_EVIDENCE_S / heard_s).min(1.0);
        let frames = heard_s * f64::from(features::FRAMES_PER_SECOND);
        let evidence = std::array::from_fn(|n| (sums[n] * scale) as f32);
        let [full, octaves @ ..] = network.conclude(simd, &evidence, (frames * scale) as f32);
        if is_guess(&full) {
            return None;
        }
        let needed = MIN_CLEAR_SHARE * frames;
        let known = std::array::from_fn(|octave| {
            Some(octaves[octave]).filter(|belief| !is_guess(belief) && sums[EVIDENCE + octave] >= needed)
        });
        let is_wanted = |band: &Band| self.config.subbands && band.centre_hz < f64::from(self.config.rate) / 2.0;
        Some(Estimate {
            t60_s: full.expected_s().into(),
            interval_s: Some((full.seconds(-INTERVAL_DEVIATIONS).into(), full.seconds(INTERVAL_DEVIATIONS).into())),
            bands: thirds(&known).filter(is_wanted).collect(),
            bands_extrapolated: false,
        })
    }
}

fn is_guess(belief: &Belief) -> bool {
    belief.deviation > MAX_DEVIATION && belief.seconds(INTERVAL_DEVIATIONS) > DRY_S
}

/// The three thirds of each known octave. The outer two lean towards the next octave, if that is known.
fn thirds(octaves: &[Option<Belief>; OCTAVES]) -> impl Iterator<Item = Band> {
    let octaves = octaves.map(|octave| octave.map(|belief| belief.expected_s()));
    (LOWEST_CENTRE - 1..=HIGHEST_BAND).filter_map(move |number| {
        let (octave, third) = ((number + 1 - LOWEST_CENTRE) / 3, (number + 1 - LOWEST_CENTRE) % 3);
        let own = octaves[octave]?;
        let next = octaves.get((octave + third).wrapping_sub(1)).copied().flatten().unwrap_or(own);
        let t60_s = own * (next / own).cbrt();
        Some(Band { centre_hz: centre_hz(number), t60_s: t60_s.into() })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thirds_lie_between_known_octaves_and_skip_the_others() {
        // The mean of this distribution is `t60_s`, and its median is lower.
        let known = |t60_s: f32| Some(Belief { mean: t60_s.ln() - 0.005, deviation: 0.1 });
        let octaves = [known(8.0), known(1.0), None, None, None, None, known(0.5)];
        let bands: Vec<_> =
            thirds(&octaves).map(|band| (band.centre_hz.round(), (band.t60_s * 100.0).round() / 100.0)).collect();
        let expected = [
            (100.0, 8.0),
            (126.0, 8.0),
            (158.0, 4.0),
            (200.0, 2.0),
            (251.0, 1.0),
            (316.0, 1.0),
            (6310.0, 0.5),
            (7943.0, 0.5),
        ];
        assert_eq!(bands, expected);
    }
}
