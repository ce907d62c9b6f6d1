//! Whether a host speaks HTTP/3 on the same port over UDP.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::ServerName;
use tls_endpoint::quic::{self, Route};
use tls_endpoint::quinn::{ConnectionError, Endpoint, TokioRuntime, TransportErrorCode};
use tls_endpoint::{Client, ClientSettings, Protocol, Sessions, Trust};

/// Firewalls drop UDP without a word, so silence is usual and must be cheap.
const SILENCE: Duration = Duration::from_secs(1);
const NO_APPLICATION_PROTOCOL: u8 = 120;

/// `None` if nothing answers, or the handshake fails for another reason.
pub(crate) fn is_spoken(
    address: SocketAddr,
    name: &ServerName<'static>,
    timeout: Duration,
) -> Option<bool> {
    let patience = match knock(address, timeout.min(SILENCE)) {
        Ok(()) => timeout,
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => return Some(false),
        // A server need not answer a version that it lacks.
        Err(_) => timeout.min(SILENCE),
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .ok()?;
    let handshake = async { tokio::time::timeout(patience, shake_hands(address, name)).await };
    runtime.block_on(handshake).ok()?
}

/// Sends a packet of a reserved version, which draws a list of versions (RFC 9000, 6.1 and 15).
/// Unlike quinn's socket, a connected one hears at once of a closed port.
fn knock(address: SocketAddr, patience: Duration) -> io::Result<()> {
    let socket = socket_for(address)?;
    socket.connect(address)?;
    socket.set_read_timeout(Some(patience))?;
    let mut packet = [0; 1200];
    // A long header, the version, and a connection ID of eight bytes.
    packet[..14].copy_from_slice(b"\xc0\x1a\x2a\x3a\x4a\x08tls-scan");
    socket.send(&packet)?;
    socket.recv(&mut packet).map(drop)
}

async fn shake_hands(address: SocketAddr, name: &ServerName<'static>) -> Option<bool> {
    let settings = ClientSettings {
        trust: Trust::Any,
        ..ClientSettings::default()
    };
    let client = Client::new(&settings, &[Protocol::Http3], false).ok()?;
    let (socket, runtime) = (socket_for(address).ok()?, Arc::new(TokioRuntime));
    let endpoint = Endpoint::new(quic::endpoint_config(), None, socket, runtime).ok()?;
    let route = Route {
        endpoint: &endpoint,
        address,
        name,
        transport: &quic::transport().into(),
    };
    let (connecting, _) = quic::connect(&client, route, &mut Sessions::default(), false).ok()?;
    match connecting.await {
        Ok(connection) => {
            const H3_NO_ERROR: u32 = 0x100;
            connection.close(H3_NO_ERROR.into(), &[]);
            // Lets the close leave, so that the server keeps nothing.
            tokio::time::sleep(Duration::from_millis(1)).await;
            Some(true)
        }
        Err(ConnectionError::ConnectionClosed(close)) => (close.error_code
            == TransportErrorCode::crypto(NO_APPLICATION_PROTOCOL))
        .then_some(false),
        Err(_) => None,
    }
}

fn socket_for(address: SocketAddr) -> io::Result<UdpSocket> {
    let local: IpAddr = match address.ip() {
        loopback if loopback.is_loopback() => loopback,
        IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    UdpSocket::bind((local, 0))
}
