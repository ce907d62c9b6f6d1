//! Runs with no URL. Outside a network namespace each has a flag that needs a new server, so that
//! none reaches whatever may be listening on this machine's port 8443.

use std::fs;

use https_server::child::Child;
use test_kit::assert_fields;

use crate::support::{Folder, counts, number};

#[test]
fn the_main_job() {
    let folder = Folder::new();
    let ran = folder
        .run("--key-type p256 --reuse 0.66 --size 30k --parallel 1 --fetches 100 --json out.json");
    ran.expect(0)
        .says("started its own")
        .prints("34 full, 66 resumed")
        .prints("TLS 1.3")
        .prints("Server CPU")
        .prints("p99");
    let result = folder.json("out.json");
    assert_fields!(result, "schema": 1, "body_bytes": 3_072_000, "errors.timeout": 0);
    assert!(number(&result, "server_cpu_us_per_fetch") > 0.0);
}

#[test]
fn the_suite_and_version_pick_the_engine() {
    let folder = Folder::new();
    for (flags, engine, version, group) in [
        (
            "--legacy --suite TLS_ECDH_ECDSA_WITH_RC4_128_SHA --key-type secp160r1",
            "classic",
            "1.2",
            "secp160r1",
        ),
        (
            "--legacy --suite TLS_RSA_WITH_RC4_128_SHA --key-type rsa1024 --tls 1.0",
            "classic",
            "1.0",
            "",
        ),
        (
            "--legacy --key-type secp192r1",
            "rustls",
            "1.2",
            "secp192r1",
        ),
        (
            "--engine classic --group p384 --http 2",
            "classic",
            "1.2",
            "secp384r1",
        ),
        (
            "--key-type ed25519 --group x25519 --http 2",
            "rustls",
            "1.3",
            "x25519",
        ),
    ] {
        let ran = folder.expect(
            0,
            &format!("{flags} --size 70k --reuse cart --parallel 1 --fetches 6 --json -"),
        );
        assert_eq!(
            ran.stderr.contains("warning: --legacy"),
            flags.contains("--legacy")
        );
        let result = ran.json();
        let agreed = &result["negotiated"][0];
        assert_eq!(
            [
                &result["settings"]["engine"],
                &agreed["version"],
                &agreed["group"]
            ],
            [engine, version, group]
        );
        assert_eq!(
            counts(&result, ["handshakes.resumed", "body_bytes"]),
            [4, 6 * 70 * 1024],
            "{flags}"
        );
    }
}

#[test]
fn the_baseline_without_tls_and_a_client_certificate() {
    let folder = Folder::new();
    folder.issue_client();
    let plain = folder.printed(0, "--plain --size 1k --fetches 3");
    assert_fields!(plain, "fetches.ok": 3, "handshakes.full": 0);
    folder.expect(0, "--cert client.pem --client-ca ca.pem --fetches 3");
}

#[test]
#[ignore = "needs unshare and ip"]
fn in_a_namespace_of_its_own() {
    test_kit::in_own_network!();
    let folder = Folder::new();
    a_running_server_is_used_only_if_it_is_ours(&folder);
    ports_run_out(&folder);
}

fn a_running_server_is_used_only_if_it_is_ours(folder: &Folder) {
    let home = Folder::new();
    let ours = |line: &str| home.run(line);
    ours("--fetches 1").expect(0).says("started its own");
    let _server = Child::spawn_command(
        home.command(""),
        ["--listen", "127.0.0.1:8443", "--tls", "1.3"],
    )
    .unwrap();
    ours("--fetches 1 --size 1k")
        .expect(0)
        .says("using the https-server");
    ours("--fetches 1 --tls 1.2")
        .expect(0)
        .says("started its own");
    for _without_and_with_a_ca_of_its_own in 0..2 {
        folder.expect(0, "--fetches 1").says("started its own");
    }
    // The development CA vouches for loopback hosts alone.
    ours("https://localhost:8443/ --fetches 1").expect(0);
    ours("https://a.test:8443/ --sni localhost --resolve a.test:127.0.0.1 --fetches 1")
        .expect(1)
        .says("(certificate)");
}

fn ports_run_out(folder: &Folder) {
    fs::write("/proc/sys/net/ipv4/ip_local_port_range", "40000 40009").unwrap();
    let ran = folder.run("--plain --keep-alive --parallel 30 --fetches 60 --threads 1 --json -");
    let ran = ran.expect(1).says("(ports_exhausted)").says("--source");
    assert_eq!(ran.json()["valid"], false);
}
