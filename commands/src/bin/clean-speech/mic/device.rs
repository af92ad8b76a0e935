//! The virtual microphone: a null sink that is played into, and a source that shows its monitor as a microphone.

use anyhow::{Context, Result, ensure};
use libpulse_binding as pulse;
use pulse::def::BufferAttr;
use pulse::stream::{FlagSet, SeekMode, State, Stream};

use super::format::{FRAME_BYTES, FRAMES_PER_MS, RATE_HZ, SPEC};
use super::pacing::{MARGIN_FRAMES, Pacer};
use super::server::Server;

pub const DESCRIPTION: &str = "Clean microphone";
const SOURCE: &str = "clean_microphone";
const SINK: &str = "clean_microphone_feed";
/// What the denoiser puts out at a time.
const HOP_FRAMES: usize = 10 * FRAMES_PER_MS;

/// Whether the source with this name carries the cleaned sound, so that cleaning it would make a loop.
pub fn is_own(source: &str) -> bool {
    source == SOURCE || source.strip_suffix(".monitor") == Some(SINK)
}

/// It exists until it is dropped.
pub struct VirtualMicrophone {
    stream: Stream,
    pacer: Pacer,
    /// What will be left in the server's queue when the next sound is due.
    queued_frames: usize,
    pub server: Server,
}

impl VirtualMicrophone {
    pub fn new(mut server: Server) -> Result<Self> {
        ensure!(!server.has_earlier_twin()?, "\"{DESCRIPTION}\" is running already");
        let stream = Stream::new(&mut server.context, "Cleaned speech", &SPEC, None).context("out of memory")?;
        let mut device = Self { stream, pacer: Pacer::default(), queued_frames: 0, server };
        // A run that was killed outright could not do this.
        device.remove()?;
        let format = format!("format=float32le rate={RATE_HZ} channels=1 channel_map=mono");
        let properties = format!("sink_properties=\"device.description='{DESCRIPTION} feed (do not select)'\"");
        device.server.load("module-null-sink", &format!("sink_name={SINK} {format} norewinds=1 {properties}"))?;
        let properties = format!("source_properties=\"device.description='{DESCRIPTION}'\"");
        let names = format!("source_name={SOURCE} master={SINK}.monitor");
        device.server.load("module-remap-source", &format!("{names} {format} {properties}"))?;

        let bytes = |frames: usize| (frames * FRAME_BYTES) as u32;
        let buffer = BufferAttr {
            maxlength: u32::MAX,
            tlength: bytes(2 * HOP_FRAMES + MARGIN_FRAMES),
            prebuf: bytes(HOP_FRAMES + MARGIN_FRAMES),
            minreq: bytes(HOP_FRAMES / 2),
            fragsize: u32::MAX,
        };
        // Moved to a loudspeaker, the stream would howl.
        let flags = FlagSet::DONT_MOVE | FlagSet::EARLY_REQUESTS;
        device.stream.connect_playback(Some(SINK), Some(&buffer), flags, None, None)?;
        device.server.wait(|_| device.stream.get_state() != State::Creating)?;
        device.check()?;
        Ok(device)
    }

    pub fn check(&self) -> Result<()> {
        ensure!(self.stream.get_state() == State::Ready, "the sound server has closed \"{DESCRIPTION}\"");
        Ok(())
    }

    pub fn play(&mut self, samples: &[u8], has_voice: bool) -> Result<()> {
        self.check()?;
        let frames = self.pacer.frames_to_play(samples.len() / FRAME_BYTES, self.queued_frames, has_voice);
        // What is added is the end played backwards, which joins without a step.
        let there_and_back = samples.chunks(FRAME_BYTES).chain(samples.rchunks(FRAME_BYTES));
        let paced: Vec<u8> = there_and_back.take(frames).flatten().copied().collect();
        if !paced.is_empty() {
            self.stream.write_copy(&paced, 0, SeekMode::Relative)?;
        }
        let operation = self.stream.update_timing_info(None);
        self.server.complete(operation)?;
        let queued = self.stream.get_timing_info().map_or(0, |timing| timing.write_index - timing.read_index);
        self.queued_frames = (queued - samples.len() as i64).max(0) as usize / FRAME_BYTES;
        Ok(())
    }

    fn remove(&mut self) -> Result<()> {
        self.server.unload(format!("source_name={SOURCE}"))?;
        self.server.unload(format!("sink_name={SINK}"))
    }
}

impl Drop for VirtualMicrophone {
    fn drop(&mut self) {
        // This fails only once the server has gone, and its modules with it.
        let _ = self.remove();
    }
}
