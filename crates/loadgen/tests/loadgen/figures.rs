//! The right figure, against a server whose behaviour is known.

use std::process::Command;

use h2::Reason;
use test_kit::assert_fields;

use crate::scripted::{Mode, STALL, STRAGGLE, Server};
use crate::support::{Folder, counts, held_port, number, warns_of};

#[test]
fn with_no_load_named_one_user_is_measured_apart() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Plain);
    let url = server.url("/fifty-a-second");
    let ran = folder.run(&format!("{url} --seconds 1.5 --json out.json"));
    ran.expect(0).prints("\nOne user ").prints("\nUnder load ");
    let result = folder.json("out.json");
    let [alone, under_load] = counts(&result, ["one_user.fetches.ok", "fetches.ok"]);
    assert_eq!(alone + under_load, server.seen().connections);
    // Under load, each fetch waits for those of the seven other clients.
    let alone = number(&result, "one_user.first_response_ms.min");
    assert!(alone >= 20.0 && alone < number(&result, "first_response_ms.p50"));
    for load in [
        "--parallel 2 --seconds 50ms",
        "--rate 10 --seconds 50ms",
        "--fetches 1",
    ] {
        assert!(folder.result(0, &format!("{url} {load}"))["one_user"].is_null());
    }
}

#[test]
fn a_straggler_does_not_stretch_the_run() {
    let run = |load: &str| {
        let server = Server::alone(Mode::Plain);
        let result = server.load(0, &format!("/straggler {load} --keep-alive"));
        assert!(number(&result, "total_ms.max") >= STRAGGLE.as_millis() as f64);
        assert!(
            number(&result, "seconds") < 4.0 && result["valid"] == true,
            "{load}"
        );
        result
    };
    std::thread::scope(|scope| {
        scope.spawn(|| run("--parallel 2 --seconds 500ms --threads 1"));
        scope.spawn(|| run("--parallel 2 --fetches 50 --threads 1"));
        assert_eq!(run("--rate 20 --seconds 3")["fetches"]["per_second"], 20.0);
    });
}

#[test]
fn a_queue_that_grows_misses_the_rate_and_no_rate_is_above_the_servers() {
    let run = |load: &str| {
        let server = Server::alone(Mode::Plain);
        let result = server.load(0, &format!("/fifty-a-second {load}"));
        assert!(number(&result, "fetches.per_second") <= 50.0, "{load}");
        result
    };
    let result = run("--rate 54 --seconds 4");
    assert!(result["valid"] == false && warns_of(&result, "rate_missed"));
    run("--parallel 50 --seconds 500ms --threads 2");
}

#[test]
fn no_client_starts_after_the_end() {
    let (never_accepts, port) = held_port("127.0.0.1:0");
    never_accepts.listen(1).unwrap();
    let line =
        format!("https://localhost:{port}/ --parallel 100000 --seconds 20ms --timeout 100ms");
    assert!(number(&Folder::new().result(1, &line), "fetches.due") < 10_000.0);
}

#[test]
fn a_reset_request_is_a_failure_and_a_retry_can_be_a_threshold() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Plain);
    let load = "--keep-alive --parallel 1 --fetches 100";
    let result = server.load(1, &format!("/resets {load}"));
    assert_fields!(result, "errors.no_response": 10, "fetches.retried": 0);

    let server = Server::start(&folder, Mode::Tickets);
    let line = format!("{server}/closes-unannounced --keep-alive --parallel 1 --fetches 4");
    assert!(warns_of(&folder.result(0, &line), "requests_retried"));
    for (limit, status) in [("2", 1), ("3", 0), ("50%", 1)] {
        folder.result(status, &format!("{line} --fail-if retried>{limit}"));
    }
}

#[test]
fn an_interim_response_does_not_stop_the_clock() {
    let server = Server::alone(Mode::Tickets);
    let result = server.load(0, "/hints --fetches 1");
    assert!(number(&result, "first_response_ms.min") >= STALL.as_millis() as f64);
}

#[test]
fn http2_has_the_same_clock_and_the_same_failures() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let serve = async move {
        listener.set_nonblocking(true).unwrap();
        let listener = tokio::net::TcpListener::from_std(listener).unwrap();
        let mut script = [
            None,
            Some(Reason::REFUSED_STREAM),
            None,
            Some(Reason::INTERNAL_ERROR),
        ]
        .into_iter();
        while let Ok((stream, _)) = listener.accept().await {
            let mut connection = h2::server::handshake(stream).await.unwrap();
            while let Some(Ok((_, mut answer))) = connection.accept().await {
                let head = |status: u16| http::Response::builder().status(status).body(()).unwrap();
                if let Some(reason) = script.next().flatten() {
                    answer.send_reset(reason);
                    continue;
                }
                answer.send_informational(head(103)).unwrap();
                tokio::spawn(async move {
                    tokio::time::sleep(STALL).await;
                    answer.send_response(head(200), true).map(drop)
                });
            }
        }
    };
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    std::thread::spawn(move || runtime.enable_all().build().unwrap().block_on(serve));
    let result = Folder::new().result(
        1,
        &format!("{url} --http 2 --keep-alive --parallel 1 --fetches 3"),
    );
    assert_fields!(result, "fetches.ok": 2, "fetches.retried": 1, "errors.no_response": 1);
    assert!(number(&result, "first_response_ms.min") >= STALL.as_millis() as f64);
}

#[test]
fn server_cpu_that_cannot_be_right_is_not_measured() {
    let folder = Folder::new();
    let [server, metrics] = [Mode::Plain; 2].map(|mode| Server::start(&folder, mode));
    let idle = test_kit::Process::spawn(Command::new("sleep").arg("120")).unwrap();
    let name = format!("/proc/{}/stat", idle.id());
    let is_asleep = || {
        std::fs::read_to_string(&name)
            .unwrap()
            .contains("(sleep) S")
    };
    test_kit::eventually("sleep", is_asleep);
    for (source, why) in [
        (format!("--server-pid {}", idle.id()), "idle"),
        (format!("--server-metrics {metrics}/flat-metrics"), "idle"),
        (
            format!("--server-metrics {metrics}/restarting-metrics"),
            "restarted",
        ),
    ] {
        let line = format!("{server}/ --fetches 5 {source} --fail-if server_cpu>1h");
        let result = folder.result(1, &line);
        assert!(
            result["server_cpu_us_per_fetch"].is_null() && result["server_cpu_seconds"].is_null()
        );
        assert!(
            result["server_cpu_unmeasured"] == why && warns_of(&result, "server_cpu_unmeasured")
        );
    }
}

#[test]
fn shards_share_the_servers_clock_only_while_they_run_together() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Plain);
    let shard = |index| server.load(0, &format!("/ --fetches 10 --shard {index}/2"));
    let mut parts = [shard(0), shard(1)];
    for (second_start, expected) in [(0.1, Some(100_000.0)), (11.0, Some(200_000.0)), (5.0, None)] {
        for (part, (name, start)) in parts.iter_mut().zip([("a", 0.0), ("b", second_start)]) {
            (part["started_at"], part["seconds"]) = (start.into(), 10.into());
            part["server_cpu_seconds"] = 1.into();
            folder.write(name, part.to_string());
        }
        let whole = folder.printed(0, "merge a b");
        assert_eq!(whole["server_cpu_us_per_fetch"].as_f64(), expected);
        assert_eq!(
            warns_of(&whole, "server_cpu_unmeasured"),
            expected.is_none()
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_busy_machine_is_reported_in_a_run_against_a_url() {
    let server = Server::alone(Mode::Plain);
    // The neighbour and loadgen inherit this one core.
    tool_support::pin_to_cores(&tool_support::allowed_cores()[..1]).unwrap();
    let _neighbour =
        test_kit::Process::spawn(Command::new("sh").args(["-c", "while :; do :; done"])).unwrap();
    let result = server.load(0, "/ --rate 10 --seconds 600ms");
    assert!(warns_of(&result, "machine_busy"));
}
