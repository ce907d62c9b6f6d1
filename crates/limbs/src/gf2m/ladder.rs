//! The Montgomery ladder on y² + xy = x³ + ax² + b, with the formulas of López and Dahab.

use core::ops::{Add, Mul};

use crate::ct::Mask;
use crate::modulus::Words;
use crate::words;

/// A point up to sign, whose x-coordinate is `x / z`. At infinity `z` is zero.
#[derive(Clone, Copy)]
pub struct Projective<E> {
    /// The numerator.
    pub x: E,
    /// The denominator.
    pub z: E,
}

/// What the ladder needs of a field element.
pub(super) trait Operand: Copy + Add<Output = Self> + Mul<Output = Self> {
    /// Another element of the same field.
    fn sibling(self, words: &Words) -> Self;
    fn square(self) -> Self;
    fn select(mask: Mask, if_true: Self, if_false: Self) -> Self;
}

/// The inputs of a ladder, apart from the point.
pub(super) struct Ladder<'a> {
    pub(super) scalar: &'a Words,
    /// A public bound on the scalar's length.
    pub(super) bits: usize,
    /// The curve's b, unless it is one.
    pub(super) b: Option<&'a Words>,
}

impl Ladder<'_> {
    /// k·P and (k + 1)·P, for a point P whose `x` is not zero.
    #[inline(always)]
    pub(super) fn run<E: Operand>(&self, x: E) -> [Projective<E>; 2] {
        let (zero, one) = (x.sibling(&[0; 9]), x.sibling(&crate::modulus::ONE));
        let b = self.b.map(|b| x.sibling(b));
        let (mut twice, mut sum) = (Projective { x: one, z: zero }, Projective { x, z: one });
        let mut previous = Mask::FALSE;
        for position in (0..self.bits).rev() {
            let bit = Mask::from_bit(words::bits_at(self.scalar, position, 1));
            // The sum of the two points is the same in either order, so only the doubling chooses.
            let chosen = Projective::select(bit ^ previous, sum, twice);
            previous = bit;

            let (left, right) = (twice.x * sum.z, twice.z * sum.x);
            let (xx, zz) = (chosen.x.square(), chosen.z.square());
            sum.z = (left + right).square();
            let (cross, zzzz) = (left * right, zz.square());
            twice.z = xx * zz;
            sum.x = x * sum.z + cross;
            twice.x = match b {
                Some(b) => xx.square() + b * zzzz,
                None => xx.square() + zzzz,
            };
        }
        [
            Projective::select(previous, sum, twice),
            Projective::select(previous, twice, sum),
        ]
    }
}

#[expect(private_bounds, reason = "the methods are private too")]
impl<E: Operand> Projective<E> {
    #[inline(always)]
    fn select(mask: Mask, if_true: Self, if_false: Self) -> Self {
        Self {
            x: E::select(mask, if_true.x, if_false.x),
            z: E::select(mask, if_true.z, if_false.z),
        }
    }
}

impl<E> Projective<E> {
    #[inline(always)]
    pub(super) fn map<T>(self, convert: impl Fn(E) -> T) -> Projective<T> {
        Projective {
            x: convert(self.x),
            z: convert(self.z),
        }
    }
}
