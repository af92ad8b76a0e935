//! The `lsfdenoise` element.

mod imp;
mod report;
mod settings;
mod stream;
mod timeline;

use gst::glib;
use gst::prelude::*;

glib::wrapper! {
    pub struct LsfDenoise(ObjectSubclass<imp::LsfDenoise>) @extends gst::Element, gst::Object;
}

pub fn register(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    gst::Element::register(Some(plugin), "lsfdenoise", gst::Rank::NONE, LsfDenoise::static_type())
}
