//! The limit on memory for file contents.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Counts a buffer for as long as it lives, so slow readers who hold on to evicted files cannot
/// push memory past the limit.
#[derive(Debug)]
pub(super) struct Budget {
    left: Arc<AtomicU64>,
}

/// Memory that returns to its budget when dropped.
#[derive(Debug)]
pub(super) struct Buffer {
    bytes: Box<[u8]>,
    left: Arc<AtomicU64>,
}

impl Budget {
    pub(super) fn new(limit: u64) -> Self {
        Self {
            left: Arc::new(AtomicU64::new(limit)),
        }
    }

    pub(super) fn left(&self) -> u64 {
        self.left.load(Relaxed)
    }

    pub(super) fn allocate(&self, len: usize) -> Option<Buffer> {
        let take = |left: u64| left.checked_sub(len as u64);
        self.left.fetch_update(Relaxed, Relaxed, take).ok()?;
        Some(Buffer {
            bytes: vec![0; len].into(),
            left: self.left.clone(),
        })
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl AsMut<[u8]> for Buffer {
    fn as_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.left.fetch_add(self.bytes.len() as u64, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_returns_when_the_last_reader_lets_go() {
        let budget = Budget::new(100);
        let held = budget.allocate(60).unwrap();
        assert!(budget.allocate(41).is_none());
        drop(held);
        assert!(budget.allocate(100).is_some());
    }
}
