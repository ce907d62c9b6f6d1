//! Which certificate a client gets, and which ones are accepted.

use pki::{Authority, Profile};
use tls_endpoint::{Client, ClientSettings, Server, Trust};
use tls_suites::catalogue::{Engine, KeyType, SignatureScheme, Version};

use crate::support::*;

const RSA: KeyType = KeyType::Rsa(2048);

#[test]
fn the_server_picks_by_what_the_client_offers() {
    let server = server_settings(&[RSA, KeyType::P256, KeyType::P384, KeyType::MLDSA44]);
    let key = |client: &ClientSettings| shake(client, &server).unwrap().key_type.unwrap();
    let mut client = client_settings();
    assert_eq!(key(&client), KeyType::MLDSA44);
    client.signature_schemes = vec![SignatureScheme::RsaPssSha256, SignatureScheme::EcdsaSha256];
    assert_eq!(key(&client), KeyType::P256);
    assert_eq!(
        key(&client_on((Engine::Rustls, Version::Tls12))),
        KeyType::P256
    );
    for engine in ENGINES {
        for asked in [RSA, KeyType::P256, KeyType::P384] {
            for light_client in [false, true] {
                let client = ClientSettings {
                    key_type: Some(asked),
                    light_client,
                    ..client_on(engine)
                };
                if engine.0 == Engine::Rustls || asked == RSA {
                    assert_eq!(key(&client), asked, "{engine:?}");
                }
            }
        }
    }
}

#[test]
fn a_key_type_that_the_server_did_not_use_fails() {
    let server = server_settings(&[RSA]);
    for engine in ENGINES {
        for light_client in [false, true] {
            let asking = |key| ClientSettings {
                key_type: Some(key),
                light_client,
                ..client_on(engine)
            };
            assert_says(
                shake(&asking(KeyType::P256), &server),
                "no ECDSA certificate",
            );
            assert_says(
                shake(&asking(KeyType::Rsa(3072)), &server),
                "type rsa2048, not rsa3072",
            );
        }
    }
}

#[test]
fn ml_dsa_authenticates_both_sides_in_tls_13_alone() {
    for key in [KeyType::MLDSA44, KeyType::MLDSA65, KeyType::MLDSA87] {
        let mut settings = server_settings(&[key]);
        settings.sites[0].client_auth = demand_certificate(&CA);
        let mut client = ClientSettings {
            identity: client_identity(key),
            ..client_settings()
        };
        let (server, mut visitor) = (Server::new(&settings).unwrap(), Visitor::new(&client));
        for resume in [false, true] {
            let [ours, theirs] = visitor.visit(&server, resume).unwrap();
            assert_eq!(
                (ours.key_type, ours.resumed, theirs.peer_certified),
                (Some(key), resume, true)
            );
        }
        client.versions = vec![Version::Tls12];
        assert_says(Client::new(&client, &[], false), "TLS 1.3 alone");
        for versions in [&[Version::Tls12][..], &[Version::Tls12, Version::Tls13]] {
            settings.choice.versions = versions.into();
            assert_says(Server::new(&settings), "TLS 1.3 alone");
        }
    }
}

#[test]
fn a_server_may_have_an_rsa_pss_key() {
    let key = KeyType::RsaPss(2048);
    let mut server = server_settings(&[key]);
    let agreed = shake(&client_settings(), &server).unwrap();
    assert_eq!(
        agreed.signature_scheme,
        Some(SignatureScheme::RsaPssPssSha256)
    );
    server.choice.versions = vec![Version::Tls12];
    let client = ClientSettings {
        key_type: Some(key),
        versions: vec![Version::Tls12],
        ..client_settings()
    };
    assert_eq!(shake(&client, &server).unwrap().key_type, Some(key));
}

#[test]
fn both_engines_judge_a_clients_certificate_alike() {
    let stranger = Authority::new("Another CA", KeyType::P256).unwrap();
    let foreign = stranger
        .issue(&Profile::client("a stranger"), KeyType::P256)
        .unwrap();
    for (engine, version) in ENGINES {
        let mut server = server_settings(&[KeyType::P256]);
        (server.choice.engine, server.sites[0].client_auth) =
            (Some(engine), demand_certificate(&CA));
        let with = |identity| {
            shake(
                &ClientSettings {
                    identity,
                    ..client_on((engine, version))
                },
                &server,
            )
        };
        assert!(with(client_identity(KeyType::Ed25519)).is_ok());
        assert_says(with(None), "wants a client certificate");
        assert_says(with(Some(foreign.clone().into())), "does not trust the CA");
        assert_says(
            with(Some(identity("localhost", KeyType::P256).into())),
            "did not take",
        );
    }
}

#[test]
fn a_weak_key_needs_legacy_however_it_is_trusted() {
    let mut server = server_settings(&[KeyType::Rsa(1024)]);
    server.choice.legacy = true;
    let pin = tls_endpoint::fingerprint(server.sites[0].identities[0].certificate().der());
    for engine in ENGINES {
        for trust in [client_settings().trust, Trust::Pinned(pin), Trust::Any] {
            let mut client = ClientSettings {
                trust,
                ..client_on(engine)
            };
            assert_says(shake(&client, &server), "--legacy");
            client.legacy = true;
            assert!(shake(&client, &server).is_ok());
        }
    }
}
