//! The values of the properties of `lsfdenoise`.

use crate::denoise;

#[derive(Clone, Copy, Debug, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstLsfDenoiseMethod")]
pub enum Method {
    #[enum_value(name = "Wiener gains at the line spectral frequencies (Jang, Park and Kim)", nick = "lsf")]
    Lsf,
    #[enum_value(name = "LSF and spectral noise tracking steer a small recurrent network", nick = "hybrid")]
    Hybrid,
}

impl From<Method> for denoise::Method {
    fn from(method: Method) -> Self {
        match method {
            Method::Lsf => Self::Lsf,
            Method::Hybrid => Self::Hybrid,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub method: Method,
    pub max_attenuation_db: f64,
    pub dereverb: f64,
    pub link_channels: bool,
    pub post_messages: bool,
    pub interval_ns: u64,
    pub audio_level_meta: bool,
    pub voice_detection: bool,
    pub voice_hangover_ns: u64,
}

impl Settings {
    pub fn wants_levels(&self) -> bool {
        self.post_messages || self.audio_level_meta || self.voice_detection
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            method: Method::Hybrid,
            max_attenuation_db: 20.0,
            dereverb: 1.0,
            link_channels: true,
            post_messages: false,
            interval_ns: 100_000_000,
            audio_level_meta: false,
            voice_detection: false,
            voice_hangover_ns: 300_000_000,
        }
    }
}
