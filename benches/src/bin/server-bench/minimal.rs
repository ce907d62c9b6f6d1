//! The server that a Rust programmer would write first: hyper, rustls and aws-lc-rs, with one page
//! in memory, and no files, limits or logs.

use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use crate::Result;

pub(crate) const MARKER: &str = "--hidden-minimal-server";

/// Serves until killed, if the arguments are the marker, an address, a PEM file and a page.
pub(crate) fn run_if_requested() -> Option<Result<()>> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [marker, address, pem, page] if marker == MARKER => Some(run(address, pem, page)),
        _ => None,
    }
}

fn run(address: &str, pem: &str, page: &str) -> Result<()> {
    let chain = vec![CertificateDer::from_pem_file(pem)?];
    let mut config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::from_pem_file(pem)?)?;
    config.ticketer = aws_lc_rs::Ticketer::new()?;
    // As many as https-server sends.
    config.send_tls13_tickets = 1;
    let page = Bytes::from(std::fs::read(page)?);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(serve(address, Arc::new(config).into(), page))
}

async fn serve(address: &str, acceptor: TlsAcceptor, page: Bytes) -> Result<()> {
    let listener = TcpListener::bind(address).await?;
    loop {
        let (socket, _) = listener.accept().await?;
        socket.set_nodelay(true)?;
        let (handshake, page) = (acceptor.accept(socket), page.clone());
        let service = service_fn(move |_| {
            let response = http::Response::new(Full::new(page.clone()));
            std::future::ready(Ok::<_, Infallible>(response))
        });
        tokio::spawn(async move {
            if let Ok(stream) = handshake.await {
                let _ =
                    (http1::Builder::new().serve_connection(TokioIo::new(stream), service)).await;
            }
        });
    }
}
