//! Lists of hosts, servers that misbehave, and text that must stay text.

use std::fs;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tls_suites::catalogue::KeyType;

use crate::ours::{classic, identity};
use crate::{run, serve};

fn silent() -> SocketAddr {
    serve(|mut socket| _ = io::copy(&mut socket, &mut io::sink()))
}

fn saying(bytes: &'static [u8]) -> SocketAddr {
    serve(move |mut socket| {
        _ = socket
            .write_all(bytes)
            .and_then(|()| io::copy(&mut socket, &mut io::sink()))
    })
}

fn sound(subject: &str) -> SocketAddr {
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
        let output = run(&[&address.to_string(), "--timeout", "500ms", "--json", "-"]);
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        let host = &report["hosts"][0];
        assert_eq!(
            (&host["error_cause"], &host["connections"]),
            (&json!("timeout"), &json!(1))
        );
        assert_eq!(output.status.code(), Some(1));
    }
}

#[test]
fn a_list_gives_a_row_for_each_host_and_a_summary() {
    // A port that is in use, but that nothing listens on.
    let client = std::net::TcpStream::connect(silent()).unwrap();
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
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    fs::write(path("hosts.csv"), format!("\u{feff}Rank,Host\r\n{list}")).unwrap();
    let output = run(&[
        "--hosts",
        &path("hosts.csv"),
        "--timeout",
        "60",
        "--out",
        &path(""),
    ]);
    assert_eq!(output.status.code(), Some(1));
    assert!(!output.stdout.contains(&0x1b));

    let read = |name| fs::read_to_string(path(name)).unwrap();
    let report: Value = serde_json::from_str(&read("results.json")).unwrap();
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
    assert!(read("results.csv").contains("\n7,'=cmd"));
    let page = read("report.html");
    assert!(page.contains("&lt;script") && !page.contains("<script") && !page.contains("<b>\\x1b"));
}

#[test]
fn results_are_saved_before_the_scan_ends() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("results.json");
    let mut scan = Command::new(env!("CARGO_BIN_EXE_tls-lab"))
        .args([
            "scan",
            &silent().to_string(),
            &sound("CN=quick").to_string(),
            "--timeout",
            "120",
            "--json",
        ])
        .arg(&path)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let deadline = Instant::now() + Duration::from_secs(100);
    while !path.exists() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(20));
    }
    scan.kill().unwrap();
    scan.wait().unwrap();
    let report: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    assert_eq!(
        (&report["complete"], &report["hosts"][0]["versions"]),
        (&json!(false), &json!(["1.2"]))
    );
}

#[test]
fn there_is_no_default_target() {
    for args in [&[][..], &["--hosts", "/dev/null"], &["127.0.0.1:0"]] {
        assert_eq!(run(args).status.code(), Some(2));
    }
}
