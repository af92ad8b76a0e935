//! Runs the built commands, as users do, on generated files and against private sound servers.

mod clean_microphone;
mod clean_recordings;
mod ordinary_files;
mod room_report;
mod servers;
mod support;
