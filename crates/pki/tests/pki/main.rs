//! Tests of the public interface. Those against OpenSSL and keytool are `tls-lab cert`'s.

mod development;
mod issuing;
mod loading;
mod mail;
mod odd;
mod shapes;

use std::time::SystemTime;

use pki::{Authority, Certificate, Identity, Profile, Purpose, Strength, VerifyError};
use test_kit::assert_says;
use tls_suites::catalogue::KeyType;

fn key_type(name: &str) -> KeyType {
    name.parse().unwrap()
}

fn issued(profile: &Profile) -> (Authority, Identity) {
    let root = Authority::new("Test CA", KeyType::P256).unwrap();
    let issuer = root.intermediate("Test issuer", KeyType::P256).unwrap();
    (root, issuer.issue(profile, KeyType::P256).unwrap())
}

fn verify_localhost(
    identity: &Identity,
    roots: &[Certificate],
    strength: Strength,
) -> Result<Vec<Certificate>, VerifyError> {
    let (purpose, now) = (Purpose::Server("localhost"), SystemTime::now());
    pki::verify_chain(&identity.chain_der(), roots, purpose, strength, now)
}
