//! What goes wrong is counted by cause, and what cannot start says why.

use test_kit::{Ran, assert_fields, assert_has};

use crate::scripted::{Mode, Server};
use crate::support::{Folder, PROGRAM, counts, held_port, number, warns_of};

#[test]
fn a_cut_or_failed_response_is_never_a_fetch() {
    let server = Server::alone(Mode::Tickets);
    for engine in ["rustls", "classic"] {
        for (path, cause) in [
            ("/cut", "cut_response"),
            ("/unframed-cut", "cut_response"),
            ("/silence", "no_response"),
            ("/garbage", "bad_response"),
            ("/missing", "http_status"),
        ] {
            let result = server.load(1, &format!("{path} --fetches 3 --engine {engine}"));
            let figures = [
                "fetches.ok",
                "body_bytes",
                "fetches.failed",
                &format!("errors.{cause}"),
            ];
            assert_eq!(counts(&result, figures), [0, 0, 3, 3], "{engine} {path}");
            assert_eq!(result["valid"], false);
        }
        let result = server.load(0, &format!("/unframed --fetches 3 --engine {engine}"));
        assert_eq!(result["body_bytes"], 15);
    }
}

#[test]
fn a_timeout_stays_in_the_percentiles() {
    let server = Server::alone(Mode::Plain);
    let result = server.load(1, "/hang --fetches 2 --timeout 100ms");
    assert_fields!(result, "errors.timeout": 2, "first_response_ms.count": 2);
    assert!(number(&result, "first_response_ms.min") >= 100.0);
}

#[test]
fn a_timed_run_gives_up_on_a_port_that_refuses() {
    let (_held, port) = held_port("127.0.0.1:0");
    let result = Folder::new().result(1, &format!("https://localhost:{port}/ --seconds 1h"));
    assert!(number(&result, "errors.refused") >= 100.0 && warns_of(&result, "nothing_fetched"));
}

#[test]
fn descriptors_are_raised_first_and_reported_when_they_run_out() {
    let folder = Folder::new();
    let limited = |flag: &str| {
        let server = Server::start(&folder, Mode::Plain);
        let script = format!(
            "ulimit {flag} 32; exec \"$0\" {server}/stall --parallel 60 --fetches 60 --threads 1 --json -"
        );
        Ran::of(folder.command_for("sh", "-c").args([&script, PROGRAM]))
    };
    limited("-Sn").expect(0);
    let result = limited("-n").expect(1).says("ulimit").json();
    assert!(result["valid"] == false && warns_of(&result, "descriptors_exhausted"));
}

#[test]
fn bad_input_names_its_cause_before_any_connection() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Tickets);
    folder.issue_client();
    folder.write("other.pem", folder.server_identity().to_pem());
    for (flags, words) in [
        ("--reuse 1.5", "from 0 to 1"),
        ("--reuse -1", "from 0 to 1"),
        ("--parallel 0", "--parallel"),
        ("--parallel 999999", "100000"),
        ("--rate nan", "--rate"),
        ("--rate 1 --parallel 1", "cannot be used with"),
        ("--fetches 0", "--fetches"),
        ("--seconds 0", "--seconds"),
        ("--size 1k", "{size}"),
        ("--cacert none.pem", "none.pem"),
        ("--cert client.pem --key other.pem", "match"),
        ("--json none/out.json", "none/out.json"),
        ("--group p265", "P-256"),
        ("--tls 1.0", "--legacy"),
        ("--suite RC4-SHA", "--legacy"),
        ("--key-type rsa1024", "--legacy"),
        ("--signature-scheme rsa_pkcs1_sha1", "--legacy"),
        ("--tls 1.3 --engine classic", "classic"),
        ("--server-pid 4000000000", "no process"),
        ("--cores 99999", "--cores"),
        ("--fail-if p99>50", "50ms"),
        ("--shard 3/2", "no shard"),
        ("-H Connection:close", "--keep-alive"),
    ] {
        let ran = folder.expect(2, &format!("{server}/a {flags}"));
        assert_has(&ran.stderr.to_lowercase(), &words.to_lowercase());
    }
    assert_eq!(server.seen().connections, 0);
}

#[test]
fn a_closed_stdout_loses_nothing() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Plain);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = folder.command(&format!("{server}/ --fetches 2 --json out.json"));
    Ran::of(command.stdout(writer)).expect(0);
    assert!(folder.read("out.json").contains("\"ok\": 2"));
}
