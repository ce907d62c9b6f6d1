//! HTTP/3, against a scripted server and against Caddy.

use std::error::Error;
use std::net::UdpSocket;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use h3::error::Code;
use test_kit::{Peer, Process, assert_fields};
use tls_endpoint::quinn::{Endpoint, Incoming, TokioRuntime};
use tls_endpoint::{Protocol, ServerSettings, quic};
use tokio::sync::oneshot;

use crate::support::{Folder, counts, number, warns_of};

const PAGE: &str = r#"<img src="/a"><img src="/b"><script src="/c"></script>"#;
const HANDSHAKES: [&str; 5] = [
    "fetches.ok",
    "handshakes.full",
    "handshakes.resumed",
    "handshakes.early_data",
    "handshakes.early_data_refused",
];

/// Ends when it is dropped.
struct Server {
    url: String,
    requests: Arc<AtomicU64>,
    _running: oneshot::Sender<()>,
}

impl Server {
    /// One that `forgets` starts each connection with an empty cache of sessions.
    fn start(folder: &Folder, forgets: bool) -> Self {
        let mut settings = ServerSettings::with_identity(folder.server_identity());
        (settings.protocols, settings.early_data) = (vec![Protocol::Http3], true);
        settings.sessions.cache = Some(Arc::default());
        let tls = tls_endpoint::Server::new(&settings).unwrap();
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        let url = format!("https://{}", socket.local_addr().unwrap());
        let (requests, (running, mut stopped)) = (Arc::new(AtomicU64::new(0)), oneshot::channel());
        let counted = requests.clone();
        let accept = async move {
            let config = Some(quic::server_config(&tls, quic::transport().into()));
            let endpoint = Endpoint::new(
                quic::endpoint_config(),
                config,
                socket,
                Arc::new(TokioRuntime),
            )
            .unwrap();
            while let Some(incoming) =
                tokio::select!(one = endpoint.accept() => one, _ = &mut stopped => None)
            {
                if forgets {
                    settings.sessions.cache = Some(Arc::default());
                    tls.replace(&settings).unwrap();
                }
                tokio::spawn(serve(incoming, counted.clone()));
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        std::thread::spawn(move || runtime.block_on(accept));
        Self {
            url,
            requests,
            _running: running,
        }
    }
}

async fn serve(
    incoming: Incoming,
    requests: Arc<AtomicU64>,
) -> Result<(), Box<dyn Error + Send + Sync>> {
    let mut connecting = incoming.accept()?;
    // A stream that is opened before the whole hello is in would wait for ever.
    connecting.handshake_data().await?;
    let (quic, _) = connecting
        .into_0rtt()
        .map_err(|_| "a server can always start early")?;
    let mut http = h3::server::builder()
        .build::<_, Bytes>(h3_quinn::Connection::new(quic.clone()))
        .await?;
    while let Some(resolver) = http.accept().await? {
        let (request, mut stream) = resolver.resolve_request().await?;
        requests.fetch_add(1, Ordering::Relaxed);
        let path = request.uri().path();
        match path {
            "/reset" => {
                stream.stop_stream(Code::H3_INTERNAL_ERROR);
                continue;
            }
            "/hints" => {
                stream
                    .send_response(http::Response::builder().status(103).body(())?)
                    .await?
            }
            _ => {}
        }
        let response = http::Response::builder()
            .header("content-length", PAGE.len() + usize::from(path == "/short"));
        stream.send_response(response.body(())?).await?;
        stream.send_data(PAGE.into()).await?;
        stream.finish().await?;
        if path == "/retire" {
            http.shutdown(0).await?;
        }
    }
    // A request may have crossed the GOAWAY.
    loop {
        let (mut late, _) = quic.accept_bi().await?;
        late.reset(Code::H3_REQUEST_REJECTED.value().try_into()?)?;
    }
}

#[test]
fn the_reuse_ratio_holds_with_and_without_early_data() {
    let folder = Folder::new();
    for (forgets, flags, expected) in [
        (false, "--fetches 8", [8, 2, 6, 0, 0]),
        (false, "--fetches 8 --early-data", [8, 2, 6, 6, 0]),
        (
            false,
            "--fetches 24 --early-data --requests-per-connection 3",
            [24, 2, 6, 6, 0],
        ),
        (true, "--fetches 8 --early-data", [8, 8, 0, 0, 6]),
    ] {
        let server = Server::start(&folder, forgets);
        let line = format!("{}/ --http 3 --parallel 1 --reuse 3/4 {flags}", server.url);
        let result = folder.result(0, &line);
        assert_eq!(counts(&result, HANDSHAKES), expected, "{flags}");
        assert_eq!(server.requests.load(Ordering::Relaxed), expected[0]);
        assert_eq!(
            number(&result, "body_bytes") as u64,
            expected[0] * PAGE.len() as u64
        );
        assert_eq!(result["settings"]["http"], "3");
    }
}

#[test]
fn the_own_server_speaks_it_with_a_post_quantum_key() {
    let line =
        "--http 3 --key-type mldsa87 --early-data --parallel 1 --fetches 8 --reuse 3/4 --json -";
    let result = Folder::new().expect(0, line).json();
    assert_eq!(counts(&result, HANDSHAKES), [8, 2, 6, 6, 0]);
    assert_eq!(result["negotiated"][0]["key_type"], "mldsa87");
}

#[test]
fn a_page_takes_one_connection() {
    let folder = Folder::new();
    let server = Server::start(&folder, false);
    let result = folder.result(
        0,
        &format!(
            "{}/ --http 3 --page --parallel 1 --fetches 2 --reuse 0",
            server.url
        ),
    );
    assert_fields!(result, "fetches.ok": 2, "handshakes.full": 2, "status_codes.200": 8);
}

#[test]
fn odd_responses_are_counted_for_what_they_are() {
    let folder = Folder::new();
    let server = Server::start(&folder, false);
    let fetch = |status, path: &str| {
        folder.result(
            status,
            &format!(
                "{}{path} --http 3 --keep-alive --parallel 1 --fetches 3 --reuse 0",
                server.url
            ),
        )
    };
    assert_fields!(fetch(0, "/hints"), "status_codes.200": 3, "handshakes.full": 1);
    assert_fields!(fetch(0, "/retire"), "fetches.ok": 3, "handshakes.full": 3);
    assert_fields!(fetch(1, "/short"), "errors.cut_response": 3);
    assert_fields!(fetch(1, "/reset"), "errors.no_response": 3, "fetches.retried": 0);
}

#[test]
fn a_server_without_http3_is_named_long_before_the_timeout() {
    let folder = Folder::new();
    let (silent, closed) = (
        UdpSocket::bind("127.0.0.1:0").unwrap(),
        UdpSocket::bind("127.0.0.1:0").unwrap(),
    );
    // The port stays taken, but is closed to all others.
    closed.connect(silent.local_addr().unwrap()).unwrap();
    for (socket, cause) in [(&closed, "errors.refused"), (&silent, "errors.connect")] {
        let url = format!("https://{}/", socket.local_addr().unwrap());
        let ran = folder.run(&format!(
            "{url} --http 3 --fetches 1 --timeout 600 --json -"
        ));
        let result = ran.expect(1).says("no server speaks HTTP/3").json();
        assert_eq!(counts(&result, [cause]), [1]);
    }
    folder.refuses("http://localhost:1/ --http 3", "always has TLS");
    folder.refuses("https://localhost:1/ --http 3 --tls 1.2", "needs TLS 1.3");
    folder.refuses("https://localhost:1/ --http 3 --proxy localhost:1", "UDP");
}

#[test]
#[ignore = "needs Caddy"]
fn caddy_resumes_and_takes_early_data() {
    let (folder, address) = (Folder::new(), test_kit::free_address());
    folder.write("server.pem", folder.server_identity().to_pem());
    folder.write("page", "0123456789".repeat(30_000));
    let global = "admin off\nauto_https off\npersist_config off\nservers {\nprotocols h1 h3\n}";
    let site = "bind 127.0.0.1\ntls server.pem server.pem\nfile_server";
    folder.write(
        "Caddyfile",
        format!(
            "{{\n{global}\n}}\nhttps://:{} {{\n{site}\n}}\n",
            address.port()
        ),
    );
    let mut command = folder.command_for(Peer::Caddy.path().unwrap(), "run");
    let mut caddy = Process::logged(&mut command).unwrap();
    test_kit::eventually("Caddy serves", || {
        caddy.stderr_text().contains("serving initial")
    });
    caddy.wait_for_port(address).unwrap();
    for (flag, early) in [("", 0), ("--early-data", 6)] {
        let url = format!("https://localhost:{}/page", address.port());
        let result = folder.result(
            0,
            &format!("{url} --http 3 --parallel 1 --fetches 8 --reuse 3/4 {flag}"),
        );
        assert_eq!(counts(&result, HANDSHAKES), [8, 2, 6, early, 0]);
        assert_fields!(result, "body_bytes": 8 * 300_000);
        assert!(!warns_of(&result, "fetches_failed"));
    }
}
