//! `room-report`: how well a room suits speech, from recordings or a microphone.

mod listen;
mod outputs;
mod plot;
mod report;
mod text;

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Mutex, mpsc};

use anyhow::{Context, Result};
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};

use listen::Input;
use outputs::Outputs;
use report::Report;

/// Steps of the progress bar for each input.
const STEPS: u64 = 1000;

/// Reports how well a room suits speech: its reverberation time (T60), its noise, and a verdict.
///
/// It needs some seconds of ordinary talk, recorded in the room without noise suppression.
#[derive(Parser)]
#[command(version)]
struct Options {
    /// Audio or video files, in any format that GStreamer plays.
    #[arg(required_unless_present = "mic", conflicts_with = "mic")]
    files: Vec<PathBuf>,
    /// Listen to the default microphone, or to a source such as --mic="pulsesrc device=NAME".
    #[arg(long, value_name = "SOURCE", num_args = 0..=1, require_equals = true, default_missing_value = "autoaudiosrc")]
    mic: Option<String>,
    /// How long to listen to the microphone.
    #[arg(long, default_value_t = 15, requires = "mic", value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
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
    stem: &std::ffi::OsStr,
    options: &Options,
    outputs: &Outputs,
    bar: &ProgressBar,
) -> Result<Report> {
    let start = |folder: &Option<PathBuf>, suffix| {
        folder.as_ref().map(|folder| outputs.start(folder, stem, suffix)).transpose()
    };
    let (sound, picture) = (start(&options.denoised, ".denoised.wav")?, start(&options.plot, ".t60.svg")?);
    let mut shown = 0;
    let mut show = |share: f64| {
        let step = ((share * STEPS as f64) as u64).clamp(shown, STEPS);
        bar.inc(step - std::mem::replace(&mut shown, step));
    };
    let report = listen::listen(input, sound.as_ref().map(|sound| sound.path()), &mut show);
    show(1.0);
    let report = report?;
    if let Some(picture) = picture {
        std::fs::write(picture.path(), plot::svg(&input.name(), &report)?).context("cannot write the plot")?;
        picture.finish()?;
    }
    sound.map(outputs::Pending::finish).transpose()?;
    Ok(report)
}

fn print(name: &str, result: &Result<Report>, as_json: bool) -> Result<()> {
    if let Err(error) = result {
        eprintln!("room-report: {}", text::printable(&format!("{name}: {error:#}")));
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
    gst::init()?;
    gstspeechacoustics::plugin_register_static()?;
    let inputs: Vec<Input> = match &options.mic {
        Some(source) => {
            eprintln!("Listening for {} s. Talk as you normally would.", options.seconds);
            vec![Input::Microphone { source: source.clone(), seconds: options.seconds }]
        }
        None => options.files.iter().cloned().map(Input::File).collect(),
    };
    let (outputs, stems) = (Outputs::new(&options.files), outputs::distinct_stems(&inputs));
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3} %, {eta} left")?;
    let bar = ProgressBar::new(STEPS * inputs.len() as u64).with_style(style);
    let workers = options.jobs.map_or_else(std::thread::available_parallelism, Ok)?.get().min(inputs.len());

    let (senders, results): (Vec<_>, Vec<_>) = inputs.iter().map(|_| mpsc::channel()).unzip();
    let queue = Mutex::new(inputs.iter().zip(&stems).zip(senders));
    let all_well = std::thread::scope(|scope| {
        for _ in 0..workers {
            scope.spawn(|| {
                // Sending fails once printing has, and then nobody wants the rest.
                std::iter::from_fn(|| queue.lock().ok()?.next()).try_for_each(|((input, stem), sender)| {
                    sender.send(examine(input, stem, options, &outputs, &bar)).ok()
                })
            });
        }
        inputs.iter().zip(results).try_fold(true, |all_well, (input, result)| {
            let result = result.recv()?;
            bar.suspend(|| print(&input.name(), &result, options.json))?;
            Ok(all_well && result.is_ok())
        })
    });
    bar.finish_and_clear();
    all_well
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => (),
        Err(error) => eprintln!("room-report: {error:#}"),
    }
    ExitCode::FAILURE
}
