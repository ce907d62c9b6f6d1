//! Elliptic-curve cryptography, written from scratch: ECDH and ECDSA on nineteen prime and binary
//! [`Curve`]s and on [`generic`] ones, with [`x25519`] and [`ed25519`].
//!
//! It has had no outside audit.
//!
//! # Agree on a secret
//! ```
//! use ecc_core::{Curve, EphemeralSecret, OsRandom, PublicKey};
//!
//! let alice = EphemeralSecret::generate(Curve::P256, &mut OsRandom)?;
//! let bob = EphemeralSecret::generate(Curve::P256, &mut OsRandom)?;
//! let from_alice = PublicKey::from_sec1_bytes(Curve::P256, &alice.public_key().to_uncompressed())?;
//! let from_bob = PublicKey::from_sec1_bytes(Curve::P256, &bob.public_key().to_compressed())?;
//! assert_eq!(
//!     alice.diffie_hellman(&from_bob)?.as_bytes(),
//!     bob.diffie_hellman(&from_alice)?.as_bytes(),
//! );
//! # Ok::<(), ecc_core::Error>(())
//! ```
//!
//! # Sign and verify
//! ```
//! use ecc_core::{Curve, OsRandom, SHA384, SecretKey, Signature};
//!
//! let key = SecretKey::generate(Curve::P384, &mut OsRandom)?;
//! let der = key.sign(SHA384, b"message", &mut OsRandom)?.to_der();
//! let signature = Signature::from_der(Curve::P384, &der)?;
//! key.public_key().verify(SHA384, b"message", &signature)?;
//! assert!(key.public_key().verify(SHA384, b"massage", &signature).is_err());
//! # Ok::<(), ecc_core::Error>(())
//! ```
//!
//! # Store and load keys
//! ```
//! use ecc_core::{Curve, OsRandom, PublicKey, SecretKey};
//!
//! let key = SecretKey::generate(Curve::P521, &mut OsRandom)?;
//! let loaded = SecretKey::from_pkcs8_der(&key.to_pkcs8_der())?;
//! assert_eq!(loaded.public_key(), &PublicKey::from_spki_der(&key.public_key().to_spki_der())?);
//! # Ok::<(), ecc_core::Error>(())
//! ```
//!
//! # Constant time
//! In key generation, key agreement and signing, no private key, nonce or shared secret steers a
//! branch or an address. What may show is the curve, the lengths, whether an input was refused, and
//! how many random candidates were thrown away.
//!
//! Verification, the reading of public keys and signatures, and the validation of generic curves
//! work on public data and take variable time. So does the reading of a private key's DER
//! structure, though not of the scalar in it.
//!
//! Keys, nonces and shared secrets are wiped on drop. Intermediate values left in registers and on
//! the stack are not. Power and electromagnetic leaks are not addressed.
//!
//! # Features
//! | feature | gives |
//! | --- | --- |
//! | `std` (default) | `OsRandom`, `SHA1` to `SHA512`, `Backend::limit`. Without it the crate is `no_std` + `alloc`, and you supply a [`Random`] and a [`Hash`]. |
//! | `signature` | RustCrypto's `Signer` and `Verifier` for the key types. |

#![no_std]

extern crate alloc;
#[cfg(test)]
extern crate std;

mod batch;
mod binary;
mod curve;
mod curve25519;
mod ecdsa;
mod error;
pub mod generic;
mod group;
mod key_der;
mod prime;
mod public_key;
#[cfg(feature = "signature")]
mod rustcrypto;
mod scalar;
mod secret_key;
mod shared_secret;

pub use batch::BATCH;
pub use binary::FieldOperations;
pub use curve::{Curve, Domain};
pub use curve25519::{ed25519, x25519};
pub use ecdsa::Signature;
pub use error::Error;
pub use limbs::cpu::Backend;
pub use pk_common::{Digest, Hash, HashAlgorithm, Random, RandomError};
#[cfg(feature = "std")]
pub use pk_common::{OsRandom, SHA1, SHA224, SHA256, SHA384, SHA512};
pub use public_key::PublicKey;
pub use secret_key::{EphemeralSecret, SecretKey};
pub use shared_secret::SharedSecret;
