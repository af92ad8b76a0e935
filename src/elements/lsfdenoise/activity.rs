//! Posts a `voice-activity` message whenever the voice flag differs from what was last posted.

use gst::ClockTime;
use gst::subclass::prelude::*;

use super::imp::LsfDenoise;
use super::settings::Settings;
use super::voice::VoiceFlag;
use crate::elements::messages;

#[derive(Default)]
pub struct Activity {
    flag: VoiceFlag,
    posted: bool,
    /// The stream time at which the latest stretch ended.
    end: Option<ClockTime>,
}

impl Activity {
    /// Takes the `probability` of voice in the stretch at stream time `start`, and returns the flag.
    pub fn update(
        &mut self,
        element: &LsfDenoise,
        settings: &Settings,
        (start, duration): (Option<ClockTime>, ClockTime),
        probability: f32,
    ) -> bool {
        let hangover = ClockTime::from_nseconds(settings.voice_hangover_ns.min(ClockTime::MAX.nseconds()));
        // In a long stretch, such as a gap, the flag goes off part of the way through.
        let left = self.flag.time_left(hangover);
        self.flag.update(probability, duration, hangover);
        let change = if self.flag.is_on() { start } else { start.map(|start| start.saturating_add(left)) };
        self.post(element, settings, change);
        self.end = start.map(|start| start.saturating_add(duration));
        self.flag.is_on()
    }

    /// Talk stops with its stream, with a seek, and when nobody listens for it any more.
    pub fn finish(&mut self, element: &LsfDenoise, settings: &Settings) {
        self.flag = VoiceFlag::default();
        self.post(element, settings, self.end);
    }

    fn post(&mut self, element: &LsfDenoise, settings: &Settings, stream_time: Option<ClockTime>) {
        let has_voice = settings.voice_detection && self.flag.is_on();
        if std::mem::replace(&mut self.posted, has_voice) != has_voice {
            let fields = gst::Structure::builder("voice-activity").field("stream-time", stream_time);
            messages::post(&*element.obj(), fields.field("stream-has-voice", has_voice).build());
        }
    }
}
