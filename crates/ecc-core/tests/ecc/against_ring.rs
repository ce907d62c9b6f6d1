//! Each operation that ring also has, in both directions and on each back end.

use ecc_core::*;
use limbs::tuning::Tuning;
use ring::agreement;
use ring::rand::SystemRandom;
use ring::signature::{self as sig, EcdsaKeyPair, KeyPair, UnparsedPublicKey};

use crate::key;

fn on_each_backend(check: impl Fn(u64)) {
    for backend in Backend::available() {
        let run = || backend.limit(|| (0..25).for_each(&check)).1;
        assert_eq!(Tuning::Vector.force(run), backend);
        assert!(Tuning::Scalar.force(run) >= backend.min(Backend::Adx));
    }
}

#[test]
fn ecdh() {
    for (curve, algorithm) in [
        (Curve::P256, &agreement::ECDH_P256),
        (Curve::P384, &agreement::ECDH_P384),
    ] {
        on_each_backend(|_| {
            let ours = EphemeralSecret::generate(curve, &mut OsRandom).unwrap();
            let theirs =
                agreement::EphemeralPrivateKey::generate(algorithm, &SystemRandom::new()).unwrap();
            let their_public =
                PublicKey::from_sec1_bytes(curve, theirs.compute_public_key().unwrap().as_ref());
            let our_public =
                agreement::UnparsedPublicKey::new(algorithm, ours.public_key().to_uncompressed());
            let expected = agreement::agree_ephemeral(theirs, &our_public, <[u8]>::to_vec).unwrap();
            assert_eq!(
                ours.diffie_hellman(&their_public.unwrap())
                    .unwrap()
                    .as_bytes(),
                expected
            );
        });
    }
}

#[test]
fn ring_verifies_our_signatures() {
    for (curve, hash, algorithm, fixed) in [
        (Curve::P256, SHA256, &sig::ECDSA_P256_SHA256_ASN1, false),
        (Curve::P256, SHA384, &sig::ECDSA_P256_SHA384_ASN1, false),
        (Curve::P384, SHA256, &sig::ECDSA_P384_SHA256_ASN1, false),
        (Curve::P384, SHA384, &sig::ECDSA_P384_SHA384_FIXED, true),
    ] {
        on_each_backend(|seed| {
            let key = key(curve, seed);
            let signature = key.sign(hash, b"message", &mut OsRandom).unwrap();
            let encoded = if fixed {
                signature.to_fixed()
            } else {
                signature.to_der()
            };
            let public = UnparsedPublicKey::new(algorithm, key.public_key().to_uncompressed());
            assert_eq!(public.verify(b"message", &encoded), Ok(()));
        });
    }
}

#[test]
fn we_verify_rings_signatures_and_exchange_keys_with_it() {
    let rng = SystemRandom::new();
    for (curve, hash, algorithm) in [
        (Curve::P256, SHA256, &sig::ECDSA_P256_SHA256_ASN1_SIGNING),
        (Curve::P384, SHA384, &sig::ECDSA_P384_SHA384_ASN1_SIGNING),
    ] {
        on_each_backend(|_| {
            let document = EcdsaKeyPair::generate_pkcs8(algorithm, &rng).unwrap();
            let ours = SecretKey::from_pkcs8_der(document.as_ref()).unwrap();
            let theirs = EcdsaKeyPair::from_pkcs8(algorithm, &ours.to_pkcs8_der(), &rng).unwrap();
            assert_eq!(
                theirs.public_key().as_ref(),
                ours.public_key().to_uncompressed()
            );
            let signature =
                Signature::from_der(curve, theirs.sign(&rng, b"message").unwrap().as_ref())
                    .unwrap();
            assert_eq!(
                ours.public_key().verify(hash, b"message", &signature),
                Ok(())
            );
            assert_eq!(
                ours.public_key().verify(hash, b"massage", &signature),
                Err(Error::BadSignature)
            );
        });
    }
}
