//! The handshakes that only the classic engine runs.

use std::io::{Read, Write};

use tls_endpoint::{
    Client, ClientSettings, Negotiated, Sessions, Socket, TlsStream, Transport, Trust,
};
use tls_suites::catalogue::{Engine, Suite, Version};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::client::tcp;
use crate::harness::{Folder, Running, assert_has, pattern};
use crate::protocol::block_on;

async fn fetch(server: &Running, client: &Client, sessions: &mut Sessions) -> Negotiated {
    let connection = client
        .connect("localhost".try_into().unwrap(), sessions, true)
        .unwrap();
    let socket = tcp(server.https);
    socket.set_nonblocking(true).unwrap();
    let mut stream = TlsStream::new(connection, Socket::new(socket));
    stream
        .write_all(b"GET /page HTTP/1.0\r\n\r\n")
        .await
        .unwrap();
    let mut response = Vec::new();
    stream.read_to_end(&mut response).await.unwrap();
    assert!(response.ends_with(&pattern(200_000)));
    stream.negotiated().unwrap()
}

#[test]
fn the_papers_suites_serve_and_resume_with_no_set_up() {
    let folder = Folder::new();
    folder.write("www/page", pattern(200_000));
    for (suite, version, flags) in [
        (
            "TLS_ECDH_ECDSA_WITH_RC4_128_SHA",
            Version::Tls12,
            "--key-type secp160r1",
        ),
        (
            "TLS_ECDH_RSA_WITH_AES_128_CBC_SHA",
            Version::Tls11,
            "--group sect163r2",
        ),
        (
            "TLS_RSA_WITH_RC4_128_SHA",
            Version::Tls10,
            "--key-type rsa1024",
        ),
        (
            "TLS_DHE_RSA_WITH_AES_128_GCM_SHA256",
            Version::Tls12,
            "--dh-bits 1024",
        ),
        (
            "TLS_DHE_DSS_WITH_AES_256_CBC_SHA",
            Version::Tls10,
            "--key-type dsa1024",
        ),
    ] {
        let flags = format!("--root www --legacy --suite {suite} --tls {version} {flags}");
        let mut server = folder.start(&flags);
        assert_has(&server.stderr(), "is weak");
        let roots = pki::load_certificates(server.development_ca()).unwrap();

        let suite: Suite = suite.parse().unwrap();
        let settings = ClientSettings {
            versions: vec![version],
            suites: vec![suite],
            engine: Some(Engine::Classic),
            legacy: true,
            trust: Trust::Roots(roots.iter().map(|root| root.der().clone()).collect()),
            ..ClientSettings::default()
        };
        let client = Client::new(&settings, &[], false).unwrap();
        let mut sessions = Sessions::default();
        for resumed in [false, true] {
            let seen = block_on(fetch(&server, &client, &mut sessions));
            let seen = (seen.engine, seen.version, seen.suite, seen.resumed);
            assert_eq!(seen, (Engine::Classic, version, suite, resumed));
        }
    }
}

#[test]
fn stray_records_around_a_hello_do_not_force_the_classic_engine() {
    const WARNING: [u8; 7] = [21, 3, 3, 0, 2, 1, 112];
    const ALERT: u8 = 21;
    let folder = Folder::new();
    let server = folder.serve("--legacy --tls 1.0,1.2,1.3");
    let mut hello = Vec::new();
    let mut session = folder.client().version(Version::Tls12).session();
    session.write_tls(&mut hello).unwrap();
    let mut socket = tcp(server.https);
    socket
        .write_all(&[WARNING.repeat(5), hello].concat())
        .unwrap();
    let mut record_type = [0];
    let count = socket.read(&mut record_type).unwrap();
    assert!(
        count == 0 || record_type == [ALERT],
        "the hello was answered"
    );
}
