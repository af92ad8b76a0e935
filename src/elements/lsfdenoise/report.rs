//! Turns the levels of hops into `lsfdenoise` messages and level metas.

use crate::denoise::Levels;

/// Digital silence reads as this, where the logarithm would give minus infinity.
const MIN_LEVEL_DBFS: f64 = -127.0;
/// The SNR of noise alone reads as this.
const MIN_SNR_DB: f64 = -20.0;

/// Sums over several hops.
#[derive(Default)]
pub struct Totals {
    samples: f64,
    input_energy: f64,
    noise_energy: f64,
    output_energy: f64,
    highest_voice: f32,
}

impl Totals {
    pub fn add(&mut self, levels: &Levels) {
        let len = levels.len as f64;
        self.samples += len;
        self.input_energy += len * f64::from(levels.input_power);
        self.noise_energy += len * f64::from(levels.noise_power);
        self.output_energy += len * f64::from(levels.output_power);
        self.highest_voice = self.highest_voice.max(levels.voice_probability);
    }

    fn dbfs(&self, energy: f64) -> f64 {
        (10.0 * (energy / self.samples).log10()).max(MIN_LEVEL_DBFS)
    }

    /// Completes a message that has its time fields.
    pub fn message(&self, fields: gst::structure::Builder) -> gst::Structure {
        // The tracker takes a moment to come down after the noise has.
        let noise_energy = self.noise_energy.min(self.input_energy);
        fields
            .field("noise-level", self.dbfs(noise_energy))
            .field("snr", (10.0 * (self.input_energy / noise_energy - 1.0).log10()).max(MIN_SNR_DB))
            .field("voice-probability", f64::from(self.highest_voice))
            .build()
    }

    /// Describes `output` as RFC 6464 asks, in place of any level that came with it.
    pub fn attach(&self, output: &mut gst::BufferRef, has_voice: bool) {
        while let Some(stale) = output.meta_mut::<gst_audio::AudioLevelMeta>() {
            stale.remove().expect("a copied meta is not locked");
        }
        let level = -self.dbfs(self.output_energy).round() as u8;
        gst_audio::AudioLevelMeta::add(output, level, has_voice);
    }
}
