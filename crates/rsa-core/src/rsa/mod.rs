//! RSA (RFC 8017).

mod blinding;
mod encryption;
mod generate;
mod private;
mod public;
mod signing;

use core::ops::RangeInclusive;

pub use private::PrivateKey;
pub use public::PublicKey;
pub use signing::Padding;

use crate::Hash;
use crate::encoding::Algorithm;

const MODULUS_BITS: RangeInclusive<usize> = 1024..=16384;

const ALGORITHM: Algorithm = Algorithm {
    name: "RSA (rsaEncryption)",
    oid: pkcs1::ALGORITHM_OID,
};

/// The bytes that PKCS#1 v1.5 adds at least: 0, the block type, eight of padding, and 0.
const PKCS1_OVERHEAD: usize = 11;

/// XORs `data` with the MGF1 stream of `seed` (RFC 8017, B.2.1).
fn apply_mask(hash: &dyn Hash, seed: &[u8], data: &mut [u8]) {
    for (counter, chunk) in (0u32..).zip(data.chunks_mut(hash.algorithm().output_len())) {
        let mask = hash.digest(&[seed, &counter.to_be_bytes()]);
        for (byte, mask) in chunk.iter_mut().zip(mask.iter()) {
            *byte ^= mask;
        }
    }
}
