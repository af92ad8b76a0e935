//! The filter banks, with no downsampling. Each turns a sample into a vector of bands.

use std::f64::consts::PI;

use num_complex::Complex64;
use once_cell::sync::Lazy;

use super::RATE_HZ;
use super::decay::SHIFT;
use crate::dsp::simd::*;
use crate::t60::estimate::centre_hz;

/// Table 2: the bands of the DCT-IV bank, the first that is used, and the prototype's length.
const DCT_BANDS: usize = 12;
const FIRST_DCT_BAND: usize = 3;
const TAPS: usize = 174;
/// Kaiser's window parameter for a stopband at -100 dB.
const KAISER_BETA: f64 = 10.06;
/// The first third-octave band that is used (2 kHz).
pub const FIRST_THIRD: usize = 20;
/// Second-order sections in each third-octave Butterworth filter.
const SECTIONS: usize = 3;

type Lanes = Aligned<LANES>;

/// `gain (1 - z^-2) / (1 + a1 z^-1 + a2 z^-2)` in each lane.
#[derive(Clone, Default)]
pub struct Section {
    gain: Lanes,
    a1: Lanes,
    a2: Lanes,
}

/// Lanes without a band stay at zero.
pub enum Bank {
    Fullband,
    /// With 1 in the lanes that are used, and each channel's recent input.
    Dct {
        used: Lanes,
        history: Vec<[f32; TAPS - 1 + SHIFT]>,
    },
    ThirdOctave {
        sections: Box<[Section; SECTIONS]>,
        states: Vec<[[Lanes; 2]; SECTIONS]>,
    },
}

/// A low-pass prototype, modulated to each band by the cosines of the DCT-IV. Oldest tap first.
static DCT_TAPS: Lazy<Vec<Lanes>> = Lazy::new(|| {
    let bessel = |x: f64| {
        (1..40)
            .scan(1.0, |term, k| Some(std::mem::replace(term, *term * (x / 2.0 / f64::from(k)).powi(2))))
            .sum::<f64>()
    };
    // With its cut-off this far above half a band, neighbouring bands cross at -3 dB.
    let cutoff = 1.142 * PI / (2 * DCT_BANDS) as f64;
    let tap = |n: usize| {
        let time = (TAPS - 1) as f64 / 2.0 - n as f64;
        let window =
            bessel(KAISER_BETA * (1.0 - (2.0 * time / (TAPS - 1) as f64).powi(2)).sqrt()) / bessel(KAISER_BETA);
        let prototype = window * (cutoff * time).sin() / (PI * time);
        Aligned(std::array::from_fn(|lane| {
            let band = lane + FIRST_DCT_BAND - 1;
            let phase = if band.is_multiple_of(2) { PI / 4.0 } else { -PI / 4.0 };
            (2.0 * prototype * (PI / DCT_BANDS as f64 * (band as f64 + 0.5) * time + phase).cos()) as f32
        }))
    };
    (0..TAPS).map(tap).collect()
});

impl Bank {
    /// The upper bands of the DCT-IV bank whose centre lies below `top_hz`.
    pub fn dct(top_hz: f32, channels: usize) -> Self {
        Lazy::force(&DCT_TAPS);
        let centre_hz = |lane: usize| ((lane + FIRST_DCT_BAND) as f32 - 0.5) * RATE_HZ / (2 * DCT_BANDS) as f32;
        let used = Aligned(std::array::from_fn(|lane| f32::from(centre_hz(lane) < top_hz)));
        Self::Dct { used, history: vec![[0.0; _]; channels] }
    }

    /// The third-octave bands from 2 kHz whose centre lies below `top_hz`.
    pub fn third_octave(top_hz: f32, channels: usize) -> Self {
        let mut sections = Box::<[Section; SECTIONS]>::default();
        let centres = (FIRST_THIRD..).map(centre_hz).take_while(|&centre| centre < f64::from(top_hz));
        for (lane, centre) in centres.enumerate() {
            let warp = |hz: f64| (PI * (hz / f64::from(RATE_HZ)).min(0.49)).tan();
            let (low, high) = (warp(centre * 10_f64.powf(-0.05)), warp(centre * 10_f64.powf(0.05)));
            for (index, section) in sections.iter_mut().enumerate() {
                // A low-pass pole becomes two band-pass poles. The real one's two make one section;
                // each of the complex one's makes a section with its conjugate.
                let half = Complex64::from_polar((high - low) / 2.0, if index == 0 { PI } else { 2.0 * PI / 3.0 });
                let root = (half * half - low * high).sqrt();
                let poles = match index {
                    0 => [half + root, half - root],
                    1 => [half + root, (half + root).conj()],
                    _ => [half - root, (half - root).conj()],
                };
                let [p, q] = poles.map(|s| (1.0 + s) / (1.0 - s));
                section.gain[lane] = ((high - low) / ((1.0 - poles[0]) * (1.0 - poles[1])).re) as f32;
                (section.a1[lane], section.a2[lane]) = (-(p + q).re as f32, (p * q).re as f32);
            }
        }
        Self::ThirdOctave { sections, states: vec![Default::default(); channels] }
    }

    /// Splits the next `samples` of one channel, at most [`SHIFT`], into `bands`.
    #[simd]
    pub fn filter<S: Simd>(&mut self, simd: S, channel: usize, samples: &[f32], bands: &mut [V<S>; SHIFT]) {
        match self {
            Self::Fullband => {
                let first = splat(simd, 0.0).shift_elements_right::<1>(1.0);
                for (bands, &x) in bands.iter_mut().zip(samples) {
                    *bands = first * x;
                }
            }
            Self::Dct { used, history } => {
                /// Outputs worked out together, which share each tap.
                const BATCH: usize = 6;
                let history = &mut history[channel];
                history[TAPS - 1..][..samples.len()].copy_from_slice(samples);
                for start in (0..samples.len()).step_by(BATCH).map(|start| start.min(SHIFT - BATCH)) {
                    let mut sums = [splat(simd, 0.0); BATCH];
                    for (tap, recent) in DCT_TAPS.iter().zip(history[start..].windows(BATCH)) {
                        for (sum, &x) in sums.iter_mut().zip(recent) {
                            *sum = load(simd, &**tap, 0).mul_add(x, *sum);
                        }
                    }
                    for (bands, sum) in bands[start..].iter_mut().zip(sums) {
                        *bands = sum * load(simd, &**used, 0);
                    }
                }
                history.copy_within(samples.len()..samples.len() + TAPS - 1, 0);
            }
            Self::ThirdOctave { sections, states } => {
                let mut state = [[splat(simd, 0.0); 2]; SECTIONS];
                for (state, stored) in state.as_flattened_mut().iter_mut().zip(states[channel].as_flattened()) {
                    *state = load(simd, &**stored, 0);
                }
                // A silent channel gets a tone far below any signal, or its state would decay into subnormals.
                for ((bands, &x), faint) in bands.iter_mut().zip(samples).zip([1e-15, 0.0, -1e-15].into_iter().cycle())
                {
                    *bands = splat(simd, x + faint);
                    for (Section { gain, a1, a2 }, state) in sections.iter().zip(&mut state) {
                        let input = *bands * load(simd, &**gain, 0);
                        *bands = input + state[0];
                        *state = [
                            (-*bands).mul_add(load(simd, &**a1, 0), state[1]),
                            (-*bands).mul_sub(load(simd, &**a2, 0), input),
                        ];
                    }
                }
                for (state, stored) in state.as_flattened().iter().zip(states[channel].as_flattened_mut()) {
                    store(*state, &mut **stored, 0);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each band's gain in dB for a steady tone.
    fn response_db(mut bank: Bank, hz: f64) -> [f32; LANES] {
        let tone: Vec<f32> = (0..8000).map(|n| (2.0 * PI * hz * f64::from(n) / 16_000.0).sin() as f32).collect();
        dispatch!(Level::new(), simd => {
            let (mut bands, mut energy) = ([splat(simd, 0.0); SHIFT], splat(simd, 1e-20));
            for (index, chunk) in tone.chunks(100).enumerate() {
                bank.filter(simd, 0, chunk, &mut bands);
                bands[..100].iter().filter(|_| index >= 40).for_each(|&x| energy += x * x);
            }
            energy.to_array().map(|energy| 10.0 * (energy / 2000.0).log10())
        })
    }

    #[test]
    fn dct_bands_pass_their_centre_cross_at_half_power_and_stop_the_rest() {
        let centre = response_db(Bank::dct(8000.0, 1), 3000.0);
        assert!(centre[2].abs() < 0.1 && centre[0] < -95.0 && centre[4] < -95.0, "{centre:?}");
        let edge = response_db(Bank::dct(8000.0, 1), 2000.0);
        assert!((edge[0] + 3.0).abs() < 0.2 && (edge[1] + 3.0).abs() < 0.2, "{edge:?}");
    }

    #[test]
    fn third_octaves_match_the_butterworth_formula() {
        let warp = |hz: f64| (PI * hz.min(7840.0) / 16_000.0).tan();
        for hz in [1500.0, 2000.0, 2240.0, 4000.0, 7400.0] {
            let response = response_db(Bank::third_octave(8000.0, 1), hz);
            for (lane, centre) in (20..=26).map(centre_hz).enumerate() {
                let (low, high) = (warp(centre / 10_f64.powf(0.05)), warp(centre * 10_f64.powf(0.05)));
                let detuning = (warp(hz).powi(2) - low * high) / (warp(hz) * (high - low));
                let expected = -10.0 * detuning.powi(6).ln_1p() / std::f64::consts::LN_10;
                assert!((f64::from(response[lane]) - expected).abs() < 0.1, "{hz} Hz in {centre} Hz: {response:?}");
            }
        }
    }
}
