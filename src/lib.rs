pub mod denoise;
pub mod dsp;
pub mod t60;
