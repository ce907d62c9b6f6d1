//! Conversions between bytes and numbers modulo a group's order.

use limbs::modulus::{Modulus, Words};
use limbs::words;
use pk_common::Random;
use zeroize::Zeroizing;

use crate::Error;
use crate::group::MAX_BYTES;

/// A secret number, wiped on drop.
pub(crate) type Secret = Zeroizing<Words>;

/// Each candidate is in range with probability over 1/2, so only a broken source fails this often.
pub(crate) const MAX_CANDIDATES: usize = 256;

/// A uniform number in `[1, n)`, by rejection (FIPS 186-5, A.2.2).
pub(crate) fn random(order: &Modulus, rng: &mut dyn Random) -> Result<Secret, Error> {
    let mut buffer = Zeroizing::new([0; MAX_BYTES]);
    let bytes = &mut buffer[..order.bits().div_ceil(8)];
    for _ in 0..MAX_CANDIDATES {
        rng.fill(bytes)?;
        if let Some(scalar) = candidate(order, bytes) {
            return Ok(scalar);
        }
    }
    Err(Error::Random)
}

/// The leftmost bits of random `bytes`, if they are in `[1, n)`.
pub(crate) fn candidate(order: &Modulus, bytes: &[u8]) -> Option<Secret> {
    let scalar = Secret::new(leftmost_bits(order, bytes));
    // A rejected candidate says nothing about the one that is kept.
    order
        .is_nonzero_residue(&scalar)
        .declassify()
        .then_some(scalar)
}

/// A big-endian number of any length, if it is in `[1, n)`.
pub(crate) fn parse(order: &Modulus, bytes: &[u8]) -> Option<Secret> {
    let mut scalar = Secret::default();
    let valid = words::read_be_bytes(&mut *scalar, bytes) & order.is_nonzero_residue(&scalar);
    // The caller is told anyway.
    valid.declassify().then_some(scalar)
}

/// A digest as a number modulo n (SEC 1, 4.1.3, step 5).
pub(crate) fn from_digest(order: &Modulus, digest: &[u8]) -> Words {
    order.reduce(&leftmost_bits(order, digest))
}

/// `bits2int` of RFC 6979: as many leading bits as n has.
fn leftmost_bits(order: &Modulus, bytes: &[u8]) -> Words {
    let bytes = &bytes[..bytes.len().min(order.bits().div_ceil(8))];
    let mut value = Words::default();
    words::read_be_bytes(&mut value, bytes);
    words::shift_right(&mut value, (8 * bytes.len()).saturating_sub(order.bits()));
    value
}
