//! Signing handshakes.

use std::sync::Arc;

use rustls::crypto::KeyProvider;
use rustls::pki_types::{PrivateKeyDer, SubjectPublicKeyInfoDer};
use rustls::sign::{Signer, SigningKey};
use zeroize::Zeroizing;

use crate::catalogue::{KeyType, SignatureScheme, Version};
use crate::interner::Interner;
use crate::keys::PrivateKey;
use crate::policy::{Policy, default_schemes};

pub(crate) fn key_provider(policy: &Policy) -> &'static dyn KeyProvider {
    static LOADERS: Interner<Policy, KeyLoader> = Interner::new();
    LOADERS.get(policy, || KeyLoader(policy.clone()))
}

impl PrivateKey {
    /// The key as rustls uses it, with any safe scheme and whatever its size. A DSA key matches no
    /// scheme of rustls.
    pub fn signing_key(&self) -> Arc<dyn SigningKey> {
        let mut schemes = default_schemes();
        schemes.push(SignatureScheme::EcdsaBrainpoolP256r1Sha256);
        Arc::new(Key::new(self.clone(), &schemes))
    }
}

#[derive(Debug)]
struct KeyLoader(Policy);

impl KeyProvider for KeyLoader {
    fn load_private_key(
        &self,
        der: PrivateKeyDer<'static>,
    ) -> Result<Arc<dyn SigningKey>, rustls::Error> {
        let refuse = |why| rustls::Error::General(format!("cannot use the private key: {why}"));
        let key = PrivateKey::from_der(Zeroizing::new(der).secret_der())
            .map_err(|error| refuse(error.to_string()))?;
        let key_type = key.key_type();
        if !self.0.accepts(key_type) {
            return Err(refuse(why_refused(key_type)));
        }
        let key = Key::new(key, &self.0.schemes);
        if key.schemes.is_empty() {
            let why = format!("none of the provider's signature schemes works with {key_type}");
            return Err(refuse(why));
        }
        Ok(Arc::new(key))
    }
}

fn why_refused(key_type: KeyType) -> String {
    match (key_type, key_type.legacy_reason()) {
        (KeyType::Dsa(_), _) => "rustls cannot sign with DSA; use an EC or RSA key".into(),
        (_, Some(reason)) => format!(
            "it is {key_type}, and {reason}; use a stronger key or ProviderBuilder::allow_legacy"
        ),
        (_, None) => format!("{key_type} is off by default; see ProviderBuilder::key_types"),
    }
}

#[derive(Debug)]
struct Key {
    key: PrivateKey,
    spki: Vec<u8>,
    /// In order of preference.
    schemes: Vec<SignatureScheme>,
}

impl Key {
    fn new(key: PrivateKey, allowed: &[SignatureScheme]) -> Self {
        let key_type = key.key_type();
        let usable_in = |version| {
            let schemes = allowed.iter().copied().filter(|&scheme| key.allows(scheme));
            schemes.filter(move |scheme| scheme.accepts_key(key_type, version))
        };
        let mut schemes = Vec::from_iter(usable_in(Version::Tls13));
        // rustls does not tell a key the version. TLS 1.3 ties each ECDSA scheme to a curve, so a
        // key that has a scheme for both versions keeps to it.
        let tied = matches!(key_type, KeyType::Ec(_))
            && usable_in(Version::Tls12).any(|scheme| schemes.contains(&scheme));
        if !tied {
            let is_new = |scheme: &_| !usable_in(Version::Tls13).any(|other| other == *scheme);
            schemes.extend(usable_in(Version::Tls12).filter(is_new));
        }
        if matches!(key_type, KeyType::Rsa(_)) {
            schemes.sort_by_key(|scheme| allowed.iter().position(|other| other == scheme));
        }
        Self {
            spki: key.public_key().to_spki_der(),
            key,
            schemes,
        }
    }
}

impl SigningKey for Key {
    fn choose_scheme(&self, offered: &[rustls::SignatureScheme]) -> Option<Box<dyn Signer>> {
        let lacks = |scheme: SignatureScheme, version| !scheme.versions().contains(&version);
        // In TLS 1.3, rustls strikes out the schemes of TLS 1.2 before it asks.
        let is_tls12 = || {
            let mut known = (offered.iter()).filter_map(|&id| SignatureScheme::from_id(id.into()));
            known.any(|scheme| lacks(scheme, Version::Tls13))
        };
        let scheme = self.schemes.iter().copied().find(|&scheme| {
            offered.contains(&scheme.id().into()) && !(lacks(scheme, Version::Tls12) && is_tls12())
        })?;
        let key = self.key.clone();
        Some(Box::new(SchemeSigner { key, scheme }))
    }

    fn public_key(&self) -> Option<SubjectPublicKeyInfoDer<'_>> {
        Some(self.spki.as_slice().into())
    }

    fn algorithm(&self) -> rustls::SignatureAlgorithm {
        match self.key {
            PrivateKey::Ec(_) => rustls::SignatureAlgorithm::ECDSA,
            PrivateKey::Ed25519(_) => rustls::SignatureAlgorithm::ED25519,
            PrivateKey::Rsa(_) | PrivateKey::RsaPss(_) => rustls::SignatureAlgorithm::RSA,
            // Only TLS 1.2 has these numbers, and none of its suites takes this one.
            PrivateKey::MlDsa(_) => rustls::SignatureAlgorithm::Unknown(0),
            PrivateKey::Dsa(_) => rustls::SignatureAlgorithm::DSA,
        }
    }
}

#[derive(Debug)]
struct SchemeSigner {
    key: PrivateKey,
    scheme: SignatureScheme,
}

impl Signer for SchemeSigner {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rustls::Error> {
        let signature = self.key.sign_scheme(self.scheme, message);
        signature.map_err(|error| rustls::Error::General(format!("cannot sign: {error}")))
    }

    fn scheme(&self) -> rustls::SignatureScheme {
        self.scheme.id().into()
    }
}
