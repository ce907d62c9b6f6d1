//! The way in and out of projective coordinates: square roots and divisions.

use super::edwards::D;
use super::field::{Factor, Field, Term};
use super::portable::{P, Portable, WordKernels};
use super::{ONE, Words};
use crate::modulus::Modulus;
use crate::words::{self, from_hex};

static MODULUS: Modulus = Modulus::new(words::resize(&P), 4);

const ROOT_OF_MINUS_ONE: Words =
    from_hex("2b8324804fc1df0b 2b4d00993dfbd7a7 2f431806ad2fe478 c4ee1b274a0ea0b0");

/// Each `numerator / denominator` under p, with one inversion for all. A zero denominator gives
/// zero and leaves the others alone.
pub(super) fn divide_all<const N: usize>(fractions: &[[Words; 2]; N]) -> [Words; N] {
    let mut scaled = *fractions;
    let mut product = factor(ONE);
    for [numerator, denominator] in &mut scaled {
        let is_zero = words::is_zero(&factor(*denominator).term().canonical());
        is_zero.assign(numerator, &[0; 4]);
        is_zero.assign(denominator, &ONE);
        *numerator = (factor(*numerator) * product).0;
        product = (product * factor(*denominator)).factor();
    }
    let mut inverse = invert(product);
    let mut quotients = [[0; 4]; N];
    for (quotient, [numerator, denominator]) in quotients.iter_mut().zip(scaled).rev() {
        *quotient = (factor(numerator) * inverse).canonical();
        inverse = (inverse * factor(denominator)).factor();
    }
    quotients
}

/// The u-coordinate (Z + Y) / (Z - Y) of an Edwards point, as a fraction.
pub(super) fn to_montgomery([_, y, z]: [Words; 3]) -> [Words; 2] {
    let (y, z) = (Term(y, Portable), Term(z, Portable));
    [(z + y).0, (z - y).0]
}

/// y, with the lowest bit of x on top (RFC 8032, 5.1.2).
pub(super) fn encode([x, y, z]: [Words; 3]) -> Words {
    let inverse = invert(factor(z));
    let mut encoded = (factor(y) * inverse).canonical();
    encoded[3] |= (factor(x) * inverse).canonical()[0] << 63;
    encoded
}

/// The x of the point with this y, if there is one (RFC 8032, 5.1.3).
pub(super) fn recover_x_vartime<K: WordKernels>(field: K, y: &Words, odd: bool) -> Option<Words> {
    let (zero, one) = (field.constant([0; 4]), field.constant(ONE));
    let yy = Factor::new(field, y).square();
    let (u, v) = (yy - one, yy.factor() * Factor::new(field, &D) + one);
    // As -1 is a square, u·(u·v)^((p - 5) / 8) is a root of either u/v or its negative.
    let first = times(u, power_p_minus_5_over_8(times(u, v)));
    let second = times(first, Factor::new(field, &ROOT_OF_MINUS_ONE));
    let is_root =
        |x: &Factor<K>| times(times(*x, *x), v).term().canonical() == u.term().canonical();
    let x = [first, second].into_iter().find(is_root)?.term();
    let both = [x.canonical(), (zero - x).term().canonical()];
    both.into_iter().find(|x| (x[0] & 1 == 1) == odd)
}

/// Whether the point's order divides 8. It does if x or y is zero, or twice the point has y = 0.
pub(super) fn has_small_order_vartime([x, y]: &[Words; 2]) -> bool {
    let (x, y) = (factor(*x), factor(*y));
    (times(x, y) * (x.square() + y.square())).canonical() == [0; 4]
}

fn power_p_minus_5_over_8<K: WordKernels>(base: Factor<K>) -> Factor<K> {
    // `ones_n` is the base to the power 2^n - 1, and the exponent is 2^252 - 3.
    let ones_2 = shift_and_multiply(base, 1, base);
    let ones_4 = shift_and_multiply(ones_2, 2, ones_2);
    let ones_5 = shift_and_multiply(ones_4, 1, base);
    let ones_10 = shift_and_multiply(ones_5, 5, ones_5);
    let ones_20 = shift_and_multiply(ones_10, 10, ones_10);
    let ones_25 = shift_and_multiply(ones_20, 5, ones_5);
    let ones_50 = shift_and_multiply(ones_25, 25, ones_25);
    let ones_100 = shift_and_multiply(ones_50, 50, ones_50);
    let ones_125 = shift_and_multiply(ones_100, 25, ones_25);
    let ones_250 = shift_and_multiply(ones_125, 125, ones_125);
    shift_and_multiply(ones_250, 2, base)
}

#[inline(never)]
fn shift_and_multiply<K: WordKernels>(mut a: Factor<K>, squarings: u32, b: Factor<K>) -> Factor<K> {
    for _ in 0..squarings {
        a = a.square().factor();
    }
    (a * b).factor()
}

fn times<K: WordKernels>(a: Factor<K>, b: Factor<K>) -> Factor<K> {
    shift_and_multiply(a, 0, b)
}

fn invert(a: Factor<Portable>) -> Factor<Portable> {
    let a = words::resize(&a.term().canonical());
    factor(words::resize(&MODULUS.divide(&words::resize(&ONE), &a)))
}

fn factor(words: Words) -> Factor<Portable> {
    Factor(words, Portable)
}
