//! RSA, finite-field Diffie-Hellman ([`dh`]) and DSA ([`dsa`]), in constant time.
//!
//! ```
//! use rsa_core::{OsRandom, Padding, PrivateKey, PublicKey, SHA256};
//!
//! let key = PrivateKey::generate(2048, &mut OsRandom)?;
//! let signature = key.sign(Padding::Pss, SHA256, b"hello", &mut OsRandom)?;
//!
//! let public = PublicKey::from_spki_der(&key.public_key().to_spki_der())?;
//! public.verify(Padding::Pss, SHA256, b"hello", &signature)?;
//! # Ok::<(), rsa_core::Error>(())
//! ```
//!
//! The code has had no outside audit.
//!
//! # Sizes
//! Anything outside these limits is refused before any arithmetic is done on it.
//!
//! | | bits |
//! | --- | --- |
//! | RSA modulus | 1024 to 16384, any length; two primes of at least 256 bits |
//! | RSA public exponent | odd, from 3 to 2^64 - 1 |
//! | Diffie-Hellman modulus | 1024 to 8192 |
//! | DSA modulus and order | 1024 to 3072, and 160, 224 or 256 |
//!
//! Sizes under 2048 bits exist for old protocols and for measurement. This crate sets no policy:
//! check `bits()` before you trust a peer's key.
//!
//! # Constant time
//! No secret steers a branch or a memory address. Secrets are private keys, nonces, blinding
//! values, shared secrets and plaintexts. They are wiped on drop and hidden from `Debug`.
//!
//! These are public, and timing may reveal them:
//! - every length, with the bit length of each RSA prime, the byte length of each integer in an
//!   encoded key, and the length of a plaintext that is returned;
//! - public keys, group parameters, signatures and ciphertexts;
//! - whether a call succeeded, but not which padding check failed;
//! - the random candidates that key and nonce generation throw away, which are independent of the
//!   one that is kept.
//!
//! Verification handles only public values and makes no promise. Every RSA private operation is
//! also blinded, and checked with the public key before its result is released. Power and
//! electromagnetic analysis are out of scope, and so are copies that the compiler leaves in
//! registers or on the stack.
//!
//! # Speed
//! Each operation picks the best [`Backend`] that the CPU has: AVX-512 IFMA, AVX-512F (for moduli
//! and RSA primes of up to 4096 bits), MULX with ADX, or portable Rust. No build flag is needed.
//!
//! Keep a [`PrivateKey`], a [`dh::Group`] or a [`dsa::Parameters`] rather than load it each time.
//! The first private RSA operation, and one in 256 after it, costs double, to draw a new blinding
//! value. A group builds a table of its generator's powers when it is used for the third time.
//!
//! # Features
//! - `std` (default): `OsRandom` and `SHA1` to `SHA512`. Without it the crate needs only `alloc`,
//!   and you implement [`Random`] and [`Hash`](trait@Hash).
//! - `signature`: the module `traits`, for the RustCrypto `signature` crate.

#![no_std]

extern crate alloc;

pub mod dh;
pub mod dsa;
mod encoding;
mod error;
mod prime;
mod random;
mod rsa;
mod subgroup;
#[cfg(feature = "signature")]
pub mod traits;

pub use error::Error;
pub use limbs::cpu::Backend;
pub use pk_common::{Digest, Hash, HashAlgorithm, Random, RandomError};
#[cfg(feature = "std")]
pub use pk_common::{OsRandom, SHA1, SHA224, SHA256, SHA384, SHA512};
pub use rsa::{Padding, PrivateKey, PublicKey};
pub use zeroize::Zeroizing;
