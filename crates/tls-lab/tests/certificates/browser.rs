use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;
use test_kit::{assert_fields, assert_has};

use crate::desk;

fn post(address: &str, host: &str, header: &str, round: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    let request = format!(
        "GET /round HTTP/1.1\r\nHost: {host}\r\nUser-Agent: <b>Firefox/1\r\n{header}: {round}\r\n\r\n"
    );
    stream.write_all(request.as_bytes()).unwrap();
    let mut status_line = [0; 12];
    // After the last round the program may end before it answers.
    let _ = stream.read_exact(&mut status_line);
    String::from_utf8_lossy(&status_line[9..]).into()
}

#[test]
fn posted_rounds_are_bounded_and_become_a_report_without_addresses() {
    let desk = desk();
    let mut lab = desk.spawn("browser --key-type p256 --group x25519 --visits 1 --out out");
    let greeting = lab.wait_for_line("open ").unwrap();
    let address = greeting.split('/').nth(2).expect(&greeting);
    let round = |cold: bool, tls_ms: f64| {
        let sample =
            json!({"configuration": 1, "tls_ms": tls_ms, "tcp_tls_ms": 9, "hello_retry": false});
        json!({"cold": cold, "last": !cold, "samples": [sample], "failed": []}).to_string()
    };
    const ROUND: &str = "X-Round";
    for (host, header, body, status) in [
        (address, ROUND, round(true, 7.0), "204"),
        (address, ROUND, round(true, -1.0), "400"),
        (
            address,
            ROUND,
            round(true, 1.0) + &"0".repeat(17_000),
            "431",
        ),
        (address, "Accept", round(true, 1.0), "400"),
        ("other.test", ROUND, round(true, 1.0), "421"),
    ] {
        assert_eq!(post(address, host, header, &body), status);
    }
    post(address, address, ROUND, &round(false, 2.0));
    lab.finish().unwrap();

    let results = desk.json("out/results.json");
    let timings = &results["cells"][1]["samples"];
    assert_fields!(timings, "cold_tls_ms": [7.0], "warm_tls_ms": [2.0]);
    for name in ["out/report.html", "out/results.json", "out/results.csv"] {
        let text = desk.read(name);
        assert!(
            text.contains("Firefox") && !text.contains("<b>Firefox"),
            "{name}"
        );
        assert!(!text.contains("127.0.0.1"), "{name}");
    }
}

#[test]
fn what_cannot_work_is_refused_before_the_run() {
    let desk = desk();
    for (args, words) in [
        ("--headless --chromium no-such-browser", "install Chromium"),
        ("--key-type rsa1024", "too weak"),
        ("--tls 1.2 --group X25519MLKEM768", "add TLS 1.3"),
        ("--key-type p256 --host example.test", "--cert"),
    ] {
        desk.refuses(&format!("browser {args}"), words);
    }
    desk.expect(1, "browser --headless --key-type p256 --chromium false")
        .says("ended early")
        .prints_nothing();
}

#[test]
#[ignore = "needs chromium and the NSS tools"]
fn chromium_verifies_and_times_every_configuration() {
    let desk = desk();
    let line = "browser --headless --visits 1 --rounds 2 --out out --json -";
    let results = desk.expect(0, line).json();
    assert!(results["chains_unverified"].is_null());
    let all = results["cells"].as_array().unwrap();
    assert_eq!(all.len(), 14);
    for cell in all {
        let (timings, labels) = (&cell["samples"], &cell["labels"]);
        assert_eq!(timings["failed"][0], 0.0, "{timings}");
        assert_eq!(
            timings["warm_tls_ms"].as_array().unwrap().len(),
            2,
            "{timings}"
        );
        let has_no_key_share = labels["version"] == "1.3" && labels["group"] == "secp384r1";
        assert!(
            !has_no_key_share || timings["hello_retries"][0] != 0.0,
            "{timings}"
        );
    }
    assert!(
        all.iter()
            .any(|cell| cell["samples"]["cold_tls_ms"][0].is_f64())
    );
    let report = desk.read("out/report.html");
    for title in ["TCP + TLS set-up, warm", "TCP + TLS set-up, cold"] {
        assert_has(&report, title);
    }
}

#[test]
fn results_of_the_first_release_open_whole() {
    let desk = desk();
    let old = include_str!("../experiments/stored/0.1.0-browser.json");
    desk.write("old.json", old);
    let line = "report old.json --out out --markdown -";
    desk.expect(0, line)
        .prints("## Headless Chromium on Linux")
        .prints("| ECDSA P-256 | 1.3 | X25519 | 0.810 | 0.935 | 5.32 | 5.53 | 4 |  |")
        .prints("| RSA-2048 | 1.3 | P-384 | 2.45 | 2.65 | 21.2 | 21.4 | 4 | retry |");
    assert_has(&desk.read("out/results.csv"), "/x25519,chain_bytes,863,");
}

#[test]
fn a_users_own_report_is_not_replaced() {
    let desk = desk();
    desk.write("report.html", "mine");
    desk.refuses("browser --key-type p256 --out .", "--force");
    assert_eq!(desk.read("report.html"), "mine");
}
