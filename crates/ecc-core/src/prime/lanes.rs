//! Scalar multiplication around the vector kernels, which exist for P-224, P-256 and P-384. They
//! have a = -3 and a prime order n that is just under the power of two above p.

use core::array::from_fn;

use limbs::ct::Mask;
use limbs::modulus::{Modulus, Words};
use limbs::prime::lanes::{BATCH, BatchLanes, End, Lanes, SHARES, Start};
use limbs::prime::{Field, Residue};
use limbs::words;

use super::multiply::Summands;
use super::point::{Accumulator, Affine, Coefficient, Jacobian};
use crate::scalar::Secret;

/// k·G, with a run of the summands in each lane.
///
/// Any run of them adds up to a power of two times an odd number below n. So no sum meets its own
/// point or the opposite one until the last summand, which is left to a complete addition.
pub(super) fn fixed_base<F: Field>(
    field: F,
    lanes: &dyn Lanes,
    summands: &Summands<'_, F>,
) -> Jacobian<F> {
    let run = (summands.len() - 1) / SHARES;
    let totals = lanes.sums(run, &|lane, i| summands.choice(run * lane + i));
    let [mut sum, rest @ ..] = totals.map(|total| Accumulator::from_total(field, &total));
    rest.iter().for_each(|other| sum.merge(other));
    summands.complete(sum, run * SHARES, &Coefficient::MinusThree)
}

/// k·G for a scalar in each lane.
pub(super) fn fixed_base_batch<F: Field>(
    field: F,
    lanes: &dyn BatchLanes,
    summands: &[Summands<'_, F>; BATCH],
) -> [Jacobian<F>; BATCH] {
    let run = summands[0].len() - 1;
    let totals = lanes.sums(run, &|lane, i| summands[lane].choice(i));
    from_fn(|lane| {
        let sum = Accumulator::from_total(field, &totals[lane]);
        summands[lane].complete(sum, run, &Coefficient::MinusThree)
    })
}

/// k·`point`.
pub(super) fn variable_base<F: Field>(
    lanes: &dyn Lanes,
    k: &LadderScalar,
    point: &Affine<F>,
) -> Jacobian<F> {
    finish(point, k, &lanes.ladder(&k.value, &start(point)))
}

/// Each scalar times its point.
pub(super) fn variable_base_batch<F: Field>(
    lanes: &dyn BatchLanes,
    scalars: &[LadderScalar; BATCH],
    points: &[Affine<F>; BATCH],
) -> [Jacobian<F>; BATCH] {
    let ends = lanes.ladders(
        from_fn(|i| &*scalars[i].value),
        &points.each_ref().map(start),
    );
    from_fn(|i| finish(&points[i], &scalars[i], &ends[i]))
}

/// A secret k in `[1, n)`, as 3n plus the smaller of k and n - k.
///
/// That has a fixed length, and lies between 3n and 7n/2. So for no prefix j of it is j, j + 1 or
/// (before the last step) 2j + 1 a multiple of n, and the ladder has no exceptional case.
pub(super) struct LadderScalar {
    value: Secret,
    negated: Mask,
}

impl LadderScalar {
    pub(super) fn new(k: &Words, order: &Modulus) -> Self {
        let mut value = Secret::new(*order.value());
        words::sub_assign(&mut *value, k);
        let negated = words::less(&*value, k);
        (!negated).assign(&mut *value, k);
        for _ in 0..3 {
            words::add_assign(&mut *value, order.value());
        }
        Self { value, negated }
    }
}

/// The tangent at P, with Z = 2y.
fn start<F: Field>(Affine { x, y }: &Affine<F>) -> Start {
    let slope = triple(x.square() - &x.field().one());
    let zz = (y + y).square();
    let v = slope.square() - &triple(x * &zz);
    let (twice_y, rise) = (zz.square(), slope * &v);
    Start {
        v: v.montgomery_words(),
        gap_squared: v.square().montgomery_words(),
        y: twice_y.montgomery_words(),
        w: (twice_y + &rise + &rise).montgomery_words(),
    }
}

/// Finds the ladder's Z from Z³, which P's own Y gives, and Z⁴, which the coefficient a gives.
/// Neither is ever zero, whereas P's X can be.
fn finish<F: Field>(point: &Affine<F>, k: &LadderScalar, end: &End) -> Jacobian<F> {
    let field = point.x.field();
    let [u, v, twice_y, twice_slope] =
        [end.u, end.v, end.y, end.slope].map(|it| field.wrap_words(&it));
    let slope = twice_slope.half();
    // Of P, at that Z.
    let (three_x, twice_own_y) = (slope.square() - &u - &v, twice_y - &(twice_slope * &u));
    // The line meets the curve at P, Q and R, so 3X² + aZ⁴ = 2Y · slope + uv.
    let nine_z4 = three_x.square() - &triple(twice_own_y * &slope + &(u * &v));
    // Z is 2y · 9Z⁴ / (9 · 2Y). Scaling the point by that divisor spares the division.
    let z = nine_z4 * &(&point.y + &point.y);
    let offset = Affine {
        x: u,
        y: twice_y.half(),
    };
    let Affine { x, y } = offset
        .negated_if(k.negated)
        .scaled(&triple(triple(twice_own_y)));
    Jacobian {
        x: z.square() * &point.x + &x,
        y,
        z,
    }
}

fn triple<F: Field>(value: Residue<F>) -> Residue<F> {
    value + &value + &value
}
