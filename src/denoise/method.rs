//! What the engine knows of a method.

use super::synthesis::Windows;
use crate::dsp::simd::Level;
use crate::dsp::stft::{Spectrum, Stft};

/// What is asked of a method for one frame.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    /// The most that any sound may be turned down, and the lowest gain that this leaves.
    pub attenuation_db: f32,
    pub floor: f32,
    /// How much of the room to take out, from 0 to 1.
    pub dereverb: f32,
    /// Whether to find the input's power for [`Findings`], and the noise's too.
    pub wants_levels: bool,
    pub wants_noise_power: bool,
}

impl Request {
    pub fn new(attenuation_db: f32, dereverb: f32, wants_levels: bool) -> Self {
        // Written so that NaN counts as 0.
        let (attenuation_db, dereverb) =
            (attenuation_db.max(0.0), if dereverb > 0.0 { dereverb.min(1.0) } else { 0.0 });
        Self {
            attenuation_db,
            floor: (attenuation_db * (-std::f32::consts::LN_10 / 20.0)).exp(),
            dereverb,
            wants_levels,
            wants_noise_power: wants_levels,
        }
    }
}

/// What a method has found in one frame. Powers are means over its channels, with full scale at 1.
#[derive(Clone, Copy, Debug, Default)]
pub struct Findings {
    pub input_power: f32,
    pub noise_power: f32,
    pub voice_probability: f32,
}

/// One method, at work on one group of linked channels.
pub trait Enhancer: Send {
    /// How its frames are cut out and joined again.
    fn windows(&self) -> Windows;

    /// Forgets all that it has heard.
    fn reset(&mut self);

    /// Cleans the next frame's `spectra`, which come from `stft` and are not all silent.
    fn process(&mut self, level: Level, stft: &mut Stft, spectra: &mut [Spectrum], request: Request) -> Findings;
}
