//! Polynomials modulo 8380417, for ML-DSA (FIPS 204).

use super::ntt::{self, Coefficient, Factors, centred, exponent, factors, power};
use super::{Buffer, Kernels};
use crate::ct::Mask;

pub const Q: i32 = 8_380_417;
/// The inverse of q modulo 2^32.
pub(super) const Q_INVERSE: i32 = 58_728_449;

pub type Poly = Buffer<i32, 256>;

impl Coefficient for i32 {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self.wrapping_sub(other)
    }

    /// Shoup's method. The companion is 2^32 · value / q to within 1/2, so the quotient errs by at
    /// most 1/4 before it is rounded down, and the result lies between −q/4 and 5q/4.
    #[inline(always)]
    fn times(self, [value, companion]: [Self; 2]) -> Self {
        (self.wrapping_mul(value)).minus(high_half(self, companion).wrapping_mul(Q))
    }
}

#[inline(always)]
fn high_half(a: i32, b: i32) -> i32 {
    ((i64::from(a) * i64::from(b)) >> 32) as i32
}

pub(super) const fn factor(value: i64) -> [i32; 2] {
    let (value, q) = (centred(value, Q as i64), Q as i64);
    [value as i32, ((value << 32) + q / 2).div_euclid(q) as i32]
}

/// 1753 has order 512.
const fn root(exponent: u32) -> [i32; 2] {
    factor(power(1753, exponent, Q as i64))
}

static ROOTS: [Factors<i32>; 8] = factors!(8, |layer, i| root(exponent(8, layer, i)));
static INVERSE_ROOTS: [Factors<i32>; 8] = factors!(8, |layer, i| root(512 - exponent(8, layer, i)));

/// Algorithm 41. Coefficients up to q in size grow to q + 8 · 5q/4 = 11q.
pub fn transform(kernels: Kernels, poly: &mut Poly) {
    vectorised!(kernels, { ntt::forward(poly, &ROOTS) });
}

/// Algorithm 42 for a result of [`dot`], whose factor it cancels. Coefficients up to q in size reach
/// 256q < 2^31, and end as the residues nearest to zero.
pub fn transform_back(kernels: Kernels, poly: &mut Poly) {
    vectorised!(kernels, {
        ntt::backward(poly, &INVERSE_ROOTS, |_, _| ());
        for x in poly.iter_mut() {
            let scaled = x.times(const { factor((1 << 32) / 256) });
            *x = scaled.minus((Q / 2).minus(scaled) >> 31 & Q);
        }
    });
}

/// The sum of the products of transformed polynomials, over 2^32. It is within q if the terms add
/// up to at most 256q². Seven of q · 11q and one of 11q · 11q make 198q².
pub fn dot(_kernels: Kernels, left: &[Poly], right: &[Poly], out: &mut Poly) {
    #[cfg(target_arch = "x86_64")]
    if let Some(adx) = _kernels.adx {
        return super::avx2::dsa_dot(adx, left, right, out);
    }
    let mut sums = Buffer::<i64, 256>::default();
    for (a, b) in left.iter().zip(right) {
        for i in 0..256 {
            sums[i] = sums[i].wrapping_add(i64::from(a[i]) * i64::from(b[i]));
        }
    }
    for (out, &sum) in out.iter_mut().zip(sums.iter()) {
        *out = ((sum >> 32) as i32).minus(high_half((sum as i32).wrapping_mul(Q_INVERSE), Q));
    }
}

/// Whether any coefficient is `bound` or more in size.
pub fn reaches(kernels: Kernels, poly: &Poly, bound: i32) -> Mask {
    let most = bound - 1;
    let signs = vectorised!(kernels, {
        (poly.iter()).fold(0, |signs, &x| signs | most.minus(x) | most.plus(x))
    });
    Mask::from_bit((signs >> 31) as u64)
}

/// The division of residues into high and low parts by 2γ₂.
#[derive(Clone, Copy)]
pub struct Rounding {
    /// How many high parts there are.
    pub steps: i32,
    pub gamma2: i32,
    /// 2^24 over 2γ₂/128.
    reciprocal: i32,
}

impl Rounding {
    /// Exact for 16 and 44 steps, which the tests show for every residue.
    pub const fn new(steps: i32) -> Self {
        let gamma2 = (Q - 1) / (2 * steps);
        Self {
            steps,
            gamma2,
            reciprocal: (1 << 30) / gamma2,
        }
    }

    /// Algorithm 36. It leaves the low parts in `poly`, whose coefficients must be under q in size.
    pub fn decompose(self, kernels: Kernels, poly: &mut Poly, high: &mut Poly) {
        let (last, step) = (self.steps - 1, 2 * self.gamma2);
        vectorised!(kernels, {
            for (x, high) in poly.iter_mut().zip(high.iter_mut()) {
                let residue = x.plus(*x >> 31 & Q);
                let scaled = (residue.plus(127) >> 7).wrapping_mul(self.reciprocal);
                let quotient = scaled.plus(1 << 23) >> 24;
                let wraps = last.minus(quotient) >> 31;
                *x = residue.minus(quotient.wrapping_mul(step)).plus(wraps);
                *high = quotient & !wraps;
            }
        });
    }

    /// Replaces each low part, moved by less than 2γ₂, with whether it now carries into its high
    /// part (algorithm 39). Returns how many do.
    pub fn make_hints(self, kernels: Kernels, low: &mut Poly, high: &Poly) -> u64 {
        vectorised!(kernels, {
            let mut count = 0;
            for (x, &high) in low.iter_mut().zip(high.iter()) {
                // Only the high part 0 has −γ₂ among its low parts.
                let above_least = x.plus(self.gamma2).plus(0.minus(high) >> 31);
                *x = (self.gamma2.minus(*x) | above_least) >> 31 & 1;
                count = count.plus(*x);
            }
            count as u64
        })
    }
}

/// Keeps the 23-bit numbers of a block that are below q (algorithm 30), and counts them.
pub fn accept_vartime(_kernels: Kernels, block: &[u8; 168], accepted: &mut [i32; 56]) -> usize {
    #[cfg(target_arch = "x86_64")]
    if (_kernels.adx).is_some_and(|adx| super::avx2::dsa_accept_all(adx, block, accepted)) {
        return accepted.len();
    }
    let mut count = 0;
    for &[a, b, c] in block.as_chunks().0 {
        let candidate = i32::from_le_bytes([a, b, c & 0x7f, 0]);
        accepted[count] = candidate;
        count += usize::from(candidate < Q);
    }
    count
}
