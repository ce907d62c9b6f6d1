//! Montgomery arithmetic with one element in each lane, and reduction put off until it is needed.
//!
//! A product is a [`Terms`]: its limbs are signed and not carried. Terms can be added and
//! subtracted limb by limb, and [`Terms::carry`] makes [`Factors`] of a sum of up to four products
//! and a few factors. So a formula pays for one carry after each layer of additions.

mod convert;

use core::marker::PhantomData;
use core::ops::{Add, Mul, Sub};

use super::SparsePrime;
use super::product::{self, each_limb};
use crate::vector::{Multiplier, Quad};

/// The field modulo `P`, in `L` limbs that are each a vector `V`.
#[derive(Clone, Copy)]
pub(super) struct Field<V: Multiplier, P, const L: usize>(pub(super) V::Token, PhantomData<P>);

/// Numbers between p/2 and 9p/4, with every limb carried.
#[derive(Clone, Copy)]
pub(super) struct Factors<V, P, const L: usize>([V; L], PhantomData<P>);

/// Sums of products. That of two factors is between -p and 2p, and its limbs are within ±7 · 2^58.
#[derive(Clone, Copy)]
pub(super) struct Terms<V, P, const L: usize>([V; L], PhantomData<P>);

impl<V: Multiplier, P: SparsePrime, const L: usize> Field<V, P, L> {
    const WIDTH: usize = product::limb_width::<V, P, L>();

    pub(super) fn new(token: V::Token) -> Self {
        Self(token, PhantomData)
    }

    /// In line only where the call would show: inlined products are most of the crate's build time.
    #[inline(always)]
    fn product<const SQUARE: bool>(self, a: &[V; L], b: &[V; L]) -> Terms<V, P, L> {
        let limbs = match const { V::IFMA && !cfg!(debug_assertions) } {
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
        self.add_power(P::SIGN, 0, small);
        each_limb!(i < P::POWERS.len(), {
            self.add_power(-P::SIGN * P::POWERS[i].0, P::POWERS[i].1, small);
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

    /// The product, for a loop so short and serial that a call would show.
    #[inline(always)]
    pub(super) fn times_in_line(&self, other: &Self) -> Terms<V, P, L> {
        match const { L < 10 && !cfg!(debug_assertions) } {
            true => Terms(
                product::montgomery::<V, P, L, false>(&self.0, &other.0),
                PhantomData,
            ),
            false => self * other,
        }
    }

    /// `set` in the lanes where `mask` is all ones, and `clear` where it is zero.
    #[inline(always)]
    pub(super) fn select(mask: V, set: &Self, clear: &Self) -> Self {
        Self(mask.select(&set.0, &clear.0), PhantomData)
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
