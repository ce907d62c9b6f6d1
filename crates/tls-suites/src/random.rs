//! The operating system's randomness, fetched a block at a time: a handshake needs six or seven
//! small pieces, and a system call costs more than the bytes that it returns.
//!
//! Each byte is handed out once and wiped as it goes. A child of `fork` drops the block that it
//! inherits. So does anyone who finds it old, which covers copies that the C library does not see,
//! such as the snapshot of an idle virtual machine.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use pk_common::{OsRandom, Random, RandomError};
use rustls::crypto::{GetRandomFailed, SecureRandom};
use zeroize::Zeroizing;

const BLOCK_LEN: usize = 1024;
/// An idle thread throws most of a block away, so it fetches only what one handshake takes.
const IDLE_BLOCK_LEN: usize = 256;
const MAX_AGE: Duration = Duration::from_millis(10);

/// For what a connection needs. Keys that last come straight from [`OsRandom`].
#[derive(Debug)]
pub(crate) struct BlockRandom;

impl Random for BlockRandom {
    fn fill(&mut self, out: &mut [u8]) -> Result<(), RandomError> {
        thread_local!(static BLOCK: RefCell<Block> = Block::new().into());
        // A handshake in the destructor of another thread-local may find the block gone.
        BLOCK
            .try_with(|block| block.borrow_mut().take(out, Instant::now(), &mut OsRandom))
            .unwrap_or_else(|_| OsRandom.fill(out))
    }
}

impl SecureRandom for BlockRandom {
    fn fill(&self, out: &mut [u8]) -> Result<(), GetRandomFailed> {
        Random::fill(&mut Self, out).map_err(|_| GetRandomFailed)
    }
}

struct Block {
    bytes: Zeroizing<[u8; BLOCK_LEN]>,
    /// The bytes before this are unused.
    left: usize,
    expiry: Instant,
    guard: forkguard::Guard,
}

impl Block {
    fn new() -> Self {
        Self {
            bytes: Zeroizing::new([0; BLOCK_LEN]),
            left: 0,
            expiry: Instant::now(),
            guard: forkguard::new(),
        }
    }

    fn take(
        &mut self,
        out: &mut [u8],
        now: Instant,
        source: &mut dyn Random,
    ) -> Result<(), RandomError> {
        if out.len() > IDLE_BLOCK_LEN {
            return source.fill(out);
        }
        let is_stale = self.guard.detected_fork() || now >= self.expiry;
        if is_stale || self.left < out.len() {
            self.bytes[..self.left].fill(0);
            self.left = 0;
            let len = if is_stale { IDLE_BLOCK_LEN } else { BLOCK_LEN };
            source.fill(&mut self.bytes[..len])?;
            (self.left, self.expiry) = (len, now + MAX_AGE);
        }
        self.left -= out.len();
        let piece = &mut self.bytes[self.left..][..out.len()];
        out.copy_from_slice(piece);
        // The block lives on, so no compiler can drop this store.
        piece.fill(0);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    /// Counts its calls.
    struct Source(usize);

    impl Random for Source {
        fn fill(&mut self, out: &mut [u8]) -> Result<(), RandomError> {
            self.0 += 1;
            OsRandom.fill(out)
        }
    }

    #[test]
    fn pieces_are_distinct_wiped_and_cost_few_calls() {
        let (mut block, mut source, mut seen) = (Block::new(), Source(0), HashSet::new());
        let now = Instant::now();
        for _ in 0..(IDLE_BLOCK_LEN + 3 * BLOCK_LEN) / 32 {
            let mut piece = [0; 32];
            block.take(&mut piece, now, &mut source).unwrap();
            assert!(seen.insert(piece));
            assert!(block.bytes[block.left..].iter().all(|&byte| byte == 0));
        }
        assert_eq!(source.0, 4);
    }

    #[test]
    fn an_old_block_is_dropped() {
        let (mut block, mut source) = (Block::new(), Source(0));
        let now = Instant::now();
        for (age, calls) in [(Duration::ZERO, 1), (MAX_AGE / 2, 1), (MAX_AGE, 2)] {
            block.take(&mut [0; 32], now + age, &mut source).unwrap();
            assert_eq!(source.0, calls);
        }
    }

    #[test]
    fn a_failing_source_gives_no_bytes() {
        struct Broken;
        impl Random for Broken {
            fn fill(&mut self, _: &mut [u8]) -> Result<(), RandomError> {
                Err(RandomError)
            }
        }
        let (mut block, now) = (Block::new(), Instant::now());
        block.take(&mut [0; 250], now, &mut OsRandom).unwrap();
        for len in [32, 1] {
            assert!(block.take(&mut vec![0; len], now, &mut Broken).is_err());
        }
    }
}
