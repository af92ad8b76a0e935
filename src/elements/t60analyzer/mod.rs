//! The `t60analyzer` element.

mod imp;
mod message;
mod settings;

use gst::glib;
use gst::prelude::*;

glib::wrapper! {
    pub struct T60Analyzer(ObjectSubclass<imp::T60Analyzer>)
        @extends gst_audio::AudioFilter, gst_base::BaseTransform, gst::Element, gst::Object;
}

pub fn register(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    gst::Element::register(Some(plugin), "t60analyzer", gst::Rank::NONE, T60Analyzer::static_type())
}
