use std::fs;

use https_server::child::Child;
use test_kit::{Desk, Ran, assert_fields, assert_has};

use crate::{BRIEF, LAB, cell, desk};

const TRUST: &str = "--cacert pki/ca.pem";

/// A comparison that is far too short to mean anything, saved in `out`.
#[track_caller]
pub(crate) fn compare(desk: &Desk, status: i32, flags: &str) -> Ran {
    desk.expect(
        status,
        &format!("compare {flags} {BRIEF} --parallel 1 --out out"),
    )
}

/// A server with a P-256 certificate under `pki/ca.pem`, and its URL.
pub(crate) fn their_server(desk: &Desk, flags: &[&str]) -> (Child, String) {
    desk.expect(0, "cert new --key-type p256 --host localhost --out pki");
    let [cert, key] =
        ["pki/cert.pem", "pki/key.pem"].map(|name| desk.path(name).display().to_string());
    let server =
        Child::spawn_program(LAB, [&["--cert", &cert, "--key", &key], flags].concat()).unwrap();
    let url = format!("https://localhost:{}", server.addr().port());
    (server, url)
}

#[test]
fn a_matrix_from_a_file_runs_against_our_server() {
    let desk = desk();
    let matrix = "\u{feff}key-type = ['ed25519']\r\ngroup = ['x25519', 'X25519MLKEM768']\r\n\
                  tls = [1.2, 1.3]\r\nreuse = 'cart'\r\nsize = '1k'\r\nclient-cert = 'on'\r\n";
    desk.write("matrix.toml", matrix);
    let ran = compare(&desk, 0, "--config matrix.toml --key-type p256 --rate 5000");
    let opening = "For 5,000 requests a second, X25519 with TLS 1.2 needs";
    let third = ran.stdout.lines().nth(2).unwrap();
    assert!(third.starts_with(opening), "{third}");
    ran.prints("Moving from TLS 1.2 to TLS 1.3 ")
        .says("leaving out secp256r1 key + X25519MLKEM768 + TLS 1.2");
    assert!(desk.read("out/report.html").contains("Error on the check"));
    let results = desk.json("out/results.json");
    assert_eq!(
        results["settings"]["comparison"]["choices"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
    let cell = cell(
        &results,
        "secp256r1 key + x25519 + TLS 1.2 + mutual/66.67%/1k",
    );
    assert_fields!(cell,
        "labels.suite": "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
        "samples.body_bytes.0": 1024.0,
    );
    assert!(
        desk.read("out/results.csv").contains("server_cpu_us")
            && desk.read("out/report.html").contains("<svg")
    );
}

#[test]
fn choices_share_the_classic_engine_if_one_needs_it() {
    let desk = desk();
    let suites = "AES128-SHA,ECDHE-RSA-AES128-GCM-SHA256";
    compare(
        &desk,
        0,
        &format!("--legacy --key-type rsa1024 --suite {suites}"),
    );
    let csv = desk.read("out/results.csv");
    assert!(
        csv.contains(",classic,1.2,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256")
            && !csv.contains("rustls")
    );
}

#[test]
fn their_server_is_measured_by_url() {
    let desk = desk();
    let (server, url) = their_server(&desk, &[]);

    let pid = server.pid();
    let ran = compare(
        &desk,
        0,
        &format!("{url}/bytes/{{size}} --size 1k,20k --key-type p256 --server-pid {pid} {TRUST}"),
    );
    ran.prints("Cores for");
    let ran = compare(&desk, 0, &format!("{url} --tls 1.2,1.3 {TRUST}"));
    ran.prints("CPU time is unknown").omits("Cores for");
}

#[test]
fn what_cannot_be_compared_is_refused() {
    let desk = desk();
    let url = "https://localhost:1";
    desk.refuses("compare --key-type rsa1024", "--legacy");
    desk.refuses(
        "compare --tls 1.2 --group X25519MLKEM768",
        "no combination can run",
    );
    desk.refuses("compare --size 1g", "at most 64m");
    desk.refuses("compare --insecure", "give its URL");
    desk.refuses("compare http://localhost:1", "https://");
    desk.refuses(&format!("compare {url}/page --size 1k"), "{size}");
    desk.refuses("compare --server apache", "the path of a template");
    desk.refuses("compare --server nginx=./absent", "cannot find the program");
    desk.refuses("compare --baseline p384", "no choice has `p384`");
    desk.refuses(
        &format!("compare {url} --fail-if server_cpu>+1%"),
        "two things",
    );
    let pid = std::process::id();
    desk.refuses(
        &format!("compare a={url} b={url} --server-pid a={pid}"),
        "--server-pid b=PID",
    );
    desk.refuses(
        &format!("compare a={url} --server-pid c={pid}"),
        "belongs to no server",
    );
    desk.refuses(
        &format!("compare {url} --key-type rsa2048,rsa3072"),
        "cannot choose the size",
    );
    desk.refuses(&format!("compare {url} --client-cert on"), "--cert");
    assert!(!desk.path("tls-lab-compare").exists());
}

#[test]
fn what_their_server_cannot_do_is_not_supported_and_the_rest_is_kept() {
    let desk = desk();
    let (_server, url) = their_server(&desk, &["--resumption", "off"]);

    let ran = compare(&desk, 0, &format!("{url} --key-type rsa2048,p256 {TRUST}"));
    ran.prints("Not supported: RSA: ")
        .prints("so ECDSA P-256 is the baseline");
    let results = desk.json("out/results.json");
    let measured = cell(&results, "secp256r1 key + x25519 + TLS 1.3/0%/page");
    assert!(measured["error"].is_null() && measured["unsupported"].is_null());
    assert!(
        cell(&results, "secp256r1 key + x25519 + TLS 1.3/100%/page")["unsupported"].is_string()
    );
    assert!(cell(&results, "rsa key + x25519 + TLS 1.3/0%/page")["unsupported"].is_string());

    let ran = compare(&desk, 1, &format!("{url} --key-type rsa2048 {TRUST}"));
    ran.says("no choice is supported");
    let ran = compare(&desk, 1, &format!("{url}/absent {TRUST}"));
    ran.says("measurements failed").says("404");
}

#[test]
fn an_idle_process_is_not_a_free_server() {
    let desk = desk();
    let (_server, url) = their_server(&desk, &[]);
    let idle = test_kit::Process::spawn(std::process::Command::new("sleep").arg("600")).unwrap();
    let args = format!("old={url} new={url} --server-pid {} {TRUST}", idle.id());
    let ran = compare(&desk, 1, &format!("{args} --fail-if server_cpu>+10%"));
    ran.prints("CPU time was not measured")
        .omits("Cores for")
        .says("new cannot be held to server_cpu>+10%");
    assert!(!desk.read("out/results.json").contains("server_cpu_us"));
}

#[test]
fn the_gate_fails_on_a_change_from_the_named_baseline() {
    let desk = desk();
    let args = "--key-type p256 --group x25519,X25519MLKEM768 --fail-if handshake_bytes>+50%";
    let ran = compare(&desk, 1, &format!("{args} --markdown -"));
    assert!(ran.stdout.starts_with("# What your"), "{}", ran.stdout);
    ran.prints("- Adding ML-KEM")
        .says("X25519MLKEM768 breaks the limit");

    compare(&desk, 0, &format!("{args} --baseline x25519mlkem768"));
    let results = desk.json("out/results.json");
    let changes = results["changes"].as_array().unwrap();
    let of = |metric: &str| {
        changes
            .iter()
            .find(|change| change["metric"] == metric)
            .unwrap()
    };
    assert!(of("handshake_received_bytes")["high"].as_f64().unwrap() < -30.0);
    let cpu = of("server_cpu_us");
    assert_fields!(cpu,
        "from": "secp256r1 key + X25519MLKEM768 + TLS 1.3/0%/30k",
        "to": "secp256r1 key + x25519 + TLS 1.3/0%/30k",
    );
    assert!(
        ["low", "percent", "high"]
            .map(|end| cpu[end].as_f64().unwrap())
            .is_sorted()
    );
}

#[test]
fn the_time_limit_ends_a_precision_that_is_out_of_reach() {
    let desk = desk();
    let ran = desk.expect(0, "compare --key-type p256 --server builtin,builtin --precision 0.1% --time-limit 2s --seconds 2ms --parallel 1 --out out");
    ran.prints("The time ran out").prints("builtin #2");
    assert_eq!(desk.json("out/results.json")["complete"], true);
}

#[test]
fn a_log_gives_the_workload_and_flags_replace_it() {
    let desk = desk();
    // Ten connections in one second, with 25 requests. Two are TLS 1.2, and five resumed.
    let connection = |number: usize| {
        let (version, resumed) = (if number < 2 { 2 } else { 3 }, [".", "r"][number % 2]);
        (1..=2 + number % 2).map(move |request| format!(
            "192.0.2.1 - - [06/Nov/2026:08:49:37 +0000] \"GET / HTTP/1.1\" 200 2048 \"-\" \"curl\" TLSv1.{version} {resumed} connection_requests={request}\n"
        ))
    };
    desk.write(
        "access.log",
        String::from_iter((0..10).flat_map(connection)),
    );
    let args = "--traffic access.log --key-type p256";
    let ran = compare(&desk, 0, args);
    for words in [
        "For 25 requests a second",
        "80% TLS 1.3 and 20% TLS 1.2",
        "$ssl_curve",
    ] {
        assert_has(&ran.stdout.replace('\n', " "), words);
    }
    let results = desk.json("out/results.json");
    let mixed = cell(
        &results,
        "secp256r1 key + x25519 + TLS 1.3/50%/2k/2.5 requests",
    );
    assert_fields!(mixed, "labels.version": "mixed", "samples.body_bytes.0": 2048.0);

    compare(
        &desk,
        0,
        &format!("{args} --tls 1.2 --reuse 0 --requests-per-connection 3"),
    );
    let results = desk.json("out/results.json");
    assert_eq!(
        cell(
            &results,
            "secp256r1 key + x25519 + TLS 1.2/0%/2k/3 requests"
        )["labels"]["version"],
        "1.2"
    );
    desk.refuses(
        &format!("compare {args} --out out --json access.log"),
        "also an input",
    );
}

#[test]
fn chains_are_priced_in_bytes_without_their_keys() {
    let desk = desk();
    desk.expect(
        0,
        "cert new --key-type p256 --host www.example.test --out pki",
    );
    desk.write(
        "mine.pem",
        desk.read("pki/cert.pem") + &desk.read("pki/ca.pem"),
    );
    fs::remove_dir_all(desk.path("pki")).unwrap();
    let ran = compare(
        &desk,
        0,
        "--key-type p256 --chain bare,web,mldsa44/mldsa65,mine.pem",
    );
    ran.prints("Down, compressed");
    let results = desk.json("out/results.json");
    let bytes = |chain: &str, case: &str| {
        let id = format!("secp256r1 key + {chain} chain + x25519 + TLS 1.3/{case}");
        cell(&results, &id)["samples"]["handshake_received_bytes"][0]
            .as_f64()
            .unwrap()
    };
    let bare = bytes("bare", "alone");
    assert!(bytes("web", "alone") > bare + 500.0 && bytes("mine.pem", "alone") > bare + 300.0);
    // The intermediate's key and signature, and the root's signature.
    assert!(bytes("mldsa44/mldsa65", "alone") > bare + 1312.0 + 2420.0 + 3309.0);
    assert!(bytes("web", "other compression") < bytes("web", "alone"));
}

#[test]
fn versions_of_http_and_early_data_are_choices() {
    let desk = desk();
    let args = "--key-type p256 --size 1k --http 1.1,2,3 --early-data off,on";
    let ran = compare(&desk, 0, args);
    ran.prints("Moving from HTTP/1.1 to HTTP/3 ")
        .prints("Adding early data ");
    let results = desk.json("out/results.json");
    // Our server fails the measurement if it takes no early data.
    let quic = cell(
        &results,
        "secp256r1 key + x25519 + TLS 1.3 + HTTP/3 + early data/66.67%/1k",
    );
    assert_eq!(quic["samples"]["body_bytes"][0], 1024.0);
    desk.refuses("compare --http 3 --tls 1.2", "HTTP/3 needs TLS 1.3");
}

#[test]
fn turns_grow_for_a_coarse_counter() {
    let desk = desk();
    let (server, url) = their_server(&desk, &["--metrics", "127.0.0.1:0"]);
    let metrics = format!(
        "--server-metrics http://{}/metrics",
        server.metrics_addr().unwrap()
    );
    let ran = compare(&desk, 0, &format!("{url} {metrics} {TRUST}"));
    ran.prints("Cores for").omits("not measured");
}
