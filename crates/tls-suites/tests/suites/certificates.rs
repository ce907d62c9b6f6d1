use rustls::crypto::CryptoProvider;
use rustls::pki_types::alg_id;
use rustls::{CertificateError, Error, InconsistentKeys};
use tls_suites::catalogue::{KeyType, SignatureScheme as Scheme, Version};
use tls_suites::keys::PrivateKey;
use tls_suites::{ProviderBuilder, default_provider};

use crate::support::{Chain, RSA, VERSIONS, handshake};

const ECDSA_SHA256: &str = "06082a8648ce3d040302";

fn legacy() -> ProviderBuilder {
    ProviderBuilder::new().allow_legacy(true)
}

fn verify(chain: &Chain, client: &CryptoProvider) -> Result<(), Error> {
    let server = chain.server(&legacy().build().unwrap()).unwrap();
    handshake(&chain.client(client, Version::Tls12), &server).map(drop)
}

#[test]
fn a_ca_may_pair_any_curve_with_any_hash() {
    for root in [KeyType::P256, KeyType::P384, KeyType::P521] {
        for (scheme, identifier) in [
            (Scheme::EcdsaSha256, ECDSA_SHA256),
            (Scheme::EcdsaSha384, "06082a8648ce3d040303"),
            (Scheme::EcdsaSha512, "06082a8648ce3d040304"),
        ] {
            let chain = Chain::signed(KeyType::Ed25519, root, scheme, identifier);
            verify(&chain, &default_provider()).unwrap();
        }
    }
}

#[test]
fn an_rsa_ca_may_use_either_padding_and_leave_out_null_parameters() {
    for (scheme, identifier) in [
        (Scheme::RsaPkcs1Sha256, alg_id::RSA_PKCS1_SHA256),
        (Scheme::RsaPkcs1Sha384, alg_id::RSA_PKCS1_SHA384),
        (Scheme::RsaPkcs1Sha512, alg_id::RSA_PKCS1_SHA512),
        (Scheme::RsaPssSha256, alg_id::RSA_PSS_SHA256),
        (Scheme::RsaPssSha384, alg_id::RSA_PSS_SHA384),
        (Scheme::RsaPssSha512, alg_id::RSA_PSS_SHA512),
    ] {
        let identifier = hex::encode(identifier);
        for identifier in [&identifier, identifier.trim_end_matches("0500")] {
            let chain = Chain::signed(KeyType::P256, RSA, scheme, identifier);
            verify(&chain, &default_provider()).unwrap();
        }
    }
}

#[test]
fn a_signature_under_another_hash_than_it_names_is_refused() {
    let chain = Chain::signed(
        KeyType::P256,
        KeyType::P256,
        Scheme::EcdsaSha384,
        ECDSA_SHA256,
    );
    let refusal = verify(&chain, &default_provider());
    assert_eq!(refusal, Err(CertificateError::BadSignature.into()));
}

#[test]
fn weak_keys_in_a_chain_need_an_explicit_choice() {
    let (small_rsa, small_curve) = (KeyType::Rsa(1024), "secp160r1".parse().unwrap());
    let rsa_sha256 = hex::encode(alg_id::RSA_PKCS1_SHA256);
    for chain in [
        Chain::new(small_rsa),
        Chain::new(small_curve),
        Chain::signed(
            KeyType::P256,
            small_rsa,
            Scheme::RsaPkcs1Sha256,
            &rsa_sha256,
        ),
        Chain::signed(
            KeyType::P256,
            small_curve,
            Scheme::EcdsaSha256,
            ECDSA_SHA256,
        ),
    ] {
        let refusal = verify(&chain, &default_provider());
        assert!(matches!(refusal, Err(Error::InvalidCertificate(_))));
        verify(&chain, &legacy().build().unwrap()).unwrap();
    }
}

#[test]
fn sha1_in_a_chain_needs_its_scheme_to_be_named() {
    for (root, scheme, identifier) in [
        (RSA, Scheme::RsaPkcs1Sha1, "06092a864886f70d0101050500"),
        (KeyType::P256, Scheme::EcdsaSha1, "06072a8648ce3d0401"),
    ] {
        let chain = Chain::signed(KeyType::Ed25519, root, scheme, identifier);
        assert!(verify(&chain, &legacy().build().unwrap()).is_err());
        let named = legacy().signature_schemes([Scheme::Ed25519, scheme]);
        verify(&chain, &named.build().unwrap()).unwrap();
    }
}

#[test]
fn a_key_that_is_not_the_certificates_is_caught_on_both_sides() {
    use rustls::sign::{CertifiedKey, SingleCertAndKey};
    for key_type in [KeyType::P256, KeyType::Ed25519, RSA] {
        let (mut chain, provider) = (Chain::new(key_type), default_provider());
        let mut server = chain.server(&provider).unwrap();
        chain.key = PrivateKey::generate(key_type).unwrap();
        let refusal = chain.server(&provider).unwrap_err();
        assert_eq!(refusal, InconsistentKeys::KeyMismatch.into());

        let impostor = CertifiedKey::new(vec![chain.leaf.clone()], chain.key.signing_key());
        server.cert_resolver = std::sync::Arc::new(SingleCertAndKey::from(impostor));
        for version in VERSIONS {
            let refusal = handshake(&chain.client(&provider, version), &server);
            assert_eq!(refusal.unwrap_err(), CertificateError::BadSignature.into());
        }
    }
}

#[test]
fn ml_dsa_signs_certificates_and_tls13_handshakes_only() {
    let (provider, scheme) = (default_provider(), Scheme::MlDsa65);
    let chain = |leaf| Chain::signed(leaf, KeyType::MLDSA65, scheme, "0609608648016503040312");
    verify(&chain(KeyType::P256), &provider).unwrap();
    let chain = chain(KeyType::MLDSA44);
    let server = chain.server(&provider).unwrap();
    handshake(&chain.client(&provider, Version::Tls13), &server).unwrap();
    handshake(&chain.client(&provider, Version::Tls12), &server).unwrap_err();
}
