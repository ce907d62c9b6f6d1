//! The field in vector lanes, as five limbs of 51 bits for AVX-512 IFMA.
//!
//! A factor's limbs are under 2^51 + 2^18, as the multiplier reads only 52 bits. A term's are
//! under 2^59: a product is left uncarried until after the addition that follows it.

use super::Words;
use super::field::{A24, Field, Lanes};
use super::table::Entry;
use super::vector::{FieldVector, pack};
use crate::vector::{Madd52, Vector};

#[derive(Clone, Copy)]
pub(super) struct Radix51<V: Madd52>(pub(super) V::Token);

impl<V: Madd52> Radix51<V> {
    /// A limb of 1024 p, which keeps the result positive when up to three terms are subtracted.
    #[inline(always)]
    pub(super) fn bias(self, index: usize) -> V {
        self.splat(((1 << 51) - if index == 0 { 19 } else { 1 }) << 10)
    }

    /// Joins the halves of the partial products, of which the high ones start at bit 52, not 51.
    #[inline(always)]
    fn reduce(self, low: &[V; 10], high: &[V; 10]) -> [V; 5] {
        let mut term = [self.splat(0); 5];
        unroll!(i in [0 1 2 3 4] {
            let wrapped = low[i + 5] + (high[i + 5] << 1);
            term[i] = low[i] + (high[i] << 1) + times_19(wrapped);
        });
        term
    }
}

impl<V: Madd52> Field for Radix51<V> {
    type Lanes = V;
    type Limbs = [V; 5];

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
    fn unpack(self, words: &[V; 4]) -> [V; 5] {
        let mut limbs = [words[0]; 5];
        unroll!(i in [0 1 2 3 4] { limbs[i] = V::bits(words, 51 * i, 51) });
        limbs
    }

    #[inline(always)]
    fn pack(self, term: &[V; 5], lane: usize) -> Words {
        pack(term, lane)
    }

    #[inline(always)]
    fn add(self, a: &[V; 5], b: &[V; 5]) -> [V; 5] {
        let mut sum = *a;
        unroll!(i in [0 1 2 3 4] { sum[i] = a[i] + b[i] });
        self.to_factor(&sum)
    }

    #[inline(always)]
    fn sub(self, a: &[V; 5], b: &[V; 5]) -> [V; 5] {
        let mut difference = *a;
        unroll!(i in [0 1 2 3 4] { difference[i] = a[i] + self.bias(i) - b[i] });
        self.to_factor(&difference)
    }

    #[inline(always)]
    fn mul(self, a: &[V; 5], b: &[V; 5]) -> [V; 5] {
        let (mut low, mut high) = ([self.splat(0); 10], [self.splat(0); 10]);
        // The lowest limbs come last because they are the last to be carried into.
        unroll!(i in [4 3 2 1 0] {
            unroll!(j in [4 3 2 1 0] {
                low[i + j] = low[i + j].add_low(a[i], b[j]);
                high[i + j + 1] = high[i + j + 1].add_high(a[i], b[j]);
            });
        });
        self.reduce(&low, &high)
    }

    #[inline(always)]
    fn square(self, a: &[V; 5]) -> [V; 5] {
        let (mut low, mut high) = ([self.splat(0); 10], [self.splat(0); 10]);
        unroll!(i in [4 3 2 1] {
            unroll!(j in [3 2 1 0] {
                if j < i {
                    low[i + j] = low[i + j].add_low(a[i], a[j]);
                    high[i + j + 1] = high[i + j + 1].add_high(a[i], a[j]);
                }
            });
        });
        unroll!(i in [4 3 2 1 0] {
            low[2 * i] = (low[2 * i] << 1).add_low(a[i], a[i]);
            low[2 * i + 1] = low[2 * i + 1] << 1;
            high[2 * i] = high[2 * i] << 1;
            high[2 * i + 1] = (high[2 * i + 1] << 1).add_high(a[i], a[i]);
        });
        self.reduce(&low, &high)
    }

    #[inline(always)]
    fn mul_a24(self, a: &[V; 5]) -> [V; 5] {
        let (zero, a24) = (self.splat(0), self.splat(A24));
        let (mut low, mut high) = ([zero; 10], [zero; 10]);
        unroll!(i in [0 1 2 3 4] {
            low[i] = zero.add_low(a[i], a24);
            high[i + 1] = zero.add_high(a[i], a24);
        });
        self.reduce(&low, &high)
    }

    #[inline(always)]
    fn select(self, mask: V, set: &[V; 5], clear: &[V; 5]) -> [V; 5] {
        mask.select(set, clear)
    }

    /// Takes any 64-bit limbs. All five carry at once.
    #[inline(always)]
    fn to_factor(self, term: &[V; 5]) -> [V; 5] {
        let mut factor = *term;
        factor[0] = term[0].low_bits(51).add_low(term[4] >> 51, self.splat(19));
        unroll!(i in [1 2 3 4] { factor[i] = term[i].low_bits(51) + (term[i - 1] >> 51) });
        factor
    }

    #[inline(always)]
    fn to_term(self, factor: &[V; 5]) -> [V; 5] {
        *factor
    }
}

#[inline(always)]
fn times_19<V: Vector>(limb: V) -> V {
    // Left alone, the optimiser makes this a 64-bit multiplication, which is slow on Intel.
    let four = V::splat(limb.token(), crate::ct::opaque(4));
    limb + limb.shift_each(four >> 2) + limb.shift_each(four)
}
