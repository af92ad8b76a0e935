//! The properties of `lsfdenoise`.

use gst::glib;
use gst::prelude::*;

use crate::denoise;
use crate::elements::{checked, messages};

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
    pub link_channels: bool,
    pub post_messages: bool,
    pub interval_ns: u64,
    pub audio_level_meta: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            method: Method::Hybrid,
            max_attenuation_db: 20.0,
            link_channels: true,
            post_messages: false,
            interval_ns: 100_000_000,
            audio_level_meta: false,
        }
    }
}

impl Settings {
    pub fn properties() -> Vec<glib::ParamSpec> {
        let default = Self::default();
        let own = [
            glib::ParamSpecEnum::builder_with_default("method", default.method)
                .nick("Method")
                .blurb("How the noise is told from the speech")
                .mutable_ready()
                .build(),
            glib::ParamSpecDouble::builder("max-attenuation")
                .nick("Maximum attenuation")
                .blurb("The most that noise is turned down, in dB (0 = bit-exact bypass with the same latency)")
                .minimum(0.0)
                .maximum(60.0)
                .default_value(default.max_attenuation_db)
                .controllable()
                .mutable_playing()
                .build(),
            glib::ParamSpecBoolean::builder("link-channels")
                .nick("Link channels")
                .blurb("Give all channels one gain, which keeps the stereo image (false = each is its own microphone)")
                .default_value(default.link_channels)
                .mutable_ready()
                .build(),
            glib::ParamSpecBoolean::builder("audio-level-meta")
                .nick("Audio level meta")
                .blurb("Attach a GstAudioLevelMeta with the output's level, in -dBov, and voice activity")
                .default_value(default.audio_level_meta)
                .mutable_playing()
                .build(),
        ];
        let interval = gst::ClockTime::from_nseconds(default.interval_ns);
        own.into_iter().chain(messages::properties(default.post_messages, interval)).collect()
    }

    pub fn set(&mut self, name: &str, value: &glib::Value) {
        match name {
            "method" => self.method = checked(value),
            "max-attenuation" => self.max_attenuation_db = checked(value),
            "link-channels" => self.link_channels = checked(value),
            "post-messages" => self.post_messages = checked(value),
            "interval" => self.interval_ns = checked(value),
            "audio-level-meta" => self.audio_level_meta = checked(value),
            _ => unreachable!("GObject checks the name"),
        }
    }

    pub fn get(&self, name: &str) -> glib::Value {
        match name {
            "method" => self.method.to_value(),
            "max-attenuation" => self.max_attenuation_db.to_value(),
            "link-channels" => self.link_channels.to_value(),
            "post-messages" => self.post_messages.to_value(),
            "interval" => self.interval_ns.to_value(),
            "audio-level-meta" => self.audio_level_meta.to_value(),
            _ => unreachable!("GObject checks the name"),
        }
    }
}
