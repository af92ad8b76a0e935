//! `--mic`: cleans a real microphone into a virtual one, until it is stopped.

mod capture;
mod choice;
mod device;
mod format;
mod meter;
mod pacing;
mod server;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use commands::chain::Chain;
use commands::microphone::Heard;
use gst_audio::{AUDIO_FORMAT_F32, AudioInfo, AudioLevelMeta};

use crate::denoiser::Settings;
use capture::Capture;
use choice::Choice;
use device::{DESCRIPTION, VirtualMicrophone};
use meter::Meter;
use server::{Device, Server};

/// The wait before a microphone that failed is tried again.
const RETRY: Duration = Duration::from_millis(500);
/// Under that of the sound servers.
const REAL_TIME_PRIORITY: i32 = 2;

/// Why one spell of listening ended.
enum Break {
    /// A signal came, or the source ran out.
    Finished,
    /// Another source is the one to use.
    Switched,
    Failed(anyhow::Error),
}

struct Relay<'a> {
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

pub fn run(source: &str, settings: &Settings) -> Result<()> {
    let must_stop = Arc::new(AtomicBool::new(false));
    for signal in commands::cleanup::stop_signals() {
        signal_hook::flag::register(signal, must_stop.clone())?;
    }
    let info = AudioInfo::builder(AUDIO_FORMAT_F32, format::RATE_HZ, 1).build()?;
    let (mut choice, mut server) = (Choice::of(source), Server::connect()?);
    // The first choice is made now, since the new device may become the default.
    if let (None, Some(Choice::Named(name))) = (pick(&mut choice, &mut server)?, &choice) {
        let others: Vec<_> = server.sources()?.into_iter().map(|it| it.name).filter(|it| !device::is_own(it)).collect();
        bail!("there is no microphone named \"{name}\" to clean; the sources are: {}", others.join(", "));
    }
    let (device, meter) = (VirtualMicrophone::new(server)?, Meter::new()?);
    Relay { source, settings, info, choice, device, meter, must_stop, has_heard: false }.run()
}

fn pick(choice: &mut Option<Choice>, server: &mut Server) -> Result<Option<Device>> {
    let Some(choice) = choice else { return Ok(None) };
    let default = server.default_source()?;
    Ok(choice.pick(&server.sources()?, default.as_deref()))
}

impl Relay<'_> {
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
                    Break::Failed(error) => self.meter.tell(error.context("Lost the microphone")),
                }
            }
            let start = Instant::now();
            while start.elapsed() < RETRY {
                self.device.server.wait_a_moment()?;
            }
            self.device.check()?;
        }
        Ok(())
    }

    fn listen(&mut self, picked: Option<Device>) -> Result<Break> {
        let mut chain = self.settings.start(&self.info)?;
        let (name, mut capture) = match &picked {
            Some(device) => (&*device.name, Capture::device(&device.name, &mut self.device.server)?),
            None => (self.source, Capture::pipeline(self.source, &self.info)?),
        };
        while !self.must_stop.load(Ordering::Relaxed) {
            let server = &mut self.device.server;
            if server.has_changed() && pick(&mut self.choice, server)? != picked {
                return Ok(Break::Switched);
            }
            match capture.listen(server, &self.info) {
                Ok(Heard::Sound(sound)) => {
                    let is_first = chain.time().is_zero();
                    chain.push(&sound.info, sound.buffer)?;
                    self.pass_on(&mut chain)?;
                    if is_first {
                        self.meter.tell(format_args!("Cleaning {name}."));
                        self.has_heard = true;
                    }
                    // This keeps a busy machine from causing drop-outs. A system that refuses it is none the worse.
                    if is_first && picked.is_some() {
                        let _ = libpulse_binding::util::make_thread_realtime(REAL_TIME_PRIORITY);
                    }
                }
                Ok(Heard::NothingYet) => (),
                Ok(Heard::End) => break,
                Err(error) => return self.device.server.check().map(|()| Break::Failed(error)),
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
