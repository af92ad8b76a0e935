//! Generated speech, noise and rooms for the tests, the benchmarks and the demo.
//!
//! The speech comes from the `espeak-ng` command. Everything is the same on every run.

pub mod buffers;
pub mod measure;
pub mod media;
pub mod signals;
