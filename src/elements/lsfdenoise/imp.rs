//! Pads, events and queries of `lsfdenoise`.
//!
//! It is a plain element and no `BaseTransform`, which never drains, adds no latency, and would put
//! a discontinuity's flag on the tail that precedes it.

use std::sync::Mutex;

use gst::prelude::*;
use gst::subclass::prelude::*;
use gst::{EventView, glib};
use once_cell::sync::Lazy;

use super::settings::Settings;
use super::stream::Stream;
use crate::elements::buffers::CAPS;
use crate::elements::{AUTHORS, Streaming, flow, lock};

/// A sample waits for at most one frame, less one sample.
const LATENCY: gst::ClockTime = gst::ClockTime::from_mseconds(20);

pub struct LsfDenoise {
    sink: gst::Pad,
    src: gst::Pad,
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

    /// Pushes the held samples, and then applies `change` to the stream.
    fn drain_and(&self, change: impl FnOnce(&mut Stream)) {
        if let Some(tail) = self.stream.with(|stream| stream.drain(self)).flatten() {
            // An event cannot return a flow error. The next buffer, if any, will meet it again.
            let _ = self.src.push(tail);
        }
        self.stream.with(change);
    }

    fn set_caps(&self, caps: &gst::CapsRef) -> Result<(), String> {
        let info = gst_audio::AudioInfo::from_caps(caps).map_err(|_| format!("{caps} does not describe raw audio"))?;
        if self.stream.with(|stream| stream.info == info) != Some(true) {
            self.drain_and(|stream| stream.report(self));
            let segment = self.sink.sticky_event::<gst::event::Segment>(0).map(|event| event.segment().clone());
            let stream = Stream::new(info, segment.unwrap_or_default(), self.settings());
            self.stream.set(Some(stream.map_err(|error| error.to_string())?));
        }
        Ok(())
    }

    fn sink_event(&self, event: gst::Event) -> bool {
        match event.view() {
            EventView::Caps(event) => {
                if let Err(cause) = self.set_caps(event.caps()) {
                    gst::element_imp_error!(self, gst::CoreError::Negotiation, ("{cause}"));
                    return false;
                }
            }
            EventView::StreamStart(_) => self.drain_and(|stream| {
                stream.report(self);
                stream.restart_time();
                stream.forget_noise();
            }),
            EventView::Segment(event) => self.drain_and(|stream| {
                stream.segment = event.segment().clone();
                stream.restart_time();
            }),
            EventView::Gap(_) | EventView::SegmentDone(_) | EventView::StreamGroupDone(_) => {
                self.drain_and(Stream::restart_time)
            }
            EventView::Eos(_) => self.drain_and(|stream| stream.report(self)),
            EventView::FlushStop(_) => _ = self.stream.with(Stream::flush),
            _ => (),
        }
        gst::Pad::event_default(&self.sink, Some(&*self.obj()), event)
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
            .build();
        let src = pad("src")
            .query_function(|_, parent, query| {
                Self::catch_panic_pad_function(parent, || false, |this| this.src_query(query))
            })
            .build();
        Self { sink, src, settings: Mutex::default(), stream: Streaming::default() }
    }
}

impl ObjectImpl for LsfDenoise {
    fn properties() -> &'static [glib::ParamSpec] {
        static PROPERTIES: Lazy<Vec<glib::ParamSpec>> = Lazy::new(Settings::properties);
        &PROPERTIES
    }

    fn set_property(&self, _: usize, value: &glib::Value, property: &glib::ParamSpec) {
        lock(&self.settings).set(property.name(), value);
    }

    fn property(&self, _: usize, property: &glib::ParamSpec) -> glib::Value {
        self.settings().get(property.name())
    }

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
