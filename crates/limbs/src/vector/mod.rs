//! Vectors of 64-bit words. Each holds the token that proves its instructions can run.

mod multiplier;
mod quad;

use core::arch::asm;
use core::arch::x86_64::*;
use core::ops::{Add, BitAnd, BitOr, BitXor, Shl, Shr, Sub};

pub(crate) use self::multiplier::Multiplier;
pub(crate) use self::quad::Quad;
use crate::cpu::{Adx, Avx512, Ifma};

/// Four lanes.
#[derive(Clone, Copy)]
pub(crate) struct Ymm<T>(__m256i, T);

/// Eight lanes.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Zmm<T>(__m512i, T);

/// Wrapping arithmetic in each lane.
pub(crate) trait Vector:
    Copy
    + 'static
    + Add<Output = Self>
    + Sub<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<usize, Output = Self>
    + Shr<usize, Output = Self>
{
    const WIDTH: usize;
    type Token: Copy + Into<Adx>;

    fn splat(token: Self::Token, word: u64) -> Self;
    fn gather(token: Self::Token, word_of_lane: impl Fn(usize) -> u64) -> Self;
    /// Calls `work` compiled for the token's instructions, as far as it is inlined.
    fn enable<T>(token: Self::Token, work: impl FnOnce() -> T) -> T;
    fn token(self) -> Self::Token;
    fn lane(self, lane: usize) -> u64;
    /// Shifts each lane left by its own count.
    fn shift_each(self, counts: Self) -> Self;
    /// Hides the value from the optimiser, and keeps its place among other such calls.
    fn opaque(self) -> Self;
    /// The product of the low 32 bits.
    fn mul32(self, other: Self) -> Self;

    #[inline(always)]
    fn low_bits(self, count: usize) -> Self {
        self & Self::splat(self.token(), (1 << count) - 1)
    }

    /// `set` in the lanes where `self` is all ones, and `clear` where it is zero.
    #[inline(always)]
    fn select<const N: usize>(self, set: &[Self; N], clear: &[Self; N]) -> [Self; N] {
        let mut chosen = *clear;
        for i in 0..N {
            chosen[i] = clear[i] ^ (self & (set[i] ^ clear[i]));
        }
        chosen
    }
}

/// The halves of the 104-bit product of the low 52 bits of `a` and `b`, added to `self`.
pub(crate) trait Madd52: Vector {
    fn add_low(self, a: Self, b: Self) -> Self;
    fn add_high(self, a: Self, b: Self) -> Self;
}

/// Calls an intrinsic in a function that holds the token for it.
macro_rules! proven {
    ($call:expr) => {
        // SAFETY: the token proves that the CPU has the instruction, which touches no memory.
        unsafe { $call }
    };
}
use proven;

macro_rules! vector {
    (
        $name:ident<$($token:ident),*>, $width:literal, $feature:literal, $class:ident,
        $splat:ident, $shift_left:ident,
        $madd52lo:ident, $madd52hi:ident, $operators:tt, $shifts:tt
    ) => {
        $(vector!(@operators $name<$token>, $operators, $shifts);

        impl Vector for $name<$token> {
            const WIDTH: usize = $width;
            type Token = $token;

            #[inline(always)]
            fn splat(token: $token, word: u64) -> Self {
                Self(proven!($splat(word as i64)), token)
            }

            #[inline(always)]
            fn gather(token: $token, word_of_lane: impl Fn(usize) -> u64) -> Self {
                let mut words = [0; $width];
                for lane in 0..$width {
                    words[lane] = word_of_lane(lane);
                }
                Self::new(token, words)
            }

            #[inline(always)]
            fn enable<T>(token: $token, work: impl FnOnce() -> T) -> T {
                token.run(work)
            }

            #[inline(always)]
            fn token(self) -> $token {
                self.1
            }

            #[inline(always)]
            fn lane(self, lane: usize) -> u64 {
                // SAFETY: the sizes are equal, and any bits are valid in both types.
                let words: [u64; $width] = unsafe { core::mem::transmute(self.0) };
                words[lane]
            }

            #[inline(always)]
            fn shift_each(self, counts: Self) -> Self {
                Self(proven!($shift_left(self.0, counts.0)), self.1)
            }

            #[inline(always)]
            fn opaque(self) -> Self {
                #[inline]
                #[target_feature(enable = $feature)]
                fn hide(mut vector: $name<$token>) -> $name<$token> {
                    // SAFETY: the template is a comment, so it executes nothing.
                    unsafe {
                        asm!("/* {} */", inout($class) vector.0, options(nomem, nostack, preserves_flags));
                    }
                    vector
                }
                proven!(hide(self))
            }

            #[inline(always)]
            fn mul32(self, other: Self) -> Self {
                // Given the intrinsic, the optimiser drops its masks where it knows the bounds,
                // forgets them across a loop, and ends up with a full 64-bit multiplication.
                #[inline]
                #[target_feature(enable = $feature)]
                fn multiply(mut a: $name<$token>, b: $name<$token>) -> $name<$token> {
                    // SAFETY: one instruction of the enabled feature, on registers alone.
                    unsafe {
                        asm!(
                            "vpmuludq {}, {}, {}",
                            lateout($class) a.0, in($class) a.0, in($class) b.0,
                            options(pure, nomem, nostack, preserves_flags),
                        );
                    }
                    a
                }
                proven!(multiply(self, other))
            }
        })*

        impl<T> $name<T> {
            #[inline(always)]
            #[allow(clippy::missing_transmute_annotations)]
            pub(crate) fn new(token: T, words: [u64; $width]) -> Self {
                // SAFETY: the sizes are equal, and any bits are valid in both types.
                Self(unsafe { core::mem::transmute(words) }, token)
            }
        }

        impl Madd52 for $name<Ifma> {
            #[inline(always)]
            fn add_low(self, a: Self, b: Self) -> Self {
                Self(proven!($madd52lo(self.0, a.0, b.0)), self.1)
            }

            #[inline(always)]
            fn add_high(self, a: Self, b: Self) -> Self {
                Self(proven!($madd52hi(self.0, a.0, b.0)), self.1)
            }
        }
    };
    (
        @operators $type:ty, [$($operator:ident $method:ident $intrinsic:ident),*],
        [$($shift:ident $shift_method:ident $shift_intrinsic:ident),*]
    ) => {
        $(impl $operator for $type {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(proven!($intrinsic(self.0, other.0)), self.1)
            }
        })*

        $(impl $shift<usize> for $type {
            type Output = Self;

            #[inline(always)]
            fn $shift_method(self, count: usize) -> Self {
                let count = Self::splat(self.1, count as u64);
                Self(proven!($shift_intrinsic(self.0, count.0)), self.1)
            }
        })*
    };
}

vector!(
    Ymm<Adx, Avx512, Ifma>, 4, "avx2", ymm_reg,
    _mm256_set1_epi64x, _mm256_sllv_epi64,
    _mm256_madd52lo_epu64, _mm256_madd52hi_epu64,
    [
        Add add _mm256_add_epi64, Sub sub _mm256_sub_epi64, BitAnd bitand _mm256_and_si256,
        BitOr bitor _mm256_or_si256, BitXor bitxor _mm256_xor_si256
    ],
    [Shl shl _mm256_sllv_epi64, Shr shr _mm256_srlv_epi64]
);
vector!(
    Zmm<Avx512, Ifma>, 8, "avx512f", zmm_reg,
    _mm512_set1_epi64, _mm512_sllv_epi64,
    _mm512_madd52lo_epu64, _mm512_madd52hi_epu64,
    [
        Add add _mm512_add_epi64, Sub sub _mm512_sub_epi64, BitAnd bitand _mm512_and_si512,
        BitOr bitor _mm512_or_si512, BitXor bitxor _mm512_xor_si512
    ],
    [Shl shl _mm512_sllv_epi64, Shr shr _mm512_srlv_epi64]
);

impl Zmm<Avx512> {
    /// Words that fill whole vectors and are aligned for them, as those vectors.
    #[inline(always)]
    pub(crate) fn view(_: Avx512, words: &[u64]) -> &[Self] {
        // SAFETY: any bits make a vector, and the caller holds the token that it implies.
        let (before, vectors, after) = unsafe { words.align_to() };
        assert!(before.is_empty() && after.is_empty());
        vectors
    }

    #[inline(always)]
    pub(crate) fn view_mut(_: Avx512, words: &mut [u64]) -> &mut [Self] {
        // SAFETY: as in `view`, and a vector is nothing but words.
        let (before, vectors, after) = unsafe { words.align_to_mut() };
        assert!(before.is_empty() && after.is_empty());
        vectors
    }
}
