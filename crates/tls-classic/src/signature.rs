//! The `digitally-signed` element (RFC 5246, section 4.7; RFC 2246, section 7.4.3).

use ecc_core::{OsRandom, SHA1};
use tls_suites::catalogue::{KeyType, SignatureScheme, Version};
use tls_suites::keys::{Padding, PrivateKey, PublicKey};

use crate::error::{Alert, Error, Result, ensure};
use crate::secrets::md5_sha1;
use crate::wire::{Reader, Writer};

/// How a handshake message is signed.
#[derive(Clone, Copy)]
pub(crate) enum Method {
    /// Before TLS 1.2, the key decides: MD5 with SHA-1 for RSA, and SHA-1 for the others.
    Implied,
    Named(SignatureScheme),
}

impl Method {
    /// The first of `ours` that suits `key` and is among the peer's codes.
    pub(crate) fn choose(
        version: Version,
        key: KeyType,
        ours: &[SignatureScheme],
        theirs: &[u16],
    ) -> Option<Self> {
        if version < Version::Tls12 {
            return key.versions().contains(&version).then_some(Self::Implied);
        }
        (ours.iter().copied())
            .find(|scheme| scheme.accepts_key(key, version) && theirs.contains(&scheme.id()))
            .map(Self::Named)
    }

    pub(crate) fn scheme(self) -> Option<SignatureScheme> {
        match self {
            Self::Implied => None,
            Self::Named(scheme) => Some(scheme),
        }
    }

    /// Signs `message`, and returns the element as it goes on the wire.
    pub(crate) fn sign(self, key: &PrivateKey, message: &[u8]) -> Result<Vec<u8>> {
        let signature = match (self, key) {
            (Self::Named(scheme), _) => key.sign_scheme(scheme, message),
            (Self::Implied, PrivateKey::Rsa(key)) => {
                (key.sign_pkcs1_raw(&md5_sha1(message), &mut OsRandom)).map_err(Into::into)
            }
            (Self::Implied, _) => key.sign(Padding::Pkcs1, SHA1, message),
        };
        let mut element = Vec::new();
        if let Self::Named(scheme) = self {
            element.u16(scheme.id());
        }
        element.vector::<2>(&signature.map_err(Error::local)?);
        Ok(element)
    }
}

/// A signature from the peer, not yet checked.
pub(crate) struct Signed<'a> {
    pub(crate) method: Method,
    signature: &'a [u8],
}

impl<'a> Signed<'a> {
    pub(crate) fn read(
        fields: &mut Reader<'a>,
        version: Version,
        key: KeyType,
        offered: &[SignatureScheme],
    ) -> Result<Self> {
        let code = (version == Version::Tls12)
            .then(|| fields.u16())
            .transpose()?;
        let reason = "the peer signed with a scheme that was not offered, or is not its key's";
        Ok(Self {
            method: Method::choose(version, key, offered, code.as_slice())
                .ok_or(Alert::ILLEGAL_PARAMETER.because(reason))?,
            signature: fields.vector::<2>()?,
        })
    }

    pub(crate) fn verify(&self, key: &PublicKey, message: &[u8]) -> Result<()> {
        let signature = self.signature;
        let is_valid = match (self.method, key) {
            (Method::Named(scheme), _) => key.verify_scheme(scheme, message, signature).is_ok(),
            (Method::Implied, PublicKey::Rsa(key)) => {
                key.verify_pkcs1_raw(&md5_sha1(message), signature).is_ok()
            }
            (Method::Implied, _) => key.verify(Padding::Pkcs1, SHA1, message, signature).is_ok(),
        };
        let reason = "the peer's signature on the handshake is wrong";
        ensure(is_valid, Alert::DECRYPT_ERROR, reason)
    }
}

/// Every scheme of TLS 1.2 but those with SHA-1 (RFC 9155).
pub(crate) fn default_schemes() -> Vec<SignatureScheme> {
    SignatureScheme::all()
        .filter(|scheme| scheme.versions().contains(&Version::Tls12))
        .filter(|scheme| scheme.hash().algorithm() != SHA1.algorithm())
        .collect()
}

/// `ClientCertificateType`: `rsa_sign`, `dss_sign` and `ecdsa_sign`.
pub(crate) const CERTIFICATE_TYPES: [u8; 3] = [1, 2, 64];

pub(crate) fn certificate_type(key: KeyType) -> u8 {
    let [rsa, dsa, elliptic] = CERTIFICATE_TYPES;
    match key {
        KeyType::Rsa(_) | KeyType::RsaPss(_) => rsa,
        KeyType::Dsa(_) => dsa,
        KeyType::Ec(_) | KeyType::Ed25519 | KeyType::MlDsa(_) => elliptic,
    }
}
