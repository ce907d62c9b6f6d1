//! X25519 key agreement (RFC 7748).
//!
//! ```
//! use ecc_core::OsRandom;
//! use ecc_core::x25519::EphemeralSecret;
//!
//! let alice = EphemeralSecret::generate(&mut OsRandom)?;
//! let bob = EphemeralSecret::generate(&mut OsRandom)?;
//! let (from_alice, from_bob) = (alice.public_key(), bob.public_key());
//! assert_eq!(
//!     alice.diffie_hellman(&from_bob)?.as_bytes(),
//!     bob.diffie_hellman(&from_alice)?.as_bytes(),
//! );
//! # Ok::<(), ecc_core::Error>(())
//! ```
//!
//! # Batches
//! Eight operations at once fill the CPU's vector lanes and share one inversion. A bad public key
//! fails its own agreement and no other.
//!
//! ```
//! use ecc_core::OsRandom;
//! use ecc_core::x25519::EphemeralSecret;
//!
//! let ours = EphemeralSecret::generate_batch(&mut OsRandom)?;
//! let mut peers = EphemeralSecret::generate_batch(&mut OsRandom)?.map(|key| key.public_key());
//! peers[3] = [0; 32];
//! let secrets = EphemeralSecret::diffie_hellman_batch(ours, peers.each_ref());
//! assert!(secrets[2].is_ok() && secrets[3].is_err());
//! # Ok::<(), ecc_core::Error>(())
//! ```
//!
//! # Constant time
//! Everything here is, but for whether a shared secret was all zeros.

use core::fmt;

use limbs::ct::Mask;
use limbs::curve25519::{
    BATCH, x25519, x25519_base, x25519_base_and_shared, x25519_base_batch, x25519_batch,
};
use limbs::registers::Scrub;
use zeroize::Zeroizing;

use crate::{Error, Random, SharedSecret};

/// A private key for one agreement, which consumes it. Wiped on drop.
#[derive(Debug)]
pub struct EphemeralSecret(StaticSecret);

impl EphemeralSecret {
    /// A fresh key.
    pub fn generate(rng: &mut dyn Random) -> Result<Self, Error> {
        StaticSecret::generate(rng).map(Self)
    }

    /// The whole of the side that speaks second: a fresh public key to send, and the secret shared
    /// with `peer`. It is a little faster than [`Self::generate`] and [`Self::diffie_hellman`].
    pub fn answer(
        peer: &[u8; 32],
        rng: &mut dyn Random,
    ) -> Result<([u8; 32], SharedSecret), Error> {
        let _scrub = Scrub;
        let mut scalar = Zeroizing::new([0; 32]);
        rng.fill(&mut *scalar)?;
        let both = Zeroizing::new(x25519_base_and_shared(&scalar, peer));
        Ok((both[0], nonzero(&both[1])?))
    }

    /// Fresh, independent keys.
    pub fn generate_batch(rng: &mut dyn Random) -> Result<[Self; BATCH], Error> {
        let _scrub = Scrub;
        let mut scalars = Zeroizing::new([[0; 32]; BATCH]);
        rng.fill(scalars.as_flattened_mut())?;
        let public_keys = x25519_base_batch(scalars.each_ref());
        Ok(core::array::from_fn(|i| {
            Self(StaticSecret {
                scalar: Zeroizing::new(scalars[i]),
                public_key: public_keys[i],
            })
        }))
    }

    /// What to send to the peer.
    pub fn public_key(&self) -> [u8; 32] {
        self.0.public_key
    }

    /// The secret shared with `peer`. Fails if `peer` has small order, which makes it all zeros.
    pub fn diffie_hellman(self, peer: &[u8; 32]) -> Result<SharedSecret, Error> {
        self.0.diffie_hellman(peer)
    }

    /// [`Self::diffie_hellman`] of each key with the peer at the same index.
    pub fn diffie_hellman_batch(
        keys: [Self; BATCH],
        peers: [&[u8; 32]; BATCH],
    ) -> [Result<SharedSecret, Error>; BATCH] {
        agree_batch(keys.each_ref().map(|key| &*key.0.scalar), peers)
    }
}

/// A private key for any number of agreements. Wiped on drop.
#[derive(Clone)]
pub struct StaticSecret {
    scalar: Zeroizing<[u8; 32]>,
    public_key: [u8; 32],
}

impl StaticSecret {
    /// A fresh key.
    pub fn generate(rng: &mut dyn Random) -> Result<Self, Error> {
        let mut scalar = Zeroizing::new([0; 32]);
        rng.fill(&mut *scalar)?;
        Ok(Self::from_bytes(&scalar))
    }

    /// The key with these bytes. Any 32 will do.
    pub fn from_bytes(bytes: &[u8; 32]) -> Self {
        let _scrub = Scrub;
        Self {
            scalar: Zeroizing::new(*bytes),
            public_key: x25519_base(bytes),
        }
    }

    /// The bytes that the key was made from.
    pub fn to_bytes(&self) -> Zeroizing<[u8; 32]> {
        self.scalar.clone()
    }

    /// What to send to the peer.
    pub fn public_key(&self) -> [u8; 32] {
        self.public_key
    }

    /// The secret shared with `peer`. Fails if `peer` has small order, which makes it all zeros.
    pub fn diffie_hellman(&self, peer: &[u8; 32]) -> Result<SharedSecret, Error> {
        let _scrub = Scrub;
        nonzero(&Zeroizing::new(x25519(&self.scalar, peer)))
    }

    /// [`Self::diffie_hellman`] with each peer.
    pub fn diffie_hellman_batch(
        &self,
        peers: [&[u8; 32]; BATCH],
    ) -> [Result<SharedSecret, Error>; BATCH] {
        agree_batch([&self.scalar; BATCH], peers)
    }
}

impl fmt::Debug for StaticSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("StaticSecret"))
            .field("public_key", &self.public_key)
            .finish_non_exhaustive()
    }
}

fn agree_batch(
    scalars: [&[u8; 32]; BATCH],
    peers: [&[u8; 32]; BATCH],
) -> [Result<SharedSecret, Error>; BATCH] {
    let _scrub = Scrub;
    let shared = Zeroizing::new(x25519_batch(scalars, peers));
    shared.each_ref().map(nonzero)
}

fn nonzero(shared: &[u8; 32]) -> Result<SharedSecret, Error> {
    // The peer's public key alone decides this.
    if Mask::bytes_equal(shared, &[0; 32]).declassify() {
        return Err(Error::PointNotInSubgroup);
    }
    Ok(SharedSecret::new(32, |out| out.copy_from_slice(shared)))
}
