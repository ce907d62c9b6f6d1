//! Keys of every type that a certificate can hold, behind one interface.
//!
//! ```
//! use tls_suites::catalogue::KeyType;
//! use tls_suites::keys::{Padding, PrivateKey, SHA256};
//!
//! let key = PrivateKey::generate(KeyType::P256)?;
//! let signature = key.sign(Padding::Pss, SHA256, b"hello")?;
//! key.public_key().verify(Padding::Pss, SHA256, b"hello", &signature)?;
//! # Ok::<(), tls_suites::keys::KeyError>(())
//! ```

mod ml_dsa;
mod pss;

use std::fmt;
use std::sync::Arc;

use der::asn1::{AnyRef, ObjectIdentifier};
use der::{Decode as _, Reader as _, Tag, Tagged as _};
use ecc_core::ed25519;
use pk_common::OsRandom;
pub use pk_common::{Hash, HashAlgorithm, SHA1, SHA224, SHA256, SHA384, SHA512};
pub use rsa_core::Padding;
use rsa_core::dsa;
use zeroize::Zeroizing;

pub use self::ml_dsa::{MlDsaPrivateKey, MlDsaPublicKey};
pub use self::pss::{PssKey, pss_parameters};
use crate::catalogue::oid::{DSA, EC, ED25519, RSA, RSA_PSS};
use crate::catalogue::{KeyType, MlDsaLevel, SignatureAlgorithm, SignatureScheme};
use crate::random::BlockRandom;

/// A private key. Clones share the one copy, which is wiped when the last is dropped.
#[derive(Clone)]
pub enum PrivateKey {
    /// A key for ECDSA or static ECDH.
    Ec(Arc<ecc_core::SecretKey>),
    /// An Ed25519 key.
    Ed25519(Arc<ed25519::SigningKey>),
    /// An RSA key.
    Rsa(Arc<rsa_core::PrivateKey>),
    /// An RSA key that may only sign with PSS.
    RsaPss(Arc<PssKey<rsa_core::PrivateKey>>),
    /// An ML-DSA key.
    MlDsa(Arc<MlDsaPrivateKey>),
    /// A DSA key.
    Dsa(Arc<dsa::PrivateKey>),
}

impl PrivateKey {
    /// Makes a new key with the operating system's randomness.
    pub fn generate(key_type: KeyType) -> Result<Self, KeyError> {
        let rng = &mut OsRandom;
        Ok(match key_type {
            KeyType::Ec(curve) => Self::Ec(ecc_core::SecretKey::generate(curve, rng)?.into()),
            KeyType::Ed25519 => Self::Ed25519(ed25519::SigningKey::generate(rng)?.into()),
            KeyType::Rsa(bits) => Self::Rsa(rsa_core::PrivateKey::generate(bits, rng)?.into()),
            KeyType::RsaPss(bits) => {
                Self::RsaPss(PssKey::unlimited(rsa_core::PrivateKey::generate(bits, rng)?).into())
            }
            KeyType::MlDsa(level) => Self::MlDsa(MlDsaPrivateKey::generate(level, rng)?.into()),
            KeyType::Dsa(bits) => {
                let parameters = dsa::Parameters::generate(bits, rng)?;
                Self::Dsa(dsa::PrivateKey::generate(&parameters, rng)?.into())
            }
        })
    }

    /// Reads an unencrypted key in PKCS#8, SEC1 or PKCS#1, whichever it turns out to be.
    pub fn from_der(der: &[u8]) -> Result<Self, KeyError> {
        // All three start with a version. What follows it tells them apart.
        let second = match two_fields(der) {
            Ok((version, second)) if version.tag() == Tag::Integer => second,
            _ => return Err(KeyError::Malformed(PRIVATE_FORMATS)),
        };
        Ok(match second.tag() {
            Tag::OctetString => Self::Ec(ecc_core::SecretKey::from_sec1_der(der)?.into()),
            Tag::Integer => Self::Rsa(rsa_core::PrivateKey::from_pkcs1_der(der)?.into()),
            _ => match algorithm(second).map_err(|_| KeyError::Malformed(PRIVATE_FORMATS))? {
                EC => Self::Ec(ecc_core::SecretKey::from_pkcs8_der(der)?.into()),
                ED25519 => Self::Ed25519(ed25519::SigningKey::from_pkcs8_der(der)?.into()),
                RSA => Self::Rsa(rsa_core::PrivateKey::from_pkcs8_der(der)?.into()),
                DSA => Self::Dsa(dsa::PrivateKey::from_pkcs8_der(der)?.into()),
                RSA_PSS => Self::RsaPss(PssKey::from_pkcs8_der(der)?.into()),
                other => {
                    Self::MlDsa(MlDsaPrivateKey::from_pkcs8_der(ml_dsa_level(other)?, der)?.into())
                }
            },
        })
    }

    /// The key in unencrypted PKCS#8.
    pub fn to_pkcs8_der(&self) -> Zeroizing<Vec<u8>> {
        match self {
            Self::Ec(key) => key.to_pkcs8_der(),
            Self::Ed25519(key) => key.to_pkcs8_der(),
            Self::Rsa(key) => key.to_pkcs8_der(),
            Self::RsaPss(key) => key.to_pkcs8_der(),
            Self::MlDsa(key) => key.to_pkcs8_der(),
            Self::Dsa(key) => key.to_pkcs8_der(),
        }
    }

    /// Its algorithm and size.
    pub fn key_type(&self) -> KeyType {
        match self {
            Self::Ec(key) => KeyType::Ec(key.curve()),
            Self::Ed25519(_) => KeyType::Ed25519,
            Self::Rsa(key) => KeyType::Rsa(key.public_key().bits()),
            Self::RsaPss(key) => KeyType::RsaPss(key.rsa.public_key().bits()),
            Self::MlDsa(key) => KeyType::MlDsa(key.public_key().level),
            Self::Dsa(key) => KeyType::Dsa(key.public_key().bits()),
        }
    }

    /// The public half.
    pub fn public_key(&self) -> PublicKey {
        match self {
            Self::Ec(key) => PublicKey::Ec(key.public_key().clone()),
            Self::Ed25519(key) => PublicKey::Ed25519(key.verifying_key()),
            Self::Rsa(key) => PublicKey::Rsa(key.public_key().clone()),
            Self::RsaPss(key) => PublicKey::RsaPss(key.public_key()),
            Self::MlDsa(key) => PublicKey::MlDsa(key.public_key().clone()),
            Self::Dsa(key) => PublicKey::Dsa(key.public_key().clone()),
        }
    }

    /// Signs `message`, in the encoding of TLS and X.509.
    ///
    /// Only RSA has a `padding`, and Ed25519 and ML-DSA have their own `hash`.
    pub fn sign(
        &self,
        padding: Padding,
        hash: &dyn Hash,
        message: &[u8],
    ) -> Result<Vec<u8>, KeyError> {
        let rng = &mut BlockRandom;
        Ok(match self {
            Self::Ec(key) => key.sign(hash, message, rng)?.to_der(),
            Self::Ed25519(key) => key.sign(message).to_vec(),
            Self::Rsa(key) => key.sign(padding, hash, message, rng)?,
            Self::RsaPss(key) if !key.allows(padding, hash) => return Err(KeyError::Forbidden),
            Self::RsaPss(key) => key.rsa.sign(padding, hash, message, rng)?,
            Self::MlDsa(key) => key.sign(message, rng)?,
            Self::Dsa(key) => key.sign(hash, message, rng)?,
        })
    }

    /// Signs `message` with the padding and hash of `scheme`, which must be one for this key.
    pub fn sign_scheme(
        &self,
        scheme: SignatureScheme,
        message: &[u8],
    ) -> Result<Vec<u8>, KeyError> {
        self.sign(padding(scheme, self.key_type())?, scheme.hash(), message)
    }

    /// Whether it can sign with `scheme`. An RSA-PSS key may be limited to one hash.
    pub fn allows(&self, scheme: SignatureScheme) -> bool {
        let is_limited =
            matches!(self, Self::RsaPss(key) if !key.allows(Padding::Pss, scheme.hash()));
        scheme.algorithm().is_for(self.key_type()) && !is_limited
    }
}

impl fmt::Debug for PrivateKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PrivateKey({})", self.key_type())
    }
}

/// A public key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PublicKey {
    /// A key for ECDSA or static ECDH.
    Ec(ecc_core::PublicKey),
    /// An Ed25519 key.
    Ed25519(ed25519::VerifyingKey),
    /// An RSA key.
    Rsa(rsa_core::PublicKey),
    /// An RSA key that may only verify PSS.
    RsaPss(PssKey<rsa_core::PublicKey>),
    /// An ML-DSA key.
    MlDsa(MlDsaPublicKey),
    /// A DSA key.
    Dsa(dsa::PublicKey),
}

impl PublicKey {
    /// Reads a SubjectPublicKeyInfo.
    pub fn from_spki_der(der: &[u8]) -> Result<Self, KeyError> {
        let oid = two_fields(der).and_then(|(first, _)| algorithm(first));
        Ok(
            match oid.map_err(|_| KeyError::Malformed("a public key"))? {
                EC => Self::Ec(ecc_core::PublicKey::from_spki_der(der)?),
                ED25519 => Self::Ed25519(ed25519::VerifyingKey::from_spki_der(der)?),
                RSA => Self::Rsa(rsa_core::PublicKey::from_spki_der(der)?),
                DSA => Self::Dsa(dsa::PublicKey::from_spki_der(der)?),
                RSA_PSS => Self::RsaPss(PssKey::from_spki_der(der)?),
                other => Self::MlDsa(MlDsaPublicKey::from_spki_der(ml_dsa_level(other)?, der)?),
            },
        )
    }

    /// The key as a SubjectPublicKeyInfo.
    pub fn to_spki_der(&self) -> Vec<u8> {
        match self {
            Self::Ec(key) => key.to_spki_der(),
            Self::Ed25519(key) => key.to_spki_der(),
            Self::Rsa(key) => key.to_spki_der(),
            Self::RsaPss(key) => key.to_spki_der(),
            Self::MlDsa(key) => key.to_spki_der(),
            Self::Dsa(key) => key.to_spki_der(),
        }
    }

    /// Its algorithm and size.
    pub fn key_type(&self) -> KeyType {
        match self {
            Self::Ec(key) => KeyType::Ec(key.curve()),
            Self::Ed25519(_) => KeyType::Ed25519,
            Self::Rsa(key) => KeyType::Rsa(key.bits()),
            Self::RsaPss(key) => KeyType::RsaPss(key.rsa.bits()),
            Self::MlDsa(key) => KeyType::MlDsa(key.level),
            Self::Dsa(key) => KeyType::Dsa(key.bits()),
        }
    }

    /// Checks a signature that [`PrivateKey::sign`] could have made.
    pub fn verify(
        &self,
        padding: Padding,
        hash: &dyn Hash,
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), KeyError> {
        let valid = match self {
            Self::Ec(key) => ecc_core::Signature::from_der(key.curve(), signature)
                .is_ok_and(|signature| key.verify(hash, message, &signature).is_ok()),
            Self::Ed25519(key) => key.verify(message, signature).is_ok(),
            Self::Rsa(key) => key.verify(padding, hash, message, signature).is_ok(),
            Self::RsaPss(key) => {
                key.allows(padding, hash)
                    && key.rsa.verify(padding, hash, message, signature).is_ok()
            }
            Self::MlDsa(key) => key.verifies(message, signature),
            Self::Dsa(key) => key.verify(hash, message, signature).is_ok(),
        };
        valid.then_some(()).ok_or(KeyError::BadSignature)
    }

    /// Checks a signature with the padding and hash of `scheme`, which must be one for this key.
    pub fn verify_scheme(
        &self,
        scheme: SignatureScheme,
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), KeyError> {
        let padding = padding(scheme, self.key_type())?;
        self.verify(padding, scheme.hash(), message, signature)
    }
}

/// Why a key could not be made, read or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// The bytes are not the structure that was expected.
    #[error("this is not {0}")]
    Malformed(&'static str),
    /// The key is for the algorithm with this object identifier.
    #[error("the key's algorithm ({0}) is not supported; use an EC, Ed25519, ML-DSA or RSA key")]
    UnsupportedAlgorithm(String),
    /// The signature scheme is for another type of key.
    #[error("a {1} key cannot be used with {0}")]
    WrongScheme(SignatureScheme, KeyType),
    /// An RSA-PSS key rules out this padding or hash.
    #[error("the RSA-PSS key is limited to another padding or hash")]
    Forbidden,
    /// These parts of a private key contradict each other.
    #[error("{0} disagree, so the key is damaged; restore it from a copy")]
    Inconsistent(&'static str),
    /// The operating system gave no random bytes.
    #[error("the source of randomness failed")]
    NoRandomness,
    /// The signature is not this key's signature of this message.
    #[error("the signature does not verify")]
    BadSignature,
    /// `ecc-core` refused.
    #[error(transparent)]
    Ecc(#[from] ecc_core::Error),
    /// `rsa-core` refused.
    #[error(transparent)]
    Rsa(#[from] rsa_core::Error),
}

const PRIVATE_FORMATS: &str = "an unencrypted private key in PKCS#8, SEC1 or PKCS#1";

fn ml_dsa_level(oid: ObjectIdentifier) -> Result<MlDsaLevel, KeyError> {
    let level = MlDsaLevel::ALL
        .into_iter()
        .find(|level| level.scheme().oid() == oid);
    level.ok_or_else(|| KeyError::UnsupportedAlgorithm(oid.to_string()))
}

fn padding(scheme: SignatureScheme, key_type: KeyType) -> Result<Padding, KeyError> {
    match scheme.algorithm() {
        other if !other.is_for(key_type) => Err(KeyError::WrongScheme(scheme, key_type)),
        SignatureAlgorithm::RsaPkcs1 => Ok(Padding::Pkcs1),
        _ => Ok(Padding::Pss),
    }
}

/// The first two fields of a SEQUENCE.
fn two_fields(der: &[u8]) -> der::Result<(AnyRef<'_>, AnyRef<'_>)> {
    let mut fields = fields(AnyRef::from_der(der)?)?;
    Ok((fields.decode()?, fields.decode()?))
}

/// The object identifier in an AlgorithmIdentifier.
fn algorithm(identifier: AnyRef<'_>) -> der::Result<ObjectIdentifier> {
    fields(identifier)?.decode()
}

fn fields(sequence: AnyRef<'_>) -> der::Result<der::SliceReader<'_>> {
    sequence.tag().assert_eq(Tag::Sequence)?;
    der::SliceReader::new(sequence.value())
}
