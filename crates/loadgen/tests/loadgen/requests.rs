//! What reaches the server: requests, connections and addresses.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use test_kit::assert_fields;

use crate::scripted::{Mode, Server};
use crate::support::{Folder, counts, number};

#[test]
fn the_request_is_what_was_asked_for() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Tickets);
    let flags =
        "--method head --http 1.0 -H X-Token:hidden -H Host:b.test --sni b.test --fetches 1";
    let result = folder.result(
        0,
        &format!(
            "https://a.test/bytes/9 --connect-to 127.0.0.1:{} {flags}",
            server.port
        ),
    );
    let seen = server.seen();
    assert!(seen.requests[0].starts_with("HEAD /bytes/9 HTTP/1.0\r\nHost: b.test\r\n"));
    assert!(seen.requests[0].contains("\r\nx-token: hidden\r\n"));
    assert_eq!(seen.server_names, [Some("b.test".into())]);
    assert_fields!(result, "body_bytes": 0, "status_codes.200": 1);
    assert!(!result.to_string().contains("hidden"));
}

#[test]
fn a_connection_carries_as_many_requests_as_asked() {
    for (flags, connections) in [
        ("", 12),
        ("--requests-per-connection 5", 3),
        ("--keep-alive", 1),
        ("--keep-alive --http 1.0", 1),
    ] {
        let server = Server::alone(Mode::Tickets);
        let result = server.load(0, &format!(" --size 70k --parallel 1 --fetches 12 {flags}"));
        assert_fields!(result, "handshakes.full": connections, "body_bytes": 12 * 70 * 1024);
        assert_eq!(server.seen().connections, connections);
    }
}

#[test]
fn a_kept_connection_that_the_server_closed_is_replaced() {
    let server = Server::alone(Mode::Tickets);
    let result = server.load(
        0,
        "/closes-unannounced --keep-alive --parallel 1 --fetches 4",
    );
    assert_fields!(result, "fetches.ok": 4, "fetches.retried": 3);
}

#[test]
fn a_page_is_its_resources_on_the_hosts_that_were_named() {
    let folder = Folder::new();
    for (flags, requests, connections) in [("", 3, 1), ("--page-host b.test", 4, 2)] {
        let server = Server::start(&folder, Mode::Tickets);
        let page = format!(
            "https://a.test:{}/page --page --connect-to 127.0.0.1",
            server.port
        );
        let result = folder.result(
            0,
            &format!("{page} {flags} --parallel 1 --fetches 6 --reuse 0.5"),
        );
        let figures = [
            "fetches.ok",
            "status_codes.200",
            "handshakes.full",
            "handshakes.resumed",
        ];
        assert_eq!(
            counts(&result, figures),
            [6, 6 * requests, 3 * connections, 3 * connections]
        );
        // One more fetch found the resources.
        assert_eq!(server.seen().connections, 6 * connections + 1);
    }
}

#[test]
fn credentials_go_to_the_documents_origin_only() {
    let folder = Folder::new();
    let [own, other_port, in_clear] =
        [Mode::Tickets, Mode::Tickets, Mode::Plain].map(|mode| Server::start(&folder, mode));
    let other_host = format!("https://b.test:{}/other-host", own.port);
    let urls = [
        own.url("/"),
        own.url("/own"),
        other_host,
        other_port.url("/"),
        in_clear.url("/"),
    ];
    folder.write("page", urls.join("\n"));
    let headers = "-H Authorization:secret -H Cookie:secret -H X-Api-Key:secret -H Accept:café";
    folder.result(
        0,
        &format!("--urls page --page --fetches 1 --resolve b.test:127.0.0.1 {headers}"),
    );
    let secrets = [&own, &other_port, &in_clear].map(|server| {
        let requests = &server.seen().requests;
        assert!(
            requests
                .iter()
                .all(|head| head.contains("accept: café\r\n"))
        );
        Vec::from_iter(requests.iter().map(|head| head.matches("secret").count()))
    });
    assert!(
        secrets[0] == [3, 3, 0] || secrets[0] == [3, 0, 3],
        "{secrets:?}"
    );
    assert_eq!(secrets[1..], [[0], [0]]);
}

#[test]
fn a_list_is_fetched_in_turn_however_it_was_saved() {
    let folder = Folder::new();
    let (secure, plain) = (
        Server::start(&folder, Mode::Tickets),
        Server::start(&folder, Mode::Plain),
    );
    let text = format!("\u{feff}# ours\r\n\r\n  {secure}/1  # first\r\n{plain}/100#top");
    folder.write(
        "urls",
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<u8>>(),
    );
    let result = folder.result(0, "--urls urls --fetches 10");
    assert_fields!(result, "body_bytes": 505, "handshakes.full": 5);
    folder.write("urls", format!("{plain}/\n\nlocalhost/2\n"));
    folder.refuses("--urls urls", "urls, line 3");
}

#[test]
#[cfg(target_os = "linux")]
fn source_addresses_are_used_in_turn() {
    let server = Server::alone(Mode::Plain);
    server.load(0, "/ --source 127.0.0.2,127.0.0.3 --parallel 1 --fetches 3");
    let sources: Vec<String> = server
        .seen()
        .sources
        .iter()
        .map(ToString::to_string)
        .collect();
    assert_eq!(sources, ["127.0.0.2", "127.0.0.3", "127.0.0.2"]);
}

#[test]
#[ignore = "needs IPv6 on loopback"]
fn ipv6_by_address_and_by_name() {
    let folder = Folder::new();
    let server = Server::start_on("[::1]:0", &folder, Mode::Tickets);
    folder.result(0, &format!("https://[::1]:{}/ --fetches 1", server.port));
    server.load(0, "/ --ipv6 --fetches 1");
    assert_eq!(server.handshakes(), [2, 0]);
}

#[test]
fn a_proxy_gets_whole_urls_and_tunnels_https() {
    let folder = Folder::new();
    let plain = Server::start(&folder, Mode::Plain);
    folder.result(
        0,
        &format!(
            "http://a.test/5 --proxy localhost:{} --fetches 1",
            plain.port
        ),
    );
    assert!(plain.seen().requests[0].starts_with("GET http://a.test/5 HTTP/1.1\r\n"));

    let (secure, proxy) = (
        Server::start(&folder, Mode::Tickets),
        TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let line = format!(
        "https://a.test/5 --proxy {} --fetches 1 -H Proxy-Authorization:secret",
        proxy.local_addr().unwrap()
    );
    let port = secure.port;
    let tunnel = thread::spawn(move || {
        let (mut client, _) = proxy.accept().unwrap();
        let head: Vec<String> = BufReader::new(&client)
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty())
            .collect();
        client.write_all(b"HTTP/1.1 200 Connected\r\n\r\n").unwrap();
        let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut &client, &mut &server));
            scope.spawn(|| io::copy(&mut &server, &mut &client));
        });
        head
    });
    assert_eq!(folder.result(0, &line)["body_bytes"], 5);
    assert_eq!(
        tunnel.join().unwrap(),
        [
            "CONNECT a.test:443 HTTP/1.1",
            "Host: a.test:443",
            "proxy-authorization: secret"
        ]
    );
    assert!(!secure.seen().requests[0].contains("secret"));
}

#[test]
fn a_throttled_fetch_takes_its_time() {
    let server = Server::alone(Mode::Plain);
    let result = server.load(0, "/3000 --throttle 10000 --fetches 1");
    assert!(number(&result, "total_ms.min") >= 300.0);
}
