//! Runs elements on the caller's thread: sound is pushed in, and their output and messages are there on return.

use anyhow::{Result, anyhow};
use gst::prelude::*;
use gst_audio::AudioInfo;

/// Ends a chain whose output is taken with [`Chain::output`].
pub const OUTPUT: &str = "appsink name=output sync=false async=false wait-on-eos=false";

/// A file source or sink. A URI carries any file name, where a `location` must be UTF-8.
pub fn file_element(kind: gst::URIType, path: &std::path::Path) -> Result<gst::Element> {
    Ok(gst::Element::make_from_uri(kind, &gst::glib::filename_to_uri(std::path::absolute(path)?, None)?, None)?)
}

/// The pipeline for a `description` of two or more elements.
pub fn parse(description: &str) -> Result<gst::Pipeline> {
    let pipeline = gst::parse::launch_full(description, None, gst::ParseFlags::FATAL_ERRORS)?;
    Ok(pipeline.downcast().expect("several elements make a pipeline"))
}

/// An element that was named in the description of `pipeline`.
pub fn named<T: IsA<gst::Element>>(pipeline: &gst::Pipeline, name: &str) -> T {
    pipeline.by_name(name).and_downcast().expect("the description names such an element")
}

/// One unbroken stream through a pipeline that has no source or queue, and whose sink neither syncs nor prerolls.
pub struct Chain {
    pipeline: gst::Pipeline,
    entry: gst::Pad,
    output: Option<gst_app::AppSink>,
    /// The latest format, the time at which it began, and the frames since.
    position: Option<(AudioInfo, gst::ClockTime, u64)>,
    messages: Vec<gst::Message>,
}

impl Chain {
    pub fn start(pipeline: gst::Pipeline) -> Result<Self> {
        let entry = gst::Pad::builder(gst::PadDirection::Src).name("entry").build();
        entry.link(&pipeline.find_unlinked_pad(gst::PadDirection::Sink).expect("a chain has no source"))?;
        entry.set_active(true)?;
        let output = pipeline.by_name("output").and_downcast();
        let mut chain = Self { pipeline, entry, output, position: None, messages: Vec::new() };
        let started = chain.pipeline.set_state(gst::State::Playing);
        chain.read_bus()?;
        started?;
        chain.entry.push_event(gst::event::StreamStart::new("chain"));
        Ok(chain)
    }

    /// The length of all that was pushed.
    pub fn time(&self) -> gst::ClockTime {
        self.position.as_ref().map_or(gst::ClockTime::ZERO, |(info, start, frames)| {
            *start + gst::ClockTime::SECOND.mul_div_round(*frames, info.rate().into()).expect("it is under 500 years")
        })
    }

    /// Adds interleaved `sound` to the stream, whatever its own timestamp and flags.
    pub fn push(&mut self, info: &AudioInfo, mut sound: gst::Buffer) -> Result<()> {
        let start = self.time();
        if self.position.as_ref().is_none_or(|(current, ..)| current != info) {
            self.entry.push_event(gst::event::Caps::new(&info.to_caps()?));
            if self.position.replace((info.clone(), start, 0)).is_none() {
                self.entry.push_event(gst::event::Segment::new(&gst::FormattedSegment::<gst::ClockTime>::new()));
            }
        }
        if let Some((.., frames)) = &mut self.position {
            *frames += sound.size() as u64 / u64::from(info.bpf());
        }
        let stamped = sound.make_mut();
        stamped.set_pts(start);
        stamped.set_duration(self.time() - start);
        stamped.set_offset(gst::format::Buffers::OFFSET_NONE);
        stamped.unset_flags(gst::BufferFlags::DISCONT | gst::BufferFlags::RESYNC);
        let flow = self.entry.push(sound);
        self.read_bus()?;
        flow.map(drop).map_err(|flow| anyhow!("sound in the format {info:?} cannot be processed ({flow})"))
    }

    /// Ends the stream, which brings out the last sound and messages.
    pub fn finish(&mut self) -> Result<()> {
        self.entry.push_event(gst::event::Eos::new());
        self.read_bus()
    }

    /// The sound that has reached [`OUTPUT`] since the last call.
    pub fn output(&self) -> impl Iterator<Item = gst::Buffer> {
        std::iter::from_fn(|| self.output.as_ref()?.try_pull_sample(gst::ClockTime::ZERO)?.buffer_owned())
    }

    /// The element messages since the last call.
    pub fn messages(&mut self) -> Vec<gst::Message> {
        std::mem::take(&mut self.messages)
    }

    fn read_bus(&mut self) -> Result<()> {
        for message in self.pipeline.bus().expect("a pipeline has a bus").iter() {
            match message.view() {
                gst::MessageView::Error(error) => return Err(error.error().into()),
                gst::MessageView::Element(_) => self.messages.push(message),
                _ => (),
            }
        }
        Ok(())
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        // Whatever can go wrong with the output has been reported by `finish`.
        let _ = self.pipeline.set_state(gst::State::Null);
    }
}
