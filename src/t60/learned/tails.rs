//! How much sound is left in the very bins that were loud a moment ago.
//!
//! A room prolongs the harmonics that it was given, and noise fills all bins alike. So a decay can be
//! followed further under the noise in those bins than in a whole band. They are measured against a
//! slow floor, since the features' noise tracker takes a faint decay for noise.

use crate::dsp::simd::*;
use crate::dsp::warm_rate;
use crate::t60::features::{BINS, EDGES, Features, OCTAVE_INPUTS, OCTAVES, third_vectors, within_third};

/// The floor follows each bin's log power over 1.3 s, by steps within these nepers, so that speech hardly lifts it.
const FLOOR_RATE: f32 = 0.015;
const FLOOR_STEPS: (f32, f32) = (-6.0, 1.0);
/// It keeps within these nepers under the tracked noise, which catches up sooner after dither or a fade-in.
const MAX_LAG: f32 = 2.2;
/// In a stream's first frames it may rise this fast, for the sake of a fade-in.
const OPENING_FRAMES: u32 = 10;
const OPENING_STEP: f32 = 9.0;
/// The past is averaged over about 20, 100 and 400 ms.
const TRACE_RATES: [f32; 3] = [0.6, 0.17, 0.05];
/// A change of height under this is mere flicker.
const FLICKER: f32 = 0.5;

/// With room for a vector that starts at the last bin.
type Bins = Aligned<{ BINS + LANES }>;

/// A bin's height is the log of 1 plus its power over the floor.
#[derive(Default)]
pub struct Tails {
    log_floor: Bins,
    /// The previous frame overlaps this one, so its heights wait here for a frame before they count as past.
    previous: Bins,
    traces: [Bins; TRACE_RATES.len()],
    frames: u32,
}

impl Tails {
    /// Takes the next frame's `magnitudes` and `noise` power. Returns for each octave the logs of the means that [`means`] lists.
    #[simd]
    pub fn update<S: Simd>(&mut self, simd: S, magnitudes: &[f32; BINS], noise: &[f32]) -> Features {
        self.frames = self.frames.saturating_add(1);
        let rate = warm_rate(self.frames, FLOOR_RATE);
        let most = if self.frames < OPENING_FRAMES { OPENING_STEP } else { FLOOR_STEPS.1 };
        let (mut heights, mut gaps) = (Bins::default(), Bins::default());
        for at in vectors(BINS) {
            let level = ln(load(simd, magnitudes, at)) * 2.0;
            let floor = if self.frames == 1 { level } else { load(simd, &*self.log_floor, at) };
            let floor = floor.max(ln(load(simd, noise, at)) - MAX_LAG);
            store((level - floor).min(most).max(FLOOR_STEPS.0).mul_add(rate, floor), &mut *self.log_floor, at);
            // The mean log of a noise's power lies about this far under the log of its mean.
            store((level - floor).min(18.0) - 0.7, &mut *heights, at);
        }
        for at in vectors(BINS) {
            store(exp(load(simd, &*heights, at)) + 1.0, &mut *gaps, at);
        }
        for at in vectors(BINS) {
            let ratio = load(simd, &*gaps, at);
            store(ln(ratio), &mut *heights, at);
            store(splat(simd, 1.0) / ratio, &mut *gaps, at);
        }
        let mut tails = Features::default();
        for octave in 0..OCTAVES {
            let means = means(simd, octave, &heights, &gaps, &self.traces);
            store(ln(means + 0.3).mul_add(1.6, -0.5), &mut *tails, octave * OCTAVE_INPUTS);
        }
        for at in vectors(BINS) {
            for (trace, rate) in self.traces.iter_mut().zip(TRACE_RATES) {
                store(lerp(load(simd, &**trace, at), load(simd, &*self.previous, at), rate), &mut **trace, at);
            }
            store(load(simd, &*heights, at), &mut *self.previous, at);
        }
        tails
    }
}

/// Weighted means over the bins of an `octave`, in this order:
///
/// - the height, in each third;
/// - the height and the trace itself, where each of the `traces` is high;
/// - the height of the peaks, the rise, the fall, and the share of `gaps` in which nothing stands out;
/// - the height where the middle trace is high, in each third.
#[inline(always)]
fn means<S: Simd>(simd: S, octave: usize, heights: &Bins, gaps: &Bins, traces: &[Bins; 3]) -> V<S> {
    let zero = splat(simd, 0.0);
    let (mut sums, mut weights) = ([zero; LANES], [zero; LANES]);
    // Each pass keeps few enough sums for AVX2's registers.
    for (n, trace) in traces.iter().enumerate() {
        for own in 0..3 {
            let (third, mut matched, mut matches) = (3 * octave + own, zero, zero);
            for at in third_vectors(third) {
                let trace = within_third(load(simd, &**trace, at), third, at);
                let high = if n == 0 { trace * trace } else { trace * trace * trace };
                (matched, matches) = (high.mul_add(load(simd, &**heights, at), matched), matches + high);
                sums[4 + 2 * n] = high.mul_add(trace, sums[4 + 2 * n]);
            }
            (sums[3 + 2 * n], weights[3 + 2 * n]) = (sums[3 + 2 * n] + matched, weights[3 + 2 * n] + matches);
            if n == 1 {
                (sums[13 + own], weights[13 + own]) = (matched, matches);
            }
        }
        weights[4 + 2 * n] = weights[3 + 2 * n];
    }
    for own in 0..3 {
        let third = 3 * octave + own;
        for at in third_vectors(third) {
            let height = within_third(load(simd, &**heights, at), third, at);
            let (fast, middle) = (load(simd, &*traces[0], at), load(simd, &*traces[1], at));
            sums[own] += height;
            sums[9] = (height * height).mul_add(height, sums[9]);
            weights[9] += height * height;
            sums[10] += (height - fast.max(middle) - FLICKER).max(0.0);
            sums[11] += within_third((fast - height - FLICKER).max(0.0), third, at);
            sums[12] += within_third(load(simd, &**gaps, at), third, at);
        }
    }
    totals(sums) / (totals(weights) + load(simd, &const { bin_counts() }[octave], 0))
}

/// The weights in [`means`] that do not depend on the sound, with a little more to keep all clear of zero.
const fn bin_counts() -> [[f32; LANES]; OCTAVES] {
    let (mut counts, mut third) = ([[1e-3; LANES]; OCTAVES], 0);
    while third < 3 * OCTAVES {
        let (counts, bins) = (&mut counts[third / 3], (EDGES[third + 1] - EDGES[third]) as f32);
        counts[third % 3] += bins;
        // The odd factors bring the rise, the fall and the gaps to the range of the others.
        (counts[10], counts[11], counts[12]) =
            (counts[10] + bins / 3.0, counts[11] + bins / 3.0, counts[12] + bins / 2.0);
        third += 1;
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The 2 kHz octave's features, once a chord on every eighth bin has fallen into noise and left a faint sound on
    /// the bins that lie `shift` above those.
    fn after_a_chord(shift: usize, gain: f32) -> [f32; OCTAVE_INPUTS] {
        let (mut tails, mut random, mut features) =
            (Tails::default(), fastrand::Rng::with_seed(1), Features::default());
        for frame in 0..109 {
            let magnitudes = std::array::from_fn(|bin| {
                let tone = match frame {
                    100..106 if bin % 8 == 0 => 300.0,
                    106.. if bin % 8 == shift => 8.0,
                    _ => 0.0,
                };
                gain * (tone - (1.0 - random.f32()).ln() + 1e-6).sqrt()
            });
            features = dispatch!(Level::new(), simd => tails.update(simd, &magnitudes, &[gain * gain; BINS]));
        }
        features.as_chunks().0[4]
    }

    #[test]
    fn a_faint_tail_stands_out_from_another_sound_of_the_same_power_at_any_level() {
        let (tail, other, quiet) = (after_a_chord(0, 1.0), after_a_chord(4, 1.0), after_a_chord(0, 1e-4));
        let plain = |features: [f32; OCTAVE_INPUTS]| features[..3].iter().sum::<f32>() / 3.0;
        assert!((plain(tail) - plain(other)).abs() < 0.3, "{tail:?} and {other:?}");
        assert!(tail[5] > other[5] + 1.0, "{tail:?} and {other:?}");
        assert!(tail.iter().zip(quiet).all(|(loud, quiet)| (loud - quiet).abs() < 0.01));
    }
}
