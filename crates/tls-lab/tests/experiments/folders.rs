//! Nothing that was measured, and no file of the user's, is lost in the folder of `--out`.

use std::fs;

use crate::compare::BRIEF;
use crate::{Bench, cells};

const COMPARISON: &str = include_str!("saved/compare-0.1.0.json");
const STUDY: &str = include_str!("saved/study-0.1.0.json");

#[test]
fn a_finished_measurement_outlives_any_number_of_later_runs() {
    let bench = Bench::new();
    fs::create_dir(bench.path("out")).unwrap();
    fs::write(bench.path("out/results.json"), COMPARISON).unwrap();
    let closed = test_kit::free_address();
    for _ in 0..3 {
        bench.expect(1, &format!("compare https://{closed} {BRIEF} --out out"));
    }
    assert_eq!(bench.text("out/results.previous.1.json"), COMPARISON);
}

#[test]
fn a_users_own_files_need_force() {
    let bench = Bench::new();
    fs::write(bench.path("saved.json"), COMPARISON).unwrap();
    for name in ["report.html", "results.csv", "results.json"] {
        fs::create_dir(bench.path("out")).unwrap();
        fs::write(bench.path("out").join(name), "mine").unwrap();
        bench.refuses("compare --out out", "--force");
        assert_eq!(fs::read_dir(bench.path("out")).unwrap().count(), 1);
        fs::rename(bench.path("out"), bench.path(name)).unwrap();
    }
    bench.refuses("speed x25519 --json saved.json", "--force");
    bench.refuses("report saved.json --markdown saved.json", "also an input");
    for flag in [
        "--out report.html",
        "--markdown report.html/report.html",
        "--headline report.html/report.html",
    ] {
        bench.refuses(&format!("report saved.json {flag}"), "--force");
    }
    assert_eq!(bench.text("report.html/report.html"), "mine");
    for force in ["--force", ""] {
        bench.expect(
            0,
            &format!(
                "report saved.json --out report.html --markdown a.md --headline a.svg {force}"
            ),
        );
    }
    assert!(bench.text("report.html/report.html").contains("<svg"));
}

#[test]
fn results_of_the_first_release_open_whole() {
    let bench = Bench::new();
    for (name, json) in [("compare", COMPARISON), ("study", STUDY)] {
        fs::write(bench.path("saved.json"), json).unwrap();
        bench.expect(
            0,
            &format!("report saved.json --out {name} --markdown {name}.md"),
        );
        let metrics = |cell: &serde_json::Value| cell["samples"].as_object().unwrap().len();
        let rows: usize = cells(&bench.json("saved.json")).iter().map(metrics).sum();
        assert_eq!(
            bench.text(&format!("{name}/results.csv")).lines().count(),
            1 + rows
        );
    }
    assert!(
        bench
            .text("compare.md")
            .contains("Moving from RSA-2048 to ECDSA P-256")
    );
    let study = bench.text("study/results.csv");
    assert!(study.contains("rsa2048 decrypt/portable,") && !study.contains("Portable"));
}

#[test]
fn a_saved_counter_that_stood_still_is_not_zero_cores() {
    let bench = Bench::new();
    let mut results: serde_json::Value = serde_json::from_str(COMPARISON).unwrap();
    for cell in results["cells"].as_array_mut().unwrap() {
        cell["samples"]["server_cpu_us"] = serde_json::json!([0.0, 0.0]);
    }
    fs::write(bench.path("saved.json"), results.to_string()).unwrap();
    let text = bench.expect(0, "report saved.json --markdown -").stdout;
    assert!(
        text.contains(" servers.") && !text.contains("Cores for"),
        "{text}"
    );
}
