//! A curve's operations as jobs for whichever field kernels are chosen.

use limbs::modulus::Words;
use limbs::prime::{Arithmetic, Field, Job, LANES, LaneJob, Lanes, Oblivious, Residue};
use limbs::table::{self, Plain};
use limbs::words;

use super::multiply::{self, ROW_LEN};
use super::point::{Affine, Coefficient, Jacobian};
use super::recode::OddDigits;
use super::{CoefficientKind, PrimeCurve};
use crate::group::Point;

/// A scalar times the generator, from the curve's table. `K` is one scalar, or one for each lane.
pub(super) struct FixedBase<'a, K>(
    pub(super) &'a PrimeCurve,
    pub(super) K,
    pub(super) &'a [u64],
);

impl Job for FixedBase<'_, &Words> {
    type Output = Point;

    fn run<F: Field>(self, field: F) -> Point {
        let Self(curve, k, table) = self;
        let a = coefficient(curve, |a| field.residue(a));
        let look_up = |i: usize, index| field.select(row(table, i), index);
        export(multiply::fixed_base(
            field,
            &a,
            &OddDigits::new(k, &curve.order),
            look_up,
        ))
    }
}

impl LaneJob for FixedBase<'_, [&Words; LANES]> {
    type Output = [Point; LANES];

    fn run<L: Lanes>(self, lanes: L) -> Self::Output {
        let Self(curve, scalars, table) = self;
        let a = coefficient(curve, |a| lanes.residues([a; LANES]));
        let digits = scalars.map(|k| OddDigits::new(k, &curve.order));
        let look_up = |i: usize, index| lanes.select_from_shared(row(table, i), index);
        export_lanes(lanes, multiply::fixed_base(lanes, &a, &digits, look_up))
    }
}

/// A scalar times a point. `K` and `P` are one of each, or one for each lane.
pub(super) struct VariableBase<'a, K, P>(pub(super) &'a PrimeCurve, pub(super) K, pub(super) P);

impl Job for VariableBase<'_, &Words, &Point> {
    type Output = Point;

    fn run<F: Field>(self, field: F) -> Point {
        let Self(curve, k, point) = self;
        let a = coefficient(curve, |a| field.residue(a));
        export(multiply::variable_base(
            &a,
            &OddDigits::new(k, &curve.order),
            &import(field, point),
        ))
    }
}

impl LaneJob for VariableBase<'_, [&Words; LANES], [&Point; LANES]> {
    type Output = [Point; LANES];

    fn run<L: Lanes>(self, lanes: L) -> Self::Output {
        let Self(curve, scalars, points) = self;
        let a = coefficient(curve, |a| lanes.residues([a; LANES]));
        let digits = scalars.map(|k| OddDigits::new(k, &curve.order));
        let points = Affine {
            x: lanes.residues(points.map(|point| &point.x)),
            y: lanes.residues(points.map(|point| &point.y)),
        };
        export_lanes(lanes, multiply::variable_base(&a, &digits, &points))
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
        multiply::combination_vartime(field, &coefficient(curve, |a| field.residue(a)), terms)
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
        let a = coefficient(self.curve, |a| field.residue(a));
        let multiples_of = |point| multiply::odd_multiples::<F, 8>(&import(field, point), &a);
        let generator_multiples = match self.curve.table {
            Some(table) => row(table, 0),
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

fn row<T: Plain>(table: &[u64], index: usize) -> &[T] {
    &table::entries(table)[ROW_LEN * index..][..ROW_LEN]
}

fn coefficient<F: Arithmetic>(
    curve: &PrimeCurve,
    residue: impl FnOnce(&Words) -> Residue<F>,
) -> Coefficient<F> {
    match curve.a_kind {
        CoefficientKind::MinusThree => Coefficient::MinusThree,
        CoefficientKind::Zero => Coefficient::Zero,
        CoefficientKind::Other => Coefficient::Other(residue(&curve.a)),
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

fn export_lanes<L: Lanes>(lanes: L, points: Jacobian<L>) -> [Point; LANES] {
    let Affine { x, y } = points.to_affine();
    let (x, y) = (lanes.to_words(&x), lanes.to_words(&y));
    core::array::from_fn(|lane| Point {
        x: x[lane],
        y: y[lane],
    })
}
