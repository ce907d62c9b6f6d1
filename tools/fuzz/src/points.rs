//! Points and public values from a peer. An input is a curve's number and an encoding.

use std::sync::LazyLock;

use ecc_core::{Curve, PublicKey, SecretKey, ed25519, x25519};
use pk_common::SeededRandom;
use rsa_core::dh;

use crate::{Target, pick};

/// Whatever is accepted encodes back to itself, and agreeing with it does not panic.
pub const POINTS: Target = Target { check, seeds };

static SECRETS: LazyLock<Vec<SecretKey>> = LazyLock::new(|| {
    let generate = |&curve| SecretKey::generate(curve, &mut SeededRandom(1)).expect("a key");
    Curve::ALL.iter().map(generate).collect()
});

const CURVE25519: u8 = 254;
const FINITE_FIELD: u8 = 255;

fn check(input: &[u8]) -> bool {
    match input {
        [] => false,
        [CURVE25519, bytes @ ..] => bytes.try_into().is_ok_and(check_curve25519),
        [FINITE_FIELD, bytes @ ..] => finite_field_secret().diffie_hellman(bytes).is_ok(),
        [curve, bytes @ ..] => check_weierstrass(pick(&SECRETS, *curve), bytes),
    }
}

fn check_weierstrass(secret: &SecretKey, bytes: &[u8]) -> bool {
    let Ok(point) = PublicKey::from_sec1_bytes(secret.curve(), bytes) else {
        return false;
    };
    let forms = [point.to_compressed(), point.to_uncompressed()];
    assert!(forms.iter().any(|form| form == bytes), "a second encoding");
    for form in &forms {
        let again = PublicKey::from_sec1_bytes(secret.curve(), form);
        assert_eq!(again.as_ref(), Ok(&point));
    }
    (secret.diffie_hellman(&point)).expect("a valid point gives a secret");
    true
}

fn check_curve25519(bytes: &[u8; 32]) -> bool {
    if let Ok(key) = ed25519::VerifyingKey::from_bytes(bytes) {
        assert_eq!(key.to_bytes(), *bytes);
        assert!(key.verify(b"", &[*bytes, [1; 32]].concat()).is_err());
    }
    let secret = x25519::StaticSecret::from_bytes(&[7; 32]);
    (secret.diffie_hellman(bytes).ok())
        .inspect(|shared| assert_ne!(shared.as_bytes(), [0; 32]))
        .is_some()
}

fn finite_field_secret() -> &'static dh::StaticSecret {
    static SECRET: LazyLock<dh::StaticSecret> = LazyLock::new(|| {
        dh::StaticSecret::generate(&dh::Group::ffdhe2048(), &mut SeededRandom(1)).expect("a key")
    });
    &SECRET
}

fn seeds() -> Vec<Vec<u8>> {
    let edwards = ed25519::SigningKey::from_seed(&[7; 32]).verifying_key();
    let mut seeds = vec![
        [&[CURVE25519][..], &edwards.to_bytes()].concat(),
        [&[FINITE_FIELD], finite_field_secret().public_key()].concat(),
    ];
    for (secret, number) in SECRETS.iter().zip(0..) {
        let point = secret.public_key();
        for form in [point.to_compressed(), point.to_uncompressed()] {
            seeds.push([vec![number], form].concat());
        }
    }
    seeds
}
