//! A curve's operations as jobs for whichever field kernels are chosen.

use core::array::from_fn;

use limbs::modulus::Words;
use limbs::prime::lanes::Work;
use limbs::prime::{Field, Job};
use limbs::{table, words};

use super::lanes::{self, LadderScalar};
use super::multiply::{self, ROW_LEN, Summands};
use super::point::{Affine, Coefficient, Jacobian};
use super::recode::OddDigits;
use super::{CoefficientKind, PrimeCurve};
use crate::BATCH;
use crate::group::Point;

/// A scalar times the generator, from the curve's table. `K` is one scalar, or a batch.
pub(super) struct FixedBase<'a, K>(
    pub(super) &'a PrimeCurve,
    pub(super) K,
    pub(super) &'a [u64],
);

impl Job for FixedBase<'_, &Words> {
    type Output = Point;

    fn run<F: Field>(self, field: F) -> Point {
        let Self(curve, k, table) = self;
        let summands = Summands::new(field, table, k, &curve.order);
        let in_lanes = curve.in_lanes(field, Work::FixedBase, |kernels| {
            lanes::fixed_base(field, kernels, &summands)
        });
        export(
            in_lanes
                .unwrap_or_else(|| summands.sum(&coefficient(field, curve)))
                .to_affine(),
        )
    }
}

impl Job for FixedBase<'_, [&Words; BATCH]> {
    type Output = Option<[Point; BATCH]>;

    fn run<F: Field>(self, field: F) -> Self::Output {
        let Self(curve, scalars, table) = self;
        curve.in_batch_lanes(field, |kernels| {
            let summands = scalars.map(|k| Summands::new(field, table, k, &curve.order));
            export_batch(lanes::fixed_base_batch(field, kernels, &summands))
        })
    }
}

/// A scalar times a point. `K` and `P` are one of each, or a batch.
pub(super) struct VariableBase<'a, K, P>(pub(super) &'a PrimeCurve, pub(super) K, pub(super) P);

impl Job for VariableBase<'_, &Words, &Point> {
    type Output = Point;

    fn run<F: Field>(self, field: F) -> Point {
        let Self(curve, k, point) = self;
        let point = import(field, point);
        let in_lanes = curve.in_lanes(field, Work::VariableBase, |kernels| {
            lanes::variable_base(kernels, &LadderScalar::new(k, &curve.order), &point)
        });
        let product = in_lanes.unwrap_or_else(|| {
            let digits = OddDigits::new(k, &curve.order);
            multiply::variable_base(&coefficient(field, curve), &digits, &point)
        });
        export(product.to_affine())
    }
}

impl Job for VariableBase<'_, [&Words; BATCH], [&Point; BATCH]> {
    type Output = Option<[Point; BATCH]>;

    fn run<F: Field>(self, field: F) -> Self::Output {
        let Self(curve, scalars, points) = self;
        curve.in_batch_lanes(field, |kernels| {
            let scalars = scalars.map(|k| LadderScalar::new(k, &curve.order));
            let points = points.map(|point| import(field, point));
            export_batch(lanes::variable_base_batch(kernels, &scalars, &points))
        })
    }
}

/// A scalar times the generator, from the table, and times a point, with one inversion.
pub(super) struct BothBases<'a>(
    pub(super) &'a PrimeCurve,
    pub(super) &'a Words,
    pub(super) &'a [u64],
    pub(super) &'a Point,
);

impl Job for BothBases<'_> {
    type Output = Option<[Point; 2]>;

    fn run<F: Field>(self, field: F) -> Self::Output {
        let Self(curve, k, table, point) = self;
        // Where lanes win at this, they win at the ladder too.
        curve.in_lanes(field, Work::FixedBase, |kernels| {
            let summands = Summands::new(field, table, k, &curve.order);
            let (k, point) = (LadderScalar::new(k, &curve.order), import(field, point));
            export_batch([
                lanes::fixed_base(field, kernels, &summands),
                lanes::variable_base(kernels, &k, &point),
            ])
        })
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
        let sum = self
            .sum_in_lanes(field)
            .unwrap_or_else(|| self.interleaved_sum(field));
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

impl Verify<'_> {
    fn sum_in_lanes<F: Field>(&self, field: F) -> Option<Jacobian<F>> {
        let (order, table) = (&self.curve.order, self.curve.table?);
        self.curve.in_lanes(field, Work::VariableBase, |kernels| {
            let mut sum = match *self.u1 == Words::default() {
                true => Jacobian::infinity(field),
                false => {
                    lanes::fixed_base(field, kernels, &Summands::new(field, table, self.u1, order))
                }
            };
            let (u2, point) = (LadderScalar::new(self.u2, order), import(field, self.point));
            sum.add_jacobian_vartime(
                &lanes::variable_base(kernels, &u2, &point),
                &Coefficient::MinusThree,
            );
            sum
        })
    }

    fn interleaved_sum<F: Field>(&self, field: F) -> Jacobian<F> {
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
        multiply::combination_vartime(field, &a, terms)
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

fn export<F: Field>(Affine { x, y }: Affine<F>) -> Point {
    Point {
        x: x.to_words(),
        y: y.to_words(),
    }
}

/// Montgomery's trick: one inversion serves every point. All are finite, so none spoils another.
fn export_batch<F: Field, const N: usize>(points: [Jacobian<F>; N]) -> [Point; N] {
    let mut products = points.map(|point| point.z);
    for i in 1..N {
        products[i] = &products[i - 1] * &points[i].z;
    }
    let mut inverses = [products[N - 1].invert(); N];
    for i in (1..N).rev() {
        inverses[i - 1] = &inverses[i] * &points[i].z;
        inverses[i] = &inverses[i] * &products[i - 1];
    }
    from_fn(|i| {
        let Jacobian { x, y, .. } = points[i];
        export(Affine { x, y }.scaled(&inverses[i]))
    })
}
