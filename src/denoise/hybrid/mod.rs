pub mod bands;
pub mod features;
pub mod pitch;
