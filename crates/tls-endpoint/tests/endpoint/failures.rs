//! A failed handshake says what the server lacks.

use tls_endpoint::{ClientSettings, Fault, Trust};
use tls_suites::catalogue::{Engine, Group, KeyType, Version};

use crate::support::*;

#[test]
fn the_hint_names_what_is_missing() {
    let mut server = server_settings(&[KeyType::Ed25519]);
    server.choice.groups = vec![Group::X25519];
    let groups = |group| ClientSettings {
        groups: vec![group],
        ..client_settings()
    };
    assert_says(shake(&groups(Group::X25519MlKem768), &server), "no ML-KEM");
    assert_says(
        shake(&groups(Group::P256), &server),
        "none of the groups secp256r1",
    );
    for engine in [Engine::Rustls, Engine::Classic] {
        let mut client = client_on((engine, Version::Tls12));
        client.suites = vec!["ECDHE-RSA-AES128-GCM-SHA256".parse().unwrap()];
        assert_says(shake(&client, &server), "no RSA certificate");
    }
    for (ours, theirs) in [
        (Version::Tls12, Version::Tls13),
        (Version::Tls13, Version::Tls12),
    ] {
        server.choice.versions = vec![theirs];
        let refused = shake(&client_on((Engine::Rustls, ours)), &server);
        assert_says(refused, &format!("does not speak TLS {ours}"));
    }
}

#[test]
fn only_a_refused_certificate_is_a_certificate_fault() {
    let server = server_settings(&[KeyType::P256]);
    for engine in ENGINES {
        let client = ClientSettings {
            trust: Trust::Pinned([0; 32]),
            ..client_on(engine)
        };
        let error = shake(&client, &server).unwrap_err();
        assert!(
            matches!(Fault::of(&error), Some(Fault::Certificate(_))),
            "{error}"
        );
        let client = ClientSettings {
            key_type: Some(KeyType::Rsa(2048)),
            ..client_on(engine)
        };
        let error = shake(&client, &server).unwrap_err();
        assert!(
            matches!(Fault::of(&error), Some(Fault::Protocol(_))),
            "{error}"
        );
    }
}
