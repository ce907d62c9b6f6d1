//! Base blinding: the private operation works on `input * r^e`, and its result is divided by `r`.
//!
//! A fresh `r` costs as much as a signature, so each is squared between uses, as Kocher proposed,
//! and replaced after a while. A forked child repeats its parent's values until then, which leaves
//! them as secret as before.

use alloc::boxed::Box;

use limbs::bignum::{Factor, Modulus};
use limbs::words;
use spin::mutex::SpinMutex;

use super::private::invert_mod_each;
use crate::error::require;
use crate::{Error, Random, random};

const USES_OF_ONE_VALUE: usize = 256;

/// A slot is held only while its value is squared or replaced, so a few serve many threads.
const SLOTS: usize = 8;

/// The blinding values of one key. No thread ever waits: it passes over a slot that is in use.
#[derive(Default)]
pub(super) struct Blindings(Box<[SpinMutex<Option<Blinding>>; SLOTS]>);

/// `r^e` and `1 / r`, modulo each prime.
pub(super) struct Blinding {
    pub(super) before: [Factor; 2],
    pub(super) after: [Factor; 2],
    uses_left: usize,
}

impl Blindings {
    /// A value that has not been handed out before.
    pub(super) fn next(
        &self,
        primes: &[Modulus; 2],
        e: u64,
        rng: &mut dyn Random,
    ) -> Result<Blinding, Error> {
        let mut slot = self.0.iter().find_map(SpinMutex::try_lock);
        let blinding = match slot.as_mut().and_then(|slot| slot.take()) {
            Some(blinding) => blinding,
            None => Blinding::fresh(primes, e, rng)?,
        };
        if let Some(slot) = &mut slot {
            **slot = blinding.successor(primes);
        }
        Ok(blinding)
    }
}

impl Clone for Blindings {
    /// A copy of a key draws values of its own.
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Blinding {
    fn fresh(primes: &[Modulus; 2], e: u64, rng: &mut dyn Random) -> Result<Self, Error> {
        let r = random::with_bits(primes[0].bits() + primes[1].bits(), rng)?;
        let zero_mod = |prime: &Modulus| words::is_zero(&prime.reduce(&r));
        require(!zero_mod(&primes[0]) & !zero_mod(&primes[1]), Error::Random)?;
        let inverses = invert_mod_each(primes, [&r, &r]);
        Ok(Self {
            before: (primes.each_ref()).map(|prime| prime.factor(&prime.pow_vartime(&r, e))),
            after: [0, 1].map(|i| primes[i].factor(&inverses[i])),
            uses_left: USES_OF_ONE_VALUE - 1,
        })
    }

    fn successor(&self, primes: &[Modulus; 2]) -> Option<Self> {
        let square = |pair: &[Factor; 2]| [0, 1].map(|i| primes[i].square_factor(&pair[i]));
        Some(Self {
            uses_left: self.uses_left.checked_sub(1)?,
            before: square(&self.before),
            after: square(&self.after),
        })
    }
}

#[cfg(test)]
mod tests {
    use alloc::collections::BTreeSet;
    use alloc::vec::Vec;

    use pk_common::SeededRandom;

    use super::*;

    #[test]
    fn values_never_repeat_and_are_redrawn_on_schedule_or_when_all_slots_are_busy() {
        let primes = [u64::MAX - 58, u64::MAX - 82].map(|p| Modulus::new(&[p]).unwrap());
        let (blindings, mut rng) = (Blindings::default(), SeededRandom(1));
        let mut seen = BTreeSet::new();
        let mut next_draws = || {
            let state = rng.0;
            let blinding = blindings.next(&primes, 3, &mut rng).unwrap();
            assert!(seen.insert(primes[0].mul_by(&[1], &blinding.before[0])[0]));
            rng.0 != state
        };
        for i in 0..=2 * USES_OF_ONE_VALUE {
            assert_eq!(next_draws(), i % USES_OF_ONE_VALUE == 0);
        }
        let _held = Vec::from_iter(blindings.0.iter().map(SpinMutex::lock));
        assert!(next_draws());
    }
}
