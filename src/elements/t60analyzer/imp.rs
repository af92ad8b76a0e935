//! `t60analyzer`: reads each buffer as it passes, and posts what the analyzer makes of it.

use std::ops::Range;
use std::sync::Mutex;
use std::time::Duration;

use gst::{EventView, glib};
use gst_audio::AudioInfo;
use gst_audio::subclass::prelude::*;
use gst_base::prelude::*;
use gst_base::subclass::BaseTransformMode;
use once_cell::sync::Lazy;

use super::message::describe;
use super::settings::Settings;
use crate::dsp::audio::RATES_HZ;
use crate::elements::buffers::{CAPS, ForFormat, Mapped, duration, for_format};
use crate::elements::messages::{self, Span};
use crate::elements::{AUTHORS, Streaming, checked, flow, lock};
use crate::t60::{Analyzer, Sample};

/// What other threads see and set.
#[derive(Default)]
struct Shared {
    settings: Settings,
    t60_s: f64,
    /// `reset` was emitted, and the streaming thread has yet to act on it.
    must_reset: bool,
}

struct Stream {
    info: AudioInfo,
    analyzer: Analyzer,
    span: Span,
    /// The time of a recent sample, and the samples since.
    anchor: Option<(gst::ClockTime, u64)>,
    /// The value of the `t60` property at its last notification.
    notified_s: f64,
}

impl Stream {
    fn time(&self) -> Option<gst::ClockTime> {
        self.anchor.and_then(|(time, samples)| time.checked_add(duration(samples, self.info.rate())))
    }
}

struct Analyze<'a>(&'a mut Analyzer, &'a Mapped<'a>, Range<usize>);

impl ForFormat for Analyze<'_> {
    type Output = ();

    fn run<T: Sample>(self) {
        let Self(analyzer, samples, range) = self;
        samples.read::<T, _>(range, |audio| analyzer.process(audio));
    }
}

#[derive(Default)]
pub struct T60Analyzer {
    shared: Mutex<Shared>,
    stream: Streaming<Stream>,
}

impl T60Analyzer {
    /// Acts on a `reset`, publishes the estimate, and returns the settings.
    fn exchange(&self, analyzer: &mut Analyzer) -> Settings {
        let mut shared = lock(&self.shared);
        if std::mem::take(&mut shared.must_reset) {
            analyzer.reset();
        }
        shared.t60_s = analyzer.estimate().map_or(0.0, |estimate| estimate.t60_s);
        analyzer.set_window(Duration::from_nanos(shared.settings.window_ns));
        shared.settings
    }

    fn analyze(&self, stream: &mut Stream, buffer: &gst::BufferRef) -> Result<(), gst::ErrorMessage> {
        let samples = Mapped::new(buffer, &stream.info)?;
        let is_gap = buffer.flags().contains(gst::BufferFlags::GAP);
        // Some sources mark every buffer, so the mark alone is no proof that anything is missing.
        let is_on_time = || {
            stream
                .time()
                .zip(buffer.pts())
                .is_some_and(|(expected, time)| expected.absdiff(time) < gst::ClockTime::MSECOND)
        };
        if is_gap || buffer.flags().contains(gst::BufferFlags::DISCONT) && !is_on_time() {
            stream.analyzer.interrupt();
        }
        stream.anchor = buffer.pts().map(|time| (time, 0)).or(stream.anchor);

        let (mut settings, mut done) = (self.exchange(&mut stream.analyzer), 0);
        while done < samples.len() {
            let missing = stream.span.missing(settings.interval_ns, stream.info.rate()).max(1);
            let len = missing.min((samples.len() - done) as u64) as usize;
            if !is_gap {
                for_format(stream.info.format(), Analyze(&mut stream.analyzer, &samples, done..done + len));
            }
            self.extend_span(stream, len);
            done += len;
            settings = self.exchange(&mut stream.analyzer);
            if len as u64 == missing {
                self.report(stream, settings, false);
            }
        }
        Ok(())
    }

    fn extend_span(&self, stream: &mut Stream, samples: usize) {
        let time = stream.time();
        stream.span.extend(samples, || (self.obj().segment(), time));
        stream.anchor = stream.anchor.map(|(time, since)| (time, since + samples as u64));
    }

    fn report(&self, stream: &mut Stream, settings: Settings, is_final: bool) {
        self.post(&mut stream.span, stream.info.rate(), Some(&stream.analyzer), settings, is_final);
        let t60_s = stream.analyzer.estimate().map_or(0.0, |estimate| estimate.t60_s);
        if std::mem::replace(&mut stream.notified_s, t60_s) != t60_s {
            self.obj().notify("t60");
        }
    }

    fn post(&self, span: &mut Span, rate: u32, analyzer: Option<&Analyzer>, settings: Settings, is_final: bool) {
        let fields = span.finish("t60", settings.interval_ns, rate);
        if settings.post_messages {
            messages::post(&*self.obj(), describe(fields, analyzer, settings.subbands, is_final));
        }
    }

    fn finish(&self) {
        let reported = self.stream.with(|stream| {
            self.extend_span(stream, 0);
            let settings = self.exchange(&mut stream.analyzer);
            self.report(stream, settings, true);
        });
        if reported.is_none() {
            // The stream ended before it had a format. An empty span lasts no time at any rate.
            let settings = lock(&self.shared).settings;
            self.post(&mut Span::default(), *RATES_HZ.start(), None, settings, true);
        }
    }

    fn reset(&self) {
        let mut shared = lock(&self.shared);
        (shared.must_reset, shared.t60_s) = (true, 0.0);
    }
}

#[glib::object_subclass]
impl ObjectSubclass for T60Analyzer {
    const NAME: &'static str = "GstT60Analyzer";
    type Type = super::T60Analyzer;
    type ParentType = gst_audio::AudioFilter;
}

impl ObjectImpl for T60Analyzer {
    fn properties() -> &'static [glib::ParamSpec] {
        static PROPERTIES: Lazy<Vec<glib::ParamSpec>> = Lazy::new(Settings::properties);
        &PROPERTIES
    }

    fn signals() -> &'static [glib::subclass::Signal] {
        static SIGNALS: Lazy<[glib::subclass::Signal; 1]> = Lazy::new(|| {
            let reset = |arguments: &[glib::Value]| {
                checked::<super::T60Analyzer>(&arguments[0]).imp().reset();
                None
            };
            [glib::subclass::Signal::builder("reset").action().class_handler(reset).build()]
        });
        &*SIGNALS
    }

    fn set_property(&self, _: usize, value: &glib::Value, property: &glib::ParamSpec) {
        lock(&self.shared).settings.set(property.name(), value);
    }

    fn property(&self, _: usize, property: &glib::ParamSpec) -> glib::Value {
        let shared = lock(&self.shared);
        match property.name() {
            "t60" => shared.t60_s.to_value(),
            name => shared.settings.get(name),
        }
    }

    fn constructed(&self) {
        self.parent_constructed();
        self.obj().set_passthrough(true);
        self.obj().set_gap_aware(true);
    }
}

impl GstObjectImpl for T60Analyzer {}

impl ElementImpl for T60Analyzer {
    fn metadata() -> Option<&'static gst::subclass::ElementMetadata> {
        static METADATA: Lazy<gst::subclass::ElementMetadata> = Lazy::new(|| {
            gst::subclass::ElementMetadata::new(
                "Reverberation time analyzer",
                "Filter/Analyzer/Audio",
                "Blindly estimates the room's reverberation time (T60) from speech, and posts it on the bus",
                AUTHORS,
            )
        });
        Some(&METADATA)
    }
}

impl BaseTransformImpl for T60Analyzer {
    const MODE: BaseTransformMode = BaseTransformMode::AlwaysInPlace;
    const PASSTHROUGH_ON_SAME_CAPS: bool = true;
    const TRANSFORM_IP_ON_PASSTHROUGH: bool = true;

    fn start(&self) -> Result<(), gst::ErrorMessage> {
        self.reset();
        Ok(())
    }

    /// The `t60` property keeps its value, for programs that read it once the pipeline has stopped.
    fn stop(&self) -> Result<(), gst::ErrorMessage> {
        self.stream.set(None);
        Ok(())
    }

    fn sink_event(&self, event: gst::Event) -> bool {
        match event.view() {
            EventView::StreamStart(_) => self.reset(),
            EventView::Gap(_) => _ = self.stream.with(|stream| stream.analyzer.interrupt()),
            EventView::Segment(_) | EventView::FlushStop(_) => {
                self.stream.with(|stream| {
                    stream.analyzer.interrupt();
                    stream.anchor = None;
                    if event.type_() == gst::EventType::FlushStop {
                        stream.span = Span::default();
                    }
                });
            }
            EventView::Eos(_) => self.finish(),
            _ => (),
        }
        self.parent_sink_event(event)
    }

    fn transform_ip_passthrough(&self, buffer: &gst::Buffer) -> Result<gst::FlowSuccess, gst::FlowError> {
        let result = self.stream.with(|stream| self.analyze(stream, buffer));
        flow(self, result).map(|()| gst::FlowSuccess::Ok)
    }
}

impl AudioFilterImpl for T60Analyzer {
    fn allowed_caps() -> &'static gst::Caps {
        &CAPS
    }

    fn setup(&self, info: &AudioInfo) -> Result<(), gst::LoggableError> {
        let (rate, channels, info) = (info.rate(), info.channels() as usize, info.clone());
        let stream = match self.stream.take() {
            Some(stream) if stream.info == info => Ok(*stream),
            Some(mut stream) => {
                stream.span.resample(stream.info.rate(), rate);
                let anchor = stream.time().map(|time| (time, 0));
                stream.analyzer.set_format(rate, channels).map(|()| Stream { info, anchor, ..*stream })
            }
            None => {
                let config = lock(&self.shared).settings.config(rate, channels);
                Analyzer::new(config).map(|analyzer| Stream {
                    info,
                    analyzer,
                    span: Span::default(),
                    anchor: None,
                    notified_s: 0.0,
                })
            }
        };
        let stream = stream.map_err(|error| {
            gst::element_imp_error!(self, gst::StreamError::Format, ("{error}"));
            gst::loggable_error!(gst::CAT_RUST, "{error}")
        })?;
        self.stream.set(Some(stream));
        Ok(())
    }
}
