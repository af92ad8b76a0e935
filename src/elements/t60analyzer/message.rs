//! The `t60` element message.

use std::time::Duration;

use crate::elements::messages::double_array;
use crate::t60::{Analyzer, Band, Estimate, Reason};

/// Completes a message that has its time fields. There is no `analyzer` before the stream has a format.
pub fn describe(
    fields: gst::structure::Builder,
    analyzer: Option<&Analyzer>,
    subbands: bool,
    is_final: bool,
) -> gst::Structure {
    let outcome = analyzer.map_or(Err(Reason::NoSpeech), Analyzer::outcome);
    let speech = analyzer.map_or(Duration::ZERO, Analyzer::speech_duration);
    let mut structure = fields
        .field("valid", outcome.is_ok())
        .field("final", is_final)
        .field("speech-duration", speech.as_nanos() as u64)
        .build();
    match outcome {
        Ok(estimate) => {
            set_figures(&mut structure, estimate);
            if subbands {
                set_bands(&mut structure, estimate);
            }
        }
        Err(Reason::NoSpeech) => structure.set("reason", "no-speech"),
        Err(Reason::TooLittleSpeech) => structure.set("reason", "too-little-speech"),
        Err(Reason::TooNoisy) => structure.set("reason", "too-noisy"),
    }
    structure
}

fn set_figures(structure: &mut gst::Structure, estimate: &Estimate) {
    structure.set("t60", estimate.t60_s);
    if let Some((low, high)) = estimate.interval_s {
        structure.set("t60-low", low);
        structure.set("t60-high", high);
    }
    let Some(room) = estimate.acoustics else { return };
    for (name, figure) in [("t60-mid", room.t60_mid_s), ("c50", room.c50_db), ("drr", room.drr_db), ("sti", room.sti)] {
        structure.set(name, figure.value);
        structure.set(format!("{name}-low"), figure.low);
        structure.set(format!("{name}-high"), figure.high);
    }
}

fn set_bands(structure: &mut gst::Structure, estimate: &Estimate) {
    let column = |cell: fn(&Band) -> Option<f64>| double_array(estimate.bands.iter().filter_map(cell));
    structure.set_value("band-frequencies", column(|band| Some(band.centre_hz)));
    structure.set_value("band-t60", column(|band| Some(band.t60_s)));
    if estimate.interval_s.is_some() {
        structure.set_value("band-t60-low", column(|band| Some(band.interval_s?.0)));
        structure.set_value("band-t60-high", column(|band| Some(band.interval_s?.1)));
    }
    structure.set("bands-extrapolated", estimate.bands_extrapolated);
}
