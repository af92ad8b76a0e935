//! What `clean-speech` and `room-report` share: inputs, outputs, batches, microphones, and running the elements.

pub mod batch;
pub mod chain;
pub mod cleanup;
pub mod console;
pub mod input;
pub mod microphone;
mod ogg;
pub mod outputs;
mod riff;
pub mod source;

/// Starts GStreamer, with the elements that are linked into the command.
pub fn init() -> anyhow::Result<()> {
    gst::init()?;
    Ok(gstspeechacoustics::plugin_register_static()?)
}
