//! Ed25519 keys as PKCS#8 and SPKI (RFC 8410).

use alloc::vec::Vec;

use der::asn1::{BitStringRef, ObjectIdentifier, OctetStringRef};
use der::{Decode, Encode};
use pkcs8::PrivateKeyInfoRef;
use spki::{AlgorithmIdentifierRef, SubjectPublicKeyInfoRef};
use zeroize::Zeroizing;

use super::ed25519::{SigningKey, VerifyingKey};
use crate::Error;

const ED25519: AlgorithmIdentifierRef<'static> = AlgorithmIdentifierRef {
    oid: ObjectIdentifier::new_unwrap("1.3.101.112"),
    parameters: None,
};
const FITS: &str = "a key is far below DER's length limit";

impl SigningKey {
    /// Reads the content of a `PRIVATE KEY` block, version 1 or 2. The public key in version 2
    /// must match.
    pub fn from_pkcs8_der(der: &[u8]) -> Result<Self, Error> {
        let malformed = Error::KeyEncoding("PKCS#8");
        let info = PrivateKeyInfoRef::from_der(der).map_err(|_| malformed)?;
        check_algorithm(&info.algorithm, malformed)?;
        let seed =
            <&OctetStringRef>::from_der(info.private_key.as_bytes()).map_err(|_| malformed)?;
        let key = Self::from_seed(seed.as_bytes().try_into().map_err(|_| malformed)?);
        match info.public_key {
            Some(stored) if stored.as_bytes() != Some(&key.verifying_key().to_bytes()) => {
                Err(Error::KeyMismatch)
            }
            _ => Ok(key),
        }
    }

    /// The content of a `PRIVATE KEY` block, in version 1, which every tool reads.
    pub fn to_pkcs8_der(&self) -> Zeroizing<Vec<u8>> {
        self.to_pkcs8(None)
    }

    /// The content of a `PRIVATE KEY` block, in version 2, which holds the public key too.
    pub fn to_pkcs8_v2_der(&self) -> Zeroizing<Vec<u8>> {
        self.to_pkcs8(Some(&self.verifying_key().to_bytes()))
    }

    fn to_pkcs8(&self, public_key: Option<&[u8]>) -> Zeroizing<Vec<u8>> {
        let seed = OctetStringRef::new(&*self.to_seed()).and_then(|seed| seed.to_der());
        let seed = Zeroizing::new(seed.expect(FITS));
        let mut info = PrivateKeyInfoRef::new(ED25519, OctetStringRef::new(&seed).expect(FITS));
        info.public_key = public_key.map(|bytes| BitStringRef::from_bytes(bytes).expect(FITS));
        Zeroizing::new(info.to_der().expect(FITS))
    }
}

impl VerifyingKey {
    /// Reads and validates the content of a `PUBLIC KEY` block.
    pub fn from_spki_der(der: &[u8]) -> Result<Self, Error> {
        let malformed = Error::KeyEncoding("SPKI");
        let info = SubjectPublicKeyInfoRef::from_der(der).map_err(|_| malformed)?;
        check_algorithm(&info.algorithm, malformed)?;
        Self::from_bytes(info.subject_public_key.as_bytes().ok_or(malformed)?)
    }

    /// The content of a `PUBLIC KEY` block.
    pub fn to_spki_der(&self) -> Vec<u8> {
        let bytes = self.to_bytes();
        let info = SubjectPublicKeyInfoRef {
            algorithm: ED25519,
            subject_public_key: BitStringRef::from_bytes(&bytes).expect(FITS),
        };
        info.to_der().expect(FITS)
    }
}

fn check_algorithm(algorithm: &AlgorithmIdentifierRef<'_>, malformed: Error) -> Result<(), Error> {
    match (algorithm.oid == ED25519.oid, algorithm.parameters) {
        (false, _) => Err(Error::WrongAlgorithm),
        (true, Some(_)) => Err(malformed),
        (true, None) => Ok(()),
    }
}
