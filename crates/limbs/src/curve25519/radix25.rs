//! The field in vector lanes, as ten limbs of 26 and 25 bits for the 32-bit multiplier.
//!
//! A term's limbs exceed their width by under 2^18, and a factor's are at most three times as
//! large. So 19 times a limb fits in 32 bits, and a column of products in 63.

use super::Words;
use super::field::{A24, Field, Lanes};
use super::table::Entry;
use super::vector::{FieldVector, limb_start, pack};
use crate::vector::{Vector, unroll};

#[derive(Clone, Copy)]
pub(super) struct Radix25<V: Vector>(pub(super) V::Token);

impl<V: Vector> Radix25<V> {
    /// Adds `a[i] * b[j] << doublings` to its column.
    #[inline(always)]
    fn accumulate(
        self,
        sum: &mut [V; 10],
        (a, b): (&[V; 10], &[V; 10]),
        (i, j): (usize, usize),
        doublings: usize,
    ) {
        // Two odd limbs each start half a bit late, and columns past the top wrap as 2^255 = 19.
        let left = a[i] << (doublings + (i & j & 1));
        let right = if i + j < 10 {
            b[j]
        } else {
            b[j].mul32(self.splat(19))
        };
        // The optimiser would otherwise form all the products first, and run out of registers.
        sum[(i + j) % 10] = (sum[(i + j) % 10] + left.mul32(right)).opaque();
    }
}

impl<V: Vector> Field for Radix25<V> {
    type Lanes = V;
    type Limbs = [V; 10];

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
        unroll!(i in [0 1 2 3 4 5 6 7 8 9] {
            let twice_p = 2 * ((1 << width(i)) - if i == 0 { 19 } else { 1 });
            difference[i] = a[i] + self.splat(twice_p) - b[i];
        });
        difference
    }

    #[inline(always)]
    fn mul(self, a: &[V; 10], b: &[V; 10]) -> [V; 10] {
        V::large(
            self.0,
            #[inline(always)]
            || {
                let mut sum = [self.splat(0); 10];
                unroll!(i in [0 1 2 3 4 5 6 7 8 9] {
                    unroll!(j in [0 1 2 3 4 5 6 7 8 9] {
                        self.accumulate(&mut sum, (a, b), (i, j), 0);
                    });
                });
                self.to_term(&sum)
            },
        )
    }

    #[inline(always)]
    fn square(self, a: &[V; 10]) -> [V; 10] {
        V::large(
            self.0,
            #[inline(always)]
            || {
                let mut sum = [self.splat(0); 10];
                unroll!(i in [0 1 2 3 4 5 6 7 8 9] {
                    unroll!(j in [0 1 2 3 4 5 6 7 8 9] {
                        if i <= j {
                            self.accumulate(&mut sum, (a, a), (i, j), usize::from(i < j));
                        }
                    });
                });
                self.to_term(&sum)
            },
        )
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

    /// Takes any 63-bit limbs. Two chains of carries run side by side.
    #[inline(always)]
    fn to_term(self, factor: &[V; 10]) -> [V; 10] {
        let mut limbs = *factor;
        unroll!(i in [0 5 1 6 2 7 3 8 4 9 5 0] {
            let carry = limbs[i] >> width(i);
            limbs[i] = limbs[i].low_bits(width(i));
            limbs[(i + 1) % 10] = limbs[(i + 1) % 10] + if i == 9 { carry.times_19() } else { carry };
        });
        limbs
    }
}

const fn width(index: usize) -> usize {
    26 - index % 2
}
