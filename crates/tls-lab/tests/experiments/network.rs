//! `compare --network`. A busy machine only lengthens a wait, so waits have lower bounds, and the
//! rest is read from the order of the packets.
#![cfg(target_os = "linux")]

use serde_json::Value;

use crate::compare::{compare, their_server};
use crate::{cell, cells, desk};

/// The server's flights before the client's request, the answer to the SYN among them.
fn flights_before_the_request(cell: &Value) -> usize {
    let flights = cell["flights"].as_array().unwrap();
    let request = flights
        .iter()
        .rposition(|flight| flight["direction"] == "up")
        .unwrap();
    flights[..request]
        .iter()
        .filter(|flight| flight["direction"] == "down")
        .count()
}

fn least(cell: &Value, metric: &str) -> f64 {
    let rounds = cell["samples"][metric].as_array().expect(metric);
    rounds
        .iter()
        .filter_map(Value::as_f64)
        .fold(f64::INFINITY, f64::min)
}

#[test]
#[ignore = "needs user namespaces"]
fn each_choice_gets_its_waits_on_each_network() {
    let desk = desk();
    let matrix = "network = ['4g', 'rtt=20ms,cc=reno']\ntls = [1.3, 1.2]\nreuse = 0.5\nsize = '1k'";
    desk.write("matrix.toml", matrix);
    let stdout = compare(&desk, 0, "--config matrix.toml --key-type p256").stdout;
    let stdout = Vec::from_iter(stdout.split_whitespace()).join(" ");
    for words in [
        "A new user waits ",
        "A new user then waits ",
        "What a user waits on 4G",
        "Last byte, p95",
        "A returning user",
        "Round trips",
    ] {
        assert!(stdout.contains(words), "{words}: {stdout}");
    }
    let html = desk.read("out/report.html");
    assert!(html.contains("Page size (KB)") && html.contains("Server: TCP connect"));

    let results = desk.json("out/results.json");
    let id = |version, visit| format!("secp256r1 key + x25519 + TLS {version}/{visit}");
    for (version, visit, round_trips) in [
        ("1.3", "0%/1k/4g", 3.0),
        ("1.2", "0%/1k/4g", 4.0),
        ("1.2", "100%/1k/4g", 3.0),
    ] {
        let cell = cell(&results, &id(version, visit));
        assert!(
            least(cell, "first_response_p50_ms") >= 70.0 * round_trips,
            "{cell}"
        );
        assert!(least(cell, "network_rtt_ms") >= 70.0);
    }
    let flights = |version| flights_before_the_request(cell(&results, &id(version, "0%/1k/4g")));
    assert_eq!([flights("1.3"), flights("1.2")], [2, 3]);
    let reno = cell(&results, &id("1.3", "0%/64k/rtt=20ms,cc=reno"));
    assert_eq!(reno["labels"]["congestion_control"], "reno");

    let changes = results["changes"].as_array().unwrap().iter();
    let changes = changes.filter(|change| change["to"] == id("1.2", "0%/1k/4g"));
    let metrics: Vec<_> = changes
        .map(|change| change["metric"].as_str().unwrap())
        .collect();
    assert_eq!(
        metrics,
        [
            "first_response_p50_ms",
            "first_response_p95_ms",
            "last_byte_p50_ms",
            "last_byte_p95_ms"
        ]
    );

    let mut spoilt = results.clone();
    spoilt["cells"][0]["labels"]["network_fault"] = "the network emulator ran late".into();
    desk.write("spoilt.json", spoilt.to_string());
    desk.expect(0, "report spoilt.json --markdown -")
        .prints("waits over a network are invalid");
}

#[test]
#[ignore = "needs nginx, haproxy and user namespaces"]
fn other_makers_servers_run_behind_the_link() {
    let desk = desk();
    compare(
        &desk,
        0,
        "--server nginx,haproxy --key-type p256 --size 1k --network rtt=30ms",
    );
    let results = desk.json("out/results.json");
    let waited = cells(&results)
        .iter()
        .filter(|cell| cell["id"].as_str().unwrap().ends_with("/1k/rtt=30ms"));
    let waits: Vec<_> = waited
        .map(|cell| least(cell, "first_response_p50_ms"))
        .collect();
    assert!(
        waits.len() == 2 && waits.iter().all(|wait| *wait >= 90.0),
        "{waits:?}"
    );
}

#[test]
#[ignore = "needs user namespaces"]
fn a_url_is_reached_through_a_relay() {
    let desk = desk();
    let (_server, url) = their_server(&desk, &[]);
    let flags = format!("{url}/bytes/1k --cacert pki/ca.pem --network rtt=30ms");
    compare(&desk, 0, &flags).prints("relay");
    let results = desk.json("out/results.json");
    assert!(least(cells(&results).last().unwrap(), "first_response_p50_ms") >= 90.0);
}

#[test]
#[ignore = "needs user namespaces"]
fn what_cannot_be_emulated_is_refused_at_once() {
    test_kit::in_own_network!();
    let desk = desk();
    desk.refuses("compare --network 5g", "one of lan");
    desk.refuses("compare --network 3g --size 64m", "smaller --size");
    desk.refuses("compare https://192.0.2.1/ --network 4g", "another machine");
}
