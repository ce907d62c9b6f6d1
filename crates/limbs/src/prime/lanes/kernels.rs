//! Montgomery arithmetic modulo P-256's prime on `L` limbs, each a vector, with R = 2^(L · BITS).
//!
//! Operands and results are fully reduced, with every limb below 2^BITS.

use super::P256;
use super::vectors::{Vector, Vectors};
use crate::modulus::Words;
use crate::words;

/// Most of its limbs are zero.
const P256_PLUS_1: Words =
    words::from_hex("ffffffff00000001 0000000000000000 0000000100000000 0000000000000000");
/// Modulo 2^320, and so modulo R.
const MINUS_P256: Words = words::from_hex(
    "ffffffffffffffff 00000000fffffffe ffffffffffffffff ffffffff00000000 0000000000000001",
);

/// Repeats a block for each index below `$len`, since these loops must unroll to stay in registers.
macro_rules! unrolled {
    ($index:ident < $len:expr, $body:block) => {
        unrolled!($index < $len, $body, 0 1 2 3 4 5 6 7 8)
    };
    ($index:ident < $len:expr, $body:block, $($value:literal)*) => {$(
        let $index: usize = $value;
        if $index < $len $body
    )*};
}

#[inline(always)]
pub(super) fn mul<V: Vectors, const L: usize>(
    v: V,
    a: &[Vector; L],
    b: &[Vector; L],
) -> [Vector; L] {
    let mut columns = [v.splat(0); 18];
    unrolled!(i < L, {
        add_row(v, &mut columns[i..], a, b[i]);
        reduce_column::<V, L>(v, &mut columns[i..]);
    });
    reduce_once(v, upper_half(&columns))
}

#[inline(always)]
pub(super) fn square<V: Vectors, const L: usize>(v: V, a: &[Vector; L]) -> [Vector; L] {
    let mut columns = [v.splat(0); 18];
    unrolled!(i < L, {
        add_row(v, &mut columns[2 * i + 1..], &a[i + 1..], a[i]);
        for column in &mut columns[2 * i..2 * i + 2] {
            *column = v.add(*column, *column);
        }
        add_row(v, &mut columns[2 * i..], &a[i..=i], a[i]);
    });
    unrolled!(i < L, { reduce_column::<V, L>(v, &mut columns[i..]) });
    reduce_once(v, upper_half(&columns))
}

#[inline(always)]
pub(super) fn add<V: Vectors, const L: usize>(
    v: V,
    a: &[Vector; L],
    b: &[Vector; L],
) -> [Vector; L] {
    reduce_once(
        v,
        zip(
            a,
            b,
            #[inline(always)]
            |a, b| v.add(a, b),
        ),
    )
}

#[inline(always)]
pub(super) fn sub<V: Vectors, const L: usize>(
    v: V,
    a: &[Vector; L],
    b: &[Vector; L],
) -> [Vector; L] {
    // a + (R - 1 - b) + 1 carries out exactly if a ≥ b.
    let mut difference = zip(
        a,
        b,
        #[inline(always)]
        |a, b| v.add(a, v.xor(b, limb_mask(v))),
    );
    difference[0] = v.add(difference[0], v.splat(1));
    let wrapped = zip(
        &difference,
        &constant(v, &P256),
        #[inline(always)]
        |a, p| v.add(a, p),
    );
    first_if_it_carries(v, difference, wrapped)
}

#[inline(always)]
pub(super) fn half<V: Vectors, const L: usize>(v: V, a: &[Vector; L]) -> [Vector; L] {
    let odd = mask_from_bit(v, v.and(a[0], v.splat(1)));
    let mut even = zip(
        a,
        &constant(v, &P256),
        #[inline(always)]
        |a, p| v.add(a, v.and(p, odd)),
    );
    carry(v, &mut even);
    for i in 0..L {
        even[i] = v.shift_right(even[i], 1);
        if i + 1 < L {
            let from_above = v.and(v.shift_left(even[i + 1], V::BITS - 1), limb_mask(v));
            even[i] = v.xor(even[i], from_above);
        }
    }
    even
}

/// Adds the multiple of p that clears the low bits of `columns[0]`, and carries the rest up.
#[inline(always)]
fn reduce_column<V: Vectors, const L: usize>(v: V, columns: &mut [Vector]) {
    // p ≡ -1, so the multiple is the low bits themselves, and subtracting them just drops them.
    let quotient = v.and(columns[0], limb_mask(v));
    unrolled!(j < L, {
        let limb = words::bits_at(&P256_PLUS_1, V::BITS * j, V::BITS);
        if limb != 0 {
            add_row(v, &mut columns[j..], &[v.splat(limb)], quotient);
        }
    });
    columns[1] = v.add(columns[1], v.shift_right(columns[0], V::BITS));
}

/// Brings uncarried limbs from below 2p to below p.
#[inline(always)]
fn reduce_once<V: Vectors, const L: usize>(v: V, a: [Vector; L]) -> [Vector; L] {
    first_if_it_carries(
        v,
        zip(
            &a,
            &constant(v, &MINUS_P256),
            #[inline(always)]
            |a, c| v.add(a, c),
        ),
        a,
    )
}

#[inline(always)]
fn constant<V: Vectors, const L: usize>(v: V, value: &Words) -> [Vector; L] {
    let mut limbs = [v.splat(0); L];
    unrolled!(i < L, {
        limbs[i] = v.splat(words::bits_at(value, V::BITS * i, V::BITS))
    });
    limbs
}

/// `if_true` in the lanes where `mask` is all ones, and `if_false` where it is zero.
#[inline(always)]
pub(super) fn blend<V: Vectors>(v: V, mask: Vector, if_true: Vector, if_false: Vector) -> Vector {
    v.xor(if_false, v.and(mask, v.xor(if_true, if_false)))
}

/// All ones in the lanes where `a`, which is below 2^63, is zero.
#[inline(always)]
pub(super) fn is_zero<V: Vectors>(v: V, a: Vector) -> Vector {
    mask_from_bit(v, v.shift_right(v.sub(a, v.splat(1)), 63))
}

/// Limb `index` of numbers that are given as 64-bit words.
#[inline(always)]
pub(super) fn limb_of<V: Vectors>(v: V, words: &[Vector], index: usize) -> Vector {
    let (word, shift) = (V::BITS * index / 64, V::BITS * index % 64);
    let mut limb = v.shift_right(words[word], shift);
    if let Some(&next) = words.get(word + 1) {
        // A vector shift by 64 gives zero.
        limb = v.xor(limb, v.shift_left(next, 64 - shift));
    }
    v.and(limb, limb_mask(v))
}

#[inline(always)]
fn limb_mask<V: Vectors>(v: V) -> Vector {
    v.splat((1 << V::BITS) - 1)
}

#[inline(always)]
fn mask_from_bit<V: Vectors>(v: V, bit: Vector) -> Vector {
    v.opaque(v.sub(v.splat(0), bit))
}

#[inline(always)]
fn add_row<V: Vectors>(v: V, columns: &mut [Vector], limbs: &[Vector], multiplier: Vector) {
    for (j, &limb) in limbs.iter().enumerate() {
        columns[j] = v.add_low(columns[j], limb, multiplier);
        columns[j + 1] = v.add_high(columns[j + 1], limb, multiplier);
    }
}

/// `first` mod R in the lanes where it is at least R, and `second` mod R in the others.
#[inline(always)]
fn first_if_it_carries<V: Vectors, const L: usize>(
    v: V,
    mut first: [Vector; L],
    mut second: [Vector; L],
) -> [Vector; L] {
    let carried = mask_from_bit(v, carry(v, &mut first));
    carry(v, &mut second);
    zip(
        &first,
        &second,
        #[inline(always)]
        |first, second| blend(v, carried, first, second),
    )
}

/// Brings each limb below 2^BITS, and returns what is carried out of the last.
#[inline(always)]
fn carry<V: Vectors>(v: V, limbs: &mut [Vector]) -> Vector {
    let mut carried = v.splat(0);
    for limb in limbs {
        let sum = v.add(*limb, carried);
        (*limb, carried) = (v.and(sum, limb_mask(v)), v.shift_right(sum, V::BITS));
    }
    carried
}

#[inline(always)]
fn zip<T: Copy, const L: usize>(a: &[T; L], b: &[T; L], combine: impl Fn(T, T) -> T) -> [T; L] {
    let mut result = *a;
    for (result, &b) in result.iter_mut().zip(b) {
        *result = combine(*result, b);
    }
    result
}

#[inline(always)]
fn upper_half<const L: usize>(columns: &[Vector]) -> [Vector; L] {
    let mut half = [columns[0]; L];
    half.copy_from_slice(&columns[L..2 * L]);
    half
}
