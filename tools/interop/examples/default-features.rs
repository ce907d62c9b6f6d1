//! A program with rustls's default features, which adds our libraries and installs no provider.
//!
//! If one of them turned on rustls's `ring` feature too, rustls could not choose and would panic.
//! Cargo merges the features of all that it builds together, so this is a program and not a test.

use pki::{ChainShape, Profile};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tls_suites::catalogue::KeyType;

#[allow(deprecated, reason = "these are the builders that choose by features")]
fn main() -> interop::Result {
    let chain = ChainShape::new(KeyType::P256).issue(&Profile::server(["localhost"]))?;
    let mut roots = RootCertStore::empty();
    roots.add(chain.root.der().clone())?;
    ClientConfig::builder()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let key = chain.identity.key().to_pkcs8_der().to_vec().try_into()?;
    ServerConfig::builder()
        .with_no_client_auth()
        .with_single_cert(chain.identity.chain_der(), key)?;
    println!("rustls's default provider works beside tls-suites and pki");
    Ok(())
}
