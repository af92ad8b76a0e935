//! What the phases say of each group of bands, which its power cannot: when in the frame the sound comes, and how
//! pure its tones are. That tells a click from a consonant, and a ringing plate or a siren from a voice.

use crate::denoise::parts::bands::pool_groups;
use crate::dsp::fft::parts;
use crate::dsp::lpc::MAX_BINS;
use crate::dsp::simd::*;
use crate::dsp::stft::Spectrum;

/// A group with far less than this share of the frame's power in each bin has no phases to speak of.
const FAINT: f32 = 1e-8;

/// The real and the imaginary parts of each bin, and a vector of zeros beyond.
type Parts = [Aligned<{ MAX_BINS + LANES }>; 2];
type Pair<S> = (V<S>, V<S>);

/// All are for each group.
pub struct Shape<S: Simd> {
    /// From -1 to 1, as the power lies in the frame's first or its second half.
    pub lateness: V<S>,
    /// Up to 1, for a single pulse. They are the depths at which the power swings once and twice within the frame.
    pub swings: [V<S>; 2],
    /// 1 for tones that keep their pitch and their share of the power for three frames, and about 0 for noise.
    pub purity: V<S>,
}

pub struct Phases {
    /// Each channel's latest bins, scaled so that the frame has a power of 1.
    latest: Vec<Parts>,
    /// How far each bin turned to get there. Channels differ in phase, but not in this, so it is their sum.
    turns: Parts,
}

impl Phases {
    pub fn new(channels: usize) -> Self {
        Self { latest: vec![Parts::default(); channels], turns: Parts::default() }
    }

    pub fn reset(&mut self) {
        self.latest.fill(Parts::default());
        self.turns = Parts::default();
    }

    /// Takes the next frame's `spectra`.
    #[simd]
    pub fn update<S: Simd>(&mut self, simd: S, spectra: &[Spectrum]) -> Shape<S> {
        let (len, mut total) = (spectra[0].bins.len().min(MAX_BINS), f32::MIN_POSITIVE);
        for spectrum in spectra {
            let values = bytemuck::cast_slice(&spectrum.bins[..len]);
            total += dot(simd, values, values);
        }
        let (scale, zero) = (total.sqrt().recip(), splat(simd, 0.0));
        let [mut likeness, mut strength] = [const { Aligned([0.0; MAX_BINS]) }; 2];
        for at in vectors(len) {
            let mut turn = (zero, zero);
            for (spectrum, latest) in spectra.iter().zip(&mut self.latest) {
                let (re, im) = parts(simd, &spectrum.bins, at);
                let now = (re * scale, im * scale);
                turn = add_against(turn, now, replace(latest, at, now));
            }
            let before = replace(&mut self.turns, at, turn);
            store(add_against((zero, zero), turn, before).0, &mut *likeness, at);
            store(add_power(add_power(zero, turn), before), &mut *strength, at);
        }
        let purity = pool_groups(simd, &*likeness) * 2.0 / (pool_groups(simd, &*strength) + FAINT * FAINT);
        let (once, twice) = (self.swing::<S, 1>(simd), self.swing::<S, 2>(simd));
        Shape { lateness: once.1, swings: [add_power(zero, once).sqrt(), add_power(zero, twice).sqrt()], purity }
    }

    /// Bins that lie this many `TIMES` apart agree as far as the power swings so often within the frame.
    #[inline(always)]
    fn swing<S: Simd, const TIMES: usize>(&self, simd: S) -> Pair<S> {
        let ([mut re, mut im, mut powers], zero) = ([const { Aligned([0.0; MAX_BINS]) }; 3], splat(simd, 0.0));
        for at in vectors(MAX_BINS) {
            let (mut agreement, mut power) = ((zero, zero), zero);
            for latest in &self.latest {
                let (own, above) = (pair(simd, latest, at), pair(simd, latest, at + TIMES));
                (agreement, power) = (add_against(agreement, above, own), add_power(add_power(power, own), above));
            }
            store(agreement.0, &mut *re, at);
            store(agreement.1, &mut *im, at);
            store(power, &mut *powers, at);
        }
        let scale = splat(simd, 2.0) / (pool_groups(simd, &*powers) + FAINT);
        (pool_groups(simd, &*re) * scale, pool_groups(simd, &*im) * scale)
    }
}

#[inline(always)]
fn pair<S: Simd>(simd: S, [re, im]: &Parts, at: usize) -> Pair<S> {
    (load(simd, &**re, at), load(simd, &**im, at))
}

#[inline(always)]
fn replace<S: Simd>(parts: &mut Parts, at: usize, new: Pair<S>) -> Pair<S> {
    let old = pair(new.0.simd, parts, at);
    store(new.0, &mut *parts[0], at);
    store(new.1, &mut *parts[1], at);
    old
}

/// Adds `one` times the conjugate of the `other`.
#[inline(always)]
fn add_against<S: Simd>(sum: Pair<S>, one: Pair<S>, other: Pair<S>) -> Pair<S> {
    (one.0.mul_add(other.0, one.1.mul_add(other.1, sum.0)), one.1.mul_add(other.0, (-one.0).mul_add(other.1, sum.1)))
}

#[inline(always)]
fn add_power<S: Simd>(sum: V<S>, (re, im): Pair<S>) -> V<S> {
    re.mul_add(re, im.mul_add(im, sum))
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use super::*;
    use crate::dsp::stft::{Stft, Window};

    /// It holds 1,000 to 1,150 Hz.
    const GROUP: usize = 5;

    /// The lateness, the swings and the purity in [`GROUP`], for the third frame of a `sound` of channel and second.
    fn shape(hop: usize, channels: usize, sound: impl Fn(usize, f32) -> f32) -> [f32; 4] {
        let (mut stft, mut phases) = (Stft::new(hop, Window::Sine), Phases::new(channels));
        let (mut spectra, mut values) = (vec![stft.new_spectrum(); channels], [0.0; 4]);
        for start in [0, hop, 2 * hop] {
            dispatch!(Level::new(), simd => {
                for (channel, spectrum) in spectra.iter_mut().enumerate() {
                    let frame = (start..start + 2 * hop).map(|n| sound(channel, n as f32 / (100 * hop) as f32));
                    stft.analyze(simd, &frame.collect::<Vec<_>>(), spectrum);
                }
                let Shape { lateness, swings: [once, twice], purity } = phases.update(simd, &spectra);
                values = [lateness, once, twice, purity].map(|vector| vector[GROUP]);
            });
        }
        values
    }

    #[test]
    fn a_click_swings_fully_and_is_placed_in_its_half_of_the_frame() {
        for (at, expected) in [(0.025, -1.0), (0.03, 0.0), (0.035, 1.0)] {
            let [lateness, once, twice, _] = shape(160, 1, |_, second| f32::from((second - at).abs() < 3e-5));
            assert!((lateness - expected).abs() < 0.05 && once > 0.95 && twice > 0.95, "{lateness} {once} {twice}");
        }
    }

    #[test]
    fn a_tone_is_pure_at_any_rate_and_level_and_in_opposed_channels_but_a_glide_is_not() {
        for (hop, channels, level) in [(80, 1, 1.0), (160, 2, 1e-6), (441, 3, 100.0)] {
            let tone = |glide: f32| {
                move |channel, second: f32| {
                    level * (TAU * ((1010.0 + glide / 2.0 * second) * second + channel as f32 / 2.0)).sin()
                }
            };
            let [[lateness, .., steady], [.., gliding]] = [0.0, 2500.0].map(|glide| shape(hop, channels, tone(glide)));
            assert!(lateness.abs() < 0.05 && steady > 0.99 && gliding < 0.5, "{lateness} {steady} {gliding}");
        }
    }
}
