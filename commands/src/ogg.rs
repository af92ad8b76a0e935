//! Finds the links of a chained Ogg, which are whole files laid end to end.
//!
//! Each may have its own codec, rate and channels. Given the whole chain, both GStreamer and FFmpeg lose links.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

/// The flag of a stream's first page, from section 6 of RFC 3533.
const BEGINS_STREAM: u8 = 2;

/// Where each link after the first begins. There are none in other kinds of file.
pub fn later_links(file: File) -> io::Result<Vec<u64>> {
    let mut reader = BufReader::new(file);
    if !reader.fill_buf()?.starts_with(b"OggS") {
        return Ok(Vec::new());
    }
    // Pages are searched for and not stepped over, since a link may have been cut off in the middle of one.
    let (mut starts, mut latest, mut is_past_first_pages) = (Vec::new(), 0_u128, false);
    for (count, byte) in (1_u64..).zip(reader.bytes()) {
        latest = latest << 8 | u128::from(byte?);
        if let [b'O', b'g', b'g', b'S', 0, flags, granule_position @ .., _, _] = latest.to_be_bytes() {
            let is_first_page = flags == BEGINS_STREAM && granule_position == [0; 8];
            if is_first_page && is_past_first_pages {
                starts.push(count - size_of_val(&latest) as u64);
            }
            is_past_first_pages = !is_first_page;
        }
    }
    Ok(starts)
}
