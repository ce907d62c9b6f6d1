//! Nothing that was measured, and no file of the user's, is lost in the folder of `--out`.

use std::fs;

use test_kit::assert_has;

use crate::compare::compare;
use crate::{cells, desk};

const COMPARISON: &str = include_str!("saved/compare-0.1.0.json");
const STUDY: &str = include_str!("saved/study-0.1.0.json");

#[test]
fn a_finished_measurement_outlives_any_number_of_later_runs() {
    let desk = desk();
    desk.write("out/results.json", COMPARISON);
    let closed = test_kit::free_address();
    for _ in 0..3 {
        compare(&desk, 1, &format!("https://{closed}"));
    }
    assert_eq!(desk.read("out/results.previous.1.json"), COMPARISON);
}

#[test]
fn a_users_own_files_need_force() {
    let desk = desk();
    desk.write("saved.json", COMPARISON);
    for name in ["report.html", "results.csv", "results.json"] {
        desk.write(format!("out/{name}"), "mine");
        desk.refuses("compare --out out", "--force");
        assert_eq!(fs::read_dir(desk.path("out")).unwrap().count(), 1);
        fs::rename(desk.path("out"), desk.path(name)).unwrap();
    }
    desk.refuses("speed x25519 --json saved.json", "--force");
    desk.refuses("report saved.json --markdown saved.json", "also an input");
    for flag in [
        "--out report.html",
        "--markdown report.html/report.html",
        "--headline report.html/report.html",
    ] {
        desk.refuses(&format!("report saved.json {flag}"), "--force");
    }
    assert_eq!(desk.read("report.html/report.html"), "mine");
    for force in ["--force", ""] {
        desk.expect(
            0,
            &format!(
                "report saved.json --out report.html --markdown a.md --headline a.svg {force}"
            ),
        );
    }
    assert_has(&desk.read("report.html/report.html"), "<svg");
}

#[test]
fn results_of_the_first_release_open_whole() {
    let desk = desk();
    for (name, json) in [("compare", COMPARISON), ("study", STUDY)] {
        desk.write("saved.json", json);
        desk.expect(
            0,
            &format!("report saved.json --out {name} --markdown {name}.md"),
        );
        let metrics = |cell: &serde_json::Value| cell["samples"].as_object().unwrap().len();
        let rows: usize = cells(&desk.json("saved.json")).iter().map(metrics).sum();
        assert_eq!(
            desk.read(&format!("{name}/results.csv")).lines().count(),
            1 + rows
        );
    }
    assert_has(
        &desk.read("compare.md"),
        "Moving from RSA-2048 to ECDSA P-256",
    );
    let study = desk.read("study/results.csv");
    assert!(study.contains("rsa2048 decrypt/portable,") && !study.contains("Portable"));
}

#[test]
fn a_saved_counter_that_stood_still_is_not_zero_cores() {
    let desk = desk();
    let mut results: serde_json::Value = serde_json::from_str(COMPARISON).unwrap();
    for cell in results["cells"].as_array_mut().unwrap() {
        cell["samples"]["server_cpu_us"] = serde_json::json!([0.0, 0.0]);
    }
    desk.write("saved.json", results.to_string());
    let ran = desk.expect(0, "report saved.json --markdown -");
    ran.prints(" servers.").omits("Cores for");
}
