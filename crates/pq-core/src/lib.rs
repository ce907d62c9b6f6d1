//! Post-quantum cryptography, written from scratch: [`ml_kem`] (FIPS 203) and [`ml_dsa`] (FIPS 204).
//!
//! It has had no outside audit.
//!
//! # Agree on a secret
//! ```
//! use pq_core::OsRandom;
//! use pq_core::ml_kem::{self, DecapsulationKey, Level};
//!
//! let key = DecapsulationKey::generate(Level::L768, &mut OsRandom)?;
//! let (secret, ciphertext) = ml_kem::encapsulate(Level::L768, key.public_key(), &mut OsRandom)?;
//! assert_eq!(key.decapsulate(&ciphertext)?.as_bytes(), secret.as_bytes());
//! # Ok::<(), pq_core::Error>(())
//! ```
//!
//! # Sign and verify
//! ```
//! use pq_core::ml_dsa::{self, Level, SigningKey};
//! use pq_core::{OsRandom, Random};
//!
//! let mut seed = [0; 32];
//! OsRandom.fill(&mut seed)?;
//! let key = SigningKey::from_seed(Level::L65, &seed);
//! let signature = key.sign(b"message", &mut OsRandom)?;
//! ml_dsa::verify(Level::L65, key.public_key(), b"message", &signature)?;
//! assert!(ml_dsa::verify(Level::L65, key.public_key(), b"massage", &signature).is_err());
//! # Ok::<(), pq_core::Error>(())
//! ```
//!
//! # Constant time
//! No secret steers a branch or an address. Public keys, ciphertexts, signatures and lengths are
//! public. So is which candidates a sampler threw away, and which polynomial made a signing attempt
//! start again. Whether a ciphertext was forged is not.
//!
//! # Features
//! `std`, the default, adds `OsRandom`. Without it the crate needs only `alloc`.

#![no_std]

extern crate alloc;

mod error;
mod matrix;
pub mod ml_dsa;
pub mod ml_kem;
mod sponge;
#[cfg(test)]
mod testing;

pub use error::Error;
pub use limbs::cpu::Backend;
#[cfg(feature = "std")]
pub use pk_common::OsRandom;
pub use pk_common::{Random, RandomError};
