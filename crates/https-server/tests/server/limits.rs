//! Each stated limit, and life at the edge of the machine's own.

use std::fs::File;
use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, prlimit};

use crate::client::{Connection, tcp};
use crate::harness::{Folder, Running, assert_has, eventually};
use crate::protocol::{ask, block_on, connect_http2, until_closed};

#[test]
fn a_handshake_has_a_time_limit() {
    let server = Folder::new().serve("--handshake-timeout 300ms");
    let (silent, mut partial) = (tcp(server.https), tcp(server.https));
    partial.write_all(&[22, 3, 1, 1, 0, 1]).unwrap();
    for mut socket in [silent, partial] {
        assert_eq!(socket.read(&mut [0]).unwrap(), 0);
    }
    assert_eq!(server.metric("timeouts_total{limit=\"handshake\"}"), 2.0);
}

#[test]
fn a_trickle_of_header_bytes_does_not_extend_their_time() {
    let server = Folder::new().serve("--header-timeout 500ms --idle-timeout 1h");
    let mut connection = server.connect();
    connection.send("GET / HTTP/1.1\r\nX: ");
    eventually("the header time passes", || {
        let _ = connection.stream.get_mut().write_all(b"x");
        server.metric("timeouts_total{limit=\"header\"}") == 1.0
    });
    assert_eq!(connection.reply().status, 408);
}

#[test]
fn idle_connections_are_closed_cleanly() {
    let server = Folder::new().serve("--idle-timeout 300ms --header-timeout 1h");
    let mut connection = server.connect();
    assert_eq!(connection.get("/hello.txt", &[]).status, 200);
    assert_eq!(connection.rest().unwrap(), b"");
    block_on(async {
        let mut sender = connect_http2(&server).await;
        ask(&mut sender, "HEAD", "/").await;
        until_closed(&sender).await;
    });
    assert_eq!(server.metric("timeouts_total{limit=\"idle\"}"), 2.0);
}

#[test]
fn a_reader_that_stalls_is_dropped_in_either_version() {
    let server = Folder::new().serve("--bench-pages --write-timeout 500ms --idle-timeout 1h");
    let mut stalled = server.connect();
    stalled.ask("GET", "/bytes/1g", &[]);
    server.await_metric("timeouts_total{limit=\"write\"}", 1);
    assert!(stalled.rest().is_err());
    block_on(async {
        // This one reads its socket, but opens no window.
        let mut sender = connect_http2(&server).await;
        let _unread = ask(&mut sender, "GET", "/bytes/100k").await;
        until_closed(&sender).await;
    });
    assert_eq!(server.metric("timeouts_total{limit=\"write\"}"), 2.0);
}

#[test]
fn headers_have_a_size_limit() {
    let server = Folder::new().serve("--max-header-size 2k");
    let status = |len| {
        server
            .get_with("/hello.txt", &[&format!("X: {}", "x".repeat(len))])
            .status
    };
    assert_eq!([1900, 2100, 200_000].map(status), [200, 431, 431]);
}

#[test]
fn http_2_announces_its_limits() {
    let folder = Folder::new();
    let server = folder.serve("--max-streams 7 --max-header-size 2k");
    let client = folder.client().http2();
    let mut connection = client.connect(server.https).unwrap();
    connection.send("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0");
    let mut frame_header = [0; 9];
    connection.stream.read_exact(&mut frame_header).unwrap();
    let mut settings = vec![0; usize::from(frame_header[2])];
    connection.stream.read_exact(&mut settings).unwrap();
    for expected in [[0, 3, 0, 0, 0, 7], [0, 6, 0, 0, 8, 0]] {
        assert!(
            settings.chunks(6).any(|setting| setting == expected),
            "{settings:?}"
        );
    }
}

#[test]
fn connections_past_the_limit_are_refused_at_once() {
    let server = Folder::new().serve("--max-connections 2 --header-timeout 1h");
    let (first, _second) = (server.connect(), server.connect());
    assert!(server.client.connect(server.https).is_err());
    assert_eq!(server.metric("connections_refused_total"), 1.0);
    drop(first);
    eventually("a place is free", || {
        server.client.fetch(server.https).is_ok()
    });
}

/// Opens more connections than the server has descriptors, then lets it work through them.
fn outnumber_descriptors(server: &Running) {
    let mut crowd: Vec<_> = (0..120).map(|_| Connection::plain(server.plain)).collect();
    eventually("the warning", || {
        server.stderr().contains("new connections have to wait")
    });
    let cpu = || tool_support::process_cpu_time(server.process.id()).unwrap();
    let (began, cpu_before) = (Instant::now(), cpu());
    std::thread::sleep(Duration::from_secs(1));
    assert!(cpu() - cpu_before < began.elapsed() / 4, "a busy loop");
    // With no descriptor at all, files have to wait for the first clients to leave.
    crowd.drain(..40);
    for connection in &mut crowd {
        connection.send("GET /bytes/1k HTTP/1.0\r\n\r\n");
    }
    for mut connection in crowd {
        assert_eq!(connection.reply().status, 200);
    }
    assert_eq!(server.get("/hello.txt").status, 200);
}

#[test]
fn near_the_descriptor_limit_clients_wait_and_files_still_open() {
    let folder = Folder::new();
    let server = folder.serve_limited(80, "--bench-pages --header-timeout 1h");
    outnumber_descriptors(&server);

    let mut early = server.connect();
    let pauses = server.metric("accept_pauses_total") as u32;
    let _crowd: Vec<_> = (0..120).map(|_| tcp(server.plain)).collect();
    server.await_metric("accept_pauses_total", pauses + 1);
    folder.write("www/new", "new");
    assert_eq!(early.get("/new", &[]).text(), "new");
}

#[test]
fn with_no_descriptor_left_it_neither_spins_nor_dies() {
    let server = Folder::new().serve("--bench-pages --header-timeout 1h");
    let limit = Rlimit {
        current: Some(64),
        maximum: Some(64),
    };
    prlimit(Some(server.pid()), Resource::Nofile, limit).unwrap();
    outnumber_descriptors(&server);
    assert_has(&server.stderr(), "Too many open files");
}

#[test]
fn a_large_file_streams_to_a_slow_reader_in_bounded_memory() {
    const LEN: u64 = 96 << 20;
    let folder = Folder::new();
    folder.sparse("www/large", LEN);
    let server = folder.serve("--idle-timeout 100ms");
    let mut connection = server.connect();
    connection.ask("GET", "/large", &[]).head();
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(server.get("/hello.txt").status, 200);
    // The copy fails unless close_notify ends it.
    assert_eq!(
        io::copy(&mut connection.stream, &mut io::sink()).unwrap(),
        LEN
    );
    server.assert_memory_below(50);
}

#[test]
fn a_file_that_shrinks_breaks_the_connection() {
    let folder = Folder::new();
    folder.sparse("www/large", 1 << 30);
    let server = folder.serve("");
    let mut connection = server.connect();
    connection.ask("GET", "/large", &[]).head();
    File::create(folder.path("www/large")).unwrap();
    assert_eq!(
        connection.rest().unwrap_err().kind(),
        io::ErrorKind::UnexpectedEof
    );
}

#[test]
fn the_cache_keeps_to_its_size() {
    let folder = Folder::new();
    let server = folder.serve("--cache-size 4m");
    let mut connection = Connection::plain(server.plain);
    for number in 0..200 {
        folder.sparse(&format!("www/{number}"), 400_000);
        assert_eq!(
            connection.get(&format!("/{number}"), &[]).body.len(),
            400_000
        );
    }
    server.assert_memory_below(50);
}
