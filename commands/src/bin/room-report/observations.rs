//! Sums the elements' messages up.

use anyhow::Result;
use gst::glib::ValueArray;

use crate::clipping::Clipping;
use crate::report::{Band, Report, T60};
use crate::verdict::{Grade, verdict};

/// `noise-level` reads as this in digital silence.
const SILENCE_DBFS: f64 = -127.0;
/// Noise alone passes for a voice now and then, but not for this long while it stands out.
const MIN_VOICE_S: f64 = 0.5;

#[derive(Default)]
pub struct Observations {
    pub clipping: Clipping,
    report: Report,
    analyzed_s: f64,
    noise_levels: Vec<f64>,
    /// In the stretches that hold a voice.
    speech_powers: Vec<f64>,
    /// How long a voice was louder than the noise.
    clear_voice_s: f64,
}

fn duration_s(message: &gst::StructureRef) -> Result<f64> {
    Ok(message.get::<gst::ClockTime>("duration")?.seconds_f64())
}

impl Observations {
    pub fn add_levels(&mut self, message: &gst::StructureRef) -> Result<()> {
        let noise_dbfs: f64 = message.get("noise-level")?;
        if noise_dbfs > SILENCE_DBFS {
            self.noise_levels.push(noise_dbfs);
        }
        let snr_db: f64 = message.get("snr")?;
        if message.get::<f64>("voice-probability")? > 0.5 {
            self.speech_powers.push(10_f64.powf((noise_dbfs + snr_db) / 10.0));
            self.clear_voice_s += if snr_db > 0.0 { duration_s(message)? } else { 0.0 };
        }
        Ok(())
    }

    pub fn add_moment(&mut self, message: &gst::StructureRef) -> Result<()> {
        self.analyzed_s += duration_s(message)?;
        self.report.moments.extend(T60::read(message)?.map(|t60| (self.analyzed_s, t60)));
        Ok(())
    }

    pub fn set_room(&mut self, message: &gst::StructureRef) -> Result<()> {
        self.report.t60 = T60::read(message)?;
        if self.report.t60.is_some() {
            let (centres, times) =
                (message.get::<ValueArray>("band-frequencies")?, message.get::<ValueArray>("band-t60")?);
            let bands = centres
                .iter()
                .zip(times.iter())
                .map(|(centre, time)| Ok(Band { frequency_hz: centre.get()?, t60_s: time.get()? }));
            self.report.bands = bands.collect::<Result<_>>()?;
        }
        Ok(())
    }

    pub fn into_report(mut self) -> Report {
        // Speech leaks into the noise estimate now and then, which the median ignores.
        self.noise_levels.sort_by(f64::total_cmp);
        let noise_dbfs = self.noise_levels.get(self.noise_levels.len() / 2).copied();
        let speech_power = self.speech_powers.iter().sum::<f64>() / self.speech_powers.len() as f64;
        let has_voice = self.report.t60.is_some() || self.clear_voice_s >= MIN_VOICE_S;
        let snr_db = noise_dbfs
            .filter(|_| has_voice && speech_power > 0.0)
            .map(|noise_dbfs| 10.0 * speech_power.log10() - noise_dbfs);
        let grade = Grade::of(self.report.t60.as_ref().map(|t60| t60.t60_s));
        Report {
            duration_s: self.analyzed_s,
            valid: self.report.t60.is_some(),
            noise_dbfs,
            snr_db,
            clipped_share: self.clipping.share(),
            verdict: verdict(grade, snr_db),
            verdict_code: grade,
            ..self.report
        }
    }
}
