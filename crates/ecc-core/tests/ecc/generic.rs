//! Curves from run-time parameters: they match the named ones, and each check can refuse.

use ecc_core::generic::{GenericCurve, Parameters};
use ecc_core::*;
use pk_common::SeededRandom;

use crate::{bytes, key};

#[derive(Clone, Copy)]
enum Field {
    Prime(&'static str),
    Binary(&'static [usize]),
}

#[derive(Clone, Copy)]
struct Numbers {
    field: Field,
    a: &'static str,
    b: &'static str,
    x: &'static str,
    y: &'static str,
    n: &'static str,
    h: u64,
}

/// A prime curve with cofactor 4.
const SECP112R2: Numbers = Numbers {
    field: Field::Prime("DB7C2ABF62E35E668076BEAD208B"),
    a: "6127C24C05F38A0AAAF65C0EF02C",
    b: "51DEF1815DB5ED74FCC34C85D709",
    x: "4BA30AB5E892B4E1649DD0928643",
    y: "ADCD46F5882E3747DEF36E956E97",
    n: "36DF0AAFD8B8D7597CA10520D04B",
    h: 4,
};

const P256: Numbers = Numbers {
    field: Field::Prime("FFFFFFFF00000001000000000000000000000000FFFFFFFFFFFFFFFFFFFFFFFF"),
    a: "FFFFFFFF00000001000000000000000000000000FFFFFFFFFFFFFFFFFFFFFFFC",
    b: "5AC635D8AA3A93E7B3EBBD55769886BC651D06B0CC53B0F63BCE3C3E27D2604B",
    x: "6B17D1F2E12C4247F8BCE6E563A440F277037D812DEB33A0F4A13945D898C296",
    y: "4FE342E2FE1A7F9B8EE7EB4A7C0F9E162BCE33576B315ECECBB6406837BF51F5",
    n: "FFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551",
    h: 1,
};

const B163: Numbers = Numbers {
    field: Field::Binary(&[163, 7, 6, 3, 0]),
    a: "1",
    b: "20A601907B8C953CA1481EB10512F78744A3205FD",
    x: "3F0EBA16286A2D57EA0991168D4994637E8343E36",
    y: "0D51FBC6C71A0094FA2CDD545B11C5C0C797324F1",
    n: "40000000000000000000292FE77E70C12A4234C33",
    h: 2,
};

fn build(numbers: Numbers) -> Result<GenericCurve, Error> {
    let parameters = Parameters {
        a: &bytes(numbers.a),
        b: &bytes(numbers.b),
        generator_x: &bytes(numbers.x),
        generator_y: &bytes(numbers.y),
        order: &bytes(numbers.n),
        cofactor: numbers.h,
    };
    match numbers.field {
        Field::Prime(p) => GenericCurve::prime(&bytes(p), &parameters, &mut SeededRandom(1)),
        Field::Binary(polynomial) => {
            GenericCurve::binary(polynomial, &parameters, &mut SeededRandom(1))
        }
    }
}

#[test]
fn a_generic_curve_computes_what_the_named_one_does() {
    for (numbers, named) in [(P256, Curve::P256), (B163, Curve::Sect163r2)] {
        let curve = build(numbers).unwrap();
        let (ours, peer) = (key(named, 1), key(named, 2));
        let twin = SecretKey::from_bytes(curve.clone(), &ours.to_bytes()).unwrap();
        assert_eq!(
            twin.public_key().to_uncompressed(),
            ours.public_key().to_uncompressed()
        );
        let twin_peer =
            PublicKey::from_sec1_bytes(curve, &peer.public_key().to_compressed()).unwrap();
        assert_eq!(
            twin.diffie_hellman(&twin_peer).unwrap().as_bytes(),
            ours.diffie_hellman(peer.public_key()).unwrap().as_bytes()
        );
        let signature = peer.sign_deterministic(SHA256, b"message").unwrap();
        assert_eq!(twin_peer.verify(SHA256, b"message", &signature), Ok(()));
        assert_eq!(
            twin.sign_deterministic(SHA1, b""),
            ours.sign_deterministic(SHA1, b"")
        );
    }
}

#[test]
fn a_prime_curve_with_a_cofactor_checks_the_subgroup() {
    let curve = build(SECP112R2).unwrap();
    let count = |wanted: Result<(), Error>| {
        let point = |x: u8| [&[2][..], &[0; 13], &[x]].concat();
        (0..=255)
            .filter(|&x| PublicKey::from_sec1_bytes(curve.clone(), &point(x)).map(drop) == wanted)
            .count()
    };
    // Of the half that are on the curve, a quarter are in the subgroup.
    assert!((16..=48).contains(&count(Ok(()))));
    assert!((72..=120).contains(&count(Err(Error::PointNotInSubgroup))));
    // x is up to four times n here, so verification has several candidates to try.
    for seed in 0..20 {
        let key = SecretKey::generate(curve.clone(), &mut SeededRandom(seed)).unwrap();
        let signature = key.sign_deterministic(SHA1, b"message").unwrap();
        assert_eq!(
            key.public_key().verify(SHA1, b"message", &signature),
            Ok(())
        );
    }
}

#[test]
fn each_bad_parameter_is_named() {
    let huge = "f".repeat(200).leak();
    let prime = |p| Numbers {
        field: Field::Prime(p),
        ..SECP112R2
    };
    let binary = |polynomial| Numbers {
        field: Field::Binary(polynomial),
        ..B163
    };
    let curve = |a, b| Numbers { a, b, ..SECP112R2 };
    let order = |n, h| Numbers { n, h, ..SECP112R2 };
    let off_curve = |numbers| Numbers { y: "1", ..numbers };
    let p = "DB7C2ABF62E35E668076BEAD208B";
    for (numbers, cause) in [
        (prime("17"), "112 to 571 bits"),
        (prime(""), "112 to 571 bits"),
        (prime(huge), "more than 576 bits"),
        (prime("DB7C2ABF62E35E668076BEAD208C"), "p is not prime"),
        (prime("DB7C2ABF62E35E668076BEAD208D"), "p is not prime"),
        (curve(p, SECP112R2.b), "too large for the field"),
        (curve("0", "0"), "singular"),
        (off_curve(SECP112R2), "not on the curve"),
        (order(SECP112R2.n, 0), "cofactor must be"),
        (order(SECP112R2.n, 2), "does not fit"),
        (order("0", 4), "does not fit"),
        (
            order("36DF0AAFD8B8D7597CA10520D04D", 4),
            "order is not prime",
        ),
        (order(p, 1), "anomalous"),
        // The order of secp112r1, over the same field.
        (order("DB7C2ABF62E35E7628DFAC6561C5", 1), "stated order"),
        // y² = x³ + x is supersingular: it has p + 1 points.
        (
            Numbers {
                a: "1",
                b: "0",
                n: "400000000000000000000000126D",
                ..prime("100000000000000000000000049B3")
            },
            "MOV",
        ),
        (binary(&[]), "113 to 571 bits"),
        (binary(&[9999, 1, 0]), "113 to 571 bits"),
        (binary(&[176, 43, 2, 1, 0]), "degree is not prime"),
        (binary(&[163, 1, 0]), "irreducible"),
        (off_curve(B163), "not on the curve"),
    ] {
        test_kit::assert_says(build(numbers), cause);
    }
}
