//! Checks that secret-key operations clear the vector registers.

use ecc_core::{Backend, Curve, EphemeralSecret, OsRandom, SHA256, SecretKey, ed25519, x25519};
use limbs::cpu::Ifma;
use limbs::gcm;
use limbs::registers::left_in_use;
use pq_core::{ml_dsa, ml_kem};
use rsa_core::{Padding, PrivateKey, dh};

/// A result is copied to its caller through a few, after the rest are cleared.
const FOR_THE_RESULT: usize = 6;

pub(crate) fn are_cleared() -> bool {
    let rsa = PrivateKey::generate(2048, &mut OsRandom).expect("a key");
    let mut is_clean = true;
    for backend in Backend::available() {
        for (name, count) in backend.limit(|| counts(&rsa)).0 {
            if count > FOR_THE_RESULT {
                println!("{name} [{backend}]: FAILED, {count} vector registers are not cleared");
                is_clean = false;
            }
        }
    }
    let canary = left_in_use(|| limbs::curve25519::x25519_base(&[7; 32]));
    if canary <= FOR_THE_RESULT {
        println!("canary: a bare kernel: FAILED, its registers were not seen");
    }
    is_clean && canary > FOR_THE_RESULT
}

fn counts(rsa: &PrivateKey) -> Vec<(&'static str, usize)> {
    let rng = &mut OsRandom;
    let curve = SecretKey::generate(Curve::P256, rng).expect("a key");
    let batch = EphemeralSecret::generate_batch(Curve::P256, rng).expect("keys");
    let montgomery = x25519::StaticSecret::generate(rng).expect("a key");
    let edwards = ed25519::SigningKey::generate(rng).expect("a key");
    let field = dh::StaticSecret::generate(&dh::Group::ffdhe2048(), rng).expect("a key");
    let level = ml_kem::Level::L768;
    let kem = ml_kem::DecapsulationKey::generate(level, rng).expect("a key");
    let lattice = ml_dsa::SigningKey::from_seed(ml_dsa::Level::L44, &[7; 32]);
    let (point, u) = (curve.public_key(), montgomery.public_key());
    let sealed = rsa
        .public_key()
        .encrypt_pkcs1(b"this", rng)
        .expect("a ciphertext");
    let der = rsa.to_pkcs1_der();
    let mut counts = vec![
        (
            "RSA encryption",
            left_in_use(|| rsa.public_key().encrypt_pkcs1(b"this", rng)),
        ),
        (
            "RSA decryption",
            left_in_use(|| rsa.decrypt_pkcs1(&sealed, SHA256, rng)),
        ),
        (
            "RSA loading",
            left_in_use(|| PrivateKey::from_pkcs1_der(&der)),
        ),
        ("ECDH", left_in_use(|| curve.diffie_hellman(point))),
        (
            "ECDH batch",
            left_in_use(|| EphemeralSecret::diffie_hellman_batch(batch, [point; _])),
        ),
        (
            "ECDH answer",
            left_in_use(|| EphemeralSecret::answer(point, rng)),
        ),
        (
            "X25519 answer",
            left_in_use(|| x25519::EphemeralSecret::answer(&u, rng)),
        ),
        ("ECDSA", left_in_use(|| curve.sign(SHA256, b"this", rng))),
        ("X25519", left_in_use(|| montgomery.diffie_hellman(&u))),
        (
            "X25519 batch",
            left_in_use(|| montgomery.diffie_hellman_batch([&u; _])),
        ),
        ("Ed25519", left_in_use(|| edwards.sign(b"this"))),
        (
            "RSA",
            left_in_use(|| rsa.sign(Padding::Pss, SHA256, b"this", rng)),
        ),
        (
            "DH",
            left_in_use(|| field.diffie_hellman(field.public_key())),
        ),
        (
            "ML-KEM encapsulation",
            left_in_use(|| ml_kem::encapsulate(level, kem.public_key(), rng)),
        ),
        (
            "ML-KEM decapsulation",
            left_in_use(|| kem.decapsulate(&[7; 1088])),
        ),
        ("ML-DSA", left_in_use(|| lattice.sign(b"this", rng))),
    ];
    if let Some(proof) = Ifma::detect() {
        let (key, mut text) = (gcm::Key::new(proof, &[7; 16]), [7; 2000]);
        counts.extend([
            (
                "AES-GCM key",
                left_in_use(|| gcm::Key::new(proof, &[7; 32])),
            ),
            (
                "AES-GCM seal",
                left_in_use(|| key.seal(&[0; 12], b"", &mut text)),
            ),
            (
                "AES-GCM open",
                left_in_use(|| key.open(&[0; 12], b"", &mut text, &[0; 16])),
            ),
        ]);
    }
    counts
}
