//! The search for probable primes (FIPS 186-5, A.1.3 and B.3).
//!
//! Each candidate is drawn afresh, so the time spent on those that fail says nothing about the one
//! that is kept. All are 3 mod 4, which makes Miller-Rabin a single power with no secret loop count.

use alloc::vec;
use alloc::vec::Vec;

use limbs::bignum::{Modulus, Natural, Power, pow_each};
use limbs::ct::Mask;
use limbs::words;

use crate::{Error, Random, random};

/// Candidates are tested in pairs, which costs little more than one on a vector engine.
const SIDE_BY_SIDE: usize = 2;

/// Finds primes of one size.
pub(crate) struct Search {
    bits: usize,
    rounds: usize,
    sieve: Vec<PrimeGroup>,
}

impl Search {
    /// For primes of `bits` bits that pass `rounds` rounds of Miller-Rabin.
    pub(crate) fn new(bits: usize, rounds: usize) -> Self {
        Self {
            bits,
            rounds,
            // Dividing by one more prime costs bits, and the test that it may save costs bits^3.
            sieve: PrimeGroup::all_below((bits * bits / 128).min(1 << 20)),
        }
    }

    /// A number of the right size that is 3 mod 4. Its top two bits are set, so that a product of
    /// two has all of their bits.
    pub(crate) fn draw(&self, rng: &mut dyn Random) -> Result<Natural, Error> {
        let mut candidate = random::with_bits(self.bits, rng)?;
        for bit in [0, 1, self.bits - 2, self.bits - 1] {
            candidate[bit / 64] |= 1 << (bit % 64);
        }
        Ok(candidate)
    }

    /// The first prime among the draws that `adjust` lets through. It must keep them 3 mod 4.
    pub(crate) fn find(
        &self,
        rng: &mut dyn Random,
        adjust: &dyn Fn(Natural) -> Option<Natural>,
    ) -> Result<Modulus, Error> {
        let mut candidates = Vec::new();
        // About one draw in 0.35 * bits is prime, so a working generator never runs out.
        for _ in 0..64 * self.bits {
            let candidate = adjust(self.draw(rng)?).filter(|one| !self.has_small_factor(one));
            candidates.extend(candidate.and_then(|one| Modulus::new(&one)));
            if candidates.len() == SIDE_BY_SIDE {
                if let Some(prime) = self.first_prime(&candidates, rng)? {
                    return Ok(prime.clone());
                }
                candidates.clear();
            }
        }
        Err(Error::Random)
    }

    fn has_small_factor(&self, candidate: &[u64]) -> bool {
        // Only a candidate that is thrown away stops early.
        (self.sieve.iter()).any(|group| group.divides(candidate).declassify())
    }

    fn first_prime<'a>(
        &self,
        candidates: &'a [Modulus],
        rng: &mut dyn Random,
    ) -> Result<Option<&'a Modulus>, Error> {
        let verdicts = miller_rabin(&Vec::from_iter(candidates), rng)?;
        for (candidate, passed) in candidates.iter().zip(verdicts) {
            if passed && !miller_rabin(&vec![candidate; self.rounds - 1], rng)?.contains(&false) {
                return Ok(Some(candidate));
            }
        }
        Ok(None)
    }
}

/// One round on each candidate `w`: a prime takes any base to 1 or -1 at the power `(w - 1) / 2`.
fn miller_rabin(candidates: &[&Modulus], rng: &mut dyn Random) -> Result<Vec<bool>, Error> {
    let bits = candidates.iter().map(|w| w.bits()).max().unwrap_or(0);
    let mut operands = Vec::new();
    for candidate in candidates {
        // The 64 extra bits make the base uniform with no comparison against the secret.
        let base = random::with_bits(bits + 64, rng)?;
        operands.push((base, candidate.value().half()));
    }
    let powers = (candidates.iter().zip(&operands)).map(|(modulus, (base, exponent))| Power {
        modulus,
        base,
        exponent,
    });
    let results = pow_each(&Vec::from_iter(powers), bits - 1);
    let verdicts = results.iter().zip(candidates).map(|(result, candidate)| {
        let minus_one = candidate.value().wrapping_sub(&[1]);
        // A candidate that fails is thrown away, and one that passes is known to be prime.
        (words::equal(result, &[1]) | words::equal(result, &minus_one)).declassify()
    });
    Ok(verdicts.collect())
}

/// Small odd primes whose product fits in a word, so that one pass over a number serves them all.
struct PrimeGroup {
    product: u64,
    negated_inverse: u64,
    /// For each prime, its inverse mod 2^64 and the largest quotient of a word by it.
    primes: Vec<(u64, u64)>,
}

impl PrimeGroup {
    fn all_below(limit: usize) -> Vec<Self> {
        let mut composite = vec![false; limit];
        let mut groups: Vec<Self> = Vec::new();
        for prime in (3..limit).step_by(2) {
            if composite[prime] {
                continue;
            }
            (composite.iter_mut().step_by(prime)).for_each(|multiple| *multiple = true);
            let prime = prime as u64;
            if !groups.last_mut().is_some_and(|group| group.admit(prime)) {
                let mut group = Self {
                    product: 1,
                    negated_inverse: 0,
                    primes: Vec::new(),
                };
                group.admit(prime);
                groups.push(group);
            }
        }
        groups
    }

    fn admit(&mut self, prime: u64) -> bool {
        let Some(product) = self.product.checked_mul(prime).filter(|&p| p < 1 << 63) else {
            return false;
        };
        (self.product, self.negated_inverse) = (product, words::negated_inverse(product));
        let inverse = words::negated_inverse(prime).wrapping_neg();
        self.primes.push((inverse, u64::MAX / prime));
        true
    }

    /// Whether any of the primes divides `number`. The divide instruction would leak the number.
    fn divides(&self, number: &[u64]) -> Mask {
        // Montgomery reduction scales the remainder by a power of two, which keeps its odd factors.
        let rest = number.iter().fold(0u64, |rest, &word| {
            let digit = rest.wrapping_add(word).wrapping_mul(self.negated_inverse);
            digit.carrying_mul_add(self.product, rest, word).1
        });
        (self.primes.iter()).fold(Mask::FALSE, |found, &(inverse, largest)| {
            found | !Mask::less(largest, rest.wrapping_mul(inverse))
        })
    }
}

#[cfg(test)]
mod tests {
    use pk_common::SeededRandom;

    use super::*;

    #[test]
    fn the_sieve_agrees_with_division() {
        let search = Search::new(160, 2);
        let mut rng = SeededRandom(1);
        for _ in 0..5000 {
            let number = [rng.edge_word(), rng.edge_word()];
            let wide = u128::from(number[1]) << 64 | u128::from(number[0]);
            let expected = (3..200).step_by(2).any(|divisor| wide % divisor == 0);
            assert_eq!(search.has_small_factor(&number), expected, "{wide}");
        }
    }

    #[test]
    fn miller_rabin_tells_a_prime_from_a_strong_pseudoprime() {
        // 151 * 751 * 28351 fools a quarter of all bases, the most that any number can.
        let [prime, pseudoprime] =
            [(1 << 61) - 1, 3_215_031_751].map(|n| Modulus::new(&[n]).unwrap());
        let search = Search::new(64, 20);
        let rng = &mut SeededRandom(2);
        for _ in 0..50 {
            let candidates = [pseudoprime.clone(), prime.clone()];
            let found = search.first_prime(&candidates, rng).unwrap().unwrap();
            assert_eq!(found.bits(), 61);
        }
    }
}
