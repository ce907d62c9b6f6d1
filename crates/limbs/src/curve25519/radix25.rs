//! The field in vector lanes, as ten limbs of 26 and 25 bits for the 32-bit multiplier.
//!
//! A term's limbs exceed their width by under 2^18, and a factor's are at most three times as
//! large. So 19 times a limb fits in 32 bits, and a column of products in 63.

use super::Words;
use super::field::{A24, Field, Lanes};
use super::table::Entry;
use super::vector::{FieldVector, limb_start, pack};
use crate::ct::opaque_reference;
use crate::vector::{Multiplier, Vector};

#[derive(Clone, Copy)]
pub(super) struct Radix25<V: Vector>(pub(super) V::Token);

impl<V: Multiplier> Radix25<V> {
    /// AVX2 has sixteen registers, which hold little more than the sums of a product.
    const FEW_REGISTERS: bool = V::WIDTH == 4 && !V::IFMA;

    /// The columns of `a · b`, before their carries. For a square, `b` is `a`. The low half of each
    /// word is a factor's limb, and the high half is ignored.
    #[inline(always)]
    pub(super) fn columns<const SQUARE: bool>(self, a: &[V; 10], b: &[V; 10]) -> [V; 10] {
        // Columns past the top wrap, as 2^255 = 19.
        let mut wrapped = [self.splat(0); 10];
        unroll!(j in [1 2 3 4 5 6 7 8 9] {
            if !SQUARE || j >= 5 {
                wrapped[j] = b[j].mul32(self.splat(19));
            }
        });
        let mut sums = [self.splat(0); 10];
        let (mut b, mut wrapped) = (b, &wrapped);
        unroll!(i in [0 1 2 3 4 5 6 7 8 9] {
            (b, wrapped) = (Self::in_memory(b), Self::in_memory(wrapped));
            let limb = if SQUARE { b[i] } else { a[i] };
            unroll!(j in [0 1 2 3 4 5 6 7 8 9] {
                if !SQUARE || i <= j {
                    // Two odd limbs each start half a bit late.
                    let left = limb << (usize::from(SQUARE && i < j) + (i & j & 1));
                    let right = if i + j < 10 { b[j] } else { wrapped[j] };
                    sums[(i + j) % 10] = Self::accumulate(sums[(i + j) % 10], left, right);
                }
            });
        });
        sums
    }

    /// Keeps the optimiser from holding limbs in registers that the sums need.
    #[inline(always)]
    fn in_memory(limbs: &[V; 10]) -> &[V; 10] {
        match Self::FEW_REGISTERS {
            true => opaque_reference(limbs),
            false => limbs,
        }
    }

    /// Only `add_product` can take a factor straight from memory.
    #[inline(always)]
    fn accumulate(sum: V, a: V, b: V) -> V {
        match Self::FEW_REGISTERS {
            true => sum.add_product(a, b),
            // The optimiser would otherwise form all the products first, and spill them.
            false => (sum + a.mul32(b)).opaque(),
        }
    }
}

impl<V: Multiplier> Field for Radix25<V> {
    type Lanes = V;
    type Limbs = [V; 10];
    const TERMS_ARE_FACTORS: bool = true;

    #[inline(always)]
    fn splat(self, word: u64) -> V {
        V::splat(self.0, word)
    }

    #[inline(always)]
    fn transpose(self, numbers: &[Words]) -> [V; 4] {
        V::transpose(self.0, numbers)
    }

    #[inline(always)]
    fn lookup(self, row: &[Entry], index: V) -> [[V; 4]; 3] {
        index.lookup(row)
    }

    #[inline(always)]
    fn unpack(self, words: &[V; 4]) -> [V; 10] {
        let mut limbs = [words[0]; 10];
        unroll!(i in [0 1 2 3 4 5 6 7 8 9] {
            limbs[i] = V::bits(words, limb_start::<10>(i), width(i));
        });
        limbs
    }

    #[inline(always)]
    fn pack(self, term: &[V; 10], lane: usize) -> Words {
        pack(term, lane)
    }

    #[inline(always)]
    fn add(self, a: &[V; 10], b: &[V; 10]) -> [V; 10] {
        let mut sum = *a;
        unroll!(i in [0 1 2 3 4 5 6 7 8 9] { sum[i] = a[i] + b[i] });
        sum
    }

    #[inline(always)]
    fn sub(self, a: &[V; 10], b: &[V; 10]) -> [V; 10] {
        let mut difference = *a;
        unroll!(i in [0 1 2 3 4 5 6 7 8 9] { difference[i] = a[i] + self.splat(twice_p(i)) - b[i] });
        difference
    }

    #[inline(always)]
    fn mul(self, a: &[V; 10], b: &[V; 10]) -> [V; 10] {
        self.to_term(&self.columns::<false>(a, b))
    }

    #[inline(always)]
    fn square(self, a: &[V; 10]) -> [V; 10] {
        self.to_term(&self.columns::<true>(a, a))
    }

    #[inline(always)]
    fn mul_a24(self, a: &[V; 10]) -> [V; 10] {
        let mut product = *a;
        unroll!(i in [0 1 2 3 4 5 6 7 8 9] { product[i] = a[i].mul32(self.splat(A24)) });
        self.to_term(&product)
    }

    #[inline(always)]
    fn select(self, mask: V, set: &[V; 10], clear: &[V; 10]) -> [V; 10] {
        mask.select(set, clear)
    }

    #[inline(always)]
    fn large<T>(self, product: impl FnOnce() -> T) -> T {
        /// A loop of inlined AVX2 products outgrows the CPU's cache of decoded instructions.
        #[inline(never)]
        fn call<V: Vector, T>(token: V::Token, product: impl FnOnce() -> T) -> T {
            V::enable(token, product)
        }
        // A debug build compiles each product once, to save time.
        match Self::FEW_REGISTERS || cfg!(debug_assertions) {
            true => call::<V, T>(self.0, product),
            false => product(),
        }
    }

    /// Takes any 63-bit limbs. Two chains of carries run side by side.
    #[inline(always)]
    fn to_term(self, factor: &[V; 10]) -> [V; 10] {
        let mut limbs = *factor;
        unroll!(i in [0 5 1 6 2 7 3 8 4 9 5 0] {
            let carry = limbs[i] >> width(i);
            limbs[i] = limbs[i].low_bits(width(i));
            limbs[(i + 1) % 10] = limbs[(i + 1) % 10] + carry;
            if i == 9 {
                // 18 times more, which the optimiser would make a slow 64-bit multiplication.
                limbs[0] = limbs[0] + (carry + carry).opaque() + (carry << 4).opaque();
            }
        });
        limbs
    }
}

/// A limb of 2p, which is larger than that limb of any term.
pub(super) const fn twice_p(index: usize) -> u64 {
    2 * ((1 << width(index)) - if index == 0 { 19 } else { 1 })
}

const fn width(index: usize) -> usize {
    26 - index % 2
}
