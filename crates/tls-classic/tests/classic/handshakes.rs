//! Handshakes that succeed, and what they report.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use ecc_core::Curve;
use pki::{Authority, Profile};
use tls_classic::{AcceptAnyCertificate, Action, Algorithm, Connection, RecordCost, dh_1024};
use tls_suites::catalogue::{Engine, Group, KeyType, SignatureScheme, Suite, Version};

use crate::support::{DSA, RSA, Setup, issued, output, records};

const VERSIONS: [Version; 3] = [Version::Tls10, Version::Tls11, Version::Tls12];

fn actions(connection: &Connection) -> Vec<Action> {
    let operations = &connection.trace().unwrap().operations;
    operations
        .iter()
        .map(|operation| operation.action)
        .collect()
}

#[test]
fn every_suite_carries_data_in_every_version() {
    for suite in Suite::all().filter(|suite| suite.engines().contains(&Engine::Classic)) {
        for &version in suite.versions() {
            let mut pair = Setup::new(suite.name()).version(version).connect(None);
            assert!(!pair.resumed());
            let negotiated = pair.client.negotiated().unwrap();
            assert_eq!((negotiated.suite, negotiated.version), (suite, version));
            assert!(negotiated.extended_master_secret);
            pair.check_data(1000);
        }
    }
}

#[test]
fn every_cipher_carries_lengths_around_its_boundaries() {
    for suite in ["RC4-SHA", "AES128-SHA", "AES256-SHA", "AES128-GCM-SHA256"] {
        for &version in suite.parse::<Suite>().unwrap().versions() {
            let mut pair = Setup::new(suite).version(version).connect(None);
            for len in (0..70).chain([16_383, 16_384, 16_385, 70 * 1024]) {
                pair.check_data(len);
            }
        }
    }
}

#[test]
fn every_curve_serves_static_and_ephemeral_ecdh() {
    for &curve in Curve::ALL {
        for suite in ["ECDH-ECDSA-RC4-SHA", "ECDHE-ECDSA-AES128-SHA"] {
            let key = KeyType::Ec(curve);
            let pair = Setup::with_keys(suite, key, key).connect(None);
            assert!(!pair.resumed());
            assert_eq!(
                pair.server.negotiated().unwrap().group,
                Some(Group::Ec(curve))
            );
        }
    }
}

#[test]
fn ed25519_and_x25519_work_in_tls_1_2() {
    let key = KeyType::Ed25519;
    let setup = Setup::with_keys("ECDHE-ECDSA-AES128-GCM-SHA256", key, key).mutual();
    assert_eq!(
        setup.connect(None).client.negotiated().unwrap().group,
        Some(Group::X25519)
    );
}

#[test]
fn every_signature_scheme_signs_for_both_sides() {
    for (suite, key) in [
        ("ECDHE-RSA-AES128-SHA", KeyType::Rsa(1536)),
        ("ECDHE-ECDSA-AES128-SHA", KeyType::P256),
        ("DHE-DSS-AES128-SHA", DSA),
    ] {
        for scheme in SignatureScheme::all().filter(|s| s.accepts_key(key, Version::Tls12)) {
            let mut setup = Setup::with_keys(suite, key, key).mutual();
            setup.client.signature_schemes = vec![scheme];
            setup.server.signature_schemes = SignatureScheme::ALL.to_vec();
            assert!(!setup.connect(None).resumed(), "{scheme}");
        }
    }
}

#[test]
fn dhe_uses_the_named_group_or_the_given_parameters() {
    let agreed = |setup: &Setup| {
        let pair = setup.connect(None);
        assert!(!pair.resumed());
        let negotiated = pair.client.negotiated().unwrap();
        (negotiated.group, negotiated.dh_bits.unwrap())
    };
    let mut setup = Setup::new("DHE-RSA-AES128-SHA");
    assert_eq!(agreed(&setup), (Some(Group::Ffdhe2048), 2048));
    setup.server.groups = vec![Group::Ffdhe2048, Group::Ffdhe3072];
    setup.client.groups = vec![Group::Ffdhe3072];
    assert_eq!(agreed(&setup), (Some(Group::Ffdhe3072), 3072));

    setup.client.min_dh_bits = 1024;
    setup.server.dh_parameters = Some(dh_1024());
    assert_eq!(agreed(&setup), (None, 1024));
    // With another generator the order is unknown, and a key must not be used again.
    setup.server.dh_parameters =
        rsa_core::dh::Group::from_parameters(dh_1024().p(), &[5], None).ok();
    setup.server.ephemeral_key_lifetime = Some(Duration::from_secs(3600));
    for _ in 0..2 {
        assert_eq!(agreed(&setup), (None, 1024));
    }
}

#[test]
fn client_certificates_of_every_type_work_in_every_version() {
    for key in [RSA, DSA, KeyType::Ec(Curve::Secp160r1)] {
        for version in VERSIONS {
            let theirs = issued(key, key);
            let mut setup = Setup::new("RC4-SHA").version(version);
            setup.client.identity = Some(theirs.client.clone());
            setup.server.client_verifier = Some(theirs.roots.clone());
            let pair = setup.connect(None);
            assert_eq!(pair.server.peer_certificates(), theirs.client.chain_der());
            assert_eq!(
                pair.client.peer_certificates(),
                setup.issued.server.chain_der()
            );
        }
    }
}

#[test]
fn the_trace_counts_each_sides_public_key_operations() {
    use Action::*;
    let cases: [(Setup, &[Action], &[Action]); 4] = [
        (
            Setup::new("RC4-SHA"),
            &[VerifyCertificate, Encrypt],
            &[Decrypt],
        ),
        (
            Setup::new("ECDH-ECDSA-RC4-SHA"),
            &[VerifyCertificate, GenerateKey, Agree],
            &[Agree],
        ),
        (
            Setup::new("ECDHE-RSA-RC4-SHA"),
            &[VerifyCertificate, Verify, GenerateKey, Agree],
            &[GenerateKey, Sign, Agree],
        ),
        (
            Setup::new("RC4-SHA").mutual(),
            &[VerifyCertificate, Encrypt, Sign],
            &[VerifyCertificate, Decrypt, Verify],
        ),
    ];
    for (setup, client, server) in cases {
        let pair = setup.connect(None);
        assert_eq!(actions(&pair.client), client);
        assert_eq!(actions(&pair.server), server);
    }
    let pair = Setup::new("ECDH-RSA-RC4-SHA").connect(None);
    let operations = &pair.client.trace().unwrap().operations;
    assert_eq!(operations[0].algorithm, Algorithm::Key(RSA));
    assert_eq!(operations[2].algorithm, Algorithm::Group(Group::P256));
}

#[test]
fn the_trace_agrees_with_the_wire() {
    let mut pair = Setup::new("ECDHE-RSA-AES128-SHA").mutual().start(None);
    let mut sent = [0; 2];
    pair.handshake_edited(|flight, bytes| {
        sent[flight % 2] += bytes.len();
        bytes
    })
    .unwrap();
    pair.check_data(10);
    let (client, server) = (pair.client.trace().unwrap(), pair.server.trace().unwrap());
    assert_eq!([client.bytes_sent, client.bytes_received], sent);
    assert_eq!([server.bytes_received, server.bytes_sent], sent);
    assert_eq!(client.messages, server.messages);
    let names: Vec<_> = client
        .messages
        .iter()
        .map(|m| format!("{}:{}", m.flight, m.name))
        .collect();
    assert_eq!(
        names.join(" "),
        "1:ClientHello 2:ServerHello 2:Certificate 2:ServerKeyExchange 2:CertificateRequest \
         2:ServerHelloDone 3:Certificate 3:ClientKeyExchange 3:CertificateVerify \
         3:ChangeCipherSpec 3:Finished 4:ChangeCipherSpec 4:Finished"
    );
}

#[test]
fn ephemeral_keys_are_shared_only_when_asked_and_only_for_so_long() {
    for suite in ["ECDHE-RSA-AES128-SHA", "DHE-RSA-AES128-SHA"] {
        for (seconds, is_shared) in [(None, false), (Some(0), false), (Some(3600), true)] {
            let mut setup = Setup::new(suite);
            setup.server.ephemeral_key_lifetime = seconds.map(Duration::from_secs);
            setup.client.ephemeral_key_lifetime = setup.server.ephemeral_key_lifetime;
            setup.connect(None);
            let second = setup.connect(None);
            for side in [&second.client, &second.server] {
                assert_eq!(actions(side).contains(&Action::GenerateKey), !is_shared);
            }
        }
    }
}

#[test]
fn the_certificate_follows_the_name_and_the_suite() {
    let ca = Authority::new("Hosting CA", KeyType::P256).unwrap();
    let identities: Vec<_> = [
        ("a.test", KeyType::P256),
        ("b.test", KeyType::P256),
        ("b.test", RSA),
    ]
    .map(|(host, key)| Arc::new(ca.issue(&Profile::server([host]), key).unwrap()))
    .into();
    for (name, suite, expected) in [
        ("a.test", "ECDHE-ECDSA-AES128-SHA", 0),
        ("B.Test.", "ECDHE-ECDSA-AES128-SHA", 1),
        ("b.test", "AES128-SHA", 2),
        ("127.0.0.1", "ECDHE-ECDSA-AES128-SHA", 0),
    ] {
        let mut setup = Setup::new(suite);
        setup.server.resolver = Arc::new(identities.clone());
        setup.client.verifier = Arc::new(AcceptAnyCertificate);
        let mut pair = setup.start_for(name, None);
        pair.handshake().unwrap();
        assert!(!pair.resumed());
        assert_eq!(
            pair.client.peer_certificates(),
            identities[expected].chain_der()
        );
    }
}

#[test]
fn the_servers_order_wins_unless_it_yields() {
    let mut setup = Setup::new("RC4-SHA");
    let (rc4, aes) = (
        Suite::TLS_RSA_WITH_RC4_128_SHA,
        Suite::TLS_RSA_WITH_AES_128_CBC_SHA,
    );
    (setup.client.suites, setup.server.suites) = (vec![rc4, aes], vec![aes, rc4]);
    setup.client.alpn_protocols = vec![b"http/1.1".into(), b"h2".into()];
    setup.server.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    setup.client.versions = VERSIONS.into();
    setup.server.versions = VERSIONS[..2].into();
    let first = setup.connect(None).client.negotiated().unwrap().clone();
    assert_eq!((first.suite, first.version), (aes, Version::Tls11));
    assert_eq!(first.alpn_protocol.unwrap(), b"h2");
    setup.server.prefer_client_order = true;
    assert_eq!(setup.connect(None).client.negotiated().unwrap().suite, rc4);
}

#[test]
fn both_sides_log_the_same_key() {
    #[derive(Debug, Default)]
    struct Log(Mutex<Vec<String>>);
    impl rustls::KeyLog for Log {
        fn log(&self, label: &str, random: &[u8], secret: &[u8]) {
            let line = format!("{label} {} {}", hex::encode(random), hex::encode(secret));
            self.0.lock().unwrap().push(line);
        }
    }
    let log = Arc::new(Log::default());
    let mut setup = Setup::new("RC4-SHA");
    setup.client.key_log = Some(log.clone());
    setup.server.key_log = Some(log.clone());
    setup.connect(None);
    let lines = log.0.lock().unwrap();
    assert_eq!(lines[0], lines[1]);
    assert_eq!(lines[0].len(), "CLIENT_RANDOM ".len() + 64 + 1 + 96);
}

#[test]
fn cbc_records_start_unpredictably() {
    let sealed = |version| {
        let mut pair = Setup::new("AES128-SHA").version(version).connect(None);
        for _ in 0..2 {
            pair.client
                .write_plaintext(&[std::io::IoSlice::new(&[0; 100])])
                .unwrap();
        }
        records(&output(&mut pair.client))
    };
    let lengths: Vec<_> = sealed(Version::Tls10)
        .iter()
        .map(|record| record.1.len())
        .collect();
    assert_eq!(lengths, [32, 128, 32, 128]);
    let records = sealed(Version::Tls11);
    assert_ne!(records[0].1[..16], records[1].1[..16]);
}

#[test]
fn the_cipher_can_be_run_apart_from_the_mac() {
    for suite in ["RC4-SHA", "AES256-SHA", "AES128-GCM-SHA256"] {
        let mut cost = RecordCost::new(suite.parse().unwrap()).unwrap();
        let mut bytes = vec![0; 40_000];
        cost.mac(&bytes);
        cost.cipher(&mut bytes);
        assert!(bytes.chunks(16).all(|block| block != [0; 16]));
    }
    assert!(RecordCost::new(Suite::TLS_AES_128_GCM_SHA256).is_err());
}
