//! The time and the memory that both commands take for long files, and whether their output is whole.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};

use clap::Parser;
use testkit::{media, signals};

const CLEAN_SPEECH: &str = env!("CARGO_BIN_EXE_clean-speech");
const ROOM_REPORT: &str = env!("CARGO_BIN_EXE_room-report");
const WAV_RATE: u32 = 16_000;

#[derive(Parser)]
struct Options {
    /// Lengths of a piped WAV, in 64-bit mono at 16 kHz. Ten hours pass 4 GiB, and need 10 GB in TMPDIR.
    #[arg(long, num_args = 0.., default_values_t = [1, 10])]
    hours: Vec<u32>,
    /// The length of an MP4, with a tiny picture and AAC in stereo at 48 kHz.
    #[arg(long, default_value_t = 60)]
    film_minutes: u32,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn command(folder: &Path, program: &str, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split_whitespace()).current_dir(folder).stdin(Stdio::null());
    command
}

fn ffmpeg(folder: &Path, arguments: &str, output: impl Into<Stdio>) {
    assert!(command(folder, "ffmpeg", &format!("-v error {arguments}")).stdout(output).status().unwrap().success());
}

/// Prints the times of `program` with its children, and the peak memory of the largest of them.
fn measure(folder: &Path, length: &str, program: &str, arguments: &str) {
    // A child's peak starts at its parent's, and that of GNU time is small.
    let mut time = command(folder, "time", "--output usage --format %U,%S,%e,%M");
    let status = time.arg(program).args(arguments.split(' ')).stdout(Stdio::null()).status();
    assert!(status.expect("GNU time must be installed").success(), "{program} {arguments}");
    let usage = std::fs::read_to_string(folder.join("usage")).unwrap();
    let usage: Vec<f64> = usage.trim().split(',').map(|number| number.parse().unwrap()).collect();
    let [user_s, system_s, elapsed_s, peak_kib] = usage[..] else { panic!("{usage:?}") };
    let (name, cpu_s) = (program.rsplit('/').next().unwrap(), user_s + system_s);
    println!("| `{name} {arguments}` | {length} | {cpu_s:.1} s | {elapsed_s:.1} s | {:.0} MiB |", peak_kib / 1024.0);
}

/// The samples that the header of a WAV promises.
fn stated_frames(folder: &Path, name: &str) -> u64 {
    let arguments = format!("-v error -of csv=p=0 -show_entries stream=duration_ts {name}");
    str::from_utf8(&command(folder, "ffprobe", &arguments).output().unwrap().stdout).unwrap().trim().parse().unwrap()
}

fn wav(folder: &Path, hours: u32) {
    let arguments = format!("-stream_loop -1 -i piece.wav -t {} -c copy -f wav -", hours * 3600);
    ffmpeg(folder, &arguments, File::create(folder.join("long.wav")).unwrap());
    for (program, arguments) in
        [(CLEAN_SPEECH, "long.wav -o long.denoised.wav"), (ROOM_REPORT, "long.wav --denoised .")]
    {
        measure(folder, &format!("{hours} h"), program, arguments);
        let frames = stated_frames(folder, "long.denoised.wav");
        // The header of the input has no length, and is followed by whole packets.
        let header_bytes = folder.join("long.wav").metadata().unwrap().len() - frames * size_of::<f64>() as u64;
        assert!(header_bytes < 200, "{program} wrote only {frames} samples");
        std::fs::remove_file(folder.join("long.denoised.wav")).unwrap();
    }
}

fn film(folder: &Path, minutes: u32) {
    let picture = "-f lavfi -i testsrc=s=64x48:r=25:d=20 -c:v mpeg4";
    ffmpeg(folder, &format!("-i speech.wav {picture} -ac 2 -c:a aac -b:a 128k piece.mp4"), Stdio::null());
    ffmpeg(folder, &format!("-stream_loop -1 -i piece.mp4 -t {} -c copy film.mp4", minutes * 60), Stdio::null());
    for (program, arguments) in [
        ("ffmpeg", "-v error -i film.mp4 -vn -f null -"),
        ("gst-launch-1.0", "filesrc location=film.mp4 ! qtdemux ! avdec_aac ! fakesink"),
        (ROOM_REPORT, "film.mp4"),
        (CLEAN_SPEECH, "film.mp4 -o sound.wav"),
        (CLEAN_SPEECH, "film.mp4 -o clean.mp4"),
    ] {
        measure(folder, &format!("{minutes} min"), program, arguments);
    }
}

fn main() {
    let (options, folder) = (Options::parse(), tempfile::TempDir::new().unwrap());
    let (folder, speech) = (folder.path(), signals::speech_in_room(48_000, 20.0, 0.6, 20.0));
    media::encode(&speech, 48_000, "wavenc", &folder.join("speech.wav")).unwrap();
    ffmpeg(folder, &format!("-i speech.wav -ar {WAV_RATE} -c:a pcm_f64le piece.wav"), Stdio::null());
    println!("| Command | Length | CPU time | Time | Peak memory |\n|---|---|---|---|---|");
    options.hours.iter().for_each(|&hours| wav(folder, hours));
    if options.film_minutes > 0 {
        film(folder, options.film_minutes);
    }
}
