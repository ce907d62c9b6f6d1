//! Uniform random numbers.

use alloc::vec;

use limbs::bignum::Natural;
use limbs::words;
use zeroize::Zeroizing;

use crate::{Error, Random};

/// How often to draw a value that is usable half the time before blaming the generator.
pub(crate) const MAX_DRAWS: usize = 128;

/// A number below `2^bits`.
pub(crate) fn with_bits(bits: usize, rng: &mut dyn Random) -> Result<Natural, Error> {
    let mut bytes = Zeroizing::new(vec![0; bits.div_ceil(8)]);
    rng.fill(&mut bytes)?;
    bytes[0] &= 0xff >> (bits.wrapping_neg() % 8);
    Ok(Natural::from_be_bytes(&bytes))
}

/// A number from 2 to `bound - 1`, for a public `bound`.
pub(crate) fn below(bound: &[u64], rng: &mut dyn Random) -> Result<Natural, Error> {
    for _ in 0..MAX_DRAWS {
        let candidate = with_bits(words::bit_length_vartime(bound), rng)?;
        // A rejected candidate says nothing about the next.
        if (words::less(&[1], &candidate) & words::less(&candidate, bound)).declassify() {
            return Ok(candidate);
        }
    }
    Err(Error::Random)
}
