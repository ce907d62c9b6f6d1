//! `report`, of what loadgen saved.

use std::fs;

use serde_json::{Value, json};

use crate::Bench;

fn saved(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

fn run() -> Value {
    saved(include_str!("../../../loadgen/tests/released/run.json"))
}

/// The Markdown, and the main chart.
fn report(saved: &Value) -> (String, String) {
    let bench = Bench::new();
    fs::write(bench.path("load.json"), saved.to_string()).unwrap();
    bench.expect(0, "report load.json --out out");
    let line = "report load.json --out out --headline chart.svg --markdown -";
    let markdown = bench.expect(0, line).stdout;
    assert!(bench.text("out/results.csv").starts_with("schema,url,"));
    assert!(!bench.text("out/report.html").contains("<script"));
    (markdown, bench.text("chart.svg"))
}

#[test]
fn one_run_is_drawn_by_its_percentiles() {
    let mut run = run();
    run["valid"] = true.into();
    run["settings"]["url"] = "<script>".into();
    let (markdown, chart) = report(&run);
    assert!(
        markdown.contains("answered 701 fetches a second"),
        "{markdown}"
    );
    assert!(markdown.contains("99% within 8.07 ms") && !markdown.contains("invalid"));
    assert!(chart.contains("p99.9") && chart.contains("8.07"));
    run["valid"] = false.into();
    assert!(report(&run).0.contains("The run is invalid"));
}

#[test]
fn a_sweep_is_drawn_by_size() {
    let (markdown, chart) = report(&saved(include_str!(
        "../../../loadgen/tests/released/sweep.json"
    )));
    assert!(
        markdown.contains("At 1k, the server answered 865 fetches"),
        "{markdown}"
    );
    assert!(
        chart.contains(">698<") && chart.contains(">865<"),
        "{chart}"
    );
}

#[test]
fn a_search_is_drawn_against_its_limit() {
    let mut search = saved(include_str!("../../../loadgen/tests/released/search.json"));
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
    let bench = Bench::new();
    let mut run = run();
    run["handshakes"].take();
    for (damaged, cause) in [
        (run, "handshakes"),
        (json!({"schema": 1, "runs": []}), "no runs"),
    ] {
        fs::write(bench.path("load.json"), damaged.to_string()).unwrap();
        bench.refuses("report load.json --out out", cause);
    }
}
