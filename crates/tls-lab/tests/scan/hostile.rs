//! Lists of hosts, servers that misbehave, and text that must stay text.

use std::io::{self, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;
use test_kit::assert_fields;
use tls_suites::catalogue::{KeyType, Version};

use crate::ours::{classic, identity};
use crate::{attempt, desk, findings, scan, serve};

pub(crate) fn silent() -> SocketAddr {
    serve(|mut socket| _ = io::copy(&mut socket, &mut io::sink()))
}

fn saying(bytes: &'static [u8]) -> SocketAddr {
    serve(move |mut socket| {
        _ = socket
            .write_all(bytes)
            .and_then(|()| io::copy(&mut socket, &mut io::sink()))
    })
}

pub(crate) fn sound(subject: &str) -> SocketAddr {
    classic(
        identity(KeyType::P256, subject),
        &["ECDHE-ECDSA-AES128-GCM-SHA256"],
        |_| {},
    )
}

#[test]
fn a_server_that_hangs_or_trickles_costs_one_connection() {
    let trickling = serve(|mut socket| {
        while socket.write_all(&[22, 3, 3, 0, 1, 2]).is_ok() {
            std::thread::sleep(Duration::from_millis(50));
        }
    });
    for address in [silent(), trickling] {
        let host = attempt(address, "--timeout 500ms");
        assert_fields!(host, "error_cause": "timeout", "connections": 1);
    }
}

#[test]
fn a_list_gives_a_row_for_each_host_and_a_summary() {
    // A port that is in use, but that nothing listens on.
    let client = TcpStream::connect(silent()).unwrap();
    let rows = [
        (format!("https://{}/", sound("CN=\\<script\\>x")), None),
        (saying(b"<b>\x1b[2J rubbish").to_string(), Some("tls")),
        (saying(&[21, 3, 3, 0, 2, 2, 40]).to_string(), Some("tls")),
        (
            saying(&[22, 3, 3, 0, 5, 2, 0, 0, 1, 3]).to_string(),
            Some("tls"),
        ),
        (serve(drop).to_string(), Some("reset")),
        (client.local_addr().unwrap().to_string(), Some("refused")),
        ("=cmd|<script>".into(), Some("invalid_hostname")),
    ];
    let list: String = (1..)
        .zip(&rows)
        .map(|(rank, row)| format!("{rank},{}\r\n", row.0))
        .collect();
    let desk = desk();
    desk.write("hosts.csv", format!("\u{feff}Rank,Host\r\n{list}"));
    desk.expect(1, "scan --hosts hosts.csv --timeout 60 --out .")
        .omits("\x1b");

    let read = |name| desk.read(name);
    let report = desk.json("results.json");
    for (index, (text, cause)) in rows.iter().enumerate() {
        let host = &report["hosts"][index];
        assert_eq!(
            (host["error_cause"].as_str(), &host["rank"]),
            (*cause, &json!(index + 1)),
            "{text}"
        );
    }
    assert!(read("summary.csv").contains("errors,tls,3,42.9\n"));
    assert!(read("summary.csv").contains("key_exchange,ECDHE,1,100.0\n"));
    assert!(read("summary.csv").contains("post_quantum,none,1,100.0\n"));
    assert!(read("results.csv").contains("\n7,'=cmd"));
    let page = read("report.html");
    assert!(page.contains("&lt;script") && !page.contains("<script") && !page.contains("<b>\\x1b"));
}

/// Passes connections to `server`, but closes those whose number `drops`, and in place of an alert.
fn behind_limiter(server: SocketAddr, drops: fn(usize) -> bool) -> SocketAddr {
    let count = Arc::new(AtomicUsize::new(0));
    serve(move |client| {
        if drops(count.fetch_add(1, Ordering::Relaxed)) {
            return;
        }
        let server = TcpStream::connect(server).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                _ = (
                    io::copy(&mut &client, &mut &server),
                    server.shutdown(Shutdown::Write),
                )
            });
            let mut first = [0];
            if server.peek(&mut first).is_ok() && first != [21] {
                _ = io::copy(&mut &server, &mut &client);
            }
            _ = client.shutdown(Shutdown::Both);
        });
    })
}

#[test]
fn a_close_is_a_refusal_only_while_an_earlier_hello_still_works() {
    let suites = ["ECDHE-ECDSA-AES128-GCM-SHA256", "ECDH-ECDSA-RC4-SHA"];
    let server = classic(identity(KeyType::P256, "CN=old"), &suites, |config| {
        config.versions = vec![Version::Tls10, Version::Tls12];
    });
    let direct = scan(server);
    assert!(findings(&direct).contains(&"weak_version"));
    let passing: [fn(usize) -> bool; 3] = [|_| false, |n| n < 7, |n| n == 9];
    for drops in passing {
        let host = &attempt(behind_limiter(server, drops), "--timeout 60");
        // A limiter may drop a control, which ends the scan. No drop may shorten a list.
        if drops(9) && host["error_cause"] == "blocked" {
            continue;
        }
        assert_eq!(
            (&host["by_version"], findings(host)),
            (&direct["by_version"], findings(&direct))
        );
    }
    let limiting: [fn(usize) -> bool; 4] =
        [|n| n > 5, |n| n % 2 == 0, |n| n % 3 == 2, |n| n % 8 > 3];
    for drops in limiting {
        let host = attempt(behind_limiter(server, drops), "--timeout 60");
        assert_eq!(host["error_cause"], "blocked");
    }
}

#[test]
fn findings_fail_the_run_only_when_named() {
    let address = sound("CN=classical");
    for (ids, status) in [
        ("weak_key,weak_dh", 0),
        ("weak_key,No-Post-Quantum", 1),
        ("any", 1),
        ("quantum", 2),
    ] {
        let ran = desk().expect(
            status,
            &format!("scan {address} --timeout 60 --fail-if {ids}"),
        );
        assert_eq!(ran.stderr.contains("no_post_quantum"), status != 0);
    }
}

#[test]
fn there_is_no_default_target() {
    for line in ["scan", "scan --hosts /dev/null", "scan 127.0.0.1:0"] {
        desk().expect(2, line);
    }
}
