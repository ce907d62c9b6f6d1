//! The Montgomery ladder of RFC 7748, section 5.

use super::Words;
use super::field::{Factor, Field, Lanes};

/// Writes X and Z of `scalar · u` for each lane, as terms. Both inputs are under 2^255, and the
/// scalars are even.
#[inline(always)]
pub(super) fn multiply<F: Field>(field: F, scalars: &[Words], u: &[Words], out: &mut [[Words; 2]]) {
    let scalar = field.transpose(scalars);
    let x1 = Factor::new(field, &field.transpose(u)).term();
    let (zero, one) = (field.constant([0; 4]), field.constant([1, 0, 0, 0]));
    let (mut x2, mut z2, mut x3, mut z3) = (one, zero, x1, one);
    let mut previous = field.splat(0);
    for position in (0..255).rev() {
        let bit = scalar[position / 64].bit_mask(position % 64);
        let swap = bit.xor(previous);
        previous = bit;

        // The sum of the two points is the same in either order, so only the doubling chooses.
        // Neighbouring operations are independent, so that the CPU can overlap them.
        let (b, a, c, d) = (x2 - z2, x2 + z2, x3 + z3, x3 - z3);
        let (plus, minus) = (Factor::select(swap, c, a), Factor::select(swap, d, b));
        // In a tuple, these would be copied.
        let cb = c.times(&b);
        let aa = plus.square();
        let bb = minus.square();
        let da = d.times(&a);
        x2 = aa.times(&bb);
        let (e, difference) = (aa - bb, da - cb);
        let (scaled, sum) = (e.mul_a24(), da + cb);
        let difference_squared = difference.square();
        x3 = sum.square();
        let shifted = aa + scaled;
        z3 = difference_squared.times(&x1);
        z2 = e.times(&shifted);
    }
    for (lane, out) in out.iter_mut().enumerate() {
        *out = [x2.lane(lane), z2.lane(lane)];
    }
}
