//! `clean-speech`: takes the noise out of recordings, or out of a microphone.

mod denoiser;
mod mic;
mod recording;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use commands::batch;
use commands::console::{self, say};
use commands::outputs::{Names, Outputs};

use recording::Cleaner;

const EXAMPLES: &str = "Examples:
  clean-speech interview.mp4 --output clean.mp4
  clean-speech lectures/*.wav --output cleaned/
  clean-speech --mic";
const USAGE: &str = "clean-speech [OPTIONS] INPUT... --output PATH
       clean-speech [OPTIONS] --mic[=SOURCE]";

/// Takes noise and reverberation out of speech, in recordings or from a microphone.
///
/// A recording keeps its video, subtitles, tags, length and format. The input is never changed.
#[derive(Parser)]
#[command(name = "clean-speech", version, override_usage = USAGE, after_help = EXAMPLES, arg_required_else_help = true)]
struct Options {
    /// Audio or video files. - is standard input.
    #[arg(value_name = "INPUT", required_unless_present = "mic")]
    inputs: Vec<PathBuf>,
    /// The file to write, whose extension picks the format, or a folder, in which each input keeps its name.
    #[arg(long, short, value_name = "PATH", required_unless_present = "mic")]
    output: Option<PathBuf>,
    /// Offer calling apps a microphone named "Clean microphone", until Ctrl-C. It cleans the default microphone, or
    /// SOURCE: a name from `pactl list short sources`, or a GStreamer source such as --mic="alsasrc device=hw:1".
    #[arg(long, value_name = "SOURCE", num_args = 0..=1, require_equals = true, default_missing_value = "pulsesrc")]
    #[arg(conflicts_with_all = ["inputs", "output", "track", "jobs"])]
    mic: Option<String>,
    /// Clean only this audio track, counting from 1. The others are copied as they are, if the output can hold them.
    #[arg(long, value_name = "NUMBER")]
    track: Option<NonZeroUsize>,
    /// Files to work on at once [default: one for each processor].
    #[arg(long, short)]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    settings: denoiser::Settings,
}

/// Where each of the `inputs` goes.
fn destinations(inputs: &[PathBuf], output: &Path) -> Result<Vec<PathBuf>> {
    ensure!(output != Path::new("-"), "--output takes a file or a folder, and cannot be standard output");
    let is_folder = output.is_dir() || output.as_os_str().as_bytes().ends_with(b"/") || output.extension().is_none();
    if !is_folder && inputs.len() == 1 {
        return Ok(vec![output.into()]);
    }
    ensure!(
        is_folder || !recording::is_media_name(output),
        "{} inputs need a folder for --output, and {} names a file",
        inputs.len(),
        output.display()
    );
    let mut names = Names::default();
    let in_folder = |input: &PathBuf| {
        let suffix = input.extension().map_or(OsString::new(), |it| OsString::from_iter([".".as_ref(), it]));
        output.join(OsString::from_iter([names.stem(input, &suffix), suffix]))
    };
    Ok(inputs.iter().map(in_folder).collect())
}

/// Whether every input was cleaned.
fn clean_recordings(options: &Options, output: &Path) -> Result<bool> {
    commands::cleanup::watch_signals()?;
    let jobs: Vec<_> = options.inputs.iter().zip(destinations(&options.inputs, output)?).collect();
    let outputs = Outputs::new(&options.inputs);
    let cleaner = Cleaner { settings: &options.settings, only_track: options.track, outputs };
    batch::run(
        &jobs,
        options.jobs,
        |(input, destination), progress| cleaner.clean(input, destination, progress),
        |(input, _), result| {
            let name = input.display();
            match result {
                Ok(warnings) => warnings.iter().for_each(|it| say(format_args!("clean-speech: {name}: warning: {it}"))),
                Err(error) => say(format_args!("clean-speech: {name}: {error:#}")),
            }
            Ok(())
        },
    )
}

fn run() -> Result<bool> {
    // The options take their ranges from the element, so it comes first.
    commands::init()?;
    let options = Options::parse();
    match (&options.mic, &options.output) {
        (Some(source), _) => mic::run(source, &options.settings).map(|()| true),
        (None, Some(output)) => clean_recordings(&options, output),
        (None, None) => unreachable!("clap asks for one or the other"),
    }
}

fn main() -> ExitCode {
    console::exit("clean-speech", run())
}
