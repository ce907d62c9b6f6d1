//! Modular arithmetic on numbers whose length is known only at run time.
//!
//! [`Natural`] is a number, [`Divisor`] divides by any number and [`Modulus`] computes modulo an
//! odd one. Exponentiation is written once, in `power`, on top of an `engine`: a way to hold
//! residues and take Montgomery products, chosen for the CPU at the start of each call.
//!
//! | back end | engine | limb | moduli side by side |
//! | --- | --- | --- | --- |
//! | portable | `scalar` on `portable` | 64 bits | 1 |
//! | ADX, for the smallest and largest, or by the CPU's tuning | `scalar` on `adx` | 64 bits | 1 |
//! | ADX | `vector` on `avx2` | 28 or 29 bits | 1 or 2 |
//! | AVX-512F | `vector` on `avx512` | 27 or 28 bits | 1 or 2 |
//! | IFMA | `vector` on `ifma` | 52 bits | 1, 2 or 8 |
//!
//! Word counts are public, and so is the bit length of a divisor or a modulus.

/// Calls the kernel `name` from `adx` if there is a token for it, or else its portable twin.
macro_rules! kernel {
    ($token:expr, $name:ident($($argument:expr),*)) => {
        match $token {
            #[cfg(target_arch = "x86_64")]
            Some(cpu) => super::adx::$name(cpu, $($argument),*),
            _ => super::portable::$name($($argument),*),
        }
    };
}

#[cfg(target_arch = "x86_64")]
mod adx;
mod columns;
mod comb;
mod divisor;
mod engine;
mod modulus;
mod natural;
mod portable;
mod power;
mod scalar;
#[cfg(test)]
mod tests;
mod unrolled;
#[cfg(target_arch = "x86_64")]
mod vector;

pub use comb::Comb;
pub use divisor::Divisor;
pub use modulus::{Factor, Modulus};
pub use natural::Natural;
pub use power::{Power, pow_each};

use crate::ct::{self, Mask};

/// The position of the highest set bit, plus one, which becomes public. Nothing else leaks.
fn bit_length(value: &[u64]) -> usize {
    let (mut bits, mut top) = (0, 0);
    for (below, &word) in (0..).step_by(64).zip(value) {
        let empty = Mask::is_zero(word);
        (bits, top) = (empty.select(bits, below), empty.select(top, word));
    }
    for step in [32, 16, 8, 4, 2, 1] {
        let empty = Mask::is_zero(top >> step);
        bits = bits.wrapping_add(empty.select(0, step));
        top = empty.select(top, top >> step);
    }
    bits = bits.wrapping_add(top);
    ct::declassify(&mut bits);
    bits as usize
}
