//! One client cannot take the server from the others. Linux has all of 127/8 on loopback.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::{Arc, Barrier, Mutex, mpsc};

use bytes::Bytes;
use https_server::Server;
use socket2::{Domain, Socket, Type};
use tls_suites::catalogue::KeyType;

use crate::client::{Connection, tcp};
use crate::harness::{Folder, PATIENCE, Running, pattern};
use crate::protocol::{ask, block_on, connect_http2};
use crate::reload::typed_settings;

const MEGABYTE: u64 = 1 << 20;

/// A connection from 127.0.0.`host`, whose kernel takes little that nobody reads.
fn from(host: u8, server: SocketAddr) -> TcpStream {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket
        .bind(&SocketAddr::from(([127, 0, 0, host], 0)).into())
        .unwrap();
    socket.set_recv_buffer_size(4096).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket.connect(&server.into()).unwrap();
    socket.into()
}

#[track_caller]
fn assert_another_is_served(server: &Running) {
    let mut other = server.client.connect_over(from(2, server.https)).unwrap();
    assert_eq!(other.get("/hello.txt", &[]).text(), "hello\n");
}

/// Asks for each path on a stream of its own, with windows of this size, and reads nothing.
fn unread_streams(
    server: &Running,
    window: u32,
    paths: impl Iterator<Item = String>,
) -> Connection {
    let frame = |kind: u8, flags: u8, stream: u32, payload: &[u8]| {
        [
            &(payload.len() as u32).to_be_bytes()[1..],
            &[kind, flags],
            &stream.to_be_bytes(),
            payload,
        ]
        .concat()
    };
    let mut flight = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".to_vec();
    flight.extend(frame(
        4,
        0,
        0,
        &[&[0, 4], &window.to_be_bytes()[..]].concat(),
    ));
    flight.extend(frame(8, 0, 0, &(1u32 << 30).to_be_bytes()));
    for (path, stream) in paths.zip((1..).step_by(2)) {
        // HPACK: GET, https, then the path and the authority as literals.
        let block = [
            &[0x82, 0x87, 4, path.len() as u8],
            path.as_bytes(),
            b"\x01\x09localhost",
        ]
        .concat();
        flight.extend(frame(1, 5, stream, &block));
    }
    let client = server.client.clone().http2();
    let mut connection = client.connect_over(from(1, server.https)).unwrap();
    // The server may have shed it already.
    let _ = connection
        .stream
        .get_mut()
        .write_all(&flight)
        .and_then(|()| connection.stream.get_mut().flush());
    connection
}

fn descriptors(server: &Running) -> usize {
    std::fs::read_dir(format!("/proc/{}/fd", server.process.id()))
        .unwrap()
        .count()
}

#[test]
fn four_thousand_unread_streams_take_little_memory_and_one_descriptor() {
    let folder = Folder::new();
    folder.sparse("www/large", 1 << 30);
    let server = folder.serve("--write-timeout 1h");
    let windows = [0, 65_535, 1 << 30].into_iter().cycle().take(40);
    let large = || std::iter::repeat_n("/large".to_owned(), 100);
    let held: Vec<_> = windows
        .map(|window| unread_streams(&server, window, large()))
        .collect();
    server.await_metric("responses_total{class=\"2xx\"}", 4000);
    assert_another_is_served(&server);
    server.assert_memory_below(80);
    assert!(descriptors(&server) < held.len() + 40);
    assert_eq!(
        server.metric("connections_shed_total{shortage=\"memory\"}"),
        0.0
    );
}

#[test]
fn unread_listings_share_one_page() {
    let folder = Folder::new();
    for number in 0..2000 {
        folder.write(format!("www/many/{number:0>240}"), "");
    }
    let server = folder.serve("--listing --write-timeout 1h");
    let _held = unread_streams(&server, 0, std::iter::repeat_n("/many/".to_owned(), 100));
    server.await_metric("responses_total{class=\"2xx\"}", 100);
    assert!(server.get("/many/").body.len() as u64 > MEGABYTE);
    server.assert_memory_below(60);
}

#[test]
fn a_stream_without_a_window_holds_up_no_other() {
    use http_body_util::BodyExt;
    let folder = Folder::new();
    folder.write("www/large", pattern(1_200_000));
    let server = folder.serve("");
    block_on(async {
        let mut sender = connect_http2(&server).await;
        let mut responses = Vec::new();
        for _ in 0..4 {
            responses.push(ask(&mut sender, "GET", "/large").await);
        }
        for response in responses.into_iter().rev() {
            assert!(response.collect().await.unwrap().to_bytes() == pattern(1_200_000));
        }
    });
}

#[test]
fn at_every_limit_at_once_the_greedy_address_gives_way() {
    let folder = Folder::new();
    for number in 0..300 {
        folder.sparse(&format!("www/{number}"), 1 << 30);
    }
    let server = folder.serve_limited(
        300,
        "--write-timeout 1h --max-buffered 4m --max-connections 40 --idle-timeout 1h",
    );
    let mut bystander = server.client.connect_over(from(3, server.https)).unwrap();
    bystander.ask("GET", "/0", &[]).head();
    let paths = |first: usize| (first..first + 100).map(|number| format!("/{}", number % 300));
    let mut held: Vec<_> = (0..6)
        .map(|n| unread_streams(&server, 0, paths(n * 100)))
        .collect();
    server.await_metric("connections_shed_total{shortage=\"descriptors\"}", 1);
    held.extend(
        (0..24)
            .map(|_| unread_streams(&server, 1 << 30, std::iter::repeat_n("/0".to_owned(), 100))),
    );
    server.await_metric("connections_shed_total{shortage=\"memory\"}", 1);
    let _idle: Vec<_> = (0..60).map(|_| from(1, server.https)).collect();
    server.await_metric("connections_refused_total", 1);

    assert_another_is_served(&server);
    bystander
        .stream
        .read_exact(&mut vec![0; MEGABYTE as usize])
        .unwrap();
    server.assert_memory_below(60);
}

#[test]
fn an_address_may_take_every_place_until_another_wants_one() {
    let server = Folder::new().serve("--max-connections 8 --header-timeout 1h --idle-timeout 1h");
    let _held: Vec<_> = (0..8).map(|_| server.connect()).collect();
    assert!(server.client.connect(server.https).is_err());
    let mut other = server.client.connect_over(from(2, server.https)).unwrap();
    server.await_metric("connections_shed_total{shortage=\"connections\"}", 1);
    server.await_open_connections(8);
    assert!(server.client.connect(server.https).is_err());
    assert_eq!(other.get("/hello.txt", &[]).status, 200);
}

#[test]
fn others_also_get_in_when_one_address_holds_every_descriptor() {
    let folder = Folder::new();
    let server = folder.serve_limited(
        100,
        "--write-timeout 1h --handshake-timeout 1h --header-timeout 2s",
    );
    let _held: Vec<_> = (0..200).map(|_| from(1, server.https)).collect();
    server.await_metric("accept_pauses_total", 1);
    assert_another_is_served(&server);
}

/// Holds a server's only worker while `load` asks for work, and puts a small request last in line.
/// Returns the bytes that each of those sockets had been sent when that request's turn came.
fn sent_before_a_small_request(
    folder: &Folder,
    load: impl FnOnce(&Server) -> Box<dyn FnOnce() -> Vec<TcpStream>>,
) -> Vec<u64> {
    let (hold, sockets) = (Arc::new(Barrier::new(2)), Arc::new(Mutex::new(Vec::new())));
    let ((report, reported), large) = (mpsc::channel(), Bytes::from(vec![0; 8 << 20]));
    let (held, watched) = (hold.clone(), sockets.clone());
    let mut settings = typed_settings(folder);
    settings.limits.drain_timeout = std::time::Duration::ZERO;
    let server = Server::start_with(&settings, move |request, _| {
        let waiting = |socket: &TcpStream| rustix::io::ioctl_fionread(socket).unwrap();
        match request.uri.path() {
            "/hold" => _ = [held.wait(), held.wait()],
            "/small" => report
                .send(watched.lock().unwrap().iter().map(waiting).collect())
                .unwrap(),
            "/large" => return http::Response::new(large.clone()),
            _ => {}
        }
        http::Response::default()
    })
    .unwrap();
    let ask_for_work = load(&server);
    let [mut holder, mut small] = [(); 2].map(|()| Connection::plain(server.plain_addr().unwrap()));
    small.get("/", &[]);
    holder.ask("GET", "/hold", &[]);
    hold.wait();
    *sockets.lock().unwrap() = ask_for_work();
    small.ask("GET", "/small", &[]);
    hold.wait();
    reported.recv_timeout(PATIENCE).unwrap()
}

#[test]
fn a_request_does_not_wait_for_a_crowd_of_handshakes() {
    let folder = Folder::new();
    folder.issue("localhost.pem", "localhost", KeyType::Rsa(2048));
    let client = folder.client();
    let sent = sent_before_a_small_request(&folder, |server| {
        let mut sockets: Vec<_> = (0..100).map(|_| tcp(server.addr())).collect();
        Box::new(move || {
            sockets
                .iter_mut()
                .for_each(|socket| drop(client.session().write_tls(socket)));
            sockets
        })
    });
    // No CPU signs fifty times in a slice.
    assert!(
        sent.iter().filter(|bytes| **bytes > 0).count() < 50,
        "{sent:?}"
    );
}

#[test]
fn a_request_waits_for_one_window_of_each_download() {
    let sent = sent_before_a_small_request(&Folder::new(), |server| {
        let mut sockets: Vec<_> = (0..20).map(|_| tcp(server.plain_addr().unwrap())).collect();
        Box::new(move || {
            for socket in &mut sockets {
                socket2::SockRef::from(&*socket)
                    .set_recv_buffer_size(1 << 20)
                    .unwrap();
                socket.write_all(b"GET /large HTTP/1.0\r\n\r\n").unwrap();
            }
            sockets
        })
    });
    assert!(sent.iter().all(|bytes| *bytes <= 64 * 1024), "{sent:?}");
}
