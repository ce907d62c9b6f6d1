//! Greets one HTTPS client at a time on a loopback port, with groups chosen by name.
//!
//! ```text
//! cargo run -p tls-suites --example server -- cert.pem key.pem 8443
//! ```

use std::io::{self, BufRead as _, BufReader, Read as _, Write as _};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::pem::PemObject as _;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use tls_suites::{ProviderBuilder, SessionCache, Ticketer};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [cert, key, port] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        return Err("usage: server CERT.pem KEY.pem PORT".into());
    };
    let chain = CertificateDer::pem_file_iter(cert)?.collect::<Result<_, _>>()?;
    let provider = ProviderBuilder::new()
        .group_names("X25519MLKEM768, X25519, P-256")?
        .build()?;
    let mut config = ServerConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::from_pem_file(key)?)?;
    config.session_storage = Arc::new(SessionCache::default());
    config.ticketer = Arc::new(Ticketer::new(Ticketer::DEFAULT_LIFETIME)?);
    let config = Arc::new(config);

    let listener = TcpListener::bind(("127.0.0.1", port.parse()?))?;
    println!("listening on https://{}", listener.local_addr()?);
    for socket in listener.incoming() {
        if let Err(error) = greet(ServerConnection::new(config.clone())?, socket?) {
            eprintln!("a client failed: {error}");
        }
    }
    Ok(())
}

fn greet(connection: ServerConnection, socket: TcpStream) -> io::Result<()> {
    socket.set_read_timeout(Some(Duration::from_secs(10)))?;
    let mut stream = StreamOwned::new(connection, socket);
    for header in BufReader::new((&mut stream).take(8192)).lines() {
        if header?.is_empty() {
            break;
        }
    }
    stream.write_all(b"HTTP/1.0 200 OK\r\nContent-Length: 6\r\n\r\nhello\n")?;
    stream.conn.send_close_notify();
    stream.flush()
}
