//! What keys, ECDH and ECDSA need from a curve, so that they are written once for all of them.

use limbs::modulus::{MAX_WORDS, Modulus, Words};

use crate::{BATCH, Error};

/// The longest coordinate or scalar in bytes.
pub(crate) const MAX_BYTES: usize = 8 * MAX_WORDS;

/// Affine coordinates as they go on the wire: plain integers, or bit strings in a binary field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Point {
    pub(crate) x: Words,
    pub(crate) y: Words,
}

/// The subgroup of prime order n that a curve's generator G spans.
///
/// A scalar `k` is secret and in `[1, n)`. A point has passed [`Group::validate`].
pub(crate) trait Group: Send + Sync {
    /// n, with operands long enough to hold a coordinate too.
    fn order(&self) -> &Modulus;

    /// The number of points on the curve, divided by n.
    fn cofactor(&self) -> u64;

    /// The length of a coordinate in bits.
    fn field_bits(&self) -> usize;

    /// Full public-key validation (SP 800-56A, 5.6.2.3.3) of any two numbers.
    fn validate(&self, point: &Point) -> Result<(), Error>;

    /// The point with any `x` and this compression bit (SEC 1, 2.3.4). The caller validates it.
    fn decompress(&self, x: &Words, y_bit: bool) -> Result<Point, Error>;

    /// The compression bit (SEC 1, 2.3.3).
    fn y_bit(&self, point: &Point) -> bool;

    /// k·G.
    fn multiply_base(&self, k: &Words) -> Point;

    /// The x-coordinate of k·G.
    fn multiply_base_x(&self, k: &Words) -> Words {
        self.multiply_base(k).x
    }

    /// The x-coordinate of k·`point`.
    fn multiply_x(&self, k: &Words, point: &Point) -> Words;

    /// k·G and k·`point`, if the curve and the CPU can do that faster than one by one.
    fn multiply_both(&self, _k: &Words, _point: &Point) -> Option<[Point; 2]> {
        None
    }

    /// Each scalar times G, if the curve and the CPU can do that faster than one by one.
    fn multiply_base_batch(&self, _scalars: [&Words; BATCH]) -> Option<[Point; BATCH]> {
        None
    }

    /// Each scalar times its point, if the curve and the CPU can do that faster than one by one.
    fn multiply_batch(
        &self,
        _scalars: [&Words; BATCH],
        _points: [&Point; BATCH],
    ) -> Option<[Point; BATCH]> {
        None
    }

    /// Whether `u1`·G + `u2`·`point` is finite with x ≡ `r` mod n. `u1` alone may be zero.
    fn combination_has_x_vartime(&self, u1: &Words, u2: &Words, point: &Point, r: &Words) -> bool;

    /// The length of a coordinate in bytes.
    fn field_len(&self) -> usize {
        self.field_bits().div_ceil(8)
    }

    /// The length of a scalar in bytes.
    fn scalar_len(&self) -> usize {
        self.order().bits().div_ceil(8)
    }
}

/// The numbers of a curve given at run time, before any check but that they fit.
pub(crate) struct Unvalidated {
    pub(crate) a: Words,
    pub(crate) b: Words,
    pub(crate) generator: Point,
    /// Known to be a prime that fits the field's size and the cofactor.
    pub(crate) order: Modulus,
    pub(crate) cofactor: u64,
}
