//! Turns a stream of samples into frames and back, with no sample lost or moved.

use super::engine::Engine;
use super::method::{Findings, Request};
use super::{Audio, AudioMut, Config, Control, Error, HOPS_PER_SECOND, Levels, Sample};
use crate::dsp::audio::check_format;
use crate::dsp::framing::{Framer, hop_for};
use crate::dsp::simd::*;

/// A streaming denoiser for samples of type `T`.
///
/// It puts out exactly the samples that it took in, lined up with them, whatever the sizes of the
/// blocks. It allocates nothing after [`Denoiser::new`].
pub struct Denoiser<T> {
    level: Level,
    channels: usize,
    framer: Framer<T>,
    engine: Engine,
    /// Each channel's finished hop.
    finished: Vec<Buffer<T>>,
}

impl<T: Sample> Denoiser<T> {
    /// # Errors
    /// If the rate or the channel count is out of range.
    pub fn new(config: Config) -> Result<Self, Error> {
        check_format(config.rate, config.channels)?;
        let hop = hop_for(config.rate, HOPS_PER_SECOND);
        Ok(Self {
            level: level(),
            channels: config.channels,
            framer: Framer::new(hop, config.channels),
            engine: Engine::new(config, hop),
            finished: vec![buffer([], hop); config.channels],
        })
    }

    /// The most samples of each channel that are ever held back: just under 20 ms.
    pub fn max_delay(&self) -> usize {
        2 * self.framer.hop() - 1
    }

    /// The samples of each channel that are held back now.
    pub fn held(&self) -> usize {
        self.framer.filled() + if self.framer.has_history() { self.framer.hop() } else { 0 }
    }

    /// The samples of each channel that [`Self::process`] will put out for `input_len` of them.
    pub fn output_len(&self, input_len: usize) -> usize {
        let hop = self.framer.hop();
        ((self.held() + input_len) / hop).saturating_sub(1) * hop
    }

    /// Room for this many samples of each channel is always enough for [`Self::process`] with up to
    /// `input_len` of them, and for [`Self::drain`].
    pub fn output_len_max(&self, input_len: usize) -> usize {
        (input_len + self.framer.hop() - 1).max(self.max_delay())
    }

    /// Takes all of `input`, and returns how many samples of each channel it wrote to `output`.
    ///
    /// # Errors
    /// If `input` does not divide into the channels, or `output` has less room than
    /// [`Self::output_len`]. Nothing is taken then.
    pub fn process(
        &mut self,
        input: Audio<T>,
        mut output: AudioMut<T>,
        control: &mut dyn Control,
    ) -> Result<usize, Error> {
        let (channels, len) = (self.channels, input.checked_len(self.channels)?);
        output.check_room(channels, self.output_len(len))?;
        let (mut taken, mut written) = (0, 0);
        while taken < len {
            taken += dispatch!(self.level, _ => {
                self.framer.fill(len - taken, |channel, to| input.read((channel, channels), taken, to, |x| x))
            });
            if self.framer.is_full() {
                written += self.finish_frame(self.framer.hop(), &mut output, written, control);
            }
        }
        Ok(written)
    }

    /// Writes the [`Self::held`] samples to `output`, and returns their number for each channel.
    ///
    /// The stream may go on afterwards, with what was learnt of the noise.
    ///
    /// # Errors
    /// If `output` has too little room. The samples are still held then.
    pub fn drain(&mut self, mut output: AudioMut<T>, control: &mut dyn Control) -> Result<usize, Error> {
        let (held, mut written) = (self.held(), 0);
        output.check_room(self.channels, held)?;
        while written < held {
            self.framer.pad();
            written += self.finish_frame((held - written).min(self.framer.hop()), &mut output, written, control);
        }
        self.discard();
        Ok(held)
    }

    /// Drops the held samples, and keeps what was learnt of the noise.
    pub fn discard(&mut self) {
        self.framer.clear();
    }

    /// Drops the held samples and forgets the noise, as for a new stream.
    pub fn reset(&mut self) {
        self.discard();
        self.engine.reset();
    }

    /// Processes the full frame. Unless its first hop is padding, writes `len` samples of that hop.
    fn finish_frame(
        &mut self,
        len: usize,
        output: &mut AudioMut<T>,
        position: usize,
        control: &mut dyn Control,
    ) -> usize {
        let len = if self.framer.has_history() { len } else { 0 };
        let mut request =
            Request::new(control.max_attenuation_db(position), control.dereverb(), control.wants_levels());
        request.wants_noise_power &= control.wants_noise_power();
        let found = dispatch!(self.level, simd => {
            let found = self.engine.analyze(simd, &self.framer, request);
            for (channel, (frame, finished)) in self.framer.frames().zip(&mut self.finished).enumerate() {
                match self.engine.synthesize(channel, frame) {
                    Some(filtered) => finished.iter_mut().zip(filtered).for_each(|(to, from)| *to = T::from_f32(*from)),
                    None => finished[..len].copy_from_slice(&frame[..len]),
                }
            }
            output.write(position, &self.finished, len);
            found
        });
        if request.wants_levels && len > 0 {
            let mut total = 0.0;
            for finished in &self.finished {
                total += dispatch!(self.level, _ => energy(&finished[..len]));
            }
            let Findings { input_power, noise_power, voice_probability } = found;
            let output_power = total / (len * self.channels) as f32;
            let levels = Levels { len, input_power, noise_power, output_power, voice_probability };
            control.levels(position, levels);
        }
        self.framer.advance();
        len
    }
}

#[inline(always)]
fn energy<T: Sample>(samples: &[T]) -> f32 {
    let mut sums = [0.0; LANES];
    for chunk in samples.chunks(LANES) {
        sums.iter_mut().zip(chunk).for_each(|(sum, x)| *sum += x.to_f32() * x.to_f32());
    }
    sums.iter().sum()
}
