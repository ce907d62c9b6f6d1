//! `'static` values made at run time.

use std::sync::{Mutex, PoisonError};

/// rustls wants `&'static` parts, so those of a provider are leaked. Leaking each distinct part
/// once keeps a program that builds providers again and again from growing.
pub(crate) struct Interner<K, V: 'static>(Mutex<Vec<(K, &'static V)>>);

impl<K: PartialEq + Clone, V> Interner<K, V> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub(crate) fn get(&self, key: &K, make: impl FnOnce() -> V) -> &'static V {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = known.iter().find(|(other, _)| other == key) {
            return value;
        }
        let value = &*Box::leak(Box::new(make()));
        known.push((key.clone(), value));
        value
    }
}
