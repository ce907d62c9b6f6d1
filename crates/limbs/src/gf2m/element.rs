//! Elements of any size, with operators, for the formulas around the ladder.

use core::cell::Cell;
use core::ops::{Add, Mul};

use super::Field;
use super::ladder::{Ladder, Operand, Projective};
use crate::cpu::Adx;
use crate::ct::Mask;
use crate::modulus::{ONE, Words};
use crate::words;

/// A field with its back end chosen.
#[derive(Clone, Copy)]
pub struct Arithmetic<'a> {
    field: &'a Field,
    adx: Option<Adx>,
    tally: Option<&'a Tally>,
}

/// How many operations have run. Those inside an inversion are not counted apart.
#[derive(Default)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Tally {
    pub additions: Cell<u64>,
    pub squarings: Cell<u64>,
    pub multiplications: Cell<u64>,
    pub inversions: Cell<u64>,
}

/// An element of a field.
#[derive(Clone, Copy)]
pub struct Element<'a> {
    words: Words,
    arithmetic: Arithmetic<'a>,
}

impl<'a> Arithmetic<'a> {
    /// The polynomial with these coefficients, of which only the lowest m may be set.
    pub fn element(self, words: &Words) -> Element<'a> {
        Element {
            words: *words,
            arithmetic: self,
        }
    }

    pub(super) fn new(field: &'a Field, tally: Option<&'a Tally>) -> Self {
        let adx = Adx::detect();
        Self { field, adx, tally }
    }

    fn mul(self, a: &Words, b: &Words) -> Words {
        self.field.shape.kernels.mul(self.field, self.adx, a, b)
    }

    fn square(self, a: &Words, times: usize) -> Words {
        (self.field.shape.kernels).square(self.field, self.adx, a, times)
    }

    fn count(self, counter: fn(&Tally) -> &Cell<u64>, operations: usize) {
        if let Some(tally) = self.tally {
            counter(tally).update(|count| count + operations as u64);
        }
    }
}

impl Element<'_> {
    /// The coefficients of the representative of degree under m.
    pub fn to_words(self) -> Words {
        // With F = f · x^s, the remainder of a · x^s by F is x^s times that of a by f.
        let field = self.arithmetic.field;
        let shift = 64 * field.shape.len - field.degree;
        let mut power = Words::default();
        super::flip(&mut power, shift);
        let shifted = self.arithmetic.mul(&self.words, &power);
        let mut reduced = words::resize(&shifted[shift / 64..]);
        words::shift_right(&mut reduced, shift % 64);
        reduced
    }

    /// Whether this is zero.
    pub fn is_zero(self) -> Mask {
        words::is_zero(&self.to_words())
    }

    /// The square.
    pub fn square(self) -> Self {
        self.square_repeatedly(1)
    }

    /// The element to the power 2^`times`.
    pub fn square_repeatedly(self, times: usize) -> Self {
        self.arithmetic.count(|tally| &tally.squarings, times);
        self.sibling(&self.arithmetic.square(&self.words, times))
    }

    /// The inverse, or zero for zero: the power 2^m - 2, by Itoh and Tsujii's chain.
    pub fn invert(self) -> Self {
        let arithmetic = self.arithmetic;
        arithmetic.count(|tally| &tally.inversions, 1);
        let wanted = arithmetic.field.degree - 1;
        // The exponent of `power` is a run of ones, whose length takes on the bits of `wanted`.
        let mut power = self.words;
        for bit in (0..wanted.ilog2()).rev() {
            power = arithmetic.mul(&arithmetic.square(&power, wanted >> (bit + 1)), &power);
            if wanted >> bit & 1 == 1 {
                power = arithmetic.mul(&arithmetic.square(&power, 1), &self.words);
            }
        }
        self.sibling(&arithmetic.square(&power, 1))
    }

    /// Whether the trace, the sum of the m conjugates, is one.
    pub fn trace(self) -> Mask {
        let terms = self
            .to_words()
            .into_iter()
            .zip(self.arithmetic.field.traces);
        let folded = terms.fold(0, |folded, (word, traces)| folded ^ (word & traces));
        Mask::from_bit(folded.count_ones().into())
    }

    /// A z with z² + z equal to this element, if its trace is zero. The other is z + 1.
    pub fn half_trace(self) -> Self {
        // The sum of the powers 4^i for i below `wanted`, built up like the inverse's exponent.
        let wanted = self.arithmetic.field.degree.div_ceil(2);
        let mut sum = self;
        for bit in (0..wanted.ilog2()).rev() {
            sum = sum.square_repeatedly(2 * (wanted >> (bit + 1))) + sum;
            if wanted >> bit & 1 == 1 {
                sum = sum.square_repeatedly(2) + self;
            }
        }
        sum
    }

    /// k·P and (k + 1)·P on a curve with this `b`, where P has this x-coordinate, which is not
    /// zero. The scalar k is under 2^`bits`.
    pub fn ladder(self, b: &Words, scalar: &Words, bits: usize) -> [Projective<Self>; 2] {
        let b = (*b != ONE).then_some(b);
        let ladder = Ladder { scalar, bits, b };
        let Arithmetic { field, adx, tally } = self.arithmetic;
        if tally.is_some() {
            return ladder.run(self);
        }
        let ends = field.shape.kernels.ladder(field, adx, &self.words, &ladder);
        ends.map(|end| end.map(|words| self.sibling(&words)))
    }
}

impl Operand for Element<'_> {
    fn sibling(self, words: &Words) -> Self {
        self.arithmetic.element(words)
    }

    fn square(self) -> Self {
        self.square_repeatedly(1)
    }

    fn select(mask: Mask, if_true: Self, if_false: Self) -> Self {
        if_true.sibling(&mask.select_words(&if_true.words, &if_false.words))
    }
}

impl Add for Element<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.arithmetic.count(|tally| &tally.additions, 1);
        self.sibling(&core::array::from_fn(|i| self.words[i] ^ other.words[i]))
    }
}

impl Mul for Element<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.arithmetic.count(|tally| &tally.multiplications, 1);
        self.sibling(&self.arithmetic.mul(&self.words, &other.words))
    }
}
