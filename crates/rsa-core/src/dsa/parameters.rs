//! DSA domain parameters.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;
use core::ops::RangeInclusive;

use der::Decode;
use der::asn1::UintRef;
use limbs::bignum::{Divisor, Modulus, Natural};
use limbs::words;

use crate::encoding::{integer, minimal_bytes, read_modulus, to_der, trim};
use crate::error::check_size;
use crate::prime::Search;
use crate::random::MAX_DRAWS;
use crate::subgroup::{self, Generator, read_element};
use crate::{Error, Random};

const MODULUS_BITS: RangeInclusive<usize> = 1024..=3072;

/// The primes `p` and `q` and the generator `g`, which many keys may share. Cheap to clone.
#[derive(Clone)]
pub struct Parameters(Arc<(Generator, Modulus)>);

impl Parameters {
    /// New parameters with a `p` of `bits` bits. `q` has 256 bits, or 160 if `bits` is under 2048.
    ///
    /// The primes are random, not derived from a seed, so others cannot check how they were chosen.
    pub fn generate(bits: usize, rng: &mut dyn Random) -> Result<Self, Error> {
        check_size(bits, MODULUS_BITS)?;
        // FIPS 186-4, table C.1.
        let (q_bits, rounds) = match bits {
            ..2048 => (160, 40),
            2048 => (256, 56),
            _ => (256, 64),
        };
        let q = Search::new(q_bits, rounds).find(rng, &Some)?;
        let twice_q = q.value().times(&[2]);
        let step = Divisor::new(&q.value().times(&[4])).ok_or(Error::Fault)?;
        // 2q + 1 mod 4q is both 1 mod q and 3 mod 4.
        let p = Search::new(bits, rounds).find(rng, &|drawn| {
            let multiple = drawn.wrapping_sub(&step.remainder(&drawn));
            let candidate = multiple.wrapping_add(&twice_q).wrapping_add(&[1]);
            (candidate.bits_vartime() == bits).then_some(candidate)
        })?;
        // FIPS 186-4, A.2.1.
        let cofactor = Divisor::new(q.value())
            .ok_or(Error::Fault)?
            .quotient(p.value());
        let g = (2..MAX_DRAWS as u64)
            .map(|base| p.pow(&[base], &cofactor, bits))
            .find(|g| !words::equal(g, &[1]).declassify());
        Ok(Self::new(p, q, g.ok_or(Error::Fault)?))
    }

    /// From big-endian numbers.
    ///
    /// This checks the sizes, that `q` divides `p - 1` and that `g` has that order. It does not test
    /// `p` or `q` for primality: parameters are as trustworthy as the key that they come with.
    pub fn from_components(p: &[u8], q: &[u8], g: &[u8]) -> Result<Self, Error> {
        let p = read_modulus(p, MODULUS_BITS, subgroup::EVEN_MODULUS)?;
        if !matches!(trim(q), q @ [0x80..=0xff, ..] if [20, 28, 32].contains(&q.len())) {
            return Err(Error::InvalidParameters("q must have 160, 224 or 256 bits"));
        }
        let g = read_element(g, &p, subgroup::BAD_GENERATOR)?;
        let q = subgroup::read_order(q, &p, &g)?;
        Ok(Self::new(p, q, g))
    }

    /// Reads `Dss-Parms` (RFC 3279), the contents of `BEGIN DSA PARAMETERS`.
    pub fn from_der(der: &[u8]) -> Result<Self, Error> {
        let numbers = Vec::<UintRef<'_>>::from_der(der);
        let Ok([p, q, g]) = numbers.as_deref() else {
            return Err(Error::Encoding("set of DSA parameters"));
        };
        Self::from_components(p.as_bytes(), q.as_bytes(), g.as_bytes())
    }

    /// Writes `Dss-Parms`.
    pub fn to_der(&self) -> Vec<u8> {
        let numbers = [self.p().value(), self.q().value(), self.g().value()].map(minimal_bytes);
        to_der(&numbers.each_ref().map(|number| integer(number)))
    }

    /// The length of `p` in bits.
    pub fn bits(&self) -> usize {
        self.p().bits()
    }

    /// The length of `q` in bits.
    pub fn order_bits(&self) -> usize {
        self.q().bits()
    }

    pub(super) fn p(&self) -> &Modulus {
        self.g().modulus()
    }

    pub(super) fn q(&self) -> &Modulus {
        &self.0.1
    }

    pub(super) fn g(&self) -> &Generator {
        &self.0.0
    }

    fn new(p: Modulus, q: Modulus, g: Natural) -> Self {
        Self(Arc::new((Generator::new(p, g, q.bits()), q)))
    }
}

impl PartialEq for Parameters {
    fn eq(&self, other: &Self) -> bool {
        self.to_der() == other.to_der()
    }
}

impl Eq for Parameters {}

impl fmt::Debug for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Parameters"))
            .field("bits", &self.bits())
            .field("order_bits", &self.order_bits())
            .finish_non_exhaustive()
    }
}
