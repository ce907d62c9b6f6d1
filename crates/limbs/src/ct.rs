//! A secret boolean, and selection by it.

use core::ops::{BitAnd, BitOr, BitXor, Not};

/// A secret boolean, held as all ones or all zeros.
#[derive(Clone, Copy)]
pub struct Mask(u64);

impl Mask {
    /// All ones.
    pub const TRUE: Self = Self(u64::MAX);
    /// All zeros.
    pub const FALSE: Self = Self(0);

    /// Whether the lowest bit of `word` is set.
    #[inline(always)]
    pub fn from_bit(word: u64) -> Self {
        Self(opaque((word & 1).wrapping_neg()))
    }

    /// Whether `word` is zero.
    #[inline(always)]
    pub fn is_zero(word: u64) -> Self {
        Self::from_bit((!word & word.wrapping_sub(1)) >> 63)
    }

    /// Whether `a == b`.
    #[inline(always)]
    pub fn equal(a: u64, b: u64) -> Self {
        Self::is_zero(a ^ b)
    }

    /// Whether `a < b`.
    #[inline(always)]
    pub fn less(a: u64, b: u64) -> Self {
        Self::from_bit(u64::from(a.overflowing_sub(b).1))
    }

    /// Whether two byte strings are equal. Their lengths are public.
    pub fn bytes_equal(a: &[u8], b: &[u8]) -> Self {
        let lengths = (a.len() ^ b.len()) as u64;
        let difference =
            (a.iter().zip(b)).fold(lengths, |seen, (a, b)| opaque(seen | u64::from(a ^ b)));
        Self::is_zero(difference)
    }

    /// All ones or all zeros.
    #[inline(always)]
    pub fn word(self) -> u64 {
        self.0
    }

    /// `if_true` or `if_false`.
    #[inline(always)]
    pub fn select(self, if_true: u64, if_false: u64) -> u64 {
        if_false ^ (self.0 & (if_true ^ if_false))
    }

    /// `if_true` or `if_false`.
    #[inline(always)]
    pub fn select_words<const N: usize>(self, if_true: &[u64; N], if_false: &[u64; N]) -> [u64; N] {
        let mut chosen = *if_false;
        self.assign(&mut chosen, if_true);
        chosen
    }

    /// Copies `source` over `target` if true.
    #[inline(always)]
    pub fn assign(self, target: &mut [u64], source: &[u64]) {
        for (target, &source) in target.iter_mut().zip(source) {
            *target = self.select(source, *target);
        }
    }

    /// Exchanges `a` and `b` if true.
    #[inline(always)]
    pub fn swap(self, a: &mut [u64], b: &mut [u64]) {
        for (a, b) in a.iter_mut().zip(b) {
            let difference = self.0 & (*a ^ *b);
            *a ^= difference;
            *b ^= difference;
        }
    }

    /// Makes the boolean public. Each caller says why the answer may be known.
    #[inline(always)]
    pub fn declassify(self) -> bool {
        let mut word = self.0;
        declassify(&mut word);
        word != 0
    }
}

/// Says that a value worked out from secrets is public from here on, as a signature is. It does
/// nothing but tell the constant-time check.
#[inline(always)]
pub fn declassify<T: ?Sized>(_value: &mut T) {
    #[cfg(feature = "valgrind")]
    crate::valgrind::mark_public(_value);
}

impl Not for Mask {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

macro_rules! bitwise {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Mask {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }
    )*};
}
bitwise!(BitAnd bitand, BitOr bitor, BitXor bitxor);

/// Hides a value from the optimiser, which would otherwise turn masks back into branches.
#[inline(always)]
pub fn opaque(word: u64) -> u64 {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    {
        let mut word = word;
        // SAFETY: the template is a comment, so it executes nothing.
        unsafe {
            core::arch::asm!("/* {0} */", inout(reg) word, options(pure, nomem, nostack, preserves_flags));
        }
        word
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    core::hint::black_box(word)
}

/// The same reference, whose target the optimiser must load afresh.
#[inline(always)]
pub(crate) fn opaque_reference<T>(target: &T) -> &T {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: the template is a comment, so the pointer is still that of the reference.
    unsafe {
        let mut pointer = core::ptr::from_ref(target);
        core::arch::asm!("/* {0} */", inout(reg) pointer, options(readonly, nostack, preserves_flags));
        &*pointer
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    core::hint::black_box(target)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comparisons_agree_with_the_operators() {
        let edges = [0, 1, 2, (1 << 63) - 1, 1 << 63, u64::MAX - 1, u64::MAX];
        for a in edges {
            for b in edges {
                assert_eq!(Mask::equal(a, b).declassify(), a == b);
                assert_eq!(Mask::less(a, b).select(a, b), a.min(b));
            }
        }
    }

    #[test]
    fn byte_strings_differ_by_content_or_length() {
        assert!(Mask::bytes_equal(b"abc", b"abc").declassify());
        assert!(!Mask::bytes_equal(b"abc", b"abd").declassify());
        assert!(!Mask::bytes_equal(b"abc", b"ab").declassify());
    }
}
