//! Chooses which of the server's sources to clean.

use gst::prelude::*;

use super::device::is_own;
use super::server::Device;

/// The monitor of the stand-in output that a server has while there is no other.
const DUMMY: &str = "auto_null.monitor";

pub enum Choice {
    Named(String),
    /// The default source, with the name of the last one that was fit to use.
    Default(Option<String>),
}

impl Choice {
    /// What the `source` of `--mic` asks for, unless it is some other GStreamer source than a bare `pulsesrc`.
    pub fn of(source: &str) -> Option<Self> {
        if commands::microphone::is_device_name(source) {
            return Some(Self::Named(source.into()));
        }
        let element = gst::parse::launch(source).ok()?;
        let is_pulsesrc = element.factory()?.name() == "pulsesrc";
        is_pulsesrc.then(|| element.property::<Option<String>>("device").map_or(Self::Default(None), Self::Named))
    }

    pub fn pick(&mut self, sources: &[Device], default: Option<&str>) -> Option<Device> {
        let find = |name: Option<&str>| sources.iter().find(|it| Some(&*it.name) == name && !is_own(&it.name));
        let last = match self {
            Self::Named(name) => return find(Some(name)).cloned(),
            Self::Default(last) => last,
        };
        // When the last microphone is unplugged, the default falls to what the loudspeakers play. A call must not get
        // that, so a monitor counts only if it was the default from the start.
        let is_fit = |source: &&Device| !source.is_monitor || last.is_none() && source.name != DUMMY;
        let any_microphone = || sources.iter().find(|source| !source.is_monitor && !is_own(&source.name));
        let picked = find(default).filter(is_fit).or(find(last.as_deref())).or_else(any_microphone).cloned();
        *last = Some(picked.as_ref().map(|source| source.name.clone()).or(last.take()).unwrap_or_default());
        picked
    }
}
