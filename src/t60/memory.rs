//! Sums evidence over the latest stretch of speech, in constant memory.

/// The window is kept in this many parts. The oldest fades out as the newest fills.
const PARTS: usize = 12;

#[derive(Clone, Copy)]
struct Part<const N: usize> {
    sums: [f64; N],
    speech_s: f64,
}

impl<const N: usize> Part<N> {
    const EMPTY: Self = Self { sums: [0.0; N], speech_s: 0.0 };

    fn add(&mut self, values: impl Iterator<Item = f64>, speech_s: f64) {
        self.sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        self.speech_s += speech_s;
    }

    fn add_share(&mut self, other: &Self, share: f64) {
        self.add(other.sums.iter().map(|sum| sum * share), other.speech_s * share);
    }
}

/// `N` sums over a sliding window. Its clock is speech, so silence does not age it.
pub struct Memory<const N: usize> {
    /// Oldest first.
    parts: Vec<Part<N>>,
    total: Part<N>,
}

impl<const N: usize> Default for Memory<N> {
    fn default() -> Self {
        Self { parts: Vec::with_capacity(PARTS), total: Part::EMPTY }
    }
}

impl<const N: usize> Memory<N> {
    pub fn reset(&mut self) {
        self.parts.clear();
        self.total = Part::EMPTY;
    }

    /// Adds the `values` from `speech_s` of speech, and forgets what is older than `window_s`, unless that is 0.
    pub fn add(&mut self, values: &[f32; N], speech_s: f64, window_s: f64) {
        let window_s = if window_s > 0.0 { window_s } else { f64::INFINITY };
        if self.parts.last().is_none_or(|newest| newest.speech_s >= window_s / (PARTS - 2) as f64) {
            // Only parts that were filled under a shorter window can use up the places.
            if self.parts.len() == PARTS {
                let oldest = self.parts.remove(0);
                self.parts[0].add_share(&oldest, 1.0);
            }
            self.parts.push(Part::EMPTY);
        }
        for part in self.parts.last_mut().into_iter().chain([&mut self.total]) {
            part.add(values.iter().copied().map(f64::from), speech_s);
        }
        self.keep(window_s);
    }

    fn keep(&mut self, window_s: f64) {
        while self.total.speech_s - self.parts[0].speech_s >= window_s {
            self.parts.remove(0);
            // Summing afresh leaves no rounding behind.
            self.total = Part::EMPTY;
            self.parts.iter().for_each(|part| self.total.add_share(part, 1.0));
        }
        if self.total.speech_s > window_s {
            let oldest = self.parts[0];
            let share = (self.total.speech_s - window_s) / oldest.speech_s;
            self.total.add_share(&oldest, -share);
            self.parts[0].add_share(&oldest, -share);
        }
    }

    pub fn sums(&self) -> &[f64; N] {
        &self.total.sums
    }

    /// The speech that the sums rest on.
    pub fn speech_s(&self) -> f64 {
        self.total.speech_s
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn feed(memory: &mut Memory<2>, values: [f32; 2], seconds: f64, window_s: f64) {
        (0..(seconds / 0.2).ceil() as usize).for_each(|_| memory.add(&values, 0.2, window_s));
    }

    #[test]
    fn holds_the_whole_window_at_every_step_and_nothing_much_older() {
        for window_s in [2.0, 2.1, 3.3, 4.7, 7.1, 30.0] {
            let mut memory = Memory::default();
            feed(&mut memory, [0.2, 0.0], 50.0, window_s);
            for step in 1..200 {
                memory.add(&[0.0, 0.2], 0.2, window_s);
                let ([old_s, new_s], since_s) = (*memory.sums(), 0.2 * f64::from(step));
                assert!((memory.speech_s() - window_s).abs() < 1e-6 && (old_s + new_s - window_s).abs() < 1e-3);
                assert!((new_s - since_s.min(window_s)).abs() < 0.06 * window_s, "{new_s} of {window_s}");
                assert!(since_s < 1.15 * window_s || old_s < 1e-9, "{old_s} is left after {since_s} of {window_s}");
            }
        }
    }

    #[test]
    fn no_window_forgets_nothing_and_a_new_one_takes_effect_at_once() {
        let mut memory = Memory::default();
        feed(&mut memory, [1.0, 0.0], 100.0, 0.0);
        assert_eq!(memory.sums()[0], 500.0);
        feed(&mut memory, [0.0, 1.0], 0.2, 2.0);
        assert!((memory.speech_s() - 2.0).abs() < 1e-6);
        feed(&mut memory, [0.0, 1.0], 10.0, 2.0);
        feed(&mut memory, [1.0, 0.0], 20.0, 30.0);
        assert!((memory.sums()[1] - 10.0).abs() < 1e-6 && (memory.speech_s() - 22.0).abs() < 1e-6);
    }
}
