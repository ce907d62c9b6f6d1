use rustls::crypto::CryptoProvider;
use tls_suites::catalogue::{Group, KeyType, SignatureScheme, Suite};
use tls_suites::{BuildError, ProviderBuilder, default_provider};

use crate::support::{key, pkcs8, ring};

fn groups(provider: &CryptoProvider) -> String {
    let groups = provider.kx_groups.iter();
    let groups = groups.map(|group| Group::from_id(group.name().into()).unwrap().name());
    Vec::from_iter(groups).join(" ")
}

#[test]
fn the_default_has_the_modern_choices_and_nothing_else() {
    let (ours, theirs) = (default_provider(), ring());
    assert_eq!(
        groups(&ours),
        "X25519MLKEM768 x25519 secp256r1 secp384r1 SecP256r1MLKEM768"
    );
    assert_eq!(ours.cipher_suites.len(), theirs.cipher_suites.len());
    assert!((theirs.cipher_suites.iter()).all(|suite| ours.cipher_suites.contains(suite)));

    let mut schemes = ours.signature_verification_algorithms.supported_schemes();
    let theirs = theirs.signature_verification_algorithms.supported_schemes();
    assert!(theirs.iter().all(|scheme| schemes.contains(scheme)));
    schemes.retain(|scheme| !theirs.contains(scheme));
    assert_eq!(
        schemes,
        [0x603, 0x904, 0x905, 0x906, 0x809, 0x80a, 0x80b].map(rustls::SignatureScheme::from)
    );
}

#[test]
fn names_keep_their_order_and_count_once() -> Result<(), BuildError> {
    let provider = ProviderBuilder::new()
        .group_names("P-384, x25519,secp384r1,")?
        .suite_names("ECDHE-RSA-CHACHA20-POLY1305,tls_aes_256_gcm_sha384")?
        .signature_scheme_names("ed25519")?
        .build()?;
    assert_eq!(groups(&provider), "secp384r1 x25519");
    let suites = provider.cipher_suites.iter().map(|s| u16::from(s.suite()));
    assert_eq!(Vec::from_iter(suites), [0xcca8, 0x1302]);
    let schemes = provider
        .signature_verification_algorithms
        .supported_schemes();
    assert_eq!(schemes, [rustls::SignatureScheme::ED25519]);
    Ok(())
}

#[test]
fn choices_that_cannot_work_say_why() -> Result<(), BuildError> {
    let new = ProviderBuilder::new;
    let dhe = Suite::TLS_DHE_RSA_WITH_AES_128_GCM_SHA256;
    for (builder, expected) in [
        (new().group_names("secp160r1")?, "under 255 bits"),
        (new().group_names("K-283")?, "binary"),
        (new().key_types([KeyType::Rsa(1024)]), "under 2048 bits"),
        (
            new().signature_schemes([SignatureScheme::RsaPkcs1Sha1]),
            "SHA-1",
        ),
        (
            new().allow_legacy(true).suite_names("RC4-SHA")?,
            "classic engine",
        ),
        (
            new().allow_legacy(true).key_types([KeyType::Dsa(2048)]),
            "classic engine",
        ),
        (new().suites([dhe]).groups([Group::X25519]), "ffdhe2048"),
        (new().suite_names(" ")?, "suites is empty"),
        (new().groups([]), "groups is empty"),
        (new().signature_schemes([]), "schemes is empty"),
    ] {
        let message = builder.build().unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert!(matches!(
        new().group_names("p257"),
        Err(BuildError::UnknownName(_))
    ));
    Ok(())
}

#[test]
fn allowing_legacy_offers_nothing_more() {
    let (legacy, safe) = (
        ProviderBuilder::new().allow_legacy(true),
        default_provider(),
    );
    let legacy = legacy.build().unwrap();
    assert_eq!(groups(&legacy), groups(&safe));
    assert_eq!(legacy.cipher_suites, safe.cipher_suites);
    let schemes = legacy.signature_verification_algorithms.supported_schemes();
    let is_safe = |id: &rustls::SignatureScheme| {
        let scheme = SignatureScheme::from_id((*id).into());
        scheme.unwrap().legacy_reason().is_none()
    };
    assert!(schemes.iter().all(is_safe));
}

#[test]
fn our_own_key_is_held_to_the_policy() {
    for (name, expected) in [
        ("rsa1024", "allow_legacy"),
        ("secp160r1", "allow_legacy"),
        ("secp256k1", "key_types"),
        ("dsa1024", "DSA"),
    ] {
        let der = pkcs8(&key(name.parse().unwrap()));
        let refusal = default_provider().key_provider.load_private_key(der);
        assert!(
            refusal.unwrap_err().to_string().contains(expected),
            "{name}"
        );
    }
}

#[test]
fn building_again_leaks_nothing_more() {
    let [one, other] = [default_provider(), default_provider()];
    assert!(std::ptr::addr_eq(one.kx_groups[0], other.kx_groups[0]));
    assert!(std::ptr::addr_eq(one.key_provider, other.key_provider));
    let verifiers = |provider: &CryptoProvider| provider.signature_verification_algorithms.all;
    assert!(std::ptr::addr_eq(verifiers(&one), verifiers(&other)));
}
