//! Signatures, RSA ciphertexts and signed mail. An input is a kind's number and the bytes.

use std::sync::LazyLock;

use ecc_core::{Curve, OsRandom, SHA256, SHA512, SecretKey, Signature, ed25519};
use pk_common::SeededRandom;
use pki::smime::{Encoding, Signing, Verifying};
use pki::{Authority, Certificate, Profile};
use rsa_core::{Padding, dsa};
use tls_suites::catalogue::KeyType;

use crate::{Target, pick};

/// Nothing verifies but what was signed.
pub const SIGNATURES: Target = Target {
    check: |input| matches!(input, [kind, bytes @ ..] if pick(&KINDS, *kind).check(bytes)),
    seeds: || {
        let numbered = KINDS.iter().zip(0..);
        (numbered.map(|(kind, number)| [&[number], &kind.genuine[..]].concat())).collect()
    },
};

const MESSAGE: &[u8] = b"Content-Type: text/plain\r\n\r\nsigned\r\n";

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;
type Verifier = Box<dyn Fn(&[u8]) -> bool + Send + Sync>;

struct Kind {
    genuine: Vec<u8>,
    verifies: Verifier,
    /// Mail has parts that are not signed, so its verifier checks the content instead.
    has_one_form: bool,
}

impl Kind {
    fn new(genuine: Vec<u8>, verifies: impl Fn(&[u8]) -> bool + Send + Sync + 'static) -> Self {
        Self {
            genuine,
            verifies: Box::new(verifies),
            has_one_form: true,
        }
    }

    fn check(&self, bytes: &[u8]) -> bool {
        let valid = (self.verifies)(bytes);
        assert!(!valid || !self.has_one_form || bytes == self.genuine);
        valid
    }
}

static KINDS: LazyLock<Vec<Kind>> = LazyLock::new(|| {
    let kinds = [elliptic(), finite_field(), mail()];
    (kinds.into_iter().flat_map(|some| some.expect("keys"))).collect()
});

fn elliptic() -> Outcome<Vec<Kind>> {
    let key = ed25519::SigningKey::from_seed(&[7; 32]);
    let public = key.verifying_key();
    let verifies = move |bytes: &[u8]| public.verify(MESSAGE, bytes).is_ok();
    let mut kinds = vec![Kind::new(key.sign(MESSAGE).to_vec(), verifies)];
    for &curve in Curve::ALL {
        let key = SecretKey::generate(curve, &mut SeededRandom(1))?;
        let genuine = key.sign_deterministic(SHA512, MESSAGE)?.to_der();
        kinds.push(Kind::new(genuine, move |bytes| {
            if let Ok(signature) = Signature::from_fixed(curve, bytes) {
                assert_eq!(signature.to_fixed(), bytes);
            }
            Signature::from_der(curve, bytes).is_ok_and(|signature| {
                assert_eq!(signature.to_der(), bytes, "not the shortest DER");
                key.public_key().verify(SHA512, MESSAGE, &signature).is_ok()
            })
        }));
    }
    Ok(kinds)
}

fn finite_field() -> Outcome<Vec<Kind>> {
    let rng = &mut SeededRandom(1);
    let key = dsa::PrivateKey::generate(&dsa::Parameters::generate(1024, rng)?, rng)?;
    let genuine = key.sign_deterministic(SHA256, MESSAGE)?;
    let verifies = move |bytes: &[u8]| key.public_key().verify(SHA256, MESSAGE, bytes).is_ok();
    let mut kinds = vec![Kind::new(genuine, verifies)];

    let key = rsa_core::PrivateKey::generate(1025, rng)?;
    for padding in [Padding::Pkcs1, Padding::Pss] {
        let public = key.public_key().clone();
        let verifies = move |bytes: &[u8]| public.verify(padding, SHA256, MESSAGE, bytes).is_ok();
        kinds.push(Kind::new(
            key.sign(padding, SHA256, MESSAGE, rng)?,
            verifies,
        ));
    }
    let ciphertext = key.public_key().encrypt_oaep(SHA256, b"", MESSAGE, rng)?;
    kinds.push(Kind::new(ciphertext, move |bytes| {
        let [first, second] = [(); 2].map(|()| key.decrypt_pkcs1(bytes, SHA256, &mut OsRandom));
        assert!(first == second, "implicit rejection gives one answer");
        key.decrypt_oaep(SHA256, b"", bytes, &mut OsRandom).is_ok()
    }));
    Ok(kinds)
}

fn mail() -> Outcome<Vec<Kind>> {
    let ca = Authority::new("CA", KeyType::P256)?;
    let signer = ca.issue(&Profile::email("a@example.test"), KeyType::P256)?;
    let forms = [
        (Encoding::Mime, false),
        (Encoding::Mime, true),
        (Encoding::Der, true),
    ];
    let kind = |(encoding, opaque)| {
        let signing = Signing::new(&signer).encoding(encoding).opaque(opaque);
        let roots: [Certificate; 1] = [ca.certificate().clone()];
        let verifies = move |bytes: &[u8]| {
            let verified = Verifying::new(&roots).verify(bytes).ok();
            (verified.inspect(|verified| assert_eq!(verified.content, MESSAGE))).is_some()
        };
        Ok(Kind {
            has_one_form: false,
            ..Kind::new(signing.sign(MESSAGE)?, verifies)
        })
    };
    forms.into_iter().map(kind).collect()
}
