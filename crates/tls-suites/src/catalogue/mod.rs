//! The names and properties of every version, suite, group, key type and signature scheme.
//!
//! Each type lists its values with `all()`, prints its usual name and parses any of its names.
//! Parsing ignores case, takes `-` for `_`, and suggests the nearest name when it fails.
//! With serde, each is the string that it prints.
//!
//! ```
//! use tls_suites::catalogue::{Group, Suite};
//!
//! let suite: Suite = "ecdh-ecdsa-rc4-sha".parse()?;
//! assert_eq!(suite.to_string(), "TLS_ECDH_ECDSA_WITH_RC4_128_SHA");
//! assert!(suite.legacy_reason().is_some());
//! assert_eq!("P-256".parse::<Group>()?.security_bits(), 128);
//! # Ok::<(), tls_suites::catalogue::UnknownName>(())
//! ```

mod curve;
mod group;
mod key_type;
mod names;
#[doc(hidden)]
pub mod oid;
mod scheme;
mod suite;
mod unsupported;
mod version;

pub use ecc_core::Curve;
pub use group::Group;
pub use key_type::{KeyType, MlDsaLevel};
pub use names::UnknownName;
pub use scheme::{SignatureAlgorithm, SignatureScheme};
pub use suite::{Cipher, KeyExchange, Suite};
pub use version::{Engine, Version};
