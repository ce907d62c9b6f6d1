//! Square roots modulo a prime, for point decompression.

use core::iter::successors;

use limbs::modulus::{Modulus, ONE, Words};
use limbs::words;

/// A square root of the public `a`, by Tonelli and Shanks. If p ≡ 3 mod 4, it is one power.
pub(super) fn vartime(p: &Modulus, a: &Words) -> Option<Words> {
    if *a == Words::default() {
        return Some(*a);
    }
    let squares = |x: Words| successors(Some(x), |x| Some(p.mul(x, x)));
    // The i below `limit` for which x has order 2^i.
    let log_order = |x: Words, limit: usize| squares(x).take(limit).position(|x| x == ONE);

    let (odd, mut twos) = words::odd_part_vartime(p.sub(&Words::default(), &ONE));
    let mut half_odd = odd;
    words::shift_right(&mut half_odd, 1);
    let power = p.pow_vartime(a, &half_odd);
    // Invariant: root² = a · error, and the error's order is a smaller power of 2 each time.
    let mut root = p.mul(&power, a);
    let mut error = p.mul(&power, &root);
    if log_order(error, twos)? == 0 {
        return Some(root);
    }
    // Half of all numbers are non-residues, whose odd power has the full order 2^twos.
    let mut generator = (2..)
        .map(|small| p.pow_vartime(&words::resize(&[small]), &odd))
        .find(|&candidate| log_order(candidate, twos).is_none())?;
    while error != ONE {
        let error_twos = log_order(error, twos)?;
        let correction = squares(generator).nth(twos - error_twos - 1)?;
        generator = p.mul(&correction, &correction);
        root = p.mul(&root, &correction);
        error = p.mul(&error, &generator);
        twos = error_twos;
    }
    Some(root)
}
