//! Schoolbook products and Montgomery reduction in plain Rust.

use super::columns::{self, BLOCK};
use crate::column;
use crate::ct::Mask;
use crate::words::add_product;

/// `product = a * b`.
pub(super) fn multiply(product: &mut [u64], a: &[u64], b: &[u64]) {
    if is_in_blocks(a) && is_in_blocks(b) {
        return columns::multiply(product, a, b);
    }
    product[..a.len()].fill(0);
    for (i, &word) in b.iter().enumerate() {
        product[i + a.len()] = add_product(&mut product[i..], a, word);
    }
}

/// `product = a * a`, taking each cross term once.
pub(super) fn square(product: &mut [u64], a: &[u64]) {
    if is_in_blocks(a) {
        columns::cross_terms(product, a);
    } else {
        product[..a.len()].fill(0);
        for (i, &word) in a.iter().enumerate() {
            product[i + a.len()] = add_product(&mut product[2 * i + 1..], &a[i + 1..], word);
        }
    }
    column::double_and_add_squares(product, a);
}

/// `out = product / R mod modulus`, below R but perhaps not below the modulus.
pub(super) fn reduce(out: &mut [u64], product: &mut [u64], modulus: &[u64], factor: u64) {
    let len = modulus.len();
    let carry = match is_in_blocks(modulus) {
        true => columns::clear_lower_half(product, modulus, factor),
        false => clear_lower_half(product, modulus, factor),
    };
    let overflowed = Mask::from_bit(carry).word();
    let mut borrow = false;
    for ((out, &word), &subtrahend) in out.iter_mut().zip(&product[len..]).zip(modulus) {
        (*out, borrow) = word.borrowing_sub(subtrahend & overflowed, borrow);
    }
}

fn clear_lower_half(product: &mut [u64], modulus: &[u64], factor: u64) -> u64 {
    let (len, mut carry) = (modulus.len(), false);
    for i in 0..len {
        let digit = product[i].wrapping_mul(factor);
        let high = add_product(&mut product[i..], modulus, digit);
        (product[i + len], carry) = product[i + len].carrying_add(high, carry);
    }
    carry.into()
}

/// Every usual size of key is. Other lengths go by rows.
fn is_in_blocks(number: &[u64]) -> bool {
    !number.is_empty() && number.len().is_multiple_of(BLOCK)
}

/// Copies entry `index` of `table` to `out`, reading every entry.
#[inline(always)]
pub(super) fn lookup(out: &mut [u64], table: &[u64], index: u64) {
    let done = lookup_columns::<16>(out, 0, table, index);
    let done = lookup_columns::<4>(out, done, table, index);
    lookup_columns::<1>(out, done, table, index);
}

/// Fills `out` from `start` on, `N` words at a time so that they stay in registers, as far as it can.
#[inline(always)]
fn lookup_columns<const N: usize>(
    out: &mut [u64],
    mut start: usize,
    table: &[u64],
    index: u64,
) -> usize {
    while start + N <= out.len() {
        let mut found = [0; N];
        for (i, entry) in table.chunks_exact(out.len()).enumerate() {
            let wanted = Mask::equal(i as u64, index).word();
            for (found, &word) in found.iter_mut().zip(&entry[start..start + N]) {
                *found |= word & wanted;
            }
        }
        out[start..start + N].copy_from_slice(&found);
        start += N;
    }
    start
}

/// Takes `digit` times a divisor from `rest`, which is one word longer, given the divisor's two's
/// complement. If that is one too many, puts one back and returns 1. The top word is left as junk.
pub(super) fn divide_step(rest: &mut [u64], negated: &[u64], digit: u64) -> u64 {
    let top = rest[negated.len()];
    let carry = add_product(rest, negated, digit);
    let overshot = top.wrapping_add(carry).wrapping_sub(digit) & 1;
    let (mask, mut borrow) = (Mask::from_bit(overshot).word(), false);
    for (word, &subtrahend) in rest.iter_mut().zip(negated) {
        (*word, borrow) = word.borrowing_sub(subtrahend & mask, borrow);
    }
    overshot
}
