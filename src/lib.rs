//! GStreamer elements for speech: `lsfdenoise` removes background noise, and `t60analyzer` blindly
//! estimates the room's reverberation time.
//!
//! A program that depends on this crate calls [`plugin_register_static`] after `gst::init`, and
//! then needs no installed plugin. [`denoise`] and [`t60`] do the same work without a pipeline.

pub mod denoise;
mod dsp;
mod elements;
pub mod t60;
#[cfg(feature = "train")]
pub mod train;

fn plugin_init(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    elements::lsfdenoise::register(plugin)?;
    elements::t60analyzer::register(plugin)
}

gst::plugin_define!(
    speechacoustics,
    env!("CARGO_PKG_DESCRIPTION"),
    plugin_init,
    concat!(env!("CARGO_PKG_VERSION"), "-", env!("COMMIT_ID")),
    "MIT/X11",
    env!("CARGO_PKG_NAME"),
    env!("CARGO_PKG_NAME"),
    "Unknown package origin",
    env!("BUILD_REL_DATE")
);
