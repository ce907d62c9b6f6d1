//! Arithmetic modulo an odd number.

use zeroize::{Zeroize, Zeroizing};

use super::engine::Engine;
use super::scalar::Scalar;
use super::{Divisor, Natural, bit_length};
use crate::ct::Mask;
use crate::words;

/// An odd number above 1. Its bit length is public and its value is not.
///
/// Operands may have any size. Results are fully reduced, in the words of the modulus.
#[derive(Clone)]
pub struct Modulus {
    value: Natural,
    bits: usize,
    negated_inverse: u64,
    divisor: Divisor,
}

/// A residue in Montgomery form, which is quick to multiply by. It belongs to one [`Modulus`].
#[derive(Clone)]
pub struct Factor(Natural);

impl Modulus {
    /// `None` if `value` is even or 1.
    pub fn new(value: &[u64]) -> Option<Self> {
        let bits = bit_length(value);
        // A number that is refused is no key, and one that is taken is known to be odd.
        if bits < 2 || !Mask::from_bit(value[0]).declassify() {
            return None;
        }
        Some(Self {
            value: Natural::resized(value, bits.div_ceil(64)),
            bits,
            negated_inverse: words::negated_inverse(value[0]),
            divisor: Divisor::new(value)?,
        })
    }

    /// The number, with no leading zero word.
    pub fn value(&self) -> &Natural {
        &self.value
    }

    /// Its length in bits.
    pub fn bits(&self) -> usize {
        self.bits
    }

    /// Its length in bytes.
    pub fn byte_len(&self) -> usize {
        self.bits.div_ceil(8)
    }

    /// `a mod self`.
    pub fn reduce(&self, a: &[u64]) -> Natural {
        self.divisor.remainder(a)
    }

    /// `a * b mod self`.
    pub fn mul(&self, a: &Natural, b: &[u64]) -> Natural {
        self.reduce(&a.times(b))
    }

    /// `a - b mod self`.
    pub fn sub(&self, a: &[u64], b: &[u64]) -> Natural {
        let mut difference = self.reduce(a);
        let borrow = words::sub_assign(&mut difference, &self.reduce(b));
        words::add_masked(&mut difference, &self.value, Mask::from_bit(borrow));
        difference
    }

    /// `1 / a mod self` by divsteps, for a public modulus of at most 576 bits and an `a` below it.
    /// The result is junk if there is no inverse.
    pub fn invert_small(&self, a: &[u64]) -> Natural {
        let fixed = crate::modulus::Modulus::new(words::resize(&self.value), self.value.len());
        let a = Zeroizing::new(words::resize(a));
        let inverse = Zeroizing::new(crate::invert::divide(&crate::modulus::ONE, &a, &fixed));
        Natural::resized(&*inverse, self.value.len())
    }

    /// Prepares `a` for [`Self::mul_by`].
    pub fn factor(&self, a: &[u64]) -> Factor {
        Factor(self.shift(a, 64 * self.value.len()))
    }

    /// `a * factor mod self`.
    pub fn mul_by(&self, a: &[u64], factor: &Factor) -> Natural {
        let mut product = match self.value.len() {
            len if a.len() <= len => Natural::resized(a, len),
            _ => self.reduce(a),
        };
        Scalar::new(self).multiply(&mut product, &factor.0);
        self.reduce_once(product)
    }

    /// The square of `factor`.
    pub fn square_factor(&self, factor: &Factor) -> Factor {
        Factor(self.mul_by(&factor.0, factor))
    }

    /// `-1 / self mod 2^64`.
    pub(super) fn negated_inverse(&self) -> u64 {
        self.negated_inverse
    }

    /// `(a << count) mod self`.
    pub(super) fn shift(&self, a: &[u64], count: usize) -> Natural {
        self.divisor.shifted_remainder(a, count)
    }

    /// Reduces a number below twice the modulus, held in at least the words of the modulus.
    pub(super) fn reduce_once(&self, mut a: Natural) -> Natural {
        let borrow = words::sub_assign(&mut a, &self.value);
        words::add_masked(&mut a, &self.value, Mask::from_bit(borrow));
        match self.value.len() {
            len if len == a.len() => a,
            len => Natural::resized(&a, len),
        }
    }
}

impl Drop for Modulus {
    fn drop(&mut self) {
        self.negated_inverse.zeroize();
    }
}
