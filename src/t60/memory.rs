//! Sums evidence over the latest stretch of speech, in constant memory.

/// The window is kept in this many parts, and so forgets in steps of that fraction.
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
}

/// `N` sums over a sliding window. Its clock is speech, so silence does not age it.
pub struct Memory<const N: usize> {
    /// Newest first.
    parts: Vec<Part<N>>,
    total: Part<N>,
}

impl<const N: usize> Default for Memory<N> {
    fn default() -> Self {
        Self { parts: vec![Part::EMPTY; PARTS], total: Part::EMPTY }
    }
}

impl<const N: usize> Memory<N> {
    pub fn reset(&mut self) {
        self.parts.fill(Part::EMPTY);
        self.total = Part::EMPTY;
    }

    /// Adds the `values` from `speech_s` of speech, and forgets what is older than `window_s`, unless that is 0.
    pub fn add(&mut self, values: &[f32; N], speech_s: f64, window_s: f64) {
        if window_s > 0.0
            && self.parts[0].speech_s + speech_s > window_s / PARTS as f64 + 1e-9
            && self.parts[0].speech_s > 0.0
        {
            self.parts.rotate_right(1);
            (self.parts[0], self.total) = (Part::EMPTY, Part::EMPTY);
            // Parts filled under a longer window go early.
            let mut age_s = speech_s;
            for part in &mut self.parts {
                age_s += part.speech_s;
                if age_s > window_s {
                    *part = Part::EMPTY;
                }
                self.total.add(part.sums.into_iter(), part.speech_s);
            }
        }
        for part in [&mut self.parts[0], &mut self.total] {
            part.add(values.iter().copied().map(f64::from), speech_s);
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

    #[test]
    fn forgets_within_the_window_and_never_without_one() {
        for (window_s, old, least_s) in [(6.0, 0.0, 5.4), (0.0, 100.0, 15.9)] {
            let mut memory = Memory::<2>::default();
            (0..100).for_each(|_| memory.add(&[1.0, 0.0], 0.1, window_s));
            (0..60).for_each(|_| memory.add(&[0.0, 1.0], 0.1, window_s));
            assert_eq!(memory.sums()[0], old);
            assert!(memory.speech_s() > least_s);
        }
    }

    #[test]
    fn a_shorter_window_takes_effect_at_once() {
        let mut memory = Memory::<1>::default();
        (0..1000).for_each(|_| memory.add(&[1.0], 0.1, 0.0));
        memory.add(&[1.0], 0.1, 5.0);
        assert!(memory.speech_s() <= 5.0);
    }
}
