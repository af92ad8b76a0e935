//! Sums the elements' messages up, and judges the room.

use anyhow::Result;
use gst::glib::ValueArray;
use serde::Serialize;

/// `noise-level` reads as this in digital silence.
const SILENCE_DBFS: f64 = -127.0;

#[derive(Serialize)]
pub struct T60 {
    pub t60_s: f64,
    pub t60_low_s: f64,
    pub t60_high_s: f64,
}

impl T60 {
    fn read(message: &gst::StructureRef) -> Result<Option<Self>> {
        if !message.get::<bool>("valid")? {
            return Ok(None);
        }
        Ok(Some(Self {
            t60_s: message.get("t60")?,
            t60_low_s: message.get("t60-low")?,
            t60_high_s: message.get("t60-high")?,
        }))
    }
}

#[derive(Serialize)]
pub struct Band {
    pub frequency_hz: f64,
    pub t60_s: f64,
}

#[derive(Default, Serialize)]
pub struct Report {
    pub duration_s: f64,
    pub valid: bool,
    #[serde(flatten)]
    pub t60: Option<T60>,
    pub bands: Vec<Band>,
    pub noise_dbfs: Option<f64>,
    pub snr_db: Option<f64>,
    pub verdict: String,
    /// The estimate from the latest speech, at each time in seconds.
    #[serde(skip)]
    pub moments: Vec<(f64, T60)>,
}

#[derive(Serialize)]
pub struct Named<'a> {
    pub file: &'a str,
    #[serde(flatten)]
    pub report: &'a Report,
}

#[derive(Default)]
pub struct Observations {
    report: Report,
    analyzed_s: f64,
    noise_levels: Vec<f64>,
    /// In the stretches that hold a voice.
    speech_powers: Vec<f64>,
}

fn duration_s(message: &gst::StructureRef) -> Result<f64> {
    Ok(message.get::<gst::ClockTime>("duration")?.seconds_f64())
}

impl Observations {
    pub fn duration_s(&self) -> f64 {
        self.analyzed_s
    }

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
        let snr_db =
            noise_dbfs.filter(|_| speech_power > 0.0).map(|noise_dbfs| 10.0 * speech_power.log10() - noise_dbfs);
        let verdict = verdict(self.report.t60.as_ref().map(|t60| t60.t60_s), snr_db);
        Report {
            duration_s: self.analyzed_s,
            valid: self.report.t60.is_some(),
            noise_dbfs,
            snr_db,
            verdict,
            ..self.report
        }
    }
}

fn verdict(t60_s: Option<f64>, snr_db: Option<f64>) -> String {
    let room = match t60_s {
        None => return "No verdict: too little speech to judge the room. Record ten seconds or more of talk.".into(),
        Some(..0.3) => "Excellent acoustics for speech: dry enough for recording.",
        Some(..0.6) => "Good acoustics for speech: fine for calls and meetings.",
        Some(..0.9) => "Fair acoustics for speech: it sounds roomy, so keep the microphone close.",
        Some(..1.5) => "Poor acoustics for speech: reverberation blurs the words. Add soft furnishings or panels.",
        Some(_) => "Bad acoustics for speech: it echoes like a hall. Use a headset or another room.",
    };
    let noise = match snr_db {
        Some(..10.0) => " The background noise is loud, and makes speech hard to follow.",
        Some(..20.0) => " The background noise is noticeable.",
        _ => "",
    };
    [room, noise].concat()
}
