//! The trait through which the cores hash.

use core::fmt;
use core::ops::Deref;

use zeroize::Zeroize;

/// A hash function. With the `std` feature, `SHA1` to `SHA512` are ready to use.
pub trait Hash: Sync {
    /// Which function this is.
    fn algorithm(&self) -> HashAlgorithm;

    /// Hashes the concatenation of `parts`.
    fn digest(&self, parts: &[&[u8]]) -> Digest;

    /// HMAC (RFC 2104) of the concatenation of `parts`.
    fn hmac(&self, key: &[u8], parts: &[&[u8]]) -> Digest;

    /// `first = HMAC(key, value)` and `HMAC(key, first || rest)`, the step that HMAC_DRBG repeats.
    /// An implementation can save work by preparing the key once.
    #[doc(hidden)]
    fn hmac_twice(&self, key: &[u8], value: &[u8], rest: [&[u8]; 4]) -> (Digest, Digest) {
        let first = self.hmac(key, &[value]);
        let second = self.hmac(key, &[&first, rest[0], rest[1], rest[2], rest[3]]);
        (first, second)
    }
}

/// The hash functions that signatures can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum HashAlgorithm {
    /// SHA-1, which has practical collisions.
    Sha1,
    /// SHA-224.
    Sha224,
    /// SHA-256.
    Sha256,
    /// SHA-384.
    Sha384,
    /// SHA-512.
    Sha512,
}

impl HashAlgorithm {
    /// The length of a digest in bytes.
    pub const fn output_len(self) -> usize {
        match self {
            Self::Sha1 => 20,
            Self::Sha224 => 28,
            Self::Sha256 => 32,
            Self::Sha384 => 48,
            Self::Sha512 => 64,
        }
    }
}

/// The output of a [`Hash`]. It may be a secret, so it is wiped on drop and hidden from `Debug`.
#[derive(Clone)]
pub struct Digest {
    bytes: [u8; Self::MAX_LEN],
    len: usize,
}

impl Digest {
    /// The longest digest in bytes.
    pub const MAX_LEN: usize = 64;

    /// Wraps the output of a hash function.
    ///
    /// # Panics
    /// If `output` is longer than [`Self::MAX_LEN`].
    pub fn new(output: &[u8]) -> Self {
        let mut bytes = [0; Self::MAX_LEN];
        bytes[..output.len()].copy_from_slice(output);
        Self {
            bytes,
            len: output.len(),
        }
    }
}

impl Deref for Digest {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

impl AsRef<[u8]> for Digest {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Drop for Digest {
    fn drop(&mut self) {
        self.bytes[..self.len].zeroize();
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Digest({} bytes)", self.len)
    }
}
