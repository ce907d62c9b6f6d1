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
        macro_rules! row {
            ($run:ident, $own:ident) => {
                let limb = repeat::<L>(&a[$own], $run);
                if L < 8 && $own < V - 1 {
                    state.wrapped = _mm512_and_si512(wrapped, limb);
                }
                state.add_row(|v| &forms.0[v][v.wrapping_sub($own).min(2)], $own, limb);
            };
        }
        for (run, rows) in runs::<L, V>(moduli) {
            // Code for each row grows as V², so only the shapes that sign most get it.
            if const { L == 2 && V <= 10 } {
                each_vector!(own, { if own < rows { row!(run, own); } }, 0 1 2 3 4 5 6 7 8 9);
            } else {
                for own in 0..rows {
                    row!(run, own);
                }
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
    let mut countdown = load(&core::array::from_fn(|i| indices[i % L]));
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
struct Forms<const V: usize>([[[u64; 8]; 3]; V]);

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
            let carry = _mm512_maskz_srli_epi64::<52>(((1u32 << L) - 1) as u8, rounded);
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

/// Each run, and how many of its limbs are in use.
#[inline(always)]
fn runs<const L: usize, const V: usize>(moduli: &Moduli) -> impl Iterator<Item = (usize, usize)> {
    (0..8 / L).map(|run| (run, moduli.limbs.saturating_sub(run * V).min(V)))
}

/// The limb of each lane that `vector` holds of `run`, repeated to fill a vector.
#[inline]
#[target_feature(enable = "avx512f")]
fn repeat<const L: usize>(vector: &[u64; 8], run: usize) -> __m512i {
    let limb = vector.as_chunks::<L>().0[run];
    load(&core::array::from_fn(|i| limb[i % L]))
}

/// As [`repeat`], for the first run of a vector in a register.
#[inline]
#[target_feature(enable = "avx512f")]
fn repeat_first<const L: usize>(vector: __m512i) -> __m512i {
    match L {
        1 => _mm512_broadcastq_epi64(_mm512_castsi512_si128(vector)),
        2 => _mm512_shuffle_i64x2::<0>(vector, vector),
        _ => vector,
    }
}

/// Moves each limb to the run before.
#[inline]
#[target_feature(enable = "avx512f")]
fn previous_run<const L: usize>(vector: __m512i) -> __m512i {
    let zero = _mm512_setzero_si512();
    match L {
        1 => _mm512_alignr_epi64::<1>(zero, vector),
        2 => _mm512_alignr_epi64::<2>(zero, vector),
        _ => zero,
    }
}

/// Moves each limb to the run after.
#[inline]
#[target_feature(enable = "avx512f")]
fn next_run<const L: usize>(vector: __m512i) -> __m512i {
    let zero = _mm512_setzero_si512();
    match L {
        1 => _mm512_alignr_epi64::<7>(vector, zero),
        2 => _mm512_alignr_epi64::<6>(vector, zero),
        _ => zero,
    }
}

#[inline]
#[target_feature(enable = "avx512f")]
fn low_bits(vector: __m512i) -> __m512i {
    _mm512_and_si512(vector, _mm512_set1_epi64(LIMB_MASK as i64))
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
fn vectors<const V: usize>(element: &[u64]) -> &[[u64; 8]; V] {
    (element.as_chunks().0.first_chunk()).expect("a whole element")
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
