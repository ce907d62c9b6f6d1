//! Numbers modulo the order L of Ed25519's base point, in little-endian bytes.

use limbs::modulus::{Modulus, Words};
use limbs::words::{self, from_hex};
use zeroize::Zeroizing;

use crate::scalar::Secret;

static ORDER: Modulus = Modulus::new(
    from_hex("1000000000000000 0000000000000000 14def9dea2f79cd6 5812631a5cf5d3ed"),
    4,
);

/// A 512-bit number modulo L.
pub(super) fn reduce_wide(bytes: &[u8; 64]) -> Zeroizing<[u8; 32]> {
    let (low, high) = (read(&bytes[..32]), read(&bytes[32..]));
    // Montgomery's R is 2^256, so this multiplies the high half by its weight.
    let high = Secret::new(ORDER.montgomery_mul(&high, ORDER.r_squared()));
    write(&ORDER.add(&ORDER.reduce(&low), &high))
}

/// `k · a + r mod L`, for `k` and `r` below L and any `a`.
pub(super) fn multiply_add(k: &[u8; 32], a: &[u8; 32], r: &[u8; 32]) -> [u8; 32] {
    let product = Secret::new(ORDER.mul(&read(a), &read(k)));
    *write(&ORDER.add(&product, &read(r)))
}

pub(super) fn is_reduced_vartime(bytes: &[u8; 32]) -> bool {
    words::less(&*read(bytes), ORDER.value()).declassify()
}

fn read(bytes: &[u8]) -> Secret {
    let mut number = Secret::default();
    for (word, chunk) in number.iter_mut().zip(bytes.as_chunks().0) {
        *word = u64::from_le_bytes(*chunk);
    }
    number
}

fn write(number: &Words) -> Zeroizing<[u8; 32]> {
    let mut bytes = Zeroizing::new([0; 32]);
    for (chunk, word) in bytes.as_chunks_mut().0.iter_mut().zip(number) {
        *chunk = word.to_le_bytes();
    }
    bytes
}
