//! Decodes the first audio track of a file.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, anyhow};
use commands::chain::{self, file_element, named};
use commands::input::Part;
use commands::source::{EXIT, Event, Sound, Source};
use gst::glib;
use gst::prelude::*;

/// A larger step in the timestamps is a pause that the file leaves out, as Opus does with DTX.
const MAX_JITTER: gst::ClockTime = gst::ClockTime::from_mseconds(40);
/// How much of a file goes to another thread at a time.
const BLOCK_BYTES: u32 = 1 << 16;

pub struct Decoder {
    source: Source,
    entry: gst::Pad,
    /// The running time at which the sound so far ends.
    end: Option<gst::ClockTime>,
    /// The sound after the pause that is being filled.
    waiting: Option<Sound>,
}

impl Decoder {
    pub fn start(part: &Part) -> Result<Self> {
        let pipeline = chain::parse(EXIT)?;
        let file = file_element(gst::URIType::Src, &part.path)?;
        let decoder = gst::ElementFactory::make("decodebin").build()?;
        let mut elements = vec![file, decoder.clone()];
        if part.has_wrong_length {
            read_wav_to_its_end(&decoder);
            // If it can seek, `wavparse` then starts inside the header, and not on a whole sample.
            elements[0].set_property("blocksize", BLOCK_BYTES);
            refuse_allocation(&elements[0]);
            elements.insert(1, gst::ElementFactory::make("queue").build()?);
        }
        pipeline.add_many(&elements)?;
        gst::Element::link_many(&elements)?;
        let entry = named::<gst::Element>(&pipeline, "converter").static_pad("sink").expect("audioconvert has one");
        skip_pictures(&decoder);
        link_first_track(&decoder, entry.clone());
        Ok(Self { source: Source::start(&pipeline)?, entry, end: None, waiting: None })
    }

    /// The length that the file claims.
    pub fn stated_s(&self) -> Option<f64> {
        self.entry.peer_query_duration().map(gst::ClockTime::seconds_f64)
    }

    /// The next sound, with silence for any pause before it.
    pub fn next(&mut self) -> Result<Option<Sound>> {
        let sound = loop {
            match self.waiting.take().map(Event::Sound).or_else(|| self.source.next(Duration::MAX)) {
                Some(Event::Sound(sound)) => break sound,
                Some(Event::Warning(_)) => (),
                Some(Event::Error(error)) => return Err(cause(&error)),
                Some(Event::End) | None => return Ok(None),
            }
        };
        let pause = sound.running_time.opt_saturating_sub(self.end).filter(|pause| *pause > MAX_JITTER);
        let sound = match pause {
            Some(pause) => {
                let frames = (pause.seconds_f64().min(1.0) * f64::from(sound.info.rate())).round() as usize;
                let buffer = gst::Buffer::from_mut_slice(vec![0; frames * sound.info.bpf() as usize]);
                let silence = Sound { info: sound.info.clone(), buffer, running_time: self.end };
                self.waiting = Some(sound);
                silence
            }
            None => sound,
        };
        let len = sound.info.convert::<Option<gst::ClockTime>>(gst::format::Bytes::from_usize(sound.buffer.size()));
        self.end = sound.running_time.opt_add(len.flatten());
        Ok(Some(sound))
    }
}

/// A `queue` now and then never answers the allocation query, and the `source` waits for ever. It needs no answer.
fn refuse_allocation(source: &gst::Element) {
    let pad = source.static_pad("src").expect("a source has one");
    pad.add_probe(gst::PadProbeType::QUERY_DOWNSTREAM, |_, info| match info.query() {
        Some(query) if query.is_serialized() => gst::PadProbeReturn::Drop,
        _ => gst::PadProbeReturn::Ok,
    });
}

fn read_wav_to_its_end(decoder: &gst::Element) {
    decoder.downcast_ref::<gst::Bin>().expect("decodebin is a bin").connect_element_added(|_, element| {
        if element.factory().is_some_and(|factory| factory.name() == "wavparse") {
            element.set_property("ignore-length", true);
        }
    });
}

/// Leaves pictures as they are, which saves time and needs no video decoder.
fn skip_pictures(decoder: &gst::Element) {
    decoder.connect("autoplug-select", false, |arguments| {
        let factory = arguments[3].get::<gst::ElementFactory>().ok()?;
        let is_for_pictures = factory.klass().contains("Decoder") && !factory.klass().contains("Audio");
        let choices = glib::EnumClass::with_type(glib::Type::from_name("GstAutoplugSelectResult")?)?;
        choices.to_value_by_nick(if is_for_pictures { "expose" } else { "try" })
    });
}

/// `decodebin` sorts its pads by stream ID, which in an Ogg is a random number. The demuxer finds them in file order.
fn link_first_track(decoder: &gst::Element, entry: gst::Pad) {
    let found = Arc::new(Mutex::new(Vec::new()));
    let order = found.clone();
    decoder.connect("autoplug-continue", false, move |arguments| {
        found.lock().unwrap().extend(arguments[1].get::<gst::Pad>().ok().and_then(|pad| pad.stream_id()));
        Some(true.into())
    });
    decoder.connect_no_more_pads(move |decoder| {
        let mut pads = decoder.src_pads();
        pads.sort_by_cached_key(|pad| {
            let id = pad.stream_id();
            order.lock().unwrap().iter().position(|found| Some(found) == id.as_ref())
        });
        if !entry.is_linked() && !pads.iter().any(|pad| pad.link(&entry).is_ok()) {
            gst::element_error!(decoder, gst::CoreError::Pad, ("it has no audio that can be decoded"));
        }
    });
}

fn cause(error: &glib::Error) -> anyhow::Error {
    match error.kind::<gst::StreamError>() {
        Some(gst::StreamError::TypeNotFound | gst::StreamError::WrongType) => {
            anyhow!("it is no media file, or is damaged ({error})")
        }
        Some(gst::StreamError::CodecNotFound) => anyhow!("no decoder for it is installed ({error})"),
        Some(_) => anyhow!("it is damaged or cannot be decoded ({error})"),
        None if error.matches(gst::CoreError::MissingPlugin) => {
            anyhow!("it has no audio that an installed plugin can decode")
        }
        None => anyhow!("{error}"),
    }
}
