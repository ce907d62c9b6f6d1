use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::{Desk, LAB};

/// Ends the program even if the test fails.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn post(address: &str, host: &str, media_type: &str, body: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    let request = format!(
        "POST /round HTTP/1.1\r\nHost: {host}\r\nUser-Agent: <b>Firefox/1\r\n\
         Content-Type: {media_type}\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(request.as_bytes()).unwrap();
    let mut status_line = [0; 12];
    // After the last round the program may end before it answers.
    let _ = stream.read_exact(&mut status_line);
    String::from_utf8_lossy(&status_line[9..]).into()
}

#[test]
fn posted_rounds_are_bounded_and_become_a_report_without_addresses() {
    let desk = Desk::new();
    let args = "browser --key-type p256 --group x25519 --visits 1 --out out";
    let mut command = desk.command(LAB, args);
    let mut lab = Running(
        command
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let stderr = BufReader::new(lab.0.stderr.take().unwrap());
    let mut lines = stderr.lines().map(Result::unwrap);
    let greeting = lines.find(|line| line.starts_with("open ")).unwrap();
    let address = greeting.split('/').nth(2).expect(&greeting);
    let round = |cold: bool, tls_ms: f64| {
        let sample =
            json!({"configuration": 1, "tls_ms": tls_ms, "tcp_tls_ms": 9, "hello_retry": false});
        json!({"cold": cold, "last": !cold, "samples": [sample], "failed": []}).to_string()
    };
    const JSON: &str = "application/json";
    for (host, media_type, body, status) in [
        (address, JSON, round(true, 7.0), "204"),
        (address, JSON, round(true, -1.0), "400"),
        (address, JSON, round(true, 1.0) + &" ".repeat(17_000), "413"),
        (address, "text/plain", round(true, 1.0), "415"),
        ("other.test", JSON, round(true, 1.0), "421"),
    ] {
        assert_eq!(post(address, host, media_type, &body), status);
    }
    post(address, address, JSON, &round(false, 2.0));
    assert!(lab.0.wait().unwrap().success());

    let results: Value = serde_json::from_str(&desk.read("out/results.json")).unwrap();
    let timings = &results["browsers"][0]["configurations"][1];
    assert_eq!(timings["cold"]["tls_ms"], json!([7.0]));
    assert_eq!(timings["warm"]["tls_ms"], json!([2.0]));
    for name in ["out/report.html", "out/results.json", "out/results.csv"] {
        let text = desk.read(name);
        assert!(
            text.contains("Firefox") && !text.contains("<b>Firefox"),
            "{name}"
        );
        assert!(!text.contains("127.0.0.1"), "{name}");
    }
}

#[test]
fn what_cannot_work_is_refused_before_the_run() {
    let desk = Desk::new();
    for (args, words) in [
        ("--headless --chromium no-such-browser", "install Chromium"),
        ("--key-type rsa1024", "too weak"),
        ("--tls 1.2 --group X25519MLKEM768", "add TLS 1.3"),
        ("--key-type p256 --host example.test", "--cert"),
    ] {
        desk.refused(&format!("browser {args}"), 2, words);
    }
    desk.refused(
        "browser --headless --key-type p256 --chromium false",
        1,
        "ended early",
    );
}

#[test]
#[ignore = "needs chromium and the NSS tools"]
fn chromium_verifies_and_times_every_configuration() {
    let desk = Desk::new();
    let json = desk.lab("browser --headless --visits 1 --rounds 2 --out out --json -");
    let results: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(results["chains_verified"], true);
    let all = results["browsers"][0]["configurations"].as_array().unwrap();
    assert_eq!(all.len(), 14);
    for timings in all {
        assert_eq!(timings["failed"], 0, "{timings}");
        assert_eq!(
            timings["warm"]["tls_ms"].as_array().unwrap().len(),
            2,
            "{timings}"
        );
        let has_no_key_share = timings["version"] == "1.3" && timings["group"] == "secp384r1";
        assert!(
            !has_no_key_share || timings["hello_retries"] != 0,
            "{timings}"
        );
    }
    assert!(
        all.iter()
            .any(|timings| timings["cold"]["tls_ms"][0].is_f64())
    );
    let report = desk.read("out/report.html");
    for title in ["TCP + TLS set-up, warm", "TCP + TLS set-up, cold"] {
        assert!(report.contains(title), "{title}");
    }
}
