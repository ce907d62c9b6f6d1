//! Signatures to and from ring, on each back end.

use pk_common::SeededRandom;
use ring::rand::SystemRandom;
use ring::signature::{self as theirs, RsaEncoding, RsaParameters, UnparsedPublicKey};
use rsa_core::{Backend, Error, Hash, Padding, SHA256, SHA384, SHA512};

use crate::generate;

type Scheme = (
    Padding,
    &'static dyn Hash,
    &'static dyn RsaEncoding,
    &'static RsaParameters,
);

#[test]
fn signatures_verify_in_both_directions() {
    let schemes: [Scheme; 6] = [
        (
            Padding::Pkcs1,
            SHA256,
            &theirs::RSA_PKCS1_SHA256,
            &theirs::RSA_PKCS1_2048_8192_SHA256,
        ),
        (
            Padding::Pkcs1,
            SHA384,
            &theirs::RSA_PKCS1_SHA384,
            &theirs::RSA_PKCS1_2048_8192_SHA384,
        ),
        (
            Padding::Pkcs1,
            SHA512,
            &theirs::RSA_PKCS1_SHA512,
            &theirs::RSA_PKCS1_2048_8192_SHA512,
        ),
        (
            Padding::Pss,
            SHA256,
            &theirs::RSA_PSS_SHA256,
            &theirs::RSA_PSS_2048_8192_SHA256,
        ),
        (
            Padding::Pss,
            SHA384,
            &theirs::RSA_PSS_SHA384,
            &theirs::RSA_PSS_2048_8192_SHA384,
        ),
        (
            Padding::Pss,
            SHA512,
            &theirs::RSA_PSS_SHA512,
            &theirs::RSA_PSS_2048_8192_SHA512,
        ),
    ];
    let rng = &mut SeededRandom(1);
    for key in [2048, 3072, 4096].map(generate) {
        let peer = ring::rsa::KeyPair::from_pkcs8(&key.to_pkcs8_der()).unwrap();
        assert_eq!(peer.public().as_ref(), key.public_key().to_pkcs1_der());
        for backend in Backend::available() {
            for (padding, hash, encoding, parameters) in schemes {
                let message = rng.word().to_be_bytes();
                let (ours, used) =
                    backend.limit(|| key.sign(padding, hash, &message, rng).unwrap());
                assert_eq!(used, backend);
                UnparsedPublicKey::new(parameters, peer.public())
                    .verify(&message, &ours)
                    .unwrap();

                let mut rings = vec![0; ours.len()];
                peer.sign(encoding, &SystemRandom::new(), &message, &mut rings)
                    .unwrap();
                assert_eq!(ours == rings, padding == Padding::Pkcs1);
                let verify =
                    |message: &[u8]| key.public_key().verify(padding, hash, message, &rings);
                assert_eq!(backend.limit(|| verify(&message)), (Ok(()), backend));
                assert_eq!(verify(b"another"), Err(Error::InvalidSignature));
            }
        }
    }
}
