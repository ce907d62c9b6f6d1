//! A value that is shared until it is too old.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

pub(super) struct Reused<T>(Mutex<Option<(Instant, Arc<T>)>>);

impl<T> Reused<T> {
    pub(super) fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// The current value, or a new one from `make` if that is `lifetime` old.
    pub(super) fn get<E>(
        &self,
        lifetime: Duration,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        let mut current = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        current.take_if(|(made, _)| made.elapsed() >= lifetime);
        let (_, value) = match &mut *current {
            Some(current) => current,
            empty => empty.insert((Instant::now(), Arc::new(make()?))),
        };
        Ok(Arc::clone(value))
    }
}
