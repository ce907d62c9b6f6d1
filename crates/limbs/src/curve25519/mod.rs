//! Point multiplication on Curve25519 and on its Edwards form.
//!
//! Each function picks its back end once:
//!
//! | back end | one operation | a batch |
//! | --- | --- | --- |
//! | portable | four words | the same, in turn |
//! | ADX | four words with MULX; by [`Tuning`], the ladder in ten limbs over four AVX2 lanes | ten limbs in four AVX2 lanes |
//! | AVX-512 | as for ADX | ten limbs in eight lanes |
//! | IFMA | five limbs, with one formula spread over four lanes | five limbs in eight lanes |

#[cfg(target_arch = "x86_64")]
mod adx;
mod affine;
mod edwards;
mod field;
mod ladder;
#[cfg(target_arch = "x86_64")]
mod packed;
mod portable;
#[cfg(target_arch = "x86_64")]
mod quad;
#[cfg(target_arch = "x86_64")]
mod radix25;
#[cfg(target_arch = "x86_64")]
mod radix51;
mod table;
#[cfg(target_arch = "x86_64")]
mod vector;

use edwards::Serial;
use field::{Field, Lanes};
use portable::{InLine, P, Portable};
use zeroize::Zeroizing;
#[cfg(target_arch = "x86_64")]
use {
    crate::cpu::{Adx, Avx512, Ifma},
    crate::vector::{Ymm, Zmm},
    quad::Parallel,
    radix25::Radix25,
    radix51::Radix51,
};

use crate::tuning::Tuning;
use crate::words;

/// A little-endian scalar, coordinate or encoded point.
pub type Bytes = [u8; 32];

/// How many operations a batch holds.
pub const BATCH: usize = 8;

type Words = [u64; 4];

const ONE: Words = [1, 0, 0, 0];

/// Returns `body`, compiled for the token's instructions, if the CPU has them.
macro_rules! return_with {
    ($token:ident: $type:ident => $body:expr) => {
        #[cfg(target_arch = "x86_64")]
        if let Some($token) = $type::detect() {
            return $token.run(
                #[inline(always)]
                || $body,
            );
        }
    };
}

/// Returns `body` with `field` bound to the widest vector back end, if there is one.
macro_rules! return_with_lanes {
    ($field:ident => $body:expr) => {
        return_with!(ifma: Ifma => { let $field = Radix51::<Zmm<Ifma>>(ifma); $body });
        return_with!(avx: Avx512 => { let $field = Radix25::<Zmm<Avx512>>(avx); $body });
        return_with!(adx: Adx => { let $field = Radix25::<Ymm<Adx>>(adx); $body });
    };
}

/// The function X25519 of RFC 7748, which clamps the scalar.
pub fn x25519(scalar: &Bytes, u: &Bytes) -> Bytes {
    let fraction = ladder_one(&Zeroizing::new(clamp(scalar)), &low_255_bits(u));
    to_bytes(affine::divide_all(&[fraction])[0])
}

/// [`x25519`] of the base point, by way of the Edwards table.
pub fn x25519_base(scalar: &Bytes) -> Bytes {
    let point = base_one(&Zeroizing::new(clamp(scalar)));
    to_bytes(affine::divide_all(&[affine::to_montgomery(point)])[0])
}

/// [`x25519_base`] and [`x25519`] of one scalar, which share an inversion.
pub fn x25519_base_and_shared(scalar: &Bytes, u: &Bytes) -> [Bytes; 2] {
    let scalar = Zeroizing::new(clamp(scalar));
    let public = affine::to_montgomery(base_one(&scalar));
    affine::divide_all(&[public, ladder_one(&scalar, &low_255_bits(u))]).map(to_bytes)
}

/// [`x25519`] of each pair.
pub fn x25519_batch(scalars: [&Bytes; BATCH], u: [&Bytes; BATCH]) -> [Bytes; BATCH] {
    let scalars = Zeroizing::new(scalars.map(clamp));
    affine::divide_all(&ladder_batch(&scalars, &u.map(low_255_bits))).map(to_bytes)
}

/// [`x25519_base`] of each scalar.
pub fn x25519_base_batch(scalars: [&Bytes; BATCH]) -> [Bytes; BATCH] {
    let points = base_batch(&Zeroizing::new(scalars.map(clamp)));
    affine::divide_all(&points.map(affine::to_montgomery)).map(to_bytes)
}

/// The encoding of `scalar · B` on the Edwards curve. Bit 255 of the scalar is ignored.
pub fn edwards_base(scalar: &Bytes) -> Bytes {
    let point = base_one(&Zeroizing::new(low_255_bits(scalar)));
    to_bytes(affine::encode(point))
}

/// A public point on the Edwards curve.
#[derive(Clone, Copy)]
pub struct EdwardsPoint([Words; 2]);

/// Why bytes are not an [`EdwardsPoint`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeError {
    /// y is not below p.
    OutOfRange,
    /// No point has this y and this sign of x.
    NotOnCurve,
}

impl EdwardsPoint {
    /// Reads the one encoding that RFC 8032 allows for each point.
    pub fn decode_vartime(bytes: &Bytes) -> Result<Self, DecodeError> {
        let y = low_255_bits(bytes);
        if !words::less(&y, &P).declassify() {
            return Err(DecodeError::OutOfRange);
        }
        let x = recover_x_vartime(&y, bytes[31] >> 7 == 1).ok_or(DecodeError::NotOnCurve)?;
        Ok(Self([x, y]))
    }

    /// Whether eight times the point is the identity.
    pub fn has_small_order_vartime(&self) -> bool {
        affine::has_small_order_vartime(&self.0)
    }

    /// The encoding of `s · B - k · self`. Bit 255 of each scalar is ignored.
    pub fn commitment_vartime(&self, s: &Bytes, k: &Bytes) -> Bytes {
        let point = difference_vartime(&low_255_bits(s), &low_255_bits(k), &self.0);
        to_bytes(affine::encode(point))
    }
}

fn ladder_one(scalar: &Words, u: &Words) -> [Words; 2] {
    return_with!(ifma: Ifma => Parallel(ifma).ladder(scalar, u));
    if Tuning::current() == Tuning::Vector {
        return_with!(adx: Adx => packed::ladder(adx, scalar, u));
    }
    let (scalars, us) = (core::array::from_ref(scalar), core::array::from_ref(u));
    return_with!(adx: Adx => ladders(adx, scalars, us)[0]);
    ladders(InLine, scalars, us)[0]
}

fn ladder_batch(scalars: &[Words; BATCH], u: &[Words; BATCH]) -> [[Words; 2]; BATCH] {
    return_with_lanes!(field => ladders(field, scalars, u));
    core::array::from_fn(|i| ladder_one(&scalars[i], &u[i]))
}

fn base_one(scalar: &Words) -> [Words; 3] {
    let scalars = core::array::from_ref(scalar);
    return_with!(ifma: Ifma => {
        let mut out = [[[0; 4]; 3]];
        edwards::multiply_base(Parallel(ifma), scalar, &mut out);
        out[0]
    });
    return_with!(adx: Adx => base_multiples(adx, scalars)[0]);
    base_multiples(Portable, scalars)[0]
}

fn base_batch(scalars: &[Words; BATCH]) -> [[Words; 3]; BATCH] {
    return_with_lanes!(field => base_multiples(field, scalars));
    scalars.each_ref().map(base_one)
}

fn difference_vartime(s: &Words, k: &Words, point: &[Words; 2]) -> [Words; 3] {
    return_with!(ifma: Ifma => edwards::difference_vartime(Parallel(ifma), s, k, point));
    return_with!(adx: Adx => edwards::difference_vartime(Serial(adx), s, k, point));
    edwards::difference_vartime(Serial(Portable), s, k, point)
}

fn recover_x_vartime(y: &Words, odd: bool) -> Option<Words> {
    return_with!(adx: Adx => affine::recover_x_vartime(adx, y, odd));
    affine::recover_x_vartime(Portable, y, odd)
}

#[inline(always)]
fn ladders<F: Field, const N: usize>(
    field: F,
    scalars: &[Words; N],
    u: &[Words; N],
) -> [[Words; 2]; N] {
    let mut fractions = [[[0; 4]; 2]; N];
    for (i, out) in fractions.chunks_exact_mut(F::Lanes::COUNT).enumerate() {
        let first = i * F::Lanes::COUNT;
        ladder::multiply(field, &scalars[first..], &u[first..], out);
    }
    fractions
}

#[inline(always)]
fn base_multiples<F: Field, const N: usize>(field: F, scalars: &[Words; N]) -> [[Words; 3]; N] {
    let mut points = [[[0; 4]; 3]; N];
    for (i, out) in points.chunks_exact_mut(F::Lanes::COUNT).enumerate() {
        let scalar = field.transpose(&scalars[i * F::Lanes::COUNT..]);
        edwards::multiply_base(Serial(field), &scalar, out);
    }
    points
}

fn clamp(scalar: &Bytes) -> Words {
    let mut words = low_255_bits(scalar);
    words[0] &= !7;
    words[3] |= 1 << 62;
    words
}

fn low_255_bits(bytes: &Bytes) -> Words {
    let mut words: Words = core::array::from_fn(|i| u64::from_le_bytes(bytes.as_chunks().0[i]));
    words[3] &= u64::MAX >> 1;
    words
}

fn to_bytes(words: Words) -> Bytes {
    let mut bytes = [0; 32];
    bytes.copy_from_slice(words.map(u64::to_le_bytes).as_flattened());
    bytes
}

#[cfg(test)]
mod tests;
