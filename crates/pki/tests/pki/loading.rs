use std::fs;

use pki::{Authority, Bundle, Error, Identity, Profile};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tls_suites::catalogue::KeyType;

use crate::{assert_says, issued};

fn server() -> Identity {
    issued(&Profile::server(["localhost"])).1
}

fn load(bytes: impl AsRef<[u8]>, password: Option<&str>) -> Result<Identity, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    Identity::load(file.path(), None, password)
}

fn key_pem(key: &tls_suites::keys::PrivateKey) -> String {
    let mut bundle = Bundle::default();
    bundle.keys.push(key.clone());
    bundle.to_pem(None).unwrap().to_string()
}

#[test]
fn pem_loads_however_it_was_saved() {
    let identity = server();
    let (pem, key) = (identity.to_pem().to_string(), key_pem(identity.key()));
    let [leaf, issuer] = [0, 1].map(|index| identity.chain()[index].to_pem());
    let marked = format!("\u{feff}{pem}");
    let texts = [
        pem.replace('\n', "\r\n"),
        pem.replace('\n', "\r"),
        pem.replace('\n', " \n\n\t"),
        pem.replace('\n', " "),
        pem.replace('\n', "\\n"),
        pem.trim_end().into(),
        marked.clone(),
        format!("{issuer}\u{feff}{key}\u{feff}{leaf}{leaf}"),
        format!("0 s:CN=é\n{leaf}Bag Attributes\n  id: 01\n{issuer}---\n{key}the end"),
        format!(
            "-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n{pem}"
        ),
    ];
    let wide = [u16::to_le_bytes, u16::to_be_bytes];
    let wide = wide.map(|order| marked.encode_utf16().flat_map(order).collect());
    for (index, bytes) in texts.map(Vec::from).into_iter().chain(wide).enumerate() {
        let loaded = load(bytes, None).unwrap_or_else(|e| panic!("form {index}: {e}"));
        assert_eq!(loaded.chain(), identity.chain(), "form {index}");
        assert_eq!(loaded.warnings(), [""; 0]);
    }
}

#[test]
fn der_loads_joined_or_as_bare_base64() {
    let identity = server();
    let mut der = identity.key().to_pkcs8_der().to_vec();
    der.extend(identity.chain_der().iter().flat_map(|der| der.to_vec()));
    der.push(b'\n');
    assert_eq!(load(der, None).unwrap().chain(), identity.chain());

    let pem = identity.certificate().to_pem();
    let bare: String = pem.lines().filter(|line| !line.starts_with('-')).collect();
    let bundle = Bundle::parse(bare.as_bytes(), None).unwrap();
    assert_eq!(bundle.certificates, identity.chain()[..1]);
}

#[test]
fn encrypted_forms_tell_a_missing_password_from_a_wrong_one() {
    let identity = server();
    let bundle = Bundle::parse(identity.to_pem().as_bytes(), None).unwrap();
    let pem = bundle.to_pem(Some("pass")).unwrap().as_bytes().to_vec();
    for bytes in [pem, bundle.to_pkcs12("pass").unwrap()] {
        assert_eq!(
            load(&bytes, Some("pass")).unwrap().chain(),
            identity.chain()
        );
        assert_says(load(&bytes, None), "give its password");
        assert_says(load(&bytes, Some("other")), "password is wrong");
    }
}

#[test]
fn what_cannot_work_says_why() {
    let (identity, ca) = (server(), Authority::new("CA", KeyType::P256).unwrap());
    let (leaf, key) = (identity.certificate().to_pem(), key_pem(identity.key()));
    let public = "-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----\n";
    for (text, words) in [
        (leaf.clone() + &key_pem(ca.key()), "does not match"),
        (
            ca.certificate().to_pem() + &key_pem(ca.key()),
            "is a CA certificate",
        ),
        (leaf.clone() + public, "only a public key"),
        (leaf.clone(), "--key"),
        (key.clone(), "only a private key"),
        (key.clone() + &leaf[..100], "no END line"),
        (
            key + &leaf.replacen("MII", "MI*", 1),
            "in block 2, the CERTIFICATE block is damaged (invalid base64",
        ),
        (
            identity.to_pem().to_string() + &server().to_pem(),
            "keys for both",
        ),
        (String::new(), "holds no certificate"),
        ("a".repeat(5 << 20), "limit of 4 MiB"),
    ] {
        assert_says(load(text, None), words);
    }
    assert_says(pki::load_certificates("/dev/zero"), "limit of 4 MiB");
}

#[test]
fn a_version_1_certificate_is_for_its_common_name_and_gets_a_warning() {
    use der::{Any, Decode, Encode};
    let identity = server();
    let mut outer = Vec::<Any>::from_der(identity.certificate().der()).unwrap();
    // Version 1 has neither the first field, the version, nor the last, the extensions.
    let fields: Vec<Any> = outer[0].decode_as().unwrap();
    outer[0] = Any::encode_from(&fields[1..fields.len() - 1].to_vec()).unwrap();
    let file = [&outer.to_der().unwrap()[..], &identity.key().to_pkcs8_der()].concat();
    let loaded = load(file, None).unwrap();
    assert!(loaded.warnings()[0].contains("version 1"));
    assert!(loaded.certificate().matches_host("localhost"));
    assert!(!loaded.certificate().matches_host("other.test"));
}

#[test]
fn a_stray_certificate_is_left_out_with_a_warning() {
    let (identity, stray) = (server(), Authority::new("Stray", KeyType::P256).unwrap());
    let loaded = load(stray.certificate().to_pem() + &identity.to_pem(), None).unwrap();
    assert_eq!(loaded.chain(), identity.chain());
    assert!(loaded.warnings()[0].contains("Stray"));
}

#[test]
fn a_damaged_file_never_yields_a_key_for_the_wrong_certificate() {
    let identity = server();
    let der = [
        &identity.key().to_pkcs8_der()[..],
        identity.certificate().der(),
    ]
    .concat();
    let config = Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let edits = prop::collection::vec((0..der.len(), any::<u8>()), 1..4);
    let outcome = TestRunner::new(config).run(&edits, |edits| {
        let mut der = der.clone();
        edits.into_iter().for_each(|(at, byte)| der[at] = byte);
        if let Ok(loaded) = load(der, None) {
            prop_assert_eq!(loaded.key().public_key(), identity.key().public_key());
        }
        Ok(())
    });
    outcome.unwrap();
}
