use std::fs;

use https_server::child::Child;

use crate::{Bench, LAB, cell};

const BRIEF: &str = "--repeats 2 --seconds 2ms --parallel 1";

/// A server with a P-256 certificate under `pki/ca.pem`, and its URL.
fn their_server(bench: &Bench, flags: &[&str]) -> (Child, String) {
    bench.expect(0, "cert new --key-type p256 --host localhost --out pki");
    let [cert, key] =
        ["pki/cert.pem", "pki/key.pem"].map(|name| bench.path(name).display().to_string());
    let server =
        Child::spawn_program(LAB, [&["--cert", &cert, "--key", &key], flags].concat()).unwrap();
    let url = format!("https://localhost:{}", server.addr().port());
    (server, url)
}

#[test]
fn a_matrix_from_a_file_runs_against_our_server() {
    let bench = Bench::new();
    let matrix = "\u{feff}key-type = ['ed25519']\r\ngroup = ['x25519', 'X25519MLKEM768']\r\n\
                  tls = [1.2, 1.3]\r\nreuse = 'cart'\r\nsize = '1k'\r\nclient-cert = 'on'\r\n";
    fs::write(bench.path("matrix.toml"), matrix).unwrap();
    let ran = bench.expect(
        0,
        &format!("compare --config matrix.toml --key-type p256 --rate 5000 {BRIEF} --out out"),
    );
    assert!(
        ran.stderr
            .contains("leaving out secp256r1 key + X25519MLKEM768 + TLS 1.2"),
        "{}",
        ran.stderr
    );
    assert!(ran.stdout.contains("Cores for 5,000/s") && ran.stdout.contains("Held-out error"));
    let results = bench.json("out/results.json");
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
    assert_eq!(
        cell["labels"]["suite"],
        "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"
    );
    assert_eq!(cell["samples"]["body_bytes"][0], 1024.0);
    assert!(
        bench.text("out/results.csv").contains("server_cpu_us")
            && bench.text("out/report.html").contains("<svg")
    );
}

#[test]
fn choices_share_the_classic_engine_if_one_needs_it() {
    let bench = Bench::new();
    let suites = "AES128-SHA,ECDHE-RSA-AES128-GCM-SHA256";
    bench.expect(
        0,
        &format!("compare --legacy --key-type rsa1024 --suite {suites} {BRIEF} --out out"),
    );
    let csv = bench.text("out/results.csv");
    assert!(
        csv.contains(",classic,1.2,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256")
            && !csv.contains("rustls")
    );
}

#[test]
fn their_server_is_measured_by_url() {
    let bench = Bench::new();
    let (server, url) = their_server(&bench, &[]);
    let common = format!("--cacert pki/ca.pem {BRIEF} --out out");
    let pid = server.pid();
    let ran = bench.expect(
        0,
        &format!(
            "compare {url}/bytes/{{size}} --size 1k,20k --key-type p256 --server-pid {pid} {common}"
        ),
    );
    assert!(ran.stdout.contains("cores with"), "{}", ran.stdout);
    let ran = bench.expect(0, &format!("compare {url} --tls 1.2,1.3 {common}"));
    assert!(ran.stdout.contains("CPU time is unknown") && !ran.stdout.contains("cores with"));
}

#[test]
fn what_their_server_cannot_do_fails_and_the_rest_is_kept() {
    let bench = Bench::new();
    let (_server, url) = their_server(&bench, &["--resumption", "off"]);
    let ran = bench.expect(
        1,
        &format!("compare {url} --key-type p256,rsa2048 --cacert pki/ca.pem {BRIEF} --out out"),
    );
    assert!(ran.stderr.contains("cells failed"));
    let results = bench.json("out/results.json");
    assert!(cell(&results, "secp256r1 key + x25519 + TLS 1.3/0%/page")["error"].is_null());
    assert!(cell(&results, "secp256r1 key + x25519 + TLS 1.3/100%/page")["error"].is_string());
    assert!(cell(&results, "rsa key + x25519 + TLS 1.3/0%/page")["error"].is_string());
}

#[test]
fn what_cannot_be_compared_is_refused() {
    let bench = Bench::new();
    let url = "https://localhost:1";
    bench.refuses("compare --key-type rsa1024", "--legacy");
    bench.refuses(
        "compare --tls 1.2 --group X25519MLKEM768",
        "no combination can run",
    );
    bench.refuses("compare --size 1g", "at most 64m");
    bench.refuses("compare --insecure", "give its URL");
    bench.refuses("compare http://localhost:1", "https://");
    bench.refuses(&format!("compare {url}/page --size 1k"), "{size}");
    bench.refuses(
        &format!("compare {url} --key-type rsa2048,rsa3072"),
        "cannot choose the size",
    );
    bench.refuses(&format!("compare {url} --client-cert on"), "--cert");
    assert!(!bench.path("tls-lab-compare").exists());
}
