//! Ed25519 signatures (RFC 8032).
//!
//! ```
//! use ecc_core::OsRandom;
//! use ecc_core::ed25519::{SigningKey, VerifyingKey};
//!
//! let key = SigningKey::generate(&mut OsRandom)?;
//! let signature = key.sign(b"message");
//! let public = VerifyingKey::from_spki_der(&key.verifying_key().to_spki_der())?;
//! public.verify(b"message", &signature)?;
//! assert!(public.verify(b"massage", &signature).is_err());
//! # Ok::<(), ecc_core::Error>(())
//! ```
//!
//! # What is accepted
//! A public key must be the canonical encoding of a point whose order is not small, since anyone
//! can sign for a point of small order. A signature must have S below the group's order, and R
//! equal byte for byte to the encoding of S·B - k·A. The equation is not multiplied by the cofactor.
//!
//! # Constant time
//! Key generation and signing are. Reading a public key and verifying are not.

use core::fmt;

use limbs::ct::declassify;
use limbs::curve25519::{DecodeError, EdwardsPoint, edwards_base};
use limbs::registers::Scrub;
use zeroize::Zeroizing;

use super::scalar;
use crate::{Error, Random};

/// A private key. Wiped on drop.
#[derive(Clone)]
pub struct SigningKey {
    seed: Zeroizing<[u8; 32]>,
    scalar: Zeroizing<[u8; 32]>,
    nonce_key: Zeroizing<[u8; 32]>,
    verifying_key: VerifyingKey,
}

impl SigningKey {
    /// A fresh key.
    pub fn generate(rng: &mut dyn Random) -> Result<Self, Error> {
        let mut seed = Zeroizing::new([0; 32]);
        rng.fill(&mut *seed)?;
        Ok(Self::from_seed(&seed))
    }

    /// The key that RFC 8032 derives from these bytes. Any 32 will do.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        let _scrub = Scrub;
        let digest = sha512(&[seed]);
        let halves = digest.as_chunks().0;
        let mut scalar = Zeroizing::new(halves[0]);
        scalar[0] &= 0xf8;
        scalar[31] = scalar[31] & 0x7f | 0x40;
        let mut bytes = edwards_base(&scalar);
        // This is the public key.
        declassify(&mut bytes);
        let point = EdwardsPoint::decode_vartime(&bytes).expect("a multiple of the base point");
        Self {
            seed: Zeroizing::new(*seed),
            scalar,
            nonce_key: Zeroizing::new(halves[1]),
            verifying_key: VerifyingKey { bytes, point },
        }
    }

    /// The bytes that the key was derived from.
    pub fn to_seed(&self) -> Zeroizing<[u8; 32]> {
        self.seed.clone()
    }

    /// The public half.
    pub fn verifying_key(&self) -> VerifyingKey {
        self.verifying_key
    }

    /// The signature, which depends on the key and the message alone.
    pub fn sign(&self, message: &[u8]) -> [u8; 64] {
        let _scrub = Scrub;
        let nonce = scalar::reduce_wide(&sha512(&[&*self.nonce_key, message]));
        let r = edwards_base(&nonce);
        let challenge = self.verifying_key.challenge(&r, message);
        let mut signature = [0; 64];
        signature[..32].copy_from_slice(&r);
        signature[32..].copy_from_slice(&scalar::multiply_add(&challenge, &self.scalar, &nonce));
        declassify(&mut signature);
        signature
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("SigningKey"))
            .field("verifying_key", &self.verifying_key)
            .finish_non_exhaustive()
    }
}

/// A public key that has passed validation.
#[derive(Clone, Copy)]
pub struct VerifyingKey {
    bytes: [u8; 32],
    point: EdwardsPoint,
}

impl VerifyingKey {
    /// Reads and validates the 32-byte encoding.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let bytes = bytes.try_into().map_err(|_| Error::PointEncoding)?;
        let point = EdwardsPoint::decode_vartime(&bytes).map_err(|error| match error {
            DecodeError::OutOfRange => Error::CoordinateOutOfRange,
            DecodeError::NotOnCurve => Error::PointNotOnCurve,
        })?;
        if point.has_small_order_vartime() {
            return Err(Error::PointNotInSubgroup);
        }
        Ok(Self { bytes, point })
    }

    /// The 32-byte encoding.
    pub fn to_bytes(&self) -> [u8; 32] {
        self.bytes
    }

    /// Checks a 64-byte signature on `message`.
    pub fn verify(&self, message: &[u8], signature: &[u8]) -> Result<(), Error> {
        let ([r, s], []) = signature.as_chunks() else {
            return Err(Error::SignatureEncoding);
        };
        if !scalar::is_reduced_vartime(s) {
            return Err(Error::SignatureEncoding);
        }
        let expected = self
            .point
            .commitment_vartime(s, &self.challenge(r, message));
        (expected == *r).then_some(()).ok_or(Error::BadSignature)
    }

    fn challenge(&self, r: &[u8; 32], message: &[u8]) -> [u8; 32] {
        *scalar::reduce_wide(&sha512(&[r, &self.bytes, message]))
    }
}

impl PartialEq for VerifyingKey {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl Eq for VerifyingKey {}

impl fmt::Debug for VerifyingKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("VerifyingKey").field(&self.bytes).finish()
    }
}

#[cfg(feature = "signature")]
impl signature::Signer<[u8; 64]> for SigningKey {
    fn try_sign(&self, message: &[u8]) -> signature::Result<[u8; 64]> {
        Ok(self.sign(message))
    }
}

#[cfg(feature = "signature")]
impl signature::Keypair for SigningKey {
    type VerifyingKey = VerifyingKey;

    fn verifying_key(&self) -> VerifyingKey {
        self.verifying_key
    }
}

#[cfg(feature = "signature")]
impl signature::Verifier<[u8; 64]> for VerifyingKey {
    fn verify(&self, message: &[u8], signature: &[u8; 64]) -> signature::Result<()> {
        Self::verify(self, message, signature).map_err(signature::Error::from_source)
    }
}

fn sha512(parts: &[&[u8]]) -> Zeroizing<[u8; 64]> {
    let mut digest = Zeroizing::new([0; 64]);
    #[cfg(feature = "std")]
    digest.copy_from_slice(&crate::SHA512.digest(parts));
    #[cfg(not(feature = "std"))]
    {
        use sha2::{Digest, Sha512};
        let context = parts.iter().fold(Sha512::new(), Sha512::chain_update);
        context.finalize_into((&mut *digest).into());
    }
    digest
}
