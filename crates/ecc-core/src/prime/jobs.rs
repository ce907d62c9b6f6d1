//! A curve's operations as jobs for whichever field kernels are chosen.

use limbs::modulus::Words;
use limbs::prime::{Field, Job};
use limbs::{table, words};

use super::multiply::{self, ROW_LEN};
use super::point::{Affine, Coefficient, Jacobian};
use super::{CoefficientKind, PrimeCurve};
use crate::group::Point;

/// A scalar times the generator, from the curve's table.
pub(super) struct FixedBase<'a>(
    pub(super) &'a PrimeCurve,
    pub(super) &'a Words,
    pub(super) &'a [u64],
);

impl Job for FixedBase<'_> {
    type Output = Point;

    fn run<F: Field>(self, field: F) -> Point {
        let Self(curve, k, table) = self;
        let a = coefficient(field, curve);
        export(multiply::fixed_base(
            field,
            &a,
            &curve.order,
            k,
            table::entries(table),
        ))
    }
}

/// A scalar times a point.
pub(super) struct VariableBase<'a>(
    pub(super) &'a PrimeCurve,
    pub(super) &'a Words,
    pub(super) &'a Point,
);

impl Job for VariableBase<'_> {
    type Output = Point;

    fn run<F: Field>(self, field: F) -> Point {
        let Self(curve, k, point) = self;
        let a = coefficient(field, curve);
        export(multiply::variable_base(
            &a,
            &curve.order,
            k,
            &import(field, point),
        ))
    }
}

/// Whether n times any point of the curve is infinity.
pub(super) struct HasOrder<'a>(pub(super) &'a PrimeCurve, pub(super) &'a Point);

impl Job for HasOrder<'_> {
    type Output = bool;

    fn run<F: Field>(self, field: F) -> bool {
        let Self(curve, point) = self;
        // No multiples are prepared, since those of a point of small order may be infinity.
        let Affine { x, y } = import(field, point);
        let itself = &[[x.repr(), y.repr()]][..];
        let terms = [(curve.order.value(), itself), (&Words::default(), itself)];
        multiply::combination_vartime(field, &coefficient(field, curve), terms)
            .is_infinity_vartime()
    }
}

/// The equation of ECDSA verification.
pub(super) struct Verify<'a> {
    pub(super) curve: &'a PrimeCurve,
    pub(super) u1: &'a Words,
    pub(super) u2: &'a Words,
    pub(super) point: &'a Point,
    pub(super) r: &'a Words,
}

impl Job for Verify<'_> {
    type Output = bool;

    fn run<F: Field>(self, field: F) -> bool {
        let a = coefficient(field, self.curve);
        let multiples_of = |point| multiply::odd_multiples::<F, 8>(&import(field, point), &a);
        let generator_multiples = match self.curve.table {
            Some(table) => &table::entries(table)[..ROW_LEN],
            None => &multiples_of(&self.curve.generator)[..],
        };
        let terms = [
            (self.u1, generator_multiples),
            (self.u2, &multiples_of(self.point)),
        ];
        let sum = multiply::combination_vartime(field, &a, terms);
        if sum.is_infinity_vartime() {
            return false;
        }
        // Comparing X with x Z² for each x ≡ r mod n spares an inversion.
        let zz = sum.z.square();
        let mut x = *self.r;
        while words::less(&x, field.modulus().value()).declassify() {
            if (field.residue(&x) * &zz).equals(&sum.x).declassify() {
                return true;
            }
            words::add_assign(&mut x, self.curve.order.value());
        }
        false
    }
}

fn coefficient<F: Field>(field: F, curve: &PrimeCurve) -> Coefficient<F> {
    match curve.a_kind {
        CoefficientKind::MinusThree => Coefficient::MinusThree,
        CoefficientKind::Zero => Coefficient::Zero,
        CoefficientKind::Other => Coefficient::Other(field.residue(&curve.a)),
    }
}

fn import<F: Field>(field: F, point: &Point) -> Affine<F> {
    Affine {
        x: field.residue(&point.x),
        y: field.residue(&point.y),
    }
}

fn export<F: Field>(point: Jacobian<F>) -> Point {
    let Affine { x, y } = point.to_affine();
    Point {
        x: x.to_words(),
        y: y.to_words(),
    }
}
