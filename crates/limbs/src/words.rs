//! Unsigned integers as slices of 64-bit words, least significant first.

use crate::ct::{Mask, opaque};

/// `a += b`, returning the carry. `b` may be shorter than `a`.
#[inline(always)]
pub fn add_assign(a: &mut [u64], b: &[u64]) -> u64 {
    add_masked(a, b, Mask::TRUE)
}

/// `a += b` if `condition`, returning the carry. `b` may be shorter than `a`.
#[inline(always)]
pub fn add_masked(a: &mut [u64], b: &[u64], condition: Mask) -> u64 {
    let mut carry = false;
    for (i, word) in a.iter_mut().enumerate() {
        (*word, carry) = word.carrying_add(word_at(b, i) & condition.word(), carry);
    }
    end_chain(a, carry)
}

/// `a -= b`, returning the borrow. `b` may be shorter than `a`.
#[inline(always)]
pub fn sub_assign(a: &mut [u64], b: &[u64]) -> u64 {
    // On aarch64 the compiler chains carries in the flags, but spends four instructions on a borrow.
    if cfg!(target_arch = "aarch64") {
        let mut carry = opaque(1) != 0;
        for (i, word) in a.iter_mut().enumerate() {
            (*word, carry) = word.carrying_add(opaque(!word_at(b, i)), carry);
        }
        return end_chain(a, carry) ^ 1;
    }
    let mut borrow = false;
    for (i, word) in a.iter_mut().enumerate() {
        (*word, borrow) = word.borrowing_sub(word_at(b, i), borrow);
    }
    end_chain(a, borrow)
}

/// Keeps the compiler from merging the end of one chain of carries with the next, which breaks both.
#[inline(always)]
fn end_chain(a: &mut [u64], carry: bool) -> u64 {
    if let Some(top) = a.last_mut() {
        *top = opaque(*top);
    }
    opaque(carry.into())
}

/// `sum += a * word` over the words of `a`, returning the word to carry.
#[inline(always)]
pub(crate) fn add_product(sum: &mut [u64], a: &[u64], word: u64) -> u64 {
    let mut carry = 0;
    for (sum, &a) in sum.iter_mut().zip(a) {
        (*sum, carry) = a.carrying_mul_add(word, *sum, carry);
    }
    carry
}

/// Whether `a < b`. The lengths may differ.
#[inline(always)]
pub fn less(a: &[u64], b: &[u64]) -> Mask {
    let mut borrow = false;
    for i in 0..a.len().max(b.len()) {
        (_, borrow) = word_at(a, i).borrowing_sub(word_at(b, i), borrow);
    }
    Mask::from_bit(u64::from(borrow))
}

/// Whether `a == b`. The lengths may differ.
#[inline(always)]
pub fn equal(a: &[u64], b: &[u64]) -> Mask {
    let indices = 0..a.len().max(b.len());
    Mask::is_zero(indices.fold(0, |seen, i| seen | (word_at(a, i) ^ word_at(b, i))))
}

/// Whether `a` is zero.
#[inline(always)]
pub fn is_zero(a: &[u64]) -> Mask {
    equal(a, &[])
}

/// The `count` (under 64) bits from the public position `start`; zeros past the end.
#[inline(always)]
pub fn bits_at(a: &[u64], start: usize, count: usize) -> u64 {
    let pair = u128::from(word_at(a, start / 64)) | u128::from(word_at(a, start / 64 + 1)) << 64;
    (pair >> (start % 64)) as u64 & ((1 << count) - 1)
}

/// Joins limbs of `width` bits, least significant first, dropping what does not fit.
#[inline(always)]
pub fn from_limbs<const N: usize>(limbs: impl Iterator<Item = u64>, width: usize) -> [u64; N] {
    let mut value = [0; N];
    for (i, limb) in limbs.enumerate() {
        let placed = u128::from(limb) << (width * i % 64);
        let pair = value.iter_mut().skip(width * i / 64);
        pair.zip([placed as u64, (placed >> 64) as u64])
            .for_each(|(word, bits)| *word |= bits);
    }
    value
}

/// `a >>= count`, for a public `count` under 64.
#[inline(always)]
pub fn shift_right(a: &mut [u64], count: usize) {
    for i in 0..a.len() {
        a[i] = ((u128::from(a[i]) | u128::from(word_at(a, i + 1)) << 64) >> count) as u64;
    }
}

/// The position of the highest set bit, plus one.
pub const fn bit_length_vartime(a: &[u64]) -> usize {
    let mut len = a.len();
    while len > 0 && a[len - 1] == 0 {
        len -= 1;
    }
    match len {
        0 => 0,
        _ => 64 * len - a[len - 1].leading_zeros() as usize,
    }
}

/// Splits a number other than zero into an odd number and a count of factors 2.
pub fn odd_part_vartime<const N: usize>(mut a: [u64; N]) -> ([u64; N], usize) {
    let mut twos = 0;
    while a[0] & 1 == 0 && twos < 64 * N {
        shift_right(&mut a, 1);
        twos += 1;
    }
    (a, twos)
}

/// Reads a big-endian number into `out`, and tells whether it fitted.
pub fn read_be_bytes(out: &mut [u64], bytes: &[u8]) -> Mask {
    out.fill(0);
    let mut overflow = 0;
    for (i, chunk) in bytes.rchunks(8).enumerate() {
        let word = match <[u8; 8]>::try_from(chunk) {
            Ok(whole) => u64::from_be_bytes(whole),
            Err(_) => (chunk.iter()).fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        match out.get_mut(i) {
            Some(slot) => *slot = word,
            None => overflow |= word,
        }
    }
    Mask::is_zero(overflow)
}

/// Writes the low `out.len()` bytes of `a`, big-endian.
pub fn write_be_bytes(a: &[u64], out: &mut [u8]) {
    for (i, chunk) in out.rchunks_mut(8).enumerate() {
        chunk.copy_from_slice(&word_at(a, i).to_be_bytes()[8 - chunk.len()..]);
    }
}

/// Reads a constant written in hexadecimal, skipping white space.
///
/// # Panics
/// On any other character, or if the number does not fit: at compile time, in a `const`.
pub const fn from_hex<const N: usize>(hex: &str) -> [u64; N] {
    let mut words = [0; N];
    let mut rest = hex.as_bytes();
    let mut position = 0;
    while let [front @ .., last] = rest {
        rest = front;
        if last.is_ascii_whitespace() {
            continue;
        }
        let digit = (*last as char).to_digit(16).expect("a hexadecimal digit");
        if digit != 0 {
            words[position / 16] |= (digit as u64) << (4 * (position % 16));
        }
        position += 1;
    }
    words
}

/// The first `N` words of `a`, padded with zeros.
#[inline(always)]
pub const fn resize<const N: usize>(a: &[u64]) -> [u64; N] {
    let mut resized = [0; N];
    let mut i = 0;
    while i < N && i < a.len() {
        resized[i] = a[i];
        i += 1;
    }
    resized
}

/// `-1 / word mod 2^64`, for an odd `word`: the factor of Montgomery reduction.
pub const fn negated_inverse(word: u64) -> u64 {
    // Newton's iteration doubles the correct bits, and an odd number is its own inverse mod 8.
    let mut inverse = word;
    let mut correct_bits = 3;
    while correct_bits < 64 {
        inverse = inverse.wrapping_mul(2u64.wrapping_sub(word.wrapping_mul(inverse)));
        correct_bits *= 2;
    }
    inverse.wrapping_neg()
}

#[inline(always)]
fn word_at(a: &[u64], index: usize) -> u64 {
    a.get(index).copied().unwrap_or(0)
}
