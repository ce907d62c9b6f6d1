//! The access log, metrics, and stopping.

use std::fs;
use std::io;
use std::net::TcpStream;
use std::time::Duration;

use http_body_util::BodyExt;
use https_server::child::Child;
use rustix::process::{Pid, Signal, kill_process};

use crate::client::Connection;
use crate::harness::{Folder, PROGRAM, assert_has, eventually, words};
use crate::protocol::{ask, block_on, connect_http2};

const PINNED: &str = "--suite TLS_AES_128_GCM_SHA256 --group x25519";

#[test]
fn the_combined_log_escapes_clients_text_and_follows_rotation() {
    let folder = Folder::new();
    let mut server = folder.serve(&format!("{PINNED} --access-log access.log"));
    server.get_with("/hello.txt?q", &["User-Agent: a\" \"é", "Referer: r"]);
    eventually("a line", || folder.read("access.log").ends_with('\n'));
    let line = folder.read("access.log");
    assert!(line.starts_with("127.0.0.1 - - ["), "{line}");
    assert_has(
        &line,
        " +0000] \"GET /hello.txt?q HTTP/1.1\" 200 6 \"r\" \"a\\x22 \\x22\\xC3\\xA9\" \
         TLSv1.3 TLS_AES_128_GCM_SHA256 x25519 full connection=",
    );

    assert!(
        line.ends_with(" connection_requests=1 key_type=secp256r1\n"),
        "{line}"
    );

    fs::rename(folder.path("access.log"), folder.path("old.log")).unwrap();
    server.signal(Signal::HUP);
    eventually("a new file", || folder.path("access.log").exists());
    Connection::plain(server.plain)
        .ask("HEAD", "/none", &[])
        .head();
    server.signal(Signal::TERM);
    assert!(server.process.wait_for_exit().unwrap().success());
    assert_has(
        &folder.read("access.log"),
        "/none HTTP/1.1\" 404 0 \"-\" \"-\" - - - - connection=",
    );
    assert_eq!(folder.read("old.log"), line);
}

#[test]
fn the_json_log_has_the_handshake() {
    let folder = Folder::new();
    let server = folder.serve(&format!(
        "{PINNED} --access-log access.log --log-format json"
    ));
    for count in 1..=2 {
        server.client.fetch(server.https).unwrap();
        eventually("a line", || {
            folder.read("access.log").matches('\n').count() == count
        });
    }
    let mut serials = std::collections::HashSet::new();
    for (line, kind) in folder.read("access.log").lines().zip(["full", "resumed"]) {
        let mut fields: serde_json::Map<_, _> = serde_json::from_str(line).unwrap();
        let time = fields.remove("time").unwrap();
        assert!(time.as_str().unwrap().ends_with('Z'));
        assert!(fields.remove("duration_ms").unwrap().is_number());
        assert!(serials.insert(fields.remove("connection").unwrap().as_u64().unwrap()));
        let expected = serde_json::json!({
            "schema": 1, "client": "127.0.0.1", "host": null, "method": "GET",
            "target": "/hello.txt", "protocol": "HTTP/1.0", "status": 200, "bytes": 6,
            "referer": null, "user_agent": null, "tls": "1.3",
            "suite": "TLS_AES_128_GCM_SHA256", "group": "x25519", "handshake": kind,
            "key_type": (kind == "full").then_some("secp256r1"), "connection_requests": 1,
        });
        assert_eq!(serde_json::Value::Object(fields), expected);
    }
}

#[test]
fn a_log_that_cannot_be_written_is_counted_and_stops_nothing() {
    let server = Folder::new().serve("--access-log /dev/full");
    server.get("/hello.txt");
    server.await_metric("log_lines_dropped_total", 1);
    assert_eq!(server.get("/hello.txt").status, 200);
}

#[test]
fn metrics_count_what_happened() {
    let folder = Folder::new();
    let server = folder.serve("");
    for _ in 0..3 {
        server.client.fetch(server.https).unwrap();
    }
    let astray = folder.client().host("other.test");
    assert!(astray.connect(server.https).is_err());
    server.await_metric("handshakes_total{kind=\"failed\"}", 1);
    let certificate = &pki::load_certificates(folder.path("localhost.pem")).unwrap()[0];
    let expiry = certificate
        .not_after()
        .duration_since(std::time::UNIX_EPOCH)
        .unwrap()
        .as_secs_f64();
    assert!(server.metric("handshake_duration_seconds_sum{kind=\"full\"}") > 0.0);
    for (series, value) in [
        ("handshakes_total{kind=\"full\"}", 1.0),
        ("handshakes_total{kind=\"resumed\"}", 2.0),
        (
            r#"negotiated_total{version="1.3",group="x25519",key_type="secp256r1",kind="full"}"#,
            1.0,
        ),
        (
            r#"negotiated_total{version="1.3",group="x25519",key_type="none",kind="resumed"}"#,
            2.0,
        ),
        (r#"handshake_duration_seconds_count{kind="resumed"}"#, 2.0),
        (
            r#"handshake_duration_seconds_bucket{kind="full",le="+Inf"}"#,
            1.0,
        ),
        ("response_duration_seconds_count", 3.0),
        (
            r#"certificate_expiry_seconds{file="localhost.pem",name="localhost",key_type="secp256r1"}"#,
            expiry,
        ),
        ("responses_total{class=\"2xx\"}", 3.0),
        ("body_bytes_total", 18.0),
        ("connections_total", 4.0),
    ] {
        assert_eq!(server.metric(series), value, "{series}");
    }
    server.await_open_connections(0);
    assert!(server.metric("process_cpu_seconds_total") > 0.0);
    assert_eq!(server.health().text(), "ok\n");
    assert_eq!(server.get("/metrics").status, 404);
}

#[test]
fn stopping_lets_responses_finish_and_closes_the_rest() {
    const LEN: u64 = 20 << 20;
    let mut server = Folder::new().serve("--bench-pages --drain-timeout 1h --write-timeout 1h");
    let (mut idle, mut busy) = (server.connect(), server.connect());
    idle.get("/hello.txt", &[]);
    busy.ask("GET", "/bytes/20m", &[]).head();
    block_on(async {
        let mut sender = connect_http2(&server).await;
        let stream = ask(&mut sender, "GET", "/bytes/1m").await;
        server.signal(Signal::TERM);
        assert_eq!(idle.rest().unwrap(), b"");
        eventually("the port closes", || {
            TcpStream::connect(server.https).is_err()
        });
        assert_eq!(server.health().status, 503);
        assert_eq!(stream.collect().await.unwrap().to_bytes().len(), 1 << 20);
    });
    assert_eq!(io::copy(&mut busy.stream, &mut io::sink()).unwrap(), LEN);
    assert!(server.process.wait_for_exit().unwrap().success());
}

#[test]
fn stopping_has_a_time_limit_and_a_second_signal_cuts_it_short() {
    let folder = Folder::new();
    for (limit, status) in [("200ms", 0), ("1h", 1)] {
        let mut server = folder.serve(&format!(
            "--bench-pages --write-timeout 1h --drain-timeout {limit}"
        ));
        let mut stalled = server.connect();
        stalled.ask("GET", "/bytes/1g", &[]).head();
        server.signal(Signal::TERM);
        if status == 1 {
            server.signal(Signal::INT);
        }
        assert_eq!(server.process.wait_for_exit().unwrap().code(), Some(status));
    }
}

#[test]
fn a_child_serves_reports_errors_and_ends_with_its_handle() {
    let folder = Folder::new();
    let flags = words("--root www --cert localhost.pem");
    let child = Child::spawn_command(folder.command(""), flags).unwrap();
    folder.client().fetch(child.addr()).unwrap();
    let pid = child.pid();
    drop(child);
    assert!(tool_support::process_cpu_time(pid).is_err());

    let failure = Child::spawn_program(PROGRAM, ["--key-type", "rsa1024"]).unwrap_err();
    assert_has(&failure.to_string(), "--legacy");
}

#[test]
fn a_child_tells_its_cpu_time_and_keeps_no_key_log() {
    let folder = Folder::new();
    let mut command = folder.command("");
    command.env("SSLKEYLOGFILE", "keys.log");
    let child = Child::spawn_command(command, words("--root www --cert localhost.pem")).unwrap();
    let before = child.cpu_time().unwrap();
    for _ in 0..20 {
        folder.client().fetch(child.addr()).unwrap();
    }
    let after = child.cpu_time().unwrap();
    assert!(after - before > Duration::from_micros(20 * 20));
    assert!(
        after <= tool_support::process_cpu_time(child.pid()).unwrap() + Duration::from_millis(20)
    );
    assert!(!folder.path("keys.log").exists());

    kill_process(Pid::from_raw(child.pid() as i32).unwrap(), Signal::KILL).unwrap();
    eventually("the question fails", || child.cpu_time().is_err());
}

#[test]
fn a_child_ends_when_its_pipe_closes() {
    let flags = "--hidden-https-server --listen 0 --cert localhost.pem";
    Folder::new().expect(0, flags).prints("127.0.0.1:");
}
