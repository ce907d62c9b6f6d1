//! RSASSA-PKCS1-v1_5 and RSASSA-PSS (RFC 8017, sections 8 and 9).

use alloc::vec;
use alloc::vec::Vec;

use limbs::bignum::Natural;

use super::{PKCS1_OVERHEAD, PrivateKey, PublicKey, apply_mask};
use crate::encoding::publish;
use crate::{Error, Hash, HashAlgorithm, Random};

const PSS_TRAILER: u8 = 0xbc;

/// How many signatures are in progress at once.
const BATCH: usize = 8;

/// How a digest is laid out in a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Padding {
    /// PKCS#1 v1.5, which is deterministic.
    Pkcs1,
    /// PSS as in TLS: MGF1 with the message's hash function, and a salt as long as the digest.
    Pss,
    /// PSS with a salt of this many bytes.
    PssWithSaltLen(usize),
}

impl PrivateKey {
    /// Signs `message`. `rng` gives the blinding, and the salt of PSS.
    pub fn sign(
        &self,
        padding: Padding,
        hash: &dyn Hash,
        message: &[u8],
        rng: &mut dyn Random,
    ) -> Result<Vec<u8>, Error> {
        self.sign_digest(padding, hash, &hash.digest(&[message]), rng)
    }

    /// Signs a message that has already been hashed with `hash`.
    pub fn sign_digest(
        &self,
        padding: Padding,
        hash: &dyn Hash,
        digest: &[u8],
        rng: &mut dyn Random,
    ) -> Result<Vec<u8>, Error> {
        let block = self.public.encode(padding, hash, digest, rng)?;
        self.sign_block(&block, rng)
    }

    /// Signs several digests as [`Self::sign_digest`] does, with a result for each.
    ///
    /// With AVX-512 and a key of up to 2048 bits (3072 without IFMA), four signatures run side by
    /// side in vector lanes, so give a multiple of four. A bad digest does not affect the others.
    ///
    /// ```
    /// use rsa_core::{OsRandom, Padding, PrivateKey, SHA256};
    ///
    /// let key = PrivateKey::generate(2048, &mut OsRandom)?;
    /// let digests = [0, 1, 2, 3, 4, 5, 6, 7].map(|message| SHA256.digest(&[&[message]]));
    /// let signatures = key.sign_digest_batch(Padding::Pss, SHA256, &digests, &mut OsRandom);
    /// for (digest, signature) in digests.iter().zip(signatures) {
    ///     key.public_key().verify_digest(Padding::Pss, SHA256, digest, &signature?)?;
    /// }
    /// # Ok::<(), rsa_core::Error>(())
    /// ```
    pub fn sign_digest_batch(
        &self,
        padding: Padding,
        hash: &dyn Hash,
        digests: &[impl AsRef<[u8]>],
        rng: &mut dyn Random,
    ) -> Vec<Result<Vec<u8>, Error>> {
        let mut signatures = Vec::with_capacity(digests.len());
        for digests in digests.chunks(BATCH) {
            let blocks = digests.iter().map(|digest| {
                let block = self.public.encode(padding, hash, digest.as_ref(), rng)?;
                Ok(Natural::from_be_bytes(&block))
            });
            let outputs = self.apply_each(blocks.collect(), rng);
            signatures.extend(outputs.into_iter().map(|output| output.map(publish)));
        }
        signatures
    }

    /// Signs `bytes` with PKCS#1 v1.5 padding and no `DigestInfo`, as TLS 1.0 and 1.1 do.
    pub fn sign_pkcs1_raw(&self, bytes: &[u8], rng: &mut dyn Random) -> Result<Vec<u8>, Error> {
        self.sign_block(&self.public.encode_pkcs1(bytes)?, rng)
    }

    fn sign_block(&self, block: &[u8], rng: &mut dyn Random) -> Result<Vec<u8>, Error> {
        self.apply(Natural::from_be_bytes(block), rng).map(publish)
    }
}

impl PublicKey {
    /// Checks a signature of `message`.
    pub fn verify(
        &self,
        padding: Padding,
        hash: &dyn Hash,
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), Error> {
        self.verify_digest(padding, hash, &hash.digest(&[message]), signature)
    }

    /// Checks a signature of a message that has already been hashed with `hash`.
    pub fn verify_digest(
        &self,
        padding: Padding,
        hash: &dyn Hash,
        digest: &[u8],
        signature: &[u8],
    ) -> Result<(), Error> {
        match Layout::new(padding, hash, digest)? {
            Layout::Pkcs1(digest_info) => self.verify_pkcs1_raw(&digest_info, signature),
            Layout::Pss(pss) => {
                let valid = pss.matches(&mut self.recover(signature)?, self.bits());
                valid.then_some(()).ok_or(Error::InvalidSignature)
            }
        }
    }

    /// Checks a signature from [`PrivateKey::sign_pkcs1_raw`].
    pub fn verify_pkcs1_raw(&self, bytes: &[u8], signature: &[u8]) -> Result<(), Error> {
        // Comparing whole blocks leaves no parser for a forgery to slip through.
        let valid = self.encode_pkcs1(bytes) == Ok(self.recover(signature)?);
        valid.then_some(()).ok_or(Error::InvalidSignature)
    }

    fn recover(&self, signature: &[u8]) -> Result<Vec<u8>, Error> {
        let block = self.apply(&self.read_block(signature, Error::InvalidSignature)?);
        Ok(publish(block.to_be_bytes(self.modulus_len())))
    }

    fn encode(
        &self,
        padding: Padding,
        hash: &dyn Hash,
        digest: &[u8],
        rng: &mut dyn Random,
    ) -> Result<Vec<u8>, Error> {
        match Layout::new(padding, hash, digest)? {
            Layout::Pkcs1(digest_info) => self.encode_pkcs1(&digest_info),
            Layout::Pss(pss) => pss.encode(self.bits(), rng),
        }
    }

    fn encode_pkcs1(&self, payload: &[u8]) -> Result<Vec<u8>, Error> {
        if payload.len() > self.modulus_len() - PKCS1_OVERHEAD {
            return Err(Error::MessageTooLong);
        }
        let filler = vec![0xff; self.modulus_len() - payload.len() - 3];
        Ok([&[0, 1], &filler[..], &[0], payload].concat())
    }
}

enum Layout<'a> {
    Pkcs1(Vec<u8>),
    Pss(Pss<'a>),
}

impl<'a> Layout<'a> {
    fn new(padding: Padding, hash: &'a dyn Hash, digest: &'a [u8]) -> Result<Self, Error> {
        if digest.len() != hash.algorithm().output_len() {
            return Err(Error::DigestLength);
        }
        let salt_len = match padding {
            Padding::Pkcs1 => return digest_info(hash.algorithm(), digest).map(Self::Pkcs1),
            Padding::Pss => digest.len(),
            Padding::PssWithSaltLen(len) => len,
        };
        Ok(Self::Pss(Pss {
            hash,
            digest,
            salt_len,
        }))
    }
}

/// `SEQUENCE { SEQUENCE { algorithm, NULL }, OCTET STRING digest }`.
fn digest_info(algorithm: HashAlgorithm, digest: &[u8]) -> Result<Vec<u8>, Error> {
    let sha2 = |last| [0x60, 0x86, 0x48, 0x01, 0x65, 0x03, 0x04, 0x02, last];
    let oid: &[u8] = match algorithm {
        HashAlgorithm::Sha1 => &[0x2b, 0x0e, 0x03, 0x02, 0x1a],
        HashAlgorithm::Sha224 => &sha2(4),
        HashAlgorithm::Sha256 => &sha2(1),
        HashAlgorithm::Sha384 => &sha2(2),
        HashAlgorithm::Sha512 => &sha2(3),
        _ => return Err(Error::WrongHash("SHA-1 or SHA-2")),
    };
    let (oid_len, digest_len) = (oid.len() as u8, digest.len() as u8);
    let header = [
        0x30,
        oid_len + digest_len + 8,
        0x30,
        oid_len + 4,
        6,
        oid_len,
    ];
    Ok([&header, oid, &[5, 0, 4, digest_len], digest].concat())
}

/// EMSA-PSS: `mask(zeros, 1, salt)`, `hash(digest, salt)` and a trailer, one bit under the modulus.
struct Pss<'a> {
    hash: &'a dyn Hash,
    digest: &'a [u8],
    salt_len: usize,
}

impl Pss<'_> {
    fn encode(&self, modulus_bits: usize, rng: &mut dyn Random) -> Result<Vec<u8>, Error> {
        let (len, top_bits) = Self::shape(modulus_bits);
        let zeros = self.zeros(len).ok_or(Error::MessageTooLong)?;
        let mut data = vec![0; zeros + 1 + self.salt_len];
        data[zeros] = 1;
        rng.fill(&mut data[zeros + 1..])?;
        let seal = self.seal(&data[zeros + 1..]);
        apply_mask(self.hash, &seal, &mut data);
        data[0] &= top_bits;
        Ok([&data, &seal[..], &[PSS_TRAILER]].concat())
    }

    fn matches(&self, block: &mut [u8], modulus_bits: usize) -> bool {
        let (len, top_bits) = Self::shape(modulus_bits);
        let Some(zeros) = self.zeros(len) else {
            return false;
        };
        let (excess, encoded) = block.split_at_mut(block.len() - len);
        let (data, rest) = encoded.split_at_mut(zeros + 1 + self.salt_len);
        let (seal, trailer) = rest.split_at(self.digest.len());
        let all_zero = |bytes: &[u8]| bytes.iter().all(|&byte| byte == 0);
        if !all_zero(excess) || data[0] & !top_bits != 0 || trailer != [PSS_TRAILER] {
            return false;
        }
        apply_mask(self.hash, seal, data);
        data[0] &= top_bits;
        all_zero(&data[..zeros]) && data[zeros] == 1 && *self.seal(&data[zeros + 1..]) == *seal
    }

    fn seal(&self, salt: &[u8]) -> crate::Digest {
        self.hash.digest(&[&[0; 8], self.digest, salt])
    }

    /// The length of the encoding, and the bits that its first byte may use.
    fn shape(modulus_bits: usize) -> (usize, u8) {
        let bits = modulus_bits - 1;
        (bits.div_ceil(8), 0xff >> (bits.wrapping_neg() % 8))
    }

    fn zeros(&self, len: usize) -> Option<usize> {
        (len.checked_sub(self.digest.len() + 2)?).checked_sub(self.salt_len)
    }
}
