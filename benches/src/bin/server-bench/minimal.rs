//! The server that a Rust programmer would write first: hyper, rustls and aws-lc-rs, with its pages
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

const MARKER: &str = "--hidden-minimal-server";

/// Serves until killed, if the arguments are the marker, an address, a PEM file and a folder.
pub(crate) fn run_if_requested() -> Option<Result<()>> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [marker, address, pem, root] if marker == MARKER => Some(run(address, pem, root)),
        _ => None,
    }
}

fn run(address: &str, pem: &str, root: &str) -> Result<()> {
    let chain = vec![CertificateDer::from_pem_file(pem)?];
    let mut config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::from_pem_file(pem)?)?;
    config.ticketer = aws_lc_rs::Ticketer::new()?;
    // As many as https-server sends.
    config.send_tls13_tickets = 1;
    let mut pages = Vec::new();
    for file in std::fs::read_dir(root)?.flatten() {
        let path = format!("/{}", file.file_name().display());
        pages.push((path, Bytes::from(std::fs::read(file.path())?)));
    }
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(serve(address, Arc::new(config).into(), pages.leak()))
}

async fn serve(
    address: &str,
    acceptor: TlsAcceptor,
    pages: &'static [(String, Bytes)],
) -> Result<()> {
    let listener = TcpListener::bind(address).await?;
    loop {
        let (socket, _) = listener.accept().await?;
        socket.set_nodelay(true)?;
        let handshake = acceptor.accept(socket);
        let service = service_fn(move |request: http::Request<_>| {
            let page = pages.iter().find(|page| page.0 == request.uri().path());
            let response = http::Response::new(Full::new(
                page.map(|page| page.1.clone()).unwrap_or_default(),
            ));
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
