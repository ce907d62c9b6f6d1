//! Big-endian integers, and the PKCS#8 and SubjectPublicKeyInfo wrappers of RSA and DSA keys.

use alloc::vec::Vec;
use core::ops::RangeInclusive;

use der::asn1::{AnyRef, BitStringRef, ObjectIdentifier, OctetStringRef, UintRef};
use der::{Decode, Encode};
use limbs::bignum::{Modulus, Natural};
use limbs::{ct, words};
use pkcs8::PrivateKeyInfoRef;
use spki::{AlgorithmIdentifierRef, SubjectPublicKeyInfoRef};
use zeroize::Zeroizing;

use crate::Error;
use crate::error::{check_size, require};

const FITS: &str = "a key within the size limits is far below DER's length limit";

/// A key algorithm, as the wrappers name it.
pub(crate) struct Algorithm {
    pub(crate) name: &'static str,
    pub(crate) oid: ObjectIdentifier,
}

/// The algorithm's parameters and the key itself.
type Contents<'a> = (Option<AnyRef<'a>>, &'a [u8]);

impl Algorithm {
    pub(crate) fn unwrap_pkcs8<'a>(&self, der: &'a [u8]) -> Result<Contents<'a>, Error> {
        let info = PrivateKeyInfoRef::from_der(der);
        let info = info.map_err(|_| Error::Encoding("unencrypted PKCS#8 private key"))?;
        Ok((
            self.parameters(info.algorithm)?,
            info.private_key.as_bytes(),
        ))
    }

    pub(crate) fn unwrap_spki<'a>(&self, der: &'a [u8]) -> Result<Contents<'a>, Error> {
        let malformed = Error::Encoding("SubjectPublicKeyInfo");
        let info = SubjectPublicKeyInfoRef::from_der(der).map_err(|_| malformed)?;
        let key = info.subject_public_key.as_bytes().ok_or(malformed)?;
        Ok((self.parameters(info.algorithm)?, key))
    }

    pub(crate) fn wrap_pkcs8(&self, parameters: AnyRef<'_>, key: &[u8]) -> Zeroizing<Vec<u8>> {
        let key = OctetStringRef::new(key).expect(FITS);
        to_der(&PrivateKeyInfoRef::new(self.identifier(parameters), key)).into()
    }

    pub(crate) fn wrap_spki(&self, parameters: AnyRef<'_>, key: &[u8]) -> Vec<u8> {
        to_der(&SubjectPublicKeyInfoRef {
            algorithm: self.identifier(parameters),
            subject_public_key: BitStringRef::from_bytes(key).expect(FITS),
        })
    }

    fn identifier<'a>(&self, parameters: AnyRef<'a>) -> AlgorithmIdentifierRef<'a> {
        AlgorithmIdentifierRef {
            oid: self.oid,
            parameters: Some(parameters),
        }
    }

    fn parameters<'a>(&self, id: AlgorithmIdentifierRef<'a>) -> Result<Option<AnyRef<'a>>, Error> {
        let matches = id.oid == self.oid;
        (matches.then_some(id.parameters)).ok_or(Error::WrongAlgorithm(self.name))
    }
}

pub(crate) fn to_der(value: &impl Encode) -> Vec<u8> {
    value.to_der().expect(FITS)
}

/// A big-endian number as an ASN.1 INTEGER.
pub(crate) fn integer(bytes: &[u8]) -> UintRef<'_> {
    UintRef::new(bytes).expect(FITS)
}

/// Bytes that were computed from secrets and are public from here on.
pub(crate) fn publish(mut bytes: Zeroizing<Vec<u8>>) -> Vec<u8> {
    ct::declassify(&mut bytes[..]);
    core::mem::take(&mut bytes)
}

/// A public number, big-endian with no leading zeros.
pub(crate) fn minimal_bytes(value: &Natural) -> Vec<u8> {
    value.to_be_bytes(value.bits_vartime().div_ceil(8)).to_vec()
}

/// A public big-endian number without its leading zeros.
pub(crate) fn trim(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.iter().take_while(|&&byte| byte == 0).count()..]
}

/// Reads a modulus, which must have a `supported` size. An even one gives the error `even`.
pub(crate) fn read_modulus(
    bytes: &[u8],
    supported: RangeInclusive<usize>,
    even: Error,
) -> Result<Modulus, Error> {
    let bytes = trim(bytes);
    let unused = bytes.first().map_or(0, |top| top.leading_zeros() as usize);
    check_size(bytes.len().saturating_mul(8) - unused, supported)?;
    Modulus::new(&Natural::from_be_bytes(bytes)).ok_or(even)
}

/// Reads a number that must be below `bound`, into the words of `bound`.
pub(crate) fn read_below(bytes: &[u8], bound: &[u64], otherwise: Error) -> Result<Natural, Error> {
    let mut value = Natural::zero(bound.len());
    let fits = words::read_be_bytes(&mut value, bytes);
    require(fits & words::less(&value, bound), otherwise)?;
    Ok(value)
}

/// As [`read_below`], and zero is refused too.
pub(crate) fn read_nonzero(
    bytes: &[u8],
    bound: &[u64],
    otherwise: Error,
) -> Result<Natural, Error> {
    let value = read_below(bytes, bound, otherwise)?;
    require(!words::is_zero(&value), otherwise)?;
    Ok(value)
}
