//! Hashes, randomness and signature encoding shared by `ecc-core`, `rsa-core` and `pq-core`.
//!
//! The cores re-export what their users need, so there is no reason to depend on this crate.
//!
//! # Constant time
//! Lengths are public. Hashing and nonce generation do not branch on the bytes that they are
//! given, as long as the [`Hash`] does not. Signatures are public, and so is their encoding.

#![no_std]

extern crate alloc;

mod hash;
#[doc(hidden)]
pub mod nonce;
mod random;
#[cfg(feature = "std")]
mod sha;
#[doc(hidden)]
pub mod signature_der;

pub use hash::{Digest, Hash, HashAlgorithm};
#[cfg(feature = "std")]
pub use random::OsRandom;
#[cfg(feature = "testing")]
#[doc(hidden)]
pub use random::SeededRandom;
pub use random::{Random, RandomError};
#[cfg(feature = "std")]
pub use sha::{SHA1, SHA224, SHA256, SHA384, SHA512};
