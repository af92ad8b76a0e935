//! Opens the source that `--mic` names, and notices when it fails.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use gst::prelude::*;

use crate::chain;
use crate::source::{EXIT, Event, Sound, Source};

/// A microphone that gives nothing for this long has stalled.
const STALL: Duration = Duration::from_secs(5);

/// Whether `source` is the name that the sound server has for a device, and no GStreamer description.
pub fn is_device_name(source: &str) -> bool {
    !source.contains([' ', '!']) && gst::ElementFactory::find(source).is_none()
}

/// The pipeline for `source`.
/// The elements of `through`, each followed by `!`, come after it.
pub fn pipeline(source: &str, through: &str) -> Result<gst::Pipeline> {
    let is_device = is_device_name(source);
    let description = if is_device { "pulsesrc name=device" } else { source };
    let pipeline = chain::parse(&format!("{description} ! {through} {EXIT}"));
    let pipeline = pipeline.with_context(|| format!("cannot make the source \"{source}\""))?;
    if is_device {
        chain::named::<gst::Element>(&pipeline, "device").set_property("device", source);
    }
    Ok(pipeline)
}

pub enum Heard {
    Sound(Sound),
    NothingYet,
    End,
}

pub struct Microphone {
    source: Source,
    has_spoken: bool,
    last_heard: Instant,
}

impl Microphone {
    pub fn start(pipeline: &gst::Pipeline) -> Result<Self> {
        Ok(Self { source: Source::start(pipeline)?, has_spoken: false, last_heard: Instant::now() })
    }

    /// Waits a moment for sound.
    pub fn listen(&mut self) -> Result<Heard> {
        match self.source.next(Duration::from_millis(100)) {
            Some(Event::Sound(sound)) => {
                (self.has_spoken, self.last_heard) = (true, Instant::now());
                return Ok(Heard::Sound(sound));
            }
            Some(Event::End) => return Ok(Heard::End),
            Some(Event::Error(error)) if self.has_spoken => bail!("it stopped ({error})"),
            Some(Event::Error(error)) => bail!("no microphone could be opened ({error})"),
            // With no device, `autoaudiosrc` only warns, and plays silence.
            Some(Event::Warning(warning)) if !self.has_spoken && warning.is::<gst::ResourceError>() => {
                bail!("no microphone could be opened ({warning})")
            }
            Some(Event::Warning(_)) | None => (),
        }
        ensure!(self.last_heard.elapsed() < STALL, "it has stalled: no sound came for {} s", STALL.as_secs());
        Ok(Heard::NothingYet)
    }
}
