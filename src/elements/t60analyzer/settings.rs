//! The properties of `t60analyzer`.

use gst::glib;
use gst::prelude::*;

use crate::dsp::audio::MAX_CHANNELS;
use crate::elements::{checked, messages};
use crate::t60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstT60AnalyzerMethod")]
pub enum Method {
    #[enum_value(name = "Maximum likelihood on the fullband signal, up to 1.1 s", nick = "baseline")]
    Baseline,
    #[enum_value(name = "Maximum likelihood in a DCT-IV filter bank, up to 1.1 s", nick = "dct")]
    Dct,
    #[enum_value(name = "Maximum likelihood in third-octave bands, up to 1.1 s", nick = "octave")]
    Octave,
    #[enum_value(name = "A small recurrent decay estimator, with an interval", nick = "learned")]
    Learned,
}

#[derive(Clone, Copy)]
pub struct Settings {
    method: Method,
    pub subbands: bool,
    pub post_messages: bool,
    pub interval_ns: u64,
    pub window_ns: u64,
    channel: i32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            method: Method::Learned,
            subbands: true,
            post_messages: true,
            interval_ns: 1_000_000_000,
            window_ns: t60::DEFAULT_WINDOW.as_nanos() as u64,
            channel: -1,
        }
    }
}

impl Settings {
    pub fn config(&self, rate: u32, channels: usize) -> t60::Config {
        let method = match self.method {
            Method::Baseline => t60::Method::Baseline,
            Method::Dct => t60::Method::Dct,
            Method::Octave => t60::Method::Octave,
            Method::Learned => t60::Method::Learned,
        };
        t60::Config { rate, channels, method, subbands: self.subbands, channel: self.channel.try_into().ok() }
    }

    pub fn properties() -> Vec<glib::ParamSpec> {
        let default = Self::default();
        let own = [
            glib::ParamSpecEnum::builder_with_default("method", default.method)
                .nick("Method")
                .blurb("How the reverberation time is estimated")
                .mutable_ready()
                .build(),
            glib::ParamSpecBoolean::builder("subbands")
                .nick("Subbands")
                .blurb("List the reverberation times of third-octave bands in the messages")
                .default_value(default.subbands)
                .mutable_ready()
                .build(),
            glib::ParamSpecUInt64::builder("window")
                .nick("Window")
                .blurb(
                    "Speech that the estimate remembers, in nanoseconds; silence does not count \
                     (at least 2 s is used; 0 = the whole stream)",
                )
                .default_value(default.window_ns)
                .mutable_playing()
                .build(),
            glib::ParamSpecInt::builder("channel")
                .nick("Channel")
                .blurb("The channel to analyse, counted from 0 (-1 = all)")
                .minimum(-1)
                .maximum(MAX_CHANNELS as i32 - 1)
                .default_value(default.channel)
                .mutable_ready()
                .build(),
            glib::ParamSpecDouble::builder("t60")
                .nick("T60")
                .blurb("The latest reverberation time, in seconds (0 = no estimate yet)")
                .minimum(0.0)
                .read_only()
                .build(),
        ];
        let interval = gst::ClockTime::from_nseconds(default.interval_ns);
        own.into_iter().chain(messages::properties(default.post_messages, interval)).collect()
    }

    pub fn set(&mut self, name: &str, value: &glib::Value) {
        match name {
            "method" => self.method = checked(value),
            "subbands" => self.subbands = checked(value),
            "post-messages" => self.post_messages = checked(value),
            "interval" => self.interval_ns = checked(value),
            "window" => self.window_ns = checked(value),
            "channel" => self.channel = checked(value),
            _ => unreachable!("GObject checks the name"),
        }
    }

    pub fn get(&self, name: &str) -> glib::Value {
        match name {
            "method" => self.method.to_value(),
            "subbands" => self.subbands.to_value(),
            "post-messages" => self.post_messages.to_value(),
            "interval" => self.interval_ns.to_value(),
            "window" => self.window_ns.to_value(),
            "channel" => self.channel.to_value(),
            _ => unreachable!("GObject checks the name"),
        }
    }
}
