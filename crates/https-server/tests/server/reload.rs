//! New settings for a running server, and a new server for a stopping one.

use std::os::unix::fs::symlink;
use std::{fs, io};

use https_server::{CertificateFiles, ErrorKind, Server, Settings};
use rustix::process::Signal;
use tls_suites::catalogue::KeyType;

use crate::client::get_plain;
use crate::harness::{Folder, Running, assert_has, eventually};

const BASE: &str = "cert = 'localhost.pem'\nbench-pages = true\n";

/// Returns once the outcome is counted.
fn reload_with(folder: &Folder, server: &Running, more: &str, result: &str) {
    let series = format!("reloads_total{{result=\"{result}\"}}");
    let before = server.metric(&series) as u32;
    folder.write("server.toml", format!("{BASE}{more}\n"));
    server.signal(Signal::HUP);
    server.await_metric(&series, before + 1);
}

#[test]
fn an_edit_applies_with_no_lost_connection_or_session() {
    let folder = Folder::new();
    folder.write("server.toml", format!("{BASE}root = 'www'"));
    let server = folder.start("--config server.toml --idle-timeout 1h --write-timeout 1h");
    let (mut idle, mut busy) = (server.connect(), server.connect());
    assert_eq!(idle.get("/hello.txt", &[]).text(), "hello\n");
    busy.ask("GET", "/bytes/5m", &["Connection: close"]).head();

    folder.write("next/hello.txt", "next");
    folder.issue("b.pem", "b.test", KeyType::P256);
    let sites = "access-log = 'log'\nheader = 'A: 1'\n[[site]]\nhosts = 'localhost'\nroot = 'next'\n\
                 [[site]]\nhosts = 'b.test'\nroot = 'www'\ncert = 'b.pem'";
    reload_with(&folder, &server, sites, "ok");
    let reply = idle.get("/hello.txt", &[]);
    assert_eq!((&*reply.text(), reply.header("a")), ("next", "1"));
    assert_eq!(
        io::copy(&mut busy.stream, &mut io::sink()).unwrap(),
        5 << 20
    );
    assert!(server.connect().resumed);
    let mut added = folder
        .client()
        .host("b.test")
        .connect(server.https)
        .unwrap();
    assert_eq!(added.get_from("b.test", "/hello.txt").text(), "hello\n");
    eventually("a line in the new log", || {
        folder.read("log").contains("/hello.txt")
    });
}

#[test]
fn a_bad_edit_changes_nothing_and_names_its_line() {
    let folder = Folder::new();
    folder.write("server.toml", format!("{BASE}root = 'www'"));
    let server = folder.start("--config server.toml");
    for (edit, cause) in [
        ("header = 'A: 1'\nrot = 'www'", "line 4: unknown key `rot`"),
        (
            "header = 'A: 1'\nroot = 'gone'",
            "line 4: cannot serve gone",
        ),
        (
            "header = 'A: 1'\nroot = 'www'\nclient-ca = 'gone.pem'",
            "line 5: ",
        ),
        ("header = 'A: 1'\nroot = 'www'\ntls = '1.0'", "--legacy"),
    ] {
        reload_with(&folder, &server, edit, "failed");
        assert_has(&server.stderr(), cause);
        let reply = server.get("/hello.txt");
        assert_eq!((reply.status, reply.header("a")), (200, ""));
    }
    reload_with(
        &folder,
        &server,
        "root = 'www'\ncache-size = '1m'\nheader = 'A: 1'",
        "failed",
    );
    assert_has(
        &server.stderr(),
        "line 4: `cache-size` has changed, which takes a restart",
    );
    assert_eq!(server.get("/hello.txt").header("a"), "1");
}

#[test]
fn a_new_client_ca_also_stops_the_connections_that_are_open() {
    let folder = Folder::new();
    folder.write("server.toml", format!("{BASE}root = 'www'"));
    let server = folder.start("--config server.toml --idle-timeout 1h");
    let mut anonymous = server.connect();
    assert_eq!(anonymous.get("/hello.txt", &[]).status, 200);
    reload_with(&folder, &server, "root = 'www'\nclient-ca = 'ca.pem'", "ok");
    assert_eq!(anonymous.get("/hello.txt", &[]).status, 421);
}

#[test]
fn a_swapped_root_shows_even_if_its_file_has_the_same_size_and_times() {
    let folder = Folder::new();
    let changed = |name| {
        use std::os::unix::fs::MetadataExt;
        fs::metadata(folder.path(name))
            .map(|m| (m.ctime(), m.ctime_nsec()))
            .unwrap()
    };
    // Kernels with fine-grained times never give a tie, and then the tags differ anyway.
    for _ in 0..20 {
        folder.write("blue/page", "blue");
        folder.write("pink/page", "pink");
        if changed("blue/page") == changed("pink/page") {
            break;
        }
    }
    symlink("blue", folder.path("current")).unwrap();
    let server = folder.serve("--root current");
    let mut connection = server.connect();
    let tag = format!(
        "If-None-Match: {}",
        connection.get("/page", &[]).header("etag")
    );
    fs::remove_file(folder.path("current")).unwrap();
    symlink("pink", folder.path("current")).unwrap();
    eventually("the new page", || {
        connection.get("/page", &[&tag]).text() == "pink"
    });
}

#[test]
fn a_new_server_takes_the_ports_of_one_that_drains() {
    let folder = Folder::new();
    let old = folder.serve("--bench-pages --drain-timeout 1h --write-timeout 1h");
    let flags = format!("--cert localhost.pem --metrics {}", old.metrics);
    folder.refuses(&format!("{flags} --listen 0"), "in use");
    let health = || old.health().status;
    assert_eq!(health(), 200);

    let mut download = old.connect();
    download.ask("GET", "/bytes/5m", &[]).head();
    old.signal(Signal::TERM);
    eventually("the port closes", || {
        std::net::TcpStream::connect(old.https).is_err()
    });
    assert_eq!(health(), 503);
    let mut new = folder.spawn(&format!("{flags} --listen {}", old.https));
    new.wait_for_line("metrics on").unwrap();
    assert_eq!([(); 8].map(|()| health()), [200; 8]);
    assert_eq!(
        io::copy(&mut download.stream, &mut io::sink()).unwrap(),
        5 << 20
    );
}

/// One worker on a free port, with the folder's certificate and a plain port.
pub(crate) fn typed_settings(folder: &Folder) -> Settings {
    let mut settings = Settings::default();
    settings.listen = vec!["127.0.0.1:0".parse().unwrap()];
    settings.listen_plain = settings.listen.clone();
    settings.operation.workers = Some(1);
    let cert = folder.path("localhost.pem");
    settings.credentials.certificates = vec![CertificateFiles { cert, key: None }];
    settings
}

#[test]
fn a_program_sets_up_and_changes_a_server_without_flags() {
    let folder = Folder::new();
    let mut settings = typed_settings(&folder);
    settings
        .add_site(["localhost".parse().unwrap()])
        .content
        .root = Some(folder.path("www"));
    let server = Server::start(&settings).unwrap();
    let mut connection = folder.client().connect(server.addr()).unwrap();
    assert_eq!(connection.get("/hello.txt", &[]).text(), "hello\n");
    drop(connection);

    let mut bad = settings.clone();
    bad.sites[0].content.root = Some(folder.path("gone"));
    let error = server.apply(&bad).unwrap_err();
    assert_eq!(
        (error.kind(), error.setting(), error.site()),
        (ErrorKind::File, Some("root"), Some(0))
    );
    bad.limits.max_streams = 0;
    assert_eq!(Server::start(&bad).unwrap_err().kind(), ErrorKind::Settings);

    settings.sites[0]
        .content
        .redirect
        .push("/a /b".parse().unwrap());
    settings.listen = vec![server.addr()];
    let left = server.apply(&settings).unwrap();
    assert!(
        matches!(&left[..], [one] if one.kind() == ErrorKind::Restart && one.setting() == Some("listen"))
    );
    assert_eq!(
        get_plain(server.plain_addr().unwrap(), "/a").header("location"),
        "/b"
    );
    assert_eq!(
        Server::start(&settings).unwrap_err().kind(),
        ErrorKind::Listen(io::ErrorKind::AddrInUse)
    );
}

#[test]
fn the_first_releases_configuration_and_logs_carry_on() {
    let folder = Folder::new();
    folder.write("etc/server.toml", include_str!("../stored/server.toml"));
    for (format, old) in [
        ("combined", include_str!("../stored/combined.log")),
        ("json", include_str!("../stored/json.log")),
    ] {
        let log = format!("etc/{format}.log");
        folder.write(&log, old);
        let server = folder.start(&format!(
            "--config etc/server.toml --log-format {format} --access-log {log}"
        ));
        let reply = server.get("/");
        assert_eq!(
            (&*reply.text(), reply.header("cache-control")),
            ("hello\n", "no-cache")
        );
        eventually("a new line", || folder.read(&log).len() > old.len());
        let (old_line, text) = (old.lines().next().unwrap(), folder.read(&log));
        let new_line = text.strip_prefix(old).unwrap();
        // What reads the old lines finds each field in the new ones.
        if let Ok(fields) = serde_json::from_str::<serde_json::Map<_, _>>(old_line) {
            fields
                .keys()
                .for_each(|name| assert_has(new_line, &format!("\"{name}\":")));
        } else {
            assert_eq!(
                new_line.split(' ').position(|word| word == "full"),
                old_line.split(' ').position(|word| word == "full")
            );
        }
    }
}
