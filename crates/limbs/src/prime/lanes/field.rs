//! Montgomery arithmetic with one element in each lane, and reduction put off until it is needed.
//!
//! A product is a [`Terms`]: its limbs are signed and not carried. Terms can be added and
//! subtracted limb by limb, and [`Terms::carry`] makes [`Factors`] of a sum of up to four products
//! and a few factors. So a formula pays for one carry after each layer of additions.

use core::marker::PhantomData;
use core::ops::{Add, Mul, Sub};

use super::product::{self, each_limb};
use super::{BATCH, SparsePrime};
use crate::modulus::Words;
use crate::vector::{Multiplier, Quad, unroll};

/// The field modulo `P`, in `L` limbs that are each a vector `V`.
#[derive(Clone, Copy)]
pub(super) struct Field<V: Multiplier, P, const L: usize>(pub(super) V::Token, PhantomData<P>);

/// Numbers between p/2 and 9p/4, with every limb carried.
#[derive(Clone, Copy)]
pub(super) struct Factors<V, P, const L: usize>([V; L], PhantomData<P>);

/// Sums of products. That of two factors is below 2p, and its limbs are within ±7 · 2^58.
#[derive(Clone, Copy)]
pub(super) struct Terms<V, P, const L: usize>([V; L], PhantomData<P>);

/// Numbers below the radix, with every limb carried. They can be multiplied by [`Factors`] alone,
/// and such a product counts as two.
#[derive(Clone, Copy)]
pub(super) struct Imported<V, P, const L: usize>([V; L], PhantomData<P>);

impl<V: Multiplier, P: SparsePrime, const L: usize> Field<V, P, L> {
    const WIDTH: usize = product::limb_width::<V, P, L>();
    /// By this many bits the radix exceeds that of the one-lane kernels, which is 2^BITS.
    const SPARE_BITS: usize = L * Self::WIDTH - P::BITS;

    pub(super) fn new(token: V::Token) -> Self {
        Self(token, PhantomData)
    }

    /// Takes a number for each lane, in the Montgomery form of the one-lane kernels.
    #[inline(always)]
    pub(super) fn import<'a>(self, number: impl Fn(usize) -> &'a [u64]) -> Imported<V, P, L> {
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
    pub(super) fn factors<'a>(self, number: impl Fn(usize) -> &'a [u64]) -> Factors<V, P, L> {
        Terms(
            self.montgomery_apart::<false>(&self.import(number).0, &self.one().0),
            PhantomData,
        )
        .carry()
    }

    /// One, in Montgomery form.
    #[inline(always)]
    pub(super) fn one(self) -> Factors<V, P, L> {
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

    #[inline(always)]
    fn product<const SQUARE: bool>(self, a: &[V; L], b: &[V; L]) -> Terms<V, P, L> {
        let limbs = match L < 10 && !cfg!(debug_assertions) {
            true => product::montgomery::<V, P, L, SQUARE>(a, b),
            false => self.montgomery_apart::<SQUARE>(a, b),
        };
        Terms(limbs, PhantomData)
    }

    /// One copy of a product that is long, or seldom needed, suits the CPU's caches better.
    #[inline(never)]
    fn montgomery_apart<const SQUARE: bool>(self, a: &[V; L], b: &[V; L]) -> [V; L] {
        V::enable(
            self.0,
            #[inline(always)]
            move || product::montgomery::<V, P, L, SQUARE>(a, b),
        )
    }
}

impl<V: Multiplier, P: SparsePrime, const L: usize> Terms<V, P, L> {
    const WIDTH: usize = Field::<V, P, L>::WIDTH;

    /// Takes off the multiple of p that leaves about p to 2p, and carries.
    #[inline(always)]
    pub(super) fn carry(mut self) -> Factors<V, P, L> {
        if !V::IFMA {
            // Whole products overlap, so the top limb alone says too little.
            self.carry_limb(L - 2);
        }
        let top = self.0[L - 1];
        let excess = top.shift_signed(P::BITS % Self::WIDTH) - V::splat(top.token(), 1);
        self.subtract_multiple(excess);
        if V::SHIFTS_SIGNED {
            each_limb!(i < L - 1, { self.carry_limb(i) });
            return Factors(self.0, PhantomData);
        }
        // A loan from the next limb keeps each one positive, for an unsigned shift.
        let loan: u64 = 1 << 63;
        each_limb!(i < L, {
            let borrowed = if i < L - 1 { loan } else { 0 };
            let lent = if i > 0 { loan >> Self::WIDTH } else { 0 };
            let balance = V::splat(top.token(), borrowed.wrapping_sub(lent));
            self.0[i] = (self.0[i] + balance).opaque();
            if let Some(below) = i.checked_sub(1) {
                self.0[i] = self.0[i] + (self.0[below] >> Self::WIDTH);
                self.0[below] = self.0[below].low_bits(Self::WIDTH);
            }
        });
        Factors(self.0, PhantomData)
    }

    /// The opposite in the lanes where `mask` is all ones.
    #[inline(always)]
    pub(super) fn negated_if(mut self, mask: V) -> Self {
        each_limb!(i < L, { self.0[i] = (self.0[i] ^ mask) - mask });
        self
    }

    /// Subtracts `small · p`.
    #[inline(always)]
    fn subtract_multiple(&mut self, small: V) {
        self.0[0] = self.0[0] + small;
        each_limb!(i < P::POWERS.len(), {
            self.add_power(-P::POWERS[i].0, P::POWERS[i].1, small);
        });
    }

    /// Adds `sign · small · 2^power`.
    #[inline(always)]
    fn add_power(&mut self, sign: i64, power: usize, small: V) {
        let (limb, part) = (
            &mut self.0[power / Self::WIDTH],
            small << (power % Self::WIDTH),
        );
        *limb = if sign > 0 { *limb + part } else { *limb - part };
    }

    #[inline(always)]
    fn carry_limb(&mut self, i: usize) {
        self.0[i + 1] = self.0[i + 1] + self.0[i].shift_signed(Self::WIDTH);
        self.0[i] = self.0[i].low_bits(Self::WIDTH);
    }
}

impl<V: Multiplier, P: SparsePrime, const L: usize> Factors<V, P, L> {
    #[inline(always)]
    pub(super) fn terms(&self) -> Terms<V, P, L> {
        Terms(self.0, PhantomData)
    }

    #[inline(always)]
    pub(super) fn square(&self) -> Terms<V, P, L> {
        self.field().product::<true>(&self.0, &self.0)
    }

    /// `set` in the lanes where `mask` is all ones, and `clear` where it is zero.
    #[inline(always)]
    pub(super) fn select(mask: V, set: &Self, clear: &Self) -> Self {
        Self(mask.select(&set.0, &clear.0), PhantomData)
    }

    /// Each lane, fully reduced, in the Montgomery form of the one-lane kernels.
    #[inline(never)]
    pub(super) fn export(&self) -> [Words; BATCH] {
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

    #[inline(always)]
    fn field(&self) -> Field<V, P, L> {
        Field::new(self.0[0].token())
    }
}

impl<V: Multiplier, P: SparsePrime, const L: usize> Mul for &Factors<V, P, L> {
    type Output = Terms<V, P, L>;

    #[inline(always)]
    fn mul(self, other: Self) -> Self::Output {
        self.field().product::<false>(&self.0, &other.0)
    }
}

impl<V: Multiplier, P: SparsePrime, const L: usize> Mul<&Factors<V, P, L>> for Imported<V, P, L> {
    type Output = Terms<V, P, L>;

    #[inline(always)]
    fn mul(self, other: &Factors<V, P, L>) -> Self::Output {
        other.field().product::<false>(&self.0, &other.0)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<V: Multiplier, P, const L: usize> $operator for Terms<V, P, L> {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: Self) -> Self {
                each_limb!(i < L, { self.0[i] = self.0[i].$method(other.0[i]) });
                self
            }
        }
    )*};
}
operators!(Add add, Sub sub);

macro_rules! shuffles {
    ($($name:ident),*) => {$(
        impl<V: Quad, P, const L: usize> $name<V, P, L> {
            /// In each lane, the lane that `sources` names, which may be secret.
            #[inline(always)]
            pub(super) fn permute(mut self, sources: V) -> Self {
                each_limb!(i < L, { self.0[i] = self.0[i].permute(sources) });
                self
            }

            /// [`Self::permute`] by a constant.
            #[inline(always)]
            pub(super) fn take(self, sources: [u64; 4]) -> Self {
                let sources = V::gather(self.0[0].token(), |lane| sources[lane]);
                self.permute(sources)
            }

            /// `other` in the lanes that are marked with 1.
            #[inline(always)]
            pub(super) fn blend(mut self, [a, b, c, d]: [u8; 4], other: Self) -> Self {
                let lanes = a | b << 1 | c << 2 | d << 3;
                each_limb!(i < L, { self.0[i] = self.0[i].blend(lanes, other.0[i]) });
                self
            }
        }
    )*};
}
shuffles!(Terms, Factors);

#[cfg(test)]
impl<V: Copy, P, const L: usize> Factors<V, P, L> {
    pub(super) fn from_limbs(limbs: [V; L]) -> Self {
        Self(limbs, PhantomData)
    }

    pub(super) fn limbs(&self) -> [V; L] {
        self.0
    }
}

#[cfg(test)]
impl<V: Copy, P, const L: usize> Terms<V, P, L> {
    pub(super) fn limbs(&self) -> [V; L] {
        self.0
    }
}
