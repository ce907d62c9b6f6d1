//! The secret-key operations of `rsa-core`.

use std::hint::black_box;

use der::Decode;
use limbs::valgrind::{is_secret, mark_public, mark_secret, unreported};
use pkcs1::RsaPrivateKeyRef;
use rsa_core::{OsRandom, Padding, PrivateKey, SHA256, dh, dsa};

use crate::{Checker, SecretRandom};

pub(crate) fn check(checker: &mut Checker) {
    // The sizes take different kernels, and the odd one leaves a prime's top word part empty.
    for bits in [1024, 1100, 2048] {
        checker.check(&format!("RSA-{bits}: load, sign, decrypt"), || {
            use_rsa_key(&secret_rsa_key(bits))
        });
    }
    checker.check("RSA-1024: generate", || {
        use_rsa_key(&PrivateKey::generate(1024, &mut SecretRandom).expect("a key"))
    });
    checker.check("ffdhe2048: generate, agree", || {
        let group = dh::Group::ffdhe2048();
        let peer = dh::StaticSecret::generate(&group, &mut OsRandom).expect("a key");
        // The last of these comes from the generator's table.
        let [.., secret] = [(); 3]
            .map(|()| dh::EphemeralSecret::generate(&group, &mut SecretRandom).expect("a key"));
        is_secret(
            secret
                .diffie_hellman(peer.public_key())
                .expect("a secret")
                .as_bytes(),
        )
    });
    checker.check("DSA-1024: generate, sign", || {
        let parameters = dsa::Parameters::generate(1024, &mut OsRandom).expect("parameters");
        let key = dsa::PrivateKey::generate(&parameters, &mut SecretRandom).expect("a key");
        black_box(
            key.sign(SHA256, b"message", &mut SecretRandom)
                .expect("a signature"),
        );
        // A signature is public, so look in the key. DER drops leading zeros, which takes a branch.
        let mut followed = unreported(|| is_secret(&key.to_pkcs8_der()));
        mark_public(&mut followed);
        followed
    });
}

/// A key loaded from DER in which the private numbers are marked secret, all but the two leading
/// bytes from which DER and the key's bit lengths are known.
fn secret_rsa_key(bits: usize) -> PrivateKey {
    let mut der = PrivateKey::generate(bits, &mut OsRandom)
        .expect("a key")
        .to_pkcs1_der();
    let key = RsaPrivateKeyRef::from_der(&der).expect("our own DER");
    let private = [
        key.private_exponent,
        key.prime1,
        key.prime2,
        key.exponent1,
        key.exponent2,
        key.coefficient,
    ];
    let ranges = private.map(|number| {
        let start = number.as_bytes().as_ptr().addr() - der.as_ptr().addr();
        start + 2..start + number.as_bytes().len()
    });
    ranges
        .into_iter()
        .for_each(|range| mark_secret(&mut der[range]));
    PrivateKey::from_pkcs1_der(&der).expect("the same key")
}

fn use_rsa_key(key: &PrivateKey) -> bool {
    let (public, rng) = (key.public_key(), &mut SecretRandom);
    for padding in [Padding::Pkcs1, Padding::Pss] {
        black_box(
            key.sign(padding, SHA256, b"message", rng)
                .expect("a signature"),
        );
    }
    let oaep = public
        .encrypt_oaep(SHA256, b"", b"message", &mut OsRandom)
        .expect("a ciphertext");
    let pkcs1 = public
        .encrypt_pkcs1(&[3; 48], &mut OsRandom)
        .expect("a ciphertext");
    let mut premaster = [0; 48];
    // Each ciphertext is badly padded for the other scheme.
    for ciphertext in [&oaep, &pkcs1] {
        black_box(key.decrypt_oaep(SHA256, b"", ciphertext, rng).is_ok());
        black_box(
            key.decrypt_pkcs1(ciphertext, SHA256, rng)
                .expect("a message"),
        );
        key.decrypt_pkcs1_exact(ciphertext, &mut premaster, rng)
            .expect("a premaster secret");
    }
    is_secret(&premaster)
}
