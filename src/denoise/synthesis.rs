//! Turns spectra back into frames, faded so that overlapping frames add up to the signal.

use std::sync::Arc;

use super::Sample;
use crate::dsp::cache::Cache;
use crate::dsp::simd::{Buffer, buffer};
use crate::dsp::stft::{Spectrum, Stft, Window};

/// How a method's frames are cut out and joined again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Windows {
    pub analysis: Window,
    /// The fade of a frame from end to end. Its two halves add up to 1.
    pub fade: Window,
}

struct Tables {
    fade: Buffer<f32>,
    /// What is left of the fade after the analysis window, with the inverse FFT's scale.
    after_inverse: Buffer<f32>,
}

pub struct Synthesis {
    windows: Arc<Tables>,
}

impl Synthesis {
    pub fn new(windows: Windows, hop: usize) -> Self {
        static TABLES: Cache<(Windows, usize), Tables> = Cache::new();
        let len = 2 * hop;
        let windows = TABLES.get((windows, hop), || {
            let rest = windows.fade.values(len).zip(windows.analysis.values(len));
            Tables {
                fade: buffer(windows.fade.values(len), len),
                after_inverse: buffer(rest.map(|(fade, analysis)| fade / analysis / len as f32), len),
            }
        });
        Self { windows }
    }

    /// The faded frame that `spectrum` stands for, with `floor` applied to its DC offset.
    #[inline(always)]
    pub fn invert<'a>(&self, stft: &'a mut Stft, spectrum: &mut Spectrum, floor: f32) -> &'a mut [f32] {
        let (filtered, offset) = (stft.inverse(&mut spectrum.bins), spectrum.offset * floor);
        for ((x, window), fade) in filtered.iter_mut().zip(&*self.windows.after_inverse).zip(&*self.windows.fade) {
            *x = *x * window + offset * fade;
        }
        filtered
    }

    /// The faded `frame` with one `gain` for all frequencies.
    #[inline(always)]
    pub fn scale<'a, T: Sample>(&self, stft: &'a mut Stft, frame: &[T], gain: f32) -> &'a mut [f32] {
        let scaled = stft.convert(frame, 0.0);
        scaled.iter_mut().zip(&*self.windows.fade).for_each(|(x, fade)| *x *= gain * fade);
        scaled
    }

    /// What an untouched frame that ended in `hop` would have left in `overlap`.
    pub fn fade_out<T: Sample>(&self, hop: &[T], overlap: &mut [f32]) {
        for ((overlap, x), fade) in overlap.iter_mut().zip(hop).zip(&self.windows.fade[hop.len()..]) {
            *overlap = x.to_f32() * fade;
        }
    }
}
