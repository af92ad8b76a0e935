//! What an estimator reports.

use arrayvec::ArrayVec;

/// Third-octave bands are numbered from 1 at 25 Hz to this at 20 kHz.
pub const THIRD_OCTAVES: usize = 30;

/// The exact base-ten centre of a third-octave band.
pub fn centre_hz(number: usize) -> f64 {
    1000.0 * 10_f64.powf((number as f64 - 17.0) / 10.0)
}

/// A value, and the ends of its 90 % interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Figure {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Figure {
    /// The same on another scale. `convert` must not fall.
    pub(super) fn map(self, convert: impl Fn(f64) -> f64) -> Self {
        Self { value: convert(self.value), low: convert(self.low), high: convert(self.high) }
    }
}

/// What the room does to speech, between this talker and this microphone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Acoustics {
    /// The mean T60 of the 500 Hz and 1 kHz octaves.
    pub t60_mid_s: Figure,
    /// Clarity: the first 50 ms of the response over the rest, in those octaves.
    pub c50_db: Figure,
    /// The direct sound over the rest, from 350 Hz to 4 kHz.
    pub drr_db: Figure,
    /// The speech transmission index of the room alone, from 0 to 1.
    pub sti: Figure,
}

/// The reverberation time of one third-octave band.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Band {
    pub centre_hz: f64,
    pub t60_s: f64,
    /// The low and high end of a 90 % interval, from a method that has one.
    pub interval_s: Option<(f64, f64)>,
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
    /// From [`Method::Learned`](super::Method::Learned).
    pub acoustics: Option<Acoustics>,
}

impl Estimate {
    /// The same with every time multiplied by `factor`.
    pub(super) fn stretched(mut self, factor: f64) -> Self {
        let bands = self.bands.iter_mut().map(|band| (&mut band.t60_s, &mut band.interval_s));
        for (t60_s, interval_s) in bands.chain([(&mut self.t60_s, &mut self.interval_s)]) {
            *t60_s *= factor;
            *interval_s = interval_s.map(|(low, high)| (low * factor, high * factor));
        }
        if let Some(Acoustics { t60_mid_s, .. }) = &mut self.acoustics {
            *t60_mid_s = t60_mid_s.map(|time| time * factor);
        }
        self
    }
}

/// Why there is no estimate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// No human voice has been heard.
    NoSpeech,
    /// There is a voice, but under 2 s of it.
    TooLittleSpeech,
    /// There is enough speech, but noise or processing hides how it decays.
    TooNoisy,
}
