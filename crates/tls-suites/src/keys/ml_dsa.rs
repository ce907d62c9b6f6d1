//! ML-DSA (FIPS 204) from `pq-core`, with the encodings of RFC 9881.
//!
//! Signatures are hedged, and have the empty context that TLS, X.509 and CMS use.

use std::fmt;
use std::sync::Arc;

use der::asn1::{AnyRef, BitStringRef, OctetStringRef};
use der::{Decode as _, Encode as _, Sequence, Tag, TagNumber, Tagged as _};
use pk_common::Random;
use pkcs8::PrivateKeyInfoRef;
use pq_core::ml_dsa::{self, Level, SigningKey};
use spki::{AlgorithmIdentifierRef, SubjectPublicKeyInfoRef};
use subtle::ConstantTimeEq as _;
use zeroize::Zeroizing;

use super::KeyError;
use crate::catalogue::MlDsaLevel;

type Seed = Zeroizing<[u8; 32]>;

/// A private ML-DSA key. It is expanded from its seed and checked once, when it is made or read.
pub struct MlDsaPrivateKey {
    /// Missing if the key was read in its expanded form alone.
    seed: Option<Seed>,
    signing: SigningKey,
    public: MlDsaPublicKey,
}

impl MlDsaPrivateKey {
    pub(super) fn generate(level: MlDsaLevel, rng: &mut dyn Random) -> Result<Self, KeyError> {
        let mut seed = Seed::default();
        rng.fill(&mut *seed).map_err(|_| KeyError::NoRandomness)?;
        Ok(Self::from_seed(level, seed))
    }

    pub(super) fn from_pkcs8_der(level: MlDsaLevel, der: &[u8]) -> Result<Self, KeyError> {
        let info = PrivateKeyInfoRef::from_der(der).map_err(|_| MALFORMED)?;
        let form = Form::from_der(info.private_key.as_bytes()).map_err(|_| MALFORMED)?;
        let from_seed = |seed: &OctetStringRef| match seed.as_bytes().try_into() {
            Ok(seed) => Ok(Self::from_seed(level, Zeroizing::new(seed))),
            Err(_) => Err(MALFORMED),
        };
        let key = match form {
            _ if info.algorithm.parameters.is_some() => return Err(MALFORMED),
            Form::Seed(seed) => from_seed(seed)?,
            Form::Expanded(expanded) => Self::from_expanded(level, expanded.as_bytes())?,
            Form::Both(Both { seed, expanded }) => {
                let key = from_seed(seed)?;
                if !bool::from(key.signing.expanded().ct_eq(expanded.as_bytes())) {
                    return Err(KeyError::Inconsistent("its seed and its expanded key"));
                }
                key
            }
        };
        match info.public_key {
            Some(stated) if stated.as_bytes() != Some(&key.public.bytes) => {
                Err(KeyError::Inconsistent("its private and its public half"))
            }
            _ => Ok(key),
        }
    }

    /// Writes the seed if there is one: it is the form that every library reads.
    pub(super) fn to_pkcs8_der(&self) -> Zeroizing<Vec<u8>> {
        let write = || {
            let form = match &self.seed {
                Some(seed) => Form::Seed(OctetStringRef::new(&**seed)?),
                None => Form::Expanded(OctetStringRef::new(self.signing.expanded())?),
            };
            let form = Zeroizing::new(form.to_der()?);
            PrivateKeyInfoRef::new(self.public.algorithm(), OctetStringRef::new(&form)?).to_der()
        };
        Zeroizing::new(write().expect("a key is short"))
    }

    pub(super) fn public_key(&self) -> &MlDsaPublicKey {
        &self.public
    }

    pub(super) fn sign(&self, message: &[u8], rng: &mut dyn Random) -> Result<Vec<u8>, KeyError> {
        self.signing.sign(message, rng).map_err(refusal)
    }

    fn from_seed(level: MlDsaLevel, seed: Seed) -> Self {
        let signing = SigningKey::from_seed(core_level(level), &seed);
        Self::new(level, Some(seed), signing)
    }

    fn from_expanded(level: MlDsaLevel, expanded: &[u8]) -> Result<Self, KeyError> {
        let signing = SigningKey::from_expanded(core_level(level), expanded).map_err(refusal)?;
        Ok(Self::new(level, None, signing))
    }

    fn new(level: MlDsaLevel, seed: Option<Seed>, signing: SigningKey) -> Self {
        let bytes = signing.public_key().into();
        Self {
            seed,
            signing,
            public: MlDsaPublicKey { level, bytes },
        }
    }
}

/// A public ML-DSA key.
#[derive(Clone, PartialEq, Eq)]
pub struct MlDsaPublicKey {
    pub(super) level: MlDsaLevel,
    bytes: Arc<[u8]>,
}

impl MlDsaPublicKey {
    /// Every string of the right length is a key.
    pub(crate) fn from_bytes(level: MlDsaLevel, bytes: &[u8]) -> Option<Self> {
        let fits = bytes.len() == level.public_key_len();
        let bytes = fits.then(|| bytes.into())?;
        Some(Self { level, bytes })
    }

    /// The encoding of FIPS 204.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn from_spki_der(level: MlDsaLevel, der: &[u8]) -> Result<Self, KeyError> {
        let info = SubjectPublicKeyInfoRef::from_der(der).map_err(|_| MALFORMED)?;
        let bytes = info.subject_public_key.as_bytes();
        let bytes = bytes.filter(|_| info.algorithm.parameters.is_none());
        (bytes.and_then(|bytes| Self::from_bytes(level, bytes))).ok_or(MALFORMED)
    }

    pub(super) fn to_spki_der(&self) -> Vec<u8> {
        let info = BitStringRef::from_bytes(&self.bytes).map(|key| SubjectPublicKeyInfoRef {
            algorithm: self.algorithm(),
            subject_public_key: key,
        });
        info.and_then(|info| info.to_der()).expect("a key is short")
    }

    pub(super) fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        ml_dsa::verify(core_level(self.level), &self.bytes, message, signature).is_ok()
    }

    fn algorithm(&self) -> AlgorithmIdentifierRef<'static> {
        AlgorithmIdentifierRef {
            oid: self.level.scheme().oid(),
            parameters: None,
        }
    }
}

impl fmt::Debug for MlDsaPublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}({}..)", self.level, hex::encode(&self.bytes[..8]))
    }
}

const MALFORMED: KeyError = KeyError::Malformed("an ML-DSA key");

/// The three forms of a private key (RFC 9881, section 6).
enum Form<'a> {
    Seed(&'a OctetStringRef),
    Expanded(&'a OctetStringRef),
    Both(Both<'a>),
}

impl<'a> Form<'a> {
    const SEED: Tag = Tag::ContextSpecific {
        constructed: false,
        number: TagNumber(0),
    };

    fn from_der(der: &'a [u8]) -> der::Result<Self> {
        let any = AnyRef::from_der(der)?;
        match any.tag() {
            Self::SEED => OctetStringRef::new(any.value()).map(Self::Seed),
            Tag::OctetString => any.decode_as().map(Self::Expanded),
            _ => any.decode_as().map(Self::Both),
        }
    }

    fn to_der(&self) -> der::Result<Vec<u8>> {
        match self {
            Self::Seed(seed) => AnyRef::new(Self::SEED, seed.as_bytes())?.to_der(),
            Self::Expanded(expanded) => expanded.to_der(),
            Self::Both(both) => both.to_der(),
        }
    }
}

#[derive(Sequence)]
struct Both<'a> {
    seed: &'a OctetStringRef,
    expanded: &'a OctetStringRef,
}

fn core_level(level: MlDsaLevel) -> Level {
    match level {
        MlDsaLevel::L44 => Level::L44,
        MlDsaLevel::L65 => Level::L65,
        MlDsaLevel::L87 => Level::L87,
    }
}

fn refusal(error: pq_core::Error) -> KeyError {
    match error {
        pq_core::Error::Random => KeyError::NoRandomness,
        pq_core::Error::KeyMismatch => KeyError::Inconsistent("the parts of its expanded key"),
        _ => MALFORMED,
    }
}

#[cfg(test)]
mod tests {
    use pk_common::SeededRandom;

    use super::*;

    fn read(key: &MlDsaPrivateKey, form: Form<'_>) -> Result<MlDsaPrivateKey, KeyError> {
        let form = form.to_der().unwrap();
        let info = PrivateKeyInfoRef::new(key.public.algorithm(), octets(&form));
        MlDsaPrivateKey::from_pkcs8_der(key.public.level, &info.to_der().unwrap())
    }

    fn octets(bytes: &[u8]) -> &OctetStringRef {
        OctetStringRef::new(bytes).unwrap()
    }

    #[test]
    fn all_three_forms_give_the_same_key() {
        let rng = &mut SeededRandom(1);
        for level in MlDsaLevel::ALL {
            let key = MlDsaPrivateKey::generate(level, rng).unwrap();
            let seed = octets(&**key.seed.as_ref().unwrap());
            let expanded = octets(key.signing.expanded());
            let both = Form::Both(Both { seed, expanded });
            for form in [Form::Seed(seed), Form::Expanded(expanded), both] {
                let read = read(&key, form).unwrap().to_pkcs8_der();
                let read = MlDsaPrivateKey::from_pkcs8_der(level, &read).unwrap();
                assert_eq!(read.public, key.public);
                let signature = read.sign(b"this", rng).unwrap();
                assert_eq!(signature.len(), level.signature_len());
                assert!(key.public.verifies(b"this", &signature));
                assert!(!key.public.verifies(b"this", &signature[1..]));
                assert_ne!(signature, read.sign(b"this", rng).unwrap(), "not hedged");
            }
        }
    }

    #[test]
    fn parts_that_disagree_are_refused() {
        let rng = &mut SeededRandom(2);
        for level in MlDsaLevel::ALL {
            let key = MlDsaPrivateKey::generate(level, rng).unwrap();
            let (seed, len) = (
                octets(&**key.seed.as_ref().unwrap()),
                key.signing.expanded().len(),
            );
            // In rho, K, tr, s1, s2 and t0. Nothing but the seed says what K should be.
            for at in [0, 32, 64, 128, 128 + 3 * len / 10, len - 1] {
                let mut changed = key.signing.expanded().to_vec();
                changed[at] ^= 1;
                let expanded = octets(&changed);
                let both = read(&key, Form::Both(Both { seed, expanded }));
                assert!(matches!(both, Err(KeyError::Inconsistent(_))), "{at}");
                assert_eq!(read(&key, Form::Expanded(expanded)).is_ok(), at == 32);
            }
            assert!(read(&key, Form::Expanded(seed)).is_err());
            assert!(read(&key, Form::Seed(octets(&[0; 31]))).is_err());
        }
    }
}
