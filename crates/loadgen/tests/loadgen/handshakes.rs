//! What the result says of the handshakes: retries, keys, bytes and early data.

use test_kit::assert_has;

use crate::scripted::{Mode, Server};
use crate::support::{Folder, counts, number, warns_of};

#[test]
fn every_new_visitor_pays_the_retry() {
    let folder = Folder::new();
    for (mode, retries) in [(Mode::OtherGroup, 4), (Mode::Tickets, 0)] {
        let server = Server::start(&folder, mode);
        let line = format!("{server}/ --parallel 1 --fetches 8 --reuse 0.5");
        let figures = ["handshakes.full", "handshakes.hello_retries"];
        assert_eq!(counts(&folder.result(0, &line), figures), [4, retries]);
    }
}

#[test]
fn the_servers_key_is_checked_and_reported_everywhere() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Tickets);
    let line = format!("{server}/ --insecure --parallel 1 --fetches 4 --reuse 0.5");
    folder
        .expect(1, &format!("{line} --key-type rsa2048"))
        .prints("NOT VALID");
    let ran = folder.run(&format!("{line} --key-type p256 --json a.json --csv a.csv"));
    ran.expect(0)
        .prints("secp256r1 key signing with ecdsa_secp256r1_sha256");
    assert_has(&folder.read("a.csv"), ",secp256r1,ecdsa_secp256r1_sha256,");
    folder.expect(0, "--key-type ed25519 --fetches 1 --json b.json");
    folder
        .expect(0, "diff a.json b.json")
        .prints("ed25519 key signing with ed25519");
}

#[test]
fn handshake_bytes_follow_the_key_share_and_the_certificate() {
    let folder = Folder::new();
    let bytes = |flags: &str| {
        let line = format!("{flags} --tls 1.3 --parallel 1 --fetches 2 --reuse 0.5 --json -");
        let result = folder.expect(0, &line).json();
        ["full.sent", "full.received", "resumed.received"]
            .map(|name| number(&result, &format!("handshake_bytes.{name}")))
    };
    let classical = bytes("--key-type ed25519 --group x25519");
    let hybrid = bytes("--key-type ed25519 --group X25519MLKEM768");
    // ML-KEM-768's public key and ciphertext.
    let added = [0, 1, 2].map(|index| hybrid[index] - classical[index]);
    assert!(
        added
            .into_iter()
            .zip([1184.0, 1088.0, 1088.0])
            .all(|(seen, right)| (seen - right).abs() <= 4.0),
        "{added:?}"
    );
    for kind in ["brotli", "zlib"] {
        let compressed = bytes(&format!(
            "--key-type ed25519 --group x25519 --cert-compression {kind}"
        ));
        assert!(
            compressed[1] < classical[1] && compressed[2] == classical[2],
            "{kind}: {compressed:?} {classical:?}"
        );
    }
}

#[test]
fn resumed_connections_send_early_data() {
    let folder = Folder::new();
    let figures = [
        "fetches.ok",
        "handshakes.resumed",
        "handshakes.early_data",
        "handshakes.early_data_refused",
    ];
    let load = "--early-data --reuse 3/4 --parallel 1";
    for (flags, fetches) in [
        ("", 8),
        ("--http 2", 8),
        ("--requests-per-connection 2", 16),
    ] {
        let ran = folder.run(&format!(
            "{load} --fetches {fetches} {flags} --size 30k --json -"
        ));
        assert_eq!(
            counts(&ran.expect(0).json(), figures),
            [fetches, 6, 6, 0],
            "{flags}"
        );
    }

    let server = Server::start(&folder, Mode::RefusesEarlyData);
    let result = server.load(0, &format!("/ {load} --fetches 8"));
    assert_eq!(counts(&result, figures), [8, 0, 0, 6]);
    assert_eq!(server.seen().requests.len(), 8);

    let server = Server::start(&folder, Mode::Tickets);
    let result = server.load(0, &format!("/ {load} --fetches 8"));
    assert_eq!(counts(&result, figures), [8, 6, 0, 0]);
    assert!(warns_of(&result, "early_data_unused"));
}
