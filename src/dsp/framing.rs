//! Cuts a stream into half-overlapping frames, however it arrives.

use super::simd::{Buffer, buffer};

/// The longest hop of at most `1 / hops_per_second` s for which the FFT is fast.
///
/// Common rates get the exact duration. Others get up to 7 % less, in place of an FFT size with a
/// large prime factor, which would cost several times as much.
pub fn hop_for(rate: u32, hops_per_second: u32) -> usize {
    let is_smooth = |mut n: u32| {
        for prime in [2, 3, 5, 7, 11] {
            while n.is_multiple_of(prime) {
                n /= prime;
            }
        }
        n == 1
    };
    (1..=rate / hops_per_second).rev().find(|&n| is_smooth(n)).unwrap_or(1) as usize
}

/// The current frame of each channel: the previous hop, then the one being filled.
pub struct Framer<T> {
    samples: Buffer<T>,
    hop: usize,
    filled: usize,
    has_history: bool,
}

impl<T: Copy + Default> Framer<T> {
    pub fn new(hop: usize, channels: usize) -> Self {
        Self { samples: buffer([], 2 * hop * channels), hop, filled: 0, has_history: false }
    }

    pub fn hop(&self) -> usize {
        self.hop
    }

    /// Samples in the hop being filled.
    pub fn filled(&self) -> usize {
        self.filled
    }

    /// Whether the first half of the frame is real sound, which it is from the second frame on.
    pub fn has_history(&self) -> bool {
        self.has_history
    }

    /// Takes up to `available` samples, as far as the end of the frame, and returns how many.
    ///
    /// `read` is given each channel's number and the room to fill.
    #[inline(always)]
    pub fn fill(&mut self, available: usize, mut read: impl FnMut(usize, &mut [T])) -> usize {
        let count = available.min(self.hop - self.filled);
        for (channel, frame) in self.samples.chunks_exact_mut(2 * self.hop).enumerate() {
            read(channel, &mut frame[self.hop + self.filled..][..count]);
        }
        self.filled += count;
        if self.is_full() && !self.has_history {
            // A mirror image has the spectrum of the sound itself, where zeros would add a step.
            for frame in self.samples.chunks_exact_mut(2 * self.hop) {
                let (history, new) = frame.split_at_mut(self.hop);
                history.copy_from_slice(new);
                history.reverse();
            }
        }
        count
    }

    /// Completes the frame with a mirror image of the sound so far, of which there must be some.
    pub fn pad(&mut self) {
        let first = if self.has_history { 0 } else { self.hop };
        let end = self.hop + self.filled;
        for frame in self.samples.chunks_exact_mut(2 * self.hop) {
            let mirror = (first..end).rev().chain(first..end).cycle();
            for (to, from) in (end..frame.len()).zip(mirror) {
                frame[to] = frame[from];
            }
        }
        self.fill(self.hop, |_, _| ());
    }

    pub fn is_full(&self) -> bool {
        self.filled == self.hop
    }

    /// Each channel's frame.
    pub fn frames(&self) -> std::slice::ChunksExact<'_, T> {
        self.samples.chunks_exact(2 * self.hop)
    }

    /// Moves on from a full frame.
    pub fn advance(&mut self) {
        for frame in self.samples.chunks_exact_mut(2 * self.hop) {
            frame.copy_within(self.hop.., 0);
        }
        self.filled = 0;
        self.has_history = true;
    }

    /// Drops what is held.
    pub fn clear(&mut self) {
        self.filled = 0;
        self.has_history = false;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hops_are_exact_at_common_rates_and_close_elsewhere() {
        assert_eq!([8_000, 11_025, 44_100, 192_000].map(|rate| hop_for(rate, 100)), [80, 110, 441, 1920]);
        for rate in (8_000..=192_000).step_by(97) {
            let share = hop_for(rate, 100) as f32 * 100.0 / rate as f32;
            assert!((0.93..=1.0).contains(&share), "{rate} Hz: {share}");
        }
    }

    #[test]
    fn both_ends_are_mirrored() {
        let mut framer = Framer::new(3, 1);
        assert_eq!(framer.fill(5, |_, to| to.copy_from_slice(&[1, 2, 3])), 3);
        assert_eq!(framer.frames().next().unwrap(), [3, 2, 1, 1, 2, 3]);
        framer.advance();
        framer.fill(1, |_, to| to[0] = 4);
        framer.pad();
        assert_eq!(framer.frames().next().unwrap(), [1, 2, 3, 4, 4, 3]);
    }
}
