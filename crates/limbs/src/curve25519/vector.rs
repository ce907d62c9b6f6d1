//! Vectors of 64-bit words. Each holds the token that proves its instructions can run.

use core::arch::asm;
use core::arch::x86_64::*;
use core::ops::{Add, BitAnd, BitOr, BitXor, Shl, Shr, Sub};

use super::Words;
use super::field::Lanes;
use super::portable::fold;
use super::table::Entry;
use crate::cpu::{Adx, Avx512, Ifma};
use crate::words;

/// Repeats a block for each index, since the optimiser gives up on unrolling loops this large.
macro_rules! unroll {
    ($index:ident in [$($value:literal)*] $body:block) => {$({
        let $index: usize = $value;
        $body
    })*};
}
pub(super) use unroll;

/// Four lanes.
#[derive(Clone, Copy)]
pub(super) struct Ymm<T>(__m256i, T);

/// Eight lanes.
#[derive(Clone, Copy)]
pub(super) struct Zmm<T>(__m512i, T);

/// Wrapping arithmetic in each lane.
pub(super) trait Vector:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<usize, Output = Self>
    + Shr<usize, Output = Self>
{
    const WIDTH: usize;
    type Token: Copy;

    fn splat(token: Self::Token, word: u64) -> Self;
    /// The word at `index` of each of `WIDTH` numbers.
    fn column(token: Self::Token, numbers: &[Words], index: usize) -> Self;
    /// Inlines a large kernel in a release build. A debug build compiles it once, to save time.
    fn large<T>(token: Self::Token, kernel: impl FnOnce() -> T) -> T;
    fn token(self) -> Self::Token;
    fn lane(self, lane: usize) -> u64;
    /// Shifts each lane left by its own count.
    fn shift_each(self, counts: Self) -> Self;
    /// Hides the value from the optimiser, and keeps its place among other such calls.
    fn opaque(self) -> Self;
    /// The product of the low 32 bits.
    fn mul32(self, other: Self) -> Self;

    #[inline(always)]
    fn transpose(token: Self::Token, numbers: &[Words]) -> [Self; 4] {
        let mut words = [Self::splat(token, 0); 4];
        unroll!(i in [0 1 2 3] { words[i] = Self::column(token, numbers, i) });
        words
    }

    #[inline(always)]
    fn low_bits(self, count: usize) -> Self {
        self & Self::splat(self.token(), (1 << count) - 1)
    }

    #[inline(always)]
    fn times_19(self) -> Self {
        // Left alone, the optimiser makes this a 64-bit multiplication, which is slow on Intel.
        let four = Self::splat(self.token(), crate::ct::opaque(4));
        self + self.shift_each(four >> 2) + self.shift_each(four)
    }

    /// The entry that each lane names. Reads every entry of the row.
    #[inline(always)]
    fn lookup(self, row: &[Entry]) -> [[Self; 4]; 3] {
        let token = self.token();
        let mut chosen = [[Self::splat(token, 0); 4]; 3];
        let mut marker = Self::splat(token, 1).shift_each(self);
        for entry in row {
            // Were it known to be a mask, the loads could be made to depend on it.
            let wanted = marker.bit_mask(0).opaque();
            marker = marker >> 1;
            unroll!(i in [0 1 2] {
                unroll!(j in [0 1 2 3] {
                    chosen[i][j] = chosen[i][j] | (wanted & Self::splat(token, entry[i][j]));
                });
            });
        }
        chosen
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
pub(super) trait Madd52: Vector {
    fn add_low(self, a: Self, b: Self) -> Self;
    fn add_high(self, a: Self, b: Self) -> Self;
}

/// Where limb `index` starts, when `N` limbs share 255 bits.
pub(super) const fn limb_start<const N: usize>(index: usize) -> usize {
    (255 * index).div_ceil(N)
}

/// One lane of `N` limbs that may overlap, as a term in four words.
#[inline(always)]
pub(super) fn pack<V: Vector, const N: usize>(limbs: &[V; N], lane: usize) -> Words {
    let mut column = [0; N];
    for i in 0..N {
        column[i] = limbs[i].lane(lane);
    }
    sum_limbs(&column)
}

#[inline(never)]
fn sum_limbs<const N: usize>(limbs: &[u64; N]) -> Words {
    let mut sum = [0; 5];
    for (i, &limb) in limbs.iter().enumerate() {
        let start = limb_start::<N>(i);
        let shifted = u128::from(limb) << (start % 64);
        let halves = [shifted as u64, (shifted >> 64) as u64];
        words::add_assign(&mut sum[start / 64..], &halves);
    }
    fold(words::resize(&sum), sum[4])
}

impl<V: Vector> Lanes for V {
    const COUNT: usize = V::WIDTH;

    #[inline(always)]
    fn bit_mask(self, position: usize) -> Self {
        V::splat(self.token(), 0) - (self >> position).low_bits(1)
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        self ^ other
    }

    #[inline(always)]
    fn bits(words: &[Self; 4], start: usize, count: usize) -> Self {
        let (index, shift) = (start / 64, start % 64);
        let mut bits = words[index] >> shift;
        if shift + count > 64 {
            bits = bits | words[index + 1] << (64 - shift);
        }
        bits.low_bits(count)
    }
}

/// Calls an intrinsic in a function that holds the token for it.
macro_rules! proven {
    ($call:expr) => {
        // SAFETY: the token proves that the CPU has the instruction, which touches no memory.
        unsafe { $call }
    };
}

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
            fn column(token: $token, numbers: &[Words], index: usize) -> Self {
                let mut column = [0; $width];
                for lane in 0..$width {
                    column[lane] = numbers[lane][index];
                }
                Self::new(token, column)
            }

            #[cfg_attr(debug_assertions, inline(never))]
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn large<T>(token: $token, kernel: impl FnOnce() -> T) -> T {
                if cfg!(debug_assertions) { token.run(kernel) } else { kernel() }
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
            pub(super) fn new(token: T, words: [u64; $width]) -> Self {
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
    Ymm<Adx, Ifma>, 4, "avx2", ymm_reg,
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

impl Ymm<Ifma> {
    /// In each lane, the lane of `self` that `sources` names. The time does not depend on them.
    #[inline(always)]
    pub(super) fn permute(self, sources: Self) -> Self {
        Self(proven!(_mm256_permutexvar_epi64(sources.0, self.0)), self.1)
    }

    /// `other` in the lanes whose bit is set in `lanes`, and `self` in the rest.
    #[inline(always)]
    pub(super) fn blend(self, lanes: u8, other: Self) -> Self {
        let blended = proven!(_mm256_mask_blend_epi64(lanes, self.0, other.0));
        Self(blended, self.1)
    }
}
