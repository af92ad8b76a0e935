//! `method=learned`: a small recurrent decay estimator.

pub mod inputs;
pub mod network;
mod pulses;
mod tails;

use super::Config;
use super::estimate::{Acoustics, Band, Estimate, Figure, Reason, centre_hz};
use super::features::{FRAMES_PER_SECOND, FeatureExtractor, OCTAVES, stands_out};
use super::memory::Memory;
use crate::dsp::simd::*;
use inputs::Inputs;
use network::{Conclusion, DecayNetwork, EVIDENCE};

/// The network has seen no longer clips. More evidence is scaled down to this much, which is also
/// about where more speech stops helping.
const MAX_EVIDENCE_S: f64 = 14.0;
/// With an interval whose ends are further apart than this ratio, the network is only guessing,
/// unless the sound is dry.
const MAX_INTERVAL_RATIO: f64 = 10.0;
const DRY_S: f64 = 0.3;
/// Estimates start once a voice is this probable, and go on while it is likelier than not.
const SURE_VOICE: f32 = 0.97;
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
    inputs: Inputs,
    network: DecayNetwork,
    pending: Aligned<SUMS>,
    memory: Memory<SUMS>,
    has_voice: bool,
}

impl Learned {
    pub fn new(config: Config) -> Self {
        let (inputs, network, pending, memory) = Default::default();
        Self { config, inputs, network, pending, memory, has_voice: false }
    }

    /// Takes over the evidence of an estimator for another format.
    pub fn inherit(&mut self, old: Self) {
        (self.memory, self.has_voice) = (old.memory, old.has_voice);
    }

    /// Forgets the sound, but not the evidence.
    pub fn restart(&mut self) {
        (self.inputs, self.network) = Default::default();
    }

    pub fn forget(&mut self) {
        self.pending.fill(0.0);
        self.memory.reset();
        self.has_voice = false;
    }

    /// Takes the latest frame of `extractor`, and returns the probability of speech.
    #[inline(always)]
    pub fn listen<S: Simd>(&mut self, simd: S, extractor: &FeatureExtractor) -> f32 {
        self.network.listen(simd, &self.inputs.update(simd, extractor))
    }

    /// Counts that frame as speech.
    #[inline(always)]
    pub fn gather<S: Simd>(&mut self, simd: S, extractor: &FeatureExtractor) {
        let (evidence, clear) = self.pending.split_first_chunk_mut().expect("part of the sums");
        self.network.gather(simd, evidence);
        for (octave, clear) in clear[..OCTAVES].iter_mut().enumerate() {
            *clear += f32::from(stands_out(extractor.features(), octave));
        }
    }

    /// Commits what was gathered from `speech_s` of speech, and returns the estimate.
    ///
    /// Until there `is_enough` speech, it only tells whether there is a voice.
    #[simd]
    pub fn update<S: Simd>(
        &mut self,
        simd: S,
        speech_s: f64,
        window_s: f64,
        is_enough: bool,
    ) -> Result<Estimate, Reason> {
        self.memory.add(&self.pending, speech_s, window_s);
        self.pending.fill(0.0);
        let (sums, heard_s) = (self.memory.sums(), self.memory.speech_s());
        let scale = (MAX_EVIDENCE_S / heard_s).min(1.0);
        let frames = heard_s * f64::from(FRAMES_PER_SECOND);
        let evidence = std::array::from_fn(|n| (sums[n] * scale) as f32);
        let Conclusion { figures, voice } = self.network.conclude(simd, &evidence, (frames * scale) as f32);
        self.has_voice = is_enough && voice > if self.has_voice { 0.5 } else { SURE_VOICE };
        match (self.has_voice, voice > 0.5, is_enough) {
            (true, ..) => self.estimate(figures, |octave| sums[EVIDENCE + octave] >= MIN_CLEAR_SHARE * frames),
            (_, false, _) => Err(Reason::NoSpeech),
            (.., false) => Err(Reason::TooLittleSpeech),
            _ => Err(Reason::TooNoisy),
        }
    }

    fn estimate(
        &self,
        figures: [Figure; network::FIGURES],
        is_clear: impl Fn(usize) -> bool,
    ) -> Result<Estimate, Reason> {
        let [full, octaves @ .., middle, c50_db, drr_db, sti] = figures;
        if is_guess(full) {
            return Err(Reason::TooNoisy);
        }
        let known = std::array::from_fn(|n| Some(octaves[n]).filter(|&octave| is_clear(n) && !is_guess(octave)));
        let is_wanted = |band: &Band| self.config.subbands && band.centre_hz < f64::from(self.config.rate) / 2.0;
        let (full, sti) = (full.map(f64::exp), sti.map(|sti| sti.clamp(0.0, 1.0)));
        Ok(Estimate {
            t60_s: full.value,
            interval_s: Some((full.low, full.high)),
            bands: thirds(&known).filter(is_wanted).collect(),
            bands_extrapolated: false,
            acoustics: Some(Acoustics { t60_mid_s: middle.map(f64::exp), c50_db, drr_db, sti }),
        })
    }
}

fn is_guess(log_t60: Figure) -> bool {
    log_t60.high - log_t60.low > MAX_INTERVAL_RATIO.ln() && log_t60.value > DRY_S.ln()
}

/// The three thirds of each octave whose log T60 is known. The outer two lean towards the next octave, if that is.
fn thirds(octaves: &[Option<Figure>; OCTAVES]) -> impl Iterator<Item = Band> {
    (LOWEST_CENTRE - 1..=HIGHEST_BAND).filter_map(move |number| {
        let (octave, third) = ((number + 1 - LOWEST_CENTRE) / 3, (number + 1 - LOWEST_CENTRE) % 3);
        let own = octaves[octave]?;
        let next = octaves.get((octave + third).wrapping_sub(1)).copied().flatten().unwrap_or(own);
        let lean = |own: f64, next: f64| (own + (next - own) / 3.0).exp();
        let interval_s = Some((lean(own.low, next.low), lean(own.high, next.high)));
        Some(Band { centre_hz: centre_hz(number), t60_s: lean(own.value, next.value), interval_s })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thirds_lie_between_known_octaves_and_skip_the_others() {
        let known = |t60_s: f64| Some(Figure { value: t60_s, low: t60_s / 2.0, high: t60_s * 3.0 }.map(f64::ln));
        let octaves = [known(8.0), known(1.0), None, None, None, None, known(0.5)];
        let centres_hz = [100.0, 126.0, 158.0, 200.0, 251.0, 316.0, 6310.0, 7943.0];
        assert!(thirds(&octaves).map(|band| band.centre_hz.round()).eq(centres_hz));
        for (band, t60_s) in thirds(&octaves).zip([8.0, 8.0, 4.0, 2.0, 1.0, 1.0, 0.5, 0.5]) {
            let (low, high) = band.interval_s.unwrap();
            assert!([band.t60_s, low * 2.0, high / 3.0].iter().all(|time| (time - t60_s).abs() < 1e-9), "{band:?}");
        }
    }
}
