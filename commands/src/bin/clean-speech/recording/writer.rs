//! Has FFmpeg write the output: cleaned tracks from pipes, and all else from the input.

use std::collections::BTreeMap;
use std::io::PipeWriter;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail, ensure};

use super::codecs;
use super::containers::Container;
use super::ffmpeg::{self, Process};
use super::plan::{Action, Plan};
use super::probe::{Kind, Media, Stream, first_sample_s};
use super::track::{RAW, Track};

/// The fields of a Broadcast WAV, by the names under which FFmpeg reads and writes them.
const BROADCAST_TAGS: [(&str, &str); 4] = [
    ("comment", "description"),
    ("encoded_by", "originator"),
    ("date", "origination_date"),
    ("creation_time", "origination_time"),
];

pub struct Writer<'a> {
    process: Process,
    output: &'a Path,
}

impl<'a> Writer<'a> {
    /// Returns a pipe for each of the `tracks`, which are those that the `plan` cleans.
    pub fn start(
        (input, media): (&Path, &Media),
        plan: &Plan,
        tracks: &[Track],
        output: &'a Path,
        is_same_kind: bool,
    ) -> Result<(Self, Vec<PipeWriter>)> {
        let (mut command, mut pipes) = (ffmpeg::command("ffmpeg"), Vec::new());
        command.arg("-i").arg(ffmpeg::file(input));
        let is_alone = plan.streams.iter().filter(|(stream, _)| !stream.is_cover()).count() == 1;
        for Track { stream, .. } in tracks {
            // FFmpeg moves the input's start to zero.
            let first_s = if is_alone { None } else { first_sample_s(input, stream)? };
            let offset_s = first_s.map_or(0.0, |first_s| first_s - media.format.start_time);
            let (reader, writer) = std::io::pipe()?;
            let pipe = ffmpeg::pass(&mut command, reader);
            // FFmpeg sleeps whenever this queue runs empty, which with its default of 8 packets is most of the time.
            command.args(["-thread_queue_size", "256", "-itsoffset", &format!("{offset_s:.6}"), "-f", RAW]);
            command.args(["-ar", &stream.sample_rate.to_string(), "-ac", &stream.channels.to_string(), "-i", &pipe]);
            pipes.push(writer);
        }

        let container = Container::of(output);
        let own_inputs: BTreeMap<_, _> = copied_apart(plan).zip(1 + tracks.len()..).collect();
        for _ in 0..own_inputs.len() {
            command.arg("-i").arg(ffmpeg::file(input));
        }
        let original = |stream: &Stream| format!("{}:{}", own_inputs.get(&stream.index).unwrap_or(&0), stream.index);
        let mut cleaned = (1..).zip(tracks);
        for (place, (stream, action)) in plan.streams.iter().enumerate() {
            let (source, options) = match action {
                Action::Clean(_) => {
                    let (pipe, track) = cleaned.next().expect("there is one for each");
                    (format!("{pipe}:0"), track_options(&track.stream, container, is_same_kind))
                }
                Action::Copy => (original(stream), vec![("c", "copy".into())]),
                Action::Convert(codec) => (original(stream), vec![("c", codec.to_string())]),
            };
            command.args(["-map", &source, &format!("-map_metadata:s:{place}"), &format!("0:s:{}", stream.index)]);
            for (option, value) in options.into_iter().chain([("disposition", stream.disposition())]) {
                command.args([format!("-{option}:{place}"), value]);
            }
        }
        copy_tags(&mut command, media, &tracks[0].stream, container);
        command.args(container.options).args(container.muxer.iter().flat_map(|muxer| ["-f", muxer]));
        command.args(["-max_muxing_queue_size", "100000"]).arg(ffmpeg::file(&std::path::absolute(output)?));
        if !is_alone && !media.format.has_fixed_start() {
            // FFmpeg counts time from the earliest stream in use, so the old sound and picture must be in use.
            for number in [&0].into_iter().chain(own_inputs.values()) {
                command.args(["-map", &format!("{number}:a?"), "-map", &format!("{number}:V?")]);
                command.args(["-ignore_unknown", "-c", "copy", "-f", "null", "-"]);
            }
        }
        Ok((Self { process: Process::start(command)?, output }, pipes))
    }

    /// Waits for the end, once the pipes are closed.
    pub fn finish(self) -> Result<()> {
        let complaints = match self.process.finish() {
            Err(error) if error.to_string().contains("output format for") => {
                bail!("its extension names no known format; try .wav, .flac, .mp3, .mp4 or .mkv")
            }
            result => result?.unwrap_or_default(),
        };
        // Before version 6.1, FFmpeg exits with 0 when the disk fills at the very end.
        if complaints.contains("Error writing trailer") || complaints.contains("Error closing file") {
            bail!(complaints);
        }
        let overflows = Container::of(self.output).muxer == Some("aiff") && self.output.metadata()?.len() >> 32 > 0;
        ensure!(!overflows, "an AIFF holds no more than 4 GiB; write .wav or .flac");
        Ok(())
    }
}

/// The indices of the streams for each of which the input is opened once more.
///
/// To find a subtitle's next line, or a second cover, FFmpeg reads on and writes all else that it copies from there.
/// That would put the picture minutes ahead of the sound in the file, and players would stall.
fn copied_apart(plan: &Plan) -> impl Iterator<Item = usize> {
    let copied = plan.streams.iter().filter(|(_, action)| !matches!(action, Action::Clean(_))).map(|(it, _)| it);
    copied.filter(|stream| !stream.is_film() && stream.codec_type != Kind::Attachment).map(|stream| stream.index)
}

fn track_options(track: &Stream, container: &Container, is_same_kind: bool) -> Vec<(&'static str, String)> {
    let codecs::Encoding { mut options, alignment: mut filter } = codecs::choose(track, container, is_same_kind);
    let has_fixed_layouts = options.iter().any(|(_, encoder)| matches!(encoder.as_str(), "libopus" | "libvorbis"));
    if let Some(layout) = track.channel_layout.as_ref().filter(|_| track.channels > 2 && !has_fixed_layouts) {
        let in_order: Vec<_> = (0..track.channels).map(|channel| channel.to_string()).collect();
        filter += &format!(",channelmap={}:{layout}", in_order.join("|"));
    }
    options.push(("filter", filter));
    options
}

fn copy_tags(command: &mut Command, media: &Media, track: &Stream, container: &Container) {
    // An Ogg keeps the file's tags with its tracks.
    let is_from_ogg = media.format.format_name == "ogg" && !container.is_ogg();
    command.args(["-map_metadata:g".into(), if is_from_ogg { format!("0:s:{}", track.index) } else { "0:g".into() }]);
    let tags = &media.format.tags;
    // A phone's tags, such as `com.apple.quicktime.model`, need another kind of list than a music player reads.
    if container.is_mp4() && tags.keys().any(|name| name.starts_with("com.")) {
        command.args(["-movflags", "use_metadata_tags"]);
    }
    if container.muxer == Some("wav") && tags.contains_key("time_reference") {
        command.args(["-write_bext", "1"]);
        for (value, name) in BROADCAST_TAGS.iter().filter_map(|(read, written)| Some((tags.get(*read)?, written))) {
            command.args(["-metadata", &format!("{name}={value}")]);
        }
    }
}

/// Warnings for what the `output` could not keep. Losing channels is an error.
pub fn compare(plan: &Plan, tracks: &[Track], output: &Path, is_same_kind: bool) -> Result<Vec<String>> {
    let lost = |stream: &&Stream| {
        let kind = match stream.codec_type {
            Kind::Video if stream.is_cover() => "cover picture",
            Kind::Video => "video",
            Kind::Subtitle => "subtitles",
            Kind::Attachment => "attachment",
            Kind::Audio | Kind::Data => "data track",
        };
        format!("the output cannot hold its {kind} (stream {})", stream.index)
    };
    let mut warnings: Vec<_> = plan.left_out.iter().map(lost).collect();
    let written = Media::probe(output)?;
    let actions = plan.streams.iter().filter(|(stream, _)| stream.codec_type == Kind::Audio);
    let cleaned = written.audio().zip(actions).filter(|(_, (_, action))| *action != Action::Copy);
    for (Track { stream: before, .. }, (after, _)) in tracks.iter().zip(cleaned) {
        let codec = &after.codec_name;
        ensure!(after.channels == before.channels, "{codec} cannot hold {} channels", before.channels);
        if is_same_kind && *codec != before.codec_name {
            warnings.push(format!("{} cannot be written, so it has {codec}", before.codec_name));
        }
        if after.sample_rate != before.sample_rate {
            warnings.push(format!("{codec} cannot hold {} Hz, so it has {} Hz", before.sample_rate, after.sample_rate));
        }
        if let Some((before, after)) =
            before.depth().zip(after.depth()).filter(|(before, after)| after.bits < before.bits)
        {
            warnings.push(format!("{codec} cannot hold {} bits, so it has {}", before.bits, after.bits));
        }
    }
    Ok(warnings)
}
