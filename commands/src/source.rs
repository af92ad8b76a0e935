//! Takes sound out of a pipeline that makes it, such as a decoder or a microphone.

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use anyhow::Result;
use gst::prelude::*;
use gst::{MessageView, glib};
use gst_audio::{AUDIO_FORMAT_F32, AUDIO_FORMAT_F64, AUDIO_FORMAT_S16, AUDIO_FORMAT_S32, AudioCapsBuilder, AudioInfo};

use crate::chain::named;

/// Ends the description of a source.
pub const EXIT: &str = "audioconvert name=converter ! appsink name=exit sync=false";
/// Buffers that may wait for the caller before the pipeline is held up.
const QUEUE_LEN: usize = 64;

pub enum Event {
    Sound(Sound),
    Warning(glib::Error),
    Error(glib::Error),
    End,
}

/// Interleaved sound, in a sample format that the elements take.
pub struct Sound {
    pub info: Box<AudioInfo>,
    pub buffer: gst::Buffer,
    pub running_time: Option<gst::ClockTime>,
}

impl Sound {
    fn new(sample: &gst::Sample) -> Option<Self> {
        let buffer = sample.buffer_owned()?;
        let running_time =
            sample.segment()?.downcast_ref::<gst::ClockTime>().and_then(|s| s.to_running_time(buffer.pts()));
        Some(Self { info: AudioInfo::from_caps(sample.caps()?).ok()?.into(), buffer, running_time })
    }
}

/// Plays until it is dropped. Starting and stopping have a thread of their own, since a stalled device blocks both.
pub struct Source {
    events: Receiver<Event>,
    _keep_playing: Sender<()>,
}

impl Source {
    /// Starts a `pipeline` that ends in [`EXIT`].
    pub fn start(pipeline: &gst::Pipeline) -> Result<Self> {
        let (sender, events) = mpsc::sync_channel(QUEUE_LEN);
        let exit: gst_app::AppSink = named(pipeline, "exit");
        let formats = [AUDIO_FORMAT_F32, AUDIO_FORMAT_F64, AUDIO_FORMAT_S32, AUDIO_FORMAT_S16];
        exit.set_caps(Some(&AudioCapsBuilder::new_interleaved().format_list(formats).build()));
        let sounds = sender.clone();
        let take = move |exit: &gst_app::AppSink| {
            let sample = exit.pull_sample().map_err(|_| gst::FlowError::Flushing)?;
            let sound = Sound::new(&sample).ok_or(gst::FlowError::NotNegotiated)?;
            sounds.send(Event::Sound(sound)).map(|()| gst::FlowSuccess::Ok).map_err(|_| gst::FlowError::Flushing)
        };
        exit.set_callbacks(gst_app::AppSinkCallbacks::builder().new_sample(take).build());
        pipeline.bus().expect("a pipeline has a bus").set_sync_handler(move |_, message| {
            let _ = match message.view() {
                MessageView::Warning(warning) => sender.send(Event::Warning(warning.error())),
                MessageView::Error(error) => sender.send(Event::Error(error.error())),
                MessageView::Eos(_) => sender.send(Event::End),
                _ => Ok(()),
            };
            gst::BusSyncReply::Drop
        });

        let (pipeline, (_keep_playing, dropped)) = (pipeline.clone(), mpsc::channel());
        std::thread::Builder::new().spawn(move || {
            if pipeline.set_state(gst::State::Playing).is_err() {
                // An element that names the cause has done so by now, and is heard first.
                gst::element_error!(pipeline, gst::CoreError::StateChange, ("it could not be started"));
            }
            let _ = dropped.recv();
            let _ = pipeline.set_state(gst::State::Null);
        })?;
        Ok(Self { events, _keep_playing })
    }

    /// The next event, unless there is none for the whole `timeout`.
    pub fn next(&self, timeout: Duration) -> Option<Event> {
        self.events.recv_timeout(timeout).ok()
    }
}
