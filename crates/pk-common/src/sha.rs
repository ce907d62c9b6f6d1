//! SHA-1 and SHA-2 from ring, with SHA-224, which ring lacks, from RustCrypto.

use ::hmac::{Hmac, KeyInit as _, Mac as _};
use ring::hmac;
use sha2::Digest as _;

use crate::{Digest, Hash, HashAlgorithm};

/// SHA-1, for old protocols only.
pub static SHA1: &dyn Hash = &RingHash(HashAlgorithm::Sha1, &hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY);
/// SHA-224.
pub static SHA224: &dyn Hash = &Sha224;
/// SHA-256.
pub static SHA256: &dyn Hash = &RingHash(HashAlgorithm::Sha256, &hmac::HMAC_SHA256);
/// SHA-384.
pub static SHA384: &dyn Hash = &RingHash(HashAlgorithm::Sha384, &hmac::HMAC_SHA384);
/// SHA-512.
pub static SHA512: &dyn Hash = &RingHash(HashAlgorithm::Sha512, &hmac::HMAC_SHA512);

struct RingHash(HashAlgorithm, &'static hmac::Algorithm);

impl Hash for RingHash {
    fn algorithm(&self) -> HashAlgorithm {
        self.0
    }

    fn digest(&self, parts: &[&[u8]]) -> Digest {
        let mut context = ring::digest::Context::new(self.1.digest_algorithm());
        parts.iter().for_each(|part| context.update(part));
        Digest::new(context.finish().as_ref())
    }

    fn hmac(&self, key: &[u8], parts: &[&[u8]]) -> Digest {
        tag(&hmac::Key::new(*self.1, key), &[], parts)
    }

    fn hmac_twice(&self, key: &[u8], value: &[u8], rest: [&[u8]; 4]) -> (Digest, Digest) {
        let key = hmac::Key::new(*self.1, key);
        let first = tag(&key, value, &[]);
        let second = tag(&key, &first, &rest);
        (first, second)
    }
}

fn tag(key: &hmac::Key, first: &[u8], rest: &[&[u8]]) -> Digest {
    let mut context = hmac::Context::with_key(key);
    for part in [first].iter().chain(rest).filter(|part| !part.is_empty()) {
        context.update(part);
    }
    Digest::new(context.sign().as_ref())
}

struct Sha224;

impl Hash for Sha224 {
    fn algorithm(&self) -> HashAlgorithm {
        HashAlgorithm::Sha224
    }

    fn digest(&self, parts: &[&[u8]]) -> Digest {
        let mut context = sha2::Sha224::new();
        parts.iter().for_each(|part| context.update(part));
        Digest::new(&context.finalize())
    }

    fn hmac(&self, key: &[u8], parts: &[&[u8]]) -> Digest {
        let mut context = <Hmac<sha2::Sha224>>::new_from_slice(key).expect("HMAC takes any key");
        parts.iter().for_each(|part| context.update(part));
        Digest::new(&context.finalize().into_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hmac_gives_the_answers_of_rfc_2202_and_rfc_4231() {
        for (hash, prefix) in [
            (SHA1, "effcdf6ae5eb2fa2d27416d5f184df9c"),
            (SHA224, "a30e01098bc6dbbf45690f3a7e9e6d0f"),
            (SHA256, "5bdcc146bf60754e6a042426089575c7"),
            (SHA384, "af45d2e376484031617f78d2b58a6b1b"),
            (SHA512, "164b7a7bfcf819e2e395fbe73b56e0a3"),
        ] {
            let tag = hash.hmac(b"Jefe", &[b"what do ya want ", b"for nothing?"]);
            assert_eq!(tag.len(), hash.algorithm().output_len());
            assert_eq!(hex::encode(&tag[..16]), prefix);
        }
    }
}
