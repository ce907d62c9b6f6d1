//! The Montgomery square for the primes of RSA-2048, in plain Rust with no loop.
//!
//! The square and its reduction share each column, so nothing of double length is stored.

#![allow(
    clippy::absurd_extreme_comparisons,
    clippy::out_of_bounds_indexing,
    reason = "clippy also reads the copies of a block that its bound leaves out"
)]

use crate::column::Column;
use crate::ct::{Mask, opaque, opaque_reference};
use crate::words;

pub(super) const LEN: usize = 16;

type Number = [u64; LEN];

/// Repeats a block for each constant index below a bound of `LEN` at most.
macro_rules! each_word {
    ($index:ident < $bound:expr, $body:block) => {
        unroll!(const $index < $bound, [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15] $body)
    };
}

/// `a = a * a / R mod modulus`, below R but perhaps not below the modulus.
///
/// `scratch` is for secrets that the caller will wipe.
#[inline(never)]
pub(super) fn square(a: &mut Number, scratch: &mut [Number; 2], modulus: &Number, factor: u64) {
    // Each word meets twice the words above it, so that no sum needs doubling.
    let [doubled, digits] = scratch;
    each_word!(K < LEN - 1, {
        doubled[K + 1] = opaque(a[K + 1]) << 1 | a[K] >> 63
    });
    let top_bit = Mask::from_bit(a[LEN - 1] >> 63).word();

    let mut column = Column::default();
    each_word!(K < LEN, {
        // These products need not wait for the last digit.
        let mut early = Column::default();
        add_square::<K, 0>(&mut early, a, doubled);
        add_products::<K, 0, { K.saturating_sub(1) }>(&mut early, digits, modulus);
        column.add(early);
        if const { K > 0 } {
            column.add_product(digits[K.saturating_sub(1)], modulus[1]);
        }
        digits[K] = column.lowest().wrapping_mul(factor);
        column.add_product(digits[K], modulus[0]);
        column.shift();
    });
    each_word!(K < LEN - 1, {
        column.add_word(a[K] & top_bit);
        add_square::<{ LEN + K }, { K + 1 }>(&mut column, a, doubled);
        add_products::<{ LEN + K }, { K + 1 }, LEN>(&mut column, digits, modulus);
        a[K] = column.shift();
    });
    a[LEN - 1] = column.shift();

    // Masking between the subtractions would break their chain of borrows.
    let overflowed = Mask::from_bit(column.shift()).word();
    *digits = modulus.map(|word| word & overflowed);
    words::sub_assign(a, opaque_reference::<Number>(digits));
}

/// Adds column `K` of the square, from word `FIRST` of `a` on.
#[inline(always)]
fn add_square<const K: usize, const FIRST: usize>(
    column: &mut Column,
    a: &Number,
    doubled: &Number,
) {
    let (a, doubled) = (opaque_reference(a), opaque_reference(doubled));
    each_word!(I < K / 2, {
        if const { I >= FIRST } {
            column.add_product(a[I], doubled[K - I]);
        }
    });
    // Twice the words above this one start with no bit from below.
    column.add_product(a[K / 2], a[K.div_ceil(2)] << (K % 2));
}

/// Adds `a[i] * b[K - i]` for each i from `FIRST` up to `END`.
#[inline(always)]
fn add_products<const K: usize, const FIRST: usize, const END: usize>(
    column: &mut Column,
    a: &Number,
    b: &Number,
) {
    // Or the compiler would copy them to the stack.
    let (a, b) = (opaque_reference(a), opaque_reference(b));
    each_word!(I < END, {
        if const { I >= FIRST } {
            column.add_product(a[I], b[K - I]);
        }
    });
}
