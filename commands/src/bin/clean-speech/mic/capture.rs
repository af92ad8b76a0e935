//! Records the real microphone.

use anyhow::{Context, Result, ensure};
use commands::microphone::{self, Heard, Microphone};
use commands::source::Sound;
use gst::prelude::*;
use gst_audio::{AudioBaseSrc, AudioInfo};
use libpulse_binding::def::BufferAttr;
use libpulse_binding::stream::{FlagSet, PeekResult, State, Stream};

use super::format::{FRAME_BYTES, FRAMES_PER_MS, SPEC};
use super::server::Server;

/// How much sound a device hands over at a time.
const PIECE_MS: usize = 5;
/// The most that is kept for us while we are held up.
const BACKLOG_MS: usize = 200;

pub enum Capture {
    /// One of the server's sources, read on this thread. `pulsesrc` would add three threads to be late in, and lets
    /// the server move it to any source, even to our own.
    Device(Stream),
    Pipeline(Microphone),
}

impl Capture {
    pub fn device(name: &str, server: &mut Server) -> Result<Self> {
        let mut stream = Stream::new(&mut server.context, "Speech to clean", &SPEC, None).context("out of memory")?;
        let [fragsize, maxlength] = [PIECE_MS, BACKLOG_MS].map(|ms| (ms * FRAMES_PER_MS * FRAME_BYTES) as u32);
        let buffer = BufferAttr { fragsize, maxlength, tlength: u32::MAX, prebuf: u32::MAX, minreq: u32::MAX };
        stream.connect_record(Some(name), Some(&buffer), FlagSet::DONT_MOVE | FlagSet::ADJUST_LATENCY)?;
        server.wait(|_| stream.get_state() != State::Creating)?;
        Ok(Self::Device(stream))
    }

    pub fn pipeline(source: &str, info: &AudioInfo) -> Result<Self> {
        let pipeline = microphone::pipeline(source, &format!("audioconvert ! audioresample ! {} !", info.to_caps()?))?;
        let shorten = |element: &gst::Element| {
            if element.is::<AudioBaseSrc>() {
                element.set_property("latency-time", 1000 * PIECE_MS as i64);
            }
        };
        pipeline.children().iter().for_each(shorten);
        // `autoaudiosrc` makes its device later.
        pipeline.connect_deep_element_added(move |_, _, element| shorten(element));
        Ok(Self::Pipeline(Microphone::start(&pipeline)?))
    }

    /// Waits a moment for sound, and keeps up with the `server`.
    pub fn listen(&mut self, server: &mut Server, info: &AudioInfo) -> Result<Heard> {
        let stream = match self {
            Self::Device(stream) => stream,
            Self::Pipeline(microphone) => return server.catch_up().and_then(|()| microphone.listen()),
        };
        if stream.readable_size() == Some(0) {
            server.wait_a_moment()?;
        }
        ensure!(stream.get_state() == State::Ready, "it is unplugged, or cannot be opened");
        let heard = match stream.peek()? {
            PeekResult::Empty => return Ok(Heard::NothingYet),
            PeekResult::Hole(_) => Heard::NothingYet,
            PeekResult::Data(samples) => {
                let buffer = gst::Buffer::from_mut_slice(samples.to_vec());
                Heard::Sound(Sound { info: info.clone().into(), buffer, running_time: None })
            }
        };
        stream.discard()?;
        Ok(heard)
    }
}
