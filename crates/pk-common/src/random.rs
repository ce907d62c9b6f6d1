//! The trait through which the cores draw randomness.

use core::fmt;

/// A cryptographically secure source of random bytes.
pub trait Random {
    /// Fills all of `out`.
    fn fill(&mut self, out: &mut [u8]) -> Result<(), RandomError>;
}

/// The source of randomness failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RandomError;

impl fmt::Display for RandomError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the source of randomness failed")
    }
}

impl core::error::Error for RandomError {}

/// The operating system's generator. It keeps no state, so it is safe across a fork.
#[cfg(feature = "std")]
#[derive(Clone, Copy, Debug, Default)]
pub struct OsRandom;

#[cfg(feature = "std")]
impl Random for OsRandom {
    fn fill(&mut self, out: &mut [u8]) -> Result<(), RandomError> {
        getrandom::fill(out).map_err(|_| RandomError)
    }
}

/// A predictable generator (SplitMix64) that makes a failing test repeatable. Never for real keys.
#[cfg(feature = "testing")]
#[derive(Clone, Debug)]
pub struct SeededRandom(pub u64);

#[cfg(feature = "testing")]
impl SeededRandom {
    /// The next 64 bits.
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// A word that is often 0, 1, all ones or next to those, since uniform words miss rare carries.
    pub fn edge_word(&mut self) -> u64 {
        const EDGES: [u64; 10] = [
            0,
            0,
            1,
            2,
            u64::MAX,
            u64::MAX,
            u64::MAX - 1,
            1 << 63,
            0xffff_ffff,
            0xffff_ffff << 32,
        ];
        let pick = (self.word() % 13) as usize;
        EDGES.get(pick).copied().unwrap_or_else(|| self.word())
    }
}

#[cfg(feature = "testing")]
impl Random for SeededRandom {
    fn fill(&mut self, out: &mut [u8]) -> Result<(), RandomError> {
        for chunk in out.chunks_mut(8) {
            chunk.copy_from_slice(&self.word().to_le_bytes()[..chunk.len()]);
        }
        Ok(())
    }
}
