//! Decides what becomes of each stream of the input.

use std::num::NonZeroUsize;

use anyhow::{Context, Result, ensure};

use super::containers::{Container, Holds};
use super::probe::{Kind, Media, Stream};

const TEXT_SUBTITLES: [&str; 6] = ["subrip", "ass", "ssa", "webvtt", "mov_text", "text"];

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    /// Clean the audio track with this number, from 0.
    Clean(usize),
    Copy,
    /// Write the same subtitles in this codec.
    Convert(&'static str),
}

pub struct Plan<'a> {
    /// The output's streams, in order.
    pub streams: Vec<(&'a Stream, Action)>,
    /// What the output cannot hold.
    pub left_out: Vec<&'a Stream>,
}

pub fn plan<'a>(media: &'a Media, container: &Container, only_track: Option<NonZeroUsize>) -> Result<Plan<'a>> {
    let tracks: Vec<usize> = media.audio().map(|track| track.index).collect();
    let count = tracks.len();
    ensure!(count > 0, "it has no audio");
    let only = only_track
        .map(|number| {
            tracks.get(number.get() - 1).with_context(|| format!("it has no audio track {number}, only {count}"))
        })
        .transpose()?;
    let holds_tracks = container.holds >= Holds::Tracks;
    ensure!(
        holds_tracks || only.is_some() || count == 1,
        "it has {count} audio tracks, and the output holds one; choose one with --track, or write .mka or .mkv"
    );

    let action = |stream: &Stream| {
        let codec = stream.codec_name.as_str();
        let can_copy = match stream.codec_type {
            Kind::Audio => {
                let number = tracks.iter().position(|&index| index == stream.index)?;
                if only.is_none_or(|&index| index == stream.index) {
                    return Some(Action::Clean(number));
                }
                holds_tracks
            }
            Kind::Video if stream.is_cover() => match container.holds {
                Holds::Film => container.is_mp4() || container.muxer == Some("matroska"),
                holds => matches!(holds, Holds::OneTrackAndCover | Holds::TracksAndCover),
            },
            Kind::Video => container.holds == Holds::Film || container.muxer == Some("ogg") && codec == "theora",
            Kind::Subtitle => match container.subtitles {
                Some(codecs) if !codecs.contains(&codec) => {
                    return codecs.first().filter(|_| TEXT_SUBTITLES.contains(&codec)).map(|to| Action::Convert(to));
                }
                _ => true,
            },
            Kind::Attachment => container.muxer == Some("matroska"),
            Kind::Data => container.is_mp4() && stream.codec_tag_string == "gpmd",
        };
        can_copy.then_some(Action::Copy)
    };
    let mut plan = Plan { streams: Vec::new(), left_out: Vec::new() };
    for stream in &media.streams {
        // An MP4's timecode and chapters have tracks, which the muxer makes anew.
        let is_made_anew = stream.codec_type == Kind::Data && matches!(&*stream.codec_tag_string, "tmcd" | "text");
        match action(stream) {
            Some(action) => plan.streams.push((stream, action)),
            None if is_made_anew || stream.codec_type == Kind::Audio => (),
            None => plan.left_out.push(stream),
        }
    }
    Ok(plan)
}
