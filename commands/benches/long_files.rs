//! The time and the memory that both commands take for a short and a long file, and whether their output is whole.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use clap::Parser;
use testkit::{media, signals};

const RATE: u32 = 48_000;

#[derive(Parser)]
struct Options {
    /// Lengths of 48 kHz 16-bit stereo. Ten hours need 14 GB in TMPDIR, and a WAV passes 4 GiB at 6.3 hours.
    #[arg(long, num_args = 1.., default_values_t = [1.0, 10.0])]
    hours: Vec<f64>,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// The seconds that `command` takes, and the peak memory in MiB of the largest of its processes.
fn measure(command: &mut Command) -> (f64, f64) {
    let start = Instant::now();
    let id = command.stdout(Stdio::null()).spawn().unwrap().id();
    // SAFETY: All zeros is a valid `rusage`, and both pointers outlive the call.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (-1, std::mem::zeroed());
        libc::wait4(id as i32, &mut status, 0, &mut usage);
        (status, usage)
    };
    assert_eq!(status, 0, "{command:?}");
    (start.elapsed().as_secs_f64(), usage.ru_maxrss as f64 / 1024.0)
}

/// The samples that the header of a WAV promises.
fn stated_frames(path: &Path) -> u64 {
    let entries = ["-v", "error", "-of", "csv=p=0", "-show_entries", "stream=duration_ts"];
    String::from_utf8(Command::new("ffprobe").args(entries).arg(path).output().unwrap().stdout)
        .unwrap()
        .trim()
        .parse()
        .unwrap()
}

fn main() {
    let (options, folder) = (Options::parse(), tempfile::TempDir::new().unwrap());
    let path = |name| folder.path().join(name);
    media::encode(&signals::speech_in_room(RATE, 20.0, 0.6, 20.0), RATE, "wavenc", &path("piece.wav")).unwrap();
    println!("| Command | Hours | Time | Peak memory |\n|---|---|---|---|");
    for hours in options.hours {
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg.args(["-v", "error", "-y", "-stream_loop", "-1", "-i", "piece.wav", "-ac", "2", "-rf64", "auto", "-t"]);
        assert!(
            ffmpeg.arg((hours * 3600.0).to_string()).arg("long.wav").current_dir(&folder).status().unwrap().success()
        );
        let commands = [
            ("clean-speech", env!("CARGO_BIN_EXE_clean-speech"), "--output=long.denoised.wav"),
            ("room-report --denoised", env!("CARGO_BIN_EXE_room-report"), "--denoised=."),
        ];
        for (name, program, option) in commands {
            let (seconds, memory_mib) = measure(Command::new(program).args(["long.wav", option]).current_dir(&folder));
            assert_eq!(stated_frames(&path("long.denoised.wav")), stated_frames(&path("long.wav")));
            std::fs::remove_file(path("long.denoised.wav")).unwrap();
            println!("| `{name}` | {hours} | {seconds:.1} s | {memory_mib:.0} MiB |");
        }
    }
}
