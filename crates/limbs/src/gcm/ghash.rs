//! GHASH, as POLYVAL on reversed blocks (RFC 8452, appendix A), whose products need no shift.

use core::arch::x86_64::*;

use super::{CHUNK, Chunk, VECTOR, ZERO, pin, reverse};

const BLOCKS: usize = 16;
/// x¹²⁷ + x¹²⁶ + x¹²¹, the middle of the field's polynomial, over x⁶⁴.
const MIDDLE_TERMS: i64 = 0xc2 << 56;

pub(super) struct Powers {
    /// H¹⁶ down to H, and zeros to fill the last vector of a short chunk.
    near: [__m128i; BLOCKS + 3],
    /// H³², H²⁸, H²⁴ and H²⁰.
    far: [__m128i; 4],
}

impl Powers {
    pub(super) const BLANK: Self = Self {
        near: [ZERO; _],
        far: [ZERO; _],
    };

    /// `hash_key` has H in each block.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vl,vpclmulqdq")]
    pub(super) fn set(&mut self, hash_key: __m512i) {
        let first = times_x(reverse(hash_key));
        let second = multiply(first, first);
        let low_two = _mm512_mask_blend_epi64(0xcc, second, first);
        let mut vectors = [_mm512_mask_blend_epi64(0xf0, multiply(low_two, second), low_two); 4];
        let highest = |vector| _mm512_shuffle_i32x4::<0>(vector, vector);
        vectors[2] = multiply(vectors[3], highest(vectors[3]));
        vectors[1] = multiply(vectors[3], highest(vectors[2]));
        vectors[0] = multiply(vectors[2], highest(vectors[2]));
        let tops = |a, b| _mm512_shuffle_i32x4::<0>(a, b);
        let every_fourth = _mm512_shuffle_i32x4::<0x88>(
            tops(vectors[0], vectors[1]),
            tops(vectors[2], vectors[3]),
        );
        let far = (&mut self.far, multiply(every_fourth, highest(vectors[0])));
        let near = self.near.as_chunks_mut::<4>().0.iter_mut().zip(vectors);
        for (four, vector) in near.chain([far]) {
            // SAFETY: four blocks are one vector.
            unsafe { _mm512_storeu_si512(four.as_mut_ptr().cast(), vector) };
        }
    }

    /// Adds a vector of a pair of chunks that another pair follows. Each lane keeps its own hash
    /// until then, as adding them up would lengthen the chain from one pair to the next.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vl,vpclmulqdq")]
    pub(super) fn add_in_lanes(
        &self,
        sum: &mut Products,
        hash: __m512i,
        pair: &[__m512i],
        vector: usize,
    ) {
        let (blocks, power) = match vector {
            0 => (with_hash(hash, pair[0]), self.far[0]),
            1..4 => (reverse(pair[vector]), self.far[vector]),
            _ => (reverse(pair[vector]), self.near[4 * (vector - 4)]),
        };
        sum.add(blocks, _mm512_broadcast_i32x4(power));
        for part in [&mut sum.low, &mut sum.middle, &mut sum.high] {
            pin(part);
        }
    }

    /// Takes the last pair. The result is in the first lane.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vl,vpclmulqdq")]
    pub(super) fn absorb_pair(&self, hash: __m512i, [first, second]: [Chunk; 2]) -> __m512i {
        self.absorb(self.absorb(hash, CHUNK, first), CHUNK, second)
    }

    /// Takes the first `len` bytes of `chunk`, at least one. The rest must be zeros. The result is
    /// in the first lane.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vl,vpclmulqdq")]
    pub(super) fn absorb(&self, hash: __m512i, len: usize, chunk: Chunk) -> __m512i {
        let start = BLOCKS - len.div_ceil(16);
        let mut sum = Products::of(with_hash(hash, chunk[0]), self.four_from(start));
        unroll!(i in [1 2 3] {
            if len > i * VECTOR {
                sum.add(reverse(chunk[i]), self.four_from(start + 4 * i));
            }
        });
        _mm512_zextsi128_si512(add_blocks(sum.reduce()))
    }

    /// Takes the block of lengths, which is reversed already. The result is in the first block.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vl,vpclmulqdq")]
    pub(super) fn finish(&self, hash: __m512i, bits: __m128i) -> __m512i {
        let last = _mm512_xor_si512(hash, _mm512_zextsi128_si512(bits));
        reverse(multiply(last, self.four_from(BLOCKS - 1)))
    }

    #[inline]
    #[target_feature(enable = "avx512bw")]
    fn four_from(&self, start: usize) -> __m512i {
        // SAFETY: four blocks are one vector.
        unsafe { _mm512_loadu_si512(self.near[start..][..4].as_ptr().cast()) }
    }
}

/// In each block, a sum of products by Karatsuba's method.
pub(super) struct Products {
    low: __m512i,
    /// Still with `low` and `high` in it.
    middle: __m512i,
    high: __m512i,
}

impl Products {
    #[inline]
    #[target_feature(enable = "avx512bw")]
    pub(super) fn zero() -> Self {
        let [low, middle, high] = [_mm512_setzero_si512(); 3];
        Self { low, middle, high }
    }

    #[inline]
    #[target_feature(enable = "avx512bw,vpclmulqdq")]
    fn of(a: __m512i, b: __m512i) -> Self {
        let folded = |x| _mm512_xor_si512(x, swap_halves(x));
        Self {
            low: _mm512_clmulepi64_epi128::<0x00>(a, b),
            middle: _mm512_clmulepi64_epi128::<0x00>(folded(a), folded(b)),
            high: _mm512_clmulepi64_epi128::<0x11>(a, b),
        }
    }

    #[inline]
    #[target_feature(enable = "avx512bw,vpclmulqdq")]
    fn add(&mut self, a: __m512i, b: __m512i) {
        let more = Self::of(a, b);
        self.low = _mm512_xor_si512(self.low, more.low);
        self.middle = _mm512_xor_si512(self.middle, more.middle);
        self.high = _mm512_xor_si512(self.high, more.high);
    }

    /// Divides by x¹²⁸ in two of Montgomery's steps.
    #[inline]
    #[target_feature(enable = "avx512bw,vpclmulqdq")]
    pub(super) fn reduce(self) -> __m512i {
        let step = |lower, upper| {
            let multiple = _mm512_clmulepi64_epi128::<0>(lower, _mm512_set1_epi64(MIDDLE_TERMS));
            xor3(upper, swap_halves(lower), multiple)
        };
        let middle = xor3(self.middle, self.low, self.high);
        step(step(self.low, middle), self.high)
    }
}

#[inline]
#[target_feature(enable = "avx512bw,vpclmulqdq")]
fn multiply(a: __m512i, b: __m512i) -> __m512i {
    Products::of(a, b).reduce()
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn times_x(a: __m512i) -> __m512i {
    // Each half's top bit, as a mask in the other half.
    let carries = _mm512_srai_epi64::<63>(swap_halves(a));
    let overflow = _mm512_unpacklo_epi64(carries, carries);
    xor3(
        _mm512_slli_epi64::<1>(a),
        _mm512_srli_epi64::<63>(carries),
        _mm512_and_si512(
            overflow,
            _mm512_set4_epi64(MIDDLE_TERMS, 0, MIDDLE_TERMS, 0),
        ),
    )
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn with_hash(hash: __m512i, blocks: __m512i) -> __m512i {
    _mm512_xor_si512(reverse(blocks), hash)
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn add_blocks(vector: __m512i) -> __m128i {
    let upper = _mm512_extracti64x4_epi64::<1>(vector);
    let two = _mm256_xor_si256(_mm512_castsi512_si256(vector), upper);
    _mm_xor_si128(
        _mm256_castsi256_si128(two),
        _mm256_extracti128_si256::<1>(two),
    )
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn swap_halves(a: __m512i) -> __m512i {
    _mm512_shuffle_epi32::<0x4e>(a)
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn xor3(a: __m512i, b: __m512i, c: __m512i) -> __m512i {
    _mm512_ternarylogic_epi64::<0x96>(a, b, c)
}
