//! What `ffprobe` says of a file.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use super::ffmpeg::{self, Process};

#[derive(Deserialize)]
pub struct Media {
    pub format: Format,
    pub streams: Vec<Stream>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Format {
    pub format_name: String,
    #[serde(deserialize_with = "number")]
    pub start_time: f64,
    #[serde(deserialize_with = "number")]
    pub duration: f64,
    pub tags: BTreeMap<String, String>,
}

impl Format {
    /// Whether FFmpeg is known to count time from `start_time`, whichever streams are in use. In an MPEG stream it
    /// does not.
    pub fn has_fixed_start(&self) -> bool {
        self.format_name.split(',').any(|name| matches!(name, "matroska" | "mov" | "avi"))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Audio,
    Video,
    Subtitle,
    Attachment,
    #[default]
    #[serde(other)]
    Data,
}

/// Numbers that are not known are 0.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Stream {
    pub index: usize,
    pub codec_type: Kind,
    pub codec_name: String,
    pub codec_tag_string: String,
    #[serde(deserialize_with = "number")]
    pub sample_rate: u32,
    pub channels: u32,
    pub channel_layout: Option<String>,
    sample_fmt: String,
    bits_per_sample: u32,
    #[serde(deserialize_with = "number")]
    bits_per_raw_sample: u32,
    #[serde(deserialize_with = "number")]
    pub bit_rate: u32,
    #[serde(deserialize_with = "number")]
    pub duration: f64,
    pub initial_padding: u32,
    disposition: BTreeMap<String, u8>,
}

/// `ffprobe` puts most numbers in quotes.
fn number<'de, D: Deserializer<'de>, T: FromStr + Default>(text: D) -> Result<T, D::Error> {
    Ok(String::deserialize(text)?.parse().unwrap_or_default())
}

#[derive(Clone, Copy, PartialEq)]
pub struct Depth {
    pub bits: u32,
    pub is_float: bool,
}

impl Stream {
    /// The depth of a lossless track.
    pub fn depth(&self) -> Option<Depth> {
        let is_lossless = ["pcm_", "flac", "alac", "wavpack", "ape", "tta", "tak", "truehd", "mlp", "wmalossless"]
            .iter()
            .any(|codec| self.codec_name.starts_with(codec));
        let stated = [self.bits_per_raw_sample, self.bits_per_sample].into_iter().find(|&bits| bits > 16);
        let (bits, is_float) = match self.sample_fmt.trim_end_matches('p') {
            "u8" => (8, false),
            "s16" => (16, false),
            "flt" => (32, true),
            "dbl" => (64, true),
            _ => (stated.unwrap_or(32).next_multiple_of(8).min(32), false),
        };
        is_lossless.then_some(Depth { bits, is_float })
    }

    /// Flags such as `default`, as FFmpeg's option takes them.
    pub fn disposition(&self) -> String {
        let flags = self.disposition.iter().filter(|(_, is_set)| **is_set != 0);
        flags.fold("0".into(), |all, (flag, _)| format!("{all}+{flag}"))
    }

    pub fn is_cover(&self) -> bool {
        self.disposition.get("attached_pic") == Some(&1)
    }

    pub fn is_film(&self) -> bool {
        self.codec_type == Kind::Video && !self.is_cover()
    }
}

fn ask<T: DeserializeOwned>(path: &Path, question: &[&str]) -> Result<T> {
    let mut command = ffmpeg::command("ffprobe");
    command.args(["-of", "json"]).args(question).arg(ffmpeg::file(path));
    let (process, mut output) = Process::read(command)?;
    let mut answer = Vec::new();
    output.read_to_end(&mut answer)?;
    process.finish().context("it is no media file, or is damaged")?;
    Ok(serde_json::from_str(&String::from_utf8_lossy(&answer))?)
}

impl Media {
    pub fn probe(path: &Path) -> Result<Self> {
        ask(path, &["-show_format", "-show_streams"])
    }

    pub fn audio(&self) -> impl Iterator<Item = &Stream> {
        self.streams.iter().filter(|stream| stream.codec_type == Kind::Audio && stream.channels > 0)
    }
}

/// The time of a track's first sample. The stream's own start may be that of padding, which the decoder drops.
pub fn first_sample_s(path: &Path, track: &Stream) -> Result<Option<f64>> {
    #[derive(Deserialize)]
    struct Frames {
        #[serde(default)]
        frames: Vec<Frame>,
    }
    #[derive(Deserialize)]
    struct Frame {
        best_effort_timestamp_time: Option<String>,
    }
    let index = track.index.to_string();
    let entries = "frame=best_effort_timestamp_time";
    let Frames { frames } =
        ask(path, &["-select_streams", &index, "-read_intervals", "%+#1000", "-show_entries", entries])?;
    Ok(frames.first().and_then(|frame| frame.best_effort_timestamp_time.as_ref()?.parse().ok()))
}
