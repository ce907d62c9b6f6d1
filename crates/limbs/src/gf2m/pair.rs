//! Two words, and the carry-less product of one word by another.

#[cfg(target_arch = "x86_64")]
pub(super) use x86::Xmm;

use crate::modulus::Words;

/// A polynomial of two words.
pub(super) trait Pair: Copy {
    /// The proof that the CPU can run these methods.
    type Token: Copy;
    /// Whether [`Self::mul`] is one instruction.
    const MULTIPLIES_FAST: bool;

    fn new(token: Self::Token, words: [u64; 2]) -> Self;
    fn words(self) -> [u64; 2];
    /// Calls `kernel`, compiled for this back end.
    fn run<T>(token: Self::Token, kernel: impl FnOnce() -> T) -> T;
    fn xor(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    /// The high word of `self`, then the low word of `next`.
    fn straddle(self, next: Self) -> Self;
    /// Each word times x^`bits`, for `bits` from 1 to 63: the low words, and the high ones.
    fn shifted(self, bits: u32) -> (Self, Self);
    /// Word `i % 2` of `self` times word `j % 2` of `other`.
    fn mul(self, i: usize, other: Self, j: usize) -> Self;

    /// The square of word `i % 2`.
    #[inline(always)]
    fn square(self, i: usize) -> Self {
        self.mul(i, self, i)
    }
}

#[inline(always)]
pub(super) fn pack<P: Pair, const H: usize>(token: P::Token, words: &Words) -> [P; H] {
    let word = |i: usize| words.get(i).copied().unwrap_or(0);
    core::array::from_fn(|i| P::new(token, [word(2 * i), word(2 * i + 1)]))
}

impl Pair for [u64; 2] {
    type Token = ();
    const MULTIPLIES_FAST: bool = false;

    #[inline(always)]
    fn new((): (), words: [u64; 2]) -> Self {
        words
    }

    #[inline(always)]
    fn words(self) -> [u64; 2] {
        self
    }

    #[inline(always)]
    fn run<T>((): (), kernel: impl FnOnce() -> T) -> T {
        kernel()
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        [self[0] ^ other[0], self[1] ^ other[1]]
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        [self[0] & other[0], self[1] & other[1]]
    }

    #[inline(always)]
    fn straddle(self, next: Self) -> Self {
        [self[1], next[0]]
    }

    #[inline(always)]
    fn shifted(self, bits: u32) -> (Self, Self) {
        let [a, b] = self;
        ([a << bits, b << bits], [a >> (64 - bits), b >> (64 - bits)])
    }

    #[inline(always)]
    fn mul(self, i: usize, other: Self, j: usize) -> Self {
        let product = carryless_product(self[i % 2], other[j % 2]);
        [product as u64, (product >> 64) as u64]
    }

    #[inline(always)]
    fn square(self, i: usize) -> Self {
        [
            spread(self[i % 2] as u32),
            spread((self[i % 2] >> 32) as u32),
        ]
    }
}

/// Integer products of every fifth bit. At most 13 ones meet in a column, so their carries die out
/// in the four bits above it.
#[inline(never)]
fn carryless_product(a: u64, b: u64) -> u128 {
    const EVERY_FIFTH: u128 = 0x2108_4210_8421_0842_1084_2108_4210_8421;
    let class = |offset: usize| EVERY_FIFTH << offset;
    let part = |word: u64, offset: usize| u128::from(word & class(offset) as u64);
    let mut product = 0;
    for column in 0..5 {
        let mut sum = 0;
        for i in 0..5 {
            sum ^= part(a, i).wrapping_mul(part(b, (5 + column - i) % 5));
        }
        product |= sum & class(column);
    }
    product
}

/// Puts a zero after each bit, which squares a polynomial.
#[inline(never)]
fn spread(half: u32) -> u64 {
    let mut word = u64::from(half);
    for shift in [16, 8, 4, 2, 1] {
        word = (word | word << shift) & (u64::MAX / ((1 << shift) + 1));
    }
    word
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use core::arch::x86_64::*;
    use core::mem::transmute;

    use super::Pair;
    use crate::cpu::Adx;

    /// A pair for PCLMULQDQ. Only [`Pair::new`] makes one, so it stands for the token.
    #[derive(Clone, Copy)]
    pub(in crate::gf2m) struct Xmm(__m128i);

    impl Pair for Xmm {
        type Token = Adx;
        const MULTIPLIES_FAST: bool = true;

        #[inline(always)]
        fn new(_: Adx, words: [u64; 2]) -> Self {
            // SAFETY: the sizes are equal, and any bits are valid in both types.
            Self(unsafe { transmute::<[u64; 2], __m128i>(words) })
        }

        #[inline(always)]
        fn words(self) -> [u64; 2] {
            // SAFETY: as in `new`.
            unsafe { transmute(self.0) }
        }

        #[inline(always)]
        fn run<T>(token: Adx, kernel: impl FnOnce() -> T) -> T {
            token.run(kernel)
        }

        #[inline(always)]
        fn xor(self, other: Self) -> Self {
            // SAFETY: every x86-64 has SSE2.
            Self(unsafe { _mm_xor_si128(self.0, other.0) })
        }

        #[inline(always)]
        fn and(self, other: Self) -> Self {
            // SAFETY: every x86-64 has SSE2.
            Self(unsafe { _mm_and_si128(self.0, other.0) })
        }

        #[inline(always)]
        fn straddle(self, next: Self) -> Self {
            // SAFETY: `self` proves AVX2, which includes SSSE3.
            Self(unsafe { _mm_alignr_epi8::<8>(next.0, self.0) })
        }

        #[inline(always)]
        fn shifted(self, bits: u32) -> (Self, Self) {
            // SAFETY: every x86-64 has SSE2.
            unsafe {
                let low = _mm_sll_epi64(self.0, _mm_cvtsi32_si128(bits as i32));
                let high = _mm_srl_epi64(self.0, _mm_cvtsi32_si128(64 - bits as i32));
                (Self(low), Self(high))
            }
        }

        #[inline(always)]
        fn mul(self, i: usize, other: Self, j: usize) -> Self {
            // SAFETY: `self` proves PCLMULQDQ.
            Self(unsafe {
                match (i % 2, j % 2) {
                    (0, 0) => _mm_clmulepi64_si128::<0x00>(self.0, other.0),
                    (1, 0) => _mm_clmulepi64_si128::<0x01>(self.0, other.0),
                    (0, _) => _mm_clmulepi64_si128::<0x10>(self.0, other.0),
                    _ => _mm_clmulepi64_si128::<0x11>(self.0, other.0),
                }
            })
        }
    }
}
