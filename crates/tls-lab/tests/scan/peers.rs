//! nginx, HAProxy and OpenSSL, with sslscan as a second opinion. Each test has a network of its own.

use std::ffi::OsStr;

use serde_json::{Value, json};

use test_kit::{Desk, Nginx, Peer, Process, assert_fields, assert_has, in_own_network};
use tls_scan::Suite;

use crate::{attempt, desk, findings, scan, sorted};

const ADDRESS: &str = "127.0.0.1:4433";
pub(crate) const P256: &str = "ec -pkeyopt group:P-256";

/// A folder with `0.pem` and so on: for each of `keys`, a key and its self-signed certificate.
pub(crate) fn folder_with(keys: &[&str]) -> Desk {
    let folder = desk()
        .with_variable("RANDFILE", "seed")
        .with_variable("XDG_CONFIG_HOME", "config");
    for (index, key) in keys.iter().enumerate() {
        let line = format!("req -x509 -noenc -subj /CN=localhost -keyout - -newkey {key}");
        let pem = folder.ask(Peer::OpenSsl36.path().unwrap(), &line);
        folder.write(format!("{index}.pem"), pem);
    }
    folder
}

fn start(program: impl AsRef<OsStr>, line: &str, folder: &Desk) -> Process {
    let mut server = Process::logged(&mut folder.command_for(program, line)).unwrap();
    server.wait_for_port(ADDRESS.parse().unwrap()).unwrap();
    server
}

pub(crate) fn scan_openssl(keys: &[&str], options: &str) -> Value {
    let folder = folder_with(keys);
    let line = format!("s_server -www -accept {ADDRESS} -cert 0.pem {options}");
    let _server = start(Peer::OpenSsl36.path().unwrap(), &line, &folder);
    scan(ADDRESS)
}

pub(crate) fn key_types(host: &Value) -> Vec<&str> {
    let certificates = host["certificates"].as_array().unwrap().iter();
    let mut keys = Vec::from_iter(certificates.map(|facts| facts["key_type"].as_str().unwrap()));
    keys.sort_unstable();
    keys
}

/// A suite's number, as sslscan writes it.
fn number(name: &str) -> String {
    format!(
        "{:04X}",
        serde_json::from_value::<Suite>(name.into()).unwrap().id()
    )
}

/// Compares suites by version, and groups, with what sslscan lists.
fn check_against_sslscan(host: &Value) {
    let options = "--xml=- --no-heartbleed --no-renegotiation --no-fallback";
    let xml = desk().ask(
        "sslscan",
        &format!("{options} {}", host["host"].as_str().unwrap()),
    );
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
        let mut versions = host["by_version"].as_array().unwrap().iter();
        let found = versions.find(|found| found["version"] == version);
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
    in_own_network!();
    let folder = folder_with(&["rsa:2048"]);
    let directives = "ssl_certificate 0.pem; ssl_certificate_key 0.pem;
        ssl_protocols TLSv1.2 TLSv1.3; ssl_ecdh_curve X25519:secp384r1;
        ssl_ciphers ECDHE-RSA-AES256-GCM-SHA384:ECDHE-RSA-AES128-GCM-SHA256;
        ssl_prefer_server_ciphers on; ssl_session_cache shared:scan:1m; ssl_session_tickets off;";
    let nginx = Nginx::start("nginx", &folder.path(""), "ssl", directives).unwrap();
    let host = scan(nginx.address);
    assert_eq!(host["versions"], json!(["1.2", "1.3"]));
    let order = [
        "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
        "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
    ];
    assert_fields!(host,
        "by_version.0": {"version": "1.2", "suites": order, "preference": "server"},
    );
    assert_eq!(sorted(&host["groups"]), ["secp384r1", "x25519"]);
    assert_fields!(host, "resumption": {"id": true, "ticket": false, "tls13": true});
    assert_eq!(
        (&host["reuses_ephemeral_keys"], findings(&host)),
        (&json!(false), vec!["no_post_quantum"])
    );
    check_against_sslscan(&host);
}

fn old_openssl(options: &str, folder: &Desk) -> Process {
    let line = format!("s_server -www -cert 0.pem {options}");
    start(Peer::OpenSsl102.path().unwrap(), &line, folder)
}

#[test]
#[ignore = "needs OpenSSL 1.0.2, sslscan and network namespaces"]
fn old_openssl_shows_suites_that_we_cannot_run() {
    in_own_network!();
    let folder = folder_with(&["rsa:2048"]);
    let ciphers = "DHE-RSA-CAMELLIA128-SHA:ECDHE-RSA-AES128-SHA:SEED-SHA";
    let _server = old_openssl(
        &format!("-cipher {ciphers} -named_curve secp384r1"),
        &folder,
    );
    let host = scan(ADDRESS);
    assert_eq!(host["versions"], json!(["SSLv3", "1.0", "1.1", "1.2"]));
    assert_eq!(sorted(&host["suites"]).len(), 3);
    assert_fields!(host,
        "by_version.3.preference": "client",
        "resumption": {"id": true, "ticket": true, "tls13": null},
    );
    assert!(findings(&host).contains(&"weak_version"));
    check_against_sslscan(&host);
}

#[test]
#[ignore = "needs OpenSSL 1.0.2 and network namespaces"]
fn sslv2_is_found() {
    in_own_network!();
    let folder = folder_with(&["rsa:2048"]);
    let _server = old_openssl("-ssl2", &folder);
    let host = scan(ADDRESS);
    assert_eq!(host["versions"], json!(["SSLv2"]));
    assert!(sorted(&host["suites"]).contains(&"SSL_CK_RC4_128_WITH_MD5"));
    assert_eq!(host["certificates"][0]["key_type"], "rsa2048");
}

#[test]
#[ignore = "needs OpenSSL 3.6 and network namespaces"]
fn rsa_key_transport_is_a_finding_even_with_aes_gcm_and_last_in_order() {
    in_own_network!();
    let options = "-serverpref -cipher ECDHE-RSA-AES128-GCM-SHA256:AES128-GCM-SHA256";
    let host = scan_openssl(&["rsa:2048"], options);
    assert_eq!(findings(&host), ["static_key_exchange"]);
    assert_has(
        host["findings"][0]["remedy"].as_str().unwrap(),
        "only the ECDHE",
    );
    assert_eq!(host["findings"][0]["compare_builtin"], Value::Null);
}

#[test]
#[ignore = "needs OpenSSL 3.6 and network namespaces"]
fn post_quantum_key_exchange_is_offered_preferred_or_costs_a_retry() {
    in_own_network!();
    for (groups, key_exchange, retries, finding) in [
        ("X25519", "none", false, Some("no_post_quantum")),
        (
            "X25519/X25519MLKEM768",
            "offered",
            false,
            Some("post_quantum_not_preferred"),
        ),
        (
            "SecP256r1MLKEM768/X25519",
            "retry",
            true,
            Some("post_quantum_not_preferred"),
        ),
        ("X25519MLKEM768:X25519", "preferred", false, None),
        ("X25519MLKEM768/X25519", "preferred", true, None),
    ] {
        let host = scan_openssl(&[P256], &format!("-tls1_3 -groups {groups}"));
        let expected = json!({"key_exchange": key_exchange, "retries_classical_share": retries, "certificate": false});
        assert_eq!(host["post_quantum"], expected, "{groups}");
        assert_eq!(findings(&host), finding.as_slice());
    }
}

#[test]
#[ignore = "needs HAProxy, OpenSSL 3.6 and network namespaces"]
fn haproxy_shows_the_suites_of_both_its_certificates() {
    in_own_network!();
    let folder = folder_with(&[P256, "rsa:2048"]);
    let ciphers = "ECDHE-ECDSA-AES128-GCM-SHA256:ECDHE-RSA-AES128-GCM-SHA256:AES128-SHA";
    let config = format!(
        "global\n nbthread 1\n maxconn 64\nfrontend a\n timeout client 60s\n bind {ADDRESS} ssl crt 0.pem crt 1.pem ciphers {ciphers}\n"
    );
    folder.write("haproxy.cfg", config);
    let _server = start("haproxy", "-db -f haproxy.cfg", &folder);
    let host = &attempt(ADDRESS, "--sni localhost --timeout 60");
    assert_eq!(sorted(&host["by_version"][0]["suites"]).len(), 3);
    assert_eq!(key_types(host), ["rsa2048", "secp256r1"]);
    assert_eq!(
        findings(host),
        ["static_key_exchange", "cbc_suite", "no_post_quantum"]
    );
}

#[test]
#[ignore = "needs Caddy, OpenSSL 3.6 and network namespaces"]
fn http3_is_found_by_its_handshake() {
    in_own_network!();
    let folder = folder_with(&[P256]);
    let scan_caddy = |protocols| {
        let config = format!(
            "{{\nadmin off\nauto_https off\nservers {{\nprotocols {protocols}\n}}\n}}\nhttps://:4433 {{\ntls 0.pem 0.pem\n}}\n"
        );
        folder.write("Caddyfile", config);
        let _server = start(Peer::Caddy.path().unwrap(), "run", &folder);
        attempt(ADDRESS, "--sni localhost --timeout 60")["http3"].take()
    };
    assert_eq!([scan_caddy("h1 h2 h3"), scan_caddy("h1 h2")], [true, false]);
    let _silent = std::net::UdpSocket::bind(ADDRESS).unwrap();
    assert_eq!(scan_caddy("h1 h2"), Value::Null);
}
