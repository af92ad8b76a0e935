//! Runs FFmpeg's programs.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, PipeReader};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use anyhow::{Result, anyhow, bail};
use commands::cleanup::Guard;

/// A damaged file draws a complaint for every frame, so only this many of the first, and of the last, are kept.
const COMPLAINTS_KEPT: usize = 2;

/// `ffmpeg` or `ffprobe`, which prints only errors and leaves the keyboard alone.
pub fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.args(["-v", "repeat+error"]).env("AV_LOG_FORCE_NOCOLOR", "1").stdin(Stdio::null()).stdout(Stdio::null());
    command
}

/// `path` in a form that is never taken for an option or a protocol.
pub fn file(path: &Path) -> OsString {
    OsString::from_iter(["file:".as_ref(), path.as_os_str()])
}

/// Hands `pipe` to the program, and returns its name for it. The `command` holds it open until it is dropped.
pub fn pass(command: &mut Command, pipe: PipeReader) -> String {
    let name = format!("pipe:{}", pipe.as_raw_fd());
    // SAFETY: `fcntl` may be called between fork and exec, and the closure owns the descriptor.
    unsafe {
        command.pre_exec(move || match libc::fcntl(pipe.as_raw_fd(), libc::F_SETFD, 0) {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        })
    };
    name
}

/// A running program, which is killed when dropped.
pub struct Process {
    child: Arc<Mutex<Child>>,
    complaints: JoinHandle<Vec<String>>,
    _guard: Guard,
}

impl Process {
    pub fn start(mut command: Command) -> Result<Self> {
        let started = Guard::new(|| {
            let child = Arc::new(Mutex::new(command.stderr(Stdio::piped()).spawn()?));
            Ok((child.clone(), move || {
                let mut child = child.lock().unwrap();
                let _ = child.kill().and_then(|()| child.wait());
            }))
        });
        let program = command.get_program().display();
        let (child, _guard) = started.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => anyhow!("{program} is not installed; it is in the package ffmpeg"),
            _ => anyhow!("cannot run {program}: {error}"),
        })?;
        let log = child.lock().unwrap().stderr.take().expect("it is piped");
        let complaints = std::thread::spawn(move || {
            let mut kept = Vec::new();
            for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
                if kept.len() == 2 * COMPLAINTS_KEPT {
                    kept.remove(COMPLAINTS_KEPT);
                }
                kept.push(tidy(&String::from_utf8_lossy(&line)));
                kept.dedup();
            }
            kept
        });
        Ok(Self { child, complaints, _guard })
    }

    /// Starts a program whose output is to be read.
    pub fn read(mut command: Command) -> Result<(Self, ChildStdout)> {
        command.stdout(Stdio::piped());
        let process = Self::start(command)?;
        let output = process.child.lock().unwrap().stdout.take().expect("it is piped");
        Ok((process, output))
    }

    /// Waits for the end. A program that succeeds may still have complaints.
    pub fn finish(self) -> Result<Option<String>> {
        let complaints = self.complaints.join().expect("reading does not panic");
        let complaints = (!complaints.is_empty()).then(|| complaints.join("; "));
        let status = self.child.lock().unwrap().wait()?;
        if !status.success() {
            bail!(complaints.unwrap_or_else(|| format!("FFmpeg ended with {status}")));
        }
        Ok(complaints)
    }
}

/// A line of the log without its `[flac @ 0x55f8]`, and without the name of a file, which may be a scratch one.
fn tidy(line: &str) -> String {
    let line = line.rsplit_once("] ").filter(|_| line.starts_with('[')).map_or(line, |(_, rest)| rest);
    let line = match (line.split_once("file:/"), line.rsplit_once(": ")) {
        (Some((before, _)), Some((_, cause))) if !cause.contains('/') => format!("{before}{cause}"),
        _ => line.into(),
    };
    line.trim().trim_end_matches('.').into()
}
