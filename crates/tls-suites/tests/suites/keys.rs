use pk_common::SeededRandom;
use tls_suites::catalogue::{KeyType, SignatureScheme};
use tls_suites::keys::{KeyError, Padding, PrivateKey, PublicKey, SHA256};

use crate::support::{RSA, key};

const ONE_OF_EACH: [KeyType; 6] = [
    KeyType::P256,
    KeyType::Ed25519,
    RSA,
    KeyType::RsaPss(1024),
    KeyType::MLDSA44,
    KeyType::Dsa(1024),
];

#[test]
fn a_key_that_was_written_and_read_signs_for_the_same_public_key() {
    for key_type in ONE_OF_EACH {
        let private = PrivateKey::from_der(&key(key_type).to_pkcs8_der()).unwrap();
        let public = PublicKey::from_spki_der(&key(key_type).public_key().to_spki_der()).unwrap();
        assert_eq!(
            (private.key_type(), public.key_type()),
            (key_type, key_type)
        );
        let signature = private.sign(Padding::Pss, SHA256, b"this").unwrap();
        let verify = |message| public.verify(Padding::Pss, SHA256, message, &signature);
        verify(b"this").unwrap();
        assert!(matches!(verify(b"that"), Err(KeyError::BadSignature)));
    }
}

#[test]
fn sec1_and_pkcs1_are_recognised() {
    for key in [key(KeyType::P384), key(RSA)] {
        let der = match &key {
            PrivateKey::Ec(key) => key.to_sec1_der(),
            PrivateKey::Rsa(key) => key.to_pkcs1_der(),
            _ => unreachable!(),
        };
        assert_eq!(
            PrivateKey::from_der(&der).unwrap().public_key(),
            key.public_key()
        );
    }
}

#[test]
fn what_is_not_a_usable_key_says_so() {
    let message = |der: &[u8]| PrivateKey::from_der(der).unwrap_err().to_string();
    for der in [&[][..], b"-----BEGIN", &key(RSA).public_key().to_spki_der()] {
        assert!(message(der).contains("not an unencrypted private key"));
    }
    let x25519 = hex::decode("302e020100300506032b656e04220420").unwrap();
    assert!(message(&[x25519, vec![9; 32]].concat()).contains("1.3.101.110"));
    let refusal = key(RSA).sign_scheme(SignatureScheme::Ed25519, b"");
    assert!(matches!(refusal, Err(KeyError::WrongScheme(..))));
}

#[test]
fn damaged_keys_never_panic_and_truncated_ones_never_load() {
    let mut rng = SeededRandom(1);
    for key in ONE_OF_EACH.map(key) {
        for der in [key.to_pkcs8_der().to_vec(), key.public_key().to_spki_der()] {
            let loads = |der: &[u8]| {
                PrivateKey::from_der(der).is_ok() || PublicKey::from_spki_der(der).is_ok()
            };
            for _ in 0..100 {
                let (mut damaged, at) = (der.clone(), rng.word() as usize % der.len());
                assert!(!loads(&der[..at]));
                damaged[at] = rng.edge_word() as u8;
                loads(&damaged);
            }
        }
    }
}

#[test]
fn debug_shows_only_the_type() {
    assert_eq!(format!("{:?}", key(RSA)), "PrivateKey(rsa2048)");
}
