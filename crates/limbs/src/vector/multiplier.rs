//! Multiplying and adding in one step, with IFMA or without.

use core::arch::x86_64::*;

use super::{Madd52, Vector, Ymm, Zmm, proven};
use crate::cpu::{Adx, Avx512, Ifma};

/// The widest multiplier that a token allows, for code that is written once for both.
pub(crate) trait Multiplier: Vector {
    /// Whether it is that of IFMA, which reads 52 bits and gives a product in two halves.
    const IFMA: bool;
    /// Whether `shift_signed` is one instruction.
    const SHIFTS_SIGNED: bool = false;

    /// `self` plus the whole product of 32-bit factors, or the low half with IFMA.
    fn add_product(self, a: Self, b: Self) -> Self;
    /// `self` plus what `add_product` left out.
    fn add_overflow(self, a: Self, b: Self) -> Self;

    /// Shifts right, repeating the sign. AVX2 has no instruction for it.
    #[inline(always)]
    fn shift_signed(self, count: usize) -> Self {
        let sign = Self::splat(self.token(), 1 << 63);
        ((self ^ sign) >> count) - (sign >> count)
    }
}

macro_rules! multiplier {
    ($type:ty, $multiply:tt $(, $shift:ident)?) => {
        impl Multiplier for $type {
            multiplier!(@products $multiply);

            $(const SHIFTS_SIGNED: bool = true;

            #[inline(always)]
            fn shift_signed(self, count: usize) -> Self {
                let count = Self::splat(self.1, count as u64);
                Self(proven!($shift(self.0, count.0)), self.1)
            })?
        }
    };
    (@products Madd52) => {
        const IFMA: bool = true;

        #[inline(always)]
        fn add_product(self, a: Self, b: Self) -> Self {
            self.add_low(a, b)
        }

        #[inline(always)]
        fn add_overflow(self, a: Self, b: Self) -> Self {
            self.add_high(a, b)
        }
    };
    (@products $multiply:ident) => {
        const IFMA: bool = false;

        #[inline(always)]
        fn add_product(self, a: Self, b: Self) -> Self {
            // The optimiser would otherwise form all the products first, and run out of registers.
            (self + Self(proven!($multiply(a.0, b.0)), self.1)).opaque()
        }

        #[inline(always)]
        fn add_overflow(self, _: Self, _: Self) -> Self {
            self
        }
    };
}

multiplier!(Ymm<Adx>, _mm256_mul_epu32);
multiplier!(Ymm<Avx512>, _mm256_mul_epu32, _mm256_srav_epi64);
multiplier!(Zmm<Avx512>, _mm512_mul_epu32, _mm512_srav_epi64);
multiplier!(Ymm<Ifma>, Madd52, _mm256_srav_epi64);
multiplier!(Zmm<Ifma>, Madd52, _mm512_srav_epi64);
