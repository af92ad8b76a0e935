//! Names and writes the output files, never over an input.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::cleanup::Scratch;
use crate::input::is_standard_input;

/// Hands out names for outputs, no two of which are the same.
#[derive(Default)]
pub struct Names(HashSet<OsString>);

impl Names {
    /// The name of `input` without folder or extension, with a number if it is taken for this `suffix`.
    pub fn stem(&mut self, input: &Path, suffix: &OsStr) -> OsString {
        let stem = input.file_stem().filter(|_| !is_standard_input(input)).unwrap_or(OsStr::new("stdin"));
        let numbered = (2..).map(|number| OsString::from_iter([stem, format!("-{number}").as_ref()]));
        std::iter::once(stem.to_owned())
            .chain(numbered)
            .find(|name| self.0.insert(OsString::from_iter([name, suffix]).to_ascii_lowercase()))
            .expect("the numbers never end")
    }
}

pub struct Outputs {
    inputs: HashSet<PathBuf>,
}

impl Outputs {
    pub fn new(inputs: &[PathBuf]) -> Self {
        let real = |path: &PathBuf| if is_standard_input(path) { Path::new("/dev/stdin") } else { path }.canonicalize();
        Self { inputs: inputs.iter().flat_map(real).collect() }
    }

    pub fn start(&self, destination: PathBuf) -> Result<Pending> {
        let folder = destination.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        // The folder comes first, since a path such as `new/../input.wav` leads nowhere without it.
        let scratch = std::fs::create_dir_all(folder).and_then(|()| Scratch::new_in(folder));
        let scratch = scratch.with_context(|| format!("cannot write in {}", folder.display()))?;
        if let Ok(existing) = destination.canonicalize() {
            let name = destination.display();
            ensure!(!self.inputs.contains(&existing), "its output would overwrite the input {name}; choose another");
            ensure!(existing.is_file(), "cannot write {name}: it exists, and is no plain file");
        }
        let draft = scratch.path.join("draft").with_extension(destination.extension().unwrap_or_default());
        Ok(Pending { draft, destination, _scratch: scratch })
    }
}

/// A file that gets its name only once it is whole, so a failure leaves nothing and spoils nothing.
pub struct Pending {
    draft: PathBuf,
    destination: PathBuf,
    _scratch: Scratch,
}

impl Pending {
    /// Where to write. It has the destination's extension.
    pub fn path(&self) -> &Path {
        &self.draft
    }

    /// The context for an error in writing.
    pub fn failure(&self) -> String {
        format!("cannot write {}", self.destination.display())
    }

    pub fn finish(self) -> Result<()> {
        // Some file systems report a full disk only now.
        let synced = File::open(&self.draft).and_then(|file| file.sync_all());
        synced.and_then(|()| std::fs::rename(&self.draft, &self.destination)).with_context(|| self.failure())
    }
}
