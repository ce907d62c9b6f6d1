//! nginx and OpenSSL 1.0.2, with sslscan as a second opinion.

use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::{Value, json};
use tempfile::TempDir;
use tls_suites::catalogue::KeyType;

use crate::ours::identity;
use crate::{findings, scan, sorted};

/// Any port is free in a network of the test's own.
const ADDRESS: &str = "127.0.0.1:4433";

/// Runs this test again in a network with loopback alone, and says whether we are in it.
fn is_in_own_network() -> bool {
    const INSIDE: &str = "SCAN_TEST_IN_NAMESPACE";
    if env::var_os(INSIDE).is_some() {
        assert!(
            Command::new("ip")
                .args(["link", "set", "lo", "up"])
                .status()
                .unwrap()
                .success()
        );
        return true;
    }
    let output = Command::new("unshare")
        .arg("-rn")
        .arg(env::current_exe().unwrap())
        .args([
            "--exact",
            thread::current().name().unwrap(),
            "--include-ignored",
        ])
        .env(INSIDE, "1")
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&output.stdout);
    assert!(
        log.contains("ok. 1 passed"),
        "{log}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    false
}

struct Server(Child, SocketAddr);

impl Server {
    fn start(command: &mut Command, folder: &TempDir) -> Self {
        let pem = identity(KeyType::Rsa(2048), "CN=localhost").to_pem();
        fs::write(folder.path().join("server.pem"), pem).unwrap();
        let child = command
            .current_dir(folder)
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let server = Self(child, ADDRESS.parse().unwrap());
        let deadline = Instant::now() + Duration::from_secs(60);
        while TcpStream::connect(server.1).is_err() {
            assert!(Instant::now() < deadline, "the server did not start");
            thread::sleep(Duration::from_millis(10));
        }
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// A suite's number, as sslscan writes it.
fn number(name: &str) -> String {
    let mut registry = include_str!("../../../tls-scan/src/suites.txt").lines();
    registry.find(|line| &line[5..] == name).unwrap()[..4].to_uppercase()
}

/// Compares suites by version, and groups, with what sslscan lists.
fn check_against_sslscan(host: &Value) {
    let options = [
        "--xml=-",
        "--no-heartbleed",
        "--no-renegotiation",
        "--no-fallback",
    ];
    let output = Command::new("sslscan")
        .args(options)
        .arg(ADDRESS)
        .output()
        .unwrap();
    let xml = String::from_utf8_lossy(&output.stdout);
    let values = |tag: &str, version: &str, attribute: &str| {
        let lines = xml
            .lines()
            .filter(|line| line.contains(tag) && line.contains(version));
        let mut values: Vec<_> = lines
            .filter_map(|line| line.split_once(attribute)?.1.split(['"', ' ']).next())
            .collect();
        values.sort_unstable();
        values.dedup();
        values
    };
    for version in ["1.0", "1.1", "1.2", "1.3"] {
        let found = host["by_version"]
            .as_array()
            .unwrap()
            .iter()
            .find(|found| found["version"] == version);
        let ours = found
            .map(|found| sorted(&found["suites"]))
            .unwrap_or_default();
        let mut ours: Vec<_> = ours.into_iter().map(number).collect();
        ours.sort_unstable();
        assert_eq!(
            ours,
            values("<cipher ", &format!("TLSv{version}"), " id=\"0x"),
            "{xml}"
        );
    }
    assert_eq!(
        sorted(&host["groups"]),
        values("<group ", "", " name=\""),
        "{xml}"
    );
}

#[test]
#[ignore = "needs nginx, sslscan and network namespaces"]
fn nginx_is_seen_as_configured() {
    if !is_in_own_network() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path .;"));
    let config = format!(
        "daemon off; master_process off; user root; pid nginx.pid; error_log error.log; events {{}}
         http {{ access_log off; {} server {{
             listen {ADDRESS} ssl; ssl_certificate server.pem; ssl_certificate_key server.pem;
             ssl_protocols TLSv1.2 TLSv1.3; ssl_ecdh_curve X25519:secp384r1;
             ssl_ciphers ECDHE-RSA-AES256-GCM-SHA384:ECDHE-RSA-AES128-GCM-SHA256;
             ssl_prefer_server_ciphers on; ssl_session_cache shared:scan:1m; ssl_session_tickets off;
         }} }}",
        temporary.join(" ")
    );
    fs::write(folder.path().join("nginx.conf"), config).unwrap();
    let mut nginx = Command::new("nginx");
    let server = Server::start(
        nginx
            .args(["-e", "error.log", "-c", "nginx.conf", "-p"])
            .arg(folder.path()),
        &folder,
    );

    let host = scan(server.1);
    assert_eq!(host["versions"], json!(["1.2", "1.3"]));
    let order = [
        "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
        "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
    ];
    assert_eq!(
        host["by_version"][0],
        json!({"version": "1.2", "suites": order, "preference": "server"})
    );
    assert_eq!(sorted(&host["groups"]), ["secp384r1", "x25519"]);
    assert_eq!(
        host["resumption"],
        json!({"id": true, "ticket": false, "tls13": true})
    );
    assert_eq!(
        (&host["reuses_ephemeral_keys"], &host["findings"]),
        (&json!(false), &json!([]))
    );
    check_against_sslscan(&host);
}

fn old_openssl(options: &str, folder: &TempDir) -> Server {
    let program =
        env::var_os("OPENSSL_1_0_2").expect("set OPENSSL_1_0_2 as `cargo xtask peers` says");
    let mut command = Command::new(program);
    command
        .args(["s_server", "-www", "-cert", "server.pem"])
        .args(options.split(' '));
    Server::start(
        command.env("RANDFILE", "seed").stderr(Stdio::null()),
        folder,
    )
}

#[test]
#[ignore = "needs OpenSSL 1.0.2, sslscan and network namespaces"]
fn old_openssl_shows_suites_that_we_cannot_run() {
    if !is_in_own_network() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let ciphers = "DHE-RSA-CAMELLIA128-SHA:ECDHE-RSA-AES128-SHA:SEED-SHA";
    let server = old_openssl(
        &format!("-cipher {ciphers} -named_curve secp384r1"),
        &folder,
    );
    let host = scan(server.1);
    assert_eq!(host["versions"], json!(["SSLv3", "1.0", "1.1", "1.2"]));
    assert_eq!(sorted(&host["suites"]).len(), 3);
    assert_eq!(host["by_version"][3]["preference"], "client");
    assert_eq!(
        host["resumption"],
        json!({"id": true, "ticket": true, "tls13": null})
    );
    assert!(findings(&host).contains(&"weak_version"));
    check_against_sslscan(&host);
}

#[test]
#[ignore = "needs OpenSSL 1.0.2 and network namespaces"]
fn sslv2_is_found() {
    if !is_in_own_network() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let server = old_openssl("-ssl2", &folder);
    let host = scan(server.1);
    assert_eq!(host["versions"], json!(["SSLv2"]));
    assert!(sorted(&host["suites"]).contains(&"SSL_CK_RC4_128_WITH_MD5"));
    assert_eq!(host["certificates"][0]["key_type"], "rsa2048");
}
