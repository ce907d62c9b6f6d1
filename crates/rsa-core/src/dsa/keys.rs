//! DSA keys and their encodings (RFC 3279, 2.3.2).

use alloc::vec::Vec;
use core::fmt;

use der::Decode;
use der::asn1::{AnyRef, ObjectIdentifier, UintRef};
use limbs::bignum::Natural;
use limbs::ct;
use limbs::registers::Scrub;
use zeroize::Zeroizing;

use super::Parameters;
use crate::encoding::{Algorithm, integer, minimal_bytes, read_nonzero, to_der};
use crate::subgroup::{BAD_EXPONENT, BAD_PUBLIC_VALUE, check_order, read_element};
use crate::{Error, Random, random};

const ALGORITHM: Algorithm = Algorithm {
    name: "DSA",
    oid: ObjectIdentifier::new_unwrap("1.2.840.10040.4.1"),
};

/// A DSA private key.
#[derive(Clone)]
pub struct PrivateKey {
    pub(super) x: Natural,
    pub(super) public: PublicKey,
}

impl PrivateKey {
    /// A new key.
    pub fn generate(parameters: &Parameters, rng: &mut dyn Random) -> Result<Self, Error> {
        let x = random::below(parameters.q().value(), rng)?;
        Ok(Self::new(parameters, x))
    }

    /// From the big-endian secret `x`, from 1 to `q - 1`.
    pub fn from_components(parameters: &Parameters, x: &[u8]) -> Result<Self, Error> {
        let x = read_nonzero(x, parameters.q().value(), BAD_EXPONENT)?;
        Ok(Self::new(parameters, x))
    }

    /// Reads a PKCS#8 `PrivateKeyInfo`, the contents of `BEGIN PRIVATE KEY`.
    pub fn from_pkcs8_der(der: &[u8]) -> Result<Self, Error> {
        let (parameters, x) = read_contents(ALGORITHM.unwrap_pkcs8(der)?)?;
        Self::from_components(&parameters, x)
    }

    /// Writes an unencrypted PKCS#8 `PrivateKeyInfo`.
    pub fn to_pkcs8_der(&self) -> Zeroizing<Vec<u8>> {
        let _scrub = Scrub;
        let x = Zeroizing::new(to_der(&integer(&self.x.to_be_bytes(8 * self.x.len()))));
        ALGORITHM.wrap_pkcs8(as_any(&self.public.parameters.to_der()), &x)
    }

    /// The public half.
    pub fn public_key(&self) -> &PublicKey {
        &self.public
    }

    fn new(parameters: &Parameters, x: Natural) -> Self {
        let _scrub = Scrub;
        let mut y = parameters.g().pow(&x, parameters.order_bits());
        ct::declassify(&mut y[..]);
        let public = PublicKey {
            y,
            parameters: parameters.clone(),
        };
        Self { x, public }
    }
}

impl fmt::Debug for PrivateKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PrivateKey")
            .field(&self.public)
            .finish_non_exhaustive()
    }
}

/// A DSA public key.
#[derive(Clone)]
pub struct PublicKey {
    pub(super) y: Natural,
    pub(super) parameters: Parameters,
}

impl PublicKey {
    /// From the big-endian value `y`, which must have order `q`.
    pub fn from_components(parameters: &Parameters, y: &[u8]) -> Result<Self, Error> {
        let y = read_element(y, parameters.p(), BAD_PUBLIC_VALUE)?;
        check_order(&y, parameters.q().value(), parameters.p(), BAD_PUBLIC_VALUE)?;
        let parameters = parameters.clone();
        Ok(Self { y, parameters })
    }

    /// Reads a `SubjectPublicKeyInfo`, which must hold the parameters rather than inherit them.
    pub fn from_spki_der(der: &[u8]) -> Result<Self, Error> {
        let (parameters, y) = read_contents(ALGORITHM.unwrap_spki(der)?)?;
        Self::from_components(&parameters, y)
    }

    /// Writes a `SubjectPublicKeyInfo`.
    pub fn to_spki_der(&self) -> Vec<u8> {
        let y = to_der(&integer(&minimal_bytes(&self.y)));
        ALGORITHM.wrap_spki(as_any(&self.parameters.to_der()), &y)
    }

    /// The domain parameters.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The length of `p` in bits.
    pub fn bits(&self) -> usize {
        self.parameters.bits()
    }
}

impl PartialEq for PublicKey {
    fn eq(&self, other: &Self) -> bool {
        self.y[..] == other.y[..] && self.parameters == other.parameters
    }
}

impl Eq for PublicKey {}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PublicKey")
            .field(&self.parameters)
            .finish_non_exhaustive()
    }
}

/// The parameters, and the one integer that either kind of key is.
fn read_contents<'a>(
    (parameters, key): (Option<AnyRef<'_>>, &'a [u8]),
) -> Result<(Parameters, &'a [u8]), Error> {
    let parameters = parameters.ok_or(Error::InvalidKey("the DSA parameters are missing"))?;
    let key = UintRef::from_der(key).map_err(|_| Error::Encoding("DSA key"))?;
    Ok((Parameters::from_der(&to_der(&parameters))?, key.as_bytes()))
}

fn as_any(der: &[u8]) -> AnyRef<'_> {
    AnyRef::from_der(der).expect("this crate wrote it")
}
