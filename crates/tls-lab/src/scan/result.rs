//! What a scan finds, as it is written to JSON.

use std::collections::BTreeSet;
use std::io;

use serde::Serialize;

use super::registry::Parts;

#[derive(Default, Serialize)]
pub(super) struct Host {
    pub(super) host: String,
    pub(super) rank: Option<u64>,
    pub(super) address: Option<String>,
    /// Oldest first.
    pub(super) versions: Vec<&'static str>,
    pub(super) suites: Vec<&'static str>,
    pub(super) by_version: Vec<VersionSuites>,
    pub(super) groups: Vec<String>,
    pub(super) dh_bits: BTreeSet<usize>,
    pub(super) certificates: Vec<CertificateFacts>,
    pub(super) reuses_ephemeral_keys: Option<bool>,
    pub(super) resumption: Resumption,
    pub(super) findings: Vec<Finding>,
    pub(super) connections: usize,
    pub(super) error: Option<String>,
    pub(super) error_cause: Option<&'static str>,
}

impl Host {
    pub(super) fn parts(&self) -> impl Iterator<Item = Parts<'static>> {
        self.suites.iter().copied().map(Parts)
    }

    pub(super) fn has_finding(&self, id: &str) -> bool {
        self.findings.iter().any(|finding| finding.id == id)
    }

    /// The newest version in which the suite decides the key exchange.
    pub(super) fn newest_before_tls13(&self) -> Option<&VersionSuites> {
        self.by_version.iter().rfind(|found| found.version != "1.3")
    }

    /// The suite that the server picks there, if its own order wins.
    pub(super) fn favourite(&self) -> Option<Parts<'static>> {
        let found = self
            .newest_before_tls13()
            .filter(|found| found.preference != Some("client"))?;
        found.suites.first().copied().map(Parts)
    }

    pub(super) fn fail(&mut self, error: ScanError) {
        self.error = Some(format!(
            "{}: {}",
            error.cause.label(),
            super::tame(&error.detail)
        ));
        self.error_cause = Some(error.cause.label());
    }
}

#[derive(Serialize)]
pub(super) struct VersionSuites {
    pub(super) version: &'static str,
    /// In the server's order, if it has one.
    pub(super) suites: Vec<&'static str>,
    /// `server` or `client`. With a single suite there is no telling.
    pub(super) preference: Option<&'static str>,
}

#[derive(PartialEq, Serialize)]
pub(super) struct CertificateFacts {
    pub(super) subject: String,
    pub(super) issuer: String,
    /// As `--key-type` spells it, or a description of a key that we cannot use.
    pub(super) key_type: String,
    pub(super) key_bits: Option<usize>,
    pub(super) signature: String,
    pub(super) chain_certificates: usize,
    pub(super) chain_bytes: usize,
}

/// Each is `None` if the server lacks the versions, or no handshake could be completed.
#[derive(Default, Serialize)]
pub(super) struct Resumption {
    pub(super) id: Option<bool>,
    pub(super) ticket: Option<bool>,
    pub(super) tls13: Option<bool>,
}

#[derive(Serialize)]
pub(super) struct Finding {
    pub(super) id: &'static str,
    pub(super) message: String,
    pub(super) remedy: &'static str,
    /// The command that prices the remedy.
    pub(super) compare: Option<String>,
}

/// Why a scan stopped.
#[derive(Debug)]
pub(super) struct ScanError {
    pub(super) cause: Cause,
    pub(super) detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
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
    pub(super) fn because(self, detail: impl ToString) -> ScanError {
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
