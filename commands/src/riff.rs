//! Notices a WAV whose header has the wrong length, as a pipe or a recorder's crash leaves it.
//!
//! Decoders stop where the header says, which after a pipe is often at 2 GiB. Worse, `wavparse` searches the sound
//! beyond that for chunks.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;

/// Some programs count a header's own bytes wrongly, or put a small tag after the end.
const SLACK_BYTES: u64 = 4096;
/// Where an RF64 has the file's size, in 64 bits.
const DS64_SIZE_AT: u64 = 20;
/// How tags begin that may follow the end at any size.
const TAGS: [&[u8]; 4] = [b"ID3", b"id3 ", b"LIST", b"APET"];

/// Whether `file` is a WAV whose sound goes on to the end of the file, whatever its header says.
pub fn has_wrong_length(file: &File) -> io::Result<bool> {
    let word_at = |offset| {
        let mut word = [0; 4];
        match file.read_exact_at(&mut word, offset) {
            Err(error) if error.kind() != ErrorKind::UnexpectedEof => Err(error),
            _ => Ok(word),
        }
    };
    let number_at = |offset| word_at(offset).map(|word| u64::from(u32::from_le_bytes(word)));
    let stated_size = match (&word_at(0)?, &word_at(8)?) {
        (b"RIFF", b"WAVE") => number_at(4)?,
        (b"RF64", b"WAVE") => number_at(DS64_SIZE_AT)? | number_at(DS64_SIZE_AT + 4)? << 32,
        _ => return Ok(false),
    };
    let (stated_end, len) = (stated_size.saturating_add(8), file.metadata()?.len());
    let beyond = word_at(stated_end.min(len))?;
    Ok(stated_end.abs_diff(len) > SLACK_BYTES && !TAGS.iter().any(|tag| beyond.starts_with(tag)))
}
