//! The live meter, which shows on a terminal, and the lines of news above it.

use std::fmt::Display;

use anyhow::Result;
use commands::console::say;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// The bar runs from this far under full scale.
const RANGE_DB: u8 = 70;

pub struct Meter {
    bar: ProgressBar,
    /// The highest since it was last shown, in dB under full scale.
    peak: u8,
    news: String,
}

impl Meter {
    pub fn new() -> Result<Self> {
        let style = ProgressStyle::with_template("{bar:30.green} {wide_msg}")?;
        let bar = ProgressBar::new(RANGE_DB.into()).with_style(style).with_finish(ProgressFinish::AndClear);
        Ok(Self { bar, peak: u8::MAX, news: String::new() })
    }

    /// Prints `news`, unless it was the last.
    pub fn tell(&mut self, news: impl Display) {
        let news = format!("{news:#}");
        if news != self.news {
            self.bar.set_position(0);
            self.bar.set_message("");
            self.bar.suspend(|| say(&news));
            self.news = news;
        }
    }

    pub fn add_level(&mut self, db_under_full_scale: u8) {
        self.peak = self.peak.min(db_under_full_scale);
    }

    /// Shows the output's level beside a message of `lsfdenoise`.
    pub fn show(&mut self, message: &gst::StructureRef) -> Result<()> {
        let peak = std::mem::replace(&mut self.peak, u8::MAX);
        let noise_dbfs: f64 = message.get("noise-level")?;
        let voice = if message.get::<f64>("voice-probability")? > 0.5 { "voice" } else { "" };
        self.bar.set_position(RANGE_DB.saturating_sub(peak).into());
        self.bar.set_message(format!("out {:4} dBFS   noise in {noise_dbfs:4.0} dBFS   {voice}", -i16::from(peak)));
        Ok(())
    }
}
