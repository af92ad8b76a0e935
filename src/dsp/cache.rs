//! Tables shared between instances.

use std::sync::{Arc, Mutex, PoisonError, Weak};

/// Hands out one value for each key, for as long as anybody holds it.
pub struct Cache<K, T>(Mutex<Vec<(K, Weak<T>)>>);

impl<K: PartialEq, T> Cache<K, T> {
    #[allow(clippy::new_without_default, reason = "only statics are made")]
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub fn get(&self, key: K, build: impl FnOnce() -> T) -> Arc<T> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        entries.retain(|(_, value)| value.strong_count() > 0);
        let known = entries.iter().filter(|(other, _)| *other == key).find_map(|(_, value)| value.upgrade());
        known.unwrap_or_else(|| {
            let value = Arc::new(build());
            entries.push((key, Arc::downgrade(&value)));
            value
        })
    }
}
