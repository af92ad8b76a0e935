//! Writes WAV files of any length.
//!
//! `wavenc` must be told at the start whether to write RF64, which has no 4 GiB limit but which fewer programs read.
//! So it always does, and a file that turns out small enough becomes a plain WAV afterwards.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;
use commands::chain::{file_element, named};
use gst::prelude::*;

/// Ends a description, which [`add_file`] completes.
pub const ENCODER: &str = "audioconvert ! wavenc ! capsfilter name=wav caps=audio/x-rf64";

pub fn add_file(pipeline: &gst::Pipeline, path: &Path) -> Result<()> {
    let file = file_element(gst::URIType::Sink, path)?;
    file.set_property("async", false);
    pipeline.add(&file)?;
    Ok(named::<gst::Element>(pipeline, "wav").link(&file)?)
}

/// Moves the sizes from the `ds64` chunk to where a plain WAV has them, if they fit.
pub fn make_plain_if_small(path: &Path) -> Result<()> {
    const DS64_AT: usize = 12;
    const DATA_SIZE_AT: usize = 28;
    const FORMAT_SIZE_AT: usize = 52;
    let file = File::options().read(true).write(true).open(path)?;
    let Ok(file_size) = u32::try_from(file.metadata()?.len()) else { return Ok(()) };
    let mut header = [0; FORMAT_SIZE_AT + 4];
    file.read_exact_at(&mut header, 0)?;
    let format_size = u32::from_le_bytes(header[FORMAT_SIZE_AT..].try_into()?);
    // The data chunk follows the format chunk, and its size follows its name.
    file.write_all_at(&header[DATA_SIZE_AT..][..4], header.len() as u64 + u64::from(format_size) + 4)?;
    file.write_all_at(&[*b"RIFF", (file_size - 8).to_le_bytes()].concat(), 0)?;
    Ok(file.write_all_at(b"JUNK", DS64_AT as u64)?)
}
