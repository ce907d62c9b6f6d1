//! Files of keys, certificates and signing requests, in every form.

use std::hint::black_box;
use std::time::SystemTime;

use pki::{Authority, Bundle, Certificate, Identity, Profile, Purpose, Request, Strength};
use tls_suites::catalogue::KeyType;
use tls_suites::keys::{PrivateKey, SHA256};

use crate::Target;

/// What loads can be shown, verified and written again.
pub const KEY_FILES: Target = Target {
    check,
    seeds: || seeds().expect("our own files"),
};

const PASSWORD: &str = "password";

fn check(input: &[u8]) -> bool {
    let Ok(bundle) = Bundle::parse(input, Some(PASSWORD)) else {
        return false;
    };
    bundle.certificates.iter().for_each(show);
    for request in &bundle.requests {
        black_box((
            request.subject(),
            request.names(),
            request.profile().check().is_ok(),
        ));
        black_box(request.verified_key().is_ok());
    }
    for key in &bundle.keys {
        let again = PrivateKey::from_der(&key.to_pkcs8_der()).expect("our own encoding");
        let public = again.public_key();
        assert_eq!(public.to_spki_der(), key.public_key().to_spki_der());
        if let Ok(signature) = key.sign(rsa_core::Padding::Pkcs1, SHA256, b"") {
            black_box(public.verify(rsa_core::Padding::Pkcs1, SHA256, b"", &signature)).ok();
        }
        black_box(Identity::new(bundle.certificates.clone(), again).is_ok());
    }
    if let [presented @ .., root] = &bundle.certificates[..] {
        let chain: Vec<_> = presented.iter().map(|one| one.der().clone()).collect();
        let (roots, purpose) = (
            std::slice::from_ref(root),
            Purpose::Server("a.example.test"),
        );
        let now = SystemTime::now();
        black_box(pki::verify_chain(&chain, roots, purpose, Strength::Legacy, now).is_ok());
    }
    !bundle.is_empty()
}

fn show(certificate: &Certificate) {
    black_box([certificate.subject(), certificate.issuer()]);
    black_box([certificate.names(), certificate.purposes()]);
    black_box((certificate.validity(), certificate.key_description()));
    black_box((certificate.signature_algorithm(), certificate.signer()));
    black_box(certificate.legacy_reason());
    black_box(certificate.matches_host("a.example.test"));
}

fn seeds() -> Result<Vec<Vec<u8>>, Box<dyn std::error::Error>> {
    let profile = Profile::server(["*.example.test", "127.0.0.1"]).add_email("a@example.test");
    let mut seeds = Vec::new();
    for name in ["p256", "sect163k1", "ed25519", "rsa1024", "dsa1024"] {
        let key_type: KeyType = name.parse()?;
        let root = Authority::new("Root", key_type)?;
        let issuer = root.intermediate("Intermediate", key_type)?;
        let identity = issuer.issue(&profile, key_type)?;
        let pem = identity.to_pem().to_string() + &root.certificate().to_pem();
        let all = Bundle::parse(pem.as_bytes(), None)?;
        let mut key_alone = Bundle::default();
        key_alone.keys = all.keys.clone();
        seeds.extend([
            pem.into_bytes(),
            all.to_pkcs12(PASSWORD)?,
            key_alone.to_der(None)?.to_vec(),
            key_alone.to_der(Some(PASSWORD))?.to_vec(),
            identity.certificate().der().to_vec(),
            Request::new(&profile, identity.key())?.der().to_vec(),
        ]);
        match identity.key() {
            PrivateKey::Ec(key) => seeds.push(key.to_sec1_der().to_vec()),
            PrivateKey::Rsa(key) => seeds.push(key.to_pkcs1_der().to_vec()),
            _ => {}
        }
    }
    Ok(seeds)
}
