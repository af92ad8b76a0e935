//! The `lsfdenoise` element.

mod activity;
mod any_denoiser;
mod imp;
mod metas;
mod report;
mod settings;
mod stream;
mod timeline;
mod voice;

use gst::prelude::*;
use once_cell::sync::Lazy;

static CAT: Lazy<gst::DebugCategory> =
    Lazy::new(|| gst::DebugCategory::new("lsfdenoise", gst::DebugColorFlags::empty(), Some("Speech denoiser")));

glib::wrapper! {
    pub struct LsfDenoise(ObjectSubclass<imp::LsfDenoise>) @extends gst::Element, gst::Object;
}

pub fn register(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    Lazy::force(&CAT);
    gst::Element::register(Some(plugin), "lsfdenoise", gst::Rank::NONE, LsfDenoise::static_type())
}
