//! ML-DSA (FIPS 204) from libcrux, with the encodings of RFC 9881.
//!
//! Signatures are hedged, and have the empty context that TLS, X.509 and CMS use.

mod expanded;

use std::fmt;
use std::sync::Arc;

use der::asn1::{AnyRef, BitStringRef, OctetStringRef};
use der::{Decode as _, Encode as _, Sequence, Tag, TagNumber, Tagged as _};
use libcrux_ml_dsa::{MLDSASignature, MLDSASigningKey, MLDSAVerificationKey};
use pk_common::Random;
use pkcs8::PrivateKeyInfoRef;
use spki::{AlgorithmIdentifierRef, SubjectPublicKeyInfoRef};
use subtle::ConstantTimeEq as _;
use zeroize::{Zeroize as _, Zeroizing};

use super::KeyError;
use crate::catalogue::MlDsaLevel;

/// Evaluates `body` with `dsa` standing for libcrux's module, since the three have no common trait.
macro_rules! with_module {
    ($level:expr, $dsa:ident => $body:expr) => {
        match $level {
            MlDsaLevel::L44 => {
                use libcrux_ml_dsa::ml_dsa_44 as $dsa;
                $body
            }
            MlDsaLevel::L65 => {
                use libcrux_ml_dsa::ml_dsa_65 as $dsa;
                $body
            }
            MlDsaLevel::L87 => {
                use libcrux_ml_dsa::ml_dsa_87 as $dsa;
                $body
            }
        }
    };
}

type Seed = Zeroizing<[u8; 32]>;

/// A private ML-DSA key. It is expanded from its seed and checked once, when it is made or read.
pub struct MlDsaPrivateKey {
    /// Missing if the key was read in its expanded form alone.
    seed: Option<Seed>,
    expanded: Expanded,
    public: MlDsaPublicKey,
}

impl MlDsaPrivateKey {
    pub(super) fn generate(level: MlDsaLevel, rng: &mut dyn Random) -> Result<Self, KeyError> {
        Ok(Self::from_seed(level, random(rng)?))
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
                if !bool::from(key.expanded.bytes().ct_eq(expanded.as_bytes())) {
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
                None => Form::Expanded(OctetStringRef::new(self.expanded.bytes())?),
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
        use libcrux_ml_dsa::{ml_dsa_44, ml_dsa_65, ml_dsa_87};
        let hedge = random(rng)?;
        let signature = match &self.expanded {
            Expanded::L44(key) => ml_dsa_44::sign(key, message, &[], *hedge).map(to_vec),
            Expanded::L65(key) => ml_dsa_65::sign(key, message, &[], *hedge).map(to_vec),
            Expanded::L87(key) => ml_dsa_87::sign(key, message, &[], *hedge).map(to_vec),
        };
        // With a key that has been checked, the attempts run out once in 2^256 signatures.
        signature.map_err(|_| MALFORMED)
    }

    fn from_seed(level: MlDsaLevel, seed: Seed) -> Self {
        with_module!(level, dsa => {
            let mut pair = dsa::generate_key_pair(*seed);
            let expanded = Expanded::new(level, pair.signing_key.as_slice());
            // libcrux's own type is not wiped on drop.
            pair.signing_key.as_mut_slice().zeroize();
            let bytes = pair.verification_key.as_slice().into();
            Self { seed: Some(seed), expanded, public: MlDsaPublicKey { level, bytes } }
        })
    }

    fn from_expanded(level: MlDsaLevel, expanded: &[u8]) -> Result<Self, KeyError> {
        let bytes = expanded::public_key(level, expanded)?.into();
        Ok(Self {
            seed: None,
            expanded: Expanded::new(level, expanded),
            public: MlDsaPublicKey { level, bytes },
        })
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
        with_module!(self.level, dsa => {
            let (Ok(key), Ok(signature)) = (self.as_bytes().try_into(), signature.try_into()) else {
                return false;
            };
            let (key, signature) = (MLDSAVerificationKey::new(key), MLDSASignature::new(signature));
            dsa::verify(&key, message, &[], &signature).is_ok()
        })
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

/// The expanded key in the type that libcrux signs with, so that no signature has to copy it.
enum Expanded {
    L44(Box<libcrux_ml_dsa::ml_dsa_44::MLDSA44SigningKey>),
    L65(Box<libcrux_ml_dsa::ml_dsa_65::MLDSA65SigningKey>),
    L87(Box<libcrux_ml_dsa::ml_dsa_87::MLDSA87SigningKey>),
}

impl Expanded {
    /// `bytes` must have the length of the level.
    fn new(level: MlDsaLevel, bytes: &[u8]) -> Self {
        fn boxed<const N: usize>(bytes: &[u8]) -> Box<MLDSASigningKey<N>> {
            let mut key = Box::new(MLDSASigningKey::zero());
            key.as_mut_slice().copy_from_slice(bytes);
            key
        }
        match level {
            MlDsaLevel::L44 => Self::L44(boxed(bytes)),
            MlDsaLevel::L65 => Self::L65(boxed(bytes)),
            MlDsaLevel::L87 => Self::L87(boxed(bytes)),
        }
    }

    fn bytes(&self) -> &[u8] {
        match self {
            Self::L44(key) => key.as_slice(),
            Self::L65(key) => key.as_slice(),
            Self::L87(key) => key.as_slice(),
        }
    }
}

impl Drop for Expanded {
    fn drop(&mut self) {
        match self {
            Self::L44(key) => key.as_mut_slice().zeroize(),
            Self::L65(key) => key.as_mut_slice().zeroize(),
            Self::L87(key) => key.as_mut_slice().zeroize(),
        }
    }
}

fn to_vec<const N: usize>(signature: MLDSASignature<N>) -> Vec<u8> {
    signature.as_slice().to_vec()
}

fn random(rng: &mut dyn Random) -> Result<Seed, KeyError> {
    let mut bytes = Seed::default();
    rng.fill(&mut *bytes).map_err(|_| KeyError::NoRandomness)?;
    Ok(bytes)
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
            let expanded = octets(key.expanded.bytes());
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
                key.expanded.bytes().len(),
            );
            // In rho, K, tr, s1, s2 and t0. Nothing but the seed says what K should be.
            for at in [0, 32, 64, 128, 128 + 3 * len / 10, len - 1] {
                let mut changed = key.expanded.bytes().to_vec();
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
