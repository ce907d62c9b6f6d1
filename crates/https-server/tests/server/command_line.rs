//! Starting with no set-up, the configuration file, and refusals.

use std::net::TcpListener;

use tls_endpoint::Choice;
use tls_suites::catalogue::{Engine, KeyType};

use crate::client::Client;
use crate::harness::{Folder, assert_has};

#[test]
fn with_no_set_up_it_welcomes_and_never_serves_the_current_folder() {
    let mut server = Folder::new().start("");
    server.client = Client::trusting(&server.development_ca());
    for handshake in [">full<", ">resumed<"] {
        let page = server.get("/").text();
        for fact in [
            "TLS 1.3",
            "TLS_AES_256_GCM_SHA384",
            "x25519",
            "HTTP/1.1",
            handshake,
        ] {
            assert_has(&page, fact);
        }
    }
    assert_eq!(server.get("/bytes/30k").body.len(), 30_720);
    assert_eq!(server.get("/localhost.pem").status, 404);
    assert_eq!(server.stderr(), "");
}

#[test]
fn bad_settings_name_their_cause() {
    let folder = Folder::new();
    folder.issue("other.pem", "other.test", KeyType::P256);
    folder.issue("weak.pem", "localhost", KeyType::Rsa(1024));
    let pem = folder.read("localhost.pem");
    folder.write("chain.pem", &pem[pem.find("-----BEGIN CERT").unwrap()..]);
    for (flags, cause) in [
        ("--cert missing.pem", "missing.pem"),
        ("--cert chain.pem --key other.pem", "match"),
        ("--key other.pem", "--key needs --cert"),
        ("--cert weak.pem", "--legacy"),
        ("--root missing", "cannot serve missing"),
        ("--root ca.pem", "takes a folder"),
        ("--root www --not-found ../ca.pem", "under --root"),
        ("--root www --spa", "index.html"),
        ("--listen nonsense:port", "expected a port"),
        ("--compress", "needs --root"),
        ("--root www --redirect /a~b", "starts with /"),
        ("--early-data --resumption off", "needs resumption"),
        ("--workers 0", "--workers"),
        ("--pin 999", "--pin may name"),
        ("--idle-timeout 0", "above zero"),
        ("--header Content-Length:1", "sets content-length itself"),
        ("--access-log missing/log", "missing/log"),
        ("--suite TLS_AES_128_GCM_SHA257", "TLS_AES_128_GCM_SHA256"),
        ("--suite AES128-SHA", "no forward secrecy"),
        ("--tls 1.0", "--legacy"),
        ("--key-type secp160r1", "--legacy"),
        ("--group sect163k1", "--legacy"),
        ("--dh-bits 1024", "--legacy"),
        ("--dh-bits 999", "1024, 2048"),
        ("--tls 1.3 --engine classic", "--engine classic"),
        (
            "--tls 1.2 --suite TLS_AES_128_GCM_SHA256",
            "needs --tls 1.3",
        ),
        ("--tls 1.2 --group X25519MLKEM768", "cannot run"),
        (
            "--suite ECDHE-RSA-AES128-GCM-SHA256 --key-type p256",
            "rsa2048",
        ),
    ] {
        folder.refuses(&format!("--check {flags}"), cause);
    }
}

#[test]
fn metrics_leave_loopback_with_a_warning() {
    let flags = "--check --cert localhost.pem --metrics 0.0.0.0:9000";
    Folder::new()
        .expect(0, flags)
        .says("anyone who can reach 0.0.0.0:9000");
}

#[test]
fn a_port_in_use_is_refused_even_if_another_of_these_servers_has_it() {
    let folder = Folder::new();
    let (other, twin) = (TcpListener::bind("127.0.0.1:0").unwrap(), folder.serve(""));
    for address in [other.local_addr().unwrap(), twin.https] {
        folder.refuses(&format!("--listen {address} --workers 2"), "in use");
    }
}

#[test]
fn the_file_sets_flags_relative_to_itself_and_the_command_line_wins() {
    let folder = Folder::new();
    folder.write(
        "etc/server.toml",
        "\u{feff}version = 1\r\nroot = '../www'\r\ncert = ['../localhost.pem']\r\n\r\n\
         Bench_Pages = true\r\nmax-bytes = 10\r\nheader = ['A: file']\r\ntls = [1.2, '1.3']\r\n",
    );
    let server = folder.start("--config etc/server.toml --header B:flag");
    let reply = server.get("/hello.txt");
    assert_eq!(
        (reply.status, reply.header("a"), reply.header("b")),
        (200, "", "flag")
    );
    assert_eq!(
        ["/bytes/10", "/bytes/11"].map(|t| server.get(t).status),
        [200, 400]
    );
}

#[test]
fn errors_in_the_file_have_their_line() {
    let folder = Folder::new();
    for (line, cause) in [
        ("rot = 'www'", "unknown key `rot`; did you mean `root`?"),
        ("[server]", "unknown key `server`"),
        ("workers = 'many'", "invalid value 'many'"),
        ("workers = {}", "`workers`: expected a string or a number"),
        (
            "workers = [1, 2]",
            "the argument '--workers <N>' cannot be used multiple",
        ),
        ("legacy = 'yes'", "`legacy` is true or false"),
        ("version = 2", "this program reads version 1"),
        ("Listing = true", "`listing` is set twice"),
        ("root = www", ""),
    ] {
        folder.write(
            "server.toml",
            format!("# settings\nlisting = false\n{line}\n"),
        );
        folder.refuses(
            "--config server.toml --check",
            &format!("server.toml, line 3: {cause}"),
        );
    }
}

#[test]
fn check_accepts_good_settings_and_creates_nothing() {
    let folder = Folder::new();
    let flags = "--check --root www --cert localhost.pem --access-log log --ticket-keys keys";
    folder.expect(0, flags);
    assert!(
        ["log", "keys", "data"]
            .iter()
            .all(|name| !folder.path(name).exists())
    );
}

#[test]
fn suite_version_and_key_pick_the_engine() {
    fn parse<T: std::str::FromStr<Err: std::fmt::Debug>>(list: &str) -> Vec<T> {
        list.split_whitespace()
            .map(|name| name.parse().unwrap())
            .collect()
    }
    let (rustls, classic) = (Engine::Rustls, Engine::Classic);
    for (versions, suites, keys, engines) in [
        ("", "", "p256", &[rustls][..]),
        ("", "", "secp160r1", &[rustls]),
        ("", "", "dsa1024", &[classic]),
        ("", "DHE-RSA-AES128-GCM-SHA256", "rsa2048", &[rustls]),
        (
            "",
            "TLS_ECDH_ECDSA_WITH_RC4_128_SHA",
            "secp160r1",
            &[classic],
        ),
        ("1.0 1.2", "", "p256", &[classic]),
        ("1.0 1.3", "", "p256", &[rustls, classic]),
        (
            "",
            "TLS_AES_128_GCM_SHA256 AES128-SHA",
            "rsa2048",
            &[rustls, classic],
        ),
    ] {
        let choice = Choice {
            versions: parse(versions),
            suites: parse(suites),
            key_types: parse(keys),
            legacy: true,
            ..Choice::default()
        };
        let chosen: Vec<_> = choice.offers().unwrap().iter().map(|o| o.engine).collect();
        assert_eq!(chosen, engines, "{choice:?}");
    }
}
