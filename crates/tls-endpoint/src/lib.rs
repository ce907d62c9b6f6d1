//! TLS clients and servers on either engine, from a typed offer.
//!
//! A [`Choice`] of versions, suites, groups and keys picks the engine. A [`Client`] or a [`Server`]
//! starts each [`Connection`], which does no I/O and ends its handshake with a [`Negotiated`].
//! [`TlsStream`] joins one to a TCP socket, and [`quic`] runs the same settings over QUIC.
//!
//! ```
//! use pki::{Authority, Profile};
//! use tls_endpoint::{Client, ClientSettings, Server, ServerSettings, Sessions, Trust};
//!
//! let ca = Authority::new("Example CA", "p256".parse()?)?;
//! let identity = ca.issue(&Profile::server(["localhost"]), "ed25519".parse()?)?;
//! let server = Server::new(&ServerSettings::with_identity(identity))?;
//!
//! let trust = Trust::Roots(vec![ca.certificate().der().clone()]);
//! let client = Client::new(&ClientSettings { trust, ..Default::default() }, &[], false)?;
//!
//! let mut near = client.connect("localhost".try_into()?, &mut Sessions::default(), false)?;
//! let agreed = tls_endpoint::handshake_in_memory(&mut near, &mut server.accept())?;
//! assert_eq!(agreed.key_type, Some("ed25519".parse()?));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod choice;
mod client;
mod connection;
mod fault;
mod lists;
mod negotiated;
mod notes;
mod probe;
pub mod quic;
mod server;
mod sessions;
mod transport;
mod verifier;

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

pub use choice::{Choice, Offer};
pub use client::{Client, ClientSettings};
pub use connection::{Connection, Outcome, handshake_in_memory};
pub use fault::Fault;
pub use lists::{Compression, CompressionList, SuiteList};
pub use negotiated::{ClientRules, EarlyData, HandshakeBytes, Negotiated, Protocol};
pub use probe::{Probe, Sighting};
pub use quinn;
pub use server::{ClientAuth, HostMap, Server, ServerSettings, SessionStores, Site};
pub use sessions::Sessions;
pub use transport::{Socket, TlsStream, Transport, register};
pub use verifier::{Trust, fingerprint};

/// Ways to look into handshakes. All are off by default.
#[derive(Clone, Debug, Default)]
pub struct Instruments {
    /// Where secrets go, for decrypting a capture.
    pub key_log: Option<Arc<dyn rustls::KeyLog>>,
    /// Changes the rustls engine's provider, to count its key exchanges for example.
    pub provider: Option<fn(CryptoProvider) -> CryptoProvider>,
    /// Whether the classic engine keeps a [trace](Connection::trace).
    pub trace: bool,
}

impl Instruments {
    fn build(&self, builder: &tls_suites::ProviderBuilder) -> Result<Arc<CryptoProvider>, Error> {
        let adapt = self.provider.unwrap_or(std::convert::identity);
        Ok(Arc::new(adapt(builder.build().map_err(Error::new)?)))
    }
}

/// Why settings cannot be used. The message names the cause and the remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    fn new(message: impl std::fmt::Display) -> Self {
        Self(message.to_string())
    }
}

impl From<Error> for tool_support::Failure {
    fn from(error: Error) -> Self {
        Self::usage(error)
    }
}
