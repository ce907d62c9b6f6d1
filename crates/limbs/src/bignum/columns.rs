//! Products in plain Rust, a column at a time, for numbers made of whole blocks.

use crate::column::{self, Column};

/// The words in a block.
pub(super) const BLOCK: usize = 8;

type Block = [u64; BLOCK];

macro_rules! each_word {
    ($index:ident, $body:block) => {
        unroll!(const $index < BLOCK, [0 1 2 3 4 5 6 7] $body)
    };
}

/// `product = a * b`.
pub(super) fn multiply(product: &mut [u64], a: &[u64], b: &[u64]) {
    product[..a.len() + b.len()].fill(0);
    for (i, block) in b.as_chunks().0.iter().enumerate() {
        add_product(&mut product[i * BLOCK..], a, block, 0);
    }
}

/// `product` = the sum of `a[i] * a[j]` for `i < j`, each in its place.
pub(super) fn cross_terms(product: &mut [u64], a: &[u64]) {
    let blocks: &[Block] = a.as_chunks().0;
    for (own, block) in product
        .as_chunks_mut::<{ 2 * BLOCK }>()
        .0
        .iter_mut()
        .zip(blocks)
    {
        own.copy_from_slice(column::cross_terms(block).as_flattened());
    }
    let mut carry = 0;
    for (i, block) in blocks[..blocks.len() - 1].iter().enumerate() {
        let later = &a[(i + 1) * BLOCK..];
        carry = add_product(&mut product[(2 * i + 1) * BLOCK..], later, block, carry);
    }
    crate::words::add_assign(&mut product[2 * a.len() - BLOCK..2 * a.len()], &[carry]);
}

/// Adds the multiple of `modulus` that clears the lower half of `product`, and returns the carry.
pub(super) fn clear_lower_half(product: &mut [u64], modulus: &[u64], factor: u64) -> u64 {
    assert!(modulus.len() >= BLOCK);
    let mut carry = 0;
    for start in (0..modulus.len()).step_by(BLOCK) {
        let sum = &mut product[start..][..modulus.len() + BLOCK];
        let (mut column, mut digits) = (Column::default(), [0; BLOCK]);
        each_word!(K, {
            column.add_word(sum[K]);
            column.add_products(&digits[..K], &modulus[1..K + 1]);
            digits[K] = column.lowest().wrapping_mul(factor);
            column.add_products(&digits[K..=K], &modulus[..1]);
            column.shift();
        });
        carry = finish(column, sum, modulus, &digits, carry);
    }
    carry
}

/// `sum += stream * block`. `carry` joins at the word after the stream's length, and the carry out
/// of the block of words from there is returned.
#[inline(never)]
fn add_product(sum: &mut [u64], stream: &[u64], block: &Block, carry: u64) -> u64 {
    // A check between columns would cut their chains of carries.
    assert!(stream.len() >= BLOCK);
    let sum = &mut sum[..stream.len() + BLOCK];
    let mut column = Column::default();
    each_word!(K, {
        column.add_word(sum[K]);
        column.add_products(&block[..=K], &stream[..=K]);
        sum[K] = column.shift();
    });
    finish(column, sum, stream, block, carry)
}

/// The columns after the first block.
#[inline(always)]
fn finish(mut column: Column, sum: &mut [u64], stream: &[u64], block: &Block, carry: u64) -> u64 {
    let (middle, top) = sum[BLOCK..].split_at_mut(stream.len() - BLOCK);
    for (word, window) in middle.iter_mut().zip(stream[1..].array_windows::<BLOCK>()) {
        column.add_word(*word);
        column.add_products(block, window);
        *word = column.shift();
    }
    let (top, last) = (&mut top[..BLOCK], &stream[stream.len() - BLOCK..]);
    column.add_word(carry);
    each_word!(K, {
        column.add_word(top[K]);
        column.add_products(&block[K + 1..], &last[K + 1..]);
        top[K] = column.shift();
    });
    column.shift()
}
