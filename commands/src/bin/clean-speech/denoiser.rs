//! The options for the sound, and the `lsfdenoise` that they set up. Their ranges and defaults are the element's.

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser};
use commands::chain::{self, Chain, OUTPUT, named};
use gst::glib;
use gst::prelude::*;
use gst_audio::AudioInfo;

#[derive(clap::Args)]
#[command(next_help_heading = "Sound")]
pub struct Settings {
    /// The most that noise is turned down, in dB. 10 is gentle, 40 leaves pauses nearly silent, and 0 changes nothing.
    #[arg(long, visible_alias = "max-attenuation", value_name = "DB")]
    #[arg(default_value_t = default("max-attenuation"), value_parser = number("max-attenuation"))]
    strength: f64,
    /// How much of the room's reverberation to take out, from 0 (keep it) to 1.
    #[arg(long, value_name = "AMOUNT", default_value_t = default("dereverb"), value_parser = number("dereverb"))]
    dereverb: f64,
    /// How noise is told from speech.
    #[arg(long, default_value = default_method(), value_parser = methods())]
    method: String,
    /// Clean each channel by itself, for separate microphones on separate channels.
    #[arg(long, conflicts_with = "mic")]
    separate_channels: bool,
}

impl Settings {
    /// A chain that takes and gives sound in this format.
    pub fn start(&self, info: &AudioInfo) -> Result<Chain> {
        // The resamplers work only at rates that the element does not take.
        let pipeline = chain::parse(&format!(
            "audioresample ! lsfdenoise name=denoiser post-messages=true audio-level-meta=true \
             ! audioresample ! audio/x-raw,rate={} ! {OUTPUT}",
            info.rate()
        ))?;
        let denoiser: gst::Element = named(&pipeline, "denoiser");
        denoiser.set_property("max-attenuation", self.strength);
        denoiser.set_property("dereverb", self.dereverb);
        denoiser.set_property_from_str("method", &self.method);
        denoiser.set_property("link-channels", !self.separate_channels);
        Chain::start(pipeline)
    }
}

fn property<T: glib::ParamSpecType>(name: &str) -> T {
    let denoiser = gst::ElementFactory::make("lsfdenoise").build().expect("it is linked in");
    denoiser.find_property(name).and_then(|property| property.downcast().ok()).expect("it has this property")
}

fn default(name: &str) -> f64 {
    property::<glib::ParamSpecDouble>(name).default_value()
}

fn number(name: &str) -> impl Fn(&str) -> Result<f64, String> + Clone + use<> {
    let property: glib::ParamSpecDouble = property(name);
    let (least, most) = (property.minimum(), property.maximum());
    move |text| {
        let number = text.parse().ok().filter(|number| (least..=most).contains(number));
        number.ok_or(format!("it must be a number from {least} to {most}"))
    }
}

/// The values of `method`. `clap` wants their names to live for ever.
fn method_values() -> &'static [glib::EnumValue] {
    Box::leak(Box::new(property::<glib::ParamSpecEnum>("method").enum_class())).values()
}

fn methods() -> PossibleValuesParser {
    method_values().iter().map(|method| PossibleValue::new(method.nick()).help(method.name())).into()
}

fn default_method() -> &'static str {
    let default = property::<glib::ParamSpecEnum>("method").default_value_as_i32();
    method_values().iter().find(|method| method.value() == default).expect("the default is a value").nick()
}
