//! Plays one input through the elements.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow, bail, ensure};
use gst::prelude::*;
use gst::{MessageView, glib};

use crate::report::{Observations, Report};

/// One analyzer hears the whole input, and one follows it over time.
const CHAIN: &str = "audioconvert name=entry ! audioresample ! t60analyzer name=whole window=0 interval=0 \
    ! t60analyzer name=recent window=10000000000 interval=500000000 subbands=false ! lsfdenoise post-messages=true";
/// A sound file that gives less than this share of its stated length is damaged.
const MIN_SHARE_DECODED: f64 = 0.9;

pub enum Input {
    File(PathBuf),
    Microphone { source: String, seconds: u32 },
}

impl Input {
    pub fn path(&self) -> &Path {
        match self {
            Self::File(path) => path,
            Self::Microphone { .. } => Path::new("microphone"),
        }
    }

    pub fn name(&self) -> String {
        self.path().display().to_string()
    }
}

/// Stops when dropped.
struct Pipeline(gst::Pipeline);

impl Drop for Pipeline {
    fn drop(&mut self) {
        // Going down to NULL cannot fail in a way that matters to the report.
        let _ = self.0.set_state(gst::State::Null);
    }
}

/// A file source or sink. A URI carries any file name, where a `location` must be UTF-8.
fn file_element(kind: gst::URIType, path: &Path) -> Result<gst::Element> {
    Ok(gst::Element::make_from_uri(kind, &glib::filename_to_uri(std::path::absolute(path)?, None)?, None)?)
}

/// Feeds the first audio track of `path` to `entry`. The flag is raised if the file has other tracks too.
fn add_file(pipeline: &gst::Pipeline, path: &Path, entry: gst::Pad) -> Result<Arc<AtomicBool>> {
    let metadata = std::fs::metadata(path)?;
    ensure!(!metadata.is_dir(), "it is a folder");
    ensure!(!metadata.is_file() || metadata.len() > 0, "it is empty");
    let (source, decoder) = (file_element(gst::URIType::Src, path)?, gst::ElementFactory::make("decodebin").build()?);
    pipeline.add_many([&source, &decoder])?;
    source.link(&decoder)?;

    // Pictures are left as they are, which saves time and needs no video decoder.
    decoder.connect("autoplug-select", false, |arguments| {
        let factory = arguments[3].get::<gst::ElementFactory>().ok()?;
        let is_for_pictures = factory.klass().contains("Decoder") && !factory.klass().contains("Audio");
        let choices = glib::EnumClass::with_type(glib::Type::from_name("GstAutoplugSelectResult")?)?;
        choices.to_value_by_nick(if is_for_pictures { "expose" } else { "try" })
    });
    let has_more = Arc::new(AtomicBool::new(false));
    let (flag, sink) = (has_more.clone(), entry.clone());
    decoder.connect_pad_added(move |_, pad| _ = flag.fetch_or(pad.link(&sink).is_err(), Ordering::Relaxed));
    let flag = has_more.clone();
    decoder.connect("unknown-type", false, move |_| {
        flag.store(true, Ordering::Relaxed);
        None
    });
    decoder.connect_no_more_pads(move |decoder| {
        if !entry.is_linked() {
            gst::element_error!(decoder, gst::StreamError::WrongType, ("it has no audio that can be decoded"));
        }
    });
    Ok(has_more)
}

fn cause(error: &gst::message::Error) -> anyhow::Error {
    let text = error.error().to_string();
    match error.error().kind::<gst::StreamError>() {
        Some(gst::StreamError::WrongType) if text.starts_with("it ") => anyhow!(text),
        Some(gst::StreamError::TypeNotFound | gst::StreamError::WrongType) => {
            anyhow!("it is no media file, or is damaged ({text})")
        }
        Some(gst::StreamError::CodecNotFound) => anyhow!("no decoder for it is installed ({text})"),
        Some(_) => anyhow!("it is damaged or cannot be decoded ({text})"),
        None if error.error().matches(gst::CoreError::MissingPlugin) => {
            anyhow!("it has no audio that an installed plugin can decode")
        }
        None => anyhow!(text),
    }
}

/// Examines `input`, saves it denoised at `denoised`, and tells `progress` the share that is done.
pub fn listen(input: &Input, denoised: Option<&Path>, progress: &mut dyn FnMut(f64)) -> Result<Report> {
    let source = match input {
        Input::File(_) => String::new(),
        Input::Microphone { source, .. } => format!("{source} !"),
    };
    let sink = if denoised.is_some() { "audioconvert ! wavenc name=encoder" } else { "fakesink" };
    let pipeline = gst::parse::launch_full(&format!("{source} {CHAIN} ! {sink}"), None, gst::ParseFlags::FATAL_ERRORS)?;
    let Pipeline(pipeline) = &Pipeline(pipeline.downcast().expect("several elements make a pipeline"));
    let named = |name| pipeline.by_name(name).expect("it was named above");
    if let Some(path) = denoised {
        let file = file_element(gst::URIType::Sink, path)?;
        pipeline.add(&file)?;
        named("encoder").link(&file)?;
    }
    let entry = named("entry").static_pad("sink").expect("audioconvert has one");
    let has_more = match input {
        Input::File(path) => Some(add_file(pipeline, path, entry.clone())?),
        Input::Microphone { .. } => None,
    };
    let length_s = || match input {
        Input::File(_) => entry.peer_query_duration().map(gst::ClockTime::seconds_f64),
        Input::Microphone { seconds, .. } => Some(f64::from(*seconds)),
    };

    // A failure to start is posted on the bus, with its cause.
    let _ = pipeline.set_state(gst::State::Playing);
    let (mut observations, mut is_ending) = (Observations::default(), false);
    for message in pipeline.bus().context("the pipeline has no bus")?.iter_timed(gst::ClockTime::NONE) {
        let is_from = |name: &str| message.src().is_some_and(|source| source.name() == name);
        match (message.view(), message.structure()) {
            (MessageView::Eos(_), _) => break,
            (MessageView::Error(error), _) => return Err(cause(error)),
            // With no device, `autoaudiosrc` only warns, and plays silence.
            (MessageView::Warning(warning), _)
                if has_more.is_none()
                    && observations.duration_s() == 0.0
                    && warning.error().is::<gst::ResourceError>() =>
            {
                bail!("no microphone could be opened ({})", warning.error())
            }
            (MessageView::Element(_), Some(fields)) if fields.name() == "lsfdenoise" => {
                observations.add_levels(fields)?
            }
            (MessageView::Element(_), Some(fields)) if is_from("whole") => observations.set_room(fields)?,
            (MessageView::Element(_), Some(fields)) if is_from("recent") => {
                observations.add_moment(fields)?;
                let share = length_s().map_or(0.0, |length_s| observations.duration_s() / length_s);
                progress(share);
                if has_more.is_none() && share >= 1.0 && !std::mem::replace(&mut is_ending, true) {
                    pipeline.send_event(gst::event::Eos::new());
                }
            }
            _ => (),
        }
    }
    let decoded_s = observations.duration_s();
    ensure!(decoded_s > 0.0, "it has no audio");
    // Beside other tracks, the sound may rightly be shorter than the file.
    if let Some(length_s) = length_s().filter(|_| has_more.is_some_and(|has_more| !has_more.load(Ordering::Relaxed))) {
        ensure!(
            decoded_s + 0.5 > MIN_SHARE_DECODED * length_s,
            "it is damaged: only {decoded_s:.1} s of {length_s:.1} s could be decoded"
        );
    }
    Ok(observations.into_report())
}
