//! Single-use ephemeral keys, made in batches. Each thread has its own, so there is no lock.

use std::cell::RefCell;
use std::process;
use std::thread::LocalKey;

use ecc_core::{BATCH, Curve, EphemeralSecret, Error, x25519};
use pk_common::OsRandom;

use super::pop_and_wipe;

pub(super) fn x25519() -> Result<x25519::EphemeralSecret, Error> {
    thread_local!(static POOL: RefCell<Pool<x25519::EphemeralSecret>> = Pool::new().into());
    take(&POOL, || {
        x25519::EphemeralSecret::generate_batch(&mut OsRandom)
    })
}

pub(super) fn p256() -> Result<EphemeralSecret, Error> {
    thread_local!(static POOL: RefCell<Pool<EphemeralSecret>> = Pool::new().into());
    take(&POOL, || {
        EphemeralSecret::generate_batch(Curve::P256, &mut OsRandom)
    })
}

type Batch<T> = fn() -> Result<[T; BATCH], Error>;

fn take<T>(pool: &'static LocalKey<RefCell<Pool<T>>>, batch: Batch<T>) -> Result<T, Error> {
    // A handshake in the destructor of another thread-local may find the pool gone.
    pool.try_with(|pool| pool.borrow_mut().take(batch))
        .unwrap_or_else(|_| Pool::new().take(batch))
}

struct Pool<T> {
    keys: Vec<T>,
    /// Sees a fork that bypasses the C library.
    process: u32,
    /// Sees a fork whose child gets a process ID that an ancestor had.
    guard: forkguard::Guard,
}

impl<T> Pool<T> {
    fn new() -> Self {
        Self {
            keys: Vec::with_capacity(BATCH),
            process: process::id(),
            guard: forkguard::new(),
        }
    }

    fn take(&mut self, batch: Batch<T>) -> Result<T, Error> {
        if self.guard.detected_fork() || self.process != process::id() {
            *self = Self::new();
        }
        if self.keys.is_empty() {
            self.keys.extend(batch()?);
        }
        Ok(pop_and_wipe(&mut self.keys).expect("a batch is not empty"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NUMBERED: Batch<usize> = || Ok(std::array::from_fn(|index| index));

    #[test]
    fn a_batch_is_used_up_before_the_next_is_made() {
        let mut pool = Pool::new();
        let taken = Vec::from_iter((0..=BATCH).map(|_| pool.take(NUMBERED).unwrap()));
        assert_eq!(taken, Vec::from_iter((0..BATCH).rev().chain([BATCH - 1])));
    }

    #[test]
    fn another_process_does_not_get_the_keys() {
        let mut pool = Pool::new();
        pool.take(NUMBERED).unwrap();
        pool.process += 1;
        assert_eq!(pool.take(|| Ok([BATCH; BATCH])).unwrap(), BATCH);
    }
}
