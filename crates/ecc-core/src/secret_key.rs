//! Private keys, long-lived and single-use, and ECDH.

use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use limbs::modulus::Words;
use limbs::registers::Scrub;
use limbs::{ct, words};
use pk_common::Random;
use zeroize::Zeroizing;

use crate::scalar::{self, Secret};
use crate::{Curve, Domain, Error, PublicKey, SharedSecret};

/// A long-lived private key, for ECDSA and static ECDH. Wiped on drop.
#[derive(Clone)]
pub struct SecretKey<C: Domain = Curve> {
    pub(crate) scalar: Secret,
    pub(crate) public: PublicKey<C>,
}

impl<C: Domain> SecretKey<C> {
    /// Draws a new key.
    pub fn generate(curve: C, rng: &mut dyn Random) -> Result<Self, Error> {
        let scalar = scalar::random(curve.group().order(), rng)?;
        Ok(Self::from_scalar(curve, scalar))
    }

    /// Reads a big-endian scalar, with or without leading zeros.
    pub fn from_bytes(curve: C, bytes: &[u8]) -> Result<Self, Error> {
        let scalar = scalar::parse(curve.group().order(), bytes).ok_or(Error::ScalarOutOfRange)?;
        Ok(Self::from_scalar(curve, scalar))
    }

    /// The scalar, big-endian, as wide as the group's order.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let mut bytes = Zeroizing::new(vec![0; self.public.curve.group().scalar_len()]);
        words::write_be_bytes(&*self.scalar, &mut bytes);
        bytes
    }

    /// The curve that the key is on.
    pub fn curve(&self) -> C {
        self.public.curve()
    }

    /// The matching public key.
    pub fn public_key(&self) -> &PublicKey<C> {
        &self.public
    }

    /// ECDH as TLS does it (SEC 1, 3.3.1).
    pub fn diffie_hellman(&self, peer: &PublicKey<C>) -> Result<SharedSecret, Error> {
        self.agree(&self.scalar, peer)
    }

    /// ECDH with the result multiplied by the cofactor (SP 800-56A, 5.7.1.2). On the named prime
    /// curves, whose cofactor is 1, it equals [`Self::diffie_hellman`].
    pub fn cofactor_diffie_hellman(&self, peer: &PublicKey<C>) -> Result<SharedSecret, Error> {
        let group = self.public.curve.group();
        let cofactor = words::resize(&[group.cofactor()]);
        self.agree(
            &Secret::new(group.order().mul(&self.scalar, &cofactor)),
            peer,
        )
    }

    fn from_scalar(curve: C, scalar: Secret) -> Self {
        let _scrub = Scrub;
        let mut point = curve.group().multiply_base(&scalar);
        ct::declassify(&mut point);
        Self {
            scalar,
            public: PublicKey { curve, point },
        }
    }

    fn agree(&self, scalar: &Words, peer: &PublicKey<C>) -> Result<SharedSecret, Error> {
        let _scrub = Scrub;
        if peer.curve != self.public.curve {
            return Err(Error::CurveMismatch);
        }
        let group = peer.curve.group();
        let x = Secret::new(group.multiply_x(scalar, &peer.point));
        Ok(SharedSecret::from_coordinate(&x, group.field_len()))
    }
}

impl<C: Domain> fmt::Debug for SecretKey<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("SecretKey").field("public", &self.public)).finish_non_exhaustive()
    }
}

/// A private key for one key exchange. It cannot be cloned or exported, and its use consumes it.
#[derive(Debug)]
pub struct EphemeralSecret<C: Domain = Curve>(pub(crate) SecretKey<C>);

impl<C: Domain> EphemeralSecret<C> {
    /// Draws a new key.
    pub fn generate(curve: C, rng: &mut dyn Random) -> Result<Self, Error> {
        SecretKey::generate(curve, rng).map(Self)
    }

    /// The whole of the side that speaks second: a fresh public key to send, and the secret shared
    /// with `peer`. It can be a little faster than [`Self::generate`] and [`Self::diffie_hellman`].
    pub fn answer(
        peer: &PublicKey<C>,
        rng: &mut dyn Random,
    ) -> Result<(PublicKey<C>, SharedSecret), Error> {
        let _scrub = Scrub;
        let (curve, group) = (peer.curve.clone(), peer.curve.group());
        let k = scalar::random(group.order(), rng)?;
        let (mut point, x) = match group.multiply_both(&k, &peer.point) {
            Some([point, shared]) => (point, Secret::new(shared.x)),
            None => (
                group.multiply_base(&k),
                Secret::new(group.multiply_x(&k, &peer.point)),
            ),
        };
        ct::declassify(&mut point);
        Ok((
            PublicKey { curve, point },
            SharedSecret::from_coordinate(&x, group.field_len()),
        ))
    }

    /// The key to send to the peer.
    pub fn public_key(&self) -> &PublicKey<C> {
        self.0.public_key()
    }

    /// ECDH as TLS does it (SEC 1, 3.3.1).
    pub fn diffie_hellman(self, peer: &PublicKey<C>) -> Result<SharedSecret, Error> {
        self.0.diffie_hellman(peer)
    }
}
