//! RSA keys that may only sign with PSS (`id-RSASSA-PSS`, RFC 4055).

use der::asn1::{Any, AnyRef, BitStringRef, OctetStringRef};
use der::{Decode as _, Encode as _, Sequence};
use pk_common::Hash;
use pkcs8::PrivateKeyInfoRef;
use rsa_core::Padding;
use spki::{AlgorithmIdentifierOwned, AlgorithmIdentifierRef, SubjectPublicKeyInfoRef};
use zeroize::Zeroizing;

use super::KeyError;
use crate::catalogue::oid;

/// An RSA key, private or public, with the limits that its encoding puts on its use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PssKey<K> {
    pub(super) rsa: K,
    /// `RSASSA-PSS-params`, kept as they were read, since keys are compared by their bytes.
    limits: Option<Any>,
}

impl<K> PssKey<K> {
    pub(crate) fn unlimited(rsa: K) -> Self {
        Self { rsa, limits: None }
    }

    /// Whether it may be used with this padding and hash (RFC 4055, section 3.3).
    pub(super) fn allows(&self, padding: Padding, hash: &dyn Hash) -> bool {
        let salt_len = match padding {
            Padding::Pss => hash.algorithm().output_len(),
            Padding::PssWithSaltLen(len) => len,
            _ => return false,
        };
        self.limits.as_ref().is_none_or(|limits| {
            pss_parameters(limits.into()).is_some_and(|(only, least_salt)| {
                only.algorithm() == hash.algorithm() && salt_len >= least_salt
            })
        })
    }

    fn read(rsa: K, algorithm: AlgorithmIdentifierRef<'_>) -> Self {
        let limits = algorithm.parameters.filter(|any| !any.is_null());
        let limits = limits.map(Any::from);
        Self { rsa, limits }
    }

    fn algorithm(&self) -> AlgorithmIdentifierRef<'_> {
        AlgorithmIdentifierRef {
            oid: oid::RSA_PSS,
            parameters: self.limits.as_ref().map(Into::into),
        }
    }
}

impl PssKey<rsa_core::PrivateKey> {
    pub(super) fn from_pkcs8_der(der: &[u8]) -> Result<Self, KeyError> {
        let info = PrivateKeyInfoRef::from_der(der).map_err(|_| MALFORMED)?;
        let rsa = rsa_core::PrivateKey::from_pkcs1_der(info.private_key.as_bytes())?;
        Ok(Self::read(rsa, info.algorithm))
    }

    pub(super) fn to_pkcs8_der(&self) -> Zeroizing<Vec<u8>> {
        let pkcs1 = self.rsa.to_pkcs1_der();
        let info =
            OctetStringRef::new(&pkcs1).map(|key| PrivateKeyInfoRef::new(self.algorithm(), key));
        Zeroizing::new(info.and_then(|info| info.to_der()).expect("a key is short"))
    }

    pub(super) fn public_key(&self) -> PssKey<rsa_core::PublicKey> {
        PssKey {
            rsa: self.rsa.public_key().clone(),
            limits: self.limits.clone(),
        }
    }
}

impl PssKey<rsa_core::PublicKey> {
    pub(super) fn from_spki_der(der: &[u8]) -> Result<Self, KeyError> {
        let info = SubjectPublicKeyInfoRef::from_der(der).map_err(|_| MALFORMED)?;
        let pkcs1 = info.subject_public_key.as_bytes().ok_or(MALFORMED)?;
        let rsa = rsa_core::PublicKey::from_pkcs1_der(pkcs1)?;
        Ok(Self::read(rsa, info.algorithm))
    }

    pub(super) fn to_spki_der(&self) -> Vec<u8> {
        let pkcs1 = self.rsa.to_pkcs1_der();
        let info = BitStringRef::from_bytes(&pkcs1).map(|key| SubjectPublicKeyInfoRef {
            algorithm: self.algorithm(),
            subject_public_key: key,
        });
        info.and_then(|info| info.to_der()).expect("a key is short")
    }
}

/// The hash and the salt's length in `RSASSA-PSS-params`, if one hash serves message and mask.
#[doc(hidden)]
pub fn pss_parameters(encoded: AnyRef<'_>) -> Option<(&'static dyn Hash, usize)> {
    let Parameters {
        hash,
        mask,
        salt_len,
    } = encoded.decode_as().ok()?;
    let mask_hash: AlgorithmIdentifierOwned = mask.parameters?.decode_as().ok()?;
    let is_uniform = mask.oid == oid::MGF1 && mask_hash.oid == hash.oid;
    let hash = oid::hash(hash.oid).filter(|_| is_uniform)?;
    Some((hash, salt_len.unwrap_or(20).into()))
}

const MALFORMED: KeyError = KeyError::Malformed("an RSA-PSS key");

/// The default hash is SHA-1, which nobody pairs with PSS, so the hashes must be stated.
#[derive(Sequence)]
struct Parameters {
    #[asn1(context_specific = "0")]
    hash: AlgorithmIdentifierOwned,
    #[asn1(context_specific = "1")]
    mask: AlgorithmIdentifierOwned,
    #[asn1(context_specific = "2", optional = "true")]
    salt_len: Option<u16>,
}
