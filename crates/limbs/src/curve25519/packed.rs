//! One ladder spread over four AVX2 lanes, for CPUs without IFMA.
//!
//! A step is a product, a square and a product. Between them two limbs share each word, which
//! halves the additions and the shuffles.

use super::field::{A24, Field, Lanes};
use super::radix25::{Radix25, twice_p};
use super::vector::{blend, permute};
use super::{ONE, Words};
use crate::cpu::Adx;
use crate::vector::{Quad, Vector, Ymm};

type Limbs = [Ymm<Adx>; 10];

/// Four elements, with each odd limb above the even limb before it.
#[derive(Clone, Copy)]
struct Packed([Ymm<Adx>; 5]);

/// The twin of [`super::ladder::multiply`] for one scalar.
#[inline(always)]
pub(super) fn ladder(adx: Adx, scalar: &Words, u: &Words) -> [Words; 2] {
    let field = Radix25::<Ymm<Adx>>(adx);
    let lanes = |words: [u64; 4]| Ymm::new(adx, words);
    let last_factors = Packed::new(&field.unpack(&field.transpose(&[ONE, ONE, ONE, *u])));
    // x2, z2, x3, z3
    let mut state = field.unpack(&field.transpose(&[ONE, [0; 4], *u, ONE]));
    let mut previous = 0;
    for position in (0..255).rev() {
        let bit = scalar[position / 64].bit_mask(position % 64);
        let swap = Ymm::splat(adx, bit ^ previous) & lanes([2, 2, 0, 0]);
        previous = bit;

        // A, B, C, D
        let sums = Packed::new(&state).sums_and_differences();
        let left = sums.permute(lanes([0, 1, 3, 2]) ^ swap).limbs();
        let right = sums.permute(lanes([0, 1, 0, 1]) ^ swap).limbs();
        // AA, BB, DA, CB
        let first = field.mul(&left, &right);
        let packed = Packed::new(&first);
        // AA + BB, E, DA + CB, DA - CB
        let sums = packed.sums_and_differences();
        // BB, E, 1, x1
        let right = packed.permute(lanes([1, 0, 3, 2])).blend(0b0010, sums);
        let right = right.blend(0b1100, last_factors).limbs();
        // AA, BB + (a24 + 1)·E, x3, (DA - CB)²
        let sums = sums.limbs();
        let mut left = field.columns::<true>(&sums, &sums);
        unroll!(i in [0 1 2 3 4 5 6 7 8 9] {
            let scaled = first[i] + sums[i].mul32(lanes([0, A24 + 1, 0, 0]));
            left[i] = left[i].blend(0b0011, scaled);
        });
        state = field.mul(&field.to_term(&left), &right);
    }
    [field.pack(&state, 0), field.pack(&state, 1)]
}

impl Packed {
    #[inline(always)]
    fn new(terms: &Limbs) -> Self {
        let mut words = [terms[0]; 5];
        unroll!(i in [0 1 2 3 4] { words[i] = terms[2 * i] | terms[2 * i + 1] << 32 });
        Self(words)
    }

    /// For products alone, which ignore the odd limb that is left above each even one.
    #[inline(always)]
    fn limbs(self) -> Limbs {
        let mut limbs = [self.0[0]; 10];
        unroll!(i in [0 1 2 3 4 5 6 7 8 9] { limbs[i] = self.0[i / 2] >> (i % 2 * 32) });
        limbs
    }

    /// The factors a + b, a - b, c + d, c - d from the terms a, b, c, d.
    #[inline(always)]
    fn sums_and_differences(self) -> Self {
        let adx = self.0[0].token();
        let mut sums = self.permute(Ymm::new(adx, [1, 0, 3, 2]));
        unroll!(i in [0 1 2 3 4] {
            // The complement and one make the negative, and 2p keeps each limb from borrowing.
            let offset = (twice_p(2 * i) | twice_p(2 * i + 1) << 32) + 1;
            let signed = self.0[i] ^ Ymm::new(adx, [0, !0, 0, !0]);
            sums.0[i] = sums.0[i] + signed + Ymm::new(adx, [0, offset, 0, offset]);
        });
        sums
    }

    #[inline(always)]
    fn permute(self, sources: Ymm<Adx>) -> Self {
        Self(permute(self.0, sources))
    }

    #[inline(always)]
    fn blend(self, lanes: u8, other: Self) -> Self {
        Self(blend(self.0, lanes, other.0))
    }
}

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;
    use pk_common::SeededRandom;

    use super::super::portable::P;
    use super::super::vector::limb_start;
    use super::*;
    use crate::oracle::big;

    #[test]
    #[ignore = "needs a CPU with ADX and AVX2"]
    fn terms_at_the_ends_of_their_bounds_do_not_overflow() {
        let adx = Adx::detect().unwrap();
        let (field, p) = (Radix25::<Ymm<Adx>>(adx), big(&P));
        let mut random = SeededRandom(7);
        for _ in 0..2000 {
            // For each lane, which of its limbs are as large as a term's can be. The rest are zero.
            let full = [(); 4].map(|()| random.edge_word());
            let limb = |lane: usize, i: usize| {
                (full[lane] >> i & 1) * ((1 << (26 - i % 2)) + (1 << 18) - 1)
            };
            let value = |lane: usize| -> BigUint {
                let part = |i| BigUint::from(limb(lane, i)) << limb_start::<10>(i);
                (0..10).map(part).sum()
            };
            let terms = core::array::from_fn(|i| Ymm::gather(adx, |lane| limb(lane, i)));
            let sums = Packed::new(&terms).sums_and_differences().limbs();
            let product = field.mul(&sums, &sums);
            let square = field.square(&sums);
            for lane in 0..4 {
                let (a, b) = (value(lane & 2), value(lane | 1));
                let root = if lane % 2 == 0 {
                    a + b
                } else {
                    a + &p + &p - b
                };
                for found in [&product, &square] {
                    assert_eq!(big(&field.pack(found, lane)) % &p, root.pow(2) % &p);
                }
            }
        }
    }
}
