//! What a scan finds, as it is written to JSON.

use std::collections::BTreeSet;
use std::io;

use serde::{Deserialize, Serialize};

use crate::{CertificateFacts, Finding, FindingId, Group, Protocol, Suite};

/// All that was found of one host. What is `None` could not be told.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Host {
    /// As `HOST:PORT`.
    pub host: String,
    /// From the list.
    pub rank: Option<u64>,
    /// The address that answered.
    pub address: Option<String>,
    /// Oldest first.
    pub versions: Vec<Protocol>,
    /// Of every version.
    pub suites: Vec<Suite>,
    /// Oldest first.
    pub by_version: Vec<VersionSuites>,
    /// Those used for ephemeral keys.
    pub groups: Vec<Group>,
    /// The sizes of DHE primes before TLS 1.3.
    pub dh_bits: BTreeSet<usize>,
    /// Each that some hello selects.
    pub certificates: Vec<CertificateFacts>,
    /// How far it has moved to post-quantum cryptography.
    pub post_quantum: Option<PostQuantum>,
    /// Whether it speaks HTTP/3 on the same port over UDP.
    pub http3: Option<bool>,
    /// Whether it asks clients for a certificate.
    pub client_certificate: Option<ClientCertificate>,
    /// Whether one public value came twice.
    pub reuses_ephemeral_keys: Option<bool>,
    /// Whether a second handshake resumed.
    pub resumption: Resumption,
    /// What to change. A host is sound if it has neither findings nor an error.
    pub findings: Vec<Finding>,
    /// How many the scan made.
    pub connections: usize,
    /// Why the scan stopped.
    pub error: Option<String>,
    /// The kind of that error.
    pub error_cause: Option<Cause>,
    #[serde(skip)]
    pub(crate) saw_tls13_certificate: bool,
}

impl Host {
    /// Whether it has this finding.
    pub fn has_finding(&self, id: FindingId) -> bool {
        self.findings.iter().any(|finding| finding.id == id)
    }

    /// The newest version in which the suite decides the key exchange.
    pub fn newest_before_tls13(&self) -> Option<&VersionSuites> {
        (self.by_version.iter()).rfind(|found| found.version < Protocol::Tls13)
    }

    pub(crate) fn named(host: String) -> Self {
        Self {
            host,
            ..Self::default()
        }
    }

    pub(crate) fn suites(&self) -> impl Iterator<Item = Suite> {
        self.suites.iter().copied()
    }

    pub(crate) fn suites_in(&self, version: Protocol) -> &[Suite] {
        let found = self
            .by_version
            .iter()
            .find(|found| found.version == version);
        found.map_or(&[], |found| &found.suites)
    }

    /// The suite that the server picks before TLS 1.3, if its own order wins.
    pub(crate) fn favourite(&self) -> Option<Suite> {
        let found = self.newest_before_tls13()?;
        let first = found.suites.first().copied();
        first.filter(|_| found.preference != Some(Preference::Client))
    }

    pub(crate) fn fail(&mut self, error: ScanError) {
        self.error = Some(format!("{}: {}", error.cause, crate::tame(&error.detail)));
        self.error_cause = Some(error.cause);
    }
}

/// What one version accepts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VersionSuites {
    /// The version.
    pub version: Protocol,
    /// In the server's order, if it has one.
    pub suites: Vec<Suite>,
    /// With a single suite there is no telling.
    pub preference: Option<Preference>,
}

labels! {
    /// Whose order of suites wins.
    pub enum Preference {
        Server = "server",
        Client = "client",
    }
}

/// A host's post-quantum key exchange and certificates.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PostQuantum {
    /// What a client gets that has every ML-KEM group, and sends the key shares that browsers do.
    pub key_exchange: Readiness,
    /// Whether a client that has ML-KEM, but sends a classical key share alone, must try again.
    pub retries_classical_share: bool,
    /// Whether it has an ML-DSA certificate.
    pub certificate: bool,
}

labels! {
    /// How far a host has moved to post-quantum key exchange.
    pub enum Readiness {
        /// It accepts no ML-KEM group.
        None = "none",
        /// It accepts one, but picks a classical group when it can.
        Offered = "offered",
        /// It picks one, at the cost of a HelloRetryRequest.
        Retry = "retry",
        /// It picks X25519MLKEM768 at once.
        Preferred = "preferred",
    }
}

labels! {
    /// Whether a host asks clients for a certificate.
    pub enum ClientCertificate {
        NotRequested = "not_requested",
        /// The handshake may end without one, though a request may then be refused.
        Requested = "requested",
        /// The handshake fails without one.
        Required = "required",
    }
}

/// Each is `None` if the server lacks the versions, or no handshake could be completed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Resumption {
    /// By session ID, before TLS 1.3.
    pub id: Option<bool>,
    /// By ticket, before TLS 1.3.
    pub ticket: Option<bool>,
    /// In TLS 1.3.
    pub tls13: Option<bool>,
}

#[derive(Debug)]
pub(crate) struct ScanError {
    pub(crate) cause: Cause,
    pub(crate) detail: String,
}

labels! {
    /// Why a scan stopped.
    pub enum Cause {
        Refused = "refused",
        Tls = "tls",
        Timeout = "timeout",
        InvalidHostname = "invalid_hostname",
        Reset = "reset",
        Unreachable = "unreachable",
        /// It answered at first, and then no more.
        Blocked = "blocked",
        Other = "other",
    }
}

impl Cause {
    pub(crate) fn because(self, detail: impl ToString) -> ScanError {
        ScanError {
            cause: self,
            detail: detail.to_string(),
        }
    }
}

impl From<io::Error> for ScanError {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::*;
        match error.kind() {
            TimedOut | WouldBlock => Cause::Timeout.because("no answer in time; see --timeout"),
            ConnectionRefused => Cause::Refused.because("nothing listens on that port"),
            UnexpectedEof => Cause::Reset.because("the server closed the connection"),
            ConnectionReset | ConnectionAborted | BrokenPipe => Cause::Reset.because(error),
            HostUnreachable | NetworkUnreachable => Cause::Unreachable.because(error),
            InvalidData => Cause::Tls.because(error),
            _ => Cause::Other.because(error),
        }
    }
}
