//! The number theory behind the validation of a curve. Everything here is public.

use limbs::modulus::{MAX_WORDS, Modulus, ONE, Words};
use limbs::words;
use pk_common::Random;

use crate::{Error, scalar};

const MAX_COFACTOR: u64 = 1 << 16;
/// The parameters may be hostile, so each round only has the worst-case odds of 1/4.
const MILLER_RABIN_ROUNDS: usize = 64;
/// SEC 1 rules out embedding degrees below this.
const MIN_EMBEDDING_DEGREE: usize = 100;

pub(super) fn require(condition: bool, otherwise: &'static str) -> Result<(), Error> {
    condition
        .then_some(())
        .ok_or(Error::InvalidParameters(otherwise))
}

/// Checks the order `n` and the cofactor of a curve over a field of `size` elements.
pub(super) fn order(
    n: &Words,
    cofactor: u64,
    size: &Words,
    field_bits: usize,
    rng: &mut dyn Random,
) -> Result<Modulus, Error> {
    require(
        (1..=MAX_COFACTOR).contains(&cofactor),
        "the cofactor must be from 1 to 65,536",
    )?;
    // With so small a cofactor n > 4√q, so only one multiple of n is within the bound.
    require(
        within_hasse_bound(n, cofactor, size),
        "order × cofactor does not fit the field's size",
    )?;
    require(is_prime(n, rng)?, "the order is not prime")?;
    require(n != size, "the curve is anomalous")?;
    let bits = words::bit_length_vartime(n).max(field_bits + 1);
    let order = Modulus::new(*n, bits.div_ceil(64));
    let q = order.reduce(size);
    let powers = core::iter::successors(Some(q), |power| Some(order.mul(power, &q)));
    let small_embedding = powers
        .take(MIN_EMBEDDING_DEGREE - 1)
        .any(|power| power == ONE);
    require(!small_embedding, "the curve is open to the MOV attack")?;
    Ok(order)
}

/// Miller-Rabin, for a number of more than 64 bits.
pub(super) fn is_prime(candidate: &Words, rng: &mut dyn Random) -> Result<bool, Error> {
    if candidate[0] & 1 == 0 {
        return Ok(false);
    }
    let modulus = Modulus::new(
        *candidate,
        words::bit_length_vartime(candidate).div_ceil(64),
    );
    let minus_one = modulus.sub(&Words::default(), &ONE);
    let (odd_part, twos) = words::odd_part_vartime(minus_one);
    for _ in 0..MILLER_RABIN_ROUNDS {
        let start = modulus.pow_vartime(&*scalar::random(&modulus, rng)?, &odd_part);
        let squares = core::iter::successors(Some(start), |x| Some(modulus.mul(x, x)));
        if start != ONE && !squares.take(twos).any(|x| x == minus_one) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether the trace t = q + 1 - hn has t² ≤ 4q.
fn within_hasse_bound(n: &Words, cofactor: u64, size: &Words) -> bool {
    let points = product(n, &words::resize(&[cofactor]));
    let mut centre: Wide = words::resize(size);
    words::add_assign(&mut centre, &[1]);
    let (mut trace, smaller) = match words::less(&centre, &points).declassify() {
        true => (points, centre),
        false => (centre, points),
    };
    words::sub_assign(&mut trace, &smaller);
    let short_trace = words::resize(&trace);
    let four_q = product(size, &words::resize(&[4]));
    let too_far = words::less(&four_q, &product(&short_trace, &short_trace));
    (words::equal(&trace, &short_trace) & !too_far).declassify()
}

type Wide = [u64; 2 * MAX_WORDS];

fn product(a: &Words, b: &Words) -> Wide {
    let mut sum = Wide::default();
    for (i, &multiplier) in b.iter().enumerate() {
        let mut carry = 0;
        for (slot, word) in sum[i..].iter_mut().zip(a) {
            (*slot, carry) = word.carrying_mul_add(multiplier, *slot, carry);
        }
        sum[i + MAX_WORDS] = carry;
    }
    sum
}
