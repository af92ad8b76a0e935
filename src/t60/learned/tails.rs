//! How much sound is left in the very bins that were loud a moment ago.
//!
//! A room prolongs the harmonics that it was given, and noise fills all bins alike. So a decay can be
//! followed further under the noise in those bins than in a whole band. They are measured against a
//! slow floor, since the features' noise tracker takes a faint decay for noise.

use crate::dsp::simd::*;
use crate::dsp::warm_rate;
use crate::t60::features::{BINS, EDGES, Features, OCTAVE_INPUTS, OCTAVES};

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
    let (zero, lanes) = (splat(simd, 0.0), V::from_fn(simd, |lane| lane as f32));
    let (mut sums, mut weights) = ([zero; LANES], [zero; LANES]);
    for (third, edges) in EDGES[3 * octave..][..4].windows(2).enumerate() {
        let [mut plain, mut bins, mut matched, mut matches] = [zero; 4];
        for at in (edges[0]..edges[1]).step_by(LANES) {
            let is_inside = lanes.simd_lt((edges[1] - at) as f32);
            let height = is_inside.select(load(simd, &**heights, at), zero);
            let fast = is_inside.select(load(simd, &*traces[0], at), zero);
            let middle = is_inside.select(load(simd, &*traces[1], at), zero);
            let slow = is_inside.select(load(simd, &*traces[2], at), zero);
            let highs = [fast * fast, middle * middle * middle, slow * slow * slow];
            for (n, trace) in [fast, middle, slow].into_iter().enumerate() {
                sums[3 + 2 * n] = highs[n].mul_add(height, sums[3 + 2 * n]);
                sums[4 + 2 * n] = highs[n].mul_add(trace, sums[4 + 2 * n]);
                weights[3 + 2 * n] += highs[n];
            }
            sums[9] = (height * height).mul_add(height, sums[9]);
            weights[9] += height * height;
            sums[10] += (height - fast.max(middle) - FLICKER).max(0.0);
            sums[11] += (fast - height - FLICKER).max(0.0);
            sums[12] += is_inside.select(load(simd, &**gaps, at), zero);
            (plain, bins) = (plain + height, bins + is_inside.select(splat(simd, 1.0), zero));
            (matched, matches) = (highs[1].mul_add(height, matched), matches + highs[1]);
        }
        (sums[third], weights[third], sums[13 + third], weights[13 + third]) = (plain, bins, matched, matches);
    }
    let bins = weights[0] + weights[1] + weights[2];
    [weights[4], weights[6], weights[8]] = [weights[3], weights[5], weights[7]];
    // The odd factors bring the rise, the fall and the gaps to the range of the others.
    [weights[10], weights[11], weights[12]] = [bins * (1.0 / 3.0), bins * (1.0 / 3.0), bins * 0.5];
    totals(sums) / (totals(weights) + 1e-3)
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
