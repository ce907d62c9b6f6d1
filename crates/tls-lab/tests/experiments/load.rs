//! `report`, of what loadgen saved.

use std::fs;

use serde_json::{Value, json};
use test_kit::assert_has;

use crate::desk;

fn released(name: &str) -> Value {
    let path = format!(
        "{}/../loadgen/tests/released/{name}",
        env!("CARGO_MANIFEST_DIR")
    );
    fs::read_to_string(path).unwrap().parse().unwrap()
}

/// The Markdown, and the main chart.
fn report(saved: &Value) -> (String, String) {
    let desk = desk();
    desk.write("load.json", saved.to_string());
    desk.expect(0, "report load.json --out out");
    let line = "report load.json --out out --headline chart.svg --markdown -";
    let markdown = desk.expect(0, line).stdout;
    assert!(desk.read("out/results.csv").starts_with("schema,url,"));
    assert!(!desk.read("out/report.html").contains("<script"));
    (markdown, desk.read("chart.svg"))
}

#[test]
fn one_run_is_drawn_by_its_percentiles() {
    let mut run = released("run.json");
    run["valid"] = true.into();
    run["settings"]["url"] = "<script>".into();
    let (markdown, chart) = report(&run);
    assert_has(&markdown, "answered 701 fetches a second");
    assert!(markdown.contains("99% within 8.07 ms") && !markdown.contains("invalid"));
    assert!(chart.contains("p99.9") && chart.contains("8.07"));
    run["valid"] = false.into();
    assert!(report(&run).0.contains("The run is invalid"));
}

#[test]
fn a_sweep_is_drawn_by_size() {
    let (markdown, chart) = report(&released("sweep.json"));
    assert_has(&markdown, "At 1k, the server answered 865 fetches");
    assert!(
        chart.contains(">698<") && chart.contains(">865<"),
        "{chart}"
    );
}

#[test]
fn a_search_is_drawn_against_its_limit() {
    let mut search = released("search.json");
    assert!(report(&search).0.contains("At no rate"));
    search["find_max"] = json!({"p99_limit_ms": 0.6, "max_rate": 1.0, "lower_bound": false});
    let (markdown, chart) = report(&search);
    assert!(markdown.contains("The server kept 1"), "{markdown}");
    assert!(
        markdown.contains("| kept") && markdown.contains("| not kept"),
        "{markdown}"
    );
    assert!(chart.contains("the limit"));
}

#[test]
fn a_damaged_result_is_refused() {
    let desk = desk();
    let mut run = released("run.json");
    run["handshakes"].take();
    for (damaged, cause) in [
        (run, "handshakes"),
        (json!({"schema": 1, "runs": []}), "no runs"),
    ] {
        desk.write("load.json", damaged.to_string());
        desk.refuses("report load.json --out out", cause);
    }
}
