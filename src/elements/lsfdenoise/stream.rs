//! One negotiated stream: buffers in, buffers out.

use gst::prelude::*;
use gst::subclass::prelude::*;
use gst_audio::{AudioInfo, AudioLayout, AudioMeta};

use super::imp::LsfDenoise;
use super::report::Totals;
use super::settings::Settings;
use super::timeline::Timeline;
use crate::denoise::{AudioMut, Config, Control, Denoiser, Error, Levels, Sample};
use crate::elements::buffers::{ForFormat, Mapped, for_format};
use crate::elements::messages::{self, Span};

/// A [`Denoiser`] of any sample format.
trait AnyDenoiser: Send {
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

/// The audio since the last message.
#[derive(Default)]
struct Unreported {
    span: Span,
    totals: Totals,
}

impl Unreported {
    fn post(&mut self, element: &LsfDenoise, interval_ns: u64, rate: u32) {
        let fields = self.span.finish("lsfdenoise", interval_ns, rate);
        messages::post(&*element.obj(), std::mem::take(&mut self.totals).message(fields));
    }
}

pub struct Stream {
    pub info: AudioInfo,
    pub segment: gst::Segment,
    denoiser: Box<dyn AnyDenoiser>,
    timeline: Timeline,
    unreported: Unreported,
    /// Whether the latest input was a GAP buffer.
    in_gap: bool,
}

impl Stream {
    pub fn new(info: AudioInfo, segment: gst::Segment, settings: Settings) -> Result<Self, Error> {
        let config = Config {
            rate: info.rate(),
            channels: info.channels() as usize,
            method: settings.method.into(),
            link_channels: settings.link_channels,
        };
        let denoiser = for_format(info.format(), NewDenoiser(config))?;
        Ok(Self {
            timeline: Timeline::new(info.rate()),
            info,
            segment,
            denoiser,
            unreported: Unreported::default(),
            in_gap: false,
        })
    }

    /// The tail that a jump in time has cut off, and what `input` completes.
    pub fn process(
        &mut self,
        element: &LsfDenoise,
        input: &gst::BufferRef,
    ) -> Result<[Option<gst::Buffer>; 2], gst::ErrorMessage> {
        let samples = Mapped::new(input, &self.info)?;
        if samples.len() == 0 {
            self.timeline.take(input, 0);
            return Ok([None, None]);
        }
        let tail = if self.timeline.jumps_to(input) { self.drain(element) } else { None };
        self.timeline.take(input, samples.len());
        self.in_gap = input.flags().contains(gst::BufferFlags::GAP);
        Ok([tail, self.run(element, Some(&samples))])
    }

    /// The samples that are held back.
    pub fn drain(&mut self, element: &LsfDenoise) -> Option<gst::Buffer> {
        self.run(element, None)
    }

    /// Posts the levels since the last message, if there are any.
    pub fn report(&mut self, element: &LsfDenoise) {
        let settings = element.settings();
        if settings.post_messages && !self.unreported.span.is_empty() {
            self.unreported.post(element, settings.interval_ns, self.info.rate());
        }
    }

    /// Says that the next timestamp owes nothing to the last. Nothing may be held.
    pub fn restart_time(&mut self) {
        self.timeline.clear();
    }

    /// Drops the held samples, and keeps the noise estimate.
    pub fn flush(&mut self) {
        self.denoiser.discard();
        self.timeline.clear();
        self.unreported = Unreported::default();
    }

    pub fn forget_noise(&mut self) {
        self.denoiser.reset();
    }

    fn run(&mut self, element: &LsfDenoise, input: Option<&Mapped>) -> Option<gst::Buffer> {
        let (len, settings, layout) = (self.denoiser.output_len(input), element.settings(), self.info.layout());
        if !settings.post_messages {
            self.unreported = Unreported::default();
        }
        let mut hops = Hops {
            element,
            settings,
            is_controlled: element.obj().has_active_control_bindings(),
            rate: self.info.rate(),
            segment: &self.segment,
            timeline: &self.timeline,
            unreported: &mut self.unreported,
            output: Totals::default(),
        };
        if len == 0 {
            self.denoiser.run(input, &mut [], layout, &mut hops);
            return None;
        }
        let mut buffer =
            gst::Buffer::with_size(len * self.info.bpf() as usize).expect("GLib aborts when memory runs out");
        let output = buffer.make_mut();
        let mut bytes = output.map_writable().expect("the memory is new");
        self.denoiser.run(input, &mut bytes, layout, &mut hops);
        // Not where the tail of earlier sound spills in.
        let is_gap = self.in_gap && bytes.iter().fold(0, |any, byte| any | byte) == 0;
        drop(bytes);

        let totals = hops.output;
        self.timeline.give(output, len);
        if is_gap {
            output.set_flags(gst::BufferFlags::GAP);
        }
        if layout == AudioLayout::NonInterleaved {
            AudioMeta::add(output, &self.info, len, &[]).expect("the buffer was sized for it");
        }
        if settings.audio_level_meta {
            totals.attach(output);
        }
        Some(buffer)
    }
}

/// The element's part in each hop of one output buffer.
struct Hops<'a> {
    element: &'a LsfDenoise,
    settings: Settings,
    is_controlled: bool,
    rate: u32,
    segment: &'a gst::Segment,
    timeline: &'a Timeline,
    unreported: &'a mut Unreported,
    output: Totals,
}

impl Control for Hops<'_> {
    fn max_attenuation_db(&mut self, position: usize) -> f32 {
        if self.is_controlled {
            let segment = self.segment.downcast_ref::<gst::ClockTime>();
            if let Some(time) = segment.and_then(|segment| segment.to_stream_time(self.timeline.time_ahead(position))) {
                // A control source with no value for this time leaves the property as it is.
                let _ = self.element.obj().sync_values(time);
            }
            self.settings.max_attenuation_db = self.element.settings().max_attenuation_db;
        }
        self.settings.max_attenuation_db as f32
    }

    fn wants_levels(&self) -> bool {
        self.settings.post_messages || self.settings.audio_level_meta
    }

    fn levels(&mut self, position: usize, levels: Levels) {
        self.output.add(&levels);
        if self.settings.post_messages {
            self.unreported.totals.add(&levels);
            self.unreported.span.extend(levels.len, || (self.segment.clone(), self.timeline.time_ahead(position)));
            if self.unreported.span.missing(self.settings.interval_ns, self.rate) == 0 {
                self.unreported.post(self.element, self.settings.interval_ns, self.rate);
            }
        }
    }
}
