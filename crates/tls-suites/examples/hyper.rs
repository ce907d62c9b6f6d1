//! Serves HTTP/1.1 with hyper and tokio-rustls on a loopback port.
//!
//! ```text
//! cargo run -p tls-suites --example hyper -- cert.pem key.pem 8443
//! ```

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::Response;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject as _;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

type Error = Box<dyn std::error::Error + Send + Sync>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let [cert, key, port] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        return Err("usage: hyper CERT.pem KEY.pem PORT".into());
    };
    let chain = CertificateDer::pem_file_iter(cert)?.collect::<Result<_, _>>()?;
    let config = ServerConfig::builder_with_provider(Arc::new(tls_suites::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::from_pem_file(key)?)?;
    let acceptor = TlsAcceptor::from(Arc::new(config));

    let listener = TcpListener::bind(("127.0.0.1", port.parse()?)).await?;
    println!("listening on https://{}", listener.local_addr()?);
    loop {
        let (socket, _) = listener.accept().await?;
        let acceptor = acceptor.clone();
        tokio::spawn(async move {
            if let Err(error) = serve(acceptor, socket).await {
                eprintln!("a client failed: {error}");
            }
        });
    }
}

async fn serve(acceptor: TlsAcceptor, socket: TcpStream) -> Result<(), Error> {
    let stream = timeout(Duration::from_secs(10), acceptor.accept(socket)).await??;
    let hello = async |_| Ok::<_, Infallible>(Response::new(Full::new(Bytes::from("hello\n"))));
    http1::Builder::new()
        .timer(TokioTimer::new())
        .serve_connection(TokioIo::new(stream), service_fn(hello))
        .await?;
    Ok(())
}
