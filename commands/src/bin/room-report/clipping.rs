//! Counts the samples at full scale.

use anyhow::Result;
use commands::source::Sound;
use gst_audio::{AUDIO_FORMAT_F32, AUDIO_FORMAT_S16, AUDIO_FORMAT_S32};

/// A sample this close to full scale is clipped.
const CEILING: f64 = 0.999;

#[derive(Default)]
pub struct Clipping {
    clipped: u64,
    samples: u64,
}

impl Clipping {
    pub fn add(&mut self, sound: &Sound) -> Result<()> {
        let bytes = sound.buffer.map_readable()?;
        match sound.info.format() {
            AUDIO_FORMAT_S16 => self.count::<i16>(&bytes, i16::MAX.into()),
            AUDIO_FORMAT_S32 => self.count::<i32>(&bytes, i32::MAX.into()),
            AUDIO_FORMAT_F32 => self.count::<f32>(&bytes, 1.0),
            _ => self.count::<f64>(&bytes, 1.0),
        }
        Ok(())
    }

    fn count<T: bytemuck::Pod + Into<f64>>(&mut self, bytes: &[u8], full_scale: f64) {
        let samples = bytes.chunks_exact(size_of::<T>()).map(|bytes| bytemuck::pod_read_unaligned::<T>(bytes).into());
        self.samples += samples.len() as u64;
        self.clipped += samples.filter(|sample: &f64| sample.abs() >= CEILING * full_scale).count() as u64;
    }

    pub fn share(&self) -> f64 {
        self.clipped as f64 / self.samples.max(1) as f64
    }
}
