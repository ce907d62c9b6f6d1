//! Certificates, client certificates, resumption and reloading.

use std::io::Read;

use pki::{Authority, Identity, Profile};
use rustix::process::Signal;
use rustls::client::{Resumption, Tls12Resumption};
use rustls::crypto::ring::cipher_suite::TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256;
use rustls::crypto::ring::kx_group::{SECP384R1, X25519};
use tls_suites::catalogue::{KeyType, Version};

use crate::client::{Client, provider, tcp};
use crate::harness::{Folder, Running, assert_has, eventually};

/// The flags for each engine, with each version that it shares with the test's client.
pub(crate) const ENGINES: [(&str, Version); 3] = [
    ("", Version::Tls13),
    ("", Version::Tls12),
    ("--engine classic", Version::Tls12),
];

fn presents(server: &Running, client: &Client, identity: &Identity) -> bool {
    client.connect(server.https).unwrap().leaf == identity.certificate().der().as_ref()
}

#[test]
fn the_certificate_follows_the_name_and_the_client() {
    let folder = Folder::new();
    let rsa = folder.issue("rsa.pem", "localhost", KeyType::Rsa(2048));
    let ec = folder.issue("ec.pem", "localhost", KeyType::P256);
    let wildcard = folder.issue("wildcard.pem", "*.example.test", KeyType::P256);
    let exact = folder.issue("exact.pem", "www.example.test", KeyType::P384);
    let certificates = "--cert rsa.pem --cert wildcard.pem --cert exact.pem --cert ec.pem";
    for (engine, version) in ENGINES {
        let server = folder.start(&format!("{certificates} {engine}"));
        let client = || folder.client().version(version);
        for (host, identity) in [
            ("localhost", &ec),
            ("a.example.test", &wildcard),
            ("WWW.example.test", &exact),
        ] {
            assert!(presents(&server, &client().host(host), identity), "{host}");
        }

        let mut nameless = client();
        nameless.config.enable_sni = false;
        assert!(presents(&server, &nameless, &ec));

        let mut only_rsa = provider();
        only_rsa.cipher_suites = vec![TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256];
        assert!(presents(
            &server,
            &client().with(only_rsa, Version::Tls12, None),
            &rsa
        ));
    }
}

#[test]
fn a_large_curve_is_used_only_if_it_is_needed_or_saves_a_round_trip() {
    let folder = Folder::new();
    let server = folder.start("--cert localhost.pem");
    for (version, groups, chosen) in [
        (Version::Tls13, vec![X25519, SECP384R1], ">x25519<"),
        (Version::Tls13, vec![SECP384R1, X25519], ">secp384r1<"),
        (Version::Tls12, vec![SECP384R1, X25519], ">x25519<"),
        (Version::Tls12, vec![SECP384R1], ">secp384r1<"),
    ] {
        let mut provider = provider();
        provider.kx_groups = groups;
        let client = folder.client().with(provider, version, None);
        let page = client.connect(server.https).unwrap().get("/", &[]).text();
        assert_has(&page, chosen);
    }
}

#[test]
fn an_ephemeral_key_is_used_again_only_on_request() {
    let folder = Folder::new();
    for engine in ["", "--engine classic"] {
        for (flag, same) in [("", false), ("--ephemeral-reuse 1h", true)] {
            let server = folder.serve(&format!("--group x25519 {engine} {flag}"));
            assert_eq!(
                key_share(&folder, &server) == key_share(&folder, &server),
                same,
                "{engine}"
            );
        }
    }
}

/// The X25519 key in a TLS 1.2 server's first flight, which is not encrypted.
fn key_share(folder: &Folder, server: &Running) -> Vec<u8> {
    const NAMED_X25519: [u8; 4] = [3, 0, 29, 32];
    const HELLO_DONE: [u8; 4] = [14, 0, 0, 0];
    let mut socket = tcp(server.https);
    let mut session = folder.client().version(Version::Tls12).session();
    session.write_tls(&mut socket).unwrap();
    let (mut flight, mut buffer) = (Vec::new(), [0; 4096]);
    while !flight.ends_with(&HELLO_DONE) {
        let count = socket.read(&mut buffer).unwrap();
        assert!(count > 0);
        flight.extend(&buffer[..count]);
    }
    let found = flight.windows(36).find(|at| at.starts_with(&NAMED_X25519));
    found.unwrap().to_vec()
}

#[test]
fn client_certificates_are_required_or_optional() {
    let folder = Folder::new();
    let issue = |by: &Authority| by.issue(&Profile::client("alice"), KeyType::P256).unwrap();
    let known = issue(&folder.authority);
    let stranger = issue(&Authority::new("Test CA", KeyType::P256).unwrap());
    for (engine, version) in ENGINES {
        for (mode, anonymous_may) in [("", false), ("--client-auth optional", true)] {
            let server = folder.serve(&format!("--client-ca ca.pem {mode} {engine}"));
            let may = |identity| {
                let client = folder.client().with(provider(), version, identity);
                client.fetch(server.https).is_ok()
            };
            let outcomes = [Some(&known), Some(&stranger), None].map(may);
            assert_eq!(
                outcomes,
                [true, false, anonymous_may],
                "{engine} {version} {mode}"
            );
        }
    }
}

#[test]
fn resumption_follows_its_mode() {
    let folder = Folder::new();
    for (engine, version) in ENGINES {
        for (mode, by_any, by_id) in [
            ("both", true, true),
            ("ticket", true, false),
            ("id", true, true),
            ("off", false, false),
        ] {
            let server = folder.serve(&format!("--resumption {mode} {engine}"));
            let thrice = |client: Client| [(); 3].map(|()| client.fetch(server.https).unwrap());
            let context = format!("{engine} {version} {mode}");
            assert_eq!(
                thrice(folder.client().version(version)),
                [false, by_any, by_any],
                "{context}"
            );
            if version == Version::Tls12 {
                let mut client = folder.client().version(version);
                client.config.resumption =
                    Resumption::default().tls12_resumption(Tls12Resumption::SessionIdOnly);
                assert_eq!(thrice(client), [false, by_id, by_id], "{context}");
            }
        }
    }
}

#[test]
fn only_servers_with_the_same_ticket_keys_and_rules_resume_each_other() {
    let folder = Folder::new();
    for (engine, version) in ENGINES {
        let serve = |flags: &str| folder.serve(&format!("{flags} {engine}"));
        let (first, second) = (serve("--ticket-keys keys"), serve("--ticket-keys keys"));
        let (other, strict) = (serve(""), serve("--ticket-keys keys --client-ca ca.pem"));
        let client = folder.client().version(version);
        let resumed = [&first, &second, &first].map(|server| client.fetch(server.https).unwrap());
        assert_eq!(resumed, [false, true, true]);
        assert!(
            client.fetch(strict.https).is_err(),
            "a ticket stood in for a certificate"
        );
        client.fetch(first.https).unwrap();
        assert!(!client.fetch(other.https).unwrap());
    }
}

#[test]
fn a_changed_certificate_is_loaded_and_drops_nothing() {
    let folder = Folder::new();
    for (engine, version) in ENGINES {
        let server = folder.serve(&format!("{engine} --header-timeout 1h"));
        let regular = folder.client().version(version);
        let mut open = folder
            .client()
            .version(version)
            .connect(server.https)
            .unwrap();
        regular.fetch(server.https).unwrap();

        let renewed = folder.issue("localhost.pem", "localhost", KeyType::P256);
        eventually("the new certificate", || {
            presents(&server, &folder.client().version(version), &renewed)
        });
        assert_eq!(open.get("/hello.txt", &[]).status, 200);
        assert!(regular.fetch(server.https).unwrap(), "the session was lost");
    }
}

#[test]
fn a_bad_reload_keeps_the_last_good_pair_and_spares_the_others() {
    let folder = Folder::new();
    let good = folder.issue("localhost.pem", "localhost", KeyType::P256);
    folder.issue("other.pem", "other.test", KeyType::P256);
    let server = folder.serve("--cert other.pem");
    server.signal(Signal::HUP);
    server.await_metric("reloads_total{result=\"ok\"}", 1);

    folder.write("localhost.pem", &good.to_pem().as_bytes()[..300]);
    let renewed = folder.issue("other.pem", "other.test", KeyType::P256);
    server.signal(Signal::HUP);
    server.await_metric("reloads_total{result=\"failed\"}", 1);
    assert_has(&server.stderr(), "localhost.pem");
    assert!(presents(&server, &folder.client(), &good));
    eventually("the other pair", || {
        presents(&server, &folder.client().host("other.test"), &renewed)
    });
}

#[test]
fn the_key_log_holds_the_clients_secrets_and_warns() {
    let folder = Folder::new();
    for (engine, version) in ENGINES {
        let mut command = folder.command(&format!("--root www --cert localhost.pem {engine}"));
        let server = folder.launch(command.env("SSLKEYLOGFILE", "keys.log"));
        let secrets = std::sync::Arc::new(Secrets::default());
        let mut client = folder.client().version(version);
        client.config.key_log = secrets.clone();
        client.fetch(server.https).unwrap();
        let lines = secrets.0.lock().unwrap();
        assert!(!lines.is_empty());
        lines
            .iter()
            .for_each(|line| assert_has(&folder.read("keys.log"), line));
        assert_has(&server.stderr(), "warning: SSLKEYLOGFILE");
    }
    assert_eq!(folder.mode("keys.log") & 0o077, 0);
}

#[derive(Debug, Default)]
struct Secrets(std::sync::Mutex<Vec<String>>);

impl rustls::KeyLog for Secrets {
    fn log(&self, label: &str, random: &[u8], secret: &[u8]) {
        let line = format!("{label} {} {}\n", hex::encode(random), hex::encode(secret));
        self.0.lock().unwrap().push(line);
    }
}
