//! Judges a room by its reverberation time and its noise.

use serde::Serialize;

use crate::report::Report;

/// A room is good for speech up to this T60.
pub const GOOD_T60_S: f64 = 0.6;
/// Noise is noticeable up to this SNR.
pub const QUIET_SNR_DB: f64 = 20.0;

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    #[default]
    None,
    Excellent,
    Good,
    Fair,
    Poor,
    Bad,
}

pub fn verdict(report: &Report) -> (Grade, String) {
    let Some(acoustics) = report.acoustics else {
        let why = match report.reason.as_deref() {
            Some("no-speech") => "nobody was heard talking. Record ten seconds or more of talk.",
            Some("too-noisy") => "noise or processing hides how the speech dies away.",
            _ => "too little speech to judge the room. Record ten seconds or more of talk.",
        };
        return (Grade::None, format!("No verdict: {why}"));
    };
    let (grade, room) = match acoustics.t60_s.value {
        ..0.3 => (Grade::Excellent, "Excellent acoustics for speech: dry enough for recording."),
        ..GOOD_T60_S => (Grade::Good, "Good acoustics for speech: fine for calls and meetings."),
        ..0.9 => (Grade::Fair, "Fair acoustics for speech: it sounds roomy, so keep the microphone close."),
        ..1.5 => {
            (Grade::Poor, "Poor acoustics for speech: reverberation blurs the words. Add soft furnishings or panels.")
        }
        _ => (Grade::Bad, "Bad acoustics for speech: it echoes like a hall. Use a headset or another room."),
    };
    let noise = match report.snr_db {
        Some(..10.0) => " The background noise is loud, and makes speech hard to follow.",
        Some(..QUIET_SNR_DB) => " The background noise is noticeable.",
        _ => "",
    };
    (grade, [room, noise].concat())
}
