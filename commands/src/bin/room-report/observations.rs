//! Sums the elements' messages up.

use anyhow::Result;
use gst::glib::ValueArray;

use crate::clipping::Clipping;
use crate::report::{Acoustics, Band, Figure, OCTAVES_HZ, Report};

/// `noise-level` reads as this in digital silence.
const SILENCE_DBFS: f64 = -127.0;

#[derive(Default)]
pub struct Observations {
    pub clipping: Clipping,
    report: Report,
    noise_levels: Vec<f64>,
    /// In the stretches that hold a voice.
    speech_powers: Vec<f64>,
}

fn seconds(message: &gst::StructureRef, name: &str) -> Result<f64> {
    Ok(message.get::<gst::ClockTime>(name)?.seconds_f64())
}

fn figure(message: &gst::StructureRef, name: &str) -> Result<Figure> {
    let get = |end| message.get(format!("{name}{end}"));
    Ok(Figure { value: get("")?, low: get("-low")?, high: get("-high")? })
}

fn bands(message: &gst::StructureRef) -> Result<Vec<Band>> {
    let column =
        |name| -> Result<Vec<f64>> { message.get::<ValueArray>(name)?.iter().map(|it| Ok(it.get()?)).collect() };
    let (centres, values) = (column("band-frequencies")?, column("band-t60")?);
    let intervals = std::iter::zip(column("band-t60-low")?, column("band-t60-high")?);
    let band = |((frequency_hz, value), (low, high))| Band { frequency_hz, t60_s: Figure { value, low, high } };
    Ok(std::iter::zip(centres, values).zip(intervals).map(band).collect())
}

impl Observations {
    pub fn add_levels(&mut self, message: &gst::StructureRef) -> Result<()> {
        let noise_dbfs: f64 = message.get("noise-level")?;
        if noise_dbfs > SILENCE_DBFS {
            self.noise_levels.push(noise_dbfs);
        }
        if message.get::<f64>("voice-probability")? > 0.5 {
            self.speech_powers.push(10_f64.powf((noise_dbfs + message.get::<f64>("snr")?) / 10.0));
        }
        Ok(())
    }

    pub fn add_moment(&mut self, message: &gst::StructureRef) -> Result<()> {
        self.report.duration_s += seconds(message, "duration")?;
        if message.get("valid")? {
            self.report.moments.push((self.report.duration_s, figure(message, "t60")?));
        }
        Ok(())
    }

    pub fn set_room(&mut self, message: &gst::StructureRef) -> Result<()> {
        let report = &mut self.report;
        (report.valid, report.reason) = (message.get("valid")?, message.get_optional("reason")?);
        report.speech_s = seconds(message, "speech-duration")?;
        if report.valid {
            report.acoustics = Some(Acoustics {
                t60_s: figure(message, "t60")?,
                t60_mid_s: figure(message, "t60-mid")?,
                c50_db: figure(message, "c50")?,
                drr_db: figure(message, "drr")?,
                sti: figure(message, "sti")?,
            });
            report.bands = bands(message)?;
            // The third in the middle of an octave is its estimate, and the other two are interpolated.
            let octave = |frequency_hz: f64| {
                let middle = report.bands.iter().find(|band| (band.frequency_hz / frequency_hz - 1.0).abs() < 0.05)?;
                Some(Band { frequency_hz, ..*middle })
            };
            report.octaves = OCTAVES_HZ.into_iter().filter_map(octave).collect();
        }
        Ok(())
    }

    /// The report, with no judgement yet.
    pub fn into_report(mut self) -> Report {
        // Speech leaks into the noise estimate now and then, which the median ignores.
        self.noise_levels.sort_by(f64::total_cmp);
        let noise_dbfs = self.noise_levels.get(self.noise_levels.len() / 2).copied();
        let speech_power = self.speech_powers.iter().sum::<f64>() / self.speech_powers.len() as f64;
        // The denoiser takes noise for a voice now and then. The analyzer judges from all that it has heard.
        let has_voice = speech_power > 0.0 && self.report.reason.as_deref() != Some("no-speech");
        let snr_db = noise_dbfs.filter(|_| has_voice).map(|noise_dbfs| 10.0 * speech_power.log10() - noise_dbfs);
        Report { noise_dbfs, snr_db, clipped_share: self.clipping.share(), ..self.report }
    }
}
