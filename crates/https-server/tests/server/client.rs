//! A blocking client that sends exactly the bytes it is given. Its cryptography is ring's, so it
//! shares no public-key code with the server.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::sync::Arc;

use pki::Identity;
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::{PrivateKeyDer, ServerName, pem::PemObject};
use rustls::{ClientConfig, ClientConnection, HandshakeKind, RootCertStore, StreamOwned};
use tls_suites::catalogue::Version;

use crate::harness::PATIENCE;

/// Each has a session store of its own, which its clones share.
#[derive(Clone)]
pub(crate) struct Client {
    roots: RootCertStore,
    pub(crate) config: ClientConfig,
    host: String,
}

impl Client {
    pub(crate) fn trusting(ca: &Path) -> Self {
        let mut roots = RootCertStore::empty();
        for ca in pki::load_certificates(ca).unwrap() {
            roots.add(ca.der().clone()).unwrap();
        }
        Self {
            config: configure(&roots, provider(), Version::Tls13, None),
            roots,
            host: "localhost".to_owned(),
        }
    }

    pub(crate) fn with(
        mut self,
        provider: CryptoProvider,
        version: Version,
        identity: Option<&Identity>,
    ) -> Self {
        self.config = configure(&self.roots, provider, version, identity);
        self
    }

    pub(crate) fn version(self, version: Version) -> Self {
        self.with(provider(), version, None)
    }

    pub(crate) fn host(mut self, host: &str) -> Self {
        self.host = host.to_owned();
        self
    }

    pub(crate) fn http2(mut self) -> Self {
        self.config.alpn_protocols = vec![b"h2".to_vec()];
        self
    }

    pub(crate) fn session(&self) -> ClientConnection {
        let name = ServerName::try_from(self.host.clone()).unwrap();
        ClientConnection::new(Arc::new(self.config.clone()), name).unwrap()
    }

    pub(crate) fn connect(&self, address: SocketAddr) -> io::Result<Connection> {
        self.connect_over(tcp(address))
    }

    pub(crate) fn connect_over(&self, mut socket: TcpStream) -> io::Result<Connection> {
        let mut session = self.session();
        while session.is_handshaking() {
            session.complete_io(&mut socket)?;
        }
        Ok(Connection {
            resumed: session.handshake_kind() == Some(HandshakeKind::Resumed),
            leaf: session.peer_certificates().unwrap()[0].to_vec(),
            stream: BufReader::new(Box::new(StreamOwned::new(session, socket))),
        })
    }

    /// Fetches a page, and tells whether the handshake resumed.
    pub(crate) fn fetch(&self, address: SocketAddr) -> io::Result<bool> {
        let mut connection = self.connect(address)?;
        connection
            .stream
            .get_mut()
            .write_all(b"GET /hello.txt HTTP/1.0\r\n\r\n")?;
        assert!(connection.rest()?.ends_with(b"\r\n\r\nhello\n"));
        Ok(connection.resumed)
    }
}

#[allow(deprecated, reason = "an independent peer is the point")]
pub(crate) fn provider() -> CryptoProvider {
    use ring::kx_group::{SECP256R1, SECP384R1, X25519};
    CryptoProvider {
        kx_groups: vec![X25519, SECP256R1, SECP384R1],
        ..ring::default_provider()
    }
}

fn configure(
    roots: &RootCertStore,
    mut provider: CryptoProvider,
    version: Version,
    identity: Option<&Identity>,
) -> ClientConfig {
    let version = version.to_rustls().unwrap();
    provider
        .cipher_suites
        .retain(|suite| suite.version() == version);
    let builder = ClientConfig::builder_with_provider(provider.into())
        .with_protocol_versions(&[version])
        .unwrap()
        .with_root_certificates(roots.clone());
    let Some(identity) = identity else {
        return builder.with_no_client_auth();
    };
    let key = PrivateKeyDer::from_pem_slice(identity.to_pem().as_bytes()).unwrap();
    builder
        .with_client_auth_cert(identity.chain_der(), key)
        .unwrap()
}

pub(crate) fn tcp(address: SocketAddr) -> TcpStream {
    let socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket.set_nodelay(true).unwrap();
    socket
}

pub(crate) fn get_plain(address: SocketAddr, target: &str) -> Reply {
    Connection::plain(address).get(target, &[])
}

pub(crate) trait Stream: Read + Write + Send {}
impl<T: Read + Write + Send> Stream for T {}

pub(crate) struct Connection {
    pub(crate) stream: BufReader<Box<dyn Stream>>,
    pub(crate) resumed: bool,
    pub(crate) leaf: Vec<u8>,
}

impl Connection {
    pub(crate) fn plain(address: SocketAddr) -> Self {
        Self {
            stream: BufReader::new(Box::new(tcp(address))),
            resumed: false,
            leaf: Vec::new(),
        }
    }

    pub(crate) fn send(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.stream.get_mut().write_all(bytes.as_ref()).unwrap();
        self.stream.get_mut().flush().unwrap();
        self
    }

    pub(crate) fn ask(&mut self, method: &str, target: &str, headers: &[&str]) -> &mut Self {
        let headers: String = headers.iter().map(|line| format!("{line}\r\n")).collect();
        self.send(format!(
            "{method} {target} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n"
        ))
    }

    pub(crate) fn get(&mut self, target: &str, headers: &[&str]) -> Reply {
        self.ask("GET", target, headers).reply()
    }

    pub(crate) fn get_from(&mut self, host: &str, target: &str) -> Reply {
        self.send(format!("GET {target} HTTP/1.1\r\nHost: {host}\r\n\r\n"))
            .reply()
    }

    pub(crate) fn head(&mut self) -> Reply {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert!(self.stream.read_line(&mut head).unwrap() > 0, "cut: {head}");
        }
        Reply {
            status: head[9..12].parse().unwrap(),
            head,
            body: Vec::new(),
        }
    }

    pub(crate) fn reply(&mut self) -> Reply {
        let mut reply = self.head();
        reply.body = vec![0; reply.header("content-length").parse().unwrap_or(0)];
        self.stream.read_exact(&mut reply.body).unwrap();
        reply
    }

    /// Everything up to the end. Over TLS it is an error unless close_notify marks that end.
    pub(crate) fn rest(&mut self) -> io::Result<Vec<u8>> {
        let mut rest = Vec::new();
        self.stream.read_to_end(&mut rest).map(|_| rest)
    }
}

#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) head: String,
    pub(crate) body: Vec<u8>,
}

impl Reply {
    /// Empty if absent.
    pub(crate) fn header(&self, name: &str) -> &str {
        let mut fields = self.head.lines().filter_map(|line| line.split_once(": "));
        fields
            .find(|field| field.0 == name)
            .map_or("", |field| field.1)
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}
