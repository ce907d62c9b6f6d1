//! Saved results: shards and their merging, comparisons, sweeps and CSV.

use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::scripted::{Mode, Server};
use crate::support::{Folder, PROGRAM, Ran, counts, number};

fn load(folder: &Folder, name: &str) -> Value {
    serde_json::from_str(&folder.read(name)).unwrap()
}

#[test]
fn shards_add_up_to_the_run_and_a_missing_one_is_named() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Tickets);
    let line = format!(
        "{} --cacert ca.pem --parallel 3 --fetches 19 --reuse 2/3 --json {{shard}}.json",
        server.url("/7")
    );
    folder.run(&format!("{line} --shard 0/3")).expect(0);
    let launch = |flags: &str, variables: &[(&str, &str)]| {
        let mut command = folder.command(PROGRAM, &format!("{line} {flags}"));
        Ran::from(command.envs(variables.iter().copied()).output().unwrap()).expect(0)
    };
    launch("", &[("SLURM_PROCID", "1"), ("SLURM_STEP_NUM_TASKS", "3")]);
    launch("--shards 3", &[("JOB_COMPLETION_INDEX", "2")]);

    let whole = folder
        .run("merge 2.json 0.json 1.json --json -")
        .expect(0)
        .json();
    assert_eq!(
        counts(&whole, ["fetches.ok", "body_bytes", "total_ms.count"]),
        [19, 133, 19]
    );
    assert_eq!(
        counts(&whole, ["handshakes.full", "handshakes.resumed"]),
        server.handshakes()
    );
    let slowest =
        ["0.json", "1.json", "2.json"].map(|name| number(&load(&folder, name), "total_ms.max"));
    assert_eq!(
        number(&whole, "total_ms.max"),
        slowest.into_iter().fold(0.0, f64::max)
    );

    folder
        .run("merge 0.json 2.json --json part.json")
        .expect(1)
        .says("missing shard 1/3");
    assert_eq!(load(&folder, "part.json")["valid"], false);
    let in_stages = folder
        .run("merge part.json 1.json --json -")
        .expect(0)
        .json();
    assert_eq!(
        in_stages["total_ms"]["histogram_us"],
        whole["total_ms"]["histogram_us"]
    );
    folder
        .run("merge 0.json 1.json 1.json")
        .expect(2)
        .says("twice");
    folder
        .run(&format!(
            "{} --shard 1/3 --keep-alive",
            line.replace("{shard}", "other")
        ))
        .expect(0);
    folder
        .run("merge 0.json other.json")
        .expect(2)
        .says("fetches_per_connection");
}

#[test]
#[ignore = "needs mpirun"]
fn mpirun_splits_an_open_loop() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Tickets);
    let start = (SystemTime::now() + Duration::from_secs(2))
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap()
        .as_secs_f64();
    let mut mpirun = folder.command(
        "mpirun",
        "--allow-run-as-root --oversubscribe --bind-to none --host localhost:3 -n 3",
    );
    let line = format!(
        "{} --cacert ca.pem --rate 100 --fetches 50 --start-at {start} --json {{shard}}.json",
        server.url("/")
    );
    Ran::from(
        mpirun
            .arg(PROGRAM)
            .args(line.split(' '))
            .output()
            .expect("mpirun is installed"),
    )
    .expect(0);
    let whole = folder
        .run("merge 0.json 1.json 2.json --json -")
        .expect(0)
        .json();
    assert_eq!(counts(&whole, ["fetches.ok", "handshakes.full"]), [50, 50]);
    assert_eq!(server.handshakes(), [50, 0]);
    assert!(number(&whole, "started_at") >= start);
}

#[test]
fn a_list_of_sizes_is_a_table_a_sweep_and_rows() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Plain);
    let line = format!(
        "{} --size 0,10k --fetches 2 --json out.json --csv out.csv",
        server.url("/f/{size}")
    );
    folder
        .run(&line)
        .expect(0)
        .prints("First response against size")
        .prints("\n10k ");
    let sweep = load(&folder, "out.json");
    assert_eq!(
        [
            &sweep["schema"],
            &sweep["runs"][0]["body_bytes"],
            &sweep["runs"][1]["body_bytes"]
        ],
        [1, 0, 20480]
    );
    let mut rows = csv::Reader::from_path(folder.path("out.csv")).unwrap();
    let column = rows
        .headers()
        .unwrap()
        .iter()
        .position(|name| name == "body_bytes")
        .unwrap();
    assert_eq!(
        rows.records()
            .map(|row| row.unwrap()[column].to_owned())
            .collect::<Vec<_>>(),
        ["0", "20480"]
    );
}

#[test]
fn diff_shows_changes_and_refuses_what_is_not_a_result() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Plain);
    folder
        .run(&format!("{} --fetches 2 --json a.json", server.url("/")))
        .expect(0);
    let mut faster = load(&folder, "a.json");
    faster["fetches"]["per_second"] = (number(&faster, "fetches.per_second") * 1.5).into();
    faster["settings"]["reuse"] = 0.5.into();
    folder.write("b.json", format!("\u{feff}{faster}\r\n"));
    folder
        .run("diff a.json b.json")
        .expect(0)
        .prints("+50.0%")
        .prints("differ in reuse");
    for (contents, words) in [
        ("{\"schema\": 2}", "schema is 2"),
        ("{\"schema\": 1}", "seconds"),
        ("[", "line 1"),
    ] {
        folder.write("b.json", contents);
        folder
            .run("diff a.json b.json")
            .expect(2)
            .says("b.json")
            .says(words);
    }
}

#[test]
fn diff_fails_on_a_change_that_the_runs_own_spread_cannot_explain() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Plain);
    let line = format!("{} --parallel 1 --fetches 50", server.url("/"));
    let mut run = folder.result(0, &line);
    assert!(number(&run, "spread.first_response_p50") > 0.0);
    let mut save = |name, cpu: f64, spread: f64| {
        run["server_cpu_us_per_fetch"] = cpu.into();
        run["spread"]["server_cpu"] = spread.into();
        folder.write(name, run.to_string());
    };
    save("old.json", 100.0, 0.02);
    save("steady.json", 130.0, 0.02);
    save("noisy.json", 130.0, 0.25);
    let gate = |new: &str| folder.run(&format!("diff old.json {new} --fail-if server_cpu>+10%"));
    gate("old.json").expect(0);
    gate("steady.json").expect(1).says("+30.0%").prints("±2.8%");
    gate("noisy.json").expect(0).says("inconclusive");
    folder
        .run(&format!("{line} --fail-if p99>+10%"))
        .expect(2)
        .says("loadgen diff");
}

/// Panics unless every field of `old` is in `new` with its value.
fn assert_kept(old: &Value, new: &Value, place: &str) {
    match old {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(name, old)| assert_kept(old, &new[name], name)),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(index, old)| assert_kept(old, &new[index], place)),
        Value::Number(old) => {
            let (old, new) = (old.as_f64().unwrap(), new.as_f64().unwrap());
            assert!(
                (old - new).abs() <= old * 1e-12,
                "{place}: {old} became {new}"
            );
        }
        _ => assert_eq!(old, new, "{place}"),
    }
}

#[test]
fn results_of_the_first_release_open_whole() {
    let folder = Folder::new();
    let released = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released");
    for name in [
        "run.json",
        "sweep.json",
        "search.json",
        "part-0.json",
        "part-1.json",
        "run.csv",
    ] {
        folder.write(name, std::fs::read(released.join(name)).unwrap());
        if name.ends_with(".json") {
            let opened = loadgen::Saved::load(&folder.path(name)).unwrap();
            assert_kept(
                &load(&folder, name),
                &serde_json::to_value(opened).unwrap(),
                name,
            );
            folder.run(&format!("diff {name} {name}")).expect(0);
        }
    }
    let whole = folder
        .run("merge part-0.json part-1.json --json -")
        .expect(0)
        .json();
    assert!(whole["fetches"]["ok"] == 4 && number(&whole, "server_cpu_us_per_fetch") > 0.0);
    let old_csv = folder.read("run.csv");
    folder
        .run("merge part-0.json part-1.json --json run.json --csv run.csv")
        .expect(0);
    assert!(
        folder
            .read("run.csv")
            .starts_with(old_csv.lines().next().unwrap())
    );
}
