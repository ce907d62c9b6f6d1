//! The ladder and the subgroup test against affine arithmetic, and the checks on generic curves.

use std::vec::Vec;

use limbs::gf2m::Tally;
use limbs::modulus::ONE;
use pk_common::SeededRandom;

use super::*;
use crate::generic::{GenericCurve, Parameters};
use crate::{Backend, SHA256, SecretKey, scalar};

const ZERO: Words = [0; _];

fn curves() -> impl Iterator<Item = &'static BinaryCurve> {
    Curve::ALL.iter().copied().filter_map(named::curve)
}

/// The group law of SEC 1, 2.2.2, with `None` for infinity.
fn add(curve: &BinaryCurve, first: Option<Point>, second: Option<Point>) -> Option<Point> {
    let (Some(p), Some(q)) = (first, second) else {
        return first.or(second);
    };
    let field = curve.field.arithmetic();
    let ([x1, y1], [x2, y2]) = (coordinates(field, &p), coordinates(field, &q));
    if p.x == q.x && (x1 + y1).to_words() == q.y {
        return None;
    }
    let slope = if p == q {
        x1 + y1 * x1.invert()
    } else {
        (y1 + y2) * (x1 + x2).invert()
    };
    let x = slope * slope + slope + x1 + x2 + field.element(&curve.a);
    let y = slope * (x1 + x) + x + y1;
    Some(Point {
        x: x.to_words(),
        y: y.to_words(),
    })
}

fn multiply(curve: &BinaryCurve, k: &Words, point: Point) -> Option<Point> {
    (0..curve.order.bits()).rev().fold(None, |sum, bit| {
        let addend = (words::bits_at(k, bit, 1) == 1).then_some(point);
        add(curve, add(curve, sum, sum), addend)
    })
}

#[test]
fn the_ladder_agrees_with_the_group_law_on_each_backend() {
    let mut random = SeededRandom(1);
    assert_eq!(curves().count(), 11);
    for curve in curves() {
        let (n, two) = (&curve.order, words::resize(&[2]));
        let any = *scalar::random(n, &mut random).unwrap();
        for k in [ONE, two, n.sub(&ZERO, &ONE), n.sub(&ZERO, &two), any] {
            let expected = multiply(curve, &k, curve.generator).unwrap();
            for backend in Backend::available().filter(|&backend| backend <= Backend::Adx) {
                let both = || {
                    (
                        curve.multiply_base(&k),
                        curve.multiply_x(&k, &curve.generator),
                    )
                };
                assert!(backend.limit(both) == ((expected, expected.x), backend));
            }
            assert!(curve.decompress(&expected.x, curve.y_bit(&expected)) == Ok(expected));
        }
    }
}

#[test]
fn halving_accepts_exactly_the_points_of_order_n() {
    let mut random = SeededRandom(2);
    for curve in curves() {
        let mut seen = [0; 2];
        while seen[0] < 6 || seen[1] < 3 {
            let x = scalar::random(&curve.order, &mut random).unwrap();
            let Ok(point) = curve.decompress(&x, x[0] & 2 == 0) else {
                continue;
            };
            let inside = multiply(curve, curve.order.value(), point).is_none();
            let expected = inside.then_some(()).ok_or(Error::PointNotInSubgroup);
            assert_eq!(curve.validate(&point), expected);
            assert_eq!(
                curve.has_order_n(curve.field.arithmetic().element(&x)),
                inside
            );
            seen[usize::from(inside)] += 1;
        }
    }
}

#[test]
fn points_of_small_order_or_off_the_curve_are_refused() {
    for curve in curves() {
        let m = curve.field.degree();
        let b = curve.field.arithmetic().element(&curve.b);
        let check = |x, y| curve.validate(&Point { x, y }).unwrap_err();
        let root_of_b = b.square_repeatedly(m - 1).to_words();
        assert_eq!(check(ZERO, root_of_b), Error::PointNotInSubgroup);
        assert!(curve.decompress(&ZERO, false) == Err(Error::PointNotInSubgroup));
        if curve.cofactor == 4 {
            assert_eq!(check(ONE, ZERO), Error::PointNotInSubgroup);
            assert_eq!(check(ONE, ONE), Error::PointNotInSubgroup);
        }
        let Point { x, mut y } = curve.generator;
        y[0] ^= 1;
        assert_eq!(check(x, y), Error::PointNotOnCurve);
        y[m / 64] |= 1 << (m % 64);
        assert_eq!(check(x, y), Error::CoordinateOutOfRange);
        assert_eq!(check(y, x), Error::CoordinateOutOfRange);
    }
}

#[test]
fn a_combination_may_meet_a_doubling_or_infinity() {
    for curve in curves() {
        let (n, g) = (&curve.order, &curve.generator);
        let (five, ten) = (words::resize(&[5]), words::resize(&[10]));
        let r = n.reduce(&multiply(curve, &ten, *g).unwrap().x);
        assert!(curve.combination_has_x_vartime(&five, &five, g, &r));
        assert!(curve.combination_has_x_vartime(&ZERO, &ten, g, &r));
        assert!(!curve.combination_has_x_vartime(&five, &ten, g, &r));
        for r in [r, ZERO, n.reduce(&curve.a)] {
            assert!(!curve.combination_has_x_vartime(&five, &n.sub(&ZERO, &five), g, &r));
        }
    }
}

#[test]
fn the_counted_multiplication_is_the_real_one() {
    let curve = named::curve(Curve::Sect163r2).unwrap();
    let (tally, k) = (Tally::default(), words::resize(&[77]));
    let counted = curve.multiply(curve.field.counting(&tally), &k, &curve.generator);
    assert!(counted == curve.multiply_base(&k));
    let random_curve = Curve::Sect163r2.field_operations().unwrap();
    let koblitz = Curve::Sect163k1.field_operations().unwrap();
    assert_eq!(tally.multiplications.get(), random_curve.multiplications);
    assert_eq!(random_curve.multiplications, 6 * 163 + 10);
    assert_eq!(
        (koblitz.multiplications, koblitz.inversions),
        (5 * 163 + 10, 1)
    );
    assert_eq!(Curve::P256.field_operations(), None);
}

/// a, b, the generator and the order.
type Numbers = [Words; 5];

fn numbers(curve: &BinaryCurve) -> Numbers {
    let Point { x, y } = curve.generator;
    [curve.a, curve.b, x, y, *curve.order.value()]
}

fn build(polynomial: &[usize], numbers: Numbers, cofactor: u64) -> Result<GenericCurve, Error> {
    let [a, b, generator_x, generator_y, order] = &numbers.map(|number| {
        let words = number.iter().rev();
        words
            .flat_map(|word| word.to_be_bytes())
            .collect::<Vec<u8>>()
    });
    let parameters = Parameters {
        a,
        b,
        generator_x,
        generator_y,
        order,
        cofactor,
    };
    GenericCurve::binary(polynomial, &parameters, &mut SeededRandom(3))
}

#[test]
fn a_generic_copy_of_a_named_curve_signs_like_it() {
    for (name, polynomial) in [
        (Curve::Sect163r2, &[163, 7, 6, 3, 0][..]),
        (Curve::Sect233k1, &[233, 74, 0]),
        (Curve::Sect571r1, &[571, 10, 5, 2, 0]),
    ] {
        let curve = named::curve(name).unwrap();
        let generic = build(polynomial, numbers(curve), curve.cofactor).unwrap();
        let key = SecretKey::generate(name, &mut SeededRandom(4)).unwrap();
        let twin = SecretKey::from_bytes(generic, &key.to_bytes()).unwrap();
        assert_eq!(
            twin.sign_deterministic(SHA256, b"m").unwrap().to_der(),
            key.sign_deterministic(SHA256, b"m").unwrap().to_der(),
        );
    }
}

#[test]
fn generic_curves_work_with_any_polynomial_and_cofactor() {
    // c2tnb191v3 of X9.62 has cofactor 6, and sect239k1 a middle term far up.
    let c2tnb191v3 = [
        "6c01074756099122221056911c77d77e77a777e7e7e77fcb",
        "71fe1af926cf847989efef8db459f66394d90f32ad3f15e8",
        "375d4ce24fde434489de8746e71786015009e66e38a926dd",
        "545a39176196575d985999366e6ad34ce0a77cd7127b06be",
        "155555555555555555555555610c0b196812bfb6288a3ea3",
    ];
    let sect239k1 = [
        "0",
        "1",
        "29a0b6a887a983e9730988a68727a8b2d126c44cc2cc7b2a6555193035dc",
        "76310804f12e549bdb011c103089e73510acb275fc312a5dc6b76553f0ca",
        "2000000000000000000000000000005a79fec67cb6e91f1c1da800e478a5",
    ];
    for (polynomial, hex, cofactor) in [([191, 9, 0], c2tnb191v3, 6), ([239, 158, 0], sect239k1, 4)]
    {
        let numbers: Numbers = hex.map(words::from_hex);
        let curve = build(&polynomial, numbers, cofactor).unwrap();
        let key = SecretKey::generate(curve.clone(), &mut SeededRandom(5)).unwrap();
        let signature = key.sign_deterministic(SHA256, b"m").unwrap();
        assert_eq!(key.public_key().verify(SHA256, b"m", &signature), Ok(()));
        let read = |bytes: &[u8]| crate::PublicKey::from_sec1_bytes(curve.clone(), bytes);
        let mut bytes = key.public_key().to_compressed();
        assert_eq!(read(&bytes).as_ref(), Ok(key.public_key()));
        assert!((0..=255).any(|byte| {
            bytes[9] = byte;
            read(&bytes) == Err(Error::PointNotInSubgroup)
        }));
    }
}

#[test]
fn each_flaw_in_generic_parameters_is_named() {
    let curve = named::curve(Curve::Sect163r2).unwrap();
    let (polynomial, good) = (&[163, 7, 6, 3, 0][..], numbers(curve));
    let with = |changes: &[(usize, Words)]| {
        let mut numbers = good;
        changes
            .iter()
            .for_each(|&(index, value)| numbers[index] = value);
        numbers
    };
    let root_of_b = curve
        .field
        .arithmetic()
        .element(&curve.b)
        .square_repeatedly(162);
    let order_2 = Point {
        x: ZERO,
        y: root_of_b.to_words(),
    };
    let order_2n = add(curve, Some(order_2), Some(curve.generator)).unwrap();
    for (polynomial, numbers, cause) in [
        (&[163, 3, 6, 7, 0][..], good, "descend"),
        (&[163, 163, 0], good, "descend"),
        (&[163], good, "irreducible"),
        (&[163, 7, 6, 3, 1], good, "irreducible"),
        (&[163, 7, 6, 0], good, "irreducible"),
        (&[163, 7, 0], good, "irreducible"),
        (polynomial, with(&[(1, ZERO)]), "b is zero"),
        (polynomial, with(&[(3, ONE)]), "not on the curve"),
        (
            polynomial,
            with(&[(2, order_2.x), (3, order_2.y)]),
            "order is not n",
        ),
        (
            polynomial,
            with(&[(2, order_2n.x), (3, order_2n.y)]),
            "order is not n",
        ),
    ] {
        let error = std::format!("{}", build(polynomial, numbers, 2).unwrap_err());
        assert!(error.contains(cause), "{error}, not {cause}");
    }
}
