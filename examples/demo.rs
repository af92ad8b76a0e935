//! Runs a recording through both elements, or else generated speech in a noisy room of known T60.
//!
//! `cargo run --release --example demo [FILE]` writes `out/cleaned.wav`.

use std::error::Error;
use std::path::{Path, PathBuf};

use gst::prelude::*;
use testkit::{media, signals};

const TRUE_T60_S: f32 = 0.6;
const SNR_DB: f32 = 12.0;
const CLEANED: &str = "out/cleaned.wav";

fn generate() -> Result<PathBuf, Box<dyn Error>> {
    let path = PathBuf::from("out/noisy.wav");
    media::encode(&signals::speech_in_room(48_000, 15.0, TRUE_T60_S, SNR_DB), 48_000, "wavenc", &path)?;
    println!("Made {}: speech in a room with a T60 of {TRUE_T60_S} s, {SNR_DB} dB above a fan.", path.display());
    Ok(path)
}

fn demo() -> Result<(), Box<dyn Error>> {
    gst::init()?;
    gstspeechacoustics::plugin_register_static()?;
    std::fs::create_dir_all("out")?;
    let input = std::env::args_os().nth(1).map_or_else(generate, |path| Ok(path.into()))?;
    let input = input.canonicalize().map_err(|error| format!("{}: {error}", input.display()))?;
    if Path::new(CLEANED).canonicalize().is_ok_and(|output| output == input) {
        return Err(format!("{CLEANED} is where the result goes, so copy it elsewhere first").into());
    }

    let pipeline = gst::parse::launch(&format!(
        "uridecodebin name=source caps=audio/x-raw expose-all-streams=false ! audioconvert ! audioresample \
         ! t60analyzer ! lsfdenoise ! audioconvert ! wavenc ! filesink location={CLEANED}"
    ))?;
    let pipeline: gst::Pipeline = pipeline.downcast().expect("several elements make a pipeline");
    pipeline
        .by_name("source")
        .expect("it was named above")
        .set_property("uri", gst::glib::filename_to_uri(input, None)?);

    let mut seconds = 0.0;
    for message in media::play(&pipeline)?.iter().filter(|message| message.name() == "t60") {
        seconds += message.get::<gst::ClockTime>("duration")?.seconds_f64();
        let when = if message.get("final")? { "  Final".into() } else { format!("{seconds:5.0} s") };
        match ["t60", "t60-low", "t60-high"].map(|field| message.get::<f64>(field)) {
            [Ok(t60), Ok(low), Ok(high)] => println!("{when}  T60 {t60:.2} s ({low:.2} to {high:.2})"),
            _ => println!("{when}  too little speech for an estimate"),
        }
    }
    println!("Wrote {CLEANED}.");
    Ok(())
}

fn main() -> std::process::ExitCode {
    demo()
        .inspect_err(|error| eprintln!("demo: {error}"))
        .map_or(std::process::ExitCode::FAILURE, |()| std::process::ExitCode::SUCCESS)
}
