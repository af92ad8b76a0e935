//! A folder to work in, and FFmpeg to make files and to look at them.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;
use testkit::measure::level_db;
use testkit::{media, signals};

pub const CLEAN_SPEECH: &str = env!("CARGO_BIN_EXE_clean-speech");
pub const ROOM_REPORT: &str = env!("CARGO_BIN_EXE_room-report");
pub const RATE: u32 = 16_000;
/// The level of the noise in [`talk`].
pub const NOISE_DBFS: f32 = -45.0;
/// Enough to show that the denoiser ran. How well it does is for the plugin's own tests.
pub const MIN_REDUCTION_DB: f32 = 8.0;

/// Three seconds of a fan, with speech over the first two.
pub fn talk(rate: u32) -> Vec<f32> {
    let speech = signals::switched(&signals::speech(rate, 3.0), rate, 2.0, 1.0);
    signals::mix(&speech, &signals::noise(rate, 3.0, NOISE_DBFS, 1))
}

/// How many dB quieter `after` is than `before`, which is [`talk`]: in the speech, and in the pause.
pub fn reduction_db(before: &[f32], after: &[f32]) -> [f32; 2] {
    [0.0..2.0, 2.4..2.9].map(|seconds| {
        let part = signals::samples(RATE, seconds.start)..signals::samples(RATE, seconds.end);
        level_db(&before[part.clone()]) - level_db(&after[part])
    })
}

#[track_caller]
pub fn assert_cleaned(before: &[f32], after: &[f32]) {
    let [speech_db, pause_db] = reduction_db(before, after);
    assert!(
        speech_db.abs() < 3.0 && pause_db > MIN_REDUCTION_DB,
        "speech lost {speech_db} dB, and the pause {pause_db} dB"
    );
}

pub fn errors(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

pub fn json_lines(output: &Output) -> Vec<Value> {
    str::from_utf8(&output.stdout).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        gst::init().unwrap();
        Self(TempDir::new().unwrap())
    }

    /// A folder with [`talk`] in `talk.wav`, as floats.
    pub fn with_talk() -> Self {
        let folder = Self::new();
        media::encode(&talk(RATE), RATE, "wavenc", &folder.path("talk.wav")).unwrap();
        folder
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// All that is in a folder, hidden or not.
    pub fn list(&self, name: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(name)).into_iter().flatten();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().to_string_lossy().into()).collect();
        names.sort();
        names
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("PULSE_SERVER", self.path("no-server")).env("LC_ALL", "C");
        command
    }

    /// A `program` whose writes fail once a file has a few kilobytes, as on a full disk.
    pub fn with_little_space(&self, program: &str) -> Command {
        let mut command = self.command("sh");
        command.args(["-c", "trap '' XFSZ; ulimit -f 16; exec \"$@\"", "sh", program]);
        command.env("GST_REGISTRY_UPDATE", "no");
        command
    }

    /// Runs `program`, which must succeed, with `arguments` split at spaces.
    #[track_caller]
    pub fn run(&self, program: &str, arguments: &str) -> Output {
        let output = self.command(program).args(arguments.split_whitespace()).output().expect(program);
        assert!(output.status.success(), "{program} {arguments}: {}", errors(&output));
        output
    }

    #[track_caller]
    pub fn ffmpeg(&self, arguments: &str) -> Vec<u8> {
        self.run("ffmpeg", &format!("-v error -nostdin {arguments}")).stdout
    }

    /// The samples of the audio track with this number, from 0.
    pub fn track(&self, name: &str, number: usize) -> Vec<f32> {
        floats(&self.ffmpeg(&format!("-i {name} -map 0:a:{number} -f f32le -")))
    }

    /// What `ffprobe` shows for these `entries`.
    pub fn probe(&self, name: &str, entries: &str) -> Value {
        serde_json::from_slice(&self.run("ffprobe", &format!("-of json -show_entries {entries} {name}")).stdout)
            .unwrap()
    }
}

pub fn floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
}
