//! Public keys and the public operation.

use alloc::vec::Vec;
use core::fmt;

use der::Decode;
use der::asn1::AnyRef;
use limbs::bignum::{Modulus, Natural};
use pkcs1::RsaPublicKeyRef;

use super::{ALGORITHM, MODULUS_BITS};
use crate::Error;
use crate::encoding::{integer, minimal_bytes, read_below, read_modulus, to_der, trim};

/// An RSA public key, which verifies and encrypts.
#[derive(Clone)]
pub struct PublicKey {
    pub(super) n: Modulus,
    pub(super) e: u64,
}

impl PublicKey {
    /// From the big-endian modulus and exponent, which may have leading zeros.
    pub fn from_components(n: &[u8], e: &[u8]) -> Result<Self, Error> {
        let n = read_modulus(n, MODULUS_BITS, Error::InvalidKey("the modulus is even"))?;
        let bad_exponent = Error::InvalidKey("the exponent must be odd, from 3 to 2^64 - 1");
        let e = trim(e)
            .iter()
            .try_fold(0u64, |e, &byte| Some(e.checked_mul(256)? | u64::from(byte)));
        let e = e.filter(|e| *e >= 3 && e % 2 == 1).ok_or(bad_exponent)?;
        Ok(Self { n, e })
    }

    /// Reads a PKCS#1 `RSAPublicKey`, the contents of `BEGIN RSA PUBLIC KEY`.
    pub fn from_pkcs1_der(der: &[u8]) -> Result<Self, Error> {
        let key = RsaPublicKeyRef::from_der(der);
        let key = key.map_err(|_| Error::Encoding("PKCS#1 RSA public key"))?;
        Self::from_components(key.modulus.as_bytes(), key.public_exponent.as_bytes())
    }

    /// Reads a `SubjectPublicKeyInfo`, the contents of `BEGIN PUBLIC KEY`.
    pub fn from_spki_der(der: &[u8]) -> Result<Self, Error> {
        Self::from_pkcs1_der(without_parameters(ALGORITHM.unwrap_spki(der)?)?)
    }

    /// Writes a PKCS#1 `RSAPublicKey`.
    pub fn to_pkcs1_der(&self) -> Vec<u8> {
        to_der(&[integer(&self.modulus()), integer(&self.e.to_be_bytes())])
    }

    /// Writes a `SubjectPublicKeyInfo`.
    pub fn to_spki_der(&self) -> Vec<u8> {
        ALGORITHM.wrap_spki(AnyRef::NULL, &self.to_pkcs1_der())
    }

    /// The modulus, big-endian.
    pub fn modulus(&self) -> Vec<u8> {
        minimal_bytes(self.n.value())
    }

    /// The public exponent.
    pub fn exponent(&self) -> u64 {
        self.e
    }

    /// The length of the modulus in bits.
    pub fn bits(&self) -> usize {
        self.n.bits()
    }

    /// The length in bytes of the modulus, and so of every signature and ciphertext.
    pub fn modulus_len(&self) -> usize {
        self.n.byte_len()
    }

    /// Reads a signature or ciphertext: as long as the modulus, and below it.
    pub(super) fn read_block(&self, block: &[u8], otherwise: Error) -> Result<Natural, Error> {
        if block.len() != self.modulus_len() {
            return Err(otherwise);
        }
        read_below(block, self.n.value(), otherwise)
    }

    /// RSAEP and RSAVP1. The input may be secret.
    pub(super) fn apply(&self, input: &[u64]) -> Natural {
        self.n.pow_vartime(input, self.e)
    }
}

impl PartialEq for PublicKey {
    fn eq(&self, other: &Self) -> bool {
        self.e == other.e && self.n.value()[..] == other.n.value()[..]
    }
}

impl Eq for PublicKey {}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("PublicKey"))
            .field("bits", &self.bits())
            .field("exponent", &self.e)
            .finish_non_exhaustive()
    }
}

/// RFC 3279 asks for NULL parameters. Some encoders leave them out, which means the same.
pub(super) fn without_parameters<'a>(
    (parameters, key): (Option<AnyRef<'_>>, &'a [u8]),
) -> Result<&'a [u8], Error> {
    match parameters {
        Some(any) if !any.is_null() => Err(Error::InvalidKey("RSA takes no parameters")),
        _ => Ok(key),
    }
}
