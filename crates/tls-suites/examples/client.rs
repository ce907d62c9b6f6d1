//! Fetches `/` over HTTPS and prints the response.
//!
//! ```text
//! cargo run -p tls-suites --example client -- ca.pem localhost 8443
//! ```

use std::io::{self, Write as _};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject as _;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [ca, host, port] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        return Err("usage: client CA.pem HOST PORT".into());
    };
    let mut roots = RootCertStore::empty();
    for root in CertificateDer::pem_file_iter(ca)? {
        roots.add(root?)?;
    }
    let config = ClientConfig::builder_with_provider(Arc::new(tls_suites::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();

    let socket = TcpStream::connect((host.as_str(), port.parse()?))?;
    socket.set_read_timeout(Some(Duration::from_secs(10)))?;
    let connection = ClientConnection::new(Arc::new(config), host.clone().try_into()?)?;
    let mut stream = StreamOwned::new(connection, socket);
    let request = format!("GET / HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes())?;

    let suite = stream.conn.negotiated_cipher_suite();
    if let Some((suite, group)) = suite.zip(stream.conn.negotiated_key_exchange_group()) {
        eprintln!("negotiated {suite:?} with {group:?}");
    }
    io::copy(&mut stream, &mut io::stdout())?;
    Ok(())
}
