//! Cleans one recording.
//!
//! FFmpeg takes the file apart and puts it together. GStreamer's muxers lose a video's rotation, attachments and some
//! subtitles, and its MP3 and AAC decoders change the length.

mod codecs;
mod containers;
mod ffmpeg;
mod plan;
mod probe;
mod track;
mod writer;

use std::io::ErrorKind;
use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{Context, Result};
use commands::batch::Progress;
use commands::input::{Part, Recording};
use commands::outputs::Outputs;

use crate::denoiser::Settings;
use containers::Container;
use plan::Action;
use probe::Media;
use track::Track;
use writer::Writer;

pub struct Cleaner<'a> {
    pub settings: &'a Settings,
    pub only_track: Option<NonZeroUsize>,
    pub outputs: Outputs,
}

/// Whether `path` ends as the name of a media file does.
pub fn is_media_name(path: &Path) -> bool {
    Container::of(path).muxer.is_some()
}

impl Cleaner<'_> {
    /// Returns warnings. A `destination` with no extension gets the one for the input's container.
    pub fn clean(&self, input: &Path, destination: &Path, progress: &Progress) -> Result<Vec<String>> {
        let recording = Recording::open(input)?;
        let parts = recording.parts.iter().map(|part| Ok((part, Media::probe(&part.path)?)));
        let parts: Vec<(&Part, Media)> = parts.collect::<Result<_>>()?;
        let (first_part, media) = &parts[0];

        let own_extension = input.extension().unwrap_or(usual_extension(media).as_ref());
        let destination = destination.with_extension(destination.extension().unwrap_or(own_extension));
        let is_same_kind =
            destination.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(own_extension));
        let plan = plan::plan(media, Container::of(&destination), self.only_track)?;
        let to_clean = |(_, action): &(_, Action)| match *action {
            Action::Clean(number) => Some(Track::new(&parts, number)),
            _ => None,
        };
        let tracks: Vec<Track> = plan.streams.iter().filter_map(to_clean).collect();

        let output = self.outputs.start(destination)?;
        let (writer, pipes) = Writer::start((&first_part.path, media), &plan, &tracks, output.path(), is_same_kind)?;
        let results: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = std::iter::zip(&tracks, pipes)
                .map(|(track, pipe)| scope.spawn(|| track.clean(self.settings, pipe, |share| progress.set(share))))
                .collect();
            threads.into_iter().map(|thread| thread.join().expect("cleaning does not panic")).collect()
        });
        // When a pipe breaks, the writer knows why.
        let is_broken_pipe =
            |error: &anyhow::Error| error.downcast_ref().map(std::io::Error::kind) == Some(ErrorKind::BrokenPipe);
        let cleaned = match results.into_iter().collect::<Result<Vec<_>>>() {
            Err(error) if !is_broken_pipe(&error) => return Err(error),
            cleaned => cleaned,
        };
        let written = writer.finish().and(cleaned).and_then(|damage| {
            Ok(damage
                .into_iter()
                .flatten()
                .chain(writer::compare(&plan, &tracks, output.path(), is_same_kind)?)
                .collect())
        });
        let warnings = written.with_context(|| output.failure())?;
        output.finish()?;
        Ok(warnings)
    }
}

fn usual_extension(media: &Media) -> &str {
    match media.format.format_name.split(',').next().unwrap_or_default() {
        "matroska" => "mkv",
        "mov" if media.format.tags.get("major_brand").is_some_and(|brand| brand.starts_with("qt")) => "mov",
        "mov" => "mp4",
        "mpegts" => "ts",
        name => name,
    }
}
