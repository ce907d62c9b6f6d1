//! Shuffles, for one computation that is spread over four lanes.

use core::arch::x86_64::*;

use super::{Vector, Ymm, proven};
use crate::cpu::{Adx, Avx512, Ifma};

/// Four lanes that can trade places.
pub(crate) trait Quad: Vector {
    /// In each lane, the lane of `self` that `sources` names. The time does not depend on them.
    fn permute(self, sources: Self) -> Self;

    /// `other` in the lanes whose bit is set in the constant `lanes`, and `self` in the rest.
    #[inline(always)]
    fn blend(self, lanes: u8, other: Self) -> Self {
        let mask = Self::gather(self.token(), |lane| {
            u64::from(lanes >> lane & 1).wrapping_neg()
        });
        mask.select(&[other], &[self])[0]
    }
}

impl Quad for Ymm<Adx> {
    /// AVX2 can only choose halves of words by a vector.
    #[inline(always)]
    fn permute(self, sources: Self) -> Self {
        // A shift would do for this shuffle, but the optimiser makes that a multiplication.
        let twice = proven!(_mm256_shuffle_epi32::<0b10_10_00_00>((sources << 1).0));
        let halves = Self(twice, self.1) | Self::splat(self.1, 1 << 32);
        let permuted = proven!(_mm256_permutevar8x32_epi32(self.0, halves.0));
        Self(permuted, self.1)
    }
}

macro_rules! quad_with_avx512 {
    ($($token:ident),*) => {$(
        impl Quad for Ymm<$token> {
            #[inline(always)]
            fn permute(self, sources: Self) -> Self {
                Self(proven!(_mm256_permutexvar_epi64(sources.0, self.0)), self.1)
            }
        }
    )*};
}
quad_with_avx512!(Avx512, Ifma);
