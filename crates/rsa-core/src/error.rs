//! What can go wrong.

use core::ops::RangeInclusive;

use limbs::ct::Mask;

use crate::RandomError;

/// Why an operation was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes are not the expected structure, which is named, in strict DER.
    #[error("not a DER-encoded {0}; check the format, and decode PEM first")]
    Encoding(&'static str),
    /// The key belongs to another algorithm than the one named.
    #[error("the key is for another algorithm than {0}")]
    WrongAlgorithm(&'static str),
    /// A modulus is too small or too large.
    #[error("a modulus of {bits} bits is not supported; use {min} to {max} bits")]
    #[non_exhaustive]
    UnsupportedSize {
        /// The size that was given.
        bits: usize,
        /// The smallest size supported.
        min: usize,
        /// The largest size supported.
        max: usize,
    },
    /// The numbers of a key do not make a usable key.
    #[error("invalid key: {0}")]
    InvalidKey(&'static str),
    /// The numbers of a Diffie-Hellman or DSA group do not make a usable group.
    #[error("invalid group parameters: {0}")]
    InvalidParameters(&'static str),
    /// The signature is malformed, or is not this key's signature of this message.
    #[error("the signature does not match the message and the key")]
    InvalidSignature,
    /// A digest is not as long as the output of the hash function that it was given with.
    #[error("the digest's length does not match the hash function")]
    DigestLength,
    /// The operation is defined for another hash function, which is named.
    #[error("this operation needs {0}")]
    WrongHash(&'static str),
    /// The message, digest or salt leaves no room for the padding.
    #[error("the input is too long for this key; use a larger key, or a shorter message or hash")]
    MessageTooLong,
    /// The ciphertext cannot be decrypted. The cause is withheld, since it would help an attacker.
    #[error("decryption failed: the ciphertext is damaged or was made for another key")]
    Decryption,
    /// A private operation gave a wrong result, which was withheld.
    #[error("the result failed its check: the key is corrupt or the hardware is faulty")]
    Fault,
    /// The source of randomness failed, or kept giving unusable values.
    #[error("the source of randomness failed")]
    Random,
}

impl From<RandomError> for Error {
    fn from(_: RandomError) -> Self {
        Self::Random
    }
}

/// Makes a secret condition public, as the success or failure of the whole call.
pub(crate) fn require(condition: Mask, otherwise: Error) -> Result<(), Error> {
    condition.declassify().then_some(()).ok_or(otherwise)
}

pub(crate) fn check_size(bits: usize, supported: RangeInclusive<usize>) -> Result<(), Error> {
    if supported.contains(&bits) {
        return Ok(());
    }
    let (min, max) = supported.into_inner();
    Err(Error::UnsupportedSize { bits, min, max })
}
