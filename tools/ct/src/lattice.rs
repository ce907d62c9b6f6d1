//! The secret-key operations of `pq-core`.

use limbs::valgrind::is_secret;
use pq_core::ml_dsa::{self, SigningKey};
use pq_core::ml_kem::{self, DecapsulationKey};

use crate::{Checker, SecretRandom, secret_bytes};

pub(crate) fn check(checker: &mut Checker) {
    for level in [ml_kem::Level::L768, ml_kem::Level::L1024] {
        let name = format!("ML-KEM {level:?}: generate, encapsulate, decapsulate, reject");
        checker.check(&name, || {
            let key = DecapsulationKey::generate(level, &mut SecretRandom).expect("a key");
            let (sent, mut ciphertext) =
                ml_kem::encapsulate(level, key.public_key(), &mut SecretRandom).expect("a secret");
            let received = key.decapsulate(&ciphertext).expect("a secret");
            ciphertext[0] ^= 1;
            let rejected = key.decapsulate(&ciphertext).expect("a secret");
            [sent, received, rejected]
                .iter()
                .all(|secret| is_secret(secret.as_bytes()))
        });
    }
    for level in [ml_dsa::Level::L44, ml_dsa::Level::L65, ml_dsa::Level::L87] {
        checker.check(&format!("ML-DSA {level:?}: generate, load, sign"), || {
            let generated = SigningKey::from_seed(level, &secret_bytes());
            let key = SigningKey::from_expanded(level, generated.expanded()).expect("the same key");
            // Enough that some attempts are rejected.
            for _ in 0..8 {
                let signature = key.sign(b"this", &mut SecretRandom).expect("a signature");
                ml_dsa::verify(level, key.public_key(), b"this", &signature).expect("a good one");
            }
            // K, and the start of s₁.
            is_secret(&key.expanded()[32..64]) && is_secret(&key.expanded()[128..160])
        });
    }
}
