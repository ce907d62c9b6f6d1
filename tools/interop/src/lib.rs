//! rustls configurations for any provider, so that ours and a peer's run the same code.

use std::path::Path;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject as _;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{ClientConfig, RootCertStore, ServerConfig, SupportedProtocolVersion};

/// Any failure, to be printed.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// A client's and a server's configuration. `folder` has `ca.pem`, and `cert.pem` and `key.pem` for
/// `localhost` in either role.
pub fn configurations(
    provider: CryptoProvider,
    version: &'static SupportedProtocolVersion,
    folder: &Path,
    mutual: bool,
) -> Result<(ClientConfig, ServerConfig)> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(folder.join("ca.pem"))?)?;
    let (provider, roots) = (Arc::new(provider), Arc::new(roots));
    let chain = vec![CertificateDer::from_pem_file(folder.join("cert.pem"))?];
    let key = PrivateKeyDer::from_pem_file(folder.join("key.pem"))?;
    let client = ClientConfig::builder_with_provider(provider.clone())
        .with_protocol_versions(&[version])?
        .with_root_certificates(roots.clone())
        .with_client_auth_cert(chain.clone(), key.clone_key())?;
    let verifier = match mutual {
        false => WebPkiClientVerifier::no_client_auth(),
        true => WebPkiClientVerifier::builder_with_provider(roots, provider.clone()).build()?,
    };
    let server = ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(&[version])?
        .with_client_cert_verifier(verifier)
        .with_single_cert(chain, key)?;
    Ok((client, server))
}
