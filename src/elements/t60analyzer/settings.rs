//! The values of the properties of `t60analyzer`.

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
    pub method: Method,
    pub subbands: bool,
    pub post_messages: bool,
    pub interval_ns: u64,
    pub window_ns: u64,
    pub channel: i32,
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
}
