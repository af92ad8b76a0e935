//! A terminal meter for noise, voice and T60, on the microphone or any other source.
//!
//! `cargo run --release --example meter ["pulsesrc device=NAME"]`

use std::io::Write;

use gst::prelude::*;

fn bar(share: f64) -> String {
    format!("{:·<16}", "█".repeat((share.clamp(0.0, 1.0) * 16.0).round() as usize))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    gst::init()?;
    // With this, the plugin need not be installed.
    gstspeechacoustics::plugin_register_static()?;

    let source = std::env::args().nth(1).unwrap_or("autoaudiosrc".into());
    let pipeline = gst::parse::launch(&format!(
        "{source} ! audioconvert ! t60analyzer ! lsfdenoise post-messages=true ! fakesink"
    ))?;
    pipeline.set_state(gst::State::Playing)?;

    let (mut room, mut result) = (String::from("listening"), Ok(()));
    for message in pipeline.bus().ok_or("no bus")?.iter_timed(gst::ClockTime::NONE) {
        match (message.view(), message.structure()) {
            (gst::MessageView::Element(_), Some(t60)) if t60.name() == "t60" && t60.get("valid")? => {
                room = format!("{:.2} s   ", t60.get::<f64>("t60")?);
            }
            (gst::MessageView::Element(_), Some(levels)) if levels.name() == "lsfdenoise" => {
                let (noise, voice) = (levels.get::<f64>("noise-level")?, levels.get::<f64>("voice-probability")?);
                print!("\rnoise {} {noise:4.0} dBFS  voice {}  T60 {room}", bar(1.0 + noise / 90.0), bar(voice));
                std::io::stdout().flush()?;
            }
            (gst::MessageView::Warning(warning), _) => eprintln!("{}", warning.error()),
            (gst::MessageView::Error(error), _) => {
                result = Err(error.error().into());
                break;
            }
            (gst::MessageView::Eos(_), _) => break,
            _ => (),
        }
    }
    println!();
    pipeline.set_state(gst::State::Null)?;
    result
}
