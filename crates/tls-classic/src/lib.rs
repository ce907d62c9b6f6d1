//! A sans-IO TLS 1.0 to 1.2 client and server for the handshakes that rustls rules out: RSA key
//! transport, static ECDH, DSA, small and binary curves, RC4 and CBC.
//!
//! It exists to measure those handshakes. A new configuration allows TLS 1.2 with ECDHE and AES-GCM
//! only; everything weaker has to be named. To protect real traffic, use rustls.
//!
//! ```
//! use std::sync::Arc;
//!
//! use pki::{Authority, Profile, Strength};
//! use tls_classic::{ClientConfig, Connection, ServerConfig, TrustedRoots, handshake_in_memory};
//!
//! let key_type = "secp160r1".parse()?;
//! let suite = "TLS_ECDH_ECDSA_WITH_RC4_128_SHA".parse()?;
//! let authority = Authority::new("Example CA", key_type)?;
//! let identity = authority.issue(&Profile::server(["localhost"]), key_type)?;
//!
//! let mut server = ServerConfig::new(Arc::new(vec![Arc::new(identity)]));
//! server.suites = vec![suite];
//!
//! let roots = TrustedRoots::new(vec![authority.certificate().clone()], Strength::Legacy);
//! let mut client = ClientConfig::new(Arc::new(roots));
//! client.suites = vec![suite];
//! client.groups = vec!["secp160r1".parse()?];
//! client.trace = true;
//!
//! let mut client = Connection::client(Arc::new(client), "localhost".try_into()?, None)?;
//! let mut server = Connection::server(Arc::new(server));
//! handshake_in_memory(&mut client, &mut server)?;
//! assert_eq!(client.trace().unwrap().flights(), 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Connection`] does no I/O. [`Acceptor`] and [`Connector`] run it over tokio's streams.
//!
//! # Constant time
//! Lengths on the wire are public. Whether an RSA premaster secret or a CBC record was padded
//! rightly steers no branch and no address. Two leaks belong to the protocol: RC4 indexes its state
//! by key, and DHE drops the leading zeros of its secret before hashing it.

mod channel;
mod client;
mod connection;
mod error;
mod exchange;
mod handshake;
mod identity;
mod memory;
mod record;
mod secrets;
mod server;
mod session;
mod signature;
mod stream;
mod trace;
mod verify;
#[doc(hidden)]
pub mod wire;

pub use client::ClientConfig;
pub use connection::{Connection, Negotiated};
pub use error::{Alert, Error};
pub use exchange::dh_1024;
pub use identity::{ResolvesIdentity, can_serve};
pub use memory::handshake_in_memory;
#[doc(hidden)]
pub use record::RecordCost;
pub use server::ServerConfig;
pub use session::Session;
pub use stream::{Acceptor, Connector, TlsStream};
pub use trace::{Action, Algorithm, Operation, Side, Trace, TracedMessage};
pub use verify::{AcceptAnyCertificate, TrustedRoots, VerifiesPeer};
