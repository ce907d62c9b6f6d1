//! Open loops, the search, thresholds and Ctrl-C.

use rustix::process::Signal;

use crate::scripted::{Mode, STALL, Server};
use crate::support::{Folder, PROGRAM, Ran, counts, number, warns_of};

#[test]
fn an_open_loop_starts_every_fetch_and_none_early() {
    let folder = Folder::new();
    for (flags, shortest) in [("", 0.2), ("--jitter", 0.16), ("--poisson", 0.04)] {
        let server = Server::start(&folder, Mode::Plain);
        let result = folder.result(
            0,
            &format!("{} --rate 200 --fetches 40 {flags}", server.url("/")),
        );
        assert_eq!(
            counts(&result, ["fetches.ok", "schedule_lag_ms.count"]),
            [40, 40]
        );
        assert_eq!(server.seen().connections, 40);
        assert!(number(&result, "seconds") >= shortest, "{flags}");
    }
}

#[test]
fn a_stall_shows_in_fetches_that_it_kept_from_starting() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Tickets);
    // All fall due in the first fifth of the stall, and only one is in flight during it.
    let result = folder.result(
        0,
        &format!(
            "{} --rate 200 --fetches 20 --max-parallel 1",
            server.url("/stall")
        ),
    );
    assert!(number(&result, "first_response_ms.min") >= 0.8 * STALL.as_millis() as f64);
    assert!(warns_of(&result, "schedule_lagged"));
}

#[test]
fn fetches_that_never_start_miss_the_rate() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Plain);
    let result = folder.result(
        0,
        &format!(
            "{} --rate 1000000 --seconds 200ms --max-parallel 1",
            server.url("/stall")
        ),
    );
    assert_eq!(
        counts(&result, ["fetches.due", "first_response_ms.count"]),
        [200_000; 2]
    );
    assert!(number(&result, "fetches.missed") > 0.0);
    assert!(result["valid"] == false && warns_of(&result, "rate_missed"));
}

#[test]
fn a_fetch_in_flight_at_the_end_is_waited_for() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Plain);
    let result = folder.result(
        0,
        &format!("{} --parallel 1 --seconds 400ms", server.url("/stall")),
    );
    assert_eq!(result["fetches"]["ok"], 1);
    assert!(number(&result, "seconds") >= STALL.as_secs_f64());
}

#[test]
fn the_search_descends_on_failure_and_climbs_on_success() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Plain);
    let found = folder.result(
        1,
        &format!(
            "{} --find-max 1us --rate 16 --seconds 50ms",
            server.url("/")
        ),
    );
    let rates: Vec<f64> = found["runs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|run| number(run, "settings.rate"))
        .collect();
    assert_eq!(rates, [16.0, 16.0, 4.0, 4.0, 1.0, 1.0]);
    assert!(found["find_max"]["max_rate"].is_null());

    // One fetch a step, so that a slow machine cannot miss the rate.
    let server = Server::start(&folder, Mode::Plain);
    let line = format!(
        "{} --find-max 60s --rate 1 --seconds 10ms --json -",
        server.url("/")
    );
    let found = interrupt(&folder, &line, || server.seen().requests.len() >= 3).json();
    assert!(number(&found, "find_max.max_rate") >= 2.0);
}

#[test]
fn ctrl_c_prints_and_saves_what_was_measured() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Plain);
    folder.write(
        "urls",
        format!("{}\n{}\n", server.url("/"), server.url("/hang")),
    );
    let line = "--urls urls --parallel 1 --seconds 1h --timeout 1h --json out.json";
    interrupt(&folder, line, || server.seen().requests.len() == 2)
        .expect(0)
        .prints("1 ok, 0 failed, 1 unfinished");
    let result = serde_json::from_str(&folder.read("out.json")).unwrap();
    assert_eq!(
        counts(&result, ["fetches.ok", "first_response_ms.count"]),
        [1, 2]
    );
    assert!(result["valid"] == false && warns_of(&result, "stopped_early"));
}

#[test]
fn thresholds_set_the_exit_status() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Plain);
    folder.write(
        "urls",
        format!("{}\n{}\n", server.url("/"), server.url("/missing")),
    );
    let stalled = format!("{} --fetches 1", server.url("/stall"));
    folder
        .run(&format!("{stalled} --fail-if p99>50ms"))
        .expect(1)
        .says("first_response_p99 is");
    folder
        .run(&format!("{stalled} --fail-if p99>1h --fail-if invalid"))
        .expect(0);
    folder
        .run("--urls urls --fetches 4 --fail-if errors>50%")
        .expect(0);
    folder
        .run("--urls urls --fetches 4 --fail-if errors>49%")
        .expect(1);
}

#[test]
fn server_cpu_comes_from_a_pid_or_from_prometheus() {
    let folder = Folder::new();
    let (server, metrics) = (
        Server::start(&folder, Mode::Tickets),
        Server::start(&folder, Mode::Plain),
    );
    let line = format!("{} --fetches 6", server.url("/"));
    let by_pid = folder.result(0, &format!("{line} --server-pid {}", std::process::id()));
    assert!(number(&by_pid, "server_cpu_us_per_fetch") > 0.0);
    let scraped = folder.result(
        0,
        &format!("{line} --server-metrics {}", metrics.url("/metrics")),
    );
    assert_eq!(scraped["server_cpu_us_per_fetch"], 500_000.0);
    folder
        .run(&format!("{line} --server-metrics {}", metrics.url("/")))
        .expect(2)
        .says("process_cpu_seconds_total");
}

fn interrupt(folder: &Folder, line: &str, ready: impl Fn() -> bool) -> Ran {
    let mut command = folder.command(PROGRAM, line);
    let mut child = test_kit::Process::logged(&mut command).unwrap();
    test_kit::eventually("the requests", ready);
    child.signal(Signal::INT).unwrap();
    Ran {
        status: child.wait_for_exit().unwrap().code().unwrap(),
        stdout: child.stdout_text(),
        stderr: child.stderr_text(),
    }
}
