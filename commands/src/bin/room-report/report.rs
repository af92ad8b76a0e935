//! What is known of a room, and its form in JSON.

use serde::Serialize;
use serde::ser::SerializeMap;

use crate::advice::Advice;
use crate::targets::Comparison;
use crate::verdict::Grade;

/// An estimate, and the ends of its 90 % interval.
#[derive(Clone, Copy)]
pub struct Figure {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

/// Writes each figure as three fields, such as `c50_db`, `c50_low_db` and `c50_high_db`.
fn fields<S: serde::Serializer>(figures: &[(&str, &str, Figure)], serializer: S) -> Result<S::Ok, S::Error> {
    let mut map = serializer.serialize_map(None)?;
    for (name, unit, figure) in figures {
        for (part, number) in [("", figure.value), ("_low", figure.low), ("_high", figure.high)] {
            map.serialize_entry(&format!("{name}{part}{unit}"), &number)?;
        }
    }
    map.end()
}

#[derive(Clone, Copy)]
pub struct Acoustics {
    pub t60_s: Figure,
    pub t60_mid_s: Figure,
    pub c50_db: Figure,
    pub drr_db: Figure,
    pub sti: Figure,
}

impl Serialize for Acoustics {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { t60_s, t60_mid_s, c50_db, drr_db, sti } = *self;
        let times = [("t60", "_s", t60_s), ("t60_mid", "_s", t60_mid_s)];
        fields(&[&times[..], &[("c50", "_db", c50_db), ("drr", "_db", drr_db), ("sti", "", sti)]].concat(), serializer)
    }
}

#[derive(Clone, Copy, Serialize)]
pub struct Band {
    pub frequency_hz: f64,
    #[serde(flatten, serialize_with = "t60_fields")]
    pub t60_s: Figure,
}

fn t60_fields<S: serde::Serializer>(t60_s: &Figure, serializer: S) -> Result<S::Ok, S::Error> {
    fields(&[("t60", "_s", *t60_s)], serializer)
}

/// The octaves that the analyzer estimates, by their usual names.
pub const OCTAVES_HZ: [f64; 7] = [125.0, 250.0, 500.0, 1000.0, 2000.0, 4000.0, 8000.0];

#[derive(Default, Serialize)]
pub struct Report {
    pub duration_s: f64,
    pub speech_s: f64,
    pub valid: bool,
    /// The analyzer's, when it has no estimate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(flatten)]
    pub acoustics: Option<Acoustics>,
    pub octaves: Vec<Band>,
    pub bands: Vec<Band>,
    pub noise_dbfs: Option<f64>,
    pub snr_db: Option<f64>,
    pub clipped_share: f64,
    pub verdict: String,
    pub verdict_code: Grade,
    pub targets: Vec<Comparison>,
    pub advice: Vec<Advice>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// T60 from the latest speech, at each time in seconds.
    #[serde(skip)]
    pub moments: Vec<(f64, Figure)>,
}

impl Report {
    pub fn octave(&self, frequency_hz: f64) -> Option<Figure> {
        self.octaves.iter().find(|octave| octave.frequency_hz == frequency_hz).map(|octave| octave.t60_s)
    }
}

#[derive(Serialize)]
pub struct Named<'a> {
    pub file: &'a str,
    #[serde(flatten)]
    pub report: &'a Report,
}
