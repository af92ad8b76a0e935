//! The format of the virtual microphone: mono floats at 48 kHz, as calls use.

use libpulse_binding::sample::{Format, Spec};

pub const RATE_HZ: u32 = 48_000;
pub const FRAMES_PER_MS: usize = RATE_HZ as usize / 1000;
pub const FRAME_BYTES: usize = size_of::<f32>();
pub const SPEC: Spec = Spec { format: Format::FLOAT32NE, rate: RATE_HZ, channels: 1 };
