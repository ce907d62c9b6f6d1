//! Other people's clients and proxies.

use std::net::TcpListener;
use std::os::fd::OwnedFd;

use test_kit::Ran;
use tls_suites::catalogue::Version;

use crate::harness::{Folder, Process, Running, assert_has, eventually, pattern};

/// A server with no set-up, and the curl line that it printed.
fn fresh_server(folder: &Folder, flags: &str) -> (Running, String) {
    let mut server = folder.start(flags);
    let line = server.curl_line();
    (server, line)
}

fn s_client(folder: &Folder, server: &Running, curl_line: &str, flags: &str) -> String {
    let ca = curl_line.split(' ').nth(2).unwrap();
    let flags = format!(
        "s_client -connect {} -CAfile {ca} -ign_eof -verify_return_error -verify_hostname localhost {flags}",
        server.https
    );
    folder.write("request", "GET / HTTP/1.0\r\n\r\n");
    let request = std::fs::File::open(folder.path("request")).unwrap();
    let output = Process::logged(folder.command_for("openssl", &flags).stdin(request));
    String::from_utf8_lossy(&output.unwrap().finish().expect(&flags)).into()
}

#[test]
#[ignore = "needs curl"]
fn the_printed_curl_line_works_in_each_version_of_http() {
    let folder = Folder::new();
    let (_server, line) = fresh_server(&folder, "");
    for (flag, shown) in [
        ("--http1.0", "HTTP/1.0"),
        ("--http1.1", "HTTP/1.1"),
        ("", "HTTP/2.0"),
    ] {
        let script = format!("{line} --noproxy '*' --max-time 60 {flag}");
        Ran::of(folder.command_for("sh", "-c").arg(script))
            .expect(0)
            .prints(shown);
    }
}

#[test]
#[ignore = "needs curl"]
fn curl_resumes_a_download() {
    let (folder, data) = (Folder::new(), pattern(3_000_000));
    folder.write("www/large", &data);
    folder.write("large", &data[..1_234_567]);
    let server = folder.serve("");
    let url = format!("https://localhost:{}/large", server.https.port());
    folder.ask(
        "curl",
        &format!("--noproxy * --cacert ca.pem -C - -O {url}"),
    );
    assert!(std::fs::read(folder.path("large")).unwrap() == data);
}

#[test]
#[ignore = "needs openssl"]
fn openssl_fetches_and_resumes() {
    let folder = Folder::new();
    let (server, line) = fresh_server(&folder, "");
    for flags in ["-tls1_3", "-tls1_2", "-tls1_2 -no_ticket"] {
        let page = |session: &str| s_client(&folder, &server, &line, &format!("{flags} {session}"));
        assert_has(&page("-sess_out session"), ">full<");
        assert_has(&page("-sess_in session"), ">resumed<");
    }
}

#[test]
#[ignore = "needs openssl"]
fn one_port_serves_old_and_new_clients() {
    let folder = Folder::new();
    let (server, line) = fresh_server(&folder, "--legacy --tls 1.0,1.2,1.3");
    assert_has(&server.stderr(), "warning: TLS 1.0 is weak");
    for (flags, version, engine) in [
        ("-tls1_3", "TLS 1.3", ">rustls<"),
        ("-tls1_2", "TLS 1.2", ">rustls<"),
        (
            "-tls1 -cipher ECDHE-ECDSA-AES128-SHA:@SECLEVEL=0",
            "TLS 1.0",
            ">classic<",
        ),
    ] {
        let page = s_client(&folder, &server, &line, flags);
        assert_has(&page, version);
        assert_has(&page, engine);
    }
    // RFC 8446 4.1.3: the mark by which a TLS 1.3 client notices a downgrade.
    let flags = "-tls1 -cipher ECDHE-ECDSA-AES128-SHA:@SECLEVEL=0 -trace";
    assert_has(
        &s_client(&folder, &server, &line, flags),
        &hex::encode_upper(b"DOWNGRD\0"),
    );
}

#[test]
#[ignore = "needs openssl"]
fn openssl_gets_what_the_flags_choose() {
    let folder = Folder::new();
    for (flags, client, shown) in [
        (
            "--dh-bits 2048 --tls 1.3",
            "-tls1_3 -groups ffdhe2048",
            "ffdhe2048",
        ),
        ("--key-type ed25519 --group p384", "", "secp384r1"),
        (
            "--no-http2 --ephemeral-pool",
            "-alpn h2,http/1.1",
            "ALPN protocol: http/1.1",
        ),
    ] {
        let (server, line) = fresh_server(&folder, flags);
        assert_has(&s_client(&folder, &server, &line, client), shown);
    }
}

#[test]
#[ignore = "needs openssl"]
fn encrypted_keys_open_with_a_password_file_saved_on_windows() {
    let folder = Folder::new();
    folder.write("password", "\u{feff}open sesame\r\n");
    for (convert, flags) in [
        ("pkcs12 -export -out both.p12", "--cert both.p12"),
        (
            "pkcs8 -topk8 -out key.pem",
            "--cert localhost.pem --key key.pem",
        ),
    ] {
        let convert = format!("{convert} -in localhost.pem -passout pass:open~sesame");
        folder.ask("openssl", &convert);
        let server = folder.start(&format!("--root www {flags} --key-password-file password"));
        assert_eq!(server.get("/hello.txt").status, 200);
    }
}

#[test]
#[ignore = "needs chromium"]
fn chromium_shows_the_welcome_page() {
    let folder = Folder::new();
    let (server, _) = fresh_server(&folder, "");
    let url = format!("https://localhost:{}/", server.https.port());
    let page = folder.chromium(&format!("--disable-quic --ignore-certificate-errors {url}"));
    for fact in ["HTTP/2.0", "TLS 1.3", "X25519MLKEM768"] {
        assert_has(&page, fact);
    }
}

#[test]
#[ignore = "needs haproxy"]
fn a_client_resumes_on_either_server_behind_haproxy() {
    let folder = Folder::new();
    let servers = [(); 2].map(|()| folder.serve("--ticket-keys keys"));
    let (first, second) = (servers[0].https, servers[1].https);
    folder.write(
        "haproxy.cfg",
        format!(
            "global\n maxconn 16\n nbthread 1\nlisten tls\n mode tcp\n bind fd@0\n balance roundrobin\n \
             timeout connect 60s\n timeout client 60s\n timeout server 60s\n \
             server first {first}\n server second {second}\n"
        ),
    );
    // HAProxy inherits the socket, so no other test can take its port first.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let balancer = listener.local_addr().unwrap();
    let mut command = folder.command_for("haproxy", "-db -f haproxy.cfg");
    let _haproxy = Process::spawn(command.stdin(OwnedFd::from(listener))).unwrap();

    for version in [Version::Tls12, Version::Tls13] {
        let client = folder.client().version(version);
        let resumed = [(); 4].map(|()| client.fetch(balancer).unwrap());
        assert_eq!(resumed, [false, true, true, true]);
    }
    for server in &servers {
        eventually("an even share", || {
            server.metric("connections_total") == 4.0
        });
        assert!(server.metric("handshakes_total{kind=\"resumed\"}") >= 2.0);
    }
}
