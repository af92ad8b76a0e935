//! The `t60analyzer` element.

mod clock;
mod imp;
mod message;
mod settings;

use gst::prelude::*;
use once_cell::sync::Lazy;

static CAT: Lazy<gst::DebugCategory> = Lazy::new(|| {
    gst::DebugCategory::new("t60analyzer", gst::DebugColorFlags::empty(), Some("Reverberation time analyzer"))
});

glib::wrapper! {
    pub struct T60Analyzer(ObjectSubclass<imp::T60Analyzer>)
        @extends gst_audio::AudioFilter, gst_base::BaseTransform, gst::Element, gst::Object;
}

pub fn register(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    Lazy::force(&CAT);
    gst::Element::register(Some(plugin), "t60analyzer", gst::Rank::NONE, T60Analyzer::static_type())
}
