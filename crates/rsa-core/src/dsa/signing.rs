//! DSA signatures (FIPS 186-4, 4.6 and 4.7) with the nonces of RFC 6979.

use alloc::vec;
use alloc::vec::Vec;

use limbs::bignum::{Modulus, Natural};
use limbs::registers::Scrub;
use limbs::words;
use pk_common::nonce::NonceGenerator;
use pk_common::signature_der;
use zeroize::Zeroizing;

use super::{PrivateKey, PublicKey};
use crate::encoding::{publish, read_nonzero};
use crate::error::require;
use crate::random::MAX_DRAWS;
use crate::{Error, Hash, Random};

impl PrivateKey {
    /// Signs `message`. The nonce is that of RFC 6979 with fresh randomness mixed in, so it stays
    /// secret even if `rng` is weak.
    pub fn sign(
        &self,
        hash: &dyn Hash,
        message: &[u8],
        rng: &mut dyn Random,
    ) -> Result<Vec<u8>, Error> {
        self.sign_digest(hash, &hash.digest(&[message]), rng)
    }

    /// Signs a message that has already been hashed with `hash`.
    pub(crate) fn sign_digest(
        &self,
        hash: &dyn Hash,
        digest: &[u8],
        rng: &mut dyn Random,
    ) -> Result<Vec<u8>, Error> {
        if digest.len() != hash.algorithm().output_len() {
            return Err(Error::DigestLength);
        }
        let mut hedge = Zeroizing::new([0; 32]);
        rng.fill(&mut *hedge)?;
        self.sign_hedged(hash, digest, &*hedge)
    }

    /// Signs `message` by plain RFC 6979: the same input always gives the same signature.
    pub fn sign_deterministic(&self, hash: &dyn Hash, message: &[u8]) -> Result<Vec<u8>, Error> {
        self.sign_hedged(hash, &hash.digest(&[message]), &[])
    }

    fn sign_hedged(&self, hash: &dyn Hash, digest: &[u8], hedge: &[u8]) -> Result<Vec<u8>, Error> {
        let _scrub = Scrub;
        let q = self.public.parameters.q();
        let (z, len) = (digest_to_scalar(digest, q), q.byte_len());
        let mut nonces =
            NonceGenerator::new(hash, &self.x.to_be_bytes(len), &z.to_be_bytes(len), hedge);
        let mut candidate = Zeroizing::new(vec![0; len]);
        for _ in 0..MAX_DRAWS {
            nonces.next_candidate(&mut candidate);
            // A candidate that is out of range says nothing about the next.
            let Ok(k) = read_nonzero(&candidate, q.value(), Error::Random) else {
                continue;
            };
            let r = q.reduce(&self.public.parameters.g().pow(&k, q.bits()));
            let s = q.mul(
                &self.x.times(&r).wrapping_add(&z),
                &invert(&k, q, NOT_PRIME)?,
            );
            // Both are about to be published.
            if !(words::is_zero(&r) | words::is_zero(&s)).declassify() {
                let [r, s] = [r, s].map(|half| publish(half.to_be_bytes(len)));
                return Ok(signature_der::encode(&r, &s));
            }
        }
        Err(Error::Fault)
    }
}

impl PublicKey {
    /// Checks a signature of `message`.
    pub fn verify(&self, hash: &dyn Hash, message: &[u8], signature: &[u8]) -> Result<(), Error> {
        self.verify_digest(&hash.digest(&[message]), signature)
    }

    /// Checks a signature of a message that has already been hashed.
    pub(crate) fn verify_digest(&self, digest: &[u8], signature: &[u8]) -> Result<(), Error> {
        const INVALID: Error = Error::InvalidSignature;
        let (p, q, g) = (
            self.parameters.p(),
            self.parameters.q(),
            self.parameters.g(),
        );
        let (r, s) = signature_der::decode(signature).ok_or(INVALID)?;
        let r = read_nonzero(r, q.value(), INVALID)?;
        let w = invert(&read_nonzero(s, q.value(), INVALID)?, q, INVALID)?;
        let of_g = g.pow(&q.mul(&w, &digest_to_scalar(digest, q)), q.bits());
        let of_y = p.pow(&self.y, &q.mul(&w, &r), q.bits());
        require(words::equal(&q.reduce(&p.mul(&of_g, &of_y)), &r), INVALID)
    }
}

const NOT_PRIME: Error = Error::InvalidParameters("q is not prime");

/// The leftmost bits of the digest, modulo `q`, whose length is a whole number of bytes.
fn digest_to_scalar(digest: &[u8], q: &Modulus) -> Natural {
    q.reduce(&Natural::from_be_bytes(
        &digest[..digest.len().min(q.byte_len())],
    ))
}

/// `1 / value mod q`, which fails only if `q` is not prime.
fn invert(value: &[u64], q: &Modulus, otherwise: Error) -> Result<Natural, Error> {
    let inverse = q.invert_small(value);
    require(words::equal(&q.mul(&inverse, value), &[1]), otherwise)?;
    Ok(inverse)
}
