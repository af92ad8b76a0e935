//! What methods are composed of. No part knows of a method.

pub mod bands;
pub mod features;
pub mod high_band;
pub mod lsf_tracker;
mod mixture;
pub mod noise_level;
mod pitch;
pub mod steadiness;
pub mod voice_detector;
