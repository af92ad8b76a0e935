//! What is known of a room. Its fields are those of the JSON.

use anyhow::Result;
use serde::Serialize;

use crate::verdict::Grade;

#[derive(Serialize)]
pub struct T60 {
    pub t60_s: f64,
    pub t60_low_s: f64,
    pub t60_high_s: f64,
}

impl T60 {
    pub fn read(message: &gst::StructureRef) -> Result<Option<Self>> {
        if !message.get::<bool>("valid")? {
            return Ok(None);
        }
        Ok(Some(Self {
            t60_s: message.get("t60")?,
            t60_low_s: message.get("t60-low")?,
            t60_high_s: message.get("t60-high")?,
        }))
    }
}

#[derive(Serialize)]
pub struct Band {
    pub frequency_hz: f64,
    pub t60_s: f64,
}

#[derive(Default, Serialize)]
pub struct Report {
    pub duration_s: f64,
    pub valid: bool,
    #[serde(flatten)]
    pub t60: Option<T60>,
    pub bands: Vec<Band>,
    pub noise_dbfs: Option<f64>,
    pub snr_db: Option<f64>,
    pub clipped_share: f64,
    pub verdict: String,
    pub verdict_code: Grade,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// The estimate from the latest speech, at each time in seconds.
    #[serde(skip)]
    pub moments: Vec<(f64, T60)>,
}

#[derive(Serialize)]
pub struct Named<'a> {
    pub file: &'a str,
    #[serde(flatten)]
    pub report: &'a Report,
}
