//! Messages for people, and the exit status.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Result;

/// `text` with its control characters spelt out, so that a file name cannot steer a terminal or break XML.
pub fn printable(text: &str) -> String {
    let spelt = |c: char| {
        if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') { c.escape_default().to_string() } else { c.into() }
    };
    text.chars().map(spelt).collect()
}

/// Prints a line on standard error. Unlike `eprintln`, it does not panic when nobody reads it.
pub fn say(line: impl Display) {
    let _ = writeln!(std::io::stderr(), "{}", printable(&format!("{line:#}")));
}

/// Ends `command`, whose `result` tells whether every input went well.
pub fn exit(command: &str, result: Result<bool>) -> ExitCode {
    match result {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => (),
        // The reader has what it wanted, as `head` does.
        Err(error) if error.downcast_ref().map(std::io::Error::kind) == Some(ErrorKind::BrokenPipe) => (),
        Err(error) => say(format_args!("{command}: {error:#}")),
    }
    ExitCode::FAILURE
}
