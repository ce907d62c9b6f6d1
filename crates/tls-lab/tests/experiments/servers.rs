//! `compare --server`.

use std::fs;

use test_kit::{Peer, Process, eventually};

use crate::compare::compare;
use crate::{cell, desk};

#[test]
#[ignore = "needs both builds of nginx, haproxy and caddy"]
fn other_servers_are_measured_in_one_run() {
    let desk = desk();
    let [nginx, caddy] = [Peer::NginxCurrent, Peer::Caddy].map(|peer| peer.path().unwrap());
    let servers = format!(
        "nginx={},haproxy,caddy={},builtin",
        nginx.display(),
        caddy.display()
    );
    let args = format!("--server {servers} --key-type p256");
    let ran = compare(&desk, 0, &format!("{args} --group x25519,X25519MLKEM768"));
    ran.prints("Moving from nginx to Caddy")
        .prints("Not supported: HAProxy, X25519MLKEM768");
    let results = desk.json("out/results.json");
    for (server, library) in [
        ("nginx", "OpenSSL 3"),
        ("haproxy", "OpenSSL 3"),
        ("caddy", "Go"),
        ("builtin", "rustls"),
    ] {
        let choice = format!("{server} + secp256r1 key + x25519 + TLS 1.3");
        let samples = &cell(&results, &format!("{choice}/100%/128k"))["samples"];
        assert!(
            samples["server_cpu_us"][1].as_f64().unwrap() > 1.0
                && samples["resumed_share"][1] == 1.0
        );
        let facts = ["version", "tls_library", "configuration"]
            .map(|fact| results["servers"][&choice][fact].as_str().unwrap());
        assert!(
            facts[0].contains('.') && facts[1].starts_with(library) && facts[2].contains("site"),
            "{facts:?}"
        );
    }

    let ran = compare(&desk, 0, &format!("{args} --http 3"));
    ran.prints("Not supported: nginx")
        .prints("so Caddy is the baseline");

    // Debian's nginx too, and what the first run left out.
    let args = args.replace("--server ", "--server nginx,");
    let ran = compare(
        &desk,
        0,
        &format!("{args} --tls 1.2 --http 2 --client-cert on"),
    );
    ran.omits("Not supported");
}

/// A server that starts a helper, notes both their ids and its environment, and never listens.
const STUCK: &str = r#"{% set program = "sh" %}{% set arguments = ["server.conf"] %}
sleep 600 &
echo "${SSLKEYLOGFILE:-none} $$ $!" > ../../../started.tmp; mv ../../../started.tmp ../../../started
wait"#;

#[test]
#[cfg(target_os = "linux")]
fn no_child_has_the_key_log_or_outlives_a_killed_run() {
    let desk = desk();
    desk.write("stuck.j2", STUCK);
    let mut command = desk.command("compare --server stuck.j2 --key-type p256 --out out");
    let lab = Process::logged(command.env("SSLKEYLOGFILE", "keys.log")).unwrap();
    eventually("the server starts", || desk.path("started").exists());
    drop(lab);
    let started = desk.read("started");
    let mut words = started.split_whitespace();
    assert_eq!(words.next(), Some("none"));
    for pid in words {
        // A zombie has no command line.
        let has_ended = || {
            fs::read(format!("/proc/{pid}/cmdline"))
                .unwrap_or_default()
                .is_empty()
        };
        eventually("the server ends", has_ended);
    }
}

#[test]
fn a_server_that_can_do_nothing_is_a_failure() {
    let desk = desk();
    let template =
        r#"{% set program = "sh" %}{% set arguments = ["-c", "echo no such directive; exit 1"] %}"#;
    desk.write("broken.j2", template);
    let ran = compare(&desk, 1, "--server broken.j2 --key-type p256");
    ran.says("it did not start: no such directive");
}
