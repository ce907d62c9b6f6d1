//! Montgomery products with AVX-512 IFMA, in `V` vectors of 52-bit limbs and `L` lanes.

use core::arch::x86_64::*;

use super::Moduli;
use super::lanes::*;
use crate::cpu::align_frame;

pub(super) const LIMB_BITS: usize = 52;
const LIMB_MASK: u64 = (1 << LIMB_BITS) - 1;

/// `a = a * b / R`.
#[target_feature(enable = "avx512f,avx512dq,avx512ifma")]
pub(super) fn multiply<const L: usize, const V: usize>(moduli: &Moduli, a: &mut [u64], b: &[u64]) {
    align_frame();
    let (a, b) = (vectors_mut::<V>(a), vectors::<V>(b));
    let mut state = Accumulator::<L, V>::new(moduli);
    for (run, rows) in runs::<L, V>(moduli) {
        for vector in &b[..rows] {
            state.add_row(|v| &a[v], 0, repeat::<L>(vector, run));
        }
    }
    state.finish(a);
}

/// `a = a * a / R`, `times` over.
///
/// A limb meets its own vector once and twice the vectors after it, and skips those before. Limbs
/// must stay within 52 bits, so doubling moves each top bit to the next limb.
#[target_feature(enable = "avx512f,avx512dq,avx512ifma")]
pub(super) fn square<const L: usize, const V: usize>(moduli: &Moduli, a: &mut [u64], times: usize) {
    align_frame();
    let zero = _mm512_setzero_si512();
    let a = vectors_mut::<V>(a);
    // Each vector as it is, doubled, and doubled with the top bits of the one before.
    let mut forms = Forms([[[0; 8]; 3]; V]);
    for _ in 0..times {
        let mut top_bits = zero;
        each_vector!(v, {
            let plain = load(&a[v]);
            let doubled = low_bits(_mm512_add_epi64(plain, plain));
            forms.0[v] = [
                a[v],
                store(doubled),
                store(_mm512_or_si512(doubled, top_bits)),
            ];
            top_bits = _mm512_srli_epi64::<51>(plain);
        });
        // The top bits of the last vector belong to the first, where they weigh one limb each.
        let wrapped = _mm512_sub_epi64(zero, next_run::<L>(top_bits));
        let mut state = Accumulator::<L, V>::new(moduli);
        for (run, rows) in runs::<L, V>(moduli) {
            each_row!(own < rows, {
                let limb = repeat::<L>(&a[own], run);
                if L < 8 && own < V - 1 {
                    state.wrapped = _mm512_and_si512(wrapped, limb);
                }
                state.add_row(|v| &forms.0[v][v.wrapping_sub(own).min(2)], own, limb);
            });
        }
        state.finish(a);
    }
}

/// A product in the making, divided by 2^52 after each row. Limbs are left to grow past 52 bits.
struct Accumulator<'a, const L: usize, const V: usize> {
    modulus: &'a [[u64; 8]; V],
    factor: __m512i,
    sums: [__m512i; V],
    /// An extra term of the next row, for the first vector but not for the lowest limb.
    wrapped: __m512i,
}

impl<'a, const L: usize, const V: usize> Accumulator<'a, L, V> {
    #[inline]
    #[target_feature(enable = "avx512f")]
    fn new(moduli: &'a Moduli) -> Self {
        Self {
            modulus: vectors(&moduli.element),
            factor: load(&moduli.factors),
            sums: [_mm512_setzero_si512(); V],
            wrapped: _mm512_setzero_si512(),
        }
    }

    /// Adds `limb` times the vectors of `a` from `first` on, then the multiple of the modulus that
    /// cancels the lowest limb, and drops that limb.
    #[inline(always)]
    fn add_row<'b>(&mut self, a: impl Fn(usize) -> &'b [u64; 8], first: usize, limb: __m512i) {
        // SAFETY: this is inlined into the kernels above and called from nowhere else, so the CPU
        // has their features. A function that names features cannot be forced inline.
        unsafe {
            let zero = _mm512_setzero_si512();
            let mut lowest = self.sums[0];
            if first == 0 {
                lowest = _mm512_madd52lo_epu64(lowest, load(a(0)), limb);
            }
            let digit = repeat_first::<L>(_mm512_madd52lo_epu64(zero, lowest, self.factor));
            // The multiple rounds the lowest limb up, so its carry need not wait for the digit.
            let rounded = _mm512_add_epi64(lowest, _mm512_set1_epi64(LIMB_MASK as i64));
            let carry = _mm512_maskz_srli_epi64::<52>(first_run(L), rounded);
            let mut top = zero;
            if L < 8 {
                let rest = _mm512_add_epi64(lowest, core::mem::replace(&mut self.wrapped, zero));
                top = previous_run::<L>(_mm512_madd52lo_epu64(rest, load(&self.modulus[0]), digit));
            }

            // Each sum takes the low halves of the next vector's products and the high of its own.
            each_vector!(v, {
                let next = (v + 1) % V;
                let mut low = if next == 0 { zero } else { self.sums[next] };
                let mut high = if v == 0 { carry } else { zero };
                if next > 0 && next >= first {
                    low = _mm512_madd52lo_epu64(low, load(a(next)), limb);
                }
                // The next rows wait for the first sums, which are worth an addition to hasten.
                let hasten = v < 3 && L < 8;
                if !hasten {
                    high = _mm512_add_epi64(high, low);
                }
                if v >= first {
                    high = _mm512_madd52hi_epu64(high, load(a(v)), limb);
                }
                high = _mm512_madd52hi_epu64(high, load(&self.modulus[v]), digit);
                self.sums[v] = if next == 0 {
                    _mm512_add_epi64(high, top)
                } else if hasten {
                    _mm512_add_epi64(
                        high,
                        _mm512_madd52lo_epu64(low, load(&self.modulus[next]), digit),
                    )
                } else {
                    _mm512_madd52lo_epu64(high, load(&self.modulus[next]), digit)
                };
            });
        }
    }

    /// Writes the result with every limb within 52 bits.
    #[inline(always)]
    fn finish(mut self, out: &mut [[u64; 8]; V]) {
        // SAFETY: as in `add_row`.
        unsafe {
            let mask = _mm512_set1_epi64(LIMB_MASK as i64);
            let (mut carry, mut others) = (_mm512_setzero_si512(), mask);
            if L < 8 {
                // Carry along each run, then find what enters each from the runs below.
                each_vector!(v, {
                    let sum = _mm512_add_epi64(self.sums[v], carry);
                    (self.sums[v], carry) = (low_bits(sum), _mm512_srli_epi64::<52>(sum));
                    if v > 0 {
                        others = _mm512_and_si512(others, sum);
                    }
                });
                carry = next_run::<L>(carry);
                let first = _mm512_add_epi64(self.sums[0], carry);
                let others_full = _mm512_cmpeq_epu64_mask(others, mask);
                let overflowing = _mm512_mask_cmpgt_epu64_mask(others_full, first, mask);
                let full = _mm512_mask_cmpeq_epu64_mask(others_full, first, mask);
                let receiving = ripple::<L>(overflowing, full);
                carry = _mm512_mask_add_epi64(carry, receiving, carry, _mm512_set1_epi64(1));
            }
            each_vector!(v, {
                let sum = _mm512_add_epi64(self.sums[v], carry);
                (out[v], carry) = (store(low_bits(sum)), _mm512_srli_epi64::<52>(sum));
            });
        }
    }
}

/// The runs that receive a carry, from those that give one and those that would pass one on.
/// With a bit for each run that is an addition, in which the other lane's bits pass carries on.
#[inline(always)]
fn ripple<const L: usize>(overflowing: u8, full: u8) -> u8 {
    (0..L).fold(0, |receiving, lane| {
        let own = (0xff / ((1u32 << L) - 1)) as u8 * (1 << lane);
        let (gives, passes) = (overflowing & own, full | !own);
        receiving | (gives.wrapping_add(gives | passes) ^ passes) & own
    })
}

#[inline]
#[target_feature(enable = "avx512f")]
fn low_bits(vector: __m512i) -> __m512i {
    _mm512_and_si512(vector, _mm512_set1_epi64(LIMB_MASK as i64))
}
