//! What a scan writes, and what it leaves alone.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use test_kit::{Process, eventually};

use crate::hostile::{silent, sound};

const RELEASED: &str = include_str!("released.json");

fn lab(folder: &Path, line: &str) -> Process {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tls-lab"));
    Process::logged(command.args(line.split(' ')).current_dir(folder)).unwrap()
}

#[test]
fn results_are_saved_before_the_scan_ends_but_not_over_finished_ones() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let line = format!(
        "scan {} {} --timeout 120 --json",
        silent(),
        sound("CN=quick")
    );
    fs::write(path("old.json"), RELEASED).unwrap();
    for (named, written) in [
        ("new.json", "new.json"),
        ("old.json", "old.json.unfinished"),
    ] {
        let scan = lab(folder.path(), &format!("{line} {named}"));
        eventually("it saves", || path(written).exists());
        drop(scan);
        let report: Value = serde_json::from_slice(&fs::read(path(written)).unwrap()).unwrap();
        assert_eq!(
            (&report["complete"], &report["hosts"][0]["versions"]),
            (&json!(false), &json!(["1.2"]))
        );
    }
    assert_eq!(fs::read_to_string(path("old.json")).unwrap(), RELEASED);
    let line = format!("scan {} --timeout 60 --json old.json", sound("CN=again"));
    lab(folder.path(), &line).finish().unwrap();
    assert!(
        fs::read_to_string(path("old.json"))
            .unwrap()
            .contains("CN=again")
    );
    assert!(!path("old.json.unfinished").exists());
}

#[test]
fn neither_a_measurement_nor_a_users_file_is_lost() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    let write = |name, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let scan = |flags| {
        let line = format!("scan --hosts hosts.csv --timeout 60 {flags}");
        lab(folder.path(), &line)
            .wait_for_exit()
            .unwrap()
            .code()
            .unwrap()
    };
    let comparison = r#"{"schema": 1, "kind": "compare", "cells": []}"#;
    let list = format!("rank,host,address,versions,suites,\n1,{}\n", sound("CN=a"));
    write("hosts.csv", &list);
    write("results.json", comparison);
    write("report.html", "<p>mine");
    for flags in [
        "--out .",
        "--json results.json",
        "--html report.html",
        "--csv ./hosts.csv",
    ] {
        assert_eq!(scan(flags), 2, "{flags}");
    }
    let kept = ["report.html", "results.json", "hosts.csv"].map(read);
    assert_eq!(kept, ["<p>mine", comparison, &list]);

    assert_eq!([scan("--out . --force"), scan("--out .")], [0, 0]);
    assert_eq!(read("results.previous.1.json"), comparison);
    assert!(read("results.previous.json").contains("CN=a") && read("report.html").contains("CN=a"));
}

#[test]
fn released_results_open_whole() {
    fn assert_within(old: &Value, new: &Value) {
        match old {
            Value::Object(fields) => fields
                .iter()
                .for_each(|(name, old)| assert_within(old, &new[name])),
            Value::Array(items) => (0..)
                .zip(items)
                .for_each(|(index, old)| assert_within(old, &new[index])),
            _ => assert_eq!(old, new),
        }
    }
    let report: tls_scan::Report = serde_json::from_str(RELEASED).unwrap();
    assert_within(
        &RELEASED.parse().unwrap(),
        &serde_json::to_value(report).unwrap(),
    );

    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("old.json"), RELEASED).unwrap();
    let mut report = lab(folder.path(), "report old.json --markdown -");
    report.finish().unwrap();
    assert!(report.stdout_text().contains("It accepts broken suites"));
}
