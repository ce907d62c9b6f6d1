//! The kernels in plain Rust.

use super::{Arithmetic, Field};
use crate::column::{self, Wide};
use crate::cpu::Adx;
use crate::ct::Mask;
use crate::modulus::{Modulus, Words};
use crate::words;

/// A modulus, and how to add multiples of it.
pub(super) trait Prime: Copy {
    fn modulus(&self) -> &Modulus;

    /// `low / R`, for the lower half of a product. The result is at most the modulus.
    #[inline(always)]
    fn divide_by_radix<const N: usize>(self, mut low: [u64; N]) -> [u64; N] {
        let modulus: [u64; N] = words::resize(self.modulus().value());
        for_const!(_ROUND < N, {
            let digit = low[0].wrapping_mul(self.modulus().factor());
            let top = words::add_product(&mut low, &modulus, digit);
            low = core::array::from_fn(|i| low.get(i + 1).copied().unwrap_or(top));
        });
        low
    }
}

impl Prime for &Modulus {
    #[inline(always)]
    fn modulus(&self) -> &Modulus {
        self
    }
}

/// 2^256 - 2^224 + 2^192 + 2^96 - 1.
#[derive(Clone, Copy)]
pub(super) struct P256;

impl P256 {
    const TOP: u64 = 0xffff_ffff_0000_0001;
    pub(super) const PRIME: Words = words::resize(&[u64::MAX, u64::MAX >> 32, 0, Self::TOP]);
}

impl Prime for P256 {
    #[inline(always)]
    fn modulus(&self) -> &Modulus {
        const { &Modulus::new(Self::PRIME, 4) }
    }

    /// The digit is the lowest word itself, and p + 1 has only two terms.
    #[inline(always)]
    fn divide_by_radix<const N: usize>(self, mut low: [u64; N]) -> [u64; N] {
        for_const!(_ROUND < N, {
            let digit = low[0];
            let (third, fourth) = digit.carrying_mul(Self::TOP, 0);
            let multiple = [digit << 32, digit >> 32, third, fourth];
            low = words::resize(&low[1..]);
            words::add_assign(&mut low, &multiple);
        });
        low
    }
}

#[derive(Clone, Copy)]
pub(super) struct Portable<P, const N: usize>(pub(super) P);

impl<P: Prime, const N: usize> Portable<P, N> {
    #[inline(always)]
    fn reduce(self, [low, high]: Wide<N>) -> [u64; N] {
        let mut sum = self.0.divide_by_radix(low);
        let carry = words::add_assign(&mut sum, &high);
        self.0.modulus().reduce_once(sum, carry)
    }
}

impl<P: Prime, const N: usize> Arithmetic for Portable<P, N> {
    type Repr = [u64; N];

    #[inline(never)]
    fn mul(self, a: &[u64; N], b: &[u64; N]) -> [u64; N] {
        self.reduce(column::product(a, b))
    }

    #[inline(never)]
    fn square(self, a: &[u64; N]) -> [u64; N] {
        self.reduce(column::square(a))
    }

    #[inline(never)]
    fn add(self, a: &[u64; N], b: &[u64; N]) -> [u64; N] {
        self.0.modulus().add_sized(a, b)
    }

    #[inline(never)]
    fn sub(self, a: &[u64; N], b: &[u64; N]) -> [u64; N] {
        self.0.modulus().sub_sized(a, b)
    }

    fn half(self, a: &[u64; N]) -> [u64; N] {
        let mut even = *a;
        let carry = words::add_masked(&mut even, self.0.modulus().value(), Mask::from_bit(a[0]));
        words::shift_right(&mut even, 1);
        even[N - 1] |= carry << 63;
        even
    }
}

impl<P: Prime, const N: usize> Field for Portable<P, N> {
    fn modulus(&self) -> &Modulus {
        self.0.modulus()
    }

    fn adx(self) -> Option<Adx> {
        None
    }
}
