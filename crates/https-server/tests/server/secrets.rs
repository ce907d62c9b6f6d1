//! The server's own secrets are never served, and its logs destroy nothing.

use std::fs;
use std::os::unix::fs::symlink;

use test_kit::Ran;
use tls_suites::catalogue::KeyType;

use crate::client::get_plain;
use crate::harness::{Folder, Running, words};

#[track_caller]
fn assert_hidden(server: &Running, targets: &str) {
    for target in words(targets) {
        let reply = server.get_with(&target, &["Accept-Encoding: gzip"]);
        assert_eq!(reply.status, 404, "{target}");
    }
}

/// `certs/` as `tls-lab cert new` leaves it.
fn certs(folder: &Folder) {
    let identity = folder.issue("pair.pem", "localhost", KeyType::P256);
    fs::remove_file(folder.path("pair.pem")).unwrap();
    let pem = identity.to_pem();
    folder.write("certs/cert.pem", identity.certificate().to_pem());
    folder.write(
        "certs/key.pem",
        &pem[..pem.find("-----BEGIN CERT").unwrap()],
    );
    folder.write("certs/ca.pem", folder.read("ca.pem"));
    folder.write("certs/ca-key.pem", "the CA's key");
    folder.write("certs/intermediate-key.pem", "the intermediate's key");
}

#[test]
fn no_name_link_or_copy_leads_to_a_secret() {
    let folder = Folder::new();
    certs(&folder);
    folder.write("password", "open sesame\n");
    let mut command = folder.command(
        "--root . --listing --cert certs/cert.pem --key certs/key.pem --cert localhost.pem \
         --ticket-keys ticket.keys --key-password-file password --access-log access.log",
    );
    let server = folder.launch(command.env("SSLKEYLOGFILE", "keys.log"));
    let path = |name| folder.path(name);
    symlink("certs/key.pem", path("soft")).unwrap();
    symlink("certs", path("linked")).unwrap();
    fs::hard_link(path("certs/ca-key.pem"), path("hard")).unwrap();
    fs::copy(path("ticket.keys"), path("copy")).unwrap();
    for disguise in ["www/index.html", "www/hello.txt.gz"] {
        fs::hard_link(path("certs/key.pem"), path(disguise)).unwrap();
    }
    assert_hidden(
        &server,
        "/certs/key.pem /certs/ca-key.pem /certs/intermediate-key.pem /localhost.pem /ticket.keys \
         /password /keys.log /access.log /soft /linked/key.pem /hard /copy /www/index.html",
    );
    assert!(!server.get("/www/").text().contains("PRIVATE"));
    let reply = server.get_with("/www/hello.txt", &["Accept-Encoding: gzip"]);
    assert_eq!(reply.text(), "hello\n");
    let listing = server.get("/certs/").text();
    assert!(
        listing.contains("cert.pem") && !listing.contains("key"),
        "{listing}"
    );
    assert_eq!(
        ["/certs/cert.pem", "/certs/ca.pem"].map(|t| server.get(t).status),
        [200; 2]
    );
}

#[test]
fn the_keys_beside_a_client_ca_are_hidden() {
    let folder = Folder::new();
    certs(&folder);
    folder.write("certs/staff.pem", folder.read("ca.pem"));
    folder.write("certs/staff-key.pem", "its key");
    let server = folder.serve("--root certs --client-ca certs/staff.pem --client-auth optional");
    assert_hidden(&server, "/staff-key.pem /ca-key.pem /key.pem");
    assert_eq!(server.get("/staff.pem").status, 200);
}

#[test]
fn a_rotated_key_is_hidden_at_once_and_the_old_one_stays_hidden() {
    let folder = Folder::new();
    let server = folder.start("--root . --cert localhost.pem");
    for round in 0..3 {
        folder.issue("next.pem", "localhost", KeyType::P256);
        let [next, current] = ["next.pem", "localhost.pem"].map(|name| folder.path(name));
        fs::hard_link(&next, folder.path(format!("link-{round}"))).unwrap();
        fs::rename(&current, folder.path(format!("old-{round}"))).unwrap();
        fs::rename(next, current).unwrap();
        assert_hidden(
            &server,
            &format!("/link-{round} /old-{round} /localhost.pem"),
        );
    }
    server.await_metric("reloads_total{result=\"ok\"}", 1);
    // A new file may get the number of a deleted key's inode.
    for name in ["old-0", "old-1", "link-0"] {
        fs::remove_file(folder.path(name)).unwrap();
    }
    for name in ["a", "b", "c"] {
        folder.write(name, "public");
        assert_eq!(server.get(&format!("/{name}")).text(), "public");
    }
    assert_hidden(&server, "/link-1 /old-2");
}

#[test]
fn the_development_ca_under_the_root_keeps_its_keys() {
    let folder = Folder::new();
    drop(folder.start("--key-type ed25519"));
    let server = folder.start("--root data/tls-lab/development-ca/v1");
    let status = |target| get_plain(server.plain, target).status;
    assert_eq!(status("/ed25519/ca.pem"), 200);
    for secret in [
        "/ed25519/ca-key.pem",
        "/ed25519/localhost-ed25519.pem",
        "/secp256r1/ca-key.pem",
    ] {
        assert!(
            folder
                .path(format!("data/tls-lab/development-ca/v1{secret}"))
                .exists()
        );
        assert_eq!(status(secret), 404);
    }
}

#[test]
fn a_log_is_appended_only_to_a_log() {
    let folder = Folder::new();
    folder.write("server.toml", "cert = 'localhost.pem'\n");
    let key = folder.read("localhost.pem");
    for (flags, cause) in [
        (
            "--cert localhost.pem --access-log localhost.pem",
            "an input",
        ),
        ("--access-log localhost.pem", "private key"),
        ("--config server.toml --access-log server.toml", "an input"),
        ("--ticket-keys new --access-log new", "an input"),
        ("--access-log www/hello.txt", "--force"),
    ] {
        folder.refuses(&format!("--listen 0 {flags}"), cause);
    }
    let mut check = folder.command("--check");
    Ran::of(check.env("SSLKEYLOGFILE", "www/hello.txt")).says("SSLKEYLOGFILE: www/hello.txt");
    assert_eq!(
        (folder.read("localhost.pem"), &*folder.read("www/hello.txt")),
        (key, "hello\n")
    );
    folder.expect(0, "--check --access-log www/hello.txt --force");
}
