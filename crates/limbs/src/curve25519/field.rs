//! Elements modulo 2^255 - 19, with their limb bounds in their type.
//!
//! The curve formulas alternate between a layer of additions and a layer of multiplications. So
//! adding or subtracting two [`Term`]s gives a [`Factor`], multiplying two factors gives a term,
//! and each back end carries only as much as the next layer needs.

use core::ops::{Add, Mul, Sub};

use super::Words;
use super::table::Entry;

/// `(A - 2) / 4`, for the Montgomery curve's `A = 486662`.
pub(super) const A24: u64 = 121_665;

/// One word from each of several independent computations.
pub(super) trait Lanes: Copy {
    const COUNT: usize;

    /// All ones in the lanes that have the bit at `position` set.
    fn bit_mask(self, position: usize) -> Self;
    fn xor(self, other: Self) -> Self;
    /// The `count` bits from `start` of a four-word number.
    fn bits(words: &[Self; 4], start: usize, count: usize) -> Self;
}

/// A back end. Its values are proofs that the CPU can run it.
pub(super) trait Field: Copy {
    type Lanes: Lanes;
    type Limbs: Copy;
    /// Set to skip `to_factor` where it would only make a costly copy.
    const TERMS_ARE_FACTORS: bool = false;

    fn splat(self, word: u64) -> Self::Lanes;
    /// Puts one number in each lane. There are `Lanes::COUNT` of them.
    fn transpose(self, numbers: &[Words]) -> [Self::Lanes; 4];
    /// The entry at each lane's index. Reads every entry of the row.
    fn lookup(self, row: &[Entry], index: Self::Lanes) -> [[Self::Lanes; 4]; 3];
    /// A number under 2^255, within the bounds of both a term and a factor.
    fn unpack(self, words: &[Self::Lanes; 4]) -> Self::Limbs;
    /// One lane of a term, as a number under 2^255 + 2^32.
    fn pack(self, term: &Self::Limbs, lane: usize) -> Words;

    fn add(self, a: &Self::Limbs, b: &Self::Limbs) -> Self::Limbs;
    fn sub(self, a: &Self::Limbs, b: &Self::Limbs) -> Self::Limbs;
    fn mul(self, a: &Self::Limbs, b: &Self::Limbs) -> Self::Limbs;
    fn square(self, a: &Self::Limbs) -> Self::Limbs;
    fn mul_a24(self, a: &Self::Limbs) -> Self::Limbs;
    fn select(self, mask: Self::Lanes, set: &Self::Limbs, clear: &Self::Limbs) -> Self::Limbs;

    /// Runs a product, which a back end may keep out of line.
    #[inline(always)]
    fn large<T>(self, product: impl FnOnce() -> T) -> T {
        product()
    }

    /// Brings a term within the bounds of a factor.
    #[inline(always)]
    fn to_factor(self, term: &Self::Limbs) -> Self::Limbs {
        *term
    }

    /// Brings a factor within the bounds of a term.
    fn to_term(self, factor: &Self::Limbs) -> Self::Limbs;

    /// A number under 2^255, the same in each lane.
    #[inline(always)]
    fn constant(self, [a, b, c, d]: Words) -> Term<Self> {
        let words = [self.splat(a), self.splat(b), self.splat(c), self.splat(d)];
        Term(self.unpack(&words), self)
    }
}

/// An element that can be added or subtracted.
#[derive(Clone, Copy)]
pub(super) struct Term<F: Field>(pub(super) F::Limbs, pub(super) F);

/// An element that can be multiplied.
#[derive(Clone, Copy)]
pub(super) struct Factor<F: Field>(pub(super) F::Limbs, pub(super) F);

impl<F: Field> Term<F> {
    #[inline(always)]
    pub(super) fn factor(self) -> Factor<F> {
        Factor(self.1.to_factor(&self.0), self.1)
    }

    /// The product of the two as factors. It copies them only if they must change.
    #[inline(always)]
    pub(super) fn times(&self, other: &Self) -> Self {
        match F::TERMS_ARE_FACTORS {
            true => multiply(self.1, &self.0, &other.0),
            false => self.factor() * other.factor(),
        }
    }

    #[inline(always)]
    pub(super) fn lane(&self, lane: usize) -> Words {
        self.1.pack(&self.0, lane)
    }
}

impl<F: Field> Factor<F> {
    /// From numbers under 2^255.
    #[inline(always)]
    pub(super) fn new(field: F, words: &[F::Lanes; 4]) -> Self {
        Self(field.unpack(words), field)
    }

    #[inline(always)]
    pub(super) fn term(self) -> Term<F> {
        Term(self.1.to_term(&self.0), self.1)
    }

    /// `self * other`, without the copies that passing values to a call would make.
    #[inline(always)]
    pub(super) fn times(&self, other: &Self) -> Term<F> {
        multiply(self.1, &self.0, &other.0)
    }

    #[inline(always)]
    pub(super) fn square(&self) -> Term<F> {
        self.1.large(
            #[inline(always)]
            move || Term(self.1.square(&self.0), self.1),
        )
    }

    #[inline(always)]
    pub(super) fn mul_a24(self) -> Term<F> {
        Term(self.1.mul_a24(&self.0), self.1)
    }

    #[inline(always)]
    pub(super) fn select(mask: F::Lanes, set: Self, clear: Self) -> Self {
        Self(set.1.select(mask, &set.0, &clear.0), set.1)
    }
}

impl<F: Field> Add for Term<F> {
    type Output = Factor<F>;

    #[inline(always)]
    fn add(self, other: Self) -> Factor<F> {
        Factor(self.1.add(&self.0, &other.0), self.1)
    }
}

impl<F: Field> Sub for Term<F> {
    type Output = Factor<F>;

    #[inline(always)]
    fn sub(self, other: Self) -> Factor<F> {
        Factor(self.1.sub(&self.0, &other.0), self.1)
    }
}

impl<F: Field> Mul for Factor<F> {
    type Output = Term<F>;

    #[inline(always)]
    fn mul(self, other: Self) -> Term<F> {
        self.times(&other)
    }
}

#[inline(always)]
fn multiply<F: Field>(field: F, a: &F::Limbs, b: &F::Limbs) -> Term<F> {
    field.large(
        #[inline(always)]
        move || Term(field.mul(a, b), field),
    )
}
