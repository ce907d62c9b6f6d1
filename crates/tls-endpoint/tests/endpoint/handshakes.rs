//! What a handshake reports, and what a choice allows.

use tls_endpoint::{Choice, Compression, CompressionList, HandshakeBytes, Server, SuiteList};
use tls_suites::catalogue::{Group, KeyType, SignatureScheme, Suite};

use crate::support::*;

#[test]
fn both_sides_report_the_key_and_the_bytes_on_the_wire() {
    for (engine, version) in ENGINES {
        let mut settings = server_settings(&[KeyType::P384]);
        settings.choice.engine = Some(engine);
        let server = Server::new(&settings).unwrap();
        let mut visitor = Visitor::new(&client_on((engine, version)));
        for resume in [false, true] {
            let (mut near, mut far) = (visitor.start(resume), server.accept());
            let mut wire = HandshakeBytes::default();
            while near.is_handshaking() || near.wants_write() {
                wire.sent += near.deliver_to(&mut far).unwrap().len();
                let is_over = !near.is_handshaking();
                let flight = far.deliver_to(&mut near).unwrap();
                wire.received += if is_over { 0 } else { flight.len() };
            }
            let [ours, theirs] = [near, far].map(|side| side.negotiated().unwrap());
            assert_eq!(
                (ours.engine, ours.version, ours.resumed),
                (engine, version, resume)
            );
            assert_eq!(
                (ours.bytes, theirs.bytes.sent, theirs.bytes.received),
                (wire, wire.received, wire.sent)
            );
            assert_eq!(ours.key_type, Some(KeyType::P384));
            assert!(ours.signature_scheme.is_some() && ours.group.is_some());
            let signed =
                |agreed: tls_endpoint::Negotiated| (agreed.key_type, agreed.signature_scheme);
            assert_eq!(
                signed(theirs),
                if resume { (None, None) } else { signed(ours) }
            );
        }
    }
}

#[test]
fn input_may_be_cut_anywhere_and_data_is_not_counted() {
    let server = Server::new(&server_settings(&[KeyType::Ed25519])).unwrap();
    let mut visitor = Visitor::new(&client_settings());
    let [_, expected] = visitor.visit(&server, false).unwrap();
    for step in [1, 2, 3, 4, 5, 6, 7, 4096] {
        let (mut near, mut far) = (visitor.start(false), server.accept());
        near.deliver_to(&mut far).unwrap();
        far.deliver_to(&mut near).unwrap();
        write(&mut near, b"a request");
        let mut flight = Vec::new();
        near.flush(&mut flight).unwrap();
        for mut piece in flight.chunks(step) {
            far.read_tls(&mut piece).unwrap();
            far.process().unwrap();
        }
        assert_eq!(read(&mut far), b"a request");
        assert_eq!(far.negotiated().unwrap().bytes, expected.bytes);
    }
}

#[test]
fn every_full_handshake_pays_the_retry_of_a_new_visitor() {
    let mut settings = server_settings(&[KeyType::P256]);
    settings.choice.groups = vec![Group::P256];
    let server = Server::new(&settings).unwrap();
    let mut visitor = Visitor::new(&client_settings());
    for resume in [false, false, true, false] {
        for side in visitor.visit(&server, resume).unwrap() {
            assert_eq!((side.resumed, side.hello_retried), (resume, !resume));
        }
    }
    settings.choice.groups = vec![Group::P384];
    server.replace(&settings).unwrap();
    for side in visitor.visit(&server, true).unwrap() {
        assert!(side.resumed && side.hello_retried);
    }
}

#[test]
fn a_pasted_list_of_suites_needs_one_that_can_run() {
    let text = "ECDHE-ECDSA-AES128-GCM-SHA256:ECDHE-RSA-AES128-GCM-SHA256, RC4-SHA \
        ECDHE-RSA-AES256-SHA384:!aNULL";
    let SuiteList(suites) = text.parse().unwrap();
    let mut settings = server_settings(&[KeyType::P256]);
    settings.choice.suites.clone_from(&suites);
    assert_eq!(
        shake(&client_settings(), &settings).unwrap().suite,
        suites[0]
    );
    let warnings = settings.full_choice().warnings();
    assert!(
        warnings.len() == 2
            && warnings[0].contains("cannot use a key")
            && warnings[1].contains("--legacy")
    );

    settings.choice.suites.remove(0);
    assert_says(Server::new(&settings), "cannot use a key of type secp256r1");
    assert_says(
        Choice {
            suites: suites[2..].into(),
            ..Choice::default()
        }
        .offers(),
        "--legacy",
    );
    assert_says(
        "ECDHE-RSA-AES256-SHA384".parse::<SuiteList>(),
        "not supported",
    );
    assert_says("RC4-SHA:RC4-SHAA".parse::<SuiteList>(), "did you mean");
    assert_says("RC4-SHA:!RC4-SHA".parse::<SuiteList>(), "no suite");
    assert_eq!(
        "tls_aes_128_gcm_sha256,".parse::<SuiteList>().unwrap().0,
        [Suite::TLS_AES_128_GCM_SHA256]
    );
}

#[test]
fn a_chain_is_compressed_only_in_a_way_that_both_sides_name() {
    let mut server = server_settings(&[KeyType::Ed25519]);
    let profile = pki::Profile::server((0..50).map(|n| format!("host{n}.example.test")));
    server.sites[0].identities = vec![
        CA.issue(&profile.add_host("localhost"), KeyType::Ed25519)
            .unwrap(),
    ];
    let mut received = |offered: &str, used: &str| {
        let mut client = client_settings();
        client.cert_compression = offered.parse::<CompressionList>().unwrap().0;
        server.cert_compression = used.parse::<CompressionList>().unwrap().0;
        let agreed = shake(&client, &server).unwrap();
        assert_eq!(agreed.signature_scheme, Some(SignatureScheme::Ed25519));
        agreed.bytes.received
    };
    let plain = received("off", "brotli,zlib");
    assert_eq!(
        [received("Brotli,zlib", "OFF"), received("zlib", "brotli")],
        [plain; 2]
    );
    for way in Compression::ALL {
        assert!(received(way.name(), "brotli,zlib") < plain - 500);
    }
    assert_says("zstd".parse::<CompressionList>(), "use brotli, zlib");
}
