//! Recovers the public key of an expanded private key, for which libcrux has no call.
//!
//! It redoes the second half of key generation (FIPS 204, algorithm 6), and so checks the key as
//! well. Secrets steer no branch or address; only the verdict is public.

use libcrux_sha3::{shake128_ema, shake256_ema};
use subtle::ConstantTimeEq as _;
use zeroize::Zeroizing;

use super::{KeyError, MALFORMED};
use crate::catalogue::MlDsaLevel;

const Q: u64 = 8_380_417;
/// A primitive 512th root of unity.
const ZETA: u64 = 1753;
/// The low bits of t, which the private key holds and the public key leaves out.
const T0_BITS: usize = 13;
const T1_BITS: usize = 10;

type Polynomial = Zeroizing<[u64; 256]>;

pub(super) fn public_key(level: MlDsaLevel, key: &[u8]) -> Result<Vec<u8>, KeyError> {
    let (rows, columns, eta, s_bits) = match level {
        MlDsaLevel::L44 => (4, 4, 2, 3),
        MlDsaLevel::L65 => (6, 5, 4, 4),
        MlDsaLevel::L87 => (8, 7, 2, 3),
    };
    let s_len = (rows + columns) * 32 * s_bits;
    if key.len() != 128 + s_len + rows * 32 * T0_BITS {
        return Err(MALFORMED);
    }
    let (rho, public_hash) = (&key[..32], &key[64..128]);
    let (s, t0) = key[128..].split_at(s_len);

    let mut faults = 0;
    let mut vectors = Vec::with_capacity(rows + columns);
    for packed in s.chunks(32 * s_bits) {
        let mut polynomial = unpack(packed, s_bits);
        for value in polynomial.iter_mut() {
            faults |= u64::wrapping_sub(2 * eta, *value) >> 63;
            *value = reduce(Q + eta - *value);
        }
        vectors.push(polynomial);
    }
    let (s1, s2) = vectors.split_at_mut(columns);
    s1.iter_mut().for_each(|polynomial| transform(polynomial));

    let mut public = rho.to_vec();
    for (row, (s2, t0)) in s2.iter().zip(t0.chunks(32 * T0_BITS)).enumerate() {
        let mut t = Polynomial::new([0; 256]);
        for (column, s1) in s1.iter().enumerate() {
            let a = matrix_entry(rho, row, column).ok_or(MALFORMED)?;
            (0..256).for_each(|i| t[i] = reduce(t[i] + a[i] * s1[i]));
        }
        transform_back(&mut t);
        let t0 = unpack(t0, T0_BITS);
        for i in 0..256 {
            // t = t1 * 2^13 + low, with -2^12 < low <= 2^12, and the key holds 2^12 - low.
            let raised = reduce(t[i] + s2[i]) + (1 << (T0_BITS - 1)) - 1;
            faults |= (!raised & ((1 << T0_BITS) - 1)) ^ t0[i];
            t[i] = raised >> T0_BITS;
        }
        for four in t.as_chunks::<4>().0 {
            let packed = four.iter().rfold(0, |bits, t1| bits << T1_BITS | t1);
            public.extend(&packed.to_le_bytes()[..5]);
        }
    }
    let mut hash = [0; 64];
    shake256_ema(&mut hash, &public);
    match bool::from(faults.ct_eq(&0) & hash.ct_eq(public_hash)) {
        true => Ok(public),
        false => Err(KeyError::Inconsistent("the parts of its expanded key")),
    }
}

fn unpack(packed: &[u8], width: usize) -> Polynomial {
    let mut polynomial = Polynomial::new([0; 256]);
    for bit in 0..256 * width {
        polynomial[bit / width] |= u64::from(packed[bit / 8] >> (bit % 8) & 1) << (bit % width);
    }
    polynomial
}

/// Algorithm 30. Of 336 candidates, fewer than 256 are in range far less than once in 2^256.
fn matrix_entry(rho: &[u8], row: usize, column: usize) -> Option<[u64; 256]> {
    let mut stream = [0; 3 * 336];
    shake128_ema(&mut stream, &[rho, &[column as u8, row as u8]].concat());
    let candidates = stream.as_chunks().0.iter();
    let candidates =
        candidates.map(|&[a, b, c]| u64::from(u32::from_le_bytes([a, b, c & 0x7f, 0])));
    let accepted = candidates.filter(|&value| value < Q).take(256);
    Vec::from_iter(accepted).try_into().ok()
}

/// The number-theoretic transform, algorithm 41.
fn transform(w: &mut [u64; 256]) {
    for half in [128, 64, 32, 16, 8, 4, 2, 1] {
        for (block, pairs) in w.chunks_mut(2 * half).enumerate() {
            let zeta = zeta(128 / half + block);
            let (low, high) = pairs.split_at_mut(half);
            for (a, b) in low.iter_mut().zip(high) {
                let product = reduce(zeta * *b);
                (*a, *b) = (reduce(*a + product), reduce(*a + Q - product));
            }
        }
    }
}

/// Its inverse, algorithm 42.
fn transform_back(w: &mut [u64; 256]) {
    const ONE_256TH: u64 = 8_347_681;
    for half in [1, 2, 4, 8, 16, 32, 64, 128] {
        for (block, pairs) in w.chunks_mut(2 * half).enumerate() {
            let zeta = zeta(256 / half - 1 - block);
            let (low, high) = pairs.split_at_mut(half);
            for (a, b) in low.iter_mut().zip(high) {
                (*a, *b) = (reduce(*a + *b), reduce(zeta * (*b + Q - *a)));
            }
        }
    }
    w.iter_mut().for_each(|a| *a = reduce(*a * ONE_256TH));
}

/// `ZETA` to the power of `index` with its eight bits reversed.
fn zeta(index: usize) -> u64 {
    (0..8).fold(1, |power, bit| {
        let factor = if index >> bit & 1 == 1 { ZETA } else { 1 };
        reduce(reduce(power * power) * factor)
    })
}

/// Reduces a value under 2^48 with no division, whose time would depend on it.
fn reduce(value: u64) -> u64 {
    // Rounding the reciprocal up errs by under 2^-24, and no quotient is within 1/Q of the next.
    const RECIPROCAL: u128 = (1 << 72) / Q as u128 + 1;
    value - Q * ((u128::from(value) * RECIPROCAL) >> 72) as u64
}
