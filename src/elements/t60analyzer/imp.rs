//! `t60analyzer`: reads each buffer as it passes, and posts what the analyzer makes of it.

use std::ops::Range;
use std::sync::Mutex;
use std::time::Duration;

use gst::EventView;
use gst_audio::AudioInfo;
use gst_audio::subclass::prelude::*;
use gst_base::prelude::*;
use gst_base::subclass::BaseTransformMode;
use once_cell::sync::Lazy;

use super::CAT;
use super::clock::Clock;
use super::message::describe;
use super::settings::{Method, Settings};
use crate::dsp::audio::{MAX_CHANNELS, RATES_HZ};
use crate::elements::buffers::{CAPS, ForFormat, Mapped, for_format};
use crate::elements::messages::{self, Span};
use crate::elements::{AUTHORS, Streaming, flow, lock};
use crate::t60::{Analyzer, Sample};

/// What other threads know of the estimate.
#[derive(Default)]
struct Published {
    t60_s: f64,
    /// `reset` was emitted, and the streaming thread has yet to act on it.
    must_reset: bool,
}

struct Stream {
    info: AudioInfo,
    analyzer: Analyzer,
    span: Span,
    clock: Clock,
    /// Whether there has been audio since the last final message.
    is_open: bool,
    /// The value of the `t60` property at its last notification.
    notified_s: f64,
}

struct Analyze<'a>(&'a mut Analyzer, &'a Mapped<'a>, Range<usize>);

impl ForFormat for Analyze<'_> {
    type Output = ();

    fn run<T: Sample>(self) {
        let Self(analyzer, samples, range) = self;
        samples.read::<T, _>(range, |audio| analyzer.process(audio));
    }
}

#[derive(Default, glib::Properties)]
#[properties(wrapper_type = super::T60Analyzer)]
pub struct T60Analyzer {
    #[property(name = "method", member = method, type = Method, get, set, mutable_ready,
        nick = "Method", blurb = "How the reverberation time is estimated", builder(Settings::default().method))]
    #[property(name = "subbands", member = subbands, type = bool, get, set, mutable_ready,
        default = Settings::default().subbands, nick = "Subbands",
        blurb = "List the reverberation times of third-octave bands in the messages")]
    #[property(name = "window", member = window_ns, type = u64, get, set, mutable_playing,
        default = Settings::default().window_ns, nick = "Window",
        blurb = "Speech that the estimate remembers, in nanoseconds; silence does not count \
                 (at least 2 s is used; 0 = the whole stream)")]
    #[property(name = "channel", member = channel, type = i32, get, set, mutable_ready,
        minimum = -1, maximum = MAX_CHANNELS as i32 - 1, default = Settings::default().channel, nick = "Channel",
        blurb = "The channel to analyse, counted from 0 (-1 = all)")]
    #[property(name = "post-messages", member = post_messages, type = bool, get, set, mutable_playing,
        default = Settings::default().post_messages, nick = "Post messages", blurb = messages::POST_BLURB)]
    #[property(name = "interval", member = interval_ns, type = u64, get, set, mutable_playing,
        default = Settings::default().interval_ns, nick = "Interval", blurb = messages::INTERVAL_BLURB)]
    settings: Mutex<Settings>,
    #[property(name = "t60", member = t60_s, type = f64, get, minimum = 0.0, nick = "T60",
        blurb = "The latest reverberation time, in seconds (0 = no estimate yet)")]
    published: Mutex<Published>,
    stream: Streaming<Stream>,
}

impl T60Analyzer {
    fn settings(&self) -> Settings {
        *lock(&self.settings)
    }

    /// Acts on a `reset`, publishes the estimate, and returns the settings.
    fn exchange(&self, analyzer: &mut Analyzer) -> Settings {
        let settings = self.settings();
        analyzer.set_window(Duration::from_nanos(settings.window_ns));
        let mut published = lock(&self.published);
        if std::mem::take(&mut published.must_reset) {
            analyzer.reset();
        }
        published.t60_s = analyzer.estimate().map_or(0.0, |estimate| estimate.t60_s);
        settings
    }

    fn analyze(&self, stream: &mut Stream, buffer: &gst::BufferRef) -> Result<(), gst::ErrorMessage> {
        let (samples, segment) = (Mapped::new(buffer, &stream.info)?, self.obj().segment());
        // Backwards, the buffers or their samples are in the wrong order, and an onset passes for a decay.
        let is_backwards = segment.rate() < 0.0 || segment.applied_rate() < 0.0;
        let is_skipped = is_backwards || buffer.flags().contains(gst::BufferFlags::GAP);
        let is_break = stream.clock.breaks_at(buffer, stream.info.rate());
        if is_break && !is_skipped {
            gst::debug!(CAT, imp = self, "A break comes before {}", buffer.pts().display());
        }
        if is_break || is_skipped {
            stream.analyzer.interrupt();
        }
        stream.is_open |= samples.len() > 0;

        let (mut settings, mut done) = (self.exchange(&mut stream.analyzer), 0);
        while done < samples.len() {
            let missing = stream.span.missing(settings.interval_ns, stream.info.rate()).max(1);
            let len = missing.min((samples.len() - done) as u64) as usize;
            if !is_skipped {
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
        let time = stream.clock.time(stream.info.rate());
        stream.span.extend(samples, || (self.obj().segment(), time));
        stream.clock.advance(samples);
    }

    fn report(&self, stream: &mut Stream, settings: Settings, is_final: bool) {
        self.post(&mut stream.span, stream.info.rate(), Some(&stream.analyzer), settings, is_final);
        let t60_s = stream.analyzer.estimate().map_or(0.0, |estimate| estimate.t60_s);
        if std::mem::replace(&mut stream.notified_s, t60_s) != t60_s {
            self.obj().notify_t60();
        }
    }

    fn post(&self, span: &mut Span, rate: u32, analyzer: Option<&Analyzer>, settings: Settings, is_final: bool) {
        let fields = span.finish("t60", settings.interval_ns, rate);
        if settings.post_messages {
            messages::post(&*self.obj(), describe(fields, analyzer, settings.subbands, is_final));
        }
    }

    /// Posts the stream's final message.
    fn finish(&self, stream: &mut Stream) {
        self.extend_span(stream, 0);
        let settings = self.exchange(&mut stream.analyzer);
        gst::debug!(CAT, imp = self, "The stream ends with {:?}", stream.analyzer.estimate());
        self.report(stream, settings, true);
        stream.is_open = false;
    }

    fn end_of_stream(&self) {
        if self.stream.with(|stream| self.finish(stream)).is_none() {
            // The stream ended before it had a format. An empty span lasts no time at any rate.
            self.post(&mut Span::default(), *RATES_HZ.start(), None, self.settings(), true);
        }
    }

    fn start_of_stream(&self) {
        self.stream.with(|stream| {
            if stream.is_open {
                self.finish(stream);
            }
            (stream.span, stream.clock) = Default::default();
        });
        self.reset("a new stream");
    }

    fn reset(&self, cause: &str) {
        gst::debug!(CAT, imp = self, "Resetting for {cause}");
        *lock(&self.published) = Published { t60_s: 0.0, must_reset: true };
    }
}

#[glib::object_subclass]
impl ObjectSubclass for T60Analyzer {
    const NAME: &'static str = "GstT60Analyzer";
    type Type = super::T60Analyzer;
    type ParentType = gst_audio::AudioFilter;
}

#[glib::derived_properties]
impl ObjectImpl for T60Analyzer {
    fn signals() -> &'static [glib::subclass::Signal] {
        static SIGNALS: Lazy<[glib::subclass::Signal; 1]> = Lazy::new(|| {
            let reset = |arguments: &[glib::Value]| {
                let element: super::T60Analyzer = arguments[0].get().expect("GObject checks the type");
                element.imp().reset("the reset signal");
                None
            };
            [glib::subclass::Signal::builder("reset").action().class_handler(reset).build()]
        });
        &*SIGNALS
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
        self.reset("a start");
        Ok(())
    }

    /// The `t60` property keeps its value, for programs that read it once the pipeline has stopped.
    fn stop(&self) -> Result<(), gst::ErrorMessage> {
        self.stream.set(None);
        Ok(())
    }

    fn sink_event(&self, event: gst::Event) -> bool {
        match event.view() {
            EventView::StreamStart(_) => self.start_of_stream(),
            EventView::Gap(_) => _ = self.stream.with(|stream| stream.analyzer.interrupt()),
            EventView::Segment(_) | EventView::FlushStop(_) => {
                self.stream.with(|stream| {
                    stream.analyzer.interrupt();
                    stream.clock = Clock::default();
                    if event.type_() == gst::EventType::FlushStop {
                        stream.span = Span::default();
                    }
                });
            }
            EventView::Eos(_) => self.end_of_stream(),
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
        gst::info!(CAT, imp = self, "Taking caps {info:?}");
        let (rate, channels, info) = (info.rate(), info.channels() as usize, info.clone());
        let stream = match self.stream.take() {
            Some(stream) if stream.info == info => Ok(*stream),
            Some(mut stream) => {
                stream.span.resample(stream.info.rate(), rate);
                stream.clock.leave_rate(stream.info.rate());
                stream.analyzer.set_format(rate, channels).map(|()| Stream { info, ..*stream })
            }
            None => {
                let config = self.settings().config(rate, channels);
                Analyzer::new(config).map(|analyzer| Stream {
                    info,
                    analyzer,
                    span: Span::default(),
                    clock: Clock::default(),
                    is_open: false,
                    notified_s: 0.0,
                })
            }
        };
        let stream = stream.map_err(|error| {
            gst::element_imp_error!(self, gst::StreamError::Format, ("{error}"));
            gst::loggable_error!(CAT, "{error}")
        })?;
        self.stream.set(Some(stream));
        Ok(())
    }
}
