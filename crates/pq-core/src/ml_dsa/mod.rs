//! ML-DSA (FIPS 204). Signatures are hedged, and have the empty context that TLS, X.509 and CMS use.

mod encoding;
mod key;
mod sample;
mod sign;
#[cfg(test)]
mod tests;
mod verify;

use limbs::lattice::Kernels;
use limbs::lattice::dsa::{self, Poly, Rounding};

pub use self::key::SigningKey;
pub use self::verify::verify;
use crate::sponge::SHAKE256;

/// A parameter set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// ML-DSA-44.
    L44,
    /// ML-DSA-65.
    L65,
    /// ML-DSA-87.
    L87,
}

impl Level {
    /// The length of a public key.
    pub const fn public_key_len(self) -> usize {
        32 + self.parameters().rows * T1_LEN
    }

    /// The length of a signature.
    pub const fn signature_len(self) -> usize {
        let set = self.parameters();
        set.commitment_len + set.columns * set.z_len + set.omega + set.rows
    }

    const fn expanded_key_len(self) -> usize {
        let set = self.parameters();
        128 + (set.columns + set.rows) * set.s_len + set.rows * T0_LEN
    }

    /// Table 1.
    const fn parameters(self) -> &'static Parameters {
        match self {
            Self::L44 => &const { Parameters::new((4, 4), 2, 39, 128, 17, 44, 80) },
            Self::L65 => &const { Parameters::new((6, 5), 4, 49, 192, 19, 16, 55) },
            Self::L87 => &const { Parameters::new((8, 7), 2, 60, 256, 19, 16, 75) },
        }
    }
}

/// How many low bits of t the public key leaves out.
const T0_BITS: usize = 13;
const T0_LEN: usize = 32 * T0_BITS;
const T1_LEN: usize = 32 * 10;

/// The lengths are those of one encoded polynomial, but for that of the commitment's hash.
struct Parameters {
    rows: usize,
    columns: usize,
    /// The largest coefficient of s₁ and s₂.
    eta: i32,
    /// How many coefficients of the challenge are not zero.
    tau: usize,
    /// The largest coefficient of their product.
    beta: i32,
    /// The largest coefficient of a mask.
    gamma1: i32,
    rounding: Rounding,
    /// The most hints in a signature.
    omega: usize,
    commitment_len: usize,
    s_len: usize,
    z_len: usize,
    w1_len: usize,
}

impl Parameters {
    const fn new(
        (rows, columns): (usize, usize),
        eta: i32,
        tau: usize,
        lambda: usize,
        gamma1_bits: u32,
        steps: i32,
        omega: usize,
    ) -> Self {
        const fn len_up_to(largest: i32) -> usize {
            32 * (largest.ilog2() as usize + 1)
        }
        Self {
            rows,
            columns,
            eta,
            tau,
            beta: eta * tau as i32,
            gamma1: 1 << gamma1_bits,
            rounding: Rounding::new(steps),
            omega,
            commitment_len: lambda / 4,
            s_len: len_up_to(2 * eta),
            z_len: len_up_to(1 << gamma1_bits),
            w1_len: len_up_to(steps - 1),
        }
    }
}

/// μ, which binds a message and the empty context to the hash of a public key (algorithm 2).
fn representative(kernels: Kernels, key_hash: &[u8], message: &[u8]) -> [u8; 64] {
    let mut mu = [0; 64];
    (SHAKE256.of([key_hash, &[0, 0], message])).write(kernels, &mut mu);
    mu
}

/// The sum of the products of transformed polynomials, transformed back.
fn multiply(kernels: Kernels, left: &[Poly], right: &[Poly], out: &mut Poly) {
    dsa::dot(kernels, left, right, out);
    dsa::transform_back(kernels, out);
}

fn add(sum: &mut Poly, addend: &Poly) {
    (sum.iter_mut().zip(addend.iter())).for_each(|(x, &addend)| *x = x.wrapping_add(addend));
}

/// Takes each coefficient from `top`.
fn subtract_from(top: i32, poly: &mut Poly) {
    poly.iter_mut().for_each(|x| *x = top.wrapping_sub(*x));
}
