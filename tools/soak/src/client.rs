//! Blocking clients that can stop or stall anywhere.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::Result;
use crate::site::Site;

pub(crate) type Stream = BufReader<StreamOwned<ClientConnection, TcpStream>>;

pub(crate) fn config(
    site: &Site,
    version: &'static rustls::SupportedProtocolVersion,
) -> Result<Arc<ClientConfig>> {
    let mut roots = RootCertStore::empty();
    roots.add(site.ca.certificate().der().clone())?;
    let mut config = ClientConfig::builder_with_provider(tls_suites::default_provider().into())
        .with_protocol_versions(&[version])?
        .with_root_certificates(roots)
        .with_no_client_auth();
    config.resumption = rustls::client::Resumption::disabled();
    Ok(config.into())
}

pub(crate) fn socket(address: SocketAddr) -> Result<TcpStream> {
    let socket = TcpStream::connect(address)?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(Duration::from_secs(30)))?;
    Ok(socket)
}

pub(crate) fn session(config: &Arc<ClientConfig>) -> Result<ClientConnection> {
    Ok(ClientConnection::new(
        config.clone(),
        "localhost".try_into()?,
    )?)
}

/// Shakes hands and sends `text`.
pub(crate) fn send(address: SocketAddr, config: &Arc<ClientConfig>, text: &str) -> Result<Stream> {
    let mut stream = StreamOwned::new(session(config)?, socket(address)?);
    stream.write_all(text.as_bytes())?;
    Ok(BufReader::new(stream))
}

pub(crate) fn request(path: &str) -> String {
    format!("GET /{path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
}

/// Asks for `path`, and reads up to the body of a 200 response.
pub(crate) fn get(address: SocketAddr, site: &Site, path: &str) -> Result<Stream> {
    let config = config(site, &rustls::version::TLS13)?;
    let (mut stream, mut head) = (send(address, &config, &request(path))?, String::new());
    while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head)? > 0 {}
    ensure!(head.starts_with("HTTP/1.1 200"), "/{path} got {head:?}");
    Ok(stream)
}
