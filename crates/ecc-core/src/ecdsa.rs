//! ECDSA (FIPS 186-5, section 6).

use alloc::vec;
use alloc::vec::Vec;

use limbs::modulus::{Modulus, Words};
use limbs::registers::Scrub;
use limbs::{ct, words};
use pk_common::nonce::NonceGenerator;
use pk_common::{Hash, Random, signature_der};
use zeroize::Zeroizing;

use crate::group::MAX_BYTES;
use crate::scalar::{self, MAX_CANDIDATES, Secret};
use crate::{Domain, Error, PublicKey, SecretKey};

/// An ECDSA signature (r, s).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    r: Words,
    s: Words,
    scalar_len: usize,
}

impl Signature {
    /// Reads the form of TLS and X.509. It must be strict DER, with r and s in `[1, n)`.
    pub fn from_der(curve: impl Domain, der: &[u8]) -> Result<Self, Error> {
        let (r, s) = signature_der::decode(der).ok_or(Error::SignatureEncoding)?;
        Self::from_parts(curve.group().order(), r, s)
    }

    /// Reads `r || s`, each as wide as the group's order: the form of JOSE and PKCS#11.
    pub fn from_fixed(curve: impl Domain, bytes: &[u8]) -> Result<Self, Error> {
        let group = curve.group();
        if bytes.len() != 2 * group.scalar_len() {
            return Err(Error::SignatureEncoding);
        }
        let (r, s) = bytes.split_at(group.scalar_len());
        Self::from_parts(group.order(), r, s)
    }

    /// The form of TLS and X.509.
    pub fn to_der(&self) -> Vec<u8> {
        let fixed = self.to_fixed();
        let (r, s) = fixed.split_at(self.scalar_len);
        signature_der::encode(r, s)
    }

    /// `r || s`, each as wide as the group's order.
    pub fn to_fixed(&self) -> Vec<u8> {
        let mut bytes = vec![0; 2 * self.scalar_len];
        let (r, s) = bytes.split_at_mut(self.scalar_len);
        words::write_be_bytes(&self.r, r);
        words::write_be_bytes(&self.s, s);
        bytes
    }

    fn from_parts(order: &Modulus, r: &[u8], s: &[u8]) -> Result<Self, Error> {
        let part = |bytes| scalar::parse(order, bytes).ok_or(Error::SignatureEncoding);
        Ok(Self {
            r: *part(r)?,
            s: *part(s)?,
            scalar_len: order.bits().div_ceil(8),
        })
    }
}

impl<C: Domain> SecretKey<C> {
    /// Signs `message`. The nonce is hedged: RFC 6979 with fresh randomness added, so that neither
    /// a weak generator nor a fault in a repeated signature gives away the key.
    pub fn sign(
        &self,
        hash: &dyn Hash,
        message: &[u8],
        rng: &mut dyn Random,
    ) -> Result<Signature, Error> {
        self.sign_digest(hash, &hash.digest(&[message]), rng)
    }

    /// Like [`Self::sign`], for a message that is already hashed. `hash` derives the nonce.
    pub fn sign_digest(
        &self,
        hash: &dyn Hash,
        digest: &[u8],
        rng: &mut dyn Random,
    ) -> Result<Signature, Error> {
        let mut hedge = Zeroizing::new([0; 32]);
        rng.fill(&mut *hedge)?;
        self.sign_with_derived_nonce(hash, digest, &*hedge)
    }

    /// Signs by plain RFC 6979: the same key and message always give the same signature.
    pub fn sign_deterministic(&self, hash: &dyn Hash, message: &[u8]) -> Result<Signature, Error> {
        self.sign_with_derived_nonce(hash, &hash.digest(&[message]), &[])
    }

    /// For known-answer tests only: a nonce that is known or used twice gives away the key.
    #[doc(hidden)]
    pub fn sign_digest_with_nonce(&self, digest: &[u8], nonce: &[u8]) -> Result<Signature, Error> {
        let order = self.public.curve.group().order();
        scalar::parse(order, nonce)
            .and_then(|nonce| self.sign_number(&scalar::from_digest(order, digest), &nonce))
            .ok_or(Error::ScalarOutOfRange)
    }

    fn sign_with_derived_nonce(
        &self,
        hash: &dyn Hash,
        digest: &[u8],
        hedge: &[u8],
    ) -> Result<Signature, Error> {
        let _scrub = Scrub;
        let group = self.public.curve.group();
        let number = scalar::from_digest(group.order(), digest);
        let mut buffer = Zeroizing::new([0; 2 * MAX_BYTES]);
        let (secret, message) = buffer[..2 * group.scalar_len()].split_at_mut(group.scalar_len());
        words::write_be_bytes(&*self.scalar, secret);
        words::write_be_bytes(&number, message);
        let mut nonces = NonceGenerator::new(hash, secret, message, hedge);
        let candidate = secret;
        (0..MAX_CANDIDATES)
            .find_map(|_| {
                nonces.next_candidate(candidate);
                self.sign_number(&number, &*scalar::candidate(group.order(), candidate)?)
            })
            .ok_or(Error::Random)
    }

    /// `None` if r or s is zero, which calls for another nonce.
    fn sign_number(&self, number: &Words, nonce: &Words) -> Option<Signature> {
        let group = self.public.curve.group();
        let order = group.order();
        let mut r = order.reduce(&group.multiply_base_x(nonce));
        let product = Secret::new(order.mul(&r, &self.scalar));
        let sum = Secret::new(order.add(number, &product));
        let mut s = order.divide(&sum, nonce);
        ct::declassify(&mut r);
        ct::declassify(&mut s);
        (r != Words::default() && s != Words::default()).then(|| Signature {
            r,
            s,
            scalar_len: group.scalar_len(),
        })
    }
}

impl<C: Domain> PublicKey<C> {
    /// Checks a signature on `message`.
    pub fn verify(
        &self,
        hash: &dyn Hash,
        message: &[u8],
        signature: &Signature,
    ) -> Result<(), Error> {
        self.verify_digest(&hash.digest(&[message]), signature)
    }

    /// Checks a signature on a message that the caller has hashed. A digest longer than the
    /// group's order is cut to its leftmost bits.
    pub fn verify_digest(&self, digest: &[u8], signature: &Signature) -> Result<(), Error> {
        let group = self.curve.group();
        let order = group.order();
        let Signature { r, s, .. } = signature;
        // The signature may have been read for a larger curve.
        if !(order.is_nonzero_residue(r) & order.is_nonzero_residue(s)).declassify() {
            return Err(Error::BadSignature);
        }
        let montgomery_inverse = order.divide(order.r(), s);
        let u1 = order.montgomery_mul(&scalar::from_digest(order, digest), &montgomery_inverse);
        let u2 = order.montgomery_mul(r, &montgomery_inverse);
        let valid = group.combination_has_x_vartime(&u1, &u2, &self.point, r);
        valid.then_some(()).ok_or(Error::BadSignature)
    }
}
