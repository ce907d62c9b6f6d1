//! What a scan finds, as it is written to JSON.

use std::collections::BTreeSet;
use std::io;

use serde::Serialize;

use crate::registry::Parts;

#[derive(Default, Serialize)]
pub struct Host {
    pub host: String,
    pub rank: Option<u64>,
    pub address: Option<String>,
    /// Oldest first.
    pub versions: Vec<&'static str>,
    pub suites: Vec<&'static str>,
    pub by_version: Vec<VersionSuites>,
    pub groups: Vec<String>,
    pub dh_bits: BTreeSet<usize>,
    pub certificates: Vec<CertificateFacts>,
    pub reuses_ephemeral_keys: Option<bool>,
    pub resumption: Resumption,
    pub findings: Vec<Finding>,
    pub connections: usize,
    pub error: Option<String>,
    pub error_cause: Option<&'static str>,
}

impl Host {
    pub(crate) fn parts(&self) -> impl Iterator<Item = Parts<'static>> {
        self.suites.iter().copied().map(Parts)
    }

    pub(crate) fn has_finding(&self, id: &str) -> bool {
        self.findings.iter().any(|finding| finding.id == id)
    }

    /// The newest version in which the suite decides the key exchange.
    pub fn newest_before_tls13(&self) -> Option<&VersionSuites> {
        self.by_version.iter().rfind(|found| found.version != "1.3")
    }

    /// The suite that the server picks there, if its own order wins.
    pub(crate) fn favourite(&self) -> Option<Parts<'static>> {
        let found = self
            .newest_before_tls13()
            .filter(|found| found.preference != Some("client"))?;
        found.suites.first().copied().map(Parts)
    }

    pub(crate) fn fail(&mut self, error: ScanError) {
        self.error = Some(format!(
            "{}: {}",
            error.cause.label(),
            crate::tame(&error.detail)
        ));
        self.error_cause = Some(error.cause.label());
    }
}

#[derive(Serialize)]
pub struct VersionSuites {
    pub version: &'static str,
    /// In the server's order, if it has one.
    pub suites: Vec<&'static str>,
    /// `server` or `client`. With a single suite there is no telling.
    pub preference: Option<&'static str>,
}

#[derive(PartialEq, Serialize)]
pub struct CertificateFacts {
    pub subject: String,
    pub issuer: String,
    /// As `--key-type` spells it, or a description of a key that we cannot use.
    pub key_type: String,
    pub key_bits: Option<usize>,
    pub signature: String,
    pub chain_certificates: usize,
    pub chain_bytes: usize,
}

/// Each is `None` if the server lacks the versions, or no handshake could be completed.
#[derive(Default, Serialize)]
pub struct Resumption {
    pub id: Option<bool>,
    pub ticket: Option<bool>,
    pub tls13: Option<bool>,
}

#[derive(Serialize)]
pub struct Finding {
    pub id: &'static str,
    pub message: String,
    pub remedy: &'static str,
    /// The command that prices the remedy.
    pub compare: Option<String>,
}

/// Why a scan stopped.
#[derive(Debug)]
pub(crate) struct ScanError {
    pub(crate) cause: Cause,
    pub(crate) detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Refused,
    Tls,
    Timeout,
    InvalidHostname,
    Reset,
    Unreachable,
    /// It answered at first, and then no more.
    Blocked,
    Other,
}

impl Cause {
    pub(crate) fn because(self, detail: impl ToString) -> ScanError {
        ScanError {
            cause: self,
            detail: detail.to_string(),
        }
    }

    fn label(self) -> &'static str {
        match self {
            Self::Refused => "refused",
            Self::Tls => "tls",
            Self::Timeout => "timeout",
            Self::InvalidHostname => "invalid_hostname",
            Self::Reset => "reset",
            Self::Unreachable => "unreachable",
            Self::Blocked => "blocked",
            Self::Other => "other",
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
