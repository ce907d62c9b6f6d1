//! Early data over TCP, and compressed certificates.

use std::io::{BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr};

use rustls::{ClientConnection, StreamOwned};
use tls_suites::catalogue::KeyType;

use crate::client::{Client, Connection, tcp};
use crate::harness::{Folder, Running};

/// A client that has a session, and the first flight of its next connection, with `request` in it.
fn early_flight(server: &Running, request: &str) -> (ClientConnection, Vec<u8>) {
    let mut client = server.client.clone();
    client.config.enable_early_data = true;
    client.fetch(server.https).unwrap();
    let (mut session, mut flight) = (client.session(), Vec::new());
    if let Some(mut early) = session.early_data() {
        early.write_all(request.as_bytes()).unwrap();
    }
    while session.wants_write() {
        session.write_tls(&mut flight).unwrap();
    }
    (session, flight)
}

/// The answer to a flight, read before the client sends anything more.
fn status_before_finished(
    address: SocketAddr,
    mut session: ClientConnection,
    flight: &[u8],
) -> u16 {
    let mut socket = tcp(address);
    socket.write_all(flight).unwrap();
    loop {
        assert_ne!(session.read_tls(&mut socket).unwrap(), 0);
        if session
            .process_new_packets()
            .unwrap()
            .plaintext_bytes_to_read()
            > 0
        {
            break;
        }
    }
    let stream = BufReader::new(Box::new(StreamOwned::new(session, socket)) as _);
    Connection {
        stream,
        resumed: true,
        leaf: Vec::new(),
    }
    .reply()
    .status
}

#[test]
fn only_safe_methods_are_answered_early_and_only_once() {
    let folder = Folder::new();
    let servers = [(); 2].map(|()| folder.serve("--early-data --ticket-keys keys"));
    let server = &servers[0];
    for (method, status) in [("POST", 425), ("GET", 200)] {
        let (session, flight) = early_flight(
            server,
            &format!("{method} /hello.txt HTTP/1.1\r\nHost: a\r\n\r\n"),
        );
        assert_eq!(
            status_before_finished(server.https, session, &flight),
            status
        );
        for target in &servers {
            let answered = || {
                target.metric("responses_total{class=\"2xx\"}")
                    + target.metric("responses_total{class=\"4xx\"}")
            };
            let (before, mut replay) = (answered(), tcp(target.https));
            replay
                .write_all(&flight)
                .and_then(|()| replay.shutdown(Shutdown::Write))
                .unwrap();
            let _ = replay.read_to_end(&mut Vec::new());
            assert_eq!(answered(), before);
        }
    }
    assert_eq!(server.connect().ask("POST", "/", &[]).reply().status, 405);
}

#[test]
fn early_data_is_off_by_default() {
    let folder = Folder::new();
    assert!(early_flight(&folder.serve(""), "").0.early_data().is_none());
}

#[test]
fn a_chain_is_compressed_as_both_sides_allow() {
    let folder = Folder::new();
    let hosts = (0..200)
        .map(|n| format!("host-{n}.example.test"))
        .chain(["localhost".to_owned()]);
    let identity = folder
        .authority
        .issue(&pki::Profile::server(hosts), KeyType::P256)
        .unwrap();
    folder.write("localhost.pem", identity.to_pem().as_bytes());
    let is_compressed = |server: &Running, decompressor| {
        let mut client: Client = folder.client();
        client.config.cert_decompressors = vec![decompressor];
        let (received, _) = client
            .session()
            .complete_io(&mut tcp(server.https))
            .unwrap();
        received < identity.certificate().der().len()
    };
    for (flags, expected) in [
        ("", [true, true]),
        ("--cert-compression zlib", [false, true]),
        ("--cert-compression off", [false, false]),
    ] {
        let server = folder.serve(flags);
        let offers = [
            rustls::compress::BROTLI_DECOMPRESSOR,
            rustls::compress::ZLIB_DECOMPRESSOR,
        ];
        assert_eq!(
            offers.map(|offer| is_compressed(&server, offer)),
            expected,
            "{flags}"
        );
    }
}
