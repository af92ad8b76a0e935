//! Judges a room by its reverberation time and its noise.

use serde::Serialize;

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

impl Grade {
    pub fn of(t60_s: Option<f64>) -> Self {
        match t60_s {
            None => Self::None,
            Some(..0.3) => Self::Excellent,
            Some(..0.6) => Self::Good,
            Some(..0.9) => Self::Fair,
            Some(..1.5) => Self::Poor,
            Some(_) => Self::Bad,
        }
    }
}

pub fn verdict(grade: Grade, snr_db: Option<f64>) -> String {
    let room = match grade {
        Grade::None => {
            return "No verdict: too little speech to judge the room. Record ten seconds or more of talk.".into();
        }
        Grade::Excellent => "Excellent acoustics for speech: dry enough for recording.",
        Grade::Good => "Good acoustics for speech: fine for calls and meetings.",
        Grade::Fair => "Fair acoustics for speech: it sounds roomy, so keep the microphone close.",
        Grade::Poor => "Poor acoustics for speech: reverberation blurs the words. Add soft furnishings or panels.",
        Grade::Bad => "Bad acoustics for speech: it echoes like a hall. Use a headset or another room.",
    };
    let noise = match snr_db {
        Some(..10.0) => " The background noise is loud, and makes speech hard to follow.",
        Some(..20.0) => " The background noise is noticeable.",
        _ => "",
    };
    [room, noise].concat()
}
