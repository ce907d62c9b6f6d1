//! Moves numbers between lanes of limbs and the words of the one-lane kernels.

use core::marker::PhantomData;
use core::ops::Mul;

use super::{Factors, Field, Terms};
use crate::modulus::Words;
use crate::prime::lanes::product::each_limb;
use crate::prime::lanes::{BATCH, SparsePrime};
use crate::vector::Multiplier;

/// Numbers below the radix, with every limb carried. They can be multiplied by [`Factors`] alone,
/// and such a product counts as two. It is right if the factor is a multiple of [`Field::unit`].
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
    const RADIX_BITS: usize = L * Self::WIDTH;
    /// By this many bits the radix exceeds that of the one-lane kernels.
    const SPARE_BITS: usize = Self::RADIX_BITS.saturating_sub(64 * P::WORDS);
    /// By this many it falls short, which no shift can make up for.
    const MISSING_BITS: usize = (64 * P::WORDS).saturating_sub(Self::RADIX_BITS);

    /// Takes a number for each lane, in the Montgomery form of the one-lane kernels.
    #[inline(always)]
    pub(in crate::prime::lanes) fn import<'a>(
        self,
        number: impl Fn(usize) -> &'a [u64],
    ) -> Imported<V, P, L> {
        let zero = V::splat(self.0, 0);
        let mut limbs = [zero; L];
        each_limb!(i < P::WORDS, {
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
                if Self::WIDTH * j - offset < 64 && first + j < L {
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
            self.montgomery_apart::<false>(&self.import(number).0, &self.unit().0),
            PhantomData,
        )
        .carry()
    }

    #[inline(always)]
    pub(in crate::prime::lanes) fn zero(self) -> Factors<V, P, L> {
        Terms([V::splat(self.0, 0); L], PhantomData).carry()
    }

    /// One, in the form that a factor of an [`Imported`] number takes.
    #[inline(always)]
    pub(in crate::prime::lanes) fn unit(self) -> Factors<V, P, L> {
        self.power_of_two(Self::RADIX_BITS - Self::MISSING_BITS)
    }

    /// `factors` divided by [`Self::unit`].
    #[inline(always)]
    pub(in crate::prime::lanes) fn without_unit(
        self,
        factors: Factors<V, P, L>,
    ) -> Factors<V, P, L> {
        if const { Self::MISSING_BITS == 0 } {
            return factors;
        }
        let inverse = self.power_of_two(Self::RADIX_BITS + Self::MISSING_BITS);
        let product = self.montgomery_apart::<false>(&factors.0, &inverse.0);
        Terms(product, PhantomData).carry()
    }

    /// For an exponent that exceeds the prime's length by a few bits at most.
    #[inline(always)]
    fn power_of_two(self, exponent: usize) -> Factors<V, P, L> {
        let mut power = Terms([V::splat(self.0, 0); L], PhantomData);
        let one = V::splat(self.0, 1);
        match exponent.checked_sub(P::BITS) {
            None => power.add_power(1, exponent, one),
            // 2^BITS - p, shifted.
            Some(shift) => {
                power.add_power(P::SIGN, shift, one);
                each_limb!(i < P::POWERS.len() - 1, {
                    let (sign, position) = P::POWERS[i + 1];
                    power.add_power(-P::SIGN * sign, position + shift, one);
                });
            }
        }
        power.carry()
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
                let old_radix = field.power_of_two(64 * P::WORDS);
                let product = field.montgomery_apart::<false>(&self.0, &old_radix.0);
                let mut kept = Terms::<V, P, L>(product, PhantomData);
                if P::SIGN < 0 {
                    kept.subtract_multiple(V::splat(field.0, u64::MAX));
                }
                // It is between 0 and 2p.
                let mut less_p = kept;
                less_p.subtract_multiple(V::splat(field.0, 1));
                each_limb!(i < L - 1, {
                    kept.carry_limb(i);
                    less_p.carry_limb(i);
                });
                let below_p = less_p.0[L - 1].shift_signed(63).opaque();
                let limbs = below_p.select(&kept.0, &less_p.0);
                for i in 0..P::WORDS {
                    let (first, offset) = (64 * i / width, 64 * i % width);
                    let mut word = limbs[first] >> offset;
                    unroll!(j in [1 2 3] {
                        if width * j - offset < 64 && first + j < L {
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
