//! ring's keys are not wiped on drop, and their bytes are out of reach.

use std::hint::black_box;
use std::ops::Deref;

/// A key that is overwritten with a public one of the same algorithm when it is dropped.
pub(crate) struct Wiped<K: Clone + 'static> {
    key: K,
    blank: &'static K,
}

impl<K: Clone> Wiped<K> {
    pub(crate) fn new(key: K, blank: &'static K) -> Self {
        Self { key, blank }
    }
}

impl<K: Clone> Deref for Wiped<K> {
    type Target = K;

    fn deref(&self) -> &K {
        &self.key
    }
}

impl<K: Clone> Drop for Wiped<K> {
    fn drop(&mut self) {
        self.key.clone_from(self.blank);
        black_box(&self.key);
    }
}
