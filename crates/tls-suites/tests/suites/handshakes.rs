use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::{HandshakeKind, ServerConnection, quic};
use tls_suites::catalogue::{Engine, Group, KeyType, SignatureScheme, Suite, Version};
use tls_suites::{ProviderBuilder, default_provider};

use crate::support::{Chain, RSA, VERSIONS, handshake, ring};

/// A handshake in which both sides sign.
fn mutual(
    client: &CryptoProvider,
    server: &CryptoProvider,
    key: KeyType,
    version: Version,
) -> ServerConnection {
    let chain = Chain::new(key);
    let (client, server) = (chain.mutual_client(client, version), chain.server(server));
    let done = handshake(&client, &server.unwrap());
    let done = done.unwrap_or_else(|error| panic!("{key} in TLS {version}: {error}"));
    assert_eq!(done.protocol_version(), Some(version.id().into()));
    assert!(done.peer_certificates().is_some(), "{key} in TLS {version}");
    done
}

fn versions(of: &[Version]) -> impl Iterator<Item = Version> {
    VERSIONS.into_iter().filter(|version| of.contains(version))
}

#[test]
fn we_and_ring_agree_in_both_roles() {
    for group in [Group::X25519, Group::P256, Group::P384] {
        let ours = ProviderBuilder::new().groups([group]).build().unwrap();
        for key in [KeyType::P256, KeyType::P384, KeyType::Ed25519, RSA] {
            for version in VERSIONS {
                for (client, server) in [(&ours, &ring()), (&ring(), &ours)] {
                    let done = mutual(client, server, key, version);
                    let agreed = done.negotiated_key_exchange_group().unwrap();
                    assert_eq!(agreed.name(), group.id().into());
                }
            }
        }
    }
}

#[test]
fn two_default_providers_go_post_quantum_without_a_retry() {
    let provider = default_provider();
    let done = mutual(&provider, &provider, KeyType::P521, Version::Tls13);
    let agreed = done.negotiated_key_exchange_group().unwrap();
    assert_eq!(agreed.name(), rustls::NamedGroup::X25519MLKEM768);
    assert_eq!(done.handshake_kind(), Some(HandshakeKind::Full));
}

#[test]
fn a_server_with_only_x25519_needs_no_retry_either() {
    let mut server = ring();
    server.kx_groups = vec![rustls::crypto::ring::kx_group::X25519];
    let done = mutual(&default_provider(), &server, KeyType::P256, Version::Tls13);
    assert_eq!(done.handshake_kind(), Some(HandshakeKind::Full));
}

#[test]
fn every_suite_of_rustls_completes() {
    for suite in Suite::all().filter(|suite| suite.engines().contains(&Engine::Rustls)) {
        let provider = ProviderBuilder::new().suites([suite]).build().unwrap();
        let keys = [KeyType::P256, KeyType::Ed25519, RSA].into_iter();
        for key in keys.filter(|&key| suite.key_exchange().accepts_key(key)) {
            let done = mutual(&provider, &provider, key, suite.versions()[0]);
            let agreed = done.negotiated_cipher_suite().unwrap();
            assert_eq!(agreed.suite(), suite.id().into());
        }
    }
}

#[test]
fn every_group_completes_in_each_of_its_versions() {
    for group in Group::all() {
        let builder = ProviderBuilder::new().groups([group]).allow_legacy(true);
        let provider = builder.build().unwrap();
        for version in versions(group.versions()) {
            let done = mutual(&provider, &provider, RSA, version);
            let agreed = done.negotiated_key_exchange_group().unwrap();
            assert_eq!(agreed.name(), group.id().into());
        }
    }
}

#[test]
fn every_key_type_signs_in_each_of_its_versions() {
    let provider = ProviderBuilder::new().allow_legacy(true).build().unwrap();
    let keys = KeyType::all().filter(|key| !matches!(key, KeyType::Dsa(_) | KeyType::Rsa(3072..)));
    for key in keys {
        for version in versions(key.versions()) {
            mutual(&provider, &provider, key, version);
        }
    }
}

#[test]
fn every_scheme_signs_with_every_key_that_it_accepts() {
    for scheme in SignatureScheme::all().filter(|it| it.engines().contains(&Engine::Rustls)) {
        let builder = ProviderBuilder::new().signature_schemes([scheme]);
        let provider = builder.allow_legacy(true).build().unwrap();
        for key in [
            KeyType::P256,
            KeyType::P384,
            KeyType::P521,
            KeyType::Ed25519,
            RSA,
            KeyType::RsaPss(2048),
            KeyType::MLDSA44,
            KeyType::MLDSA65,
            KeyType::MLDSA87,
        ] {
            // In TLS 1.2, rustls verifies only with the schemes that it has names for.
            let runs = |&version: &_| version == Version::Tls13 || key != KeyType::RsaPss(2048);
            for version in VERSIONS
                .into_iter()
                .filter(runs)
                .filter(|&v| scheme.accepts_key(key, v))
            {
                mutual(&provider, &provider, key, version);
            }
        }
    }
}

#[test]
fn tls13_holds_a_scheme_to_its_curve() {
    let sha384_only = ProviderBuilder::new().signature_schemes([SignatureScheme::EcdsaSha384]);
    let chain = Chain::new(KeyType::P256);
    let server = chain.server(&sha384_only.build().unwrap()).unwrap();
    let outcome = |version| handshake(&chain.client(&default_provider(), version), &server);
    assert!(outcome(Version::Tls12).is_ok());
    assert!(outcome(Version::Tls13).is_err());
}

#[test]
fn quic_keys_match_those_of_a_ring_peer() {
    let chain = Chain::new(KeyType::P256);
    for suite in Suite::all().filter(|suite| suite.versions() == [Version::Tls13]) {
        let mut theirs = ring();
        theirs
            .cipher_suites
            .sort_by_key(|it| it.suite() != suite.id().into());
        let client = Arc::new(chain.client(&theirs, Version::Tls13));
        let ours = ProviderBuilder::new().groups([Group::X25519]).build();
        let server = Arc::new(chain.server(&ours.unwrap()).unwrap());
        let (v1, name) = (quic::Version::V1, "localhost".try_into().unwrap());
        let mut client = quic::ClientConnection::new(client, v1, name, vec![1]).unwrap();
        let mut server = quic::ServerConnection::new(server, v1, vec![2]).unwrap();

        let (mut client_keys, mut server_keys) = (None, None);
        for _ in 0..4 {
            client_keys = quic_flight(&mut client, &mut server).or(client_keys);
            server_keys = quic_flight(&mut server, &mut client).or(server_keys);
        }
        assert!(!client.is_handshaking() && !server.is_handshaking());
        assert_eq!(
            server.negotiated_cipher_suite().unwrap().suite(),
            suite.id().into()
        );
        let (sealer, opener) = (server_keys.unwrap().local, client_keys.unwrap().remote);
        let mut packet = b"payload".to_vec();
        let tag = sealer.packet.encrypt_in_place(7, b"header", &mut packet);
        packet.extend(tag.unwrap().as_ref());
        let opened = opener.packet.decrypt_in_place(7, b"header", &mut packet);
        assert_eq!(opened.unwrap(), b"payload");
    }
}

/// Delivers one flight, and returns the sender's 1-RTT keys if they came with it.
fn quic_flight<A: rustls::SideData, B: rustls::SideData>(
    from: &mut quic::ConnectionCommon<A>,
    to: &mut quic::ConnectionCommon<B>,
) -> Option<quic::Keys> {
    let mut flight = Vec::new();
    let change = from.write_hs(&mut flight);
    #[allow(
        deprecated,
        reason = "its successor needs a model of QUIC's packet spaces"
    )]
    to.read_hs(&flight).unwrap();
    match change {
        Some(quic::KeyChange::OneRtt { keys, .. }) => Some(keys),
        _ => None,
    }
}
