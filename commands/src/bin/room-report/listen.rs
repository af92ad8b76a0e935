//! Plays one input through the elements.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use commands::batch::Progress;
use commands::chain::{self, Chain, named};
use commands::input::{Recording, shortfall};
use commands::microphone::{self, Heard, Microphone};
use commands::outputs::Pending;
use commands::source::Sound;
use gst::prelude::*;

use crate::decode::Decoder;
use crate::observations::Observations;
use crate::report::Report;
use crate::wav;

/// One analyzer hears the whole input, and one follows it over time.
const ELEMENTS: &str = "audioconvert ! audioresample ! capsfilter name=format \
    ! t60analyzer name=whole window=0 interval=0 \
    ! t60analyzer name=recent window=10000000000 interval=500000000 subbands=false \
    ! lsfdenoise name=levels post-messages=true";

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

struct Listener<'a> {
    chain: Chain,
    format: gst::Element,
    observations: Observations,
    denoised: Option<&'a Pending>,
}

impl<'a> Listener<'a> {
    fn new(denoised: Option<&'a Pending>) -> Result<Self> {
        let sink = if denoised.is_some() { wav::ENCODER } else { "fakesink async=false" };
        let pipeline = chain::parse(&format!("{ELEMENTS} ! {sink}"))?;
        denoised.map(|file| wav::add_file(&pipeline, file.path())).transpose()?;
        let format = named(&pipeline, "format");
        Ok(Self { chain: Chain::start(pipeline)?, format, observations: Observations::default(), denoised })
    }

    fn heard_s(&self) -> f64 {
        self.chain.time().seconds_f64()
    }

    fn hear(&mut self, sound: Sound) -> Result<()> {
        let is_first = self.chain.time().is_zero();
        self.observations.clipping.add(&sound)?;
        let result = self.chain.push(&sound.info, sound.buffer);
        if is_first {
            // A WAV has one format, so any later one is converted to the first.
            self.format.set_property("caps", self.format.static_pad("src").and_then(|pad| pad.current_caps()));
        }
        self.take_stock(result)
    }

    fn take_stock(&mut self, result: Result<()>) -> Result<()> {
        result.map_err(|error| match (self.denoised, error.downcast_ref::<gst::glib::Error>()) {
            (Some(file), Some(cause)) if cause.is::<gst::ResourceError>() => error.context(file.failure()),
            _ => error,
        })?;
        for message in self.chain.messages() {
            match (message.src().map(|element| element.name()).as_deref(), message.structure()) {
                (Some("whole"), Some(fields)) => self.observations.set_room(fields)?,
                (Some("recent"), Some(fields)) => self.observations.add_moment(fields)?,
                (Some("levels"), Some(fields)) => self.observations.add_levels(fields)?,
                _ => (),
            }
        }
        Ok(())
    }

    /// Returns a warning, if there is cause for one.
    fn hear_file(&mut self, path: &Path, progress: &Progress) -> Result<Option<String>> {
        let (recording, mut stated_s) = (Recording::open(path)?, 0.0);
        for (index, part) in recording.parts.iter().enumerate() {
            let (mut decoder, start_s, mut next_look_s) = (Decoder::start(part)?, self.heard_s(), 0.0);
            while let Some(sound) = decoder.next()? {
                self.hear(sound)?;
                let done_s = self.heard_s() - start_s;
                if done_s >= next_look_s {
                    let share = decoder.stated_s().map_or(0.0, |stated_s| (done_s / stated_s).min(1.0));
                    progress.set((index as f64 + share) / recording.parts.len() as f64);
                    next_look_s = done_s + 5.0;
                }
            }
            stated_s += decoder.stated_s().unwrap_or(0.0);
        }
        Ok(shortfall(self.heard_s(), stated_s).map(|fact| format!("{fact}: it was piped, trimmed, or damaged")))
    }

    fn hear_microphone(&mut self, source: &str, seconds: f64, progress: &Progress) -> Result<()> {
        let mut microphone = Microphone::start(&microphone::pipeline(source, "")?)?;
        while self.heard_s() < seconds {
            match microphone.listen()? {
                Heard::Sound(sound) => self.hear(sound)?,
                Heard::NothingYet => (),
                Heard::End => break,
            }
            progress.set(self.heard_s() / seconds);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Report> {
        ensure!(self.heard_s() > 0.0, "it has no audio");
        let result = self.chain.finish();
        self.take_stock(result)?;
        drop(self.chain);
        if let Some(file) = self.denoised {
            wav::make_plain_if_small(file.path()).with_context(|| file.failure())?;
        }
        Ok(self.observations.into_report())
    }
}

/// Examines `input`, and saves it as `denoised`.
pub fn listen(input: &Input, denoised: Option<&Pending>, progress: &Progress) -> Result<Report> {
    let mut listener = Listener::new(denoised)?;
    let warning = match input {
        Input::File(path) => listener.hear_file(path, progress)?,
        Input::Microphone { source, seconds } => {
            listener.hear_microphone(source, f64::from(*seconds), progress).map(|()| None)?
        }
    };
    Ok(Report { warning, ..listener.finish()? })
}
