//! What must be refused, and with which alert.

use std::io::{ErrorKind, IoSlice};
use std::sync::Arc;

use ecc_core::Curve;
use tls_classic::wire::{ClientHello, Extensions, FALLBACK_SCSV, ServerHello, extension};
use tls_classic::{Alert, ClientConfig, Connection, Error, ServerConfig, Side, dh_1024};
use tls_suites::catalogue::{Group, KeyType, Suite, Version};

use crate::resumption::by_id;
use crate::support::{DSA, Record, Setup, encode, feed, issued, message, messages, output};

/// Who gives up, and with what, when flight `target` is changed by `edit`.
fn outcome(setup: &Setup, target: usize, edit: impl Fn(&mut Vec<Record>)) -> (Side, Alert) {
    let failure = setup.start(None).handshake_edited(|flight, bytes| {
        let mut messages = messages(&bytes);
        if flight == target {
            edit(&mut messages);
        }
        encode(Version::Tls12, &messages)
    });
    let (side, error) = failure.unwrap_err();
    (side, error.alert().unwrap())
}

fn edit_client_hello(record: &mut Record, edit: impl Fn(&mut ClientHello<'_>)) {
    let mut hello = ClientHello::parse(&record.1[4..]).unwrap();
    edit(&mut hello);
    let mut body = Vec::new();
    hello.write(&mut body);
    *record = message(1, &body);
}

#[test]
fn the_server_refuses_what_it_leaves_out() {
    type Edit = fn(&mut ClientHello<'_>);
    let cases: [(Edit, Alert); 7] = [
        // Export, anonymous and null suites.
        (
            |hello| hello.suites = vec![0x0003, 0x0008, 0x0014],
            Alert::HANDSHAKE_FAILURE,
        ),
        (
            |hello| hello.suites = vec![0x0018, 0x0034, 0xc018],
            Alert::HANDSHAKE_FAILURE,
        ),
        (
            |hello| hello.suites = vec![0x0000, 0x0002, 0xc001],
            Alert::HANDSHAKE_FAILURE,
        ),
        (|hello| hello.compression = &[1], Alert::HANDSHAKE_FAILURE),
        (|hello| hello.version = 0x0300, Alert::PROTOCOL_VERSION),
        (
            |hello| (hello.version, hello.suites) = (0x0301, vec![5, FALLBACK_SCSV]),
            Alert::INAPPROPRIATE_FALLBACK,
        ),
        (
            |hello| {
                hello.extensions = Extensions::default();
                (hello.extensions).add(extension::RENEGOTIATION_INFO, |out| out.extend([1, 7]));
            },
            Alert::HANDSHAKE_FAILURE,
        ),
    ];
    let mut setup = Setup::new("RC4-SHA");
    setup.server.versions.push(Version::Tls10);
    for (edit, alert) in cases {
        let found = outcome(&setup, 0, |flight| edit_client_hello(&mut flight[0], edit));
        assert_eq!(found, (Side::Server, alert));
    }
}

#[test]
fn the_client_refuses_what_it_did_not_offer() {
    type Edit = fn(&mut ServerHello<'_>);
    let cases: [(Edit, Alert); 6] = [
        (|hello| hello.suite = 0x0003, Alert::ILLEGAL_PARAMETER),
        (|hello| hello.suite = 0x002f, Alert::ILLEGAL_PARAMETER),
        (|hello| hello.compression = 1, Alert::ILLEGAL_PARAMETER),
        (|hello| hello.version = 0x0301, Alert::PROTOCOL_VERSION),
        (
            |hello| hello.extensions.add_flag(15),
            Alert::UNSUPPORTED_EXTENSION,
        ),
        (
            |hello| hello.extensions.add_flag(extension::SERVER_NAME),
            Alert::DECODE_ERROR,
        ),
    ];
    for (edit, alert) in cases {
        let found = outcome(&Setup::new("RC4-SHA"), 1, |flight| {
            let mut hello = ServerHello::parse(&flight[0].1[4..]).unwrap();
            edit(&mut hello);
            let mut body = Vec::new();
            hello.write(&mut body);
            flight[0] = message(2, &body);
        });
        assert_eq!(found, (Side::Client, alert));
    }
}

#[test]
fn skipping_or_adding_a_step_is_refused() {
    let refuser = |setup, flight, edit: fn(&mut Vec<Record>)| {
        let (side, alert) = outcome(setup, flight, edit);
        assert_eq!(alert, Alert::UNEXPECTED_MESSAGE);
        side
    };
    let ephemeral = Setup::new("ECDHE-ECDSA-AES128-SHA").mutual();
    // Without ServerKeyExchange, the client must not fall back to static ECDH.
    assert_eq!(refuser(&ephemeral, 1, |f| _ = f.remove(2)), Side::Client);
    // A certificate without its CertificateVerify proves nothing.
    assert_eq!(refuser(&ephemeral, 2, |f| _ = f.remove(2)), Side::Server);
    let transport = Setup::new("RC4-SHA");
    // A temporary RSA key, as export suites had.
    let export_key = |f: &mut Vec<Record>| f.insert(2, message(12, &[0; 80]));
    assert_eq!(refuser(&transport, 1, export_key), Side::Client);
    // ChangeCipherSpec before there are keys.
    assert_eq!(
        refuser(&transport, 1, |f| f.insert(1, (20, vec![1]))),
        Side::Client
    );
    assert_eq!(refuser(&transport, 2, |f| f.swap(0, 1)), Side::Server);
    assert_eq!(
        refuser(&transport, 2, |f| f.insert(0, (23, vec![1]))),
        Side::Server
    );
}

#[test]
fn a_wrong_rsa_padding_looks_like_a_wrong_secret() {
    let setup = Setup::new("AES128-SHA");
    let tls_suites::keys::PublicKey::Rsa(key) = setup.issued.server.key().public_key() else {
        panic!("the key is RSA");
    };
    let encrypt = |secret: &[u8]| key.encrypt_pkcs1(secret, &mut rsa_core::OsRandom).unwrap();
    let wrong_secret = encrypt(&[3; 48]);
    for encrypted in [
        wrong_secret,
        encrypt(&[4; 48]),
        encrypt(&[3; 20]),
        vec![1; 128],
        vec![0; 128],
    ] {
        let mut pair = setup.start(None);
        feed(&mut pair.server, &output(&mut pair.client)).unwrap();
        feed(&mut pair.client, &output(&mut pair.server)).unwrap();
        let mut flight = messages(&output(&mut pair.client));
        flight[0] = message(16, &[&[0, 128], &encrypted[..]].concat());
        feed(&mut pair.server, &encode(Version::Tls12, &flight[..2])).unwrap();
        assert!(!pair.server.wants_write());
        feed(&mut pair.server, &encode(Version::Tls12, &flight[2..])).unwrap_err();
        assert_eq!(output(&mut pair.server), [21, 3, 3, 0, 2, 2, 20]);
    }
}

#[test]
fn static_ecdh_refuses_points_outside_the_group() {
    for curve in [Curve::Secp160r1, Curve::P256, Curve::Sect163k1] {
        let key = KeyType::Ec(curve);
        let setup = Setup::with_keys("ECDH-ECDSA-RC4-SHA", key, key);
        // (0, 1) is off the prime curves, and has order two on sect163k1.
        let mut small = vec![0; 1 + 2 * curve.field_len()];
        (small[0], small[2 * curve.field_len()]) = (4, 1);
        for point in [
            small,
            vec![0],
            vec![4; 1 + 2 * curve.field_len()],
            vec![4; 9],
        ] {
            let exchange = message(16, &[&[point.len() as u8], &point[..]].concat());
            let found = outcome(&setup, 2, |flight| flight[0] = exchange.clone());
            assert_eq!(found, (Side::Server, Alert::ILLEGAL_PARAMETER));
        }
    }
}

#[test]
fn dhe_refuses_trivial_values_and_small_primes() {
    let mut setup = Setup::new("DHE-RSA-AES128-SHA");
    for value in [0, 1] {
        let found = outcome(&setup, 2, |flight| flight[0] = message(16, &[0, 1, value]));
        assert_eq!(found, (Side::Server, Alert::ILLEGAL_PARAMETER));
    }
    setup.server.dh_parameters = Some(dh_1024());
    assert_eq!(setup.refusal(), Alert::INSUFFICIENT_SECURITY);
}

#[test]
fn a_forged_signature_is_refused() {
    let flip_last = |record: &mut Record| *record.1.last_mut().unwrap() ^= 1;
    for suite in [
        "ECDHE-RSA-AES128-SHA",
        "ECDHE-ECDSA-AES128-SHA",
        "DHE-DSS-AES128-SHA",
    ] {
        let setup = Setup::new(suite).mutual();
        assert_eq!(
            outcome(&setup, 1, |f| flip_last(&mut f[2])),
            (Side::Client, Alert::DECRYPT_ERROR)
        );
        assert_eq!(
            outcome(&setup, 2, |f| flip_last(&mut f[2])),
            (Side::Server, Alert::DECRYPT_ERROR)
        );
    }
}

#[test]
fn chains_and_names_are_verified_for_small_curves_and_dsa() {
    let small = KeyType::Ec(Curve::Secp160r1);
    for (suite, key) in [("ECDH-ECDSA-RC4-SHA", small), ("DHE-DSS-AES128-SHA", DSA)] {
        let mut setup = Setup::with_keys(suite, key, key);
        let mut pair = setup.start_for("other.test", None);
        assert!(pair.handshake().unwrap_err().is_certificate_error());
        assert_eq!(
            pair.server.process(),
            Err(Error::AlertReceived(Alert::BAD_CERTIFICATE))
        );
        assert!(pair.client.peer_certificates().is_empty());
        setup.client.verifier = issued(KeyType::P256, KeyType::P256).roots.clone();
        assert!(setup.failure().is_certificate_error());
    }
}

#[test]
fn a_client_certificate_is_required_unless_optional() {
    let mut setup = Setup::new("RC4-SHA").mutual();
    setup.client.identity = None;
    assert_eq!(setup.refusal(), Alert::HANDSHAKE_FAILURE);
    setup.server.client_certificate_optional = true;
    assert!(setup.connect(None).server.peer_certificates().is_empty());
    setup.client.identity = Some(issued(DSA, DSA).client.clone());
    assert!(setup.failure().is_certificate_error());
}

#[test]
fn the_defaults_refuse_everything_weak() {
    for suite in ["RC4-SHA", "AES128-GCM-SHA256", "ECDHE-RSA-AES128-SHA"] {
        let mut setup = Setup::new(suite);
        setup.server = ServerConfig::new(setup.server.resolver.clone());
        assert_eq!(setup.refusal(), Alert::HANDSHAKE_FAILURE);
    }
    let mut setup = Setup::new("ECDHE-RSA-AES128-SHA");
    setup.client.versions = vec![Version::Tls11];
    assert_eq!(setup.refusal(), Alert::PROTOCOL_VERSION);
}

#[test]
fn nothing_in_common_is_a_clear_refusal() {
    let small = KeyType::Ec(Curve::Secp160r1);
    let mut setup = Setup::with_keys("ECDH-ECDSA-RC4-SHA", small, small);
    setup.client.groups = vec![Group::P256];
    assert_eq!(setup.refusal(), Alert::HANDSHAKE_FAILURE);
    setup.server.resolver = Arc::new(Vec::new());
    assert_eq!(setup.refusal(), Alert::UNRECOGNIZED_NAME);
    setup.client.alpn_protocols = vec![b"h2".into()];
    setup.server.alpn_protocols = vec![b"http/1.1".into()];
    assert_eq!(setup.refusal(), Alert::NO_APPLICATION_PROTOCOL);

    let mut config = ClientConfig::new(setup.client.verifier);
    config.suites = vec![Suite::TLS_AES_128_GCM_SHA256];
    let started = Connection::client(config.into(), "localhost".try_into().unwrap(), None);
    assert!(matches!(started, Err(Error::Local(_))));
}

#[test]
fn a_session_with_the_extended_master_secret_never_resumes_without_it() {
    let setup = by_id(Setup::new("RC4-SHA"));
    let mut pair = setup.start(setup.connect(None).client.session());
    let mut flight = messages(&output(&mut pair.client));
    edit_client_hello(&mut flight[0], |hello| {
        hello.extensions = Extensions::default();
        hello.extensions.add_server_name("localhost");
    });
    let error = feed(&mut pair.server, &encode(Version::Tls12, &flight)).unwrap_err();
    assert_eq!(error.alert(), Some(Alert::HANDSHAKE_FAILURE));
}

#[test]
fn rubbish_and_excess_are_refused_at_once() {
    let warnings = encode(Version::Tls12, &vec![(21, vec![1, 90]); 33]);
    for (bytes, alert) in [
        (&b"GET / HTTP/1.1\r\n"[..], Alert::UNEXPECTED_MESSAGE),
        (&[22, 3, 3, 0xff, 0xff], Alert::RECORD_OVERFLOW),
        (
            &encode(Version::Tls12, &[(22, vec![1; 16_385])]),
            Alert::RECORD_OVERFLOW,
        ),
        (&[22, 3, 3, 0, 4, 1, 1, 0, 1], Alert::ILLEGAL_PARAMETER),
        (&[22, 3, 3, 0, 0], Alert::UNEXPECTED_MESSAGE),
        (&[22, 3, 3, 0, 6, 1, 0, 0, 2, 3, 3], Alert::DECODE_ERROR),
        (&warnings, Alert::UNEXPECTED_MESSAGE),
    ] {
        let mut server = Setup::new("RC4-SHA").start(None).server;
        assert_eq!(feed(&mut server, bytes).unwrap_err().alert(), Some(alert));
        assert_eq!(output(&mut server), [21, 3, 1, 0, 2, 2, alert.0]);
    }
}

#[test]
fn an_end_without_close_notify_is_told_from_a_proper_one() {
    let mut pair = Setup::new("AES128-SHA").connect(None);
    pair.client.close();
    assert!(
        pair.client
            .write_plaintext(&[IoSlice::new(b"late")])
            .is_err()
    );
    feed(&mut pair.server, &output(&mut pair.client)).unwrap();
    assert_eq!(pair.server.plaintext().unwrap(), b"");
    pair.client.read_tls(&mut std::io::empty()).unwrap();
    assert_eq!(
        pair.client.plaintext().unwrap_err().kind(),
        ErrorKind::UnexpectedEof
    );
}

#[test]
fn a_forced_downgrade_shows_in_the_servers_random() {
    let mut setup = Setup::new("ECDHE-RSA-AES128-SHA");
    setup.client.versions.push(Version::Tls10);
    setup.server.versions.push(Version::Tls10);
    let found = outcome(&setup, 0, |flight| {
        edit_client_hello(&mut flight[0], |hello| hello.version = 0x0301);
    });
    assert_eq!(found, (Side::Client, Alert::ILLEGAL_PARAMETER));

    for (version, tls13_available, mark) in [
        (Version::Tls12, false, None),
        (Version::Tls12, true, Some(&[1][..])),
        (Version::Tls10, false, Some(&[0][..])),
        (Version::Tls10, true, Some(&[0][..])),
    ] {
        setup.client.versions = vec![version];
        setup.server.tls13_available = tls13_available;
        let mut pair = setup.start(None);
        feed(&mut pair.server, &output(&mut pair.client)).unwrap();
        let flight = messages(&output(&mut pair.server));
        let random = ServerHello::parse(&flight[0].1[4..]).unwrap().random;
        assert_eq!(random[24..].strip_prefix(b"DOWNGRD"), mark);
        assert!(!setup.connect(None).resumed());
    }
}
