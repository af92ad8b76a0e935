//! Finds the harmonic comb that best fits what is left of a spectrum once its LPC envelope is out.

use std::f32::consts::TAU;

use once_cell::sync::Lazy;

use crate::dsp::layers::{Dense, Layer};
use crate::dsp::lpc::BIN_HZ;
use crate::dsp::simd::*;

/// Harmonics are looked for under 4 kHz.
pub const PITCH_BINS: usize = 80;
const CANDIDATES: usize = 128;
/// A 20 ms frame does not resolve the harmonics of a lower voice.
const LOWEST_HZ: f32 = 100.0;
const HIGHEST_HZ: f32 = 520.0;
/// Weight of the newest frame in the salience.
const SALIENCE_RATE: f32 = 0.6;

struct Combs {
    shapes: Vec<Aligned<PITCH_BINS>>,
    matcher: Dense<PITCH_BINS, CANDIDATES>,
}

static COMBS: Lazy<Combs> = Lazy::new(|| {
    let shape = |candidate: usize| {
        let pitch = LOWEST_HZ * (HIGHEST_HZ / LOWEST_HZ).powf(candidate as f32 / CANDIDATES as f32);
        Aligned(std::array::from_fn(|k| {
            let harmonic = k as f32 * BIN_HZ / pitch;
            // High harmonics smear as the pitch moves, so they count for less.
            let taper = 1.0 / (1.0 + (k as f32 / 40.0).powi(2));
            if harmonic < 0.25 { 0.0 } else { taper * (TAU * harmonic).cos() }
        }))
    };
    let shapes: Vec<Aligned<PITCH_BINS>> = (0..CANDIDATES).map(shape).collect();
    let weight = |k: usize, candidate: usize| (shapes[candidate][k] * 127.0).round() as i8;
    let matcher = Dense::new(weight, Aligned([0.1 / 127.0; CANDIDATES]), Aligned::default());
    Combs { shapes, matcher }
});

/// The best comb for a frame.
pub struct Pitch {
    /// Positive at the harmonics and negative between them.
    pub comb: &'static [f32; PITCH_BINS],
    /// Under 0.4 for noise, and about 1 for a clean vowel.
    pub strength: f32,
    /// The log of the pitch, from 0 at the lowest candidate to 1 at the highest.
    pub height: f32,
}

pub struct PitchTracker {
    combs: &'static Combs,
    salience: Aligned<CANDIDATES>,
}

impl Default for PitchTracker {
    fn default() -> Self {
        Self { combs: &COMBS, salience: Aligned::default() }
    }
}

impl PitchTracker {
    /// The input for one vector of bins, from their power over the envelope. It is about 0 on average.
    #[inline(always)]
    pub fn ripple<S: Simd>(fine_structure: V<S>) -> V<S> {
        fine_structure.sqrt().min(3.0) - 0.85
    }

    #[simd]
    pub fn update<S: Simd>(&mut self, simd: S, ripple: &[f32; PITCH_BINS]) -> Pitch {
        let matches = self.combs.matcher.forward(simd, ripple);
        let mut peaks = splat(simd, f32::MIN);
        for at in vectors(CANDIDATES) {
            let salience = lerp(load(simd, &*self.salience, at), load(simd, &*matches, at), SALIENCE_RATE);
            // Adding and taking away 1 flushes values that would decay into subnormals.
            let salience = salience + 1.0 - 1.0;
            store(salience, &mut *self.salience, at);
            peaks = peaks.max(salience);
        }
        let strength = peaks.reduce_max();
        let mut is_best = 0_u128;
        for at in vectors(CANDIDATES) {
            is_best |= u128::from(load(simd, &*self.salience, at).simd_eq(strength).to_bitmask()) << at;
        }
        let best = is_best.trailing_zeros() as usize % CANDIDATES;
        Pitch { comb: &self.combs.shapes[best], strength, height: best as f32 / CANDIDATES as f32 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_spacing_of_harmonics() {
        for hz in [130.0, 210.0, 340.0] {
            let ripple = std::array::from_fn(|k| 0.8 * (TAU * k as f32 * BIN_HZ / hz).cos());
            let pitch = dispatch!(Level::new(), simd => PitchTracker::default().update(simd, &ripple));
            let found = LOWEST_HZ * (HIGHEST_HZ / LOWEST_HZ).powf(pitch.height);
            assert!((found / hz - 1.0).abs() < 0.01 && pitch.strength > 0.8, "{hz} Hz: {found} Hz");
        }
    }
}
