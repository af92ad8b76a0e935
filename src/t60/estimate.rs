//! What an estimator reports.

use arrayvec::ArrayVec;

/// Third-octave bands are numbered from 1 at 25 Hz to this at 20 kHz.
pub const THIRD_OCTAVES: usize = 30;

/// The exact base-ten centre of a third-octave band.
pub fn centre_hz(number: usize) -> f64 {
    1000.0 * 10_f64.powf((number as f64 - 17.0) / 10.0)
}

/// The reverberation time of one third-octave band.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Band {
    pub centre_hz: f64,
    pub t60_s: f64,
}

/// A room's reverberation time.
#[derive(Clone, Debug, PartialEq)]
pub struct Estimate {
    /// Fullband.
    pub t60_s: f64,
    /// The low and high end of a 90 % interval, from a method that has one.
    pub interval_s: Option<(f64, f64)>,
    /// The bands that have an estimate, from low to high.
    pub bands: ArrayVec<Band, THIRD_OCTAVES>,
    /// Whether the bands come from a model curve, and not each from its own evidence.
    pub bands_extrapolated: bool,
}

impl Estimate {
    /// The same with every time multiplied by `factor`.
    pub(super) fn stretched(mut self, factor: f64) -> Self {
        self.t60_s *= factor;
        self.interval_s = self.interval_s.map(|(low, high)| (low * factor, high * factor));
        self.bands.iter_mut().for_each(|band| band.t60_s *= factor);
        self
    }
}
