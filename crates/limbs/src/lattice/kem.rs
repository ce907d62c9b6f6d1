//! Polynomials modulo 3329, for ML-KEM (FIPS 203).
//!
//! A transformed polynomial is either *split*, with its even coefficients first, or *ordered* as the
//! standard has it, with each coefficient reduced.

use super::ntt::{self, Coefficient, Factors, centred, exponent, factors, power};
use super::{Buffer, Kernels, bits};

pub const Q: i16 = 3329;
/// The inverse of q modulo 2^16.
pub(super) const Q_INVERSE: i16 = -3327;

pub type Poly = Buffer<i16, 256>;

/// A transformed polynomial laid out for [`dot`]. For each pair (a, b) modulo X² − γ it holds
/// (a, γb) and (b, a), times 2^16 / 128, which the reduction and the transform back will cancel.
#[derive(Clone, Default)]
pub struct Multiplier(pub(super) [Poly; 2]);

impl Coefficient for i16 {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self.wrapping_sub(other)
    }

    /// Montgomery's method. At most 2^15 · (q/2) / 2^16 + q/2 = 3q/4 in size.
    #[inline(always)]
    fn times(self, [value, companion]: [Self; 2]) -> Self {
        high_half(self, value).minus(high_half(self.wrapping_mul(companion), Q))
    }
}

#[inline(always)]
fn high_half(a: i16, b: i16) -> i16 {
    ((i32::from(a) * i32::from(b)) >> 16) as i16
}

const fn factor(value: i64) -> [i16; 2] {
    let value = centred(value << 16, Q as i64) as i16;
    [value, value.wrapping_mul(Q_INVERSE)]
}

/// 17 has order 256.
const fn root(exponent: u32) -> i64 {
    power(17, exponent, Q as i64)
}

pub(super) const ONE: [i16; 2] = factor(1);
const SCALE: i64 = (1 << 16) / 128;
static ROOTS: [Factors<i16>; 7] = factors!(7, |layer, i| factor(root(exponent(7, layer, i))));
pub(super) static INVERSE_ROOTS: [Factors<i16>; 7] =
    factors!(7, |layer, i| factor(root(256 - exponent(7, layer, i))));
static SCALED_GAMMAS: [Factors<i16>; 1] = factors!(1, |_layer, i| {
    factor(SCALE * root((i as u8).reverse_bits() as u32 + 1))
});

/// Algorithm 9, to split form. Coefficients up to q in size grow to q + 7 · 3q/4 < 2^15.
pub fn transform(kernels: Kernels, poly: &mut Poly) {
    vectorised!(kernels, { ntt::forward(poly, &ROOTS) });
}

/// Algorithm 10, for a result of [`dot`]. Coefficients up to q in size reach 8q < 2^15 in three
/// layers and are then reduced, so that they end within 3q/2.
pub fn transform_back(_kernels: Kernels, poly: &mut Poly) {
    #[cfg(target_arch = "x86_64")]
    if let Some(adx) = _kernels.adx {
        return super::avx2::kem_transform_back(adx, poly);
    }
    ntt::backward(poly, &INVERSE_ROOTS, |layer, poly| {
        if reduces_sums(layer) {
            poly[..128].iter_mut().for_each(|sum| *sum = sum.times(ONE));
        }
    });
}

/// The layers count down from 6.
#[inline(always)]
pub(super) fn reduces_sums(layer: usize) -> bool {
    matches!(layer, 4 | 1)
}

impl Multiplier {
    pub fn set(&mut self, kernels: Kernels, split: &Poly) {
        let [straight, crossed] = &mut self.0;
        vectorised!(kernels, {
            for i in 0..128 {
                let even = split[i].times(const { factor(SCALE) });
                let odd = split[i + 128].times(const { factor(SCALE) });
                let wrapped = split[i + 128].times(SCALED_GAMMAS[0].get(i));
                (straight[2 * i], straight[2 * i + 1]) = (even, wrapped);
                (crossed[2 * i], crossed[2 * i + 1]) = (odd, even);
            }
        });
    }
}

/// The sum of up to four products (algorithm 11) over 128, in split form. Eight terms of
/// q · 3q/4 reduce to under q/3 + q/2.
pub fn dot(_kernels: Kernels, ordered: &[Poly], multipliers: &[Multiplier], split: &mut Poly) {
    #[cfg(target_arch = "x86_64")]
    if let Some(adx) = _kernels.adx {
        return super::avx2::kem_dot(adx, ordered, multipliers, split);
    }
    let mut sums = Buffer::<i32, 256>::default();
    for (a, Multiplier([straight, crossed])) in ordered.iter().zip(multipliers) {
        let product = |b: &Poly, at: usize| i32::from(a[at]) * i32::from(b[at]);
        for i in 0..128 {
            let pair = |b| product(b, 2 * i).plus(product(b, 2 * i + 1));
            sums[i] = sums[i].plus(pair(straight));
            sums[i + 128] = sums[i + 128].plus(pair(crossed));
        }
    }
    for (out, &sum) in split.iter_mut().zip(sums.iter()) {
        *out = ((sum >> 16) as i16).minus(high_half((sum as i16).wrapping_mul(Q_INVERSE), Q));
    }
}

/// The ordered form of the sum of a result of [`dot`] and one of [`transform`].
pub fn order_sum(kernels: Kernels, product: &Poly, addend: &Poly, ordered: &mut Poly) {
    vectorised!(kernels, {
        for i in 0..128 {
            for half in 0..2 {
                let product = product[i + 128 * half].times(const { factor(128) });
                let sum = (product.plus(addend[i + 128 * half])).times(ONE);
                ordered[2 * i + half] = sum.plus(sum >> 15 & Q);
            }
        }
    });
}

/// Adds noise with η = 2 (algorithm 8).
pub fn add_noise(kernels: Kernels, bytes: &[u8; 128], poly: &mut Poly) {
    vectorised!(kernels, {
        for i in 0..128 {
            let byte = i16::from(bytes[i]);
            let sums = (byte & 0x55).plus(byte >> 1 & 0x55);
            poly[2 * i] = poly[2 * i].plus((sums & 3).minus(sums >> 2 & 3));
            poly[2 * i + 1] = poly[2 * i + 1].plus((sums >> 4 & 3).minus(sums >> 6));
        }
    });
}

/// Rounds any coefficients to as many bits as fill `bytes`, and encodes them (formula 4.7).
pub fn compress(kernels: Kernels, poly: &Poly, bytes: &mut [u8]) {
    let (width, mut rounded) = (bytes.len() as u32 / 32, Buffer::<i32, 256>::default());
    let (values, half) = (&mut rounded, 1 << (31 - width));
    vectorised!(kernels, {
        for (value, &x) in values.iter_mut().zip(poly.iter()) {
            // The fraction of x/q in 32 bits, as 2^32/q is 1290167 + 13/32 to within 2^-12. That errs
            // by under 9, and even with 11 bits no fraction is within 2^20/q > 314 of a tie.
            let x = i32::from(x);
            let fraction = x.wrapping_mul(1_290_167).plus((x * 13) >> 5);
            *value = (fraction.plus(half) as u32 >> (32 - width)) as i32;
        }
    });
    bits::pack(&rounded, bytes);
}

/// Adds what `bytes` stand for (formula 4.8), which is below q.
pub fn add_decompressed(kernels: Kernels, bytes: &[u8], poly: &mut Poly) {
    let (width, mut values) = (bytes.len() as u32 / 32, Buffer::default());
    bits::unpack(bytes, &mut values);
    let (values, half) = (&values, 1 << (width - 1));
    vectorised!(kernels, {
        for (x, value) in poly.iter_mut().zip(values.iter()) {
            *x = x.plus((value.wrapping_mul(Q.into()).plus(half) >> width) as i16);
        }
    });
}

/// Keeps the 12-bit numbers of a block that are below q (algorithm 7), and counts them.
pub fn accept_vartime(_kernels: Kernels, block: &[u8; 168], accepted: &mut [i16; 112]) -> usize {
    #[cfg(target_arch = "x86_64")]
    if let Some(adx) = _kernels.adx {
        return super::avx2::kem_accept_vartime(adx, block, accepted);
    }
    let mut count = 0;
    for bytes in block.as_chunks::<3>().0 {
        let [a, b, c] = bytes.map(i16::from);
        for candidate in [a | (b & 15) << 8, b >> 4 | c << 4] {
            accepted[count] = candidate;
            count += usize::from(candidate < Q);
        }
    }
    count
}
