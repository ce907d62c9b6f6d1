//! Saved results: shards and their merging, comparisons, sweeps and CSV.

use std::time::{Duration, SystemTime};

use test_kit::{Ran, assert_fields, assert_kept};

use crate::scripted::{Mode, Server};
use crate::support::{Folder, PROGRAM, counts, number};

#[test]
fn shards_add_up_to_the_run_and_a_missing_one_is_named() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Tickets);
    let line = format!(
        "{server}/7 --cacert ca.pem --parallel 3 --fetches 19 --reuse 2/3 --json {{shard}}.json"
    );
    folder.expect(0, &format!("{line} --shard 0/3"));
    let launch = |flags: &str, variables: &[(&str, &str)]| {
        let mut command = folder.command(&format!("{line} {flags}"));
        Ran::of(command.envs(variables.iter().copied())).expect(0)
    };
    launch("", &[("SLURM_PROCID", "1"), ("SLURM_STEP_NUM_TASKS", "3")]);
    launch("--shards 3", &[("JOB_COMPLETION_INDEX", "2")]);

    let whole = folder.printed(0, "merge 2.json 0.json 1.json");
    assert_fields!(whole, "fetches.ok": 19, "body_bytes": 133, "total_ms.count": 19);
    assert_eq!(
        counts(&whole, ["handshakes.full", "handshakes.resumed"]),
        server.handshakes()
    );
    let slowest =
        ["0.json", "1.json", "2.json"].map(|name| number(&folder.json(name), "total_ms.max"));
    assert_eq!(
        number(&whole, "total_ms.max"),
        slowest.into_iter().fold(0.0, f64::max)
    );

    folder
        .expect(1, "merge 0.json 2.json --json part.json")
        .says("missing shard 1/3");
    assert_eq!(folder.json("part.json")["valid"], false);
    let in_stages = folder.printed(0, "merge part.json 1.json");
    assert_eq!(
        in_stages["total_ms"]["histogram_us"],
        whole["total_ms"]["histogram_us"]
    );
    folder.refuses("merge 0.json 1.json 1.json", "twice");
    folder.expect(
        0,
        &format!(
            "{} --shard 1/3 --keep-alive",
            line.replace("{shard}", "other")
        ),
    );
    folder.refuses("merge 0.json other.json", "fetches_per_connection");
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
    let mut mpirun = folder.command_for(
        "mpirun",
        "--allow-run-as-root --oversubscribe --bind-to none --host localhost:3 -n 3",
    );
    let line = format!(
        "{server}/ --cacert ca.pem --rate 100 --fetches 50 --start-at {start} --json {{shard}}.json"
    );
    Ran::of(mpirun.arg(PROGRAM).args(line.split(' '))).expect(0);
    let whole = folder.printed(0, "merge 0.json 1.json 2.json");
    assert_fields!(whole, "fetches.ok": 50, "handshakes.full": 50);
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
        .expect(0, &line)
        .prints("First response against size")
        .prints("\n10k ");
    let sweep = folder.json("out.json");
    assert_fields!(sweep, "schema": 1, "runs.0.body_bytes": 0, "runs.1.body_bytes": 20480);
    let mut rows = csv::Reader::from_path(folder.path("out.csv")).unwrap();
    let mut names = rows.headers().unwrap().iter();
    let column = names.position(|name| name == "body_bytes").unwrap();
    let sizes = rows.records().map(|row| row.unwrap()[column].to_owned());
    assert_eq!(Vec::from_iter(sizes), ["0", "20480"]);
}

#[test]
fn diff_shows_changes_and_refuses_what_is_not_a_result() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Plain);
    folder.expect(0, &format!("{server}/ --fetches 2 --json a.json"));
    let mut faster = folder.json("a.json");
    faster["fetches"]["per_second"] = (number(&faster, "fetches.per_second") * 1.5).into();
    faster["settings"]["reuse"] = 0.5.into();
    folder.write("b.json", format!("\u{feff}{faster}\r\n"));
    folder
        .expect(0, "diff a.json b.json")
        .prints("+50.0%")
        .prints("differ in reuse");
    for (contents, words) in [
        ("{\"schema\": 2}", "schema is 2"),
        ("{\"schema\": 1}", "seconds"),
        ("[", "line 1"),
    ] {
        folder.write("b.json", contents);
        folder
            .expect(2, "diff a.json b.json")
            .says("b.json")
            .says(words);
    }
}

#[test]
fn diff_fails_on_a_change_that_the_runs_own_spread_cannot_explain() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Plain);
    let line = format!("{server}/ --parallel 1 --fetches 50");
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
    folder.refuses(&format!("{line} --fail-if p99>+10%"), "loadgen diff");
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
            let opened = serde_json::to_value(opened).unwrap();
            assert_kept(&folder.json(name), &opened, name);
            folder.expect(0, &format!("diff {name} {name}"));
        }
    }
    let whole = folder.printed(0, "merge part-0.json part-1.json");
    assert!(whole["fetches"]["ok"] == 4 && number(&whole, "server_cpu_us_per_fetch") > 0.0);
    let old_csv = folder.read("run.csv");
    folder.expect(
        0,
        "merge part-0.json part-1.json --json run.json --csv run.csv",
    );
    assert!(
        folder
            .read("run.csv")
            .starts_with(old_csv.lines().next().unwrap())
    );
}
