//! RSAES-OAEP and RSAES-PKCS1-v1_5 (RFC 8017, section 7).
//!
//! Whether a ciphertext's padding is right is a secret: enough answers decrypt any message
//! (Bleichenbacher; Manger). The checks below only accumulate masks.

use alloc::vec;
use alloc::vec::Vec;

use limbs::bignum::Natural;
use limbs::ct::{self, Mask};
use limbs::registers::Scrub;
use zeroize::Zeroizing;

use super::{PKCS1_OVERHEAD, PrivateKey, PublicKey, apply_mask};
use crate::encoding::publish;
use crate::error::require;
use crate::random::MAX_DRAWS;
use crate::{Error, Hash, HashAlgorithm, Random};

type Secret = Zeroizing<Vec<u8>>;

impl PublicKey {
    /// Encrypts with OAEP, using `hash` for the label and for MGF1. The label is usually empty.
    ///
    /// The message may be as long as the modulus, less two digests and two bytes.
    ///
    /// ```
    /// use rsa_core::{OsRandom, PrivateKey, SHA256};
    ///
    /// let key = PrivateKey::generate(2048, &mut OsRandom)?;
    /// let ciphertext = key.public_key().encrypt_oaep(SHA256, b"", b"secret", &mut OsRandom)?;
    /// assert_eq!(*key.decrypt_oaep(SHA256, b"", &ciphertext, &mut OsRandom)?, b"secret");
    /// # Ok::<(), rsa_core::Error>(())
    /// ```
    pub fn encrypt_oaep(
        &self,
        hash: &dyn Hash,
        label: &[u8],
        message: &[u8],
        rng: &mut dyn Random,
    ) -> Result<Vec<u8>, Error> {
        let _scrub = Scrub;
        let label = hash.digest(&[label]);
        let mut block = self.block_ending_in(message, 1, 2 * label.len() + 2)?;
        let (seed, data) = block[1..].split_at_mut(label.len());
        data[..label.len()].copy_from_slice(&label);
        rng.fill(seed)?;
        apply_mask(hash, seed, data);
        apply_mask(hash, data, seed);
        Ok(self.encrypt_block(&block))
    }

    /// Encrypts with PKCS#1 v1.5 padding, for old protocols. New ones should use OAEP.
    ///
    /// The message may be as long as the modulus, less 11 bytes.
    pub fn encrypt_pkcs1(&self, message: &[u8], rng: &mut dyn Random) -> Result<Vec<u8>, Error> {
        let _scrub = Scrub;
        let mut block = self.block_ending_in(message, 0, PKCS1_OVERHEAD)?;
        block[1] = 2;
        fill_nonzero(&mut block[2..self.modulus_len() - message.len() - 1], rng)?;
        Ok(self.encrypt_block(&block))
    }

    /// Zeros, `separator` and `message`, if that leaves `overhead` bytes before the message.
    fn block_ending_in(
        &self,
        message: &[u8],
        separator: u8,
        overhead: usize,
    ) -> Result<Secret, Error> {
        let start = self.modulus_len().checked_sub(message.len());
        let start = (start.filter(|&start| start >= overhead)).ok_or(Error::MessageTooLong)?;
        let mut block = Zeroizing::new(vec![0; self.modulus_len()]);
        block[start - 1] = separator;
        block[start..].copy_from_slice(message);
        Ok(block)
    }

    fn encrypt_block(&self, block: &[u8]) -> Vec<u8> {
        let ciphertext = self.apply(&Natural::from_be_bytes(block));
        publish(ciphertext.to_be_bytes(self.modulus_len()))
    }
}

impl PrivateKey {
    /// Decrypts the result of [`PublicKey::encrypt_oaep`].
    pub fn decrypt_oaep(
        &self,
        hash: &dyn Hash,
        label: &[u8],
        ciphertext: &[u8],
        rng: &mut dyn Random,
    ) -> Result<Zeroizing<Vec<u8>>, Error> {
        let _scrub = Scrub;
        let label = hash.digest(&[label]);
        if self.public.modulus_len() < 2 * label.len() + 2 {
            return Err(Error::Decryption);
        }
        let mut block = self.decrypt_block(ciphertext, rng)?;
        let starts_with_zero = byte_is(block[0], 0);
        let (seed, data) = block[1..].split_at_mut(label.len());
        apply_mask(hash, data, seed);
        apply_mask(hash, seed, data);
        let (found_label, rest) = data.split_at(label.len());
        let (separator, _) = find_first(rest, |byte| byte_is(byte, 1));
        let (first_nonzero, found) = find_first(rest, |byte| !byte_is(byte, 0));
        let well_formed = starts_with_zero & found & Mask::equal(separator, first_nonzero);
        // With every check folded into one verdict, branching may resume.
        require(
            well_formed & Mask::bytes_equal(found_label, &label),
            Error::Decryption,
        )?;
        Ok(reveal_from(rest, separator.wrapping_add(1)))
    }

    /// Decrypts the result of [`PublicKey::encrypt_pkcs1`], with implicit rejection.
    ///
    /// **Bad padding is not an error.** It gives a message derived from the key and the ciphertext,
    /// which an attacker cannot tell from a real one, so the protocol must authenticate the result.
    /// The derivation is that of draft-irtf-cfrg-rsa-guidance, and `sha256` must be SHA-256.
    ///
    /// ```
    /// use rsa_core::{OsRandom, PrivateKey, SHA256};
    ///
    /// let key = PrivateKey::generate(2048, &mut OsRandom)?;
    /// let mut ciphertext = key.public_key().encrypt_pkcs1(b"secret", &mut OsRandom)?;
    /// assert_eq!(*key.decrypt_pkcs1(&ciphertext, SHA256, &mut OsRandom)?, b"secret");
    /// ciphertext[100] ^= 1;
    /// assert_ne!(*key.decrypt_pkcs1(&ciphertext, SHA256, &mut OsRandom)?, b"secret");
    /// # Ok::<(), rsa_core::Error>(())
    /// ```
    pub fn decrypt_pkcs1(
        &self,
        ciphertext: &[u8],
        sha256: &dyn Hash,
        rng: &mut dyn Random,
    ) -> Result<Zeroizing<Vec<u8>>, Error> {
        let _scrub = Scrub;
        if sha256.algorithm() != HashAlgorithm::Sha256 {
            return Err(Error::WrongHash("SHA-256"));
        }
        let block = self.decrypt_block(ciphertext, rng)?;
        let (mut output, synthetic_start) = self.synthetic_message(ciphertext, sha256);
        let (start, valid) = find_pkcs1_message(&block);
        assign_bytes(valid, &mut output, &block);
        // The length is about to be returned, and is as likely to be the synthetic one.
        Ok(reveal_from(&output, valid.select(start, synthetic_start)))
    }

    /// Decrypts a PKCS#1 v1.5 message of known length, such as a TLS premaster secret.
    ///
    /// Fill `fallback_and_output` with random bytes first. They are replaced if the padding and the
    /// length are right and kept if not, and nothing tells which (RFC 5246, 7.4.7.1). An error
    /// depends only on public facts, such as the length of the ciphertext.
    ///
    /// ```
    /// use rsa_core::{OsRandom, PrivateKey, Random};
    ///
    /// let key = PrivateKey::generate(2048, &mut OsRandom)?;
    /// let ciphertext = key.public_key().encrypt_pkcs1(&[7; 48], &mut OsRandom)?;
    /// let mut premaster = [0; 48];
    /// OsRandom.fill(&mut premaster)?;
    /// key.decrypt_pkcs1_exact(&ciphertext, &mut premaster, &mut OsRandom)?;
    /// assert_eq!(premaster, [7; 48]);
    /// # Ok::<(), rsa_core::Error>(())
    /// ```
    pub fn decrypt_pkcs1_exact(
        &self,
        ciphertext: &[u8],
        fallback_and_output: &mut [u8],
        rng: &mut dyn Random,
    ) -> Result<(), Error> {
        let _scrub = Scrub;
        if fallback_and_output.len() > self.public.modulus_len() - PKCS1_OVERHEAD {
            return Err(Error::MessageTooLong);
        }
        let block = self.decrypt_block(ciphertext, rng)?;
        let expected_start = block.len() - fallback_and_output.len();
        let (start, valid) = find_pkcs1_message(&block);
        let valid = valid & Mask::equal(start, expected_start as u64);
        assign_bytes(valid, fallback_and_output, &block[expected_start..]);
        Ok(())
    }

    fn decrypt_block(&self, ciphertext: &[u8], rng: &mut dyn Random) -> Result<Secret, Error> {
        self.apply(self.public.read_block(ciphertext, Error::Decryption)?, rng)
    }

    /// The block that stands in for a badly padded one, and where its message starts.
    fn synthetic_message(&self, ciphertext: &[u8], sha256: &dyn Hash) -> (Secret, u64) {
        const LENGTH_CANDIDATES: usize = 128;
        let len = self.public.modulus_len();
        let key = sha256.hmac(&sha256.digest(&[&self.d.to_be_bytes(len)]), &[ciphertext]);
        let expand = |label: &[u8], len: usize| {
            let mut output = Zeroizing::new(vec![0; len]);
            let bits = (8 * len as u16).to_be_bytes();
            for (counter, chunk) in (0u16..).zip(output.chunks_mut(key.len())) {
                let block = sha256.hmac(&key, &[&counter.to_be_bytes(), label, &bits]);
                chunk.copy_from_slice(&block[..chunk.len()]);
            }
            output
        };
        let bound = (len - PKCS1_OVERHEAD + 1) as u64;
        let candidates = expand(b"length", 2 * LENGTH_CANDIDATES);
        let message_len = candidates.as_chunks().0.iter().fold(0, |chosen, &pair| {
            let candidate = u64::from(u16::from_be_bytes(pair)) & u64::MAX >> bound.leading_zeros();
            Mask::less(candidate, bound).select(candidate, chosen)
        });
        (
            expand(b"message", len),
            (len as u64).wrapping_sub(message_len),
        )
    }
}

/// Where the message starts in `0, 2, eight or more nonzero bytes, 0, message`, if it is that.
fn find_pkcs1_message(block: &[u8]) -> (u64, Mask) {
    let (filler_len, found) = find_first(&block[2..], |byte| byte_is(byte, 0));
    let start = filler_len.wrapping_add(3);
    let header = byte_is(block[0], 0) & byte_is(block[1], 2);
    (
        start,
        header & found & !Mask::less(start, PKCS1_OVERHEAD as u64),
    )
}

/// The position of the first byte that is `wanted`, or else the length, and whether there is one.
fn find_first(bytes: &[u8], wanted: impl Fn(u8) -> Mask) -> (u64, Mask) {
    let len = bytes.len() as u64;
    let position = (bytes.iter().enumerate().rev()).fold(len, |position, (i, &byte)| {
        wanted(byte).select(i as u64, position)
    });
    (position, !Mask::equal(position, len))
}

/// The end of `block`, whose length becomes public.
fn reveal_from(block: &[u8], mut start: u64) -> Secret {
    ct::declassify(&mut start);
    block[start as usize..].to_vec().into()
}

fn byte_is(byte: u8, expected: u8) -> Mask {
    Mask::equal(byte.into(), expected.into())
}

fn assign_bytes(condition: Mask, target: &mut [u8], source: &[u8]) {
    for (target, &source) in target.iter_mut().zip(source) {
        *target = condition.select(source.into(), (*target).into()) as u8;
    }
}

fn fill_nonzero(bytes: &mut [u8], rng: &mut dyn Random) -> Result<(), Error> {
    let mut drawn = Zeroizing::new(vec![0; bytes.len()]);
    for _ in 0..MAX_DRAWS {
        rng.fill(&mut drawn)?;
        for (byte, &drawn) in bytes.iter_mut().zip(drawn.iter()) {
            *byte = byte_is(*byte, 0).select(drawn.into(), (*byte).into()) as u8;
        }
        // The number of draws is independent of the bytes that they end with.
        if !find_first(bytes, |byte| byte_is(byte, 0)).1.declassify() {
            return Ok(());
        }
    }
    Err(Error::Random)
}
