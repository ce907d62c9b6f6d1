//! Group parameters, and the validation of values against them.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;

use limbs::bignum::{Modulus, Natural};
use limbs::words;
use spin::Once;
use zeroize::Zeroizing;

use super::{Exponent, ffdhe};
use crate::encoding::{minimal_bytes, publish, read_modulus, read_nonzero, trim};
use crate::error::require;
use crate::subgroup::{self, Generator, read_element};
use crate::{Error, Random, random};

/// A prime `p` and a generator `g`, perhaps with its order `q`. Clones share their storage.
///
/// | group | secret exponent | a peer's value must be |
/// | --- | --- | --- |
/// | RFC 7919, or `q = (p - 1) / 2` | 225 to 400 bits, by the size of `p` | from 2 to `p - 2` |
/// | any other `q` | below `q` | that, and of order `q` |
/// | no `q` | below `p - 1` | from 2 to `p - 2` |
#[derive(Clone)]
pub struct Group(Arc<Parameters>);

struct Parameters {
    generator: Generator,
    order: Order,
    p_bytes: Vec<u8>,
    g_bytes: Vec<u8>,
}

enum Order {
    /// `p = 2q + 1`, so the only small subgroup is {1, -1}.
    SafePrime(Natural),
    Subgroup(Natural),
    Unknown,
}

impl Group {
    /// The 2048-bit group of RFC 7919.
    pub fn ffdhe2048() -> Self {
        Self::named(0)
    }

    /// The 3072-bit group of RFC 7919.
    pub fn ffdhe3072() -> Self {
        Self::named(1)
    }

    /// The 4096-bit group of RFC 7919.
    pub fn ffdhe4096() -> Self {
        Self::named(2)
    }

    /// The 6144-bit group of RFC 7919.
    pub fn ffdhe6144() -> Self {
        Self::named(3)
    }

    /// The 8192-bit group of RFC 7919.
    pub fn ffdhe8192() -> Self {
        Self::named(4)
    }

    /// From big-endian numbers. The groups of RFC 7919 are recognised with or without `q`.
    ///
    /// This checks the sizes, that `q` divides `p - 1` and that `g` has that order. It does not test
    /// `p` or `q` for primality: take parameters only from a party whom you trust with the secret.
    pub fn from_parameters(p: &[u8], g: &[u8], q: Option<&[u8]>) -> Result<Self, Error> {
        let named = (ffdhe::GROUPS.iter())
            .position(|named| named.bits / 8 == trim(p).len() && named.prime() == trim(p))
            .filter(|_| trim(g) == [2])
            .map(Self::named);
        let has_order = |group: &Self, q| {
            group
                .order()
                .map(minimal_bytes)
                .is_ok_and(|own| own == trim(q))
        };
        if let Some(group) = named.filter(|group| q.is_none_or(|q| has_order(group, q))) {
            return Ok(group);
        }
        let p = read_modulus(p, 1024..=8192, subgroup::EVEN_MODULUS)?;
        let g = read_element(g, &p, subgroup::BAD_GENERATOR)?;
        let order = match q.map(|q| subgroup::read_order(q, &p, &g)).transpose()? {
            Some(q) if words::equal(q.value(), &p.value().half()).declassify() => {
                Order::SafePrime(q.value().clone())
            }
            Some(q) => Order::Subgroup(q.value().clone()),
            None => Order::Unknown,
        };
        Ok(Self::new(p, g, order))
    }

    /// The prime, big-endian with no leading zeros.
    pub fn p(&self) -> &[u8] {
        &self.0.p_bytes
    }

    /// The generator, big-endian with no leading zeros.
    pub fn g(&self) -> &[u8] {
        &self.0.g_bytes
    }

    /// The length of the prime in bits.
    pub fn bits(&self) -> usize {
        self.modulus().bits()
    }

    pub(super) fn order(&self) -> Result<&Natural, Error> {
        match &self.0.order {
            Order::SafePrime(q) | Order::Subgroup(q) => Ok(q),
            Order::Unknown => Err(Error::InvalidParameters(
                "a static secret needs the order q; give it, or use a group of RFC 7919",
            )),
        }
    }

    pub(super) fn random_exponent(&self, rng: &mut dyn Random) -> Result<Exponent, Error> {
        let bits = self.0.generator.exponent_bits();
        let bound = match &self.0.order {
            Order::SafePrime(_) => &Natural::shifted_left(&[1], bits).wrapping_sub(&[1]),
            Order::Subgroup(q) => q,
            Order::Unknown => &self.modulus().value().wrapping_sub(&[1]),
        };
        let value = random::below(bound, rng)?;
        Ok(Exponent { value, bits })
    }

    pub(super) fn read_exponent(&self, bytes: &[u8]) -> Result<Exponent, Error> {
        let q = self.order()?;
        let value = read_nonzero(bytes, q, subgroup::BAD_EXPONENT)?;
        let usual_bits = self.0.generator.exponent_bits();
        // Whether an exponent is short or full is a fact about the program that made it.
        let is_short = words::less(&value, &Natural::shifted_left(&[1], usual_bits)).declassify();
        let bits = if is_short {
            usual_bits
        } else {
            q.bits_vartime()
        };
        Ok(Exponent { value, bits })
    }

    pub(super) fn public_value(&self, exponent: &Exponent) -> Vec<u8> {
        let value = self.0.generator.pow(&exponent.value, exponent.bits);
        publish(value.to_be_bytes(self.p().len()))
    }

    pub(super) fn agree(
        &self,
        exponent: &Exponent,
        peer: &[u8],
    ) -> Result<Zeroizing<Vec<u8>>, Error> {
        let p = self.modulus();
        let peer = read_element(peer, p, subgroup::BAD_PUBLIC_VALUE)?;
        if let Order::Subgroup(q) = &self.0.order {
            subgroup::check_order(&peer, q, p, subgroup::BAD_PUBLIC_VALUE)?;
        }
        let shared = p.pow(&peer, &exponent.value, exponent.bits);
        // SP 800-56A, 5.7.1.1.
        require(
            subgroup::is_nontrivial(&shared, p),
            subgroup::BAD_PUBLIC_VALUE,
        )?;
        Ok(shared.to_be_bytes(p.byte_len()))
    }

    fn named(index: usize) -> Self {
        static SHARED: [Once<Group>; 5] = [const { Once::new() }; 5];
        let build = || {
            let p = Natural::from_be_bytes(&ffdhe::GROUPS[index].prime());
            let modulus = Modulus::new(&p).expect("the prime is odd");
            Self::new(
                modulus,
                Natural::resized(&[2], 1),
                Order::SafePrime(p.half()),
            )
        };
        SHARED[index].call_once(build).clone()
    }

    fn new(p: Modulus, g: Natural, order: Order) -> Self {
        let exponent_bits = match &order {
            Order::SafePrime(_) => (ffdhe::GROUPS.iter())
                .find(|named| named.bits >= p.bits())
                .map_or(p.bits() - 2, |named| named.exponent_bits),
            Order::Subgroup(q) => q.bits_vartime(),
            Order::Unknown => p.bits(),
        };
        Self(Arc::new(Parameters {
            p_bytes: minimal_bytes(p.value()),
            g_bytes: minimal_bytes(&g),
            generator: Generator::new(p, g, exponent_bits),
            order,
        }))
    }

    fn modulus(&self) -> &Modulus {
        self.0.generator.modulus()
    }
}

impl PartialEq for Group {
    /// Groups are equal if their primes and generators are.
    fn eq(&self, other: &Self) -> bool {
        (self.p(), self.g()) == (other.p(), other.g())
    }
}

impl Eq for Group {}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Group").field("bits", &self.bits())).finish_non_exhaustive()
    }
}
