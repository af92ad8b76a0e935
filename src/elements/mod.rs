//! The GStreamer side: caps, properties, events and messages.

mod buffers;
mod jumps;
pub mod lsfdenoise;
mod messages;
pub mod t60analyzer;

use std::sync::{Mutex, MutexGuard, PoisonError};

use gst::subclass::prelude::*;

/// A panic has already been posted as an error by the time anything else asks for the lock.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// State that only the streaming thread works on.
///
/// It is taken out while in use, so no lock is held while the element posts, pushes or syncs its
/// properties, all of which call into the application.
struct Streaming<T>(Mutex<Option<Box<T>>>);

impl<T> Default for Streaming<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> Streaming<T> {
    fn set(&self, state: Option<T>) {
        *lock(&self.0) = state.map(Box::new);
    }

    fn take(&self) -> Option<Box<T>> {
        lock(&self.0).take()
    }

    /// Runs `work` on the state, if there is any.
    fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        let mut state = self.take()?;
        let result = work(&mut state);
        *lock(&self.0) = Some(state);
        Some(result)
    }
}

const AUTHORS: &str = "The gst-plugin-speechacoustics developers";

/// The flow for the `result` of work on a stream, which is missing until there are caps. Posts any error.
fn flow<T>(element: &impl ElementImpl, result: Option<Result<T, gst::ErrorMessage>>) -> Result<T, gst::FlowError> {
    result.ok_or(gst::FlowError::NotNegotiated)?.map_err(|error| {
        element.post_error_message(error);
        gst::FlowError::Error
    })
}
