//! Why an operation was refused.

use pk_common::RandomError;

/// Why an operation was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes have the wrong length or first byte for a point on this curve.
    #[error("the public key has the wrong length or form for its curve")]
    PointEncoding,
    /// The point at infinity is nobody's public key.
    #[error("the public key is the point at infinity")]
    PointAtInfinity,
    /// A coordinate is not an element of the field.
    #[error("a coordinate of the public key is too large for the curve's field")]
    CoordinateOutOfRange,
    /// The coordinates do not satisfy the curve's equation.
    #[error("the public key is not a point on the curve")]
    PointNotOnCurve,
    /// The point has small order, or is otherwise outside the subgroup of prime order.
    #[error("the public key is outside the curve's subgroup of prime order")]
    PointNotInSubgroup,
    /// The private scalar is zero, or not below the group's order.
    #[error("the private key is zero or too large for its curve")]
    ScalarOutOfRange,
    /// The two keys are on different curves.
    #[error("the keys are on different curves")]
    CurveMismatch,
    /// A key file holds a public key that is not its private key's.
    #[error("the public key stored with the private key does not belong to it")]
    KeyMismatch,
    /// The DER of a key is malformed.
    #[error("the key is not well-formed {0} DER")]
    KeyEncoding(&'static str),
    /// The DER holds a key of another algorithm.
    #[error("the key is for another algorithm")]
    WrongAlgorithm,
    /// The key names no curve, names an unknown one, or spells out its parameters.
    #[error("the key does not name a supported curve (explicit parameters are not accepted)")]
    UnsupportedCurve,
    /// The signature is not strict DER, has the wrong length, or has a part out of range.
    #[error("the signature is malformed")]
    SignatureEncoding,
    /// The signature is not this key's signature on this message.
    #[error("the signature does not verify")]
    BadSignature,
    /// The parameters of a generic curve fail validation.
    #[error("invalid curve parameters: {0}")]
    InvalidParameters(&'static str),
    /// The source of randomness failed, or never gave a usable value.
    #[error("the source of randomness failed")]
    Random,
}

impl From<RandomError> for Error {
    fn from(_: RandomError) -> Self {
        Self::Random
    }
}
