//! Moves numbers between lanes of limbs and the words of the one-lane kernels.

use core::marker::PhantomData;
use core::ops::Mul;

use super::{Factors, Field, Terms};
use crate::modulus::Words;
use crate::prime::lanes::product::each_limb;
use crate::prime::lanes::{BATCH, SparsePrime};
use crate::vector::{Multiplier, unroll};

/// Numbers below the radix, with every limb carried. They can be multiplied by [`Factors`] alone,
/// and such a product counts as two.
#[derive(Clone, Copy)]
pub(in crate::prime::lanes) struct Imported<V, P, const L: usize>([V; L], PhantomData<P>);

impl<V: Multiplier, P: SparsePrime, const L: usize> Mul<&Factors<V, P, L>> for Imported<V, P, L> {
    type Output = Terms<V, P, L>;

    #[inline(always)]
    fn mul(self, other: &Factors<V, P, L>) -> Self::Output {
        other.field().product::<false>(&self.0, &other.0)
    }
}

impl<V: Multiplier, P: SparsePrime, const L: usize> Field<V, P, L> {
    /// By this many bits the radix exceeds that of the one-lane kernels, which is 2^BITS.
    const SPARE_BITS: usize = L * Self::WIDTH - P::BITS;

    /// Takes a number for each lane, in the Montgomery form of the one-lane kernels.
    #[inline(always)]
    pub(in crate::prime::lanes) fn import<'a>(
        self,
        number: impl Fn(usize) -> &'a [u64],
    ) -> Imported<V, P, L> {
        let zero = V::splat(self.0, 0);
        let mut limbs = [zero; L];
        each_limb!(i < P::BITS / 64, {
            let word = V::gather(
                self.0,
                #[inline(always)]
                |lane| number(lane)[i],
            );
            // A shift changes the radix. Each word falls into four limbs at most.
            let start = 64 * i + Self::SPARE_BITS;
            let (first, offset) = (start / Self::WIDTH, start % Self::WIDTH);
            limbs[first] = limbs[first] | (word << offset).low_bits(Self::WIDTH);
            unroll!(j in [1 2 3] {
                if Self::WIDTH * j - offset < 64 {
                    let part = (word >> (Self::WIDTH * j - offset)).low_bits(Self::WIDTH);
                    limbs[first + j] = limbs[first + j] | part;
                }
            });
        });
        Imported(limbs, PhantomData)
    }

    /// [`Self::import`] outside a loop, for any use.
    #[inline(always)]
    pub(in crate::prime::lanes) fn factors<'a>(
        self,
        number: impl Fn(usize) -> &'a [u64],
    ) -> Factors<V, P, L> {
        Terms(
            self.montgomery_apart::<false>(&self.import(number).0, &self.one().0),
            PhantomData,
        )
        .carry()
    }

    #[inline(always)]
    pub(in crate::prime::lanes) fn zero(self) -> Factors<V, P, L> {
        Terms([V::splat(self.0, 0); L], PhantomData).carry()
    }

    /// One, in Montgomery form.
    #[inline(always)]
    pub(in crate::prime::lanes) fn one(self) -> Factors<V, P, L> {
        let mut limbs = [V::splat(self.0, 0); L];
        // The radix is 2^SPARE_BITS (2^BITS - p), and p brings it within the bounds.
        limbs[0] = V::splat(self.0, (1 << Self::SPARE_BITS) - 1);
        let mut one = Terms(limbs, PhantomData);
        for &(sign, power) in P::POWERS {
            one.add_power(sign, power, V::splat(self.0, 1));
            if power < P::BITS {
                one.add_power(-sign, power + Self::SPARE_BITS, V::splat(self.0, 1));
            }
        }
        one.carry()
    }
}

impl<V: Multiplier, P: SparsePrime, const L: usize> Factors<V, P, L> {
    /// Each lane, fully reduced, in the Montgomery form of the one-lane kernels.
    #[inline(never)]
    pub(in crate::prime::lanes) fn export(&self) -> [Words; BATCH] {
        let (field, width) = (self.field(), Field::<V, P, L>::WIDTH);
        let mut numbers = [Words::default(); BATCH];
        V::enable(
            field.0,
            #[inline(always)]
            || {
                let mut old_radix = [V::splat(field.0, 0); L];
                old_radix[L - 1] = V::splat(field.0, 1 << (P::BITS % width));
                let product = field.montgomery_apart::<false>(&self.0, &old_radix);
                // It is below 2p.
                let mut kept = Terms::<V, P, L>(product, PhantomData);
                let mut less_p = kept;
                less_p.subtract_multiple(V::splat(field.0, 1));
                each_limb!(i < L - 1, {
                    kept.carry_limb(i);
                    less_p.carry_limb(i);
                });
                let below_p = less_p.0[L - 1].shift_signed(63).opaque();
                let limbs = below_p.select(&kept.0, &less_p.0);
                for i in 0..P::BITS / 64 {
                    let (first, offset) = (64 * i / width, 64 * i % width);
                    let mut word = limbs[first] >> offset;
                    unroll!(j in [1 2 3] {
                        if width * j - offset < 64 {
                            word = word | limbs[first + j] << (width * j - offset);
                        }
                    });
                    for (lane, number) in numbers[..V::WIDTH].iter_mut().enumerate() {
                        number[i] = word.lane(lane);
                    }
                }
            },
        );
        numbers
    }
}
