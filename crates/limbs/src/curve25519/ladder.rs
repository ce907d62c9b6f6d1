//! The Montgomery ladder of RFC 7748, section 5.

use super::Words;
use super::field::{Factor, Field, Lanes};

/// Writes X and Z of `scalar · u` for each lane, as terms. Both inputs are under 2^255, and the
/// scalars are even.
#[inline(always)]
pub(super) fn multiply<F: Field>(field: F, scalars: &[Words], u: &[Words], out: &mut [[Words; 2]]) {
    let scalar = field.transpose(scalars);
    let x1 = Factor::new(field, &field.transpose(u));
    let (zero, one) = (field.constant([0; 4]), field.constant([1, 0, 0, 0]));
    let (mut x2, mut z2, mut x3, mut z3) = (one, zero, x1.term(), one);
    let mut previous = field.splat(0);
    for position in (0..255).rev() {
        let bit = scalar[position / 64].bit_mask(position % 64);
        let swap = bit.xor(previous);
        previous = bit;

        // The sum of the two points is the same in either order, so only the doubling chooses.
        let (a, b, c, d) = (x2 + z2, x2 - z2, x3 + z3, x3 - z3);
        let (da, cb) = (d * a, c * b);
        let bb = Factor::select(swap, d, b).square();
        let aa = Factor::select(swap, c, a).square();
        let (difference, sum, e) = (da - cb, da + cb, aa - bb);
        let (difference_squared, scaled) = (difference.square(), e.mul_a24());
        x3 = sum.square();
        x2 = aa.factor() * bb.factor();
        z2 = e * (aa + scaled);
        z3 = x1 * difference_squared.factor();
    }
    for (lane, out) in out.iter_mut().enumerate() {
        *out = [x2.lane(lane), z2.lane(lane)];
    }
}
