//! Open loops, the search, thresholds and Ctrl-C.

use rustix::process::Signal;
use test_kit::{Ran, assert_fields};

use crate::scripted::{Mode, STALL, Server};
use crate::support::{Folder, number, warns_of};

#[test]
fn an_open_loop_starts_every_fetch_and_none_early() {
    for (flags, shortest) in [("", 0.2), ("--jitter", 0.16), ("--poisson", 0.04)] {
        let server = Server::alone(Mode::Plain);
        let result = server.load(0, &format!("/ --rate 200 --fetches 40 {flags}"));
        assert_fields!(result, "fetches.ok": 40, "schedule_lag_ms.count": 40);
        assert_eq!(server.seen().connections, 40);
        assert!(number(&result, "seconds") >= shortest, "{flags}");
    }
}

#[test]
fn a_stall_shows_in_fetches_that_it_kept_from_starting() {
    let server = Server::alone(Mode::Tickets);
    // All fall due in the first fifth of the stall, and only one is in flight during it.
    let result = server.load(0, "/stall --rate 200 --fetches 20 --max-parallel 1");
    assert!(number(&result, "first_response_ms.min") >= 0.8 * STALL.as_millis() as f64);
    assert!(warns_of(&result, "schedule_lagged"));
}

#[test]
fn fetches_that_never_start_miss_the_rate() {
    let server = Server::alone(Mode::Plain);
    let result = server.load(0, "/stall --rate 1000000 --seconds 200ms --max-parallel 1");
    assert_fields!(result, "fetches.due": 200_000, "first_response_ms.count": 200_000);
    assert!(number(&result, "fetches.missed") > 0.0);
    assert!(result["valid"] == false && warns_of(&result, "rate_missed"));
}

#[test]
fn a_fetch_in_flight_at_the_end_is_waited_for() {
    let server = Server::alone(Mode::Plain);
    let result = server.load(0, "/stall --parallel 1 --seconds 400ms");
    assert_eq!(result["fetches"]["ok"], 1);
    assert!(number(&result, "seconds") >= STALL.as_secs_f64());
}

#[test]
fn the_search_descends_on_failure_and_climbs_on_success() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Plain);
    let found = server.load(1, "/ --find-max 1us --rate 16 --seconds 50ms");
    let runs = found["runs"].as_array().unwrap().iter();
    let rates = Vec::from_iter(runs.map(|run| number(run, "settings.rate")));
    assert_eq!(rates, [16.0, 16.0, 4.0, 4.0, 1.0, 1.0]);
    assert!(found["find_max"]["max_rate"].is_null());

    // One fetch a step, so that a slow machine cannot miss the rate.
    let server = Server::start(&folder, Mode::Plain);
    let line = format!("{server}/ --find-max 60s --rate 1 --seconds 10ms --json -");
    let found = interrupt(&folder, &line, || server.seen().requests.len() >= 3).json();
    assert!(number(&found, "find_max.max_rate") >= 2.0);
}

#[test]
fn ctrl_c_prints_and_saves_what_was_measured() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Plain);
    folder.write("urls", format!("{server}/\n{server}/hang\n"));
    let line = "--urls urls --parallel 1 --seconds 1h --timeout 1h --json out.json";
    interrupt(&folder, line, || server.seen().requests.len() == 2)
        .expect(0)
        .prints("1 ok, 0 failed, 1 unfinished");
    let result = folder.json("out.json");
    assert_fields!(result, "fetches.ok": 1, "first_response_ms.count": 2);
    assert!(result["valid"] == false && warns_of(&result, "stopped_early"));
}

#[test]
fn thresholds_set_the_exit_status() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Plain);
    folder.write("urls", format!("{server}/\n{server}/missing\n"));
    let stalled = format!("{server}/stall --fetches 1");
    folder
        .expect(1, &format!("{stalled} --fail-if p99>50ms"))
        .says("first_response_p99 is");
    folder.expect(0, &format!("{stalled} --fail-if p99>1h --fail-if invalid"));
    folder.expect(0, "--urls urls --fetches 4 --fail-if errors>50%");
    folder.expect(1, "--urls urls --fetches 4 --fail-if errors>49%");
}

#[test]
fn server_cpu_comes_from_a_pid_or_from_prometheus() {
    let folder = Folder::new();
    let (server, metrics) = (
        Server::start(&folder, Mode::Tickets),
        Server::start(&folder, Mode::Plain),
    );
    let line = format!("{server}/ --fetches 6");
    let by_pid = folder.result(0, &format!("{line} --server-pid {}", std::process::id()));
    assert!(number(&by_pid, "server_cpu_us_per_fetch") > 0.0);
    let scraped = folder.result(0, &format!("{line} --server-metrics {metrics}/metrics"));
    assert_eq!(scraped["server_cpu_us_per_fetch"], 500_000.0);
    folder.refuses(
        &format!("{line} --server-metrics {metrics}/"),
        "process_cpu_seconds_total",
    );
}

fn interrupt(folder: &Folder, line: &str, ready: impl Fn() -> bool) -> Ran {
    let child = folder.spawn(line);
    test_kit::eventually("the requests", ready);
    child.signal(Signal::INT).unwrap();
    Ran::of_process(child)
}
