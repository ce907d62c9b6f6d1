//! Reads, issues, verifies and converts keys and certificates, for every key type of the catalogue.
//!
//! | To | Use |
//! | --- | --- |
//! | load a key and its chain from files in any ordinary form | [`Identity::load`] |
//! | load trusted certificates | [`load_certificates`] |
//! | issue certificates | [`Authority`], [`Profile`], [`Request`] |
//! | make a chain as large as a public site's, to measure it | [`ChainShape`] |
//! | get a `localhost` certificate with no set-up | [`DevelopmentCa`] |
//! | verify a chain | [`verify_chain`] |
//! | sign and verify mail | [`smime`] |
//!
//! ```
//! use std::time::SystemTime;
//! use pki::{Authority, Profile, Purpose, Strength, verify_chain};
//!
//! let ca = Authority::new("Example CA", "p384".parse()?)?;
//! let server = ca.issue(&Profile::server(["example.test"]), "p256".parse()?)?;
//!
//! let roots = [ca.certificate().clone()];
//! let purpose = Purpose::Server("example.test");
//! verify_chain(&server.chain_der(), &roots, purpose, Strength::Modern, SystemTime::now())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod authority;
mod bundle;
mod certificate;
mod development;
mod error;
mod formats;
mod identity;
mod names;
mod pem;
mod profile;
mod random;
mod request;
mod shape;
mod signature;
pub mod smime;
mod verify;

pub use authority::Authority;
pub use bundle::{Bundle, load_certificates};
pub use certificate::{Certificate, KeyUse};
pub use development::DevelopmentCa;
pub use error::Error;
pub use identity::Identity;
pub use profile::Profile;
pub use request::Request;
pub use shape::{ChainShape, IssuedChain};
pub use signature::Signer;
pub use verify::{Purpose, Strength, VerifyError, verify_chain};
