//! Table look-ups that read every entry, so that a secret index leaves no trace in the cache.

#[cfg(target_arch = "x86_64")]
use core::arch::x86_64::*;

use crate::cpu::Adx;
use crate::ct::Mask;

/// A word, or nested arrays of words.
///
/// # Safety
/// The type consists of `u64`s and nothing else.
pub unsafe trait Plain: Copy + 'static {
    /// All zeros.
    const ZERO: Self;

    /// Every word, in order.
    #[inline(always)]
    fn words(&self) -> &[u64] {
        // SAFETY: the trait's contract.
        unsafe { core::slice::from_raw_parts((&raw const *self).cast(), size_of::<Self>() / 8) }
    }

    /// Every word, in order.
    #[inline(always)]
    fn words_mut(&mut self) -> &mut [u64] {
        // SAFETY: the trait's contract.
        unsafe { core::slice::from_raw_parts_mut((&raw mut *self).cast(), size_of::<Self>() / 8) }
    }
}

// SAFETY: it is one word.
unsafe impl Plain for u64 {
    const ZERO: Self = 0;
}

// SAFETY: arrays have no padding.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {
    const ZERO: Self = [T::ZERO; N];
}

/// `table[index]`, or zeros if `index` is past the end. An entry has 4 to 32 words.
#[inline(always)]
pub fn select<T: Plain>(adx: Option<Adx>, table: &[T], index: u64) -> T {
    const { assert!(32 <= size_of::<T>() && size_of::<T>() <= 256) };
    match adx {
        // SAFETY: the token proves AVX2, and the entry's size is checked above.
        #[cfg(target_arch = "x86_64")]
        Some(_) => unsafe { select_avx2(table, index) },
        _ => select_portable(table, index),
    }
}

/// Views words as table entries, leaving out an incomplete last one.
pub fn entries<T: Plain>(words: &[u64]) -> &[T] {
    // SAFETY: `T` is made of words, so it has their alignment and no invalid values.
    unsafe {
        core::slice::from_raw_parts(words.as_ptr().cast(), size_of_val(words) / size_of::<T>())
    }
}

/// Reads an included file of little-endian words at compile time.
pub const fn from_le_bytes<const BYTES: usize, const WORDS: usize>(
    bytes: &[u8; BYTES],
) -> [u64; WORDS] {
    assert!(BYTES == 8 * WORDS);
    // SAFETY: the sizes are equal, and any bits make a word.
    let mut words: [u64; WORDS] = unsafe { bytes.as_ptr().cast::<[u64; WORDS]>().read_unaligned() };
    let mut i = 0;
    while cfg!(target_endian = "big") && i < WORDS {
        words[i] = words[i].swap_bytes();
        i += 1;
    }
    words
}

/// Starts its content on a cache line.
#[repr(align(64))]
pub struct Aligned<T>(pub T);

fn select_portable<T: Plain>(table: &[T], index: u64) -> T {
    let mut chosen = T::ZERO;
    for (position, entry) in (0..).zip(table) {
        let wanted = Mask::equal(position, index).word();
        for (chosen, word) in chosen.words_mut().iter_mut().zip(entry.words()) {
            *chosen |= word & wanted;
        }
    }
    chosen
}

/// # Safety
/// An entry has 32 to 256 bytes.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn select_avx2<T: Plain>(table: &[T], index: u64) -> T {
    let count = size_of::<T>().div_ceil(32);
    // The last vector overlaps the one before it rather than reach past the entry.
    let offset = |vector: usize| (32 * vector).min(size_of::<T>() - 32);
    let mut vectors = [_mm256_setzero_si256(); 8];
    let mut remaining = _mm256_set1_epi64x(index as i64);
    for entry in table {
        let wanted = equal_words(remaining, _mm256_setzero_si256());
        remaining = _mm256_add_epi64(remaining, _mm256_set1_epi64x(-1));
        for (i, vector) in vectors[..count].iter_mut().enumerate() {
            // SAFETY: `offset(i) + 32` is within the entry.
            let part =
                unsafe { _mm256_loadu_si256((&raw const *entry).byte_add(offset(i)).cast()) };
            *vector = _mm256_or_si256(*vector, _mm256_and_si256(part, wanted));
        }
    }
    let mut chosen = T::ZERO;
    for (i, &vector) in vectors[..count].iter().enumerate() {
        // SAFETY: as for the load.
        unsafe { _mm256_storeu_si256((&raw mut chosen).byte_add(offset(i)).cast(), vector) };
    }
    chosen
}

/// All ones in each word where `a` and `b` agree. The optimiser cannot see that it is a mask, or a
/// build for AVX-512 would make the loads that it selects from depend on it.
#[cfg(target_arch = "x86_64")]
#[inline]
#[target_feature(enable = "avx2")]
pub(crate) fn equal_words(a: __m256i, b: __m256i) -> __m256i {
    let mut mask = _mm256_cmpeq_epi64(a, b);
    // SAFETY: the template is a comment, so it executes nothing.
    unsafe {
        core::arch::asm!("/* {0} */", inout(ymm_reg) mask, options(pure, nomem, nostack, preserves_flags));
    }
    mask
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds_each_entry<const N: usize>() {
        let words: alloc::vec::Vec<u64> = (1..=17 * N as u64).map(|word| !word).collect();
        let table = entries::<[u64; N]>(&words);
        for adx in [None, Adx::detect()] {
            for index in 0..18 {
                let expected = table.get(index).unwrap_or(&[0; N]);
                assert_eq!(&select(adx, table, index as u64), expected);
            }
        }
    }

    #[test]
    fn each_entry_is_found_at_each_width() {
        finds_each_entry::<4>();
        finds_each_entry::<6>();
        finds_each_entry::<18>();
        finds_each_entry::<32>();
    }
}
