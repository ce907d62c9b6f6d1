//! The field in four full words, in plain Rust.
//!
//! A factor is any 256-bit number, and a term is under 2^255 + 2^32.

use super::Words;
use super::field::{A24, Field, Lanes, Term};
use super::table::Entry;
use crate::column::{self, Wide};
use crate::cpu::Adx;
use crate::ct::Mask;
use crate::{table, words};

/// 2^255 - 19.
pub(super) const P: Words = [u64::MAX - 18, u64::MAX, u64::MAX, u64::MAX >> 1];

/// The back end for any CPU.
#[derive(Clone, Copy)]
pub(super) struct Portable;

/// The same with its products in line, which is worth its size in the ladder alone.
#[derive(Clone, Copy)]
pub(super) struct InLine;

/// The operations in which the back ends with four full words differ.
pub(super) trait WordKernels: Copy {
    fn token(self) -> Option<Adx>;
    fn add(self, a: &Words, b: &Words) -> Words;
    fn sub(self, a: &Words, b: &Words) -> Words;
    fn mul(self, a: &Words, b: &Words) -> Words;
    fn square(self, a: &Words) -> Words;
    fn mul_a24(self, a: &Words) -> Words;
    /// Brings any number under 2^255 + 19.
    fn fold(self, a: &Words) -> Words;
    fn select(self, mask: u64, set: &Words, clear: &Words) -> Words;
}

impl WordKernels for InLine {
    #[inline(always)]
    fn token(self) -> Option<Adx> {
        None
    }

    #[inline(always)]
    fn add(self, a: &Words, b: &Words) -> Words {
        let mut sum = *a;
        // A sum of terms that overflows leaves under 2^33, so adding 2^256 mod p cannot carry.
        let carry = words::add_assign(&mut sum, b);
        sum[0] = sum[0].wrapping_add(Mask::from_bit(carry).word() & 38);
        sum
    }

    #[inline(always)]
    fn sub(self, a: &Words, b: &Words) -> Words {
        let mut difference = *a;
        // A difference of terms that wraps is over 2^254, so it cannot wrap again.
        let borrow = words::sub_assign(&mut difference, b);
        words::sub_assign(&mut difference, &[Mask::from_bit(borrow).word() & 38]);
        difference
    }

    #[inline(always)]
    fn mul(self, a: &Words, b: &Words) -> Words {
        reduce(column::product(a, b))
    }

    #[inline(always)]
    fn square(self, a: &Words) -> Words {
        reduce(column::square(a))
    }

    #[inline(always)]
    fn mul_a24(self, a: &Words) -> Words {
        let mut low = [0; 4];
        let top = column::add_multiple(&mut low, a, A24);
        fold(low, top)
    }

    #[inline(always)]
    fn fold(self, a: &Words) -> Words {
        fold(*a, 0)
    }

    #[inline(always)]
    fn select(self, mask: u64, set: &Words, clear: &Words) -> Words {
        Mask::from_bit(mask).select_words(set, clear)
    }
}

/// Methods that call those of `$kernels`, which is an expression in `$self`.
macro_rules! forward {
    ($self:ident => $kernels:expr, $inline:ident: $($method:ident($($operand:ident),*)),*) => {$(
        #[inline($inline)]
        fn $method($self, $($operand: &Words),*) -> Words {
            WordKernels::$method($kernels, $($operand),*)
        }
    )*};
}

impl WordKernels for Portable {
    forward!(self => InLine, always: add(a, b), sub(a, b), mul_a24(a), fold(a));
    forward!(self => InLine, never: mul(a, b), square(a));

    #[inline(always)]
    fn token(self) -> Option<Adx> {
        None
    }

    #[inline(always)]
    fn select(self, mask: u64, set: &Words, clear: &Words) -> Words {
        WordKernels::select(InLine, mask, set, clear)
    }
}

impl<K: WordKernels> Field for K {
    type Lanes = u64;
    type Limbs = Words;

    forward!(self => self, always: add(a, b), sub(a, b), mul(a, b), square(a), mul_a24(a));

    #[inline(always)]
    fn splat(self, word: u64) -> u64 {
        word
    }

    #[inline(always)]
    fn transpose(self, numbers: &[Words]) -> Words {
        numbers[0]
    }

    #[inline(always)]
    fn lookup(self, row: &[Entry], index: u64) -> Entry {
        table::select(self.token(), row, index)
    }

    #[inline(always)]
    fn unpack(self, words: &Words) -> Words {
        *words
    }

    #[inline(always)]
    fn pack(self, term: &Words, _: usize) -> Words {
        *term
    }

    #[inline(always)]
    fn select(self, mask: u64, set: &Words, clear: &Words) -> Words {
        WordKernels::select(self, mask, set, clear)
    }

    #[inline(always)]
    fn to_term(self, factor: &Words) -> Words {
        self.fold(factor)
    }
}

impl Lanes for u64 {
    const COUNT: usize = 1;

    #[inline(always)]
    fn bit_mask(self, position: usize) -> Self {
        Mask::from_bit(self >> position).word()
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        self ^ other
    }

    #[inline(always)]
    fn bits(words: &Words, start: usize, count: usize) -> Self {
        words::bits_at(words, start, count)
    }
}

impl<K: WordKernels> Term<K> {
    /// The representative under p.
    pub(super) fn canonical(self) -> Words {
        let mut less_p = self.0;
        let borrow = words::sub_assign(&mut less_p, &P);
        Mask::from_bit(borrow).select_words(&self.0, &less_p)
    }
}

/// The term `low + top * 2^256`, for a `top` under 2^26.
#[inline(always)]
pub(super) fn fold(mut low: Words, top: u64) -> Words {
    let excess = top << 1 | low[3] >> 63;
    low[3] &= u64::MAX >> 1;
    words::add_assign(&mut low, &[excess.wrapping_mul(19)]);
    low
}

#[inline(always)]
fn reduce([mut low, high]: Wide<4>) -> Words {
    let top = column::add_multiple(&mut low, &high, 38);
    fold(low, top)
}
