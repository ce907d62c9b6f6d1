//! A rustls client and server for any provider, so that ours and a peer's run the same code.
//!
//! The client sends [`REQUEST`]; the server sends the line back reversed, as `openssl s_server
//! -rev` does, and closes.

use std::io::{BufRead as _, BufReader, Read, Write};
use std::net::TcpStream;
use std::ops::DerefMut;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject as _;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{
    ClientConfig, ClientConnection, CommonState, ConnectionCommon, HandshakeKind, RootCertStore,
    ServerConfig, ServerConnection, SideData, Stream, SupportedProtocolVersion,
};

/// Any failure, to be printed.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// What the client sends.
pub const REQUEST: &str = "stressed\n";
/// What the server answers.
pub const REPLY: &str = "desserts\n";
/// The longest wait for a peer.
pub const TIMEOUT: Duration = Duration::from_secs(30);

/// One side's settings.
pub struct Endpoint {
    /// The cryptography.
    pub provider: Arc<CryptoProvider>,
    /// The only version to speak.
    pub version: &'static SupportedProtocolVersion,
    /// A folder with `ca.pem`, and `cert.pem` and `key.pem` for `localhost` in either role.
    pub credentials: PathBuf,
    /// Whether the client has a certificate too.
    pub mutual: bool,
}

impl Endpoint {
    /// The configuration for [`connect`].
    pub fn client_config(&self) -> Result<ClientConfig> {
        let builder = ClientConfig::builder_with_provider(self.provider.clone())
            .with_protocol_versions(&[self.version])?
            .with_root_certificates(roots(&self.credentials)?);
        if !self.mutual {
            return Ok(builder.with_no_client_auth());
        }
        let (chain, key) = identity(&self.credentials)?;
        Ok(builder.with_client_auth_cert(chain, key)?)
    }

    /// The configuration for [`answer`].
    pub fn server_config(&self) -> Result<ServerConfig> {
        let verifier = match self.mutual {
            false => WebPkiClientVerifier::no_client_auth(),
            true => {
                let roots = roots(&self.credentials)?;
                WebPkiClientVerifier::builder_with_provider(roots, self.provider.clone()).build()?
            }
        };
        let (chain, key) = identity(&self.credentials)?;
        Ok(ServerConfig::builder_with_provider(self.provider.clone())
            .with_protocol_versions(&[self.version])?
            .with_client_cert_verifier(verifier)
            .with_single_cert(chain, key)?)
    }
}

/// What one handshake really agreed, by the numbers on the wire.
#[derive(Debug)]
pub struct Negotiated {
    /// The protocol version.
    pub version: Option<u16>,
    /// The cipher suite.
    pub suite: Option<u16>,
    /// The group, unless a TLS 1.2 session was resumed.
    pub group: Option<u16>,
    /// Whether a session was resumed.
    pub resumed: bool,
    /// Whether the peer showed a certificate, now or in the session that it resumed.
    pub peer_authenticated: bool,
}

/// Connects to a loopback port, sends the request and checks the reply.
pub fn connect(config: &Arc<ClientConfig>, port: u16) -> Result<Negotiated> {
    let mut socket = TcpStream::connect(("127.0.0.1", port))?;
    let mut connection = ClientConnection::new(config.clone(), "localhost".try_into()?)?;
    let mut stream = open(&mut connection, &mut socket)?;
    stream.write_all(REQUEST.as_bytes())?;
    expect(&mut stream, REPLY)?;
    Ok(close(&mut connection, &mut socket))
}

/// Checks a client's request and answers it.
pub fn answer(config: &Arc<ServerConfig>, mut socket: TcpStream) -> Result<Negotiated> {
    let mut connection = ServerConnection::new(config.clone())?;
    let mut stream = open(&mut connection, &mut socket)?;
    expect(&mut stream, REQUEST)?;
    stream.write_all(REPLY.as_bytes())?;
    Ok(close(&mut connection, &mut socket))
}

fn open<'a, C, Side>(
    connection: &'a mut C,
    socket: &'a mut TcpStream,
) -> Result<Stream<'a, C, TcpStream>>
where
    C: DerefMut<Target = ConnectionCommon<Side>>,
    Side: SideData,
{
    socket.set_nonblocking(false)?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(TIMEOUT))?;
    socket.set_write_timeout(Some(TIMEOUT))?;
    Ok(Stream::new(connection, socket))
}

fn expect(stream: impl Read, expected: &str) -> Result {
    let mut line = String::new();
    BufReader::new(stream.take(64)).read_line(&mut line)?;
    match line == expected {
        true => Ok(()),
        false => Err(format!("expected {expected:?}, received {line:?}").into()),
    }
}

fn close<Side>(connection: &mut ConnectionCommon<Side>, socket: &mut TcpStream) -> Negotiated {
    connection.send_close_notify();
    // The peer has all that it needs, and may have closed already.
    let _ = connection.write_tls(socket);
    let state: &CommonState = connection;
    Negotiated {
        version: state.protocol_version().map(u16::from),
        suite: (state.negotiated_cipher_suite()).map(|suite| suite.suite().into()),
        group: (state.negotiated_key_exchange_group()).map(|group| group.name().into()),
        resumed: state.handshake_kind() == Some(HandshakeKind::Resumed),
        peer_authenticated: state.peer_certificates().is_some(),
    }
}

fn roots(folder: &Path) -> Result<Arc<RootCertStore>> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(folder.join("ca.pem"))?)?;
    Ok(Arc::new(roots))
}

fn identity(folder: &Path) -> Result<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)> {
    let certificate = CertificateDer::from_pem_file(folder.join("cert.pem"))?;
    let key = PrivateKeyDer::from_pem_file(folder.join("key.pem"))?;
    Ok((vec![certificate], key))
}
