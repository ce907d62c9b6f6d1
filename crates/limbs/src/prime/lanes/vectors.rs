//! The few vector instructions that the lane kernels need, for AVX-512F and AVX-512 IFMA.

use core::arch::asm;
use core::arch::x86_64::*;

use super::LaneWords;
use crate::cpu::{Avx512, Ifma};

pub(super) type Vector = __m512i;

macro_rules! methods {
    ($($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty),*) -> $output:ty = $body:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        fn $name(self, $($argument: $type),*) -> $output {
            // SAFETY: `self` proves that the CPU has the instructions, and any 64 bytes are a vector.
            unsafe { $body }
        }
    )*};
}

/// A CPU token, as a source of vectors of eight words.
///
/// # Safety
/// A value of the type proves that the CPU has AVX-512F.
pub(super) unsafe trait Vectors: Copy {
    /// The width of a limb.
    const BITS: usize;

    fn enable<T>(self, work: impl FnOnce() -> T) -> T;
    /// `sum` plus the part of a product of limbs that belongs in their own column.
    fn add_low(self, sum: Vector, a: Vector, b: Vector) -> Vector;
    /// `sum` plus the part of that product that belongs in the next column.
    fn add_high(self, sum: Vector, a: Vector, b: Vector) -> Vector;

    methods! {
        load(words: &LaneWords) -> Vector = core::mem::transmute::<LaneWords, Vector>(*words);
        unload(a: Vector) -> LaneWords = core::mem::transmute::<Vector, LaneWords>(a);
        splat(word: u64) -> Vector = _mm512_set1_epi64(word as i64);
        add(a: Vector, b: Vector) -> Vector = _mm512_add_epi64(a, b);
        sub(a: Vector, b: Vector) -> Vector = _mm512_sub_epi64(a, b);
        and(a: Vector, b: Vector) -> Vector = _mm512_and_si512(a, b);
        xor(a: Vector, b: Vector) -> Vector = _mm512_xor_si512(a, b);
        shift_left(a: Vector, count: usize) -> Vector = _mm512_sll_epi64(a, _mm_cvtsi64_si128(count as i64));
        shift_right(a: Vector, count: usize) -> Vector = _mm512_srl_epi64(a, _mm_cvtsi64_si128(count as i64));
        /// The same vector, about which the optimiser knows nothing.
        opaque(a: Vector) -> Vector = opaque(a);
    }
}

// SAFETY: that is what the token proves.
unsafe impl Vectors for Avx512 {
    /// A 32-bit multiplier gives a whole product, and a column has room for all of them.
    const BITS: usize = 29;

    #[inline(always)]
    fn enable<T>(self, work: impl FnOnce() -> T) -> T {
        self.run(work)
    }

    methods! {
        add_low(sum: Vector, a: Vector, b: Vector) -> Vector = _mm512_add_epi64(sum, multiply(a, b));
    }

    #[inline(always)]
    fn add_high(self, sum: Vector, _: Vector, _: Vector) -> Vector {
        sum
    }
}

// SAFETY: IFMA's token includes AVX-512F.
unsafe impl Vectors for Ifma {
    const BITS: usize = 52;

    #[inline(always)]
    fn enable<T>(self, work: impl FnOnce() -> T) -> T {
        self.run(work)
    }

    methods! {
        add_low(sum: Vector, a: Vector, b: Vector) -> Vector = _mm512_madd52lo_epu64(sum, a, b);
        add_high(sum: Vector, a: Vector, b: Vector) -> Vector = _mm512_madd52hi_epu64(sum, a, b);
    }
}

#[inline]
#[target_feature(enable = "avx512f")]
fn opaque(mut a: Vector) -> Vector {
    // SAFETY: the template is a comment, so it executes nothing.
    unsafe { asm!("/* {0} */", inout(zmm_reg) a, options(pure, nomem, nostack, preserves_flags)) };
    a
}

/// The compiler sometimes widens the intrinsic for this to a slow 64-bit multiplication.
#[inline]
#[target_feature(enable = "avx512f")]
fn multiply(a: Vector, b: Vector) -> Vector {
    let product;
    // SAFETY: one AVX-512F instruction on registers alone.
    unsafe {
        asm!(
            "vpmuludq {}, {}, {}",
            lateout(zmm_reg) product,
            in(zmm_reg) a,
            in(zmm_reg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    product
}
