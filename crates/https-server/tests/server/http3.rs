//! HTTP/3, with quic-go, with Chromium, and with bare QUIC streams for what no client would send.

use std::net::{SocketAddr, UdpSocket};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use ring::digest::{SHA256, digest};
use rustix::process::Signal;
use tls_endpoint::{Client, ClientSettings, Protocol, Sessions, Trust, quic};
use tls_suites::catalogue::KeyType;

use crate::client::get_plain;
use crate::harness::{Folder, Process, Running, assert_has, eventually, pattern};

use crate::protocol::block_on;
use crate::sites::{two_sites, visitor};

fn quic_go(folder: &Folder, address: SocketAddr, flags: &str) -> Command {
    let program = std::env::var("QUIC_PEER").expect("QUIC_PEER");
    folder.command_for(program, &format!("-ca ca.pem -connect {address} {flags}"))
}

/// quic-go's line for each URL.
fn fetch(folder: &Folder, address: SocketAddr, flags: &str) -> Vec<String> {
    let output = test_kit::run(&mut quic_go(folder, address, flags)).unwrap();
    String::from_utf8_lossy(&output)
        .lines()
        .map(str::to_owned)
        .collect()
}

/// How such a line starts.
fn answer(status: u16, body: impl AsRef<[u8]>) -> String {
    format!("{status} {}", hex::encode(digest(&SHA256, body.as_ref())))
}

/// Passes one client's packets on, and loses about one in twenty each way, until all falls silent.
fn lossy_relay(server: SocketAddr) -> SocketAddr {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = socket.local_addr().unwrap();
    socket
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    std::thread::spawn(move || {
        let (mut packet, mut client, mut luck) = (
            [0; 2048],
            server,
            pattern(1 << 16).into_iter().cycle().skip(3),
        );
        while let Ok((len, from)) = socket.recv_from(&mut packet) {
            let to = if from == server { client } else { server };
            client = if from == server { client } else { from };
            if luck.next() >= Some(13) {
                let _ = socket.send_to(&packet[..len], to);
            }
        }
    });
    address
}

/// A connection whose streams have windows of this size.
async fn connect(
    address: SocketAddr,
    window: u32,
) -> Result<quinn::Connection, quinn::ConnectionError> {
    let settings = ClientSettings {
        trust: Trust::Any,
        ..Default::default()
    };
    let client = Client::new(&settings, &[Protocol::Http3], true).unwrap();
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let mut transport = quic::transport();
    transport.stream_receive_window(window.into());
    let runtime = Arc::new(quinn::TokioRuntime);
    let route = quic::Route {
        endpoint: &quinn::Endpoint::new(quic::endpoint_config(), None, socket, runtime).unwrap(),
        address,
        name: &"localhost".try_into().unwrap(),
        transport: &transport.into(),
    };
    quic::connect(&client, route, &mut Sessions::default(), false)
        .unwrap()
        .0
        .await
}

async fn ask(connection: &quinn::Connection, path: &str) -> quinn::RecvStream {
    // QPACK: GET, https, then the path and the authority as literals.
    let fields = [
        &[0, 0, 0xd1, 0xd7, 0x51, path.len() as u8],
        path.as_bytes(),
        b"\x50\x09localhost",
    ]
    .concat();
    let (mut request, response) = connection.open_bi().await.unwrap();
    request
        .write_all(&[&[1, fields.len() as u8], &fields[..]].concat())
        .await
        .unwrap();
    response
}

/// The contents of a response's DATA frames.
async fn body(mut response: quinn::RecvStream) -> Vec<u8> {
    let frames = response.read_to_end(usize::MAX).await.unwrap();
    let (mut rest, mut body) = (&frames[..], Vec::new());
    while let [kind, first, ..] = *rest {
        let (length, after) = rest[1..].split_at(1 << (first >> 6));
        let len = length[1..]
            .iter()
            .fold(usize::from(first & 0x3f), |len, byte| {
                len << 8 | usize::from(*byte)
            });
        body.extend(after[..len].iter().filter(|_| kind == 0));
        rest = &after[len..];
    }
    body
}

#[test]
fn tcp_responses_announce_it_only_when_it_is_on() {
    let folder = Folder::new();
    let server = folder.serve("--http3");
    assert_eq!(
        server.get("/none").header("alt-svc"),
        format!("h3=\":{}\"; ma=86400", server.https.port())
    );
    assert_eq!(get_plain(server.plain, "/").header("alt-svc"), "");
    assert_eq!(folder.serve("").get("/").header("alt-svc"), "");
    for flags in ["--tls 1.2", "--engine classic"] {
        folder.refuses(
            &format!("--check --cert localhost.pem --http3 {flags}"),
            "TLS 1.3",
        );
    }
}

#[test]
#[ignore = "needs tests/quic-peer, which the variable QUIC_PEER names"]
fn quic_go_gets_whole_files_ranges_and_conditionals() {
    let folder = Folder::new();
    let sizes = [0, 1, 30_000, 65_537, 1_500_000];
    sizes
        .iter()
        .for_each(|size| folder.write(format!("www/{size}"), pattern(*size)));
    let server = folder.serve("--http3 --access-log log --max-header-size 2k");
    let urls = sizes
        .map(|size| format!("https://localhost/{size}"))
        .join(" ");
    for together in ["", "-keep"] {
        let lines = fetch(&folder, server.https, &format!("{together} {urls}"));
        assert_eq!(lines.len(), sizes.len());
        lines
            .iter()
            .zip(sizes)
            .for_each(|(line, size)| assert_has(line, &answer(200, pattern(size))));
        assert_has(&lines[0], "resumed=false early=false group=X25519MLKEM768");
    }
    let tag = server.get("/30000").header("etag").to_owned();
    for (flags, expected) in [
        (
            "-header Range:~bytes=10-19",
            answer(206, &pattern(20)[10..]),
        ),
        (&format!("-header If-None-Match:~{tag}"), answer(304, "")),
        ("-method HEAD", answer(200, "")),
        ("-method DELETE", "405".to_owned()),
    ] {
        let flags = format!("{flags} https://localhost/30000");
        assert_has(&fetch(&folder, server.https, &flags)[0], &expected);
    }
    assert!(server.metric("handshakes_total{kind=\"resumed\"}") >= 1.0);
    eventually("the log has it", || {
        folder
            .read("log")
            .contains("/1500000 HTTP/3.0\" 200 1500000 ")
    });
    server.await_open_connections(0);
}

#[test]
#[ignore = "needs tests/quic-peer, which the variable QUIC_PEER names"]
fn quic_go_meets_sites_client_certificates_and_a_reload() {
    let folder = Folder::new();
    two_sites(&folder, "client-ca = 'ca.pem'");
    folder.write("visitor.pem", visitor(&folder).to_pem().as_bytes());
    let server = folder.start("--config server.toml --http3 --early-data");
    let first = |flags: &str| fetch(&folder, server.https, flags).remove(0);
    assert_has(&first("https://a.test/hello.txt"), &answer(200, "a"));
    assert_has(
        &first("-cert visitor.pem https://b.test/hello.txt"),
        &answer(200, "b"),
    );
    let lines = fetch(
        &folder,
        server.https,
        "-repeat 2 -method GET_0RTT -name a.test https://b.test/hello.txt",
    );
    assert!(
        lines.iter().all(|line| line.starts_with("421")),
        "{lines:?}"
    );
    let url = "https://b.test/hello.txt";
    let anonymous = || test_kit::run(&mut quic_go(&folder, server.https, url));
    assert!(anonymous().is_err());

    two_sites(&folder, "");
    server.signal(Signal::HUP);
    eventually("the reload", || anonymous().is_ok());
}

#[test]
#[ignore = "needs tests/quic-peer, which the variable QUIC_PEER names"]
fn quic_go_sends_early_data_if_the_server_allows_it() {
    let folder = Folder::new();
    folder.write("www/page", pattern(200_000));
    for (flags, outcome) in [
        ("--early-data", "resumed=true early=true"),
        ("", "resumed=true early=false"),
    ] {
        let server = folder.serve(&format!("--http3 {flags}"));
        let lines = fetch(
            &folder,
            server.https,
            "-repeat 2 -method GET_0RTT https://localhost/page",
        );
        assert_has(
            &lines[1],
            &format!("{} {outcome}", answer(200, pattern(200_000))),
        );
    }
}

#[test]
#[ignore = "needs tests/quic-peer, which the variable QUIC_PEER names"]
fn a_stopping_server_lets_quic_go_finish() {
    let folder = Folder::new();
    folder.write("www/large", pattern(3_000_000));
    let mut server = folder.serve("--http3 --drain-timeout 1h --write-timeout 1h");
    let mut command = quic_go(&folder, server.https, "-pause https://localhost/large");
    let mut client = Process::logged(command.stdin(Stdio::piped())).unwrap();
    client.wait_for_line("paused").unwrap();
    server.signal(Signal::TERM);
    eventually("it is stopping", || server.health().status == 503);
    assert!(block_on(connect(server.https, 1024)).is_err());
    drop(client.stdin.take());
    assert_has(
        &String::from_utf8_lossy(&client.finish().unwrap()),
        &answer(200, pattern(3_000_000)),
    );
    assert!(server.process.wait_for_exit().unwrap().success());
}

/// A server whose chain has ML-DSA-87 in its CA certificates, and `leaf` as its own key.
fn post_quantum_server(folder: &Folder, leaf: KeyType) -> Running {
    let root = pki::Authority::new("Root", KeyType::MLDSA87).unwrap();
    let identity = match leaf {
        KeyType::MLDSA87 => root
            .issue(&pki::Profile::server(["localhost"]), leaf)
            .unwrap(),
        _ => folder.issue("localhost.pem", "localhost", leaf),
    };
    let roots = root.certificate().to_pem().repeat(2);
    folder.write("localhost.pem", identity.to_pem().to_string() + &roots);
    folder.write("www/large", pattern(300_000));
    folder.serve("--http3 --handshake-timeout 1h --header-timeout 1h")
}

#[test]
fn a_file_arrives_whole_through_loss_with_an_ml_dsa_87_chain() {
    let folder = Folder::new();
    let server = post_quantum_server(&folder, KeyType::MLDSA87);
    block_on(async {
        let connection = connect(lossy_relay(server.https), 1 << 20).await.unwrap();
        assert_eq!(
            quic::negotiated(&connection).unwrap().key_type,
            Some(KeyType::MLDSA87)
        );
        assert!(body(ask(&connection, "/large").await).await == pattern(300_000));
    });
}

#[test]
#[ignore = "needs tests/quic-peer, which the variable QUIC_PEER names"]
fn quic_go_gets_a_file_whole_through_loss() {
    let folder = Folder::new();
    // Go has no ML-DSA in TLS.
    let server = post_quantum_server(&folder, KeyType::P256);
    let relay = lossy_relay(server.https);
    let lines = fetch(&folder, relay, "https://localhost/large");
    assert_has(&lines[0], &answer(200, pattern(300_000)));
}

#[test]
#[ignore = "needs chromium"]
fn chromium_gets_a_page_whole_through_loss() {
    let folder = Folder::new();
    let server = post_quantum_server(&folder, KeyType::P256);
    let text = hex::encode(pattern(100_000));
    folder.write("www/index.html", format!("<p>{text}</p>"));
    let leaf = &pki::load_certificates(folder.path("localhost.pem")).unwrap()[0];
    let key_hash = digest(&SHA256, &leaf.public_key().unwrap().to_spki_der());
    let port = lossy_relay(server.https).port();
    // The relay has no TCP port, so only HTTP/3 can bring the page.
    let flags = format!(
        "--origin-to-force-quic-on=127.0.0.1:{port} --ignore-certificate-errors-spki-list={} https://127.0.0.1:{port}/",
        <base64ct::Base64 as base64ct::Encoding>::encode_string(key_hash.as_ref())
    );
    assert!(folder.chromium(&flags).contains(&format!("<p>{text}</p>")));
}

#[test]
fn unread_streams_take_little_memory_and_time_out() {
    let folder = Folder::new();
    folder.sparse("www/large", 1 << 30);
    let server = folder.serve("--http3 --write-timeout 3s --idle-timeout 1h");
    block_on(async {
        let mut held = Vec::new();
        for _ in 0..20 {
            let connection = connect(server.https, 1024).await.unwrap();
            let mut streams = Vec::new();
            for _ in 0..100 {
                streams.push(ask(&connection, "/large").await);
            }
            held.push((connection, streams));
        }
        for (connection, _) in &held {
            connection.closed().await;
        }
    });
    assert_eq!(server.metric("timeouts_total{limit=\"write\"}"), 20.0);
    assert_eq!(server.metric("responses_total{class=\"2xx\"}"), 2000.0);
    server.assert_memory_below(70);
}

#[test]
fn an_endless_frame_ends_the_connection() {
    let server = Folder::new().serve("--http3 --header-timeout 1h --idle-timeout 1h");
    block_on(async {
        // Headers on a request stream, and a frame of no known type on the control stream.
        for is_request in [true, false] {
            let connection = connect(server.https, 1024).await.unwrap();
            let (mut stream, start) = match is_request {
                true => (connection.open_bi().await.unwrap().0, &[1][..]),
                false => (connection.open_uni().await.unwrap(), &[0, 4, 0, 0x21][..]),
            };
            let flood = [start, &[0xbf, 0xff, 0xff, 0xff], &[0; 2 << 20]].concat();
            assert!(stream.write_all(&flood).await.is_err());
            connection.closed().await;
        }
    });
}

#[test]
fn under_pressure_a_client_proves_its_address_and_the_limit_holds() {
    let server = Folder::new().serve("--http3 --max-connections 4 --header-timeout 1h");
    block_on(async {
        let mut held = Vec::new();
        for checks in [0.0, 0.0, 1.0, 2.0] {
            held.push(connect(server.https, 1024).await.unwrap());
            // A hello of two packets may be answered twice.
            let counted = server.metric("address_checks_total");
            assert!(counted >= checks && (counted > 0.0) == (checks > 0.0));
        }
        assert!(connect(server.https, 1024).await.is_err());
        assert_eq!(body(ask(&held[3], "/hello.txt").await).await, b"hello\n");
    });
}

#[test]
fn a_file_that_shrinks_resets_its_stream() {
    let folder = Folder::new();
    folder.sparse("www/large", 1 << 30);
    let server = folder.serve("--http3");
    block_on(async {
        let connection = connect(server.https, 65_536).await.unwrap();
        let mut response = ask(&connection, "/large").await;
        response.read_exact(&mut [0; 1024]).await.unwrap();
        folder.write("www/large", "");
        assert!(response.read_to_end(usize::MAX).await.is_err());
        assert_eq!(body(ask(&connection, "/hello.txt").await).await, b"hello\n");
    });
}
