//! Key generation from random probable primes (FIPS 186-5, A.1.1 and A.1.3).

use limbs::bignum::{Divisor, Modulus, Natural};
use limbs::ct::{self, Mask};
use limbs::words;

use super::{MODULUS_BITS, PrivateKey, PublicKey};
use crate::error::check_size;
use crate::prime::Search;
use crate::random::MAX_DRAWS;
use crate::{Error, Random};

const E: u64 = 65537;

impl PrivateKey {
    /// A new key with a modulus of exactly `bits` bits and the exponent 65537.
    ///
    /// The time varies widely from key to key, and grows with the fourth power of `bits`.
    pub fn generate(bits: usize, rng: &mut dyn Random) -> Result<Self, Error> {
        check_size(bits, MODULUS_BITS)?;
        let e = Modulus::new(&[E]).expect("65537 is odd");
        let p = find_prime(bits.div_ceil(2), &e, rng)?;
        for _ in 0..MAX_DRAWS {
            let q = find_prime(bits / 2, &e, rng)?;
            let (d, usable) = private_exponent(p.value(), q.value(), &e);
            let large = words::less(&Natural::shifted_left(&[1], bits.div_ceil(2)), &d);
            // Only a q that is thrown away fails.
            if (usable & large & far_apart(&p, &q)).declassify() {
                let mut n = p.value().times(q.value());
                ct::declassify(&mut n[..]);
                let n = Modulus::new(&n).ok_or(Error::Fault)?;
                return Self::assemble(PublicKey { n, e: E }, d, larger_first(p, q));
            }
        }
        Err(Error::Random)
    }
}

/// Some libraries fail on a key with p < q. Which was found first says nothing about the key.
fn larger_first(p: Modulus, q: Modulus) -> [Modulus; 2] {
    match words::less(p.value(), q.value()).declassify() {
        true => [q, p],
        false => [p, q],
    }
}

fn find_prime(bits: usize, e: &Modulus, rng: &mut dyn Random) -> Result<Modulus, Error> {
    // Table B.1, for an error no likelier than the key is to break; FIPS 186-4 for smaller primes.
    let rounds = match bits {
        ..1024 => 7,
        1024..1536 => 5,
        _ => 4,
    };
    Search::new(bits, rounds).find(rng, &|candidate| {
        // e must not divide p - 1. A candidate that fails is thrown away.
        let suits_e = !words::equal(&e.reduce(&candidate), &[1]);
        suits_e.declassify().then_some(candidate)
    })
}

/// `1 / e mod lcm(p - 1, q - 1)`, and whether that is what it is.
///
/// It takes `gcd(p - 1, q - 1)` to be 2, as it is four times in five. Dividing by any other would
/// leak its length.
fn private_exponent(p: &Natural, q: &Natural, e: &Modulus) -> (Natural, Mask) {
    let lcm = p.half().times(&q.wrapping_sub(&[1]));
    // d = (1 + k * lcm) / e, where k makes the division exact.
    let k = e.sub(&[0], &e.invert_mod_prime(&lcm));
    let by_e = Divisor::new(e.value()).expect("a modulus is not zero");
    let d = by_e.quotient(&lcm.times(&k).wrapping_add(&[1]));
    (d, p.half().is_coprime_to(&q.half()))
}

/// Whether `|p - q| > 2^(bits of p - 100)`, which defeats Fermat's factoring method.
fn far_apart(p: &Modulus, q: &Modulus) -> Mask {
    let gap = Natural::shifted_left(&[1], p.bits() - 100);
    let exceeds = |a: &Modulus, b: &Modulus| {
        let threshold = Natural::resized(b.value(), p.value().len() + 1).wrapping_add(&gap);
        words::less(&threshold, a.value())
    };
    exceeds(p, q) | exceeds(q, p)
}
