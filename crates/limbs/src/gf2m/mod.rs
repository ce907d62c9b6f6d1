//! Arithmetic in the binary fields GF(2^m), and the ladder of the curves over them.
//!
//! An element of N words is kept modulo F = f · x^(64N - m), a multiple of the field's polynomial f
//! that ends on a word boundary, and is brought below f only on the way out. Each standard
//! polynomial has a reduction of its own, and Barrett's method serves any other.

mod element;
mod kernels;
mod ladder;
mod pair;
mod reduction;
mod shape;
#[cfg(test)]
mod tests;

pub use element::{Arithmetic, Element, Tally};
pub use ladder::Projective;
use shape::Shape;

use crate::modulus::{MAX_WORDS, Words};

/// The polynomials over GF(2) modulo a public polynomial f, which is a field if f is irreducible.
#[derive(Clone)]
pub struct Field {
    degree: usize,
    shape: Shape,
    /// F without its leading term.
    tail: Words,
    /// x^(128N) / F without its leading term.
    reciprocal: Words,
    /// Bit i is the trace of x^i.
    traces: Words,
}

impl Field {
    /// From the exponents of f, highest first.
    ///
    /// # Panics
    /// Unless they descend, from an odd degree under 576.
    pub const fn new(exponents: &[usize]) -> Self {
        Self::with_shape(exponents, Shape::generic(exponents[0]))
    }

    /// Like [`Self::new`], with the reduction that was written for this polynomial.
    ///
    /// # Panics
    /// Unless it is the polynomial of a named curve.
    pub const fn named(exponents: &[usize]) -> Self {
        Self::with_shape(exponents, Shape::named(exponents))
    }

    const fn with_shape(exponents: &[usize], shape: Shape) -> Self {
        let [degree, ref lower @ ..] = *exponents else {
            panic!("a polynomial has a term");
        };
        assert!(degree % 2 == 1 && degree < 64 * MAX_WORDS);
        let mut tail = [0; MAX_WORDS];
        let mut i = 0;
        while i < lower.len() {
            assert!(lower[i] < exponents[i]);
            flip(&mut tail, lower[i] + 64 * shape.len - degree);
            i += 1;
        }
        Self {
            degree,
            shape,
            tail,
            reciprocal: reciprocal(&tail, shape.len),
            traces: traces(degree, lower),
        }
    }

    /// m.
    pub const fn degree(&self) -> usize {
        self.degree
    }

    /// Chooses the back end for a run of operations.
    pub fn arithmetic(&self) -> Arithmetic<'_> {
        Arithmetic::new(self, None)
    }

    /// Like [`Self::arithmetic`], but slower, and counts each operation.
    pub fn counting<'a>(&'a self, tally: &'a Tally) -> Arithmetic<'a> {
        Arithmetic::new(self, Some(tally))
    }
}

/// Long division, starting from the remainder that the leading term of the quotient leaves.
const fn reciprocal(tail: &Words, len: usize) -> Words {
    let (mut quotient, mut remainder) = ([0; MAX_WORDS], *tail);
    let mut position = 64 * len;
    while position > 0 {
        position -= 1;
        let leading = remainder[len - 1] >> 63;
        quotient[position / 64] |= leading << (position % 64);
        let (mut i, mut carry) = (0, 0);
        while i < len {
            let shifted = remainder[i] << 1 | carry;
            carry = remainder[i] >> 63;
            remainder[i] = shifted ^ (tail[i] * leading);
            i += 1;
        }
    }
    quotient
}

/// The trace of x^k is the sum of the k-th powers of the roots of f, so Newton's identities give it.
const fn traces(degree: usize, lower: &[usize]) -> Words {
    let mut traces = [0; MAX_WORDS];
    traces[0] = 1;
    let mut k = 1;
    while k < degree {
        let mut i = 0;
        while i < lower.len() && degree - lower[i] <= k {
            let earlier = k - (degree - lower[i]);
            let is_set = traces[earlier / 64] >> (earlier % 64) & 1 == 1;
            if is_set && (earlier > 0 || k % 2 == 1) {
                flip(&mut traces, k);
            }
            i += 1;
        }
        k += 1;
    }
    traces
}

const fn flip(words: &mut Words, position: usize) {
    words[position / 64] ^= 1 << (position % 64);
}
