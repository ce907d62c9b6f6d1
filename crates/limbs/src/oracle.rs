//! Edge operands and conversions for comparing with `num-bigint`.

use alloc::vec::Vec;

use num_bigint::BigUint;
use pk_common::SeededRandom;

use crate::words;

pub(crate) fn big(words: &[u64]) -> BigUint {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    BigUint::from_bytes_le(&bytes)
}

pub(crate) fn fixed<const N: usize>(value: &BigUint) -> [u64; N] {
    words::resize(&value.to_u64_digits())
}

/// A value below `modulus` that is made of edge words, or lies that far under the modulus.
pub(crate) fn operand(random: &mut SeededRandom, modulus: &BigUint) -> BigUint {
    let len = match random.word() % 8 {
        0 => 1,
        _ => modulus.bits().div_ceil(64),
    };
    let words: Vec<u64> = (0..len).map(|_| random.edge_word()).collect();
    let value = big(&words) % modulus;
    match random.word() % 3 {
        0 => modulus - 1u8 - value,
        _ => value,
    }
}

/// An odd number of exactly `bits` bits, made of edge words.
pub(crate) fn odd_modulus(random: &mut SeededRandom, bits: usize) -> BigUint {
    let top = BigUint::from(1u8) << (bits - 1);
    (operand(random, &top) + top) | BigUint::from(1u8)
}
