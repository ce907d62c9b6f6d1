//! Signature algorithms as X.509 and CMS name them, and the envelope of signed data.

use std::fmt;

use const_oid::ObjectIdentifier;
use const_oid::db::DB;
use der::asn1::{Any, AnyRef, BitStringRef};
use der::{Decode, Encode, Sequence};
use rustls::pki_types::alg_id;
use tls_suites::catalogue::{KeyType, SignatureAlgorithm, SignatureScheme, oid};
use tls_suites::keys::{Hash, HashAlgorithm, Padding, PrivateKey, PublicKey, pss_parameters};
use x509_cert::AlgorithmIdentifier;

use crate::Error;

/// The kind of key that made a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Signer {
    /// RSA, with either padding.
    Rsa,
    /// ECDSA on any curve.
    Ecdsa,
    /// DSA.
    Dsa,
    /// Ed25519.
    Ed25519,
    /// ML-DSA at any level.
    MlDsa,
}

/// A row of the catalogue's table, with the salt that X.509 leaves open for PSS.
#[derive(Clone, Copy)]
pub(crate) struct Algorithm {
    pub(crate) scheme: SignatureScheme,
    padding: Padding,
}

impl Algorithm {
    /// What `key` signs with: the hash matches the curve, as browsers demand.
    pub(crate) fn for_key(key: &PrivateKey) -> Self {
        use SignatureScheme as Scheme;
        let key_type = key.key_type();
        Self::new(match key_type {
            KeyType::Ec(_) if key_type.security_bits() >= 256 => Scheme::EcdsaSha512,
            KeyType::Ec(_) if key_type.security_bits() >= 192 => Scheme::EcdsaSha384,
            KeyType::Ec(_) => Scheme::EcdsaSha256,
            KeyType::Ed25519 => Scheme::Ed25519,
            KeyType::Rsa(_) => Scheme::RsaPkcs1Sha256,
            KeyType::RsaPss(_) => (Scheme::all().find(|&scheme| key.allows(scheme)))
                .unwrap_or(Scheme::RsaPssPssSha256),
            KeyType::MlDsa(level) => level.scheme(),
            KeyType::Dsa(_) => Scheme::DsaSha256,
        })
    }

    /// CMS names the hash apart, and may name just the type of key for the signature.
    pub(crate) fn from_cms(identifier: &AlgorithmIdentifier, hash: &dyn Hash) -> Option<Self> {
        match identifier.oid {
            oid::RSA => Self::with_hash(SignatureAlgorithm::RsaPkcs1, hash),
            oid::EC => Self::with_hash(SignatureAlgorithm::Ecdsa, hash),
            oid::DSA => Self::with_hash(SignatureAlgorithm::Dsa, hash),
            _ => Self::from_identifier(identifier),
        }
    }

    pub(crate) fn from_identifier(identifier: &AlgorithmIdentifier) -> Option<Self> {
        if identifier.oid != oid::RSA_PSS {
            return SignatureScheme::all()
                .find(|scheme| scheme.oid() == identifier.oid)
                .map(Self::new);
        }
        let (hash, salt_len) = pss_parameters(identifier.parameters.as_ref()?.into())?;
        Some(Self {
            padding: Padding::PssWithSaltLen(salt_len),
            ..Self::with_hash(SignatureAlgorithm::RsaPss, hash)?
        })
    }

    /// The identifier of an algorithm from [`Self::for_key`].
    pub(crate) fn identifier(self) -> der::Result<AlgorithmIdentifier> {
        if self.scheme.oid() != oid::RSA_PSS {
            return Ok(AlgorithmIdentifier {
                oid: self.scheme.oid(),
                parameters: (self.signer() == Signer::Rsa).then(Any::null),
            });
        }
        let fields = match self.hash().algorithm() {
            HashAlgorithm::Sha256 => alg_id::RSA_PSS_SHA256,
            HashAlgorithm::Sha384 => alg_id::RSA_PSS_SHA384,
            _ => alg_id::RSA_PSS_SHA512,
        };
        AnyRef::new(der::Tag::Sequence, &fields)?.decode_as()
    }

    pub(crate) fn signer(self) -> Signer {
        use SignatureAlgorithm::{Dsa, Ecdsa, Ed25519, MlDsa, RsaPkcs1, RsaPss, RsaPssPss};
        match self.scheme.algorithm() {
            Ecdsa => Signer::Ecdsa,
            Ed25519 => Signer::Ed25519,
            RsaPss | RsaPssPss | RsaPkcs1 => Signer::Rsa,
            Dsa => Signer::Dsa,
            MlDsa(_) => Signer::MlDsa,
        }
    }

    pub(crate) fn hash(self) -> &'static dyn Hash {
        self.scheme.hash()
    }

    pub(crate) fn hash_name(self) -> &'static str {
        oid::of_hash(self.hash()).0
    }

    pub(crate) fn is_weak(self) -> bool {
        self.hash().algorithm() == HashAlgorithm::Sha1
    }

    pub(crate) fn sign(self, key: &PrivateKey, message: &[u8]) -> Result<Vec<u8>, Error> {
        key.sign_scheme(self.scheme, message).map_err(Error::crypto)
    }

    pub(crate) fn verifies(self, key: &PublicKey, message: &[u8], signature: &[u8]) -> bool {
        // X.509 has one name for PSS, whichever kind of RSA key made it.
        let is_pss = self.scheme.oid() == oid::RSA_PSS && matches!(key, PublicKey::RsaPss(_));
        (is_pss || self.scheme.algorithm().is_for(key.key_type()))
            && (key.verify(self.padding, self.hash(), message, signature)).is_ok()
    }

    fn new(scheme: SignatureScheme) -> Self {
        let padding = if scheme.oid() == oid::RSA_PSS {
            Padding::Pss
        } else {
            Padding::Pkcs1
        };
        Self { scheme, padding }
    }

    fn with_hash(algorithm: SignatureAlgorithm, hash: &dyn Hash) -> Option<Self> {
        let mut schemes = SignatureScheme::all().filter(|scheme| scheme.algorithm() == algorithm);
        schemes
            .find(|scheme| scheme.hash().algorithm() == hash.algorithm())
            .map(Self::new)
    }
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.signer() {
            Signer::Ed25519 => return f.write_str("Ed25519"),
            Signer::MlDsa => return f.write_str(&self.scheme.name().replace("mldsa", "ML-DSA-")),
            Signer::Rsa if self.padding != Padding::Pkcs1 => "RSA-PSS",
            Signer::Rsa => "RSA",
            Signer::Ecdsa => "ECDSA",
            Signer::Dsa => "DSA",
        };
        write!(f, "{name} with {}", self.hash_name())
    }
}

/// The outer SEQUENCE of a certificate or a signing request.
#[derive(Sequence)]
pub(crate) struct Signed<'a> {
    pub(crate) body: AnyRef<'a>,
    pub(crate) algorithm: AlgorithmIdentifier,
    signature: BitStringRef<'a>,
}

impl Signed<'_> {
    /// Signs the DER `body` and wraps it.
    pub(crate) fn create(body: &[u8], key: &PrivateKey) -> Result<Vec<u8>, Error> {
        let algorithm = Algorithm::for_key(key);
        let signature = algorithm.sign(key, body)?;
        let signed = Signed {
            body: AnyRef::from_der(body)?,
            algorithm: algorithm.identifier()?,
            signature: BitStringRef::from_bytes(&signature)?,
        };
        Ok(signed.to_der()?)
    }

    /// Whether `key` signed the body of `der`, byte for byte as it was received.
    pub(crate) fn verifies(der: &[u8], key: &PublicKey) -> bool {
        let check = || {
            let signed = Signed::from_der(der).ok()?;
            let algorithm = Algorithm::from_identifier(&signed.algorithm)?;
            let body = signed.body.to_der().ok()?;
            Some(algorithm.verifies(key, &body, signed.signature.as_bytes()?))
        };
        check() == Some(true)
    }
}

pub(crate) fn hash_identifier(hash: &dyn Hash) -> AlgorithmIdentifier {
    AlgorithmIdentifier {
        oid: oid::of_hash(hash).1,
        parameters: None,
    }
}

/// Its name if it has one, or else its number.
pub(crate) fn oid_name(oid: ObjectIdentifier) -> String {
    DB.by_oid(&oid).map_or_else(|| oid.to_string(), Into::into)
}
