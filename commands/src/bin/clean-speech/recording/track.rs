//! Decodes one audio track, and cleans it.

use std::io::{self, Read, Write};

use anyhow::{Context, Result, ensure};
use commands::chain::Chain;
use commands::input::{Part, shortfall};
use gst_audio::{AudioChannelPosition, AudioFormat, AudioInfo};

use super::ffmpeg::{self, Process};
use super::probe::{Media, Stream};
use crate::denoiser::Settings;

/// FFmpeg's name for the samples in the pipes. They hold every depth exactly.
pub const RAW: &str = if cfg!(target_endian = "little") { "f64le" } else { "f64be" };
const RAW_FORMAT: AudioFormat = gst_audio::AUDIO_FORMAT_F64;
const CHUNK_FRAMES: usize = 4096;
/// Makes the samples follow the timestamps, so that a pause that the file leaves out becomes silence.
const FOLLOW_TIMESTAMPS: &str = "aresample=async=1:min_hard_comp=0.05";
/// Moves a frame that overlaps the one before to its end, so that nothing is dropped.
const NO_OVERLAP: &str = "asetpts='st(0,max(PTS-STARTPTS,ld(1)));st(1,ld(0)+NB_SAMPLES/SR/TB);ld(0)'";

pub struct Track<'a> {
    /// The track in each part of the recording.
    parts: Vec<(&'a Part, &'a Media, &'a Stream)>,
    /// As the first part has it, but with the highest rate and the most channels of any.
    pub stream: Stream,
}

impl<'a> Track<'a> {
    /// The audio track with this `number`, from 0.
    pub fn new(parts: &'a [(&'a Part, Media)], number: usize) -> Self {
        let find = |(part, media): &'a (&Part, Media)| Some((*part, media, media.audio().nth(number)?));
        let parts: Vec<_> = parts.iter().filter_map(find).collect();
        let mut stream = parts[0].2.clone();
        for (.., later) in &parts {
            stream.sample_rate = stream.sample_rate.max(later.sample_rate);
            if later.channels > stream.channels {
                (stream.channels, stream.channel_layout) = (later.channels, later.channel_layout.clone());
            }
        }
        Self { parts, stream }
    }

    /// Writes the cleaned samples to `output`, and tells `progress` the share that is done. Returns any warning.
    pub fn clean(&self, settings: &Settings, mut output: impl Write, progress: impl Fn(f64)) -> Result<Option<String>> {
        let Stream { sample_rate, channels, .. } = self.stream;
        ensure!(channels <= 64, "it has {channels} channels, and 64 is the most");
        let positions = vec![AudioChannelPosition::None; channels as usize];
        let info = AudioInfo::builder(RAW_FORMAT, sample_rate, channels).positions(&positions).build()?;
        let mut chain = settings.start(&info)?;
        let mut pass_on = |chain: &mut Chain| -> Result<usize> {
            chain.messages();
            chain.output().map(|sound| Ok(output.write_all(&sound.map_readable()?).map(|()| sound.size())?)).sum()
        };
        let mut bytes_owed = 0;
        let stated_s = |&(_, media, stream): &(&Part, &Media, &Stream)| {
            if stream.duration > 0.0 { stream.duration } else { media.format.duration }
        };
        let (stated_s, mut complaints) = (self.parts.iter().map(stated_s).sum(), None);

        for part in &self.parts {
            let (decoder, mut samples) = Process::read(self.decoder(part))?;
            while let Some(chunk) = read_chunk(&mut samples, &info)? {
                bytes_owed += chunk.size();
                chain.push(&info, chunk)?;
                bytes_owed = bytes_owed.saturating_sub(pass_on(&mut chain)?);
                progress(chain.time().seconds_f64() / f64::max(stated_s, 1.0));
            }
            complaints = complaints.or(decoder.finish().context("it is damaged or cannot be decoded")?);
        }
        chain.finish()?;
        // A resampler rounds the length down.
        bytes_owed = bytes_owed.saturating_sub(pass_on(&mut chain)?);
        output.write_all(&vec![0; bytes_owed])?;

        ensure!(!chain.time().is_zero(), "it has no audio that can be decoded");
        let shortfall =
            shortfall(chain.time().seconds_f64(), stated_s).map_or(String::new(), |fact| format!(": {fact}"));
        Ok(complaints.map(|complaints| format!("it is damaged in places ({complaints}){shortfall}")))
    }

    fn decoder(&self, &(part, media, stream): &(&Part, &Media, &Stream)) -> std::process::Command {
        let Stream { sample_rate, channels, channel_layout, .. } = &self.stream;
        // Beside a picture, staying in sync counts for more than samples that no player would play.
        let timing = if media.streams.iter().any(Stream::is_film) { "anull" } else { NO_OVERLAP };
        let layout = channel_layout.as_ref().map_or(String::new(), |layout| format!(":channel_layouts={layout}"));
        let format = format!("aformat=sample_fmts=dbl:sample_rates={sample_rate}{layout}");
        let mut command = ffmpeg::command("ffmpeg");
        if part.has_wrong_length {
            command.args(["-ignore_length", "1"]);
        }
        command.arg("-i").arg(ffmpeg::file(&part.path)).args(["-map", &format!("0:{}", stream.index)]);
        command.args(["-af", &format!("{timing},{FOLLOW_TIMESTAMPS},{format}")]);
        if channel_layout.is_none() {
            command.args(["-ac", &channels.to_string()]);
        }
        command.args(["-flush_packets", "0", "-f", RAW, "pipe:1"]);
        command
    }
}

fn read_chunk(samples: &mut impl Read, info: &AudioInfo) -> io::Result<Option<gst::Buffer>> {
    let frame_bytes = info.bpf() as usize;
    let mut bytes = Vec::with_capacity(CHUNK_FRAMES * frame_bytes);
    samples.take((CHUNK_FRAMES * frame_bytes) as u64).read_to_end(&mut bytes)?;
    bytes.truncate(bytes.len() / frame_bytes * frame_bytes);
    Ok((!bytes.is_empty()).then(|| gst::Buffer::from_mut_slice(bytes)))
}
