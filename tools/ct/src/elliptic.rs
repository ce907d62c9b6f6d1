//! The secret-key operations of `ecc-core`.

use std::hint::black_box;

use ecc_core::{BATCH, Curve, EphemeralSecret, OsRandom, SHA256, SecretKey, ed25519, x25519};
use limbs::valgrind::is_secret;

use crate::{Checker, SecretRandom};

pub(crate) fn check(checker: &mut Checker) {
    for &curve in Curve::ALL {
        checker.check(&format!("{curve}: generate, load, sign, agree"), || {
            let generated = SecretKey::generate(curve, &mut SecretRandom).expect("a key");
            let key = SecretKey::from_pkcs8_der(&generated.to_pkcs8_der()).expect("the same key");
            black_box(
                key.sign(SHA256, b"message", &mut SecretRandom)
                    .expect("a signature")
                    .to_der(),
            );
            let peer = SecretKey::generate(curve, &mut OsRandom).expect("a key");
            is_secret(
                key.diffie_hellman(peer.public_key())
                    .expect("a secret")
                    .as_bytes(),
            )
        });
    }
    checker.check("X25519: generate, agree", || {
        let peer = x25519::StaticSecret::generate(&mut OsRandom)
            .expect("a key")
            .public_key();
        let secret = x25519::EphemeralSecret::generate(&mut SecretRandom).expect("a key");
        is_secret(secret.diffie_hellman(&peer).expect("a secret").as_bytes())
    });
    checker.check("X25519: answer", || {
        let answer = x25519::EphemeralSecret::answer(&[9; 32], &mut SecretRandom);
        is_secret(answer.expect("a secret").1.as_bytes())
    });
    for curve in [Curve::P256, Curve::P384] {
        checker.check(&format!("{curve}: answer"), || {
            let peer = SecretKey::generate(curve, &mut OsRandom).expect("a key");
            let answer = EphemeralSecret::answer(peer.public_key(), &mut SecretRandom);
            is_secret(answer.expect("a secret").1.as_bytes())
        });
        checker.check(&format!("{curve}: batch"), || {
            let peer = SecretKey::generate(curve, &mut OsRandom).expect("a key");
            let secrets = EphemeralSecret::generate_batch(curve, &mut SecretRandom).expect("keys");
            EphemeralSecret::diffie_hellman_batch(secrets, [peer.public_key(); BATCH])
                .into_iter()
                .all(|shared| is_secret(shared.expect("a secret").as_bytes()))
        });
    }
    checker.check("X25519: batch", || {
        let peer = x25519::StaticSecret::generate(&mut OsRandom)
            .expect("a key")
            .public_key();
        let secrets = x25519::EphemeralSecret::generate_batch(&mut SecretRandom).expect("keys");
        let shared = x25519::EphemeralSecret::diffie_hellman_batch(secrets, [&peer; BATCH]);
        shared
            .into_iter()
            .all(|shared| is_secret(shared.expect("a secret").as_bytes()))
    });
    checker.check("Ed25519: generate, load, sign", || {
        let generated = ed25519::SigningKey::generate(&mut SecretRandom).expect("a key");
        let key =
            ed25519::SigningKey::from_pkcs8_der(&generated.to_pkcs8_der()).expect("the same key");
        black_box(key.sign(b"message"));
        is_secret(&*key.to_seed())
    });
}
