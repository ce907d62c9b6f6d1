//! Montgomery products with AVX-512F, in `V` vectors of 27- or 28-bit limbs and `L` lanes.
//!
//! A word has room for all the 56-bit products of a column, so carries wait until the end. Even
//! then a limb may exceed its width by 2^10, which saves a ripple through the whole number.

use core::arch::x86_64::*;

use super::Moduli;
use super::lanes::*;
use crate::cpu::align_frame;

/// The widest limb for which a column, two products for each limb of the modulus, fits in a word.
pub(super) const fn limb_bits(modulus_bits: usize) -> usize {
    if modulus_bits <= 28 * 120 { 28 } else { 27 }
}

/// `a = a * b / R`.
#[target_feature(enable = "avx512f")]
pub(super) fn multiply<const L: usize, const V: usize>(moduli: &Moduli, a: &mut [u64], b: &[u64]) {
    align_frame();
    let (a, b) = (vectors_mut::<V>(a), vectors::<V>(b));
    let mut columns = Columns::<L, V>::new(moduli);
    for (run, rows) in runs::<L, V>(moduli) {
        for vector in &b[..rows] {
            columns.add_row(|v| &a[v], 0, repeat::<L>(vector, run));
        }
    }
    columns.finish(a);
}

/// `a = a * a / R`, `times` over. A limb meets its own vector once and twice those after it.
#[target_feature(enable = "avx512f")]
pub(super) fn square<const L: usize, const V: usize>(moduli: &Moduli, a: &mut [u64], times: usize) {
    align_frame();
    let a = vectors_mut::<V>(a);
    let mut forms = Forms([[[0; 8]; 2]; V]);
    for _ in 0..times {
        each_vector!(v, {
            forms.0[v] = [a[v], store(_mm512_slli_epi64::<1>(load(&a[v])))];
        });
        let mut columns = Columns::<L, V>::new(moduli);
        for (run, rows) in runs::<L, V>(moduli) {
            each_row!(own < rows, {
                let form = |v: usize| &forms.0[v][usize::from(v > own)];
                columns.add_row(form, own, repeat::<L>(&a[own], run));
            });
        }
        columns.finish(a);
    }
}

/// A product in the making, shifted down one limb after each row.
struct Columns<'a, const L: usize, const V: usize> {
    sums: [__m512i; V],
    modulus: &'a [[u64; 8]; V],
    factor: __m512i,
    width: __m512i,
    mask: __m512i,
}

impl<'a, const L: usize, const V: usize> Columns<'a, L, V> {
    #[inline]
    #[target_feature(enable = "avx512f")]
    fn new(moduli: &'a Moduli) -> Self {
        Self {
            sums: [_mm512_setzero_si512(); V],
            modulus: vectors(&moduli.element),
            factor: load(&moduli.factors),
            width: _mm512_set1_epi64(moduli.limb_bits as i64),
            mask: _mm512_set1_epi64((1 << moduli.limb_bits) - 1),
        }
    }

    /// Adds `limb` times the vectors of `a` from `first` on, then the multiple of the modulus that
    /// cancels the lowest limb, and drops that limb.
    #[inline(always)]
    fn add_row<'b>(&mut self, a: impl Fn(usize) -> &'b [u64; 8], first: usize, limb: __m512i) {
        // SAFETY: this is inlined into the kernels above and called from nowhere else, so the CPU
        // has their features. A function that names features cannot be forced inline.
        unsafe {
            let mut lowest = self.sums[0];
            if first == 0 {
                lowest = add_product(lowest, load(a(0)), limb);
            }
            let digit =
                repeat_first::<L>(_mm512_and_si512(product(lowest, self.factor), self.mask));
            lowest = add_product(lowest, load(&self.modulus[0]), digit);
            each_vector!(v, {
                if let Some(below) = v.checked_sub(1) {
                    let mut sum = self.sums[v];
                    if v >= first {
                        sum = add_product(sum, load(a(v)), limb);
                    }
                    self.sums[below] = add_product(sum, load(&self.modulus[v]), digit);
                }
            });
            let carry = _mm512_maskz_srlv_epi64(first_run(L), lowest, self.width);
            self.sums[0] = _mm512_add_epi64(self.sums[0], carry);
            self.sums[V - 1] = previous_run::<L>(lowest);
        }
    }

    /// Carries along each run, and from there two limbs into the next.
    #[inline(always)]
    fn finish(mut self, out: &mut [[u64; 8]; V]) {
        // SAFETY: as in `add_row`.
        unsafe {
            let mut carry = _mm512_setzero_si512();
            each_vector!(v, {
                let sum = _mm512_add_epi64(self.sums[v], carry);
                self.sums[v] = _mm512_and_si512(sum, self.mask);
                carry = _mm512_srlv_epi64(sum, self.width);
            });
            let first = _mm512_add_epi64(self.sums[0], next_run::<L>(carry));
            self.sums[0] = _mm512_and_si512(first, self.mask);
            self.sums[1] = _mm512_add_epi64(self.sums[1], _mm512_srlv_epi64(first, self.width));
            each_vector!(v, { out[v] = store(self.sums[v]) });
        }
    }
}

#[inline]
#[target_feature(enable = "avx512f")]
fn add_product(sum: __m512i, a: __m512i, b: __m512i) -> __m512i {
    _mm512_add_epi64(sum, product(a, b))
}

/// The products of the low 32 bits. In a loop the intrinsic can decay into a slow 64-bit product.
#[inline]
#[target_feature(enable = "avx512f")]
fn product(a: __m512i, b: __m512i) -> __m512i {
    let product;
    // SAFETY: the instruction is in AVX-512F, and touches only these registers.
    unsafe {
        core::arch::asm!(
            "vpmuludq {}, {}, {}",
            lateout(zmm_reg) product,
            in(zmm_reg) a,
            in(zmm_reg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    product
}
