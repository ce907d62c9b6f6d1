//! Finite-field Diffie-Hellman, in the groups of RFC 7919 or in one that you give.
//!
//! ```
//! use rsa_core::OsRandom;
//! use rsa_core::dh::{EphemeralSecret, Group};
//!
//! let group = Group::ffdhe2048();
//! let client = EphemeralSecret::generate(&group, &mut OsRandom)?;
//! let server = EphemeralSecret::generate(&group, &mut OsRandom)?;
//! let client_public = client.public_key().to_vec();
//!
//! let at_client = client.diffie_hellman(server.public_key())?;
//! let at_server = server.diffie_hellman(&client_public)?;
//! assert_eq!(at_client.as_bytes(), at_server.as_bytes());
//! # Ok::<(), rsa_core::Error>(())
//! ```

mod ffdhe;
mod group;

use alloc::vec::Vec;
use core::fmt;

pub use group::Group;
use limbs::bignum::Natural;
use limbs::registers::Scrub;
use zeroize::Zeroizing;

use crate::{Error, Random};

/// A secret for one key exchange, which consumes it.
#[derive(Debug)]
pub struct EphemeralSecret(KeyPair);

impl EphemeralSecret {
    /// A fresh secret.
    pub fn generate(group: &Group, rng: &mut dyn Random) -> Result<Self, Error> {
        Ok(Self(KeyPair::new(group, group.random_exponent(rng)?)))
    }

    /// The value to send to the peer: big-endian, padded to the length of `p`.
    pub fn public_key(&self) -> &[u8] {
        &self.0.public
    }

    /// Validates the peer's big-endian value as [`Group`] describes, and agrees on a secret.
    pub fn diffie_hellman(self, peer: &[u8]) -> Result<SharedSecret, Error> {
        self.0.agree(peer)
    }
}

/// A secret for many key exchanges.
///
/// The group's order must be known, or peers could read the secret through small subgroups. Do not
/// strip the leading zeros of its shared secrets, as TLS 1.2 does, where an attacker can time the
/// hash that follows (the Raccoon attack).
///
/// ```
/// use rsa_core::OsRandom;
/// use rsa_core::dh::{EphemeralSecret, Group, StaticSecret};
///
/// let group = Group::ffdhe2048();
/// let stored = StaticSecret::generate(&group, &mut OsRandom)?.to_bytes();
/// let server = StaticSecret::from_bytes(&group, &stored)?;
///
/// let client = EphemeralSecret::generate(&group, &mut OsRandom)?;
/// let at_server = server.diffie_hellman(client.public_key())?;
/// assert_eq!(at_server.as_bytes(), client.diffie_hellman(server.public_key())?.as_bytes());
/// # Ok::<(), rsa_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct StaticSecret(KeyPair);

impl StaticSecret {
    /// A fresh secret.
    pub fn generate(group: &Group, rng: &mut dyn Random) -> Result<Self, Error> {
        group.order()?;
        Ok(Self(KeyPair::new(group, group.random_exponent(rng)?)))
    }

    /// From a big-endian exponent, from 1 to `q - 1`.
    pub fn from_bytes(group: &Group, exponent: &[u8]) -> Result<Self, Error> {
        Ok(Self(KeyPair::new(group, group.read_exponent(exponent)?)))
    }

    /// The exponent, big-endian.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let Exponent { value, bits } = &self.0.exponent;
        value.to_be_bytes(bits.div_ceil(8))
    }

    /// The value to send to peers: big-endian, padded to the length of `p`.
    pub fn public_key(&self) -> &[u8] {
        &self.0.public
    }

    /// Validates the peer's big-endian value as [`Group`] describes, and agrees on a secret.
    pub fn diffie_hellman(&self, peer: &[u8]) -> Result<SharedSecret, Error> {
        self.0.agree(peer)
    }
}

/// The outcome of a key exchange. Pass it through a key derivation function before use.
pub struct SharedSecret(Zeroizing<Vec<u8>>);

impl SharedSecret {
    /// Big-endian, padded to the length of `p` as in TLS 1.3. TLS 1.2 strips the leading zeros.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Debug for SharedSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedSecret").finish_non_exhaustive()
    }
}

/// A secret exponent, and a public bound on its length.
#[derive(Clone)]
struct Exponent {
    value: Natural,
    bits: usize,
}

#[derive(Clone)]
struct KeyPair {
    group: Group,
    exponent: Exponent,
    public: Vec<u8>,
}

impl KeyPair {
    fn new(group: &Group, exponent: Exponent) -> Self {
        let _scrub = Scrub;
        Self {
            group: group.clone(),
            public: group.public_value(&exponent),
            exponent,
        }
    }

    fn agree(&self, peer: &[u8]) -> Result<SharedSecret, Error> {
        let _scrub = Scrub;
        self.group.agree(&self.exponent, peer).map(SharedSecret)
    }
}

impl fmt::Debug for KeyPair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.group.fmt(f)
    }
}
