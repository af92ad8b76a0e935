//! Hides the denoiser's sample type, which is known only once there are caps.

use gst_audio::{AudioFormat, AudioLayout};

use crate::denoise::{AudioMut, Config, Control, Denoiser, Error, Sample};
use crate::elements::buffers::{ForFormat, Mapped, for_format};

/// A [`Denoiser`] of any sample format.
pub trait AnyDenoiser: Send {
    /// The samples that [`Self::run`] will give.
    fn output_len(&self, input: Option<&Mapped>) -> usize;
    /// Processes `input`, or drains if there is none.
    fn run(&mut self, input: Option<&Mapped>, output: &mut [u8], layout: AudioLayout, control: &mut dyn Control);
    fn discard(&mut self);
    fn reset(&mut self);
}

impl<T: Sample> AnyDenoiser for Denoiser<T> {
    fn output_len(&self, input: Option<&Mapped>) -> usize {
        input.map_or(self.held(), |input| self.output_len(input.len()))
    }

    fn run(&mut self, input: Option<&Mapped>, output: &mut [u8], layout: AudioLayout, control: &mut dyn Control) {
        let output = match layout {
            AudioLayout::Interleaved => AudioMut::Interleaved(bytemuck::cast_slice_mut(output)),
            _ => AudioMut::Planar(bytemuck::cast_slice_mut(output)),
        };
        let result = match input {
            Some(input) => input.read(0..input.len(), |input| self.process(input, output, control)),
            None => self.drain(output, control),
        };
        result.expect("the output was sized by the denoiser");
    }

    fn discard(&mut self) {
        self.discard();
    }

    fn reset(&mut self) {
        self.reset();
    }
}

struct NewDenoiser(Config);

impl ForFormat for NewDenoiser {
    type Output = Result<Box<dyn AnyDenoiser>, Error>;

    fn run<T: Sample>(self) -> Self::Output {
        Ok(Box::new(Denoiser::<T>::new(self.0)?))
    }
}

pub fn new(format: AudioFormat, config: Config) -> Result<Box<dyn AnyDenoiser>, Error> {
    for_format(format, NewDenoiser(config))
}
