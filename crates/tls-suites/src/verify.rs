//! Verifying the signatures of handshakes and certificates.

use std::ops::RangeInclusive;

use ecc_core::ed25519;
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id,
};

use crate::catalogue::{Curve, MlDsaLevel, SignatureAlgorithm, SignatureScheme, oid};
use crate::interner::Interner;
use crate::keys::{HashAlgorithm, MlDsaPublicKey, PssKey, PublicKey};
use crate::policy::{Policy, default_schemes};

pub(crate) fn algorithms(policy: &Policy) -> WebPkiSupportedAlgorithms {
    static ALGORITHMS: Interner<Policy, WebPkiSupportedAlgorithms> = Interner::new();
    *ALGORITHMS.get(policy, || {
        let for_handshakes = policy.schemes.iter().map(|&scheme| {
            let verifiers = verifiers(policy, scheme, signature_ids(scheme)[0]);
            (scheme.id().into(), &*verifiers.leak())
        });
        let is_weak = |scheme: &SignatureScheme| scheme.legacy_reason().is_some();
        let weak = policy.schemes.iter().copied().filter(is_weak);
        let for_certificates = default_schemes()
            .into_iter()
            .chain(weak)
            .flat_map(|scheme| {
                let ids = signature_ids(scheme).into_iter();
                ids.flat_map(move |id| verifiers(policy, scheme, id))
            });
        WebPkiSupportedAlgorithms {
            all: Vec::from_iter(for_certificates).leak(),
            mapping: Vec::from_iter(for_handshakes).leak(),
        }
    })
}

/// A verifier for each kind of key that can sign with `scheme`.
fn verifiers(
    policy: &Policy,
    scheme: SignatureScheme,
    signature_id: AlgorithmIdentifier,
) -> Vec<&'static dyn SignatureVerificationAlgorithm> {
    let keys = match scheme.algorithm() {
        SignatureAlgorithm::Ecdsa => {
            // TLS 1.3 tries only the first, which must be on the scheme's own curve.
            let mut curves = policy.curves.clone();
            curves.sort_by_key(|&curve| Some(curve) != scheme.curve());
            curves.into_iter().map(KeyKind::Ec).collect()
        }
        SignatureAlgorithm::Ed25519 => vec![KeyKind::Ed25519],
        SignatureAlgorithm::RsaPss | SignatureAlgorithm::RsaPkcs1 => {
            vec![KeyKind::Rsa(policy.rsa_bits.clone())]
        }
        SignatureAlgorithm::RsaPssPss => {
            // webpki compares identifiers as bytes: that of a key with no limits, or with exactly
            // the scheme's.
            let ids = [identifier(oid::RSA_PSS.as_bytes(), &[]), signature_id];
            ids.map(|id| KeyKind::RsaPss(policy.rsa_bits.clone(), id))
                .into()
        }
        SignatureAlgorithm::MlDsa(level) => vec![KeyKind::MlDsa(level)],
        SignatureAlgorithm::Dsa => Vec::new(),
    };
    let verifier = |key: KeyKind| Verifier {
        key_id: key.id(),
        key,
        scheme,
        signature_id,
    };
    let leak = |verifier| &*Box::leak(Box::new(verifier)) as _;
    keys.into_iter().map(verifier).map(leak).collect()
}

#[derive(Debug)]
struct Verifier {
    key: KeyKind,
    key_id: AlgorithmIdentifier,
    scheme: SignatureScheme,
    signature_id: AlgorithmIdentifier,
}

impl SignatureVerificationAlgorithm for Verifier {
    fn verify_signature(
        &self,
        public_key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let key = self.key.parse(public_key).ok_or(InvalidSignature)?;
        key.verify_scheme(self.scheme, message, signature)
            .map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.key_id
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.signature_id
    }
}

#[derive(Debug)]
enum KeyKind {
    Ec(Curve),
    Ed25519,
    Rsa(RangeInclusive<usize>),
    RsaPss(RangeInclusive<usize>, AlgorithmIdentifier),
    MlDsa(MlDsaLevel),
}

impl KeyKind {
    /// Reads the bit string of a SubjectPublicKeyInfo.
    fn parse(&self, bytes: &[u8]) -> Option<PublicKey> {
        let rsa = |bits: &RangeInclusive<usize>| {
            let key = rsa_core::PublicKey::from_pkcs1_der(bytes).ok();
            key.filter(|key| bits.contains(&key.bits()))
        };
        Some(match self {
            Self::Ec(curve) => {
                PublicKey::Ec(ecc_core::PublicKey::from_sec1_bytes(*curve, bytes).ok()?)
            }
            Self::Ed25519 => PublicKey::Ed25519(ed25519::VerifyingKey::from_bytes(bytes).ok()?),
            Self::Rsa(bits) => PublicKey::Rsa(rsa(bits)?),
            Self::RsaPss(bits, _) => PublicKey::RsaPss(PssKey::unlimited(rsa(bits)?)),
            Self::MlDsa(level) => PublicKey::MlDsa(MlDsaPublicKey::from_bytes(*level, bytes)?),
        })
    }

    fn id(&self) -> AlgorithmIdentifier {
        match self {
            Self::Ec(curve) => {
                let curve = oid_der(curve.oid().as_bytes());
                identifier(oid::EC.as_bytes(), &curve)
            }
            Self::Ed25519 => alg_id::ED25519,
            Self::Rsa(_) => alg_id::RSA_ENCRYPTION,
            Self::RsaPss(_, id) => *id,
            Self::MlDsa(level) => identifier(level.scheme().oid().as_bytes(), &[]),
        }
    }
}

/// The ways in which a certificate can say that it is signed with `scheme`.
fn signature_ids(scheme: SignatureScheme) -> Vec<AlgorithmIdentifier> {
    use SignatureAlgorithm::{Dsa, Ecdsa, Ed25519, MlDsa, RsaPkcs1, RsaPss, RsaPssPss};
    let with = |parameters| identifier(scheme.oid().as_bytes(), parameters);
    match (scheme.algorithm(), scheme.hash().algorithm()) {
        (Ecdsa | Ed25519 | MlDsa(_) | Dsa, _) => vec![with(&[])],
        // RFC 4055, 5: the NULL parameters must be written, but may be absent when read.
        (RsaPkcs1, _) => vec![with(&[0x05, 0x00]), with(&[])],
        (RsaPss | RsaPssPss, HashAlgorithm::Sha256) => vec![alg_id::RSA_PSS_SHA256],
        (RsaPss | RsaPssPss, HashAlgorithm::Sha384) => vec![alg_id::RSA_PSS_SHA384],
        (RsaPss | RsaPssPss, _) => vec![alg_id::RSA_PSS_SHA512],
    }
}

fn identifier(oid: &[u8], parameters: &[u8]) -> AlgorithmIdentifier {
    AlgorithmIdentifier::from_slice([&oid_der(oid), parameters].concat().leak())
}

fn oid_der(arcs: &[u8]) -> Vec<u8> {
    [&[0x06, arcs.len() as u8], arcs].concat()
}
