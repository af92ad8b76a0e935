//! `room-report`: how well a room suits speech, from recordings or a microphone.

mod advice;
mod clipping;
mod decode;
mod listen;
mod observations;
mod plot;
mod report;
mod targets;
mod text;
mod verdict;
mod wav;

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use commands::batch::{self, Progress};
use commands::console::{self, say};
use commands::outputs::{Names, Outputs, Pending};

use listen::Input;
use report::Report;
use targets::{Target, Use};

const EXAMPLES: &str = "Examples:
  room-report meeting.mp4
  room-report --mic --use classroom --volume 180 --plot .";

/// Reports how well a room suits speech: its reverberation time (T60), clarity and noise, and what to do about them.
///
/// It needs some seconds of ordinary talk, recorded in the room without noise suppression. Its figures are
/// estimates, and no certified measurement.
#[derive(Parser)]
#[command(name = "room-report", version, after_help = EXAMPLES, arg_required_else_help = true)]
struct Options {
    /// Audio or video files, in any format that GStreamer plays. - is standard input.
    #[arg(required_unless_present = "mic", conflicts_with = "mic")]
    files: Vec<PathBuf>,
    /// Listen to the default microphone, or to SOURCE: a name from `pactl list short sources`, or a GStreamer source
    /// such as --mic="alsasrc device=hw:1".
    #[arg(long, value_name = "SOURCE", num_args = 0..=1, require_equals = true, default_missing_value = "autoaudiosrc")]
    mic: Option<String>,
    /// How long to listen to the microphone.
    #[arg(long, default_value_t = 15, requires = "mic", value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// What the room is for, to compare it with the targets of DIN 18041 and ANSI S12.60.
    #[arg(long = "use", value_name = "USE", requires = "volume")]
    purpose: Option<Use>,
    /// The room's length times its width times its height, in cubic metres.
    #[arg(long, value_name = "M3", requires = "purpose")]
    volume: Option<f64>,
    /// Print one line of JSON for each input, in place of text.
    #[arg(long)]
    json: bool,
    /// Draw T60 over frequency and over time, as FOLDER/NAME.t60.svg.
    #[arg(long, value_name = "FOLDER")]
    plot: Option<PathBuf>,
    /// Save the denoised sound, as FOLDER/NAME.denoised.wav.
    #[arg(long, value_name = "FOLDER")]
    denoised: Option<PathBuf>,
    /// Files to work on at once [default: one for each processor].
    #[arg(long, short)]
    jobs: Option<NonZeroUsize>,
}

fn examine(
    input: &Input,
    stem: &OsStr,
    options: &Options,
    targets: &[Target],
    outputs: &Outputs,
    progress: &Progress,
) -> Result<Report> {
    let start = |folder: &Option<PathBuf>, suffix: &str| {
        let name = OsString::from_iter([stem, suffix.as_ref()]);
        folder.as_ref().map(|folder| outputs.start(folder.join(name))).transpose()
    };
    let (sound, picture) = (start(&options.denoised, ".denoised.wav")?, start(&options.plot, ".t60.svg")?);
    let mut report = listen::listen(input, sound.as_ref(), progress)?;
    (report.verdict_code, report.verdict) = verdict::verdict(&report);
    report.targets = targets.iter().map(|target| target.compare(&report)).collect();
    report.advice = advice::advise(&report, options.volume);
    if let Some(picture) = picture {
        std::fs::write(picture.path(), plot::svg(&input.name(), &report)?).with_context(|| picture.failure())?;
        picture.finish()?;
    }
    sound.map(Pending::finish).transpose()?;
    Ok(report)
}

fn print(name: &str, result: &Result<Report>, as_json: bool) -> Result<()> {
    match result {
        Ok(Report { warning: Some(warning), .. }) => say(format_args!("room-report: {name}: warning: {warning}")),
        Ok(_) => (),
        Err(error) => say(format_args!("room-report: {name}: {error:#}")),
    }
    let line = match result {
        Ok(report) if as_json => serde_json::to_string(&report::Named { file: name, report })?,
        Ok(report) => text::describe(name, report),
        Err(error) if as_json => serde_json::json!({ "file": name, "error": format!("{error:#}") }).to_string(),
        Err(_) => return Ok(()),
    };
    writeln!(std::io::stdout(), "{line}").context("cannot print the report")
}

/// Whether every input could be examined.
fn run(options: &Options) -> Result<bool> {
    let room = options.purpose.zip(options.volume);
    let targets = room.map_or(Ok(Vec::new()), |(purpose, volume_m3)| targets::targets(purpose, volume_m3))?;
    commands::init()?;
    commands::cleanup::watch_signals()?;
    let inputs: Vec<Input> = match &options.mic {
        Some(source) => {
            say(format_args!("Listening for {} s. Talk as you normally would.", options.seconds));
            vec![Input::Microphone { source: source.clone(), seconds: options.seconds }]
        }
        None => options.files.iter().cloned().map(Input::File).collect(),
    };
    let (outputs, mut names) = (Outputs::new(&options.files), Names::default());
    let jobs: Vec<_> = inputs.iter().map(|input| (input, names.stem(input.path(), OsStr::new("")))).collect();
    batch::run(
        &jobs,
        options.jobs,
        |(input, stem), progress| examine(input, stem, options, &targets, &outputs, progress),
        |(input, _), result| print(&input.name(), result, options.json),
    )
}

fn main() -> ExitCode {
    console::exit("room-report", run(&Options::parse()))
}
