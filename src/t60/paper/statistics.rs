//! From single decays to an estimate: histogram, smoothing and averages (eqs. 14 to 18).

use std::collections::VecDeque;

use super::decay::{CANDIDATES, Frame, candidate_s};
use crate::dsp::simd::LANES;
use crate::t60::memory::Memory;

/// Table 1: the histogram's length `K_f` and the smoothing factor `β`.
const HISTOGRAM_LEN: usize = 800;
const SMOOTHING: f32 = 0.95;
/// For each band: the smoothed estimates, the frames that had one, and the energy.
const SUMS: usize = 3;

/// The peak of the latest ML estimates of one band, smoothed.
struct Histogram {
    recent: VecDeque<u8>,
    counts: [u16; CANDIDATES],
    peak_s: f32,
    smoothed_s: f32,
}

impl Histogram {
    /// Takes a frame's estimate, if it has one, and returns eq. 14 once any frame had.
    fn update(&mut self, candidate: Option<u8>) -> Option<f32> {
        if let Some(candidate) = candidate {
            if self.recent.len() == HISTOGRAM_LEN {
                self.counts[usize::from(self.recent.pop_front()?)] -= 1;
            }
            self.recent.push_back(candidate);
            self.counts[usize::from(candidate)] += 1;
            self.peak_s = candidate_s((0..CANDIDATES).rev().max_by_key(|&index| self.counts[index])?);
            if self.recent.len() == 1 {
                self.smoothed_s = self.peak_s;
            }
        }
        self.smoothed_s = SMOOTHING * self.smoothed_s + (1.0 - SMOOTHING) * self.peak_s;
        (!self.recent.is_empty()).then_some(self.smoothed_s)
    }
}

pub struct Statistics {
    histograms: [Histogram; LANES],
    pending: [f32; LANES * SUMS],
    memory: Memory<{ LANES * SUMS }>,
}

impl Default for Statistics {
    fn default() -> Self {
        let histogram = |_| Histogram {
            recent: VecDeque::with_capacity(HISTOGRAM_LEN),
            counts: [0; _],
            peak_s: 0.0,
            smoothed_s: 0.0,
        };
        Self { histograms: std::array::from_fn(histogram), pending: [0.0; _], memory: Memory::default() }
    }
}

impl Statistics {
    pub fn reset(&mut self) {
        for histogram in &mut self.histograms {
            histogram.recent.clear();
            histogram.counts.fill(0);
        }
        self.pending.fill(0.0);
        self.memory.reset();
    }

    pub fn add(&mut self, frame: &Frame) {
        for (lane, [times, frames, energy]) in self.pending.as_chunks_mut::<SUMS>().0.iter_mut().enumerate() {
            *energy += frame.energy[lane];
            if let Some(smoothed_s) = self.histograms[lane].update(frame.candidates[lane]) {
                (*times, *frames) = (*times + smoothed_s, *frames + 1.0);
            }
        }
    }

    /// Moves the frames of the latest `speech_s` into the window.
    pub fn commit(&mut self, speech_s: f64, window_s: f64) {
        self.memory.add(&self.pending, speech_s, window_s);
        self.pending.fill(0.0);
    }

    /// Each band's time average (eq. 15).
    pub fn bands(&self) -> [Option<f64>; LANES] {
        let sums = self.memory.sums().as_chunks::<SUMS>().0;
        std::array::from_fn(|lane| (sums[lane][1] > 0.0).then(|| sums[lane][0] / sums[lane][1]))
    }

    /// The mean of the bands that have an estimate, by energy (eqs. 16 to 18). The weights add up to
    /// 1, so eq. 16's division by the number of bands is left out.
    pub fn weighted_mean(&self) -> Option<f64> {
        let (mut weighted, mut total) = (0.0, 0.0);
        for (t60_s, [_, _, energy]) in self.bands().into_iter().zip(self.memory.sums().as_chunks::<SUMS>().0) {
            if let Some(t60_s) = t60_s {
                (weighted, total) = (weighted + t60_s * energy, total + energy);
            }
        }
        (total > 0.0).then(|| weighted / total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(first: Option<u8>, second: Option<u8>) -> Frame {
        let mut candidates = [None; LANES];
        candidates[..2].copy_from_slice(&[first, second]);
        Frame { energy: std::array::from_fn(|lane| [3.0, 1.0, 50.0][lane.min(2)]), candidates }
    }

    #[test]
    fn weights_histogram_peaks_by_energy_and_leaves_empty_bands_out() {
        let mut statistics = Statistics::default();
        assert_eq!(statistics.weighted_mean(), None);
        (0..300).for_each(|n| statistics.add(&frame(Some(if n % 3 == 2 { 9 } else { 3 }), Some(7))));
        statistics.commit(1.0, 0.0);
        assert!((statistics.weighted_mean().unwrap() - (3.0 * 0.4 + 0.8) / 4.0).abs() < 1e-4);
    }

    #[test]
    fn the_peak_moves_when_half_of_the_histogram_has_and_is_then_smoothed() {
        let histogram = &mut Statistics::default().histograms[0];
        (0..2000).for_each(|_| _ = histogram.update(Some(2)));
        let times: Vec<f32> = (0..420).filter_map(|_| histogram.update(Some(7))).collect();
        assert!((times[399] - 0.3).abs() < 1e-4);
        assert!((times[419] - (0.8 - 0.5 * 0.95_f32.powi(20))).abs() < 1e-4);
    }
}
