//! The work in one point multiplication, for models of hardware.

use limbs::gf2m::Tally;

use super::named;
use crate::Curve;

/// The field operations in one point multiplication on a binary curve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldOperations {
    /// Additions, which are XORs.
    pub additions: u64,
    /// Squarings.
    pub squarings: u64,
    /// Multiplications, those by a constant included.
    pub multiplications: u64,
    /// Inversions. The squarings and multiplications inside them are not counted.
    pub inversions: u64,
}

impl Curve {
    /// Runs one point multiplication, to affine x and y, and counts its field operations. They are
    /// the same for every scalar and point. `None` for a prime curve.
    ///
    /// ```
    /// let operations = ecc_core::Curve::Sect163r2.field_operations().unwrap();
    /// assert_eq!(operations.multiplications / 163, 6);
    /// ```
    pub fn field_operations(self) -> Option<FieldOperations> {
        let curve = named::curve(self)?;
        let tally = Tally::default();
        // Any scalar below the order will do.
        let scalar = curve.order.r();
        curve.multiply(curve.field.counting(&tally), scalar, &curve.generator);
        Some(FieldOperations {
            additions: tally.additions.get(),
            squarings: tally.squarings.get(),
            multiplications: tally.multiplications.get(),
            inversions: tally.inversions.get(),
        })
    }
}
