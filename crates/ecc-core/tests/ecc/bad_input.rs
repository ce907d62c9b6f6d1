//! Bad points, scalars, signatures and DER give the error that names the cause.

use ecc_core::*;
use num_bigint::BigUint;
use pk_common::{SeededRandom, signature_der};

use crate::{bytes, key};

const P256_PRIME: &str = "ffffffff00000001000000000000000000000000ffffffffffffffffffffffff";

/// n, found as the first scalar that is refused.
fn order(curve: Curve) -> BigUint {
    let one = [0, 0, 0, 1];
    let is_below_order = |value: &BigUint| {
        Signature::from_der(curve, &signature_der::encode(&value.to_bytes_be(), &one)).is_ok()
    };
    let mut largest = BigUint::ZERO;
    for bit in (0..curve.order_bits() as u64).rev() {
        largest.set_bit(bit, true);
        let fits = is_below_order(&largest);
        largest.set_bit(bit, fits);
    }
    largest + 1u8
}

#[test]
fn bad_points() {
    for &curve in Curve::ALL {
        let read = |bytes: &[u8]| PublicKey::from_sec1_bytes(curve, bytes).unwrap_err();
        let good = key(curve, 1).public_key().to_uncompressed();
        let changed = |change: &dyn Fn(&mut [u8])| {
            let mut bytes = good.clone();
            change(&mut bytes);
            read(&bytes)
        };
        let len = curve.field_len();
        assert_eq!(read(&[0]), Error::PointAtInfinity);
        assert_eq!(read(&[]), Error::PointEncoding);
        assert_eq!(read(&good[..2 * len]), Error::PointEncoding);
        assert_eq!(read(&[&good[..], &[0]].concat()), Error::PointEncoding);
        for form in [0, 2, 3, 5, 6, 7] {
            assert_eq!(changed(&|bytes| bytes[0] = form), Error::PointEncoding);
        }
        assert_eq!(
            changed(&|bytes| bytes[2 * len] ^= 1),
            Error::PointNotOnCurve
        );
        assert_eq!(changed(&|bytes| bytes[1..].fill(0)), Error::PointNotOnCurve);
        assert_eq!(
            changed(&|bytes| bytes[1..=len].fill(0xff)),
            Error::CoordinateOutOfRange
        );
        assert_eq!(
            changed(&|bytes| bytes[1 + len..].fill(0xff)),
            Error::CoordinateOutOfRange
        );
    }
}

#[test]
fn a_small_x_is_on_the_curve_off_it_or_outside_the_subgroup() {
    for &curve in Curve::ALL {
        let outcomes: Vec<_> = (0..64)
            .map(|x| [&[2][..], &vec![0; curve.field_len() - 1], &[x]].concat())
            .map(|point| {
                PublicKey::from_sec1_bytes(curve, &point)
                    .map(|key| assert_eq!(key.to_compressed(), point))
            })
            .collect();
        assert!(outcomes.contains(&Err(Error::PointNotOnCurve)), "{curve}");
        // On a binary curve, x = 0 is the point of order 2.
        assert_eq!(
            outcomes[0] == Err(Error::PointNotInSubgroup),
            curve.is_binary(),
            "{curve}"
        );
        assert!(curve.is_binary() || outcomes.contains(&Ok(())), "{curve}");
    }
}

#[test]
fn p_is_not_another_name_for_zero() {
    let zero_x = [&[2][..], &[0; 32]].concat();
    let mut point = PublicKey::from_sec1_bytes(Curve::P256, &zero_x)
        .unwrap()
        .to_uncompressed();
    point[1..33].copy_from_slice(&bytes(P256_PRIME));
    assert_eq!(
        PublicKey::from_sec1_bytes(Curve::P256, &point),
        Err(Error::CoordinateOutOfRange)
    );
    point[0] = 2;
    assert_eq!(
        PublicKey::from_sec1_bytes(Curve::P256, &point[..33]),
        Err(Error::CoordinateOutOfRange)
    );
}

#[test]
fn scalars_and_signature_parts_end_at_the_order() {
    for &curve in Curve::ALL {
        let n = order(curve);
        // (n - 1) G = -G shows that the bound is really the order.
        let x = |scalar: &BigUint| {
            SecretKey::from_bytes(curve, &scalar.to_bytes_be())
                .unwrap()
                .public_key()
                .to_compressed()[1..]
                .to_vec()
        };
        assert_eq!(x(&(&n - 1u8)), x(&1u8.into()));
        for bad in [
            BigUint::ZERO,
            n.clone(),
            &n + 1u8,
            (BigUint::from(1u8) << 640) + 1u8,
        ] {
            let bad = bad.to_bytes_be();
            assert_eq!(
                SecretKey::from_bytes(curve, &bad).unwrap_err(),
                Error::ScalarOutOfRange
            );
            for der in [
                signature_der::encode(&bad, &[1]),
                signature_der::encode(&[1], &bad),
            ] {
                assert_eq!(
                    Signature::from_der(curve, &der),
                    Err(Error::SignatureEncoding)
                );
            }
        }
        for fixed in [
            vec![0; 2 * curve.scalar_len()],
            vec![1; 2 * curve.scalar_len() - 1],
        ] {
            assert_eq!(
                Signature::from_fixed(curve, &fixed),
                Err(Error::SignatureEncoding)
            );
        }
    }
}

#[test]
fn a_signature_in_loose_der_is_refused() {
    let der = key(Curve::P256, 1)
        .sign_deterministic(SHA256, b"")
        .unwrap()
        .to_der();
    let trailing = [&der[..], &[0]].concat();
    let long_length = [&[0x30, 0x81], &der[1..]].concat();
    let padded = [&[0x30, der[1] + 1, 2, der[3] + 1, 0], &der[4..]].concat();
    for loose in [trailing, long_length, padded] {
        assert_eq!(
            Signature::from_der(Curve::P256, &loose),
            Err(Error::SignatureEncoding)
        );
    }
}

#[test]
fn only_the_leftmost_bits_of_a_long_digest_count() {
    for &curve in Curve::ALL {
        let key = key(curve, 2);
        for digest in [[0; 100], [0xff; 100]] {
            let signature = key.sign_digest(SHA512, &digest, &mut OsRandom).unwrap();
            for (bit, counts) in [(curve.order_bits() - 1, true), (curve.order_bits(), false)] {
                let mut changed = digest;
                changed[bit / 8] ^= 0x80 >> (bit % 8);
                assert_eq!(
                    key.public_key()
                        .verify_digest(&changed, &signature)
                        .is_err(),
                    counts,
                    "{curve}"
                );
            }
        }
    }
}

#[test]
fn curves_do_not_mix() {
    let (small, large) = (key(Curve::Secp160r1, 1), key(Curve::P521, 1));
    assert_eq!(
        small.diffie_hellman(large.public_key()).unwrap_err(),
        Error::CurveMismatch
    );
    let signature = large.sign_deterministic(SHA256, b"").unwrap();
    assert_eq!(
        small.public_key().verify(SHA256, b"", &signature),
        Err(Error::BadSignature)
    );
}

#[test]
fn a_key_file_with_another_public_key_is_refused() {
    let mut der = key(Curve::P256, 1).to_sec1_der().to_vec();
    let start = der.len() - 65;
    der[start..].copy_from_slice(&key(Curve::P256, 2).public_key().to_uncompressed());
    assert_eq!(
        SecretKey::from_sec1_der(&der).unwrap_err(),
        Error::KeyMismatch
    );
}

#[test]
fn damaged_der_is_refused_or_gives_the_same_key() {
    let key = key(Curve::Secp192r1, 3);
    type Read = fn(&[u8]) -> Result<PublicKey, Error>;
    let readers: [(Vec<u8>, Read); 3] = [
        (key.to_sec1_der().to_vec(), |der| {
            Ok(SecretKey::from_sec1_der(der)?.public_key().clone())
        }),
        (key.to_pkcs8_der().to_vec(), |der| {
            Ok(SecretKey::from_pkcs8_der(der)?.public_key().clone())
        }),
        (key.public_key().to_spki_der(), PublicKey::from_spki_der),
    ];
    let mut random = SeededRandom(9);
    for (der, read) in readers {
        assert!(read(&[&der[..], &[0]].concat()).is_err());
        for position in 0..der.len() {
            assert!(read(&der[..position]).is_err());
            for _ in 0..8 {
                let mut damaged = der.clone();
                damaged[position] = random.edge_word() as u8;
                assert!(
                    read(&damaged)
                        .ok()
                        .is_none_or(|public| &public == key.public_key())
                );
            }
        }
    }
}

#[test]
fn a_broken_source_of_randomness_is_an_error_and_not_a_hang() {
    struct Stuck(Result<u8, RandomError>);
    impl Random for Stuck {
        fn fill(&mut self, out: &mut [u8]) -> Result<(), RandomError> {
            self.0.map(|byte| out.fill(byte))
        }
    }
    for source in [Ok(0), Ok(0xff), Err(RandomError)] {
        assert_eq!(
            SecretKey::generate(Curve::P256, &mut Stuck(source)).unwrap_err(),
            Error::Random
        );
    }
}
