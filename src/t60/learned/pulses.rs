//! How sharply each octave's sound pulses within a frame.
//!
//! A voice's harmonics are in phase, so the direct sound pulses at the pitch. Reflections scatter the
//! phases, and so does a crowd. The spectrum of an octave's envelope shows this, and that is the
//! correlation of its complex bins with those above them.

use crate::dsp::simd::*;
use crate::t60::features::{BINS, EDGES, FeatureExtractor, Features, OCTAVE_INPUTS, OCTAVES};

/// The wide octaves are judged by this many of their bins, which is enough.
const MAX_BINS: usize = 64;

/// For each octave: how early in the frame its sound lies, then the depth of its pulses at 25 to 375 Hz.
#[simd]
pub fn pulses<S: Simd>(simd: S, extractor: &FeatureExtractor) -> Features {
    let mut sums = [[splat(simd, 0.0); 2]; OCTAVES];
    for channel in 0..extractor.channels() {
        let [mut real, mut imaginary] = [const { Aligned([0.0; BINS + LANES]) }; 2];
        extractor.whitened(simd, channel, &mut *real, &mut *imaginary);
        for (octave, [in_phase, quadrature]) in sums.iter_mut().enumerate() {
            // Each lane is a lag. Four sums hide their latency.
            let mut products = [splat(simd, 0.0); 4];
            for bin in bins(octave) {
                let (real_above, imaginary_above) = (load(simd, &*real, bin), load(simd, &*imaginary, bin));
                products[0] = real_above.mul_add(real[bin], products[0]);
                products[1] = imaginary_above.mul_add(imaginary[bin], products[1]);
                products[2] = imaginary_above.mul_add(real[bin], products[2]);
                products[3] = real_above.mul_add(imaginary[bin], products[3]);
            }
            *in_phase += products[0] + products[1];
            *quadrature += products[2] - products[3];
        }
    }
    let mut pulses = Features::default();
    for (octave, [in_phase, quadrature]) in sums.into_iter().enumerate() {
        // The bins are added to the energy so that mere noise counts for little.
        let scale = 4.0 / (in_phase[0] + bins(octave).len() as f32);
        let depth = in_phase.mul_add(in_phase, quadrature * quadrature).sqrt();
        store(depth.mul_add(scale, -0.7).min(4.0), &mut *pulses, octave * OCTAVE_INPUTS);
        pulses[octave * OCTAVE_INPUTS] = (quadrature[1] * scale).clamp(-4.0, 4.0);
    }
    pulses
}

#[inline(always)]
fn bins(octave: usize) -> std::ops::Range<usize> {
    EDGES[3 * octave]..EDGES[3 * octave + 3].min(EDGES[3 * octave] + MAX_BINS)
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use super::*;

    /// The depth at 200 Hz in the 2 kHz octave, of a 200 Hz buzz that starts after faint noise.
    fn depth(scatter: f32, gains: &[f32]) -> f32 {
        let mut random = fastrand::Rng::with_seed(1);
        let phases: Vec<f32> = (0..30).map(|_| scatter * random.f32()).collect();
        let buzz = |n: usize| (1..30).map(|k| (TAU * ((k * n % 80) as f32 / 80.0 + phases[k])).cos()).sum::<f32>();
        let (mut extractor, mut framer) = FeatureExtractor::new(16_000, gains.len());
        for frame in 0..12 {
            let hop: Vec<f32> =
                (0..320).map(|n| 0.01 * (random.f32() - 0.5) + f32::from(frame > 8) * buzz(n)).collect();
            framer.fill(320, |channel, to| to.iter_mut().zip(&hop).for_each(|(to, x)| *to = x * gains[channel]));
            dispatch!(Level::new(), simd => _ = extractor.update(simd, &framer));
            framer.advance();
        }
        dispatch!(Level::new(), simd => pulses(simd, &extractor))[4 * OCTAVE_INPUTS + 8]
    }

    #[test]
    fn harmonics_in_phase_pulse_and_scattered_ones_do_not_at_any_level_or_polarity() {
        let (direct, scattered) = (depth(0.0, &[1.0]), depth(1.0, &[1.0]));
        assert!(direct > 3.0 && scattered < 1.8, "{direct} and {scattered}");
        assert!((depth(0.0, &[0.01, -0.01]) - direct).abs() < 0.01);
    }
}
