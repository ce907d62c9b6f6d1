//! Scalar multiplication and the tables against the chord-and-tangent rule in `num-bigint`.

use alloc::vec::Vec;

use limbs::cpu::Backend;
use limbs::tuning::Tuning;
use num_bigint::BigUint;
use pk_common::SeededRandom;

use super::multiply::{FIXED_WIDTH, ROW_LEN};
use super::*;
use crate::Curve;

type Exact = Option<[BigUint; 2]>;

struct Oracle {
    curve: &'static PrimeCurve,
    p: BigUint,
    n: BigUint,
    /// 2^i G.
    powers: Vec<Exact>,
}

impl Oracle {
    fn all() -> impl Iterator<Item = Self> {
        Curve::ALL
            .iter()
            .filter_map(|&curve| named(curve))
            .map(|curve| {
                let mut oracle = Self {
                    curve,
                    p: big(curve.field.modulus().value()),
                    n: big(curve.order.value()),
                    powers: alloc::vec![exact(&curve.generator)],
                };
                for i in 0..curve.order.bits() {
                    oracle
                        .powers
                        .push(oracle.add(&oracle.powers[i], &oracle.powers[i]));
                }
                oracle
            })
    }

    fn add(&self, left: &Exact, right: &Exact) -> Exact {
        let (Some([x1, y1]), Some([x2, y2])) = (left, right) else {
            return left.clone().or(right.clone());
        };
        let p = &self.p;
        let (rise, run) = match left == right {
            true => (x1 * x1 * 3u8 + big(&self.curve.a), y1 * 2u8),
            false => (y2 + p - y1, x2 + p - x1),
        };
        let field = self.curve.field.modulus();
        // A quick inverse that is checked, since num-bigint's own would take most of a minute here.
        let slope = big(&field.divide(&fixed(&(&rise % p)), &fixed(&(&run % p))));
        if &run % p == BigUint::ZERO {
            return None;
        }
        assert_eq!(&slope * run % p, rise % p);
        let x3 = (&slope * &slope + p * 2u8 - x1 - x2) % p;
        let y3 = (slope * (x1 + p - &x3) + p - y1) % p;
        Some([x3, y3])
    }

    fn times_generator(&self, k: &BigUint) -> Exact {
        let k = k % &self.n;
        let set_bits = (0..).zip(&self.powers).filter(|(i, _)| k.bit(*i));
        set_bits.fold(None, |sum, (_, power)| self.add(&sum, power))
    }

    fn edge_scalar(&self, random: &mut SeededRandom) -> BigUint {
        big(&[0; 9].map(|_| random.edge_word())[..self.curve.order.word_len()]) % (&self.n - 1u8)
            + 1u8
    }
}

fn big(words: &[u64]) -> BigUint {
    (words.iter().rev()).fold(BigUint::ZERO, |value, &word| (value << 64) + word)
}

fn fixed(value: &BigUint) -> Words {
    words::resize(&value.to_u64_digits())
}

fn exact(point: &Point) -> Exact {
    Some([big(&point.x), big(&point.y)])
}

#[test]
fn every_table_entry_is_the_multiple_that_it_should_be() {
    for oracle in Oracle::all() {
        let len = oracle.curve.field.modulus().word_len();
        let rows = oracle.curve.table.unwrap().chunks(2 * len * ROW_LEN);
        assert_eq!(rows.len(), oracle.curve.order.bits().div_ceil(FIXED_WIDTH));
        let is_plain = core::ptr::eq(oracle.curve, named(Curve::Secp160r1).unwrap());
        let radix_bits = if is_plain { 0 } else { 64 * len };
        for (i, row) in rows.enumerate() {
            let mut multiple = oracle.powers[FIXED_WIDTH * i].clone();
            for entry in row.chunks(2 * len) {
                let montgomery = multiple
                    .clone()
                    .unwrap()
                    .map(|c| (c << radix_bits) % &oracle.p);
                assert_eq!([big(&entry[..len]), big(&entry[len..])], montgomery);
                multiple = oracle.add(&multiple, &oracle.powers[FIXED_WIDTH * i + 1]);
            }
        }
    }
}

#[test]
fn multiplication_is_right_on_edge_scalars() {
    for oracle in Oracle::all() {
        let Oracle { curve, n, .. } = &oracle;
        let mut random = SeededRandom(5);
        let secret = oracle.edge_scalar(&mut random);
        let point = curve.multiply_base(&fixed(&secret));
        for _ in 0..6 {
            let k = oracle.edge_scalar(&mut random);
            let (base, shared) = (
                oracle.times_generator(&k),
                oracle.times_generator(&(&k * &secret % n)),
            );
            for backend in Backend::available() {
                let (public, used) = backend.limit(|| curve.multiply_base(&fixed(&k)));
                assert_eq!(used.min(Backend::Adx), backend.min(Backend::Adx));
                assert_eq!(exact(&public), base);
                let (x, _) = backend.limit(|| curve.multiply_x(&fixed(&k), &point));
                assert_eq!(big(&x), shared.as_ref().unwrap()[0]);
            }
        }
    }
}

/// The curves that have kernels in vector lanes, and whether they have them for batches too.
fn with_lanes() -> impl Iterator<Item = (Oracle, bool)> {
    let curves = [
        (Curve::Secp224r1, false),
        (Curve::P256, true),
        (Curve::P384, true),
    ];
    Oracle::all().filter_map(move |oracle| {
        let is_its =
            |(curve, _): &(Curve, bool)| core::ptr::eq(named(*curve).unwrap(), oracle.curve);
        let (_, has_batches) = curves.into_iter().find(is_its)?;
        Some((oracle, has_batches))
    })
}

/// A ladder meets infinity near the multiples of n and n/2, unless its scalar is chosen to avoid it.
#[test]
fn the_lanes_are_right_near_every_exceptional_scalar() {
    for (oracle, has_batches) in with_lanes() {
        let Oracle { curve, n, .. } = &oracle;
        let power = BigUint::from(1u8) << (n.bits() - 1);
        let centres = [
            n.clone(),
            n / 2u8,
            n / 3u8,
            n / 4u8,
            power.clone(),
            power * 2u8,
        ];
        for centre in centres {
            let scalars = [1u8, 2, 3, 4, 6, 7, 8, 9].map(|step| (&centre + step - 5u8) % n);
            let scalars = scalars.map(|k| k.max(BigUint::from(1u8)));
            let expected = scalars.each_ref().map(|k| oracle.times_generator(k));
            let scalars = scalars.each_ref().map(fixed);
            let generators = [&curve.generator; BATCH];
            for backend in Backend::available().skip(1) {
                let ways: [&dyn Fn() -> [Point; BATCH]; 4] = [
                    &|| scalars.map(|k| curve.multiply_base(&k)),
                    &|| {
                        scalars.map(|k| {
                            curve
                                .field
                                .run(jobs::VariableBase(curve, &k, generators[0]))
                        })
                    },
                    &|| curve.multiply_base_batch(scalars.each_ref()).unwrap(),
                    &|| {
                        curve
                            .multiply_batch(scalars.each_ref(), generators)
                            .unwrap()
                    },
                ];
                for way in &ways[..if has_batches { 4 } else { 2 }] {
                    let (points, used) = Tuning::Vector.force(|| backend.limit(way));
                    assert_eq!(used, backend);
                    assert!(Tuning::Scalar.force(|| backend.limit(way)).0 == points);
                    assert_eq!(points.each_ref().map(exact), expected);
                }
            }
        }
    }
}

/// The first of these points has the least x. Where that is 0, a ladder's Z cannot be found from it
/// in the usual way.
#[test]
fn the_lanes_agree_with_portable_code_on_edge_points() {
    for (oracle, has_batches) in with_lanes() {
        let (curve, mut random) = (oracle.curve, SeededRandom(8));
        let origin = (0..)
            .find_map(|x: u8| curve.decompress(&fixed(&x.into()), false).ok())
            .unwrap();
        for round in 0..12 {
            let scalars = [(); BATCH].map(|()| fixed(&oracle.edge_scalar(&mut random)));
            let mut points = [origin; BATCH];
            for point in &mut points[1..] {
                let mut draw =
                    || curve.decompress(&fixed(&oracle.edge_scalar(&mut random)), round % 2 == 0);
                *point = (0..).find_map(|_| draw().ok()).unwrap();
            }
            let singly = || -> [Point; BATCH] {
                core::array::from_fn(|i| {
                    curve
                        .field
                        .run(jobs::VariableBase(curve, &scalars[i], &points[i]))
                })
            };
            let batch = || curve.multiply_batch(scalars.each_ref(), points.each_ref());
            let (expected, _) = Backend::Portable.limit(singly);
            assert!(Backend::Portable.limit(batch).0.is_none());
            for backend in Backend::available().skip(1) {
                for tuning in Tuning::ALL {
                    assert!(
                        tuning.force(|| backend.limit(singly)).0 == expected,
                        "{backend}"
                    );
                }
                let expected = has_batches.then_some(expected);
                assert!(backend.limit(batch).0 == expected, "{backend}");
            }
        }
    }
}

/// The last addition of the variable-base method doubles when ±k = n + 2d for its digit d. That of
/// the fixed-base method does when ±k ≡ 2d 2^(6i), for the last row i.
#[test]
fn a_last_addition_that_meets_a_doubling_is_right() {
    for oracle in Oracle::all() {
        let Oracle { curve, n, .. } = &oracle;
        let last_row = (curve.order.bits() - 1) / FIXED_WIDTH * FIXED_WIDTH;
        for shift in [0, last_row] {
            let step = &oracle.powers[shift + 1];
            let mut expected = None;
            for d in 1..64u8 {
                expected = oracle.add(&expected, step);
                let k = (BigUint::from(2 * d) << shift) % n;
                let [x, y] = expected.clone().unwrap();
                for (k, y) in [(n - &k, &oracle.p - &y), (k, y)] {
                    for backend in Backend::available() {
                        let (point, _) = backend.limit(|| curve.multiply_base(&fixed(&k)));
                        assert_eq!(exact(&point), Some([x.clone(), y.clone()]));
                    }
                    // The best back end may use a ladder instead.
                    for backend in [Backend::Portable, Backend::best()] {
                        let (shared, _) =
                            backend.limit(|| curve.multiply_x(&fixed(&k), &curve.generator));
                        assert_eq!(big(&shared), x);
                    }
                }
            }
        }
    }
}

#[test]
fn verification_survives_doublings_and_infinity() {
    for oracle in Oracle::all() {
        let Oracle { curve, n, .. } = &oracle;
        let k = oracle.edge_scalar(&mut SeededRandom(6));
        let small = |value: u8| BigUint::from(value);
        // With the generator as the public key, the two halves of the sum keep meeting.
        for (u1, u2) in [
            (small(1), small(1)),
            (small(0), k.clone()),
            (k.clone(), k.clone()),
            (n - &k, k.clone()),
            (n - 1u8, small(2)),
            (n - 1u8, n - 1u8),
        ] {
            let expected = oracle.times_generator(&(&u1 + &u2));
            let r = expected.as_ref().map_or(small(1), |[x, _]| x % n);
            let has_x = |r: &BigUint| {
                curve.combination_has_x_vartime(
                    &fixed(&u1),
                    &fixed(&u2),
                    &curve.generator,
                    &fixed(r),
                )
            };
            for backend in Backend::available() {
                for tuning in Tuning::ALL {
                    let has_x = |r: &BigUint| tuning.force(|| backend.limit(|| has_x(r)).0);
                    assert_eq!(has_x(&r), expected.is_some());
                    assert!(!has_x(&(&r + 1u8)));
                }
            }
        }
    }
}

#[test]
fn verification_reduces_an_x_between_n_and_p() {
    for Oracle { curve, n, .. } in Oracle::all().filter(|oracle| oracle.n < oracle.p) {
        let point_at = |r: u64| Some((r, curve.decompress(&fixed(&(&n + r)), false).ok()?));
        let (r, point) = (1..).find_map(point_at).unwrap();
        let [zero, one, r] = [0, 1, r].map(|small| words::resize(&[small]));
        assert!(curve.combination_has_x_vartime(&zero, &one, &point, &r));
    }
}
