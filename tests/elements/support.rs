//! Drives one element through `gst_check::Harness`, or a whole pipeline.

use std::sync::Once;

use gst::prelude::*;
use gst::{ClockTime, SeekFlags, SeekType, State};
use gst_audio::AudioInfo;
use testkit::buffers;
use testkit::measure::level_db;
use testkit::media::wait_for_end;
use testkit::signals::samples;

/// The rate of most tests.
pub const RATE: u32 = 16_000;

pub fn init() {
    static INIT: Once = Once::new();
    INIT.call_once(|| {
        gst::init().unwrap();
        gstspeechacoustics::plugin_register_static().unwrap();
        // A critical is GLib's report of a programming error.
        glib::log_set_always_fatal(glib::LogLevels::LEVEL_CRITICAL);
    });
}

pub fn element(description: &str) -> gst::Element {
    init();
    gst::parse::launch(description).unwrap()
}

fn with_each_method(name: &str) -> Vec<String> {
    let methods = glib::EnumClass::with_type(element(name).property_type("method").unwrap()).unwrap();
    methods.values().iter().map(|method| format!("{name} method={}", method.nick())).collect()
}

pub fn denoisers() -> Vec<String> {
    with_each_method("lsfdenoise")
}

pub fn analyzers() -> Vec<String> {
    with_each_method("t60analyzer")
}

pub fn all_elements() -> Vec<String> {
    [denoisers(), analyzers()].concat()
}

/// The part of a mono `signal` at [`RATE`] between two times.
pub fn between(signal: &[f32], from_s: f32, to_s: f32) -> &[f32] {
    &signal[samples(RATE, from_s)..samples(RATE, to_s)]
}

/// How far the level falls between two times.
pub fn suppression_db(input: &[f32], output: &[f32], from_s: f32, to_s: f32) -> f32 {
    level_db(between(input, from_s, to_s)) - level_db(between(output, from_s, to_s))
}

pub struct Rig {
    pub harness: gst_check::Harness,
    pub element: gst::Element,
    pub bus: gst::Bus,
    pub info: AudioInfo,
    /// The sample at which [`Self::feed`] goes on.
    pub position: usize,
}

impl Rig {
    /// An element that has no caps yet.
    pub fn without_caps(description: &str) -> Self {
        let (element, bus) = (element(description), gst::Bus::new());
        element.set_bus(Some(&bus));
        let mut harness = gst_check::Harness::with_element(&element, Some("sink"), Some("src"));
        harness.play();
        Self { harness, element, bus, info: buffers::float_info(RATE, 1), position: 0 }
    }

    pub fn new(description: &str, info: &AudioInfo) -> Self {
        let mut rig = Self::without_caps(description);
        rig.harness.set_src_caps(info.to_caps().unwrap());
        rig.info = info.clone();
        rig
    }

    /// Mono `f32` at [`RATE`].
    pub fn mono(description: &str) -> Self {
        init();
        Self::new(description, &buffers::float_info(RATE, 1))
    }

    /// Pushes `interleaved` samples in buffers of 10 ms.
    pub fn feed(&mut self, interleaved: &[f32]) -> &mut Self {
        self.feed_in(interleaved, self.info.rate() as usize / 100)
    }

    pub fn feed_in(&mut self, interleaved: &[f32], buffer_len: usize) -> &mut Self {
        for chunk in interleaved.chunks(buffer_len * self.info.channels() as usize) {
            self.push_with(chunk, |_| ());
        }
        self
    }

    /// Pushes one buffer, after `change` has seen it.
    pub fn push_with(&mut self, interleaved: &[f32], change: impl FnOnce(&mut gst::BufferRef)) -> &mut Self {
        let mut buffer = buffers::pack(&self.info, interleaved, self.position);
        self.position += interleaved.len() / self.info.channels() as usize;
        change(buffer.make_mut());
        self.harness.push(buffer).unwrap();
        self
    }

    pub fn event(&mut self, event: gst::Event) -> &mut Self {
        assert!(self.harness.push_event(event));
        self
    }

    pub fn end(&mut self) -> &mut Self {
        self.event(gst::event::Eos::new())
    }

    /// A new segment that starts at the current position.
    pub fn segment(&mut self) -> &mut Self {
        let mut segment = gst::FormattedSegment::<ClockTime>::new();
        segment.set_start(buffers::time(self.position, self.info.rate()));
        self.event(gst::event::Segment::new(&segment))
    }

    /// What a flushing seek to `position` looks like from upstream.
    pub fn seek(&mut self, position: usize) -> &mut Self {
        self.position = position;
        self.event(gst::event::FlushStart::new()).event(gst::event::FlushStop::new(true)).segment()
    }

    /// A gap event for the next `len` samples.
    pub fn gap(&mut self, len: usize) -> &mut Self {
        let (start, rate) = (self.position, self.info.rate());
        self.position += len;
        self.event(gst::event::Gap::builder(buffers::time(start, rate)).duration(buffers::time(len, rate)).build())
    }

    pub fn change_caps(&mut self, info: &AudioInfo) -> &mut Self {
        self.position = (self.position * info.rate() as usize).div_ceil(self.info.rate() as usize);
        self.info = info.clone();
        self.event(gst::event::Caps::new(&info.to_caps().unwrap()))
    }

    /// The buffers that have come out since the last call.
    pub fn buffers(&mut self) -> Vec<gst::Buffer> {
        std::iter::from_fn(|| self.harness.try_pull()).collect()
    }

    /// The samples that have come out since the last call, interleaved.
    pub fn output(&mut self) -> Vec<f32> {
        self.buffers().iter().flat_map(|buffer| buffers::unpack(&self.info, buffer)).collect()
    }

    /// The element messages since the last call.
    pub fn messages(&self) -> Vec<gst::Structure> {
        let messages = self.bus.iter_filtered(&[gst::MessageType::Element]);
        messages.map(|message| message.structure().unwrap().to_owned()).collect()
    }

    /// The text of the next error on the bus.
    pub fn error(&self) -> String {
        let message = self.bus.pop_filtered(&[gst::MessageType::Error]).expect("an error was posted");
        let gst::MessageView::Error(error) = message.view() else { unreachable!() };
        error.error().to_string()
    }

    /// The `t60` property.
    pub fn t60(&self) -> f64 {
        self.element.property("t60")
    }
}

/// Stops when dropped.
pub struct Pipeline(pub gst::Pipeline);

impl Drop for Pipeline {
    fn drop(&mut self) {
        self.0.set_state(State::Null).unwrap();
    }
}

impl Pipeline {
    pub fn new(description: &str) -> Self {
        Self(element(description).downcast().unwrap())
    }

    pub fn change_to(&self, state: State) {
        self.0.set_state(state).unwrap();
        self.0.state(ClockTime::from_seconds(60)).0.unwrap();
    }

    pub fn play_to_end(&self) -> Vec<gst::Structure> {
        self.0.set_state(State::Playing).unwrap();
        wait_for_end(&self.0).unwrap()
    }

    pub fn seek(&self, rate: f64, flags: SeekFlags, from_ms: u64, to_ms: u64) {
        let [from, to] = [from_ms, to_ms].map(ClockTime::from_mseconds);
        self.0.seek(rate, flags, SeekType::Set, from, SeekType::Set, to).unwrap();
    }
}

/// The whole output of a denoiser for mono at [`RATE`].
pub fn denoised(description: &str, signal: &[f32]) -> Vec<f32> {
    let output = Rig::mono(description).feed(signal).end().output();
    assert_eq!(output.len(), signal.len(), "{description}");
    output
}

/// The doubles of a `GValueArray` field.
pub fn doubles(message: &gst::Structure, field: &str) -> Vec<f64> {
    message.get::<glib::ValueArray>(field).unwrap().iter().map(|value| value.get().unwrap()).collect()
}
