//! Properties, pads, events and queries of `lsfdenoise`.
//!
//! It is a plain element and no `BaseTransform`, which never drains, adds no latency, and would put
//! a discontinuity's flag on the tail that precedes it.

use std::sync::Mutex;

use gst::EventView;
use gst::prelude::*;
use gst::subclass::prelude::*;
use once_cell::sync::Lazy;

use super::CAT;
use super::settings::{Method, Settings};
use super::stream::Stream;
use crate::elements::buffers::CAPS;
use crate::elements::{AUTHORS, Streaming, flow, lock, messages};

/// A sample waits for at most one frame, less one sample.
const LATENCY: gst::ClockTime = gst::ClockTime::from_mseconds(20);

#[derive(glib::Properties)]
#[properties(wrapper_type = super::LsfDenoise)]
pub struct LsfDenoise {
    sink: gst::Pad,
    src: gst::Pad,
    #[property(name = "method", member = method, type = Method, get, set, mutable_ready,
        nick = "Method", blurb = "How the noise is told from the speech", builder(Settings::default().method))]
    #[property(name = "max-attenuation", member = max_attenuation_db, type = f64, get, set, mutable_playing,
        controllable, minimum = 0.0, maximum = 60.0, default = Settings::default().max_attenuation_db,
        nick = "Maximum attenuation",
        blurb = "The most that noise is turned down, in dB (0 = bit-exact bypass with the same latency)")]
    #[property(name = "dereverb", member = dereverb, type = f64, get, set, mutable_playing, controllable,
        minimum = 0.0, maximum = 1.0, default = Settings::default().dereverb, nick = "Dereverberation",
        blurb = "How much of the room to take out (0 = keep it; method=lsf ignores it)")]
    #[property(name = "link-channels", member = link_channels, type = bool, get, set, mutable_ready,
        default = Settings::default().link_channels, nick = "Link channels",
        blurb = "Give all channels one gain, which keeps the stereo image (false = each is its own microphone)")]
    #[property(name = "audio-level-meta", member = audio_level_meta, type = bool, get, set, mutable_playing,
        default = Settings::default().audio_level_meta, nick = "Audio level meta",
        blurb = "Attach a GstAudioLevelMeta with the output's level, in -dBov, and voice activity")]
    #[property(name = "voice-detection", member = voice_detection, type = bool, get, set, mutable_playing,
        default = Settings::default().voice_detection, nick = "Voice detection",
        blurb = "Post a voice-activity message when talk starts and when it stops")]
    #[property(name = "voice-hangover", member = voice_hangover_ns, type = u64, get, set, mutable_playing,
        default = Settings::default().voice_hangover_ns, nick = "Voice hangover",
        blurb = "How long the voice flag outlasts the voice, in nanoseconds")]
    #[property(name = "post-messages", member = post_messages, type = bool, get, set, mutable_playing,
        default = Settings::default().post_messages, nick = "Post messages", blurb = messages::POST_BLURB)]
    #[property(name = "interval", member = interval_ns, type = u64, get, set, mutable_playing,
        default = Settings::default().interval_ns, nick = "Interval", blurb = messages::INTERVAL_BLURB)]
    settings: Mutex<Settings>,
    stream: Streaming<Stream>,
}

impl LsfDenoise {
    pub(super) fn settings(&self) -> Settings {
        *lock(&self.settings)
    }

    fn chain(&self, input: gst::Buffer) -> Result<gst::FlowSuccess, gst::FlowError> {
        let outputs = flow(self, self.stream.with(|stream| stream.process(self, &input)))?;
        drop(input);
        outputs.into_iter().flatten().try_fold(gst::FlowSuccess::Ok, |_, output| self.src.push(output))
    }

    /// Pushes the held samples, which must come before `cause`, and then applies `change` to the stream.
    fn drain_and(&self, cause: &str, change: impl FnOnce(&mut Stream)) {
        if let Some(tail) = self.stream.with(|stream| stream.drain(self, cause)).flatten() {
            // An event cannot return a flow error. The next buffer, if any, will meet it again.
            let _ = self.src.push(tail);
        }
        self.stream.with(change);
    }

    fn set_caps(&self, caps: &gst::CapsRef) -> Result<(), String> {
        let info = gst_audio::AudioInfo::from_caps(caps).map_err(|_| format!("{caps} does not describe raw audio"))?;
        if self.stream.with(|stream| stream.info == info) != Some(true) {
            self.drain_and("caps", |stream| stream.report(self));
            gst::info!(CAT, imp = self, "Starting afresh with caps {caps}");
            let segment = self.sink.sticky_event::<gst::event::Segment>(0).map(|event| event.segment().clone());
            let stream = Stream::new(info, segment.unwrap_or_default(), self.settings());
            self.stream.set(Some(stream.map_err(|error| error.to_string())?));
        }
        Ok(())
    }

    fn sink_event(&self, event: gst::Event) -> bool {
        let name = event.type_().name().as_str();
        match event.view() {
            EventView::Caps(event) => {
                if let Err(cause) = self.set_caps(event.caps()) {
                    gst::element_imp_error!(self, gst::CoreError::Negotiation, ("{cause}"));
                    return false;
                }
            }
            EventView::StreamStart(_) => self.drain_and(name, |stream| {
                stream.report(self);
                gst::debug!(CAT, imp = self, "Resetting for a new stream");
                stream.reset(self);
            }),
            EventView::Segment(event) => self.drain_and(name, |stream| {
                stream.segment = event.segment().clone();
                stream.restart_time();
            }),
            EventView::Gap(gap) => self.drain_and(name, |stream| stream.skip(self, gap.get())),
            EventView::SegmentDone(_) | EventView::StreamGroupDone(_) => self.drain_and(name, Stream::restart_time),
            EventView::Eos(_) => self.drain_and(name, |stream| stream.report(self)),
            EventView::FlushStop(_) => {
                gst::debug!(CAT, imp = self, "Discarding the held samples for a flush");
                self.stream.with(|stream| stream.flush(self));
            }
            _ => (),
        }
        gst::Pad::event_default(&self.sink, Some(&*self.obj()), event)
    }

    fn sink_query(&self, query: &mut gst::QueryRef) -> bool {
        // Its sender waits until all that it has pushed is consumed.
        if let gst::QueryView::Drain(_) = query.view() {
            self.drain_and("a drain query", |_| ());
        }
        gst::Pad::query_default(&self.sink, Some(&*self.obj()), query)
    }

    fn src_query(&self, query: &mut gst::QueryRef) -> bool {
        match query.view_mut() {
            // Pulling would go round the denoiser.
            gst::QueryViewMut::Scheduling(query) => {
                query.add_scheduling_modes([gst::PadMode::Push]);
                true
            }
            gst::QueryViewMut::Latency(query) => {
                let answered = self.sink.peer_query(query.query_mut());
                let (is_live, min, max) = query.result();
                query.set(is_live, min + LATENCY, max.opt_add(LATENCY));
                answered
            }
            _ => gst::Pad::query_default(&self.src, Some(&*self.obj()), query),
        }
    }
}

#[glib::object_subclass]
impl ObjectSubclass for LsfDenoise {
    const NAME: &'static str = "GstLsfDenoise";
    type Type = super::LsfDenoise;
    type ParentType = gst::Element;

    fn with_class(class: &Self::Class) -> Self {
        let pad = |name| {
            gst::Pad::builder_from_template(&class.pad_template(name).expect("the template is declared"))
                .flags(gst::PadFlags::PROXY_CAPS)
        };
        let sink = pad("sink")
            .chain_function(|_, parent, buffer| {
                Self::catch_panic_pad_function(parent, || Err(gst::FlowError::Error), |this| this.chain(buffer))
            })
            .event_function(|_, parent, event| {
                Self::catch_panic_pad_function(parent, || false, |this| this.sink_event(event))
            })
            .query_function(|_, parent, query| {
                Self::catch_panic_pad_function(parent, || false, |this| this.sink_query(query))
            })
            .build();
        let src = pad("src")
            .query_function(|_, parent, query| {
                Self::catch_panic_pad_function(parent, || false, |this| this.src_query(query))
            })
            .build();
        Self { sink, src, settings: Mutex::default(), stream: Streaming::default() }
    }
}

#[glib::derived_properties]
impl ObjectImpl for LsfDenoise {
    fn constructed(&self) {
        self.parent_constructed();
        for pad in [&self.sink, &self.src] {
            self.obj().add_pad(pad).expect("the pads are new");
        }
    }
}

impl GstObjectImpl for LsfDenoise {}

impl ElementImpl for LsfDenoise {
    fn metadata() -> Option<&'static gst::subclass::ElementMetadata> {
        static METADATA: Lazy<gst::subclass::ElementMetadata> = Lazy::new(|| {
            gst::subclass::ElementMetadata::new(
                "Speech denoiser",
                "Filter/Effect/Audio",
                "Removes background noise from speech, estimating it from line spectral frequencies",
                AUTHORS,
            )
        });
        Some(&METADATA)
    }

    fn pad_templates() -> &'static [gst::PadTemplate] {
        static TEMPLATES: Lazy<[gst::PadTemplate; 2]> = Lazy::new(|| {
            [("sink", gst::PadDirection::Sink), ("src", gst::PadDirection::Src)].map(|(name, direction)| {
                gst::PadTemplate::new(name, direction, gst::PadPresence::Always, &CAPS).expect("the template is valid")
            })
        });
        &*TEMPLATES
    }

    fn change_state(&self, transition: gst::StateChange) -> Result<gst::StateChangeSuccess, gst::StateChangeError> {
        let success = self.parent_change_state(transition)?;
        // The pads are inactive by now, so the streaming thread has left.
        if transition == gst::StateChange::PausedToReady {
            self.stream.set(None);
        }
        Ok(success)
    }
}
