//! Keys on named curves as SEC1 (RFC 5915), PKCS#8 (RFC 5958) and SPKI (RFC 5480) DER.

use alloc::vec::Vec;

use der::asn1::{AnyRef, BitStringRef, ObjectIdentifier, OctetStringRef};
use der::{Decode, Encode};
use pkcs8::PrivateKeyInfoRef;
use sec1::{EcParameters, EcPrivateKey};
use spki::{AlgorithmIdentifierRef, SubjectPublicKeyInfoRef};
use zeroize::Zeroizing;

use crate::{Curve, Error, PublicKey, SecretKey};

const EC_PUBLIC_KEY: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.2.1");
const FITS: &str = "a key is far below DER's length limit";

impl SecretKey {
    /// Reads the content of an `EC PRIVATE KEY` block. Its public key, if present, must match.
    pub fn from_sec1_der(der: &[u8]) -> Result<Self, Error> {
        Self::from_sec1(der, None)
    }

    /// Reads the content of a `PRIVATE KEY` block. Its public key, if present, must match.
    pub fn from_pkcs8_der(der: &[u8]) -> Result<Self, Error> {
        let info = PrivateKeyInfoRef::from_der(der).map_err(|_| Error::KeyEncoding("PKCS#8"))?;
        let key = Self::from_sec1(
            info.private_key.as_bytes(),
            Some(curve_of(&info.algorithm)?),
        )?;
        key.checked_against(info.public_key.map(|bits| bits.raw_bytes()))
    }

    /// The content of an `EC PRIVATE KEY` block.
    pub fn to_sec1_der(&self) -> Zeroizing<Vec<u8>> {
        self.to_sec1(Some(EcParameters::NamedCurve(self.curve().oid())))
    }

    /// The content of a `PRIVATE KEY` block.
    pub fn to_pkcs8_der(&self) -> Zeroizing<Vec<u8>> {
        let (oid, sec1) = (self.curve().oid(), self.to_sec1(None));
        let info = PrivateKeyInfoRef::new(algorithm(&oid), OctetStringRef::new(&sec1).expect(FITS));
        Zeroizing::new(info.to_der().expect(FITS))
    }

    /// `outer` is the curve that an enclosing PKCS#8 structure names.
    fn from_sec1(der: &[u8], outer: Option<Curve>) -> Result<Self, Error> {
        let key = EcPrivateKey::from_der(der).map_err(|error| match error.kind() {
            der::ErrorKind::TagUnexpected {
                expected: Some(der::Tag::ObjectIdentifier),
                ..
            } => Error::UnsupportedCurve,
            _ => Error::KeyEncoding("SEC1"),
        })?;
        let curve = match key.parameters.and_then(EcParameters::named_curve) {
            Some(oid) => Curve::from_oid(oid),
            None => outer,
        };
        let curve = curve.ok_or(Error::UnsupportedCurve)?;
        if outer.is_some_and(|outer| outer != curve) {
            return Err(Error::CurveMismatch);
        }
        Self::from_bytes(curve, key.private_key)?.checked_against(key.public_key)
    }

    fn checked_against(self, stored: Option<&[u8]>) -> Result<Self, Error> {
        match stored.map(|bytes| PublicKey::from_sec1_bytes(self.curve(), bytes)) {
            Some(public) if public.as_ref() != Ok(&self.public) => Err(Error::KeyMismatch),
            _ => Ok(self),
        }
    }

    fn to_sec1(&self, parameters: Option<EcParameters>) -> Zeroizing<Vec<u8>> {
        let (scalar, public) = (self.to_bytes(), self.public.to_uncompressed());
        let key = EcPrivateKey {
            private_key: &scalar,
            parameters,
            public_key: Some(&public),
        };
        Zeroizing::new(key.to_der().expect(FITS))
    }
}

impl PublicKey {
    /// Reads the content of a `PUBLIC KEY` block, or a certificate's key, and validates it in full.
    pub fn from_spki_der(der: &[u8]) -> Result<Self, Error> {
        let info =
            SubjectPublicKeyInfoRef::from_der(der).map_err(|_| Error::KeyEncoding("SPKI"))?;
        let point = info
            .subject_public_key
            .as_bytes()
            .ok_or(Error::PointEncoding)?;
        Self::from_sec1_bytes(curve_of(&info.algorithm)?, point)
    }

    /// The content of a `PUBLIC KEY` block.
    pub fn to_spki_der(&self) -> Vec<u8> {
        let (oid, point) = (self.curve.oid(), self.to_uncompressed());
        let info = SubjectPublicKeyInfoRef {
            algorithm: algorithm(&oid),
            subject_public_key: BitStringRef::from_bytes(&point).expect(FITS),
        };
        info.to_der().expect(FITS)
    }
}

fn algorithm(curve: &ObjectIdentifier) -> AlgorithmIdentifierRef<'_> {
    AlgorithmIdentifierRef {
        oid: EC_PUBLIC_KEY,
        parameters: Some(AnyRef::from(curve)),
    }
}

fn curve_of(algorithm: &AlgorithmIdentifierRef<'_>) -> Result<Curve, Error> {
    if algorithm.oid != EC_PUBLIC_KEY {
        return Err(Error::WrongAlgorithm);
    }
    let oid = algorithm.parameters_oid().ok();
    oid.and_then(Curve::from_oid).ok_or(Error::UnsupportedCurve)
}
