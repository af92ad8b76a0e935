//! The elements, driven with real signals. Tests that loop over `denoisers()`, `analyzers()` or
//! `all_elements()` read the methods from the elements, so a new method inherits them.

mod analyzer;
mod denoiser;
mod events;
mod formats;
mod messages;
mod metas;
mod pipelines;
mod random_streams;
mod reference;
mod reverse;
mod scenes;
mod support;
mod threads;
mod voice;
