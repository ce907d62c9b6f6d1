//! AES-128 and AES-256 (FIPS 197) in counter mode.

use core::arch::x86_64::*;

use super::{Nonce, ZERO, load, pin, reverse};

pub(super) struct RoundKeys {
    keys: [__m128i; 15],
    is_long: bool,
}

impl RoundKeys {
    pub(super) const BLANK: Self = Self {
        keys: [ZERO; 15],
        is_long: false,
    };

    /// Section 5.2, four words at a time.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vl,vaes")]
    pub(super) fn expand(&mut self, key: &[u8]) {
        assert!(matches!(key.len(), 16 | 32), "not a length of AES's keys");
        self.is_long = key.len() == 32;
        let [given, ..] = load(key);
        self.keys[0] = _mm512_castsi512_si128(given);
        self.keys[1] = _mm512_extracti32x4_epi32::<1>(given);
        let (stride, count) = if self.is_long { (2, 15) } else { (1, 11) };
        let mut constants = [1, 2, 4, 8, 16, 32, 64, 128, 0x1b, 0x36].into_iter();
        for i in stride..count {
            let (pick, constant) = match i % stride {
                0 => (0x0c0f_0e0d, constants.next().unwrap_or(0)),
                _ => (0x0f0e_0d0c, 0),
            };
            // With four equal columns ShiftRows does nothing, so a last round is SubWord.
            let last_word = _mm_shuffle_epi8(self.keys[i - 1], _mm_set1_epi32(pick));
            let substituted = _mm_aesenclast_si128(last_word, _mm_set1_epi32(constant));
            let earlier = self.keys[i - stride];
            let pairs = _mm_xor_si128(earlier, _mm_slli_si128::<4>(earlier));
            let running = _mm_xor_si128(pairs, _mm_slli_si128::<8>(pairs));
            self.keys[i] = _mm_xor_si128(running, substituted);
        }
    }

    #[inline]
    #[target_feature(enable = "avx512bw,avx512vl,vaes")]
    pub(super) fn encrypt<const N: usize>(&self, vectors: &mut [__m512i; N]) {
        self.encrypt_between(vectors, |_| {});
    }

    /// Calls `after` with the number of each round from 1 to 9.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vl,vaes")]
    pub(super) fn encrypt_between<const N: usize>(
        &self,
        vectors: &mut [__m512i; N],
        mut after: impl FnMut(usize),
    ) {
        let key = |round: usize| _mm512_broadcast_i32x4(self.keys[round]);
        for vector in &mut *vectors {
            *vector = _mm512_xor_si512(*vector, key(0));
        }
        let mut mix = |round: usize| {
            for vector in &mut *vectors {
                *vector = _mm512_aesenc_epi128(*vector, key(round));
                pin(vector);
            }
        };
        unroll!(round in [1 2 3 4 5 6 7 8 9] {
            mix(round);
            after(round);
        });
        if self.is_long {
            unroll!(round in [10 11 12 13] { mix(round) });
        }
        let last = key(if self.is_long { 14 } else { 10 });
        for vector in &mut *vectors {
            *vector = _mm512_aesenclast_epi128(*vector, last);
        }
    }
}

/// The next four counter blocks, each reversed so that its count is a word of the vector.
pub(super) struct Counter(__m512i);

impl Counter {
    /// The counter of the text, and the block before its first, which masks the tag.
    #[inline]
    #[target_feature(enable = "avx512bw")]
    pub(super) fn start(nonce: &Nonce) -> (Self, __m512i) {
        let [nonce, ..] = load(nonce);
        let nonce = reverse(_mm512_shuffle_i32x4::<0>(nonce, nonce));
        let first = _mm512_add_epi32(nonce, _mm512_set_epi64(0, 4, 0, 3, 0, 2, 0, 1));
        (Self(advance(first, 1)), reverse(first))
    }

    #[inline]
    #[target_feature(enable = "avx512bw")]
    pub(super) fn next<const N: usize>(&mut self) -> [__m512i; N] {
        let mut blocks = [self.0; N];
        for vector in &mut blocks {
            *vector = reverse(self.0);
            self.0 = advance(self.0, 4);
        }
        blocks
    }
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn advance(counters: __m512i, by: i32) -> __m512i {
    _mm512_add_epi32(counters, _mm512_set4_epi32(0, 0, 0, by))
}
