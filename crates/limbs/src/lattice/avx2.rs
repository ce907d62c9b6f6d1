//! The kernels that the compiler cannot vectorise by itself.

use core::arch::x86_64::*;
use core::mem::swap;

use super::keccak::{self, Lane, State};
use super::ntt::Factors;
use super::{dsa, kem};
use crate::cpu::{Adx, Avx512};

/// Runs a block of intrinsics, and of this file's `unsafe` functions, under a token.
macro_rules! with_avx2 {
    ($token:expr, $body:block) => {
        $token.run(
            #[inline(always)]
            // SAFETY: the token proves that the CPU has AVX2, which is all that these calls ask.
            move || unsafe { $body },
        )
    };
}

/// The integers, for which any bits are valid.
trait Integer {}
impl Integer for u8 {}
impl Integer for i16 {}
impl Integer for i32 {}

/// A register, for which any bits are valid.
trait Vector {}
impl Vector for __m128i {}
impl Vector for __m256i {}

#[inline(always)]
fn load<V: Vector, T: Integer>(from: &[T], at: usize) -> V {
    let from = &from[at..at + size_of::<V>() / size_of::<T>()];
    // SAFETY: the slice has the size of the vector.
    unsafe { from.as_ptr().cast::<V>().read_unaligned() }
}

#[inline(always)]
fn store<V: Vector, T: Integer>(to: &mut [T], at: usize, vector: V) {
    let to = &mut to[at..at + size_of::<V>() / size_of::<T>()];
    // SAFETY: the slice has the size of the vector.
    unsafe { to.as_mut_ptr().cast::<V>().write_unaligned(vector) }
}

/// A lane of four states. One exists only under a token.
#[derive(Clone, Copy)]
struct Four(__m256i);

impl Lane for Four {
    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        // SAFETY: `self` proves that the CPU has AVX2.
        Self(unsafe { _mm256_xor_si256(self.0, other.0) })
    }

    #[inline(always)]
    fn xor_word(self, word: u64) -> Self {
        // SAFETY: as above.
        self.xor(Self(unsafe { _mm256_set1_epi64x(word as i64) }))
    }

    #[inline(always)]
    fn and_not(self, other: Self) -> Self {
        // SAFETY: as above.
        Self(unsafe { _mm256_andnot_si256(self.0, other.0) })
    }

    #[inline(always)]
    fn rotate(self, left: u32) -> Self {
        // SAFETY: as above.
        Self(unsafe {
            let up = _mm256_sllv_epi64(self.0, _mm256_set1_epi64x(left.into()));
            let down = _mm256_srlv_epi64(self.0, _mm256_set1_epi64x((64 - left).into()));
            _mm256_or_si256(up, down)
        })
    }
}

pub(super) fn permute(adx: Adx, states: &mut [State; 4]) {
    with_avx2!(adx, { permute_four(states) });
}

/// The compiler turns the same source into rotations and ternary logic on 32 registers.
pub(super) fn permute_with_avx512(avx512: Avx512, states: &mut [State; 4]) {
    with_avx2!(avx512, { permute_four(states) });
}

/// # Safety
/// The CPU has AVX2.
#[inline(always)]
unsafe fn permute_four(states: &mut [State; 4]) {
    // SAFETY: the caller's promise.
    unsafe {
        let mut lanes = [Four(_mm256_setzero_si256()); 28];
        for (i, four) in lanes.as_chunks_mut().0.iter_mut().enumerate() {
            *four = transpose([0, 1, 2, 3].map(|state| Four(load(&*states[state], 32 * i))));
        }
        let state = lanes.first_chunk_mut().expect("25 of 28");
        *state = keccak::rounds(*state);
        for (i, &four) in lanes.as_chunks().0.iter().enumerate() {
            for (state, Four(words)) in states.iter_mut().zip(transpose(four)) {
                store(&mut state.0, 32 * i, words);
            }
        }
    }
}

#[inline(always)]
fn transpose([Four(a), Four(b), Four(c), Four(d)]: [Four; 4]) -> [Four; 4] {
    // SAFETY: the arguments prove that the CPU has AVX2.
    unsafe {
        let (ab_even, ab_odd) = (_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));
        let (cd_even, cd_odd) = (_mm256_unpacklo_epi64(c, d), _mm256_unpackhi_epi64(c, d));
        [
            Four(_mm256_permute2x128_si256::<0x20>(ab_even, cd_even)),
            Four(_mm256_permute2x128_si256::<0x20>(ab_odd, cd_odd)),
            Four(_mm256_permute2x128_si256::<0x31>(ab_even, cd_even)),
            Four(_mm256_permute2x128_si256::<0x31>(ab_odd, cd_odd)),
        ]
    }
}

const EVENS_FIRST: [u8; 16] = [0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15];

pub(super) fn kem_transform_back(adx: Adx, poly: &mut kem::Poly) {
    with_avx2!(adx, {
        let evens_first = _mm256_broadcastsi128_si256(load(&EVENS_FIRST, 0));
        let [one, ones_companion] = [
            _mm256_set1_epi16(kem::ONE[0]),
            _mm256_set1_epi16(kem::ONE[1]),
        ];
        let mut spare = poly.clone();
        let (mut from, mut to) = (&mut spare.0, &mut poly.0);
        for (layer, Factors([roots, companions])) in kem::INVERSE_ROOTS.iter().enumerate().rev() {
            for i in 0..8 {
                let first = _mm256_shuffle_epi8(load(from, 32 * i), evens_first);
                let second = _mm256_shuffle_epi8(load(from, 32 * i + 16), evens_first);
                let a = _mm256_permute4x64_epi64::<0xd8>(_mm256_unpacklo_epi64(first, second));
                let b = _mm256_permute4x64_epi64::<0xd8>(_mm256_unpackhi_epi64(first, second));
                let (mut sum, difference) = (_mm256_add_epi16(a, b), _mm256_sub_epi16(a, b));
                if kem::reduces_sums(layer) {
                    sum = kem_times(sum, one, ones_companion);
                }
                let product = kem_times(difference, load(roots, 16 * i), load(companions, 16 * i));
                store(to, 16 * i, sum);
                store(to, 16 * i + 128, product);
            }
            swap(&mut from, &mut to);
        }
    });
}

#[target_feature(enable = "avx2")]
#[inline]
fn kem_times(x: __m256i, value: __m256i, companion: __m256i) -> __m256i {
    let excess = _mm256_mulhi_epi16(_mm256_mullo_epi16(x, companion), _mm256_set1_epi16(kem::Q));
    _mm256_sub_epi16(_mm256_mulhi_epi16(x, value), excess)
}

pub(super) fn kem_dot(
    adx: Adx,
    left: &[kem::Poly],
    right: &[kem::Multiplier],
    out: &mut kem::Poly,
) {
    with_avx2!(adx, {
        let evens_first = _mm256_broadcastsi128_si256(load(&EVENS_FIRST, 0));
        for i in 0..16 {
            let [mut even, mut odd] = [_mm256_setzero_si256(); 2];
            for (a, kem::Multiplier([straight, crossed])) in left.iter().zip(right) {
                let a = load(&a.0, 16 * i);
                even = _mm256_add_epi32(even, _mm256_madd_epi16(a, load(&straight.0, 16 * i)));
                odd = _mm256_add_epi32(odd, _mm256_madd_epi16(a, load(&crossed.0, 16 * i)));
            }
            let low = _mm256_blend_epi16::<0xaa>(even, _mm256_slli_epi32::<16>(odd));
            let high = _mm256_blend_epi16::<0xaa>(_mm256_srli_epi32::<16>(even), odd);
            let quotient = _mm256_mullo_epi16(low, _mm256_set1_epi16(kem::Q_INVERSE));
            let excess = _mm256_mulhi_epi16(quotient, _mm256_set1_epi16(kem::Q));
            let sums = _mm256_shuffle_epi8(_mm256_sub_epi16(high, excess), evens_first);
            let sums = _mm256_permute4x64_epi64::<0xd8>(sums);
            store(&mut out.0, 8 * i, _mm256_castsi256_si128(sums));
            store(&mut out.0, 8 * i + 128, _mm256_extracti128_si256::<1>(sums));
        }
    });
}

pub(super) fn dsa_dot(adx: Adx, left: &[dsa::Poly], right: &[dsa::Poly], out: &mut dsa::Poly) {
    with_avx2!(adx, {
        let (q, q_inverse) = (_mm256_set1_epi32(dsa::Q), _mm256_set1_epi32(dsa::Q_INVERSE));
        for i in 0..16 {
            // The even and the odd coefficients of two vectors.
            let mut sums = [[_mm256_setzero_si256(); 2]; 2];
            for (a, b) in left.iter().zip(right) {
                for (j, [even, odd]) in sums.iter_mut().enumerate() {
                    let (a, b) = (load(&a.0, 16 * i + 8 * j), load(&b.0, 16 * i + 8 * j));
                    *even = _mm256_add_epi64(*even, _mm256_mul_epi32(a, b));
                    let (a, b) = (_mm256_srli_epi64::<32>(a), _mm256_srli_epi64::<32>(b));
                    *odd = _mm256_add_epi64(*odd, _mm256_mul_epi32(a, b));
                }
            }
            for (j, mut pair) in sums.into_iter().enumerate() {
                for sum in &mut pair {
                    let quotient = _mm256_mul_epi32(*sum, q_inverse);
                    *sum = _mm256_sub_epi32(*sum, _mm256_mul_epi32(quotient, q));
                }
                let highs = _mm256_blend_epi32::<0xaa>(_mm256_srli_epi64::<32>(pair[0]), pair[1]);
                store(&mut out.0, 16 * i + 8 * j, highs);
            }
        }
    });
}

/// Spreads the 24 bytes at `at` by a `pattern` in which the upper half counts from their ninth.
#[target_feature(enable = "avx2")]
#[inline]
fn spread(block: &[u8; 168], at: usize, pattern: &[u8; 32]) -> __m256i {
    let halves = _mm256_set_m128i(load(block, at + 8), load(block, at));
    _mm256_shuffle_epi8(halves, load(pattern, 0))
}

/// For each set of eight 16-bit lanes, the shuffle that moves them to the front, and their number.
static GATHER: ([[u8; 16]; 256], [u8; 256]) = {
    let (mut shuffles, mut counts, mut at) = ([[0; 16]; 256], [0; 256], 0);
    while at < 256 * 8 {
        let (set, lane) = (at / 8, at as u8 % 8);
        if set >> lane & 1 == 1 {
            let to = 2 * counts[set] as usize;
            (shuffles[set][to], shuffles[set][to + 1]) = (2 * lane, 2 * lane + 1);
            counts[set] += 1;
        }
        at += 1;
    }
    (shuffles, counts)
};

pub(super) fn kem_accept_vartime(adx: Adx, block: &[u8; 168], accepted: &mut [i16; 112]) -> usize {
    const PAIRS: [u8; 32] = [
        0, 1, 1, 2, 3, 4, 4, 5, 6, 7, 7, 8, 9, 10, 10, 11, //
        4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11, 12, 13, 14, 14, 15,
    ];
    with_avx2!(adx, {
        let mut count = 0;
        for i in 0..7 {
            let pairs = spread(block, 24 * i, &PAIRS);
            let aligned = _mm256_blend_epi16::<0xaa>(pairs, _mm256_srli_epi16::<4>(pairs));
            let values = _mm256_and_si256(aligned, _mm256_set1_epi16(0xfff));
            let below = _mm256_cmpgt_epi16(_mm256_set1_epi16(kem::Q), values);
            let sets = _mm256_movemask_epi8(_mm256_packs_epi16(below, below)).to_le_bytes();
            for (half, set) in [
                (_mm256_castsi256_si128(values), usize::from(sets[0])),
                (_mm256_extracti128_si256::<1>(values), usize::from(sets[2])),
            ] {
                let gathered = _mm_shuffle_epi8(half, load(&GATHER.0[set], 0));
                store(accepted, count, gathered);
                count += usize::from(GATHER.1[set]);
            }
        }
        count
    })
}

/// Writes every candidate, and says whether all are below q, as they are in 19 blocks of 20.
pub(super) fn dsa_accept_all(adx: Adx, block: &[u8; 168], accepted: &mut [i32; 56]) -> bool {
    const TRIPLES: [u8; 32] = [
        0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11, //
        4, 5, 6, 6, 7, 8, 9, 9, 10, 11, 12, 12, 13, 14, 15, 15,
    ];
    with_avx2!(adx, {
        let mut largest = _mm256_setzero_si256();
        for i in 0..7 {
            let triples = spread(block, 24 * i, &TRIPLES);
            let values = _mm256_and_si256(triples, _mm256_set1_epi32(0x7f_ffff));
            largest = _mm256_max_epi32(largest, values);
            store(accepted, 8 * i, values);
        }
        _mm256_movemask_epi8(_mm256_cmpgt_epi32(_mm256_set1_epi32(dsa::Q), largest)) == -1
    })
}
