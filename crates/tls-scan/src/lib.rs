//! Finds which versions, suites, groups and keys a TLS server accepts, whether it is ready for
//! post-quantum cryptography, and what to change. This is the library behind `tls-lab scan`.
//!
//! ```no_run
//! use tls_scan::{FindingId, Scanner};
//!
//! let host = Scanner::default().scan(&"localhost:8443".parse()?);
//! for finding in &host.findings {
//!     println!("{}: {}", finding.message, finding.remedy);
//! }
//! assert!(host.error.is_none() && !host.has_finding(FindingId::NoPostQuantum));
//! # Ok::<(), tls_scan::InvalidTarget>(())
//! ```

#[macro_use]
mod labels;

mod certificate;
mod dialer;
mod findings;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod handshake;
mod http3;
mod interview;
mod list;
mod price;
mod probe;
mod registry;
mod result;
mod scanner;
mod summary;
mod survey;
mod target;

pub use certificate::{CertificateFacts, Key};
pub use findings::{Finding, FindingId};
pub use list::{Entry, parse_list};
pub use registry::{Group, Protocol, Suite};
pub use result::{
    Cause, ClientCertificate, Host, PostQuantum, Preference, Readiness, Resumption, VersionSuites,
};
pub use scanner::{Options, Scanner};
pub use summary::{Count, Report, Tally};
pub use target::{InvalidTarget, Target};

/// Cuts another party's text short, and spells out its control characters.
fn tame(text: &str) -> String {
    const MOST_CHARACTERS: usize = 300;
    tool_support::printable(&text.chars().take(MOST_CHARACTERS).collect::<String>())
}
