//! Curves y² = x³ + ax + b over GF(p): one implementation, compiled for each size and kernel.

#![expect(
    clippy::op_ref,
    reason = "a borrowed operand is not copied on its way to a kernel"
)]

mod constants;
mod jobs;
mod lanes;
mod multiply;
mod named;
mod point;
mod recode;
mod square_root;
#[cfg(test)]
mod tests;

use limbs::modulus::{Modulus, Words};
use limbs::prime::lanes::{BatchLanes, Lanes, Work};
use limbs::prime::{Field, PrimeField};
use limbs::words;

pub(crate) use self::named::named;
use crate::group::{Group, Point, Unvalidated};
use crate::{BATCH, Error};

pub(crate) struct PrimeCurve {
    field: PrimeField,
    a: Words,
    b: Words,
    /// The values of a that make doubling cheaper.
    a_kind: CoefficientKind,
    generator: Point,
    order: Modulus,
    cofactor: u64,
    /// Multiples of the generator, as `multiply::Summands` reads them.
    table: Option<&'static [u64]>,
}

#[derive(Clone, Copy)]
enum CoefficientKind {
    MinusThree,
    Zero,
    Other,
}

impl PrimeCurve {
    /// Finishes the validation of a curve modulo the prime `p`.
    pub(crate) fn generic(p: Words, numbers: Unvalidated) -> Result<Self, Error> {
        let curve = Self::new(PrimeField::generic(p), numbers, None);
        let p = curve.field.modulus();
        let a_cubed = p.mul(&curve.a, &p.mul(&curve.a, &curve.a));
        let discriminant = p.add(
            &p.mul(&words::resize(&[4]), &a_cubed),
            &p.mul(&words::resize(&[27]), &p.mul(&curve.b, &curve.b)),
        );
        let generator = curve.generator;
        Err(Error::InvalidParameters(
            if discriminant == Words::default() {
                "the curve is singular"
            } else if !curve.contains(&generator) {
                "the generator is not on the curve"
            } else if !curve.field.run(jobs::HasOrder(&curve, &generator)) {
                "the generator does not have the stated order"
            } else {
                return Ok(curve);
            },
        ))
    }

    const fn new(field: PrimeField, numbers: Unvalidated, table: Option<&'static [u64]>) -> Self {
        Self {
            a_kind: CoefficientKind::of(&numbers.a, field.modulus().value()),
            field,
            a: numbers.a,
            b: numbers.b,
            generator: numbers.generator,
            order: numbers.order,
            cofactor: numbers.cofactor,
            table,
        }
    }

    /// Calls `run` with the vector kernels, for a curve that is as the `lanes` module assumes.
    fn in_lanes<F: Field, T>(
        &self,
        _: F,
        work: Work,
        run: impl FnOnce(&dyn Lanes) -> T,
    ) -> Option<T> {
        if const { !F::HAS_LANES } {
            return None;
        }
        self.suits_lanes().then(|| self.field.lanes(work))?.map(run)
    }

    /// The same for batches.
    fn in_batch_lanes<F: Field, T>(
        &self,
        _: F,
        run: impl FnOnce(&dyn BatchLanes) -> T,
    ) -> Option<T> {
        if const { !F::HAS_BATCHES } {
            return None;
        }
        self.suits_lanes()
            .then(|| self.field.batch_lanes())?
            .map(run)
    }

    fn suits_lanes(&self) -> bool {
        let (n, bits) = (self.order.value(), self.field_bits());
        let is_just_under = self.order.bits() == bits && words::bits_at(n, bits - 2, 2) == 0b11;
        matches!(self.a_kind, CoefficientKind::MinusThree) && is_just_under
    }

    fn contains(&self, point: &Point) -> bool {
        self.field.modulus().mul(&point.y, &point.y) == self.y_squared(&point.x)
    }

    fn y_squared(&self, x: &Words) -> Words {
        let p = self.field.modulus();
        let montgomery_x = p.montgomery_mul(x, p.r_squared());
        let x_squared_plus_a = p.add(&p.montgomery_mul(x, &montgomery_x), &self.a);
        p.add(&p.montgomery_mul(&x_squared_plus_a, &montgomery_x), &self.b)
    }

    fn check_range(&self, coordinate: &Words) -> Result<(), Error> {
        let in_range = words::less(coordinate, self.field.modulus().value()).declassify();
        in_range.then_some(()).ok_or(Error::CoordinateOutOfRange)
    }
}

impl Group for PrimeCurve {
    fn order(&self) -> &Modulus {
        &self.order
    }

    fn cofactor(&self) -> u64 {
        self.cofactor
    }

    fn field_bits(&self) -> usize {
        self.field.modulus().bits()
    }

    fn validate(&self, point: &Point) -> Result<(), Error> {
        self.check_range(&point.x)?;
        self.check_range(&point.y)?;
        if !self.contains(point) {
            return Err(Error::PointNotOnCurve);
        }
        if self.cofactor != 1 && !self.field.run(jobs::HasOrder(self, point)) {
            return Err(Error::PointNotInSubgroup);
        }
        Ok(())
    }

    fn decompress(&self, x: &Words, y_bit: bool) -> Result<Point, Error> {
        self.check_range(x)?;
        let p = self.field.modulus();
        let y = square_root::vartime(p, &self.y_squared(x)).ok_or(Error::PointNotOnCurve)?;
        let mut point = Point { x: *x, y };
        if self.y_bit(&point) != y_bit {
            point.y = p.sub(&Words::default(), &y);
        }
        Ok(point)
    }

    fn y_bit(&self, point: &Point) -> bool {
        point.y[0] & 1 == 1
    }

    fn multiply_base(&self, k: &Words) -> Point {
        match self.table {
            Some(table) => self.field.run(jobs::FixedBase(self, k, table)),
            None => self.field.run(jobs::VariableBase(self, k, &self.generator)),
        }
    }

    fn multiply_x(&self, k: &Words, point: &Point) -> Words {
        self.field.run(jobs::VariableBase(self, k, point)).x
    }

    fn multiply_both(&self, k: &Words, point: &Point) -> Option<[Point; 2]> {
        self.field.run(jobs::BothBases(self, k, self.table?, point))
    }

    fn multiply_base_batch(&self, scalars: [&Words; BATCH]) -> Option<[Point; BATCH]> {
        self.field.run(jobs::FixedBase(self, scalars, self.table?))
    }

    fn multiply_batch(
        &self,
        scalars: [&Words; BATCH],
        points: [&Point; BATCH],
    ) -> Option<[Point; BATCH]> {
        self.field.run(jobs::VariableBase(self, scalars, points))
    }

    fn combination_has_x_vartime(&self, u1: &Words, u2: &Words, point: &Point, r: &Words) -> bool {
        self.field.run(jobs::Verify {
            curve: self,
            u1,
            u2,
            point,
            r,
        })
    }
}

impl CoefficientKind {
    const fn of(a: &Words, p: &Words) -> Self {
        if words::bit_length_vartime(a) == 0 {
            return Self::Zero;
        }
        let (mut i, mut carry) = (0, 3);
        while i < a.len() {
            let sum = a[i] as u128 + carry;
            if sum as u64 != p[i] {
                return Self::Other;
            }
            (i, carry) = (i + 1, sum >> 64);
        }
        Self::MinusThree
    }
}
