//! Turns what the user named into plain files that a decoder can seek in.

use std::fs::File;
use std::io::{IsTerminal, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::cleanup::Scratch;

/// Sound that ends before this share of its stated length may have been cut short.
const MIN_SHARE_OF_STATED: f64 = 0.9;
/// What a codec's padding and a rounded header may account for.
const LENGTH_SLACK_S: f64 = 0.5;

pub fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Says so if much less was decoded than stated. That proves no damage: files that were piped, trimmed or split keep
/// a wrong length in their header.
pub fn shortfall(decoded_s: f64, stated_s: f64) -> Option<String> {
    (decoded_s + LENGTH_SLACK_S < MIN_SHARE_OF_STATED * stated_s)
        .then(|| format!("it holds {decoded_s:.1} s of sound, and its header says {stated_s:.1} s"))
}

/// A plain file.
pub struct Part {
    pub path: PathBuf,
    /// It is a WAV, and a decoder must be told to ignore the length in its header.
    pub has_wrong_length: bool,
}

pub struct Recording {
    /// The files to play, one after another. Only a chained Ogg has more than one.
    pub parts: Vec<Part>,
    copies: Vec<Scratch>,
}

impl Recording {
    /// Opens a file, a pipe, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        let is_standard_input = is_standard_input(path);
        let file =
            if is_standard_input { std::io::stdin().as_fd().try_clone_to_owned()?.into() } else { File::open(path)? };
        let kind = file.metadata()?.file_type();
        ensure!(!kind.is_dir(), "it is a folder");
        ensure!(!file.is_terminal(), "it is a terminal; pipe a recording into it");
        ensure!(!kind.is_char_device(), "it is empty, or is a device");

        let mut recording = Self { parts: Vec::new(), copies: Vec::new() };
        // A pipe is saved first, since an MP4 has its index at the end.
        let whole = if kind.is_file() && !is_standard_input { path.canonicalize()? } else { recording.copy(file)? };
        let mut file = File::open(&whole)?;
        let len = file.metadata()?.len();
        ensure!(len > 0, "it is empty");

        let links = crate::ogg::later_links(File::open(&whole)?)?;
        if links.is_empty() {
            recording.parts.push(Part { path: whole, has_wrong_length: crate::riff::has_wrong_length(&file)? });
        } else {
            let mut start = 0;
            for end in links.into_iter().chain([len]) {
                let path = recording.copy(file.by_ref().take(end - start))?;
                recording.parts.push(Part { path, has_wrong_length: false });
                start = end;
            }
        }
        Ok(recording)
    }

    fn copy(&mut self, mut bytes: impl Read) -> Result<PathBuf> {
        let folder = std::env::temp_dir();
        let copy = Scratch::new_in(&folder).and_then(|scratch| {
            let path = scratch.path.join("input");
            self.copies.push(scratch);
            std::io::copy(&mut bytes, &mut File::create(&path)?).map(|_| path)
        });
        copy.with_context(|| format!("cannot keep a copy of it in {} (TMPDIR chooses the folder)", folder.display()))
    }
}
