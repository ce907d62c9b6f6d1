//! What both AVX-512 families of kernels do with vectors of `L` lanes (1, 2 or 8).

use core::arch::x86_64::*;
use core::mem::transmute;

use super::Moduli;
use crate::cpu::align_frame;

/// Words in a vector.
pub(super) const WIDTH: usize = 8;

/// `for $v in 0..V`, unrolled as far as the registers go, whatever the optimiser's thresholds.
macro_rules! each_vector {
    ($v:ident, $body:block) => {
        each_vector!($v, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
        #[allow(clippy::needless_range_loop)] // The body is shared with the unrolled part.
        for $v in 20..V $body
    };
    ($v:ident, $body:block, $($index:literal)*) => {
        $(if const { $index < V } {
            let $v = $index % V;
            $body
        })*
    };
}

/// `for $own in 0..$rows` in a square. Unrolled, each row knows which vectors to skip, but the code
/// grows as V², so only the shapes that sign most get it.
macro_rules! each_row {
    ($own:ident < $rows:ident, $body:block) => {
        if const { L == 2 && V <= 10 } {
            each_vector!($own, { if $own < $rows $body }, 0 1 2 3 4 5 6 7 8 9);
        } else {
            #[allow(clippy::needless_range_loop)] // As above.
            for $own in 0..$rows $body
        }
    };
}

pub(super) use {each_row, each_vector};

/// Copies to each lane of `out` that lane of the element at its index, loading every element.
#[target_feature(enable = "avx512f")]
pub(super) fn lookup<const L: usize, const V: usize>(
    out: &mut [u64],
    table: &[u64],
    indices: &[u64],
) {
    align_frame();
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

/// `N` variants of each vector of an operand, of which each row of a square picks one.
#[repr(align(64))]
pub(super) struct Forms<const N: usize, const V: usize>(pub(super) [[[u64; 8]; N]; V]);

/// The places of the first run, as a mask.
pub(super) const fn first_run(lanes: usize) -> u8 {
    u8::MAX >> (8 - lanes)
}

/// Each run, and how many of its limbs are in use.
#[inline(always)]
pub(super) fn runs<const L: usize, const V: usize>(
    moduli: &Moduli,
) -> impl Iterator<Item = (usize, usize)> {
    (0..8 / L).map(|run| (run, moduli.limbs.saturating_sub(run * V).min(V)))
}

/// The limb of each lane that `vector` holds of `run`, repeated to fill a vector.
#[inline]
#[target_feature(enable = "avx512f")]
pub(super) fn repeat<const L: usize>(vector: &[u64; 8], run: usize) -> __m512i {
    let limb = vector.as_chunks::<L>().0[run];
    load(&core::array::from_fn(|i| limb[i % L]))
}

/// As [`repeat`], for the first run of a vector in a register.
#[inline]
#[target_feature(enable = "avx512f")]
pub(super) fn repeat_first<const L: usize>(vector: __m512i) -> __m512i {
    match L {
        1 => _mm512_broadcastq_epi64(_mm512_castsi512_si128(vector)),
        2 => _mm512_shuffle_i64x2::<0>(vector, vector),
        _ => vector,
    }
}

/// Moves each limb to the run before.
#[inline]
#[target_feature(enable = "avx512f")]
pub(super) fn previous_run<const L: usize>(vector: __m512i) -> __m512i {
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
pub(super) fn next_run<const L: usize>(vector: __m512i) -> __m512i {
    let zero = _mm512_setzero_si512();
    match L {
        1 => _mm512_alignr_epi64::<7>(vector, zero),
        2 => _mm512_alignr_epi64::<6>(vector, zero),
        _ => zero,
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
pub(super) fn vectors<const V: usize>(element: &[u64]) -> &[[u64; 8]; V] {
    (element.as_chunks().0.first_chunk()).expect("a whole element")
}

#[inline(always)]
pub(super) fn vectors_mut<const V: usize>(element: &mut [u64]) -> &mut [[u64; 8]; V] {
    (element.as_chunks_mut().0.first_chunk_mut()).expect("a whole element")
}

#[inline(always)]
pub(super) fn load(words: &[u64; 8]) -> __m512i {
    // SAFETY: both types are 64 bytes, and any bits are valid in either.
    unsafe { transmute(*words) }
}

#[inline(always)]
pub(super) fn store(vector: __m512i) -> [u64; 8] {
    // SAFETY: as in `load`.
    unsafe { transmute(vector) }
}
