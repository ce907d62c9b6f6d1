use serde_json::{Value, json};

use crate::desk;

/// A study of reuse alone, in which a full handshake costs what is given and a resumed one 50.
fn reuse_study(rsa: f64, ecc: f64, noise: f64) -> Value {
    let keys = ["rsa1024", "rsa1536", "rsa2048"].map(|key| (key, rsa, noise));
    let curves = ["secp160r1", "secp192r1", "secp224r1"].map(|key| (key, ecc, 0.0));
    let mut cells = Vec::new();
    for (key, full, noise) in keys.into_iter().chain(curves) {
        for (name, share) in [("0", 0.0), ("66", 2.0 / 3.0), ("87.5", 0.875), ("100", 1.0)] {
            let cost = (1.0 - share) * full + share * 50.0;
            let samples = json!({
                "server_cpu_us": [cost - noise, cost, cost + noise],
                "fetches_per_second": [1000, 1000, 1000],
                "client_bound": [1, 1, 0],
            });
            cells.push(
                json!({"id": format!("reuse/{key}/{name}"), "labels": {}, "samples": samples}),
            );
        }
    }
    json!({
        "schema": 1, "kind": "study", "complete": true, "seconds": 1, "cells": cells,
        "machine": {"cpu": "<script>alert(1)</script>"}, "settings": {"parts": ["reuse"]},
    })
}

fn markdown(results: &Value) -> String {
    let desk = desk();
    desk.write("results.json", results.to_string());
    desk.expect(0, "report results.json --markdown -").stdout
}

#[test]
fn verdicts_follow_the_data() {
    let claim = |results: &Value| {
        let text = markdown(results);
        let row = text
            .lines()
            .find(|line| line.contains("ECC serves more requests"));
        row.expect(&text).to_owned()
    };
    let ecc_wins = reuse_study(500.0, 200.0, 0.0);
    assert!(claim(&ecc_wins).ends_with("to +100% ± 0 | Holds |"));
    assert!(markdown(&ecc_wins).contains("off by +0% ± 0 on average"));
    assert!(markdown(&ecc_wins).contains("1,000 ± 0 †"));
    assert!(claim(&reuse_study(200.0, 500.0, 0.0)).ends_with("| Does not hold |"));
    assert!(claim(&reuse_study(210.0, 200.0, 20.0)).ends_with("| Inconclusive |"));
}

#[test]
fn saved_text_stays_text() {
    let desk = desk();
    let mut results = reuse_study(500.0, 200.0, 1.0);
    results["cells"][0]["error"] = "=cmd|<script>".into();
    desk.write("results.json", format!("\u{feff}{results}"));
    desk.expect(0, "report results.json --out out");
    let html = desk.read("out/report.html");
    assert!(!html.contains("<script") && html.contains("Not measured"));
    assert!(desk.read("out/results.csv").contains(",'=cmd|"));
}

#[test]
fn other_files_are_refused() {
    let desk = desk();
    for (contents, cause) in [
        ("", "results.json of a tls-lab run"),
        (r#"{"schema": 2}"#, "use a newer one"),
        (r#"{"schema": 1}"#, "missing field"),
    ] {
        desk.write("results.json", contents);
        desk.refuses("report results.json --out out", cause);
    }
    desk.refuses("report absent.json --out out", "absent.json");
}
