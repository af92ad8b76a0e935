//! Takes away scratch files and child processes, also when a signal ends the command.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

type Undo = Box<dyn FnOnce() + Send>;

/// What is yet to be undone, oldest first.
fn pending() -> MutexGuard<'static, BTreeMap<u64, Undo>> {
    static PENDING: Mutex<BTreeMap<u64, Undo>> = Mutex::new(BTreeMap::new());
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The signals that ask a command to stop. A hang-up is not one under `nohup`.
pub fn stop_signals() -> Vec<c_int> {
    // SAFETY: All zeros is a valid `sigaction`, and with no new action the call only fills it in.
    let ignores_hang_up = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    };
    [SIGINT, SIGTERM].into_iter().chain((!ignores_hang_up).then_some(SIGHUP)).collect()
}

/// From now on, a stop signal undoes every [`Guard`] before it ends the process.
pub fn watch_signals() -> io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new(stop_signals())?;
    std::thread::spawn(move || {
        for signal in &mut signals {
            // The lock is kept to the end, so nothing new is made.
            let mut pending = pending();
            std::mem::take(&mut *pending).into_values().rev().for_each(|undo| undo());
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
    Ok(())
}

/// Undoes something when it is dropped, or on a stop signal.
pub struct Guard(u64);

impl Guard {
    /// Calls `make`, which returns a thing and the way to undo it. No signal comes between the two.
    pub fn new<T, U: FnOnce() + Send + 'static>(make: impl FnOnce() -> io::Result<(T, U)>) -> io::Result<(T, Self)> {
        let mut pending = pending();
        let (thing, undo) = make()?;
        let key = pending.last_key_value().map_or(0, |(key, _)| key + 1);
        pending.insert(key, Box::new(undo));
        Ok((thing, Self(key)))
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let mut pending = pending();
        if let Some(undo) = pending.remove(&self.0) {
            undo();
        }
    }
}

/// A hidden folder that goes away with all that is in it.
pub struct Scratch {
    pub path: PathBuf,
    _guard: Guard,
}

impl Scratch {
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        let (path, _guard) = Guard::new(|| {
            let folder = tempfile::TempDir::new_in(parent)?;
            Ok((folder.path().to_owned(), move || drop(folder)))
        })?;
        Ok(Self { path, _guard })
    }
}
