//! `--mic`: cleans a real microphone into a virtual one, until it is stopped.

mod choice;
mod device;
mod meter;
mod pacing;
mod server;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use commands::chain::Chain;
use commands::microphone::{self, Heard, Microphone};
use gst::prelude::*;
use gst_audio::{AUDIO_FORMAT_F32, AudioBaseSrc, AudioInfo, AudioLevelMeta};

use crate::denoiser::Settings;
use choice::Choice;
use device::{DESCRIPTION, VirtualMicrophone};
use meter::Meter;
use server::{Device, Server};

const RATE_HZ: u32 = 48_000;
const FRAMES_PER_MS: usize = RATE_HZ as usize / 1000;
/// How much sound a device hands over at a time.
const CAPTURE_US: i64 = 5_000;
/// The wait before a microphone that failed is tried again.
const RETRY: Duration = Duration::from_millis(500);

/// Why one spell of listening ended.
enum Break {
    /// A signal came, or the source ran out.
    Finished,
    /// Another source is the one to use.
    Switched,
    Failed(anyhow::Error),
}

struct Session<'a> {
    source: &'a str,
    settings: &'a Settings,
    info: AudioInfo,
    /// There is none for a source that is not the server's.
    choice: Option<Choice>,
    device: VirtualMicrophone,
    meter: Meter,
    must_stop: Arc<AtomicBool>,
    has_heard: bool,
}

/// The pipeline for `source`, with short buffers, and its `pulsesrc` if it has one.
fn capture(source: &str, info: &AudioInfo) -> Result<(gst::Pipeline, Option<gst::Element>)> {
    let pipeline = microphone::pipeline(source, &format!("audioconvert ! audioresample ! {} !", info.to_caps()?))?;
    let shorten = |element: &gst::Element| {
        element.downcast_ref::<AudioBaseSrc>().inspect(|device| device.set_property("latency-time", CAPTURE_US));
    };
    pipeline.children().iter().for_each(shorten);
    // `autoaudiosrc` makes its device later.
    pipeline.connect_deep_element_added(move |_, _, element| shorten(element));
    let pulsesrc = pipeline.iterate_all_by_element_factory_name("pulsesrc").into_iter().flatten().next();
    Ok((pipeline, pulsesrc))
}

pub fn run(source: &str, settings: &Settings) -> Result<()> {
    let must_stop = Arc::new(AtomicBool::new(false));
    for signal in commands::cleanup::stop_signals() {
        signal_hook::flag::register(signal, must_stop.clone())?;
    }
    let info = AudioInfo::builder(AUDIO_FORMAT_F32, RATE_HZ, 1).build()?;
    let mut choice = capture(source, &info)?
        .1
        .map(|pulsesrc| pulsesrc.property::<Option<String>>("device").map_or(Choice::Default(None), Choice::Named));
    let mut server = Server::connect()?;
    // The first choice is made now, since the new device may become the default.
    if let (None, Some(Choice::Named(name))) = (pick(&mut choice, &mut server)?, &choice) {
        let others: Vec<_> = server.sources()?.into_iter().map(|it| it.name).filter(|it| !device::is_own(it)).collect();
        bail!("there is no microphone named \"{name}\" to clean; the sources are: {}", others.join(", "));
    }
    let (device, meter) = (VirtualMicrophone::new(server)?, Meter::new()?);
    Session { source, settings, info, choice, device, meter, must_stop, has_heard: false }.run()
}

fn pick(choice: &mut Option<Choice>, server: &mut Server) -> Result<Option<Device>> {
    let Some(choice) = choice else { return Ok(None) };
    let default = server.default_source()?;
    Ok(choice.pick(&server.sources()?, default.as_deref()))
}

impl Session<'_> {
    fn run(mut self) -> Result<()> {
        self.meter.tell(format_args!("\"{DESCRIPTION}\" is ready: choose it in your calling app. Ctrl-C stops it."));
        while !self.must_stop.load(Ordering::Relaxed) {
            let picked = pick(&mut self.choice, &mut self.device.server)?;
            if self.choice.is_some() && picked.is_none() {
                self.meter.tell("Waiting for the microphone to be plugged in.");
            } else {
                match self.listen(picked)? {
                    Break::Finished => break,
                    Break::Switched => continue,
                    // A source that never worked is more likely mistyped than unplugged.
                    Break::Failed(error) if self.choice.is_none() && !self.has_heard => return Err(error),
                    Break::Failed(error) => self.meter.tell(error.context("Waiting for the microphone")),
                }
            }
            let start = Instant::now();
            while start.elapsed() < RETRY {
                self.device.server.turn(RETRY / 5)?;
            }
            self.device.check()?;
        }
        Ok(())
    }

    fn listen(&mut self, picked: Option<Device>) -> Result<Break> {
        let (pipeline, pulsesrc) = capture(self.source, &self.info)?;
        let name = picked.as_ref().map_or(self.source, |device| &device.name);
        pulsesrc.as_ref().inspect(|pulsesrc| pulsesrc.set_property("device", name));
        let mut chain = self.settings.start(&self.info)?;
        let mut microphone = Microphone::start(&pipeline)?;
        while !self.must_stop.load(Ordering::Relaxed) {
            let heard = microphone.listen();
            self.device.server.turn(Duration::ZERO)?;
            // The server moves a recording when its source goes, and when the default changes, even to our own device.
            if let Some(pulsesrc) = pulsesrc.as_ref().filter(|_| self.device.server.has_changed()) {
                let is_loop =
                    || pulsesrc.property::<Option<String>>("current-device").is_some_and(|it| device::is_own(&it));
                if pick(&mut self.choice, &mut self.device.server)? != picked || is_loop() {
                    return Ok(Break::Switched);
                }
            }
            match heard {
                Ok(Heard::Sound(sound)) => {
                    if chain.time().is_zero() {
                        self.meter.tell(format_args!("Cleaning {name}."));
                        self.has_heard = true;
                    }
                    chain.push(&self.info, sound.buffer)?;
                    self.pass_on(&mut chain)?;
                }
                Ok(Heard::NothingYet) => (),
                Ok(Heard::End) => break,
                Err(error) => return Ok(Break::Failed(error)),
            }
        }
        Ok(Break::Finished)
    }

    fn pass_on(&mut self, chain: &mut Chain) -> Result<()> {
        for sound in chain.output() {
            let level = sound.meta::<AudioLevelMeta>();
            level.as_ref().inspect(|level| self.meter.add_level(level.level()));
            self.device.play(&sound.map_readable()?, level.is_none_or(|level| level.voice_activity()))?;
        }
        chain.messages().iter().filter_map(|message| message.structure()).try_for_each(|it| self.meter.show(it))
    }
}
