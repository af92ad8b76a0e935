//! The inner stages, for the trainers, the benchmarks and the tests. Any release may change them.

/// Vectors, and the choice of instruction set.
pub mod simd {
    pub use crate::dsp::simd::*;
}

pub mod dsp {
    pub use crate::dsp::framing::Framer;
    pub use crate::dsp::lpc::{LpcAnalyzer, MAX_BINS, MAX_ORDER};
    pub use crate::dsp::lsf::LsfFinder;
    pub use crate::dsp::noise::NoiseTracker;
    pub use crate::dsp::stft::{Spectrum, Stft, Window};
}

pub mod denoise {
    pub use crate::denoise::hybrid::{Hybrid, WINDOWS, inputs, meter, network};
    pub use crate::denoise::lsf::Wiener;
    pub use crate::denoise::method::{Enhancer, Request};
    pub use crate::denoise::parts::{bands, features};
    pub use crate::denoise::synthesis::Synthesis;
}

pub mod t60 {
    pub mod features {
        pub use crate::t60::features::*;
    }

    pub mod listener {
        pub use crate::t60::listener::*;
    }

    pub mod learned {
        pub use crate::t60::learned::{inputs, network};
    }

    pub mod paper {
        pub use crate::t60::paper::{banks, decay, front_end};
    }
}
