//! Signature algorithms as X.509 and CMS name them, and the envelope of signed data.

use std::fmt;

use const_oid::ObjectIdentifier;
use const_oid::db::{DB, rfc5912 as oids, rfc8410};
use der::asn1::{Any, AnyRef, BitStringRef};
use der::{Decode, Encode, Sequence};
use tls_suites::catalogue::KeyType;
use tls_suites::keys::{
    Hash, HashAlgorithm, Padding, PrivateKey, PublicKey, SHA1, SHA224, SHA256, SHA384, SHA512,
};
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
}

impl Signer {
    fn of(key_type: KeyType) -> Self {
        match key_type {
            KeyType::Rsa(_) => Self::Rsa,
            KeyType::Dsa(_) => Self::Dsa,
            KeyType::Ed25519 => Self::Ed25519,
            _ => Self::Ecdsa,
        }
    }
}

/// A signature algorithm that is supported.
#[derive(Clone, Copy)]
pub(crate) struct Algorithm {
    pub(crate) signer: Signer,
    pub(crate) hash: &'static dyn Hash,
    padding: Padding,
}

impl Algorithm {
    /// What a key of this type signs with: the hash matches the curve, as browsers demand.
    pub(crate) fn for_key(key_type: KeyType) -> Self {
        let hash = match key_type {
            KeyType::Ed25519 => SHA512,
            KeyType::Ec(_) if key_type.security_bits() >= 256 => SHA512,
            KeyType::Ec(_) if key_type.security_bits() >= 192 => SHA384,
            _ => SHA256,
        };
        Self::new(Signer::of(key_type), hash)
    }

    fn new(signer: Signer, hash: &'static dyn Hash) -> Self {
        Self {
            signer,
            hash,
            padding: Padding::Pkcs1,
        }
    }

    /// CMS names the hash apart, and may name just the type of key for the signature.
    pub(crate) fn from_cms(
        identifier: &AlgorithmIdentifier,
        hash: &'static dyn Hash,
    ) -> Option<Self> {
        match identifier.oid {
            oids::RSA_ENCRYPTION => Some(Self::new(Signer::Rsa, hash)),
            oids::ID_EC_PUBLIC_KEY => Some(Self::new(Signer::Ecdsa, hash)),
            oids::ID_DSA => Some(Self::new(Signer::Dsa, hash)),
            _ => Self::from_identifier(identifier),
        }
    }

    pub(crate) fn from_identifier(identifier: &AlgorithmIdentifier) -> Option<Self> {
        match identifier.oid {
            rfc8410::ID_ED_25519 => Some(Self::new(Signer::Ed25519, SHA512)),
            oids::ID_RSASSA_PSS => Self::pss(identifier.parameters.as_ref()?.decode_as().ok()?),
            oid => hashes().into_iter().find_map(|row| {
                let (signer, _) = row.signatures().find(|&(_, known)| known == oid)?;
                Some(Self::new(signer, row.hash))
            }),
        }
    }

    /// The identifier of an algorithm from [`Self::for_key`].
    pub(crate) fn identifier(self) -> AlgorithmIdentifier {
        let mut known = row(self.hash).signatures();
        let oid = known.find(|&(signer, _)| signer == self.signer);
        AlgorithmIdentifier {
            oid: oid.map_or(rfc8410::ID_ED_25519, |(_, oid)| oid),
            parameters: (self.signer == Signer::Rsa).then(Any::null),
        }
    }

    pub(crate) fn hash_name(self) -> &'static str {
        row(self.hash).name
    }

    pub(crate) fn is_weak(self) -> bool {
        self.hash.algorithm() == HashAlgorithm::Sha1
    }

    pub(crate) fn sign(self, key: &PrivateKey, message: &[u8]) -> Result<Vec<u8>, Error> {
        key.sign(self.padding, self.hash, message)
            .map_err(Error::crypto)
    }

    pub(crate) fn verifies(self, key: &PublicKey, message: &[u8], signature: &[u8]) -> bool {
        self.signer == Signer::of(key.key_type())
            && (key.verify(self.padding, self.hash, message, signature)).is_ok()
    }

    /// PSS with one hash for both the message and the mask.
    fn pss(parameters: PssParameters) -> Option<Self> {
        let hash = hash_from_oid(parameters.hash.oid)?;
        let mask_hash: AlgorithmIdentifier = parameters.mask.parameters?.decode_as().ok()?;
        let uniform = parameters.mask.oid == oids::ID_MGF_1 && mask_hash.oid == parameters.hash.oid;
        uniform.then_some(Self {
            signer: Signer::Rsa,
            hash,
            padding: Padding::PssWithSaltLen(parameters.salt_len.unwrap_or(20).into()),
        })
    }
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.signer {
            Signer::Ed25519 => return f.write_str("Ed25519"),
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
    body: AnyRef<'a>,
    algorithm: AlgorithmIdentifier,
    signature: BitStringRef<'a>,
}

impl Signed<'_> {
    /// Signs the DER `body` and wraps it.
    pub(crate) fn create(body: &[u8], key: &PrivateKey) -> Result<Vec<u8>, Error> {
        let algorithm = Algorithm::for_key(key.key_type());
        let signature = algorithm.sign(key, body)?;
        let signed = Signed {
            body: AnyRef::from_der(body)?,
            algorithm: algorithm.identifier(),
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

pub(crate) fn hash_from_oid(oid: ObjectIdentifier) -> Option<&'static dyn Hash> {
    let row = hashes().into_iter().find(|row| row.oid == oid)?;
    Some(row.hash)
}

pub(crate) fn hash_identifier(hash: &dyn Hash) -> AlgorithmIdentifier {
    AlgorithmIdentifier {
        oid: row(hash).oid,
        parameters: None,
    }
}

/// Its name if it has one, or else its number.
pub(crate) fn oid_name(oid: ObjectIdentifier) -> String {
    DB.by_oid(&oid).map_or_else(|| oid.to_string(), Into::into)
}

/// RFC 4055's default hash is SHA-1, which nobody pairs with PSS, so the hashes must be stated.
#[derive(Sequence)]
struct PssParameters {
    #[asn1(context_specific = "0")]
    hash: AlgorithmIdentifier,
    #[asn1(context_specific = "1")]
    mask: AlgorithmIdentifier,
    #[asn1(context_specific = "2", optional = "true")]
    salt_len: Option<u16>,
}

struct HashRow {
    hash: &'static dyn Hash,
    name: &'static str,
    oid: ObjectIdentifier,
    /// With RSA, ECDSA and DSA.
    signatures: [ObjectIdentifier; 3],
}

impl HashRow {
    fn signatures(&self) -> impl Iterator<Item = (Signer, ObjectIdentifier)> + use<> {
        std::iter::zip([Signer::Rsa, Signer::Ecdsa, Signer::Dsa], self.signatures)
    }
}

fn row(hash: &dyn Hash) -> HashRow {
    let mut rows = hashes().into_iter();
    rows.find(|row| row.hash.algorithm() == hash.algorithm())
        .expect("every hash in this crate comes from the table")
}

#[rustfmt::skip]
fn hashes() -> [HashRow; 5] {
    use oids::*;
    const ECDSA_WITH_SHA_1: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.4.1");
    const DSA_WITH_SHA_384: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.3.3");
    const DSA_WITH_SHA_512: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.3.4");
    [
        (SHA256, "SHA-256", ID_SHA_256, [SHA_256_WITH_RSA_ENCRYPTION, ECDSA_WITH_SHA_256, DSA_WITH_SHA_256]),
        (SHA384, "SHA-384", ID_SHA_384, [SHA_384_WITH_RSA_ENCRYPTION, ECDSA_WITH_SHA_384, DSA_WITH_SHA_384]),
        (SHA512, "SHA-512", ID_SHA_512, [SHA_512_WITH_RSA_ENCRYPTION, ECDSA_WITH_SHA_512, DSA_WITH_SHA_512]),
        (SHA224, "SHA-224", ID_SHA_224, [SHA_224_WITH_RSA_ENCRYPTION, ECDSA_WITH_SHA_224, DSA_WITH_SHA_224]),
        (SHA1, "SHA-1", ID_SHA_1, [SHA_1_WITH_RSA_ENCRYPTION, ECDSA_WITH_SHA_1, DSA_WITH_SHA_1]),
    ]
    .map(|(hash, name, oid, signatures)| HashRow { hash, name, oid, signatures })
}
