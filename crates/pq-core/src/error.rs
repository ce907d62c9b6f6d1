//! Why an operation was refused.

use pk_common::RandomError;

/// Why an operation was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A key, a ciphertext or a signature has the wrong length for its parameter set.
    #[error("the {what} has {found} bytes instead of {expected}")]
    Length {
        /// What was read.
        what: &'static str,
        /// Its length.
        found: usize,
        /// The length that the parameter set gives it.
        expected: usize,
    },
    /// An ML-KEM public key fails the modulus check (FIPS 203, 7.2).
    #[error("a coefficient of the public key is not below the modulus")]
    CoefficientOutOfRange,
    /// An expanded ML-DSA key is not one that key generation could have made.
    #[error("the parts of the expanded key do not belong together")]
    KeyMismatch,
    /// The signature's hints are not in their one encoding, or its response is too large.
    #[error("the signature is malformed")]
    SignatureEncoding,
    /// The signature is not this key's signature on this message.
    #[error("the signature does not verify")]
    BadSignature,
    /// Every attempt to sign was rejected, which a sound key meets less than once in 2^256.
    #[error("every attempt to sign was rejected")]
    AttemptsExhausted,
    /// The source of randomness failed.
    #[error("the source of randomness failed")]
    Random,
}

impl From<RandomError> for Error {
    fn from(_: RandomError) -> Self {
        Self::Random
    }
}

pub(crate) fn check_length(what: &'static str, bytes: &[u8], expected: usize) -> Result<(), Error> {
    match bytes.len() {
        found if found == expected => Ok(()),
        found => Err(Error::Length {
            what,
            found,
            expected,
        }),
    }
}
