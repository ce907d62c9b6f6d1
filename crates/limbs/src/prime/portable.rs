//! The kernels in plain Rust.

use super::{Arithmetic, Field};
use crate::column::{self, Wide};
use crate::cpu::Adx;
use crate::ct::Mask;
use crate::modulus::{Modulus, Words};
use crate::words;

/// A modulus, and how to add multiples of it.
pub(super) trait Prime: Copy {
    const IS_PLAIN: bool = false;

    fn modulus(&self) -> &Modulus;

    /// `product / R`, fully reduced.
    #[inline(always)]
    fn reduce<const N: usize>(self, [low, high]: Wide<N>) -> [u64; N] {
        let mut sum = self.divide_by_radix(low);
        let carry = words::add_assign(&mut sum, &high);
        self.modulus().reduce_once(sum, carry)
    }

    /// `low / R`, for the lower half of a product. The result is at most the modulus.
    #[inline(always)]
    fn divide_by_radix<const N: usize>(self, mut low: [u64; N]) -> [u64; N] {
        let modulus: [u64; N] = words::resize(self.modulus().value());
        unroll!(const _ROUND < N, {
            let digit = low[0].wrapping_mul(self.modulus().factor());
            let top = column::add_multiple(&mut low, &modulus, digit);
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

/// 2^160 - 2^31 - 1.
#[derive(Clone, Copy)]
pub(super) struct P160;

impl P160 {
    const COMPLEMENT: u64 = (1 << 31) + 1;
    pub(super) const PRIME: Words =
        words::resize(&[Self::COMPLEMENT.wrapping_neg(), u64::MAX, u64::MAX >> 32]);
}

impl Prime for P160 {
    const IS_PLAIN: bool = true;

    #[inline(always)]
    fn modulus(&self) -> &Modulus {
        const { &Modulus::new(Self::PRIME, 3) }
    }

    /// The two upper words fold into 191 bits, and what then lies above bit 160 into one word.
    #[inline(always)]
    fn reduce<const N: usize>(self, [mut low, high]: Wide<N>) -> [u64; N] {
        let carry = words::add_product(&mut low[..2], &high[..2], Self::COMPLEMENT << 32);
        let top = u128::from(low[2]).wrapping_add(carry.into());
        low[2] = u64::from(top as u32);
        let excess = ((top >> 32) as u64).wrapping_mul(Self::COMPLEMENT);
        words::add_assign(&mut low, &[excess]);
        self.modulus().reduce_once(low, 0)
    }
}

/// 2^224 - 2^96 + 1.
#[derive(Clone, Copy)]
pub(super) struct P224;

impl P224 {
    pub(super) const PRIME: Words = words::resize(&[1, u64::MAX << 32, u64::MAX, u64::MAX >> 32]);
}

impl Prime for P224 {
    #[inline(always)]
    fn modulus(&self) -> &Modulus {
        const { &Modulus::new(Self::PRIME, 4) }
    }

    /// For q = `low` / p mod R and s = q 2^32, `low` - q p is `low` + s 2^64 - s 2^192 - q. Its
    /// lower half is zero, so each word of q follows from the lower words of s. Adding p to the
    /// upper half, which is above -p, makes it positive.
    #[inline(always)]
    fn divide_by_radix<const N: usize>(self, low: [u64; N]) -> [u64; N] {
        let shifted = |word: u64, below: u64| word << 32 | below >> 32;
        let s0 = low[0] << 32;
        let (q1, carry) = low[1].overflowing_add(s0);
        let s1 = shifted(q1, low[0]);
        let (q2, carry) = low[2].carrying_add(s1, carry);
        let s2 = shifted(q2, q1);
        let (sum, carry) = low[3].carrying_add(s2, carry);
        let (q3, borrow) = sum.overflowing_sub(s0);
        let (s3, s4) = (shifted(q3, q2), q3 >> 32);

        let mut upper = words::resize(&Self::PRIME);
        upper[0] = u64::from(carry).wrapping_add(u64::from(!borrow));
        words::add_assign(&mut upper, &[s3, s4]);
        words::sub_assign(&mut upper, &[s1, s2, s3, s4]);
        upper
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
        unroll!(const _ROUND < N, {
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

impl<P: Prime, const N: usize> Arithmetic for Portable<P, N> {
    type Repr = [u64; N];

    #[inline(never)]
    fn mul(self, a: &[u64; N], b: &[u64; N]) -> [u64; N] {
        self.0.reduce(column::product(a, b))
    }

    #[inline(never)]
    fn square(self, a: &[u64; N]) -> [u64; N] {
        self.0.reduce(column::square(a))
    }

    #[inline(always)]
    fn add(self, a: &[u64; N], b: &[u64; N]) -> [u64; N] {
        self.0.modulus().add_sized(a, b)
    }

    #[inline(always)]
    fn sub(self, a: &[u64; N], b: &[u64; N]) -> [u64; N] {
        self.0.modulus().sub_sized(a, b)
    }

    #[inline(always)]
    fn half(self, a: &[u64; N]) -> [u64; N] {
        let mut even = *a;
        let carry = words::add_masked(
            &mut even,
            self.0.modulus().hidden_value(),
            Mask::from_bit(a[0]),
        );
        words::shift_right(&mut even, 1);
        even[N - 1] |= carry << 63;
        even
    }
}

impl<P: Prime, const N: usize> Field for Portable<P, N> {
    const IS_PLAIN: bool = P::IS_PLAIN;

    fn modulus(&self) -> &Modulus {
        self.0.modulus()
    }

    fn adx(self) -> Option<Adx> {
        None
    }
}
