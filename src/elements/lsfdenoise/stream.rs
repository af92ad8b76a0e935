//! One negotiated stream: buffers in, buffers out.

use gst::prelude::*;
use gst::subclass::prelude::*;
use gst_audio::{AudioClippingMeta, AudioInfo, AudioLayout, AudioMeta};

use super::CAT;
use super::activity::Activity;
use super::any_denoiser::{self, AnyDenoiser};
use super::imp::LsfDenoise;
use super::report::Totals;
use super::settings::Settings;
use super::timeline::Timeline;
use crate::denoise::{Config, Control, Error, Levels, Method};
use crate::elements::buffers::{Mapped, duration};
use crate::elements::messages::{self, Span};

/// What fills one output buffer.
#[derive(Clone, Copy)]
enum Work<'a> {
    /// What an input completes, or else the held samples.
    Step(Option<&'a Mapped<'a>>),
    /// All of an input, while nothing else is held.
    Whole(&'a Mapped<'a>),
}

impl Work<'_> {
    fn output_len(self, denoiser: &dyn AnyDenoiser) -> usize {
        match self {
            Self::Step(input) => denoiser.output_len(input),
            Self::Whole(input) => input.len(),
        }
    }

    fn run(self, denoiser: &mut dyn AnyDenoiser, output: &mut [u8], info: &AudioInfo, hops: &mut Hops) {
        let input = match self {
            Self::Step(input) => return denoiser.run(input, output, info.layout(), hops),
            Self::Whole(input) => input,
        };
        let planes = if info.layout() == AudioLayout::Interleaved { 1 } else { info.channels() as usize };
        let (frame_size, plane_size) = (info.bpf() as usize / planes, output.len() / planes);
        for step in [Some(input), None] {
            let len = denoiser.output_len(step);
            let mut part = vec![0; planes * len * frame_size];
            denoiser.run(step, &mut part, info.layout(), hops);
            for (index, plane) in output.chunks_mut(plane_size).enumerate() {
                let size = len * frame_size;
                plane[hops.written * frame_size..][..size].copy_from_slice(&part[index * size..][..size]);
            }
            hops.written += len;
        }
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
    /// As the properties ask.
    config: Config,
    /// The one that `denoiser` runs.
    method: Method,
    denoiser: Box<dyn AnyDenoiser>,
    timeline: Timeline,
    unreported: Unreported,
    activity: Activity,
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
        let denoiser = any_denoiser::new(info.format(), config)?;
        Ok(Self {
            timeline: Timeline::new(info.rate()),
            info,
            segment,
            config,
            method: config.method,
            denoiser,
            unreported: Unreported::default(),
            activity: Activity::default(),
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
        // Backwards, no later buffer continues this one. A clipping meta counts from the buffer's own ends.
        let is_backwards = self.segment.rate() < 0.0;
        let stands_alone = is_backwards || input.meta::<AudioClippingMeta>().is_some();
        let tail = match (self.timeline.jumps_to(input), stands_alone) {
            (true, _) => self.drain(element, "a jump in time"),
            (_, true) => self.drain(element, "a buffer that stands alone"),
            _ => None,
        };
        // The gain network takes a voice that is cut into pieces for clicks. Nothing is held when the direction changes.
        let method = if is_backwards { Method::Lsf } else { self.config.method };
        if std::mem::replace(&mut self.method, method) != method {
            self.denoiser = any_denoiser::new(self.info.format(), Config { method, ..self.config })
                .expect("the format has been accepted");
        }
        self.timeline.take(input, samples.len());
        self.in_gap = input.flags().contains(gst::BufferFlags::GAP);
        let work = if stands_alone { Work::Whole(&samples) } else { Work::Step(Some(&samples)) };
        Ok([tail, self.run(element, work)])
    }

    /// The samples that are held back, which must come before `cause`.
    pub fn drain(&mut self, element: &LsfDenoise, cause: &str) -> Option<gst::Buffer> {
        let tail = self.run(element, Work::Step(None))?;
        gst::debug!(CAT, imp = element, "Draining {} before {cause}", tail.duration().display());
        Some(tail)
    }

    /// Posts what is left to say of a stream that has ended.
    pub fn report(&mut self, element: &LsfDenoise) {
        let settings = element.settings();
        if settings.post_messages && !self.unreported.span.is_empty() {
            self.unreported.post(element, settings.interval_ns, self.info.rate());
        }
        self.activity.finish(element, &settings);
    }

    /// Passes a gap with this timestamp and duration, which holds no voice. Nothing may be held.
    pub fn skip(&mut self, element: &LsfDenoise, (time, duration): (gst::ClockTime, Option<gst::ClockTime>)) {
        let stretch = (stream_time(&self.segment, Some(time)), duration.unwrap_or(gst::ClockTime::MAX));
        self.activity.update(element, &element.settings(), stretch, 0.0);
        self.restart_time();
    }

    /// Says that the next timestamp owes nothing to the last. Nothing may be held.
    pub fn restart_time(&mut self) {
        self.timeline.clear();
    }

    /// Drops the held samples, and keeps the noise estimate.
    pub fn flush(&mut self, element: &LsfDenoise) {
        self.activity.finish(element, &element.settings());
        self.denoiser.discard();
        self.timeline.clear();
        self.unreported = Unreported::default();
    }

    /// Forgets all, as for a new stream.
    pub fn reset(&mut self, element: &LsfDenoise) {
        self.flush(element);
        self.denoiser.reset();
    }

    fn run(&mut self, element: &LsfDenoise, work: Work) -> Option<gst::Buffer> {
        let (len, settings) = (work.output_len(&*self.denoiser), element.settings());
        if !settings.post_messages {
            self.unreported = Unreported::default();
        }
        if !settings.wants_levels() {
            self.activity.finish(element, &settings);
        }
        let mut hops = Hops {
            element,
            settings,
            is_controlled: element.obj().has_active_control_bindings(),
            rate: self.info.rate(),
            segment: &self.segment,
            timeline: &self.timeline,
            unreported: &mut self.unreported,
            activity: &mut self.activity,
            output: Totals::default(),
            has_voice: false,
            written: 0,
        };
        if len == 0 {
            work.run(&mut *self.denoiser, &mut [], &self.info, &mut hops);
            return None;
        }
        let mut buffer =
            gst::Buffer::with_size(len * self.info.bpf() as usize).expect("GLib aborts when memory runs out");
        let output = buffer.make_mut();
        let mut bytes = output.map_writable().expect("the memory is new");
        work.run(&mut *self.denoiser, &mut bytes, &self.info, &mut hops);
        // Not where the tail of earlier sound spills in.
        let is_gap = self.in_gap && bytes.iter().fold(0, |any, byte| any | byte) == 0;
        drop(bytes);

        let (totals, has_voice) = (hops.output, hops.has_voice);
        self.timeline.give(output, len);
        if is_gap {
            output.set_flags(gst::BufferFlags::GAP);
        }
        if self.info.layout() == AudioLayout::NonInterleaved {
            AudioMeta::add(output, &self.info, len, &[]).expect("the buffer was sized for it");
        }
        if settings.audio_level_meta {
            totals.attach(output, has_voice);
        }
        Some(buffer)
    }
}

fn stream_time(segment: &gst::Segment, time: Option<gst::ClockTime>) -> Option<gst::ClockTime> {
    segment.downcast_ref::<gst::ClockTime>()?.to_stream_time(time)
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
    activity: &'a mut Activity,
    output: Totals,
    /// Whether the voice flag was on in any hop so far.
    has_voice: bool,
    /// The samples that earlier calls of the denoiser have put into the buffer.
    written: usize,
}

impl Hops<'_> {
    fn time(&self, position: usize) -> Option<gst::ClockTime> {
        self.timeline.time_ahead(self.written + position)
    }
}

impl Control for Hops<'_> {
    fn max_attenuation_db(&mut self, position: usize) -> f32 {
        if self.is_controlled {
            if let Some(time) = stream_time(self.segment, self.time(position)) {
                // A control source with no value for this time leaves the property as it is.
                let _ = self.element.obj().sync_values(time);
            }
            let Settings { max_attenuation_db, dereverb, .. } = self.element.settings();
            self.settings = Settings { max_attenuation_db, dereverb, ..self.settings };
        }
        self.settings.max_attenuation_db as f32
    }

    fn dereverb(&self) -> f32 {
        self.settings.dereverb as f32
    }

    fn wants_levels(&self) -> bool {
        self.settings.wants_levels()
    }

    fn wants_noise_power(&self) -> bool {
        self.settings.post_messages
    }

    fn levels(&mut self, position: usize, levels: Levels) {
        self.output.add(&levels);
        let time = self.time(position);
        let stretch = (stream_time(self.segment, time), duration(levels.len as u64, self.rate));
        self.has_voice |= self.activity.update(self.element, &self.settings, stretch, levels.voice_probability);
        if self.settings.post_messages {
            self.unreported.totals.add(&levels);
            self.unreported.span.extend(levels.len, || (self.segment.clone(), time));
            if self.unreported.span.missing(self.settings.interval_ns, self.rate) == 0 {
                self.unreported.post(self.element, self.settings.interval_ns, self.rate);
            }
        }
    }
}
