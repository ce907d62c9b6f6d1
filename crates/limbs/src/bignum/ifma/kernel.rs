//! Montgomery products of elements of `V` vectors, with `L` interleaved lanes (1, 2 or 8).

use core::arch::x86_64::*;
use core::mem::transmute;

use super::{LIMB_MASK, Moduli};

/// `for $v in 0..V`, unrolled as far as the registers go, whatever the optimiser's thresholds.
macro_rules! each_vector {
    ($v:ident, $body:block) => {
        each_vector!($v, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
        for $v in 20..V $body
    };
    ($v:ident, $body:block, $($index:literal)*) => {
        $(if const { $index < V } {
            let $v = $index % V;
            $body
        })*
    };
}

/// `a = a * b / R`.
#[target_feature(enable = "avx512f,avx512dq,avx512ifma")]
pub(super) fn multiply<const L: usize, const V: usize>(moduli: &Moduli, a: &mut [u64], b: &[u64]) {
    let mut state = Accumulator::<L, V>::new(moduli);
    let a = vectors_mut::<V>(a);
    for limb in b.as_chunks::<L>().0.iter().take(moduli.limbs) {
        state.add_row(a, 0, limb);
    }
    state.finish(a);
}

/// `a = a * a / R`, `times` over.
///
/// The limbs of one vector meet that vector once and twice the vectors above it, and skip those
/// below. Limbs must stay within 52 bits, so doubling moves each top bit up a limb.
#[target_feature(enable = "avx512f,avx512dq,avx512ifma")]
pub(super) fn square<const L: usize, const V: usize>(moduli: &Moduli, a: &mut [u64], times: usize) {
    let (zero, mask) = (_mm512_setzero_si512(), _mm512_set1_epi64(LIMB_MASK as i64));
    let a = vectors_mut::<V>(a);
    let double = |limbs: __m512i, below: __m512i| {
        let top_bits = _mm512_srli_epi64::<51>(shift_up::<L>(limbs, below));
        let shifted = _mm512_and_si512(_mm512_add_epi64(limbs, limbs), mask);
        store(_mm512_or_si512(shifted, top_bits))
    };
    let mut operand = Operand([[0; 8]; V]);
    let operand = &mut operand.0;
    for _ in 0..times {
        for v in 2..V {
            operand[v] = double(load(&a[v]), load(&a[v - 1]));
        }
        let mut state = Accumulator::<L, V>::new(moduli);
        let limbs = a.as_flattened().as_chunks::<L>().0;
        for (v, limbs) in limbs[..moduli.limbs].chunks(8 / L).enumerate() {
            operand[v] = a[v];
            if v + 1 < V {
                operand[v + 1] = double(load(&a[v + 1]), zero);
            }
            for limb in limbs {
                state.add_row(operand, v, limb);
            }
        }
        state.finish(a);
    }
}

/// Copies to each lane of `out` that lane of the element at its index, loading every element.
#[target_feature(enable = "avx512f,avx512dq,avx512ifma")]
pub(super) fn lookup<const L: usize, const V: usize>(
    out: &mut [u64],
    table: &[u64],
    indices: &[u64],
) {
    let mut countdown = repeat::<L>(indices.first_chunk().expect("an index for each lane"));
    let mut found = [_mm512_setzero_si512(); V];
    for entry in table.as_chunks::<8>().0.as_chunks::<V>().0 {
        // A vector mask, since a mask register could let the CPU skip the load.
        let next = _mm512_sub_epi64(countdown, _mm512_set1_epi64(1));
        let wanted = opaque(_mm512_srai_epi64::<63>(_mm512_andnot_si512(
            countdown, next,
        )));
        countdown = next;
        each_vector!(v, {
            found[v] = _mm512_or_si512(found[v], _mm512_and_si512(wanted, load(&entry[v])));
        });
    }
    let out = vectors_mut::<V>(out);
    each_vector!(v, { out[v] = store(found[v]) });
}

#[repr(align(64))]
struct Operand<const V: usize>([[u64; 8]; V]);

/// A product in the making, divided by 2^52 after each row. Limbs are left to grow past 52 bits.
struct Accumulator<'a, const L: usize, const V: usize> {
    modulus: &'a [[u64; 8]; V],
    factor: __m512i,
    sums: [__m512i; V],
    /// The lowest limb of `sums`, repeated. Each row waits on it, so it is computed by a short cut.
    lowest: __m512i,
    /// What the limb that was dropped last carries into the lowest.
    carry: __m512i,
}

impl<'a, const L: usize, const V: usize> Accumulator<'a, L, V> {
    #[inline]
    #[target_feature(enable = "avx512f")]
    fn new(moduli: &'a Moduli) -> Self {
        let zero = _mm512_setzero_si512();
        Self {
            modulus: (moduli.element.as_chunks().0.first_chunk()).expect("a whole element"),
            factor: load(&moduli.factors),
            sums: [zero; V],
            lowest: zero,
            carry: zero,
        }
    }

    /// Adds `limb` times the vectors of `a` from `first` on, then the multiple of the modulus that
    /// cancels the lowest limb, and drops that limb.
    #[inline(always)]
    fn add_row(&mut self, a: &[[u64; 8]; V], first: usize, limb: &[u64; L]) {
        // SAFETY: this is inlined into the kernels above and called from nowhere else, so the CPU
        // has their features. A function that names features cannot be forced inline.
        unsafe {
            let zero = _mm512_setzero_si512();
            let b = repeat::<L>(limb);
            let mut pending = self.carry;
            if first == 0 {
                pending = _mm512_madd52lo_epu64(pending, repeat_limb::<L>(load(&a[0]), 0), b);
            }
            let lowest = _mm512_add_epi64(self.lowest, pending);
            let digit = _mm512_madd52lo_epu64(zero, lowest, self.factor);
            // The multiple rounds the lowest limb up, so its carry need not wait for the digit.
            let rounded = _mm512_add_epi64(lowest, _mm512_set1_epi64(LIMB_MASK as i64));
            self.carry = _mm512_srli_epi64::<52>(rounded);

            let (mut low_below, mut high_below) = (zero, zero);
            each_vector!(v, {
                let (mut low, mut high) = (self.sums[v], zero);
                if v >= first {
                    low = _mm512_madd52lo_epu64(low, load(&a[v]), b);
                    high = _mm512_madd52hi_epu64(high, load(&a[v]), b);
                }
                low = _mm512_madd52lo_epu64(low, load(&self.modulus[v]), digit);
                high = _mm512_madd52hi_epu64(high, load(&self.modulus[v]), digit);
                if let Some(below) = v.checked_sub(1) {
                    self.sums[below] =
                        _mm512_add_epi64(shift_down::<L>(low, low_below), high_below);
                } else if L < 8 {
                    self.lowest =
                        _mm512_add_epi64(repeat_limb::<L>(low, 1), repeat_limb::<L>(high, 0));
                }
                (low_below, high_below) = (low, high);
            });
            self.sums[V - 1] = _mm512_add_epi64(shift_down::<L>(zero, low_below), high_below);
            if L == 8 {
                self.lowest = self.sums[0];
            }
        }
    }

    /// Writes the result with every limb within 52 bits.
    #[inline(always)]
    fn finish(mut self, out: &mut [[u64; 8]; V]) {
        // SAFETY: as in `add_row`.
        unsafe {
            let (zero, mask) = (_mm512_setzero_si512(), _mm512_set1_epi64(LIMB_MASK as i64));
            if L == 8 {
                each_vector!(v, {
                    let sum = _mm512_add_epi64(self.sums[v], self.carry);
                    self.carry = _mm512_srli_epi64::<52>(sum);
                    out[v] = store(_mm512_and_si512(sum, mask));
                });
                return;
            }
            self.sums[0] = _mm512_add_epi64(self.sums[0], shift_up::<L>(zero, self.carry));
            // One pass leaves each limb with at most a carry of 1 to give.
            let mut excess_below = zero;
            let (mut overflowing, mut full) = ([0; MASK_WORDS], [0; MASK_WORDS]);
            each_vector!(v, {
                let excess = _mm512_srli_epi64::<52>(self.sums[v]);
                let kept = _mm512_and_si512(self.sums[v], mask);
                let sum = _mm512_add_epi64(kept, shift_up::<L>(excess, excess_below));
                overflowing[v / 8] |= u64::from(_mm512_cmpgt_epu64_mask(sum, mask)) << (v % 8 * 8);
                full[v / 8] |= u64::from(_mm512_cmpeq_epu64_mask(sum, mask)) << (v % 8 * 8);
                (self.sums[v], excess_below) = (sum, excess);
            });
            let carries = ripple::<L, V>(overflowing, full);
            each_vector!(v, {
                let (sum, receives) = (self.sums[v], (carries[v / 8] >> (v % 8 * 8)) as u8);
                let sum = _mm512_mask_add_epi64(sum, receives, sum, _mm512_set1_epi64(1));
                out[v] = store(_mm512_and_si512(sum, mask));
            });
        }
    }
}

/// Enough words for a bit for each limb of the largest shape.
const MASK_WORDS: usize = 5;

/// The limbs that receive a carry, from those that give one and those that would pass one on.
/// With a bit for each limb that is an addition, in which the other lane's bits pass carries on.
#[inline(always)]
fn ripple<const L: usize, const V: usize>(
    overflowing: [u64; MASK_WORDS],
    full: [u64; MASK_WORDS],
) -> [u64; MASK_WORDS] {
    let mut receiving = [0; MASK_WORDS];
    for lane in 0..L {
        let own = (u64::MAX / ((1 << L) - 1)) << lane;
        let mut carry = false;
        for i in 0..V.div_ceil(8) {
            let (gives, passes) = (overflowing[i] & own, full[i] | !own);
            let sum;
            (sum, carry) = gives.carrying_add(gives | passes, carry);
            receiving[i] |= (sum ^ passes) & own;
        }
    }
    receiving
}

/// One limb of each lane, repeated to fill a vector.
#[inline]
#[target_feature(enable = "avx512f")]
fn repeat<const L: usize>(limb: &[u64; L]) -> __m512i {
    load(&core::array::from_fn(|i| limb[i % L]))
}

/// The limb at `position` in `vector`, repeated.
#[inline]
#[target_feature(enable = "avx512f")]
fn repeat_limb<const L: usize>(vector: __m512i, position: usize) -> __m512i {
    let sources = core::array::from_fn(|i| (position * L + i % L) as u64);
    _mm512_permutexvar_epi64(load(&sources), vector)
}

/// The limbs of `vector` one place lower, with the lowest of `above` on top.
#[inline]
#[target_feature(enable = "avx512f")]
fn shift_down<const L: usize>(above: __m512i, vector: __m512i) -> __m512i {
    match L {
        1 => _mm512_alignr_epi64::<1>(above, vector),
        2 => _mm512_alignr_epi64::<2>(above, vector),
        _ => above,
    }
}

/// The limbs of `vector` one place higher, with the highest of `below` at the bottom.
#[inline]
#[target_feature(enable = "avx512f")]
fn shift_up<const L: usize>(vector: __m512i, below: __m512i) -> __m512i {
    match L {
        1 => _mm512_alignr_epi64::<7>(vector, below),
        2 => _mm512_alignr_epi64::<6>(vector, below),
        _ => below,
    }
}

/// Hides a vector from the optimiser.
#[inline]
#[target_feature(enable = "avx512f")]
fn opaque(mut vector: __m512i) -> __m512i {
    // SAFETY: the template is a comment, so it executes nothing.
    unsafe {
        core::arch::asm!("/* {0} */", inout(zmm_reg) vector, options(pure, nomem, nostack, preserves_flags));
    }
    vector
}

#[inline(always)]
fn vectors_mut<const V: usize>(element: &mut [u64]) -> &mut [[u64; 8]; V] {
    (element.as_chunks_mut().0.first_chunk_mut()).expect("a whole element")
}

#[inline(always)]
fn load(words: &[u64; 8]) -> __m512i {
    // SAFETY: both types are 64 bytes, and any bits are valid in either.
    unsafe { transmute(*words) }
}

#[inline(always)]
fn store(vector: __m512i) -> [u64; 8] {
    // SAFETY: as in `load`.
    unsafe { transmute(vector) }
}
