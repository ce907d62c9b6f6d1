use std::fs;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};
use test_kit::{Desk, assert_fields, assert_has};

use crate::{BRIEF, cell, cells, desk};

fn miniature(desk: &Desk) -> String {
    desk.expect(0, &format!("study --quick --miniature {BRIEF} --out out"))
        .stdout
}

#[test]
fn every_part_is_measured_and_reported() {
    let desk = desk();
    let findings = miniature(&desk);
    let results = desk.json("out/results.json");
    assert_eq!(results["complete"], true);
    // The miniature has no slow or lossy links, and this machine may allow no links at all.
    let (start, end) = ("Over a network", "TLS 1.3 today");
    let on_links = findings.find(start).unwrap()..findings.find(end).unwrap();
    let mut unmeasured = findings.match_indices("Not measured");
    assert!(
        unmeasured.all(|(at, _)| on_links.contains(&at)),
        "{findings}"
    );
    assert_has(&findings, "(ML-DSA-65) costs the server");

    let resumed = cell(&results, "reuse/secp160r1/100");
    assert_fields!(resumed, "labels.suite": "TLS_ECDH_ECDSA_WITH_RC4_128_SHA");
    assert!(resumed["samples"]["resumed_share"][1].as_f64().unwrap() > 0.9);
    assert_eq!(
        cell(&results, "cost/rsa1536/1m")["samples"]["body_bytes"][0],
        1048576.0
    );
    assert_eq!(
        cell(&results, "secrecy/DHE-DSA/multi-domain/HEAD")["labels"]["group"],
        "ffdhe2048"
    );
    assert_eq!(
        cell(&results, "today/ed25519/x25519/mutual")["labels"]["version"],
        "1.3"
    );
    let idle = &cell(&results, "latency/rsa2048/idle")["labels"]["reuse"];
    assert!(idle.as_str().unwrap().starts_with("0.66"), "{idle}");
    let chain = &cell(&results, "post-quantum/mldsa87/X25519MLKEM768/client")["samples"];
    assert!(chain["handshake_received_bytes"][0].as_f64().unwrap() > 28_000.0);
    assert!(!desk.path("out/.tls-lab-work").exists());

    desk.expect(
        0,
        "report out/results.json --out again --markdown study.md --headline chart.svg",
    );
    for name in ["report.html", "results.csv"] {
        assert!(
            desk.read(&format!("out/{name}")) == desk.read(&format!("again/{name}")),
            "{name}"
        );
    }
    assert_has(&desk.read("study.md"), "| 6,987 |");
    assert_has(&desk.read("chart.svg"), "ECC-224");
    assert_has(&desk.read("chart.svg"), "Microseconds of CPU");
}

#[test]
fn one_paper_runs_alone() {
    let desk = desk();
    let args = format!("study --paper ACCELERATORS {BRIEF} --out out");
    let summary = desk.expect(0, &args).stdout;
    assert!(summary.contains("A named binary curve") && !summary.contains("Forward secrecy"));
    assert_eq!(
        desk.json("out/results.json")["settings"]["parts"],
        json!(["accelerators"])
    );
}

/// Its named and its generic curves ran the same code, so they can give no verdict.
#[test]
fn a_study_of_the_first_release_shows_all_its_figures_and_no_false_verdict() {
    let desk = desk();
    desk.write("old.json", include_str!("stored/0.1.0-study.json"));
    let markdown = desk
        .expect(0, "report old.json --out out --markdown -")
        .stdout;
    let unmeasured: Vec<&str> = markdown
        .lines()
        .filter(|l| l.contains("Not measured"))
        .collect();
    assert!(
        matches!(unmeasured[..], [only] if only.contains("A named binary curve")),
        "{markdown}"
    );
    let html = desk.read("out/report.html");
    for id in [
        "primitives/sect163r2/generic",
        "today/ed25519/X25519MLKEM768/mutual",
    ] {
        assert_has(&html, id);
    }
}

/// A busy machine only lengthens a wait, so these are all lower bounds.
#[test]
#[ignore = "needs user namespaces"]
fn loss_and_a_long_chain_cost_what_was_published() {
    let desk = desk();
    desk.expect(0, "study --quick --paper network --out out");
    let results = desk.json("out/results.json");
    let sample = |id: &str, metric: &str| {
        let cell = cell(&results, &format!("network/{id}"));
        cell["samples"][metric][0].as_f64().expect(id)
    };
    let round_trips = |id| sample(id, "established_p50_ms") / 31.2;
    assert!(round_trips("secp256r1/secp256r1/loss-0") >= 2.0);
    assert!(round_trips("mldsa65/secp256r1/loss-0") >= 3.0);
    assert!(sample("secp256r1/secp256r1/loss-5", "established_p95_ms") >= 1000.0);
    assert!(sample("4g/tls1.2/0", "first_response_p50_ms") >= 4.0 * 70.0);
    assert_eq!(sample("4g/tls1.2/100", "resumed_share"), 1.0);
    assert_has(&desk.read("out/report.html"), "Client: TCP connect");
}

#[test]
fn an_interrupted_study_keeps_its_samples_and_goes_on() {
    let desk = desk();
    let args = "study --only engines --repeats 6 --seconds 80ms --out out";
    let mut first = desk.spawn(args);
    let first_sample =
        |results: &Value| results["cells"][0]["samples"]["server_cpu_us"][0].as_f64();
    let saved =
        || serde_json::from_slice::<Value>(&fs::read(desk.path("out/results.json")).ok()?).ok();
    while saved().as_ref().and_then(first_sample).is_none() {
        assert!(first.try_wait().unwrap().is_none(), "the study ended early");
        sleep(Duration::from_millis(5));
    }
    drop(first);
    let before = saved().unwrap();
    desk.expect(0, "report out/results.json --out partial");
    assert!(desk.read("partial/report.html").contains("not finished"));

    desk.expect(0, args).says("going on");
    let after = saved().unwrap();
    assert_eq!(first_sample(&after), first_sample(&before));
    for cell in cells(&after) {
        assert_eq!(
            cell["samples"]["server_cpu_us"].as_array().unwrap().len(),
            6
        );
    }

    desk.expect(0, &format!("study --only accelerators {BRIEF} --out out"));
    assert_eq!(desk.json("out/results.previous.json"), after);
}

#[test]
fn bad_arguments_are_refused_before_measuring() {
    let desk = desk();
    desk.write("file", "");
    desk.refuses("study --out file/out", "choose another --out");
    desk.refuses("study --out out --only primtives", "primitives");
    desk.refuses("study --out out --repeats 1", "2 to 100");
    desk.refuses("study --out out --json missing/results.json", "missing");
}

/// Runs in a frame of a phone's width, and reports text and tables that leave the page.
const PHONE: &str = r#"<iframe src="out/report.html" width="360" height="800" onload="
  const page = this.contentDocument, width = page.documentElement.clientWidth;
  const outside = [...page.querySelectorAll('svg text')].filter(text => {
    const box = text.getBoundingClientRect();
    return box.left < 0 || box.right > width;
  });
  document.title = 'charts ' + (page.querySelectorAll('figure').length > 10)
    + ', scrolls ' + (page.documentElement.scrollWidth > width)
    + ', outside [' + outside.map(text => text.textContent) + ']'
    + ', clipped ' + [...page.querySelectorAll('.table')].filter(t => t.scrollWidth > t.clientWidth).length
    + ', fetched ' + this.contentWindow.performance.getEntriesByType('resource').length
    + ', paper ' + this.contentWindow.getComputedStyle(page.body).backgroundColor;
"></iframe>"#;

#[test]
#[ignore = "needs chromium"]
fn the_report_fits_a_phone_in_light_and_dark() {
    let desk = desk();
    miniature(&desk);
    desk.write("phone.html", PHONE);
    for (scheme, paper) in [(1, "rgb(255, 255, 255)"), (0, "rgb(20, 23, 28)")] {
        let page = desk.chromium(&format!(
"--disable-quic --allow-file-access-from-files --blink-settings=preferredColorScheme={scheme} {}", desk.path("phone.html").display()));
        let wanted =
            format!("charts true, scrolls false, outside [], clipped 0, fetched 0, paper {paper}");
        assert!(page.contains(&wanted), "{page}");
    }
}
