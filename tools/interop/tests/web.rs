//! ML-DSA with the programs that serve and read the web.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, mpsc};
use std::thread;

use pki::{ChainShape, IssuedChain, Profile};
use rustls::HandshakeKind::{self, Full, Resumed};
use rustls::sign::SingleCertAndKey;
use rustls::{ClientConfig, ClientConnection, ServerConfig, ServerConnection, StreamOwned};

use test_kit::{Desk, Nginx, PATIENCE, Peer, free_address};
use tls_suites::catalogue::{KeyType, MlDsaLevel};

const REQUEST: &[u8] = b"GET /page HTTP/1.0\r\nHost: localhost\r\n\r\n";

/// Fetches more often than a browser has spare connections, whose handshakes are full ones.
const REFETCHING: &str = "<script>for (let n = 0; n < 8; n++) {
    const request = new XMLHttpRequest(); request.open('GET', n, false); request.send();
}</script>";

/// A chain for `localhost` in either role, and a folder that holds it.
struct Site {
    chain: IssuedChain,
    folder: Desk,
}

impl Site {
    fn new(level: MlDsaLevel) -> Self {
        let profile = Profile::server(["localhost"]).for_clients();
        Self::of(
            ChainShape::web(KeyType::MlDsa(level))
                .issue(&profile)
                .unwrap(),
        )
    }

    fn of(chain: IssuedChain) -> Self {
        let folder = Desk::new("nginx");
        folder.write("ca.pem", chain.root.to_pem());
        folder.write("both.pem", chain.identity.to_pem());
        folder.write("page", "hello");
        Self { chain, folder }
    }

    fn configurations(&self, mutual: bool) -> (Arc<ClientConfig>, Arc<ServerConfig>) {
        let own = Arc::new(SingleCertAndKey::from(
            self.chain.identity.certified_key().unwrap(),
        ));
        let mut roots = rustls::RootCertStore::empty();
        roots.add(self.chain.root.der().clone()).unwrap();
        let (provider, roots) = (Arc::new(tls_suites::default_provider()), Arc::new(roots));
        let client = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .unwrap();
        let client = client
            .with_root_certificates(roots.clone())
            .with_client_cert_resolver(own.clone());
        let verifier =
            rustls::server::WebPkiClientVerifier::builder_with_provider(roots, provider.clone());
        let server = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap();
        let server = match mutual {
            true => server.with_client_cert_verifier(verifier.build().unwrap()),
            false => server.with_no_client_auth(),
        };
        (client.into(), server.with_cert_resolver(own).into())
    }

    fn nginx(&self, directives: &str) -> Nginx {
        let program = Peer::NginxCurrent.path().unwrap();
        let all = format!("ssl_certificate both.pem; ssl_certificate_key both.pem; {directives}");
        Nginx::start(program, &self.folder.path(""), "ssl", &all).unwrap()
    }
}

/// Answers every request with `page`, and reports the handshake's kind and the client's chain length.
fn serve(
    config: Arc<ServerConfig>,
    page: &'static str,
) -> (SocketAddr, mpsc::Receiver<(HandshakeKind, usize)>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (sender, receiver)) = (listener.local_addr().unwrap(), mpsc::channel());
    let answer = move |socket: TcpStream| -> interop::Result {
        let mut stream = StreamOwned::new(ServerConnection::new(config)?, socket);
        let mut lines = BufReader::new(&mut stream).lines();
        while !lines.next().ok_or("no request")??.is_empty() {}
        let presented = stream.conn.peer_certificates().map_or(0, <[_]>::len);
        let kind = match stream.conn.handshake_kind() {
            Some(Resumed) => Resumed,
            _ => Full,
        };
        sender.send((kind, presented))?;
        let len = page.len();
        write!(
            stream,
            "HTTP/1.0 200 OK\r\nContent-Type: text/html\r\nContent-Length: {len}\r\n\r\n{page}"
        )?;
        stream.conn.send_close_notify();
        Ok(stream.flush()?)
    };
    // A browser opens spare connections, which must not hold up the others.
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let answer = answer.clone();
            thread::spawn(|| answer(socket));
        }
    });
    (address, receiver)
}

fn connect(address: SocketAddr) -> TcpStream {
    let socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket
}

fn fetch(stream: &mut (impl Read + Write)) -> String {
    stream.write_all(REQUEST).unwrap();
    io::read_to_string(stream).unwrap()
}

#[test]
#[ignore = "needs a current nginx"]
fn nginx_serves_us_and_checks_our_certificate() {
    for level in MlDsaLevel::ALL {
        let site = Site::new(level);
        let nginx = site.nginx(
            "ssl_client_certificate ca.pem; ssl_verify_client on; root .;
             add_header X-Client $ssl_client_verify;",
        );
        let (client, _) = site.configurations(true);
        for kind in [Full, Resumed] {
            let tls = ClientConnection::new(client.clone(), "localhost".try_into().unwrap());
            let mut stream = StreamOwned::new(tls.unwrap(), connect(nginx.address));
            let response = fetch(&mut stream);
            assert!(
                response.contains("X-Client: SUCCESS") && response.ends_with("hello"),
                "{response}"
            );
            assert_eq!(stream.conn.handshake_kind(), Some(kind), "{level:?}");
        }
    }
}

#[test]
#[ignore = "needs a current nginx"]
fn nginx_as_a_proxy_checks_our_certificate_and_shows_its_own() {
    for level in MlDsaLevel::ALL {
        let site = Site::new(level);
        let (ours, handshakes) = serve(site.configurations(true).1, "hello");
        let front = free_address();
        let _nginx = site.nginx(&format!(
            "upstream ours {{ server {ours}; }}
             server {{ listen {front}; location / {{
                 proxy_pass https://ours; proxy_ssl_name localhost; proxy_ssl_verify on;
                 proxy_ssl_trusted_certificate ca.pem;
                 proxy_ssl_certificate both.pem; proxy_ssl_certificate_key both.pem;
             }} }}"
        ));
        for kind in [Full, Resumed] {
            assert!(fetch(&mut connect(front)).ends_with("hello"), "{level:?}");
            assert_eq!(handshakes.try_recv(), Ok((kind, 2)), "{level:?}");
        }
    }
}

/// NSS, where Chromium keeps added roots and client keys, cannot store ML-DSA. So the root is P-256
/// and the handshakes are one-way.
#[test]
#[ignore = "needs chromium and certutil"]
fn chromium_verifies_our_chains_and_resumes() {
    let root = pki::Authority::new("Root", KeyType::P256).unwrap();
    let mut frames = String::new();
    let sites = MlDsaLevel::ALL.map(|level| {
        let key_type = KeyType::MlDsa(level);
        let issuer = root.intermediate(&key_type.to_string(), key_type).unwrap();
        let identity = issuer.issue(&Profile::server(["localhost"]).timestamps(2), key_type);
        let site = Site::of(IssuedChain {
            root: root.certificate().clone(),
            identity: identity.unwrap(),
        });
        let (address, handshakes) = serve(site.configurations(false).1, REFETCHING);
        frames += &format!(
            "<iframe src=https://localhost:{}/></iframe>",
            address.port()
        );
        handshakes
    });
    let home = Desk::new("certutil").with_variable("HOME", "");
    std::fs::create_dir_all(home.path(".pki/nssdb")).unwrap();
    home.write("ca.pem", root.certificate().to_pem());
    home.write("page.html", frames);
    home.output("-d sql:.pki/nssdb -N --empty-password");
    home.output("-d sql:.pki/nssdb -A -t C,, -n root -i ca.pem");
    home.chromium("page.html");
    for handshakes in sites {
        let kinds = Vec::from_iter(handshakes.try_iter().map(|(kind, _)| kind));
        assert!(
            kinds.contains(&Full) && kinds.contains(&Resumed),
            "{kinds:?}"
        );
    }
}
