//! Names and writes the output files, never over an input.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::listen::Input;

/// Each input's name without folder or extension, with a number where two would be the same.
pub fn distinct_stems(inputs: &[Input]) -> Vec<OsString> {
    let mut taken = HashSet::new();
    let distinct = |input: &Input| {
        let stem = input.path().file_stem().unwrap_or(OsStr::new("input"));
        let numbered = (2..).map(|number| OsString::from_iter([stem, format!("-{number}").as_ref()]));
        std::iter::once(stem.to_owned())
            .chain(numbered)
            .find(|name| taken.insert(name.to_ascii_lowercase()))
            .expect("the numbers never end")
    };
    inputs.iter().map(distinct).collect()
}

pub struct Outputs {
    inputs: HashSet<PathBuf>,
}

impl Outputs {
    pub fn new(inputs: &[PathBuf]) -> Self {
        Self { inputs: inputs.iter().filter_map(|path| path.canonicalize().ok()).collect() }
    }

    pub fn start(&self, folder: &Path, stem: &OsStr, suffix: &str) -> Result<Pending> {
        let destination = folder.join(OsString::from_iter([stem, suffix.as_ref()]));
        let is_input = destination.canonicalize().is_ok_and(|path| self.inputs.contains(&path));
        ensure!(!is_input, "its output would overwrite the input {}; choose another folder", destination.display());
        let scratch = std::fs::create_dir_all(folder).and_then(|()| TempDir::new_in(folder));
        let scratch = scratch.with_context(|| format!("cannot write in {}", folder.display()))?;
        Ok(Pending { draft: scratch.path().join("draft"), destination, _scratch: scratch })
    }
}

/// A file that gets its name only once it is whole, so a failure leaves nothing and spoils nothing.
pub struct Pending {
    draft: PathBuf,
    destination: PathBuf,
    _scratch: TempDir,
}

impl Pending {
    pub fn path(&self) -> &Path {
        &self.draft
    }

    pub fn finish(self) -> Result<()> {
        std::fs::rename(&self.draft, &self.destination)
            .with_context(|| format!("cannot write {}", self.destination.display()))
    }
}
