//! What a scan writes, and what it leaves alone.

use test_kit::{assert_fields, assert_has, assert_kept, eventually};

use crate::desk;
use crate::hostile::{silent, sound};

const RELEASED: &str = include_str!("released.json");

#[test]
fn results_are_saved_before_the_scan_ends_but_not_over_finished_ones() {
    let desk = desk();

    let line = format!(
        "scan {} {} --timeout 120 --json",
        silent(),
        sound("CN=quick")
    );
    desk.write("old.json", RELEASED);
    for (named, written) in [
        ("new.json", "new.json"),
        ("old.json", "old.json.unfinished"),
    ] {
        let scan = desk.spawn(&format!("{line} {named}"));
        eventually("it saves", || desk.path(written).exists());
        drop(scan);
        let report = desk.json(written);
        assert_fields!(report, "complete": false, "hosts.0.versions": ["1.2"]);
    }
    assert_eq!(desk.read("old.json"), RELEASED);
    let line = format!("scan {} --timeout 60 --json old.json", sound("CN=again"));
    desk.expect(0, &line);
    assert_has(&desk.read("old.json"), "CN=again");
    assert!(!desk.path("old.json.unfinished").exists());
}

#[test]
fn neither_a_measurement_nor_a_users_file_is_lost() {
    let desk = desk();
    let read = |name| desk.read(name);
    let scan = |flags| desk.run(&format!("scan --hosts hosts.csv --timeout 60 {flags}"));
    let comparison = r#"{"schema": 1, "kind": "compare", "cells": []}"#;
    let list = format!("rank,host,address,versions,suites,\n1,{}\n", sound("CN=a"));
    desk.write("hosts.csv", &list);
    desk.write("results.json", comparison);
    desk.write("report.html", "<p>mine");
    for flags in [
        "--out .",
        "--json results.json",
        "--html report.html",
        "--csv ./hosts.csv",
    ] {
        scan(flags).expect(2);
    }
    let kept = ["report.html", "results.json", "hosts.csv"].map(read);
    assert_eq!(kept, ["<p>mine", comparison, &list]);

    scan("--out . --force").expect(0);
    scan("--out .").expect(0);
    assert_eq!(read("results.previous.1.json"), comparison);
    assert!(read("results.previous.json").contains("CN=a") && read("report.html").contains("CN=a"));
}

#[test]
fn released_results_open_whole() {
    let report: tls_scan::Report = serde_json::from_str(RELEASED).unwrap();
    let opened = serde_json::to_value(report).unwrap();
    assert_kept(&RELEASED.parse().unwrap(), &opened, "");

    let desk = desk();
    desk.write("old.json", RELEASED);
    desk.expect(0, "report old.json --markdown -")
        .prints("It accepts broken suites");
}
