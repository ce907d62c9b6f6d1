//! A [rustls] crypto provider whose elliptic curves and RSA come from `ecc-core` and `rsa-core`.
//!
//! ```
//! use std::sync::Arc;
//!
//! # let roots = rustls::RootCertStore::empty();
//! let config = rustls::ClientConfig::builder_with_provider(Arc::new(tls_suites::default_provider()))
//!     .with_safe_default_protocol_versions()?
//!     .with_root_certificates(roots)
//!     .with_no_client_auth();
//! # Ok::<(), rustls::Error>(())
//! ```
//!
//! - [`ProviderBuilder`] chooses other suites, groups, signature schemes and key types.
//! - [`SessionCache`] and [`Ticketer`] let a busy server resume sessions.
//! - [`catalogue`] names and describes everything that can be chosen.
//! - [`keys`] makes, reads and uses keys of every type.
//!
//! ML-KEM and ML-DSA come from `pq-core`. Hashes and ciphers come from ring, but for AES-GCM in
//! AVX-512. Our own cryptography has had no outside audit.

pub mod catalogue;
pub mod cipher;
mod exchange;
mod interner;
pub mod keys;
mod policy;
mod provider;
mod random;
mod resumption;
mod sign;
mod suites;
mod verify;
mod wiped;

pub use exchange::WaitingShare;
pub use provider::{BuildError, ProviderBuilder, default_provider};
pub use resumption::{SessionCache, Ticketer, TicketerError};
pub use rustls;
