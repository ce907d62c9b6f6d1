//! The versions of HTTP, and how connections stay and end.

use std::future::Future;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Empty};
use hyper::body::Incoming;
use hyper::client::conn::http2::{Builder, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tls_endpoint::{Protocol, Socket, TlsStream, Transport};
use tls_suites::catalogue::Version;

use crate::client::{Connection, get_plain, tcp};
use crate::harness::{Folder, PATIENCE, Running, assert_has, pattern};
use crate::reload::typed_settings;

pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let bounded = async { tokio::time::timeout(PATIENCE, future).await };
    runtime.unwrap().block_on(bounded).unwrap()
}

pub(crate) async fn connect_http2(server: &Running) -> SendRequest<Empty<Bytes>> {
    let client = server.client.clone().http2();
    let socket = tcp(server.https);
    socket.set_nonblocking(true).unwrap();
    let mut stream = TlsStream::new(client.session(), Socket::new(socket));
    stream.handshake().await.unwrap();
    assert_eq!(stream.negotiated().unwrap().protocol, Some(Protocol::Http2));
    let mut builder = Builder::new(TokioExecutor::new());
    builder.initial_stream_window_size(65_535);
    let (sender, connection) = builder.handshake(TokioIo::new(stream)).await.unwrap();
    tokio::spawn(connection);
    sender
}

pub(crate) async fn until_closed(sender: &SendRequest<Empty<Bytes>>) {
    while !sender.is_closed() {
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
}

pub(crate) async fn ask(
    sender: &mut SendRequest<Empty<Bytes>>,
    method: &str,
    path: &str,
) -> Response<Incoming> {
    sender.send_request(request(method, path)).await.unwrap()
}

pub(crate) fn request(method: &str, path: &str) -> Request<Empty<Bytes>> {
    let builder = Request::builder()
        .method(method)
        .uri(format!("https://localhost{path}"));
    builder.body(Empty::new()).unwrap()
}

#[test]
fn http_1_0_closes_unless_asked_to_stay() {
    let server = Folder::new().serve("");
    let mut connection = server.connect();
    let reply = connection
        .send("GET /hello.txt HTTP/1.0\r\nConnection: keep-alive\r\n\r\n")
        .reply();
    assert_eq!(reply.header("connection"), "keep-alive");
    assert_eq!(
        connection
            .send("GET /hello.txt HTTP/1.0\r\n\r\n")
            .reply()
            .text(),
        "hello\n"
    );
    assert_eq!(connection.rest().unwrap(), b"");
}

#[test]
fn http_1_1_stays_and_answers_a_pipeline_in_order() {
    let server = Folder::new().serve("--bench-pages");
    let mut connection = server.connect();
    let sizes = || (0..100).map(|n| n * 997);
    let ask = |size| format!("GET /bytes/{size} HTTP/1.1\r\nHost: a\r\n\r\n");
    connection.send(sizes().map(ask).collect::<String>());
    sizes().for_each(|size| assert_eq!(connection.reply().body.len(), size));
    let reply = connection.get("/hello.txt", &["Connection: close"]);
    assert_eq!(reply.header("connection"), "close");
    assert_has(reply.header("date"), " GMT");
    assert_eq!(connection.rest().unwrap(), b"");
}

#[test]
fn a_long_pipeline_of_empty_answers_is_not_taken_for_held_memory() {
    let folder = Folder::new();
    let server = folder.serve("--max-buffered 4m");
    let mut connection = server.connect();
    for _ in 0..3 {
        connection.send("HEAD /hello.txt HTTP/1.1\r\nHost: a\r\n\r\n".repeat(3000));
        (0..3000).for_each(|_| assert_eq!(connection.head().status, 200));
    }
    assert_eq!(connection.get("/hello.txt", &[]).text(), "hello\n");
}

#[test]
fn the_first_ten_packets_hold_a_whole_record() {
    use std::io::{Read, Write};
    let server = Folder::new().serve("--bench-pages");
    let (mut session, mut socket) = (server.client.session(), tcp(server.https));
    session.complete_io(&mut socket).unwrap();
    session
        .writer()
        .write_all(b"GET /bytes/100k HTTP/1.0\r\n\r\n")
        .unwrap();
    while session.wants_write() {
        session.write_tls(&mut socket).unwrap();
    }
    let (mut packets, mut readable) = (socket.take(10 * 1220), 0);
    while session.read_tls(&mut packets).unwrap() > 0 {
        readable = session
            .process_new_packets()
            .unwrap()
            .plaintext_bytes_to_read();
    }
    assert!(readable > 1000, "{readable}");
}

#[test]
fn head_has_the_length_and_no_body() {
    let server = Folder::new().serve("");
    let mut connection = server.connect();
    let reply = connection
        .ask("HEAD", "/hello.txt", &["Range: bytes=0-0"])
        .head();
    assert_eq!((reply.status, reply.header("content-length")), (200, "6"));
    assert_eq!(
        connection
            .ask("HEAD", "/none", &["Connection: close"])
            .head()
            .status,
        404
    );
    assert_eq!(connection.rest().unwrap(), b"");
}

#[test]
fn bad_requests_get_their_status() {
    let server = Folder::new().serve("");
    for (request, status) in [
        ("GET /hello.txt HTTP/1.1\r\n\r\n", 400),
        ("GET /hello.txt HTTP/1.1\r\nHost: a\r\nHost: b\r\n\r\n", 400),
        ("GET /hello.txt HTTP/1.1\r\nHost: a/b\r\n\r\n", 400),
        (
            "GET / HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n",
            400,
        ),
        ("GET * HTTP/1.1\r\nHost: a\r\n\r\n", 400),
        ("\x01\x02 nonsense\r\n\r\n", 400),
        ("DELETE /hello.txt HTTP/1.1\r\nHost: a\r\n\r\n", 405),
        ("BREW /hello.txt HTTP/1.1\r\nHost: a\r\n\r\n", 501),
        ("GET https://a/hello.txt HTTP/1.1\r\nHost: a\r\n\r\n", 200),
    ] {
        assert_eq!(
            server.connect().send(request).reply().status,
            status,
            "{request}"
        );
    }
}

#[test]
fn an_unwanted_upload_does_not_destroy_the_answer() {
    let server = Folder::new().serve("");
    let mut connection = server.connect();
    connection.ask("POST", "/hello.txt", &["Content-Length: 300000"]);
    let reply = connection.send(vec![b'x'; 300_000]).reply();
    assert_eq!((reply.status, reply.header("allow")), (405, "GET, HEAD"));
}

#[test]
fn a_body_is_never_taken_for_a_request() {
    let server = Folder::new().serve("");
    let hidden = "GET /hello.txt HTTP/1.1\r\nHost: a\r\n\r\n";
    let length = format!("Content-Length: {}", hidden.len());
    for framing in [&length, "Transfer-Encoding: chunked"] {
        let mut connection = server.connect();
        connection.send(format!(
            "GET /none HTTP/1.1\r\nHost: a\r\n{framing}\r\n\r\n{hidden}"
        ));
        let reply = connection.reply();
        assert_eq!((reply.status, reply.header("connection")), (404, "close"));
        assert_eq!(connection.rest().unwrap(), b"");
    }
}

#[test]
fn a_programs_answer_cannot_break_the_framing() {
    let folder = Folder::new();
    let server = https_server::Server::start_with(&typed_settings(&folder), |request, _| {
        let response = http::Response::builder()
            .status(&request.uri.path()[1..])
            .header("transfer-encoding", "chunked")
            .header("content-length", "1");
        response.body("body".into()).unwrap()
    })
    .unwrap();
    let mut connection = Connection::plain(server.plain_addr().unwrap());
    assert_eq!(connection.ask("GET", "/204", &[]).head().status, 204);
    assert_eq!(connection.ask("GET", "/304", &[]).head().status, 304);
    assert_eq!(connection.get("/103", &[]).status, 500);
    assert_eq!(connection.get("/299", &[]).text(), "body");
}

#[test]
fn http_2_serves_many_streams_at_once() {
    many_streams("", Version::Tls13);
    many_streams("--engine classic", Version::Tls12);
}

fn many_streams(engine: &str, version: Version) {
    let folder = Folder::new();
    folder.write("www/large", pattern(1_200_000));
    let mut server = folder.serve(engine);
    server.client = folder.client().version(version);
    block_on(async {
        let mut sender = connect_http2(&server).await;
        let large = ask(&mut sender, "GET", "/large").await;
        let small: Vec<_> = (0..50)
            .map(|_| sender.send_request(request("GET", "/hello.txt")))
            .collect();
        for response in small {
            let body = response.await.unwrap().collect().await.unwrap();
            assert_eq!(body.to_bytes(), "hello\n");
        }
        assert!(large.collect().await.unwrap().to_bytes() == pattern(1_200_000));
        let head = ask(&mut sender, "HEAD", "/large").await;
        assert_eq!(head.headers()["content-length"], "1200000");
        assert!(head.collect().await.unwrap().to_bytes().is_empty());
    });
}

#[test]
fn the_redirect_port_keeps_host_path_and_query() {
    let server = Folder::new().serve("");
    for (host, kept) in [("example.test:80", "example.test"), ("[::1]", "[::1]")] {
        let request = format!("GET /a%20b?c HTTP/1.1\r\nHost: {host}\r\n\r\n");
        let reply = Connection::plain(server.redirect).send(request).reply();
        let expected = format!("https://{kept}:{}/a%20b?c", server.https.port());
        assert_eq!((reply.status, reply.header("location")), (301, &*expected));
    }
    let reply = Connection::plain(server.redirect)
        .send("GET / HTTP/1.0\r\n\r\n")
        .reply();
    assert_eq!(reply.status, 400);
}

#[test]
fn plain_http_to_the_tls_port_is_told_so() {
    let server = Folder::new().serve("");
    let reply = get_plain(server.https, "/hello.txt");
    assert_eq!(reply.status, 400);
    assert_has(&reply.text(), "https://");
}

#[test]
fn a_connection_loses_no_input_while_it_is_idle() {
    let server = Folder::new().serve("--header-timeout 1h");
    let request = "GET /hello.txt HTTP/1.1\r\nHost: a\r\n\r\n";
    let (start, end) = request.split_at(20);
    let mut connections = [server.connect(), Connection::plain(server.plain)];
    for bytes in [request, &format!("{request}{start}"), end, request] {
        for connection in &mut connections {
            assert_eq!(connection.send(bytes).reply().text(), "hello\n");
        }
        std::thread::sleep(std::time::Duration::from_millis(700));
    }
}
