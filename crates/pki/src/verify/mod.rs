//! Path building and validation (RFC 5280, section 6). Revocation is not checked.

mod constraints;
mod policies;
#[cfg(test)]
mod tests;

use std::time::SystemTime;

use const_oid::db::rfc5280::{ID_KP_CLIENT_AUTH, ID_KP_EMAIL_PROTECTION, ID_KP_SERVER_AUTH};
use rustls::pki_types::CertificateDer;
use x509_cert::ext::pkix::KeyUsages;

pub(crate) use self::constraints::check as check_name_constraints;
use crate::signature::oid_name;
use crate::{Certificate, KeyUse};

/// The most certificates that a peer may present.
const MAX_PRESENTED: usize = 32;
/// The most certificates in a path, with its leaf and root.
const MAX_PATH_LEN: usize = 8;
/// The most issuers that one search may try.
const MAX_ATTEMPTS: usize = 64;

/// What the leaf must be good for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Purpose<'a> {
    /// A TLS server with this host name or IP address.
    Server(&'a str),
    /// A TLS client.
    Client,
    /// Signing mail.
    Email,
}

/// Whether cryptography below today's safe minimum is accepted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strength {
    /// No weak key or SHA-1 signature anywhere in the path, the root's key included.
    #[default]
    Modern,
    /// Small and binary curves, small RSA keys, DSA and SHA-1 too.
    Legacy,
}

/// Why a chain is not trusted. Each variant holds a message that names the certificate.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum VerifyError {
    /// A certificate cannot be parsed, or there is none.
    #[error("{0}")]
    Malformed(String),
    /// No path leads to a trusted root.
    #[error("{0}")]
    UnknownIssuer(String),
    /// A certificate has expired.
    #[error("{0}")]
    Expired(String),
    /// A certificate is not valid yet.
    #[error("{0}")]
    NotYetValid(String),
    /// The leaf is for other hosts.
    #[error("{0}")]
    WrongName(String),
    /// A signature is not its issuer's.
    #[error("{0}")]
    BadSignature(String),
    /// A key or signature needs [`Strength::Legacy`].
    #[error("{0}")]
    Weak(String),
    /// A key, signature or critical extension is not supported.
    #[error("{0}")]
    Unsupported(String),
    /// Basic constraints, a key usage, or a constraint on names or policies forbids this use.
    #[error("{0}")]
    NotAllowed(String),
    /// The chain would take too much work to check.
    #[error("{0}")]
    TooComplex(String),
}

/// Verifies `chain`, which is a leaf followed by other certificates in any order.
///
/// Returns the path that was found, from the leaf to one of `roots`. A leaf that is itself among
/// `roots` is a path of one. The caller checks that the leaf [allows](Certificate::allows) what
/// its key exchange does with the key.
///
/// The chain may have 32 certificates, the path 8, and the search may try 64 issuers.
pub fn verify_chain(
    chain: &[CertificateDer<'_>],
    roots: &[Certificate],
    purpose: Purpose<'_>,
    strength: Strength,
    now: SystemTime,
) -> Result<Vec<Certificate>, VerifyError> {
    if chain.len() > MAX_PRESENTED {
        let message = format!("the chain is over the limit of {MAX_PRESENTED} certificates");
        return Err(VerifyError::TooComplex(message));
    }
    let malformed = |error: crate::Error| VerifyError::Malformed(error.to_string());
    let Some((leaf, others)) = chain.split_first() else {
        return Err(VerifyError::Malformed("there is no certificate".into()));
    };
    let leaf = &Certificate::from_der(leaf).map_err(malformed)?;
    // One that cannot be parsed matters only if the path needs it.
    let (mut intermediates, mut damage) = (Vec::new(), None);
    for der in others {
        match Certificate::from_der(der) {
            Ok(certificate) => intermediates.push(certificate),
            Err(error) => damage = damage.or(Some(error)),
        }
    }
    let mut search = Search {
        roots,
        intermediates: &intermediates,
        purpose,
        strength,
        now,
        path: vec![leaf.clone()],
        attempts: 0,
    };
    search.check_alone(leaf)?;
    if !roots.contains(leaf) {
        search.extend().map_err(|error| match (error, damage) {
            (VerifyError::UnknownIssuer(why), Some(damage)) => {
                VerifyError::UnknownIssuer(format!("{why}. Also, {damage}"))
            }
            (error, _) => error,
        })?;
        if leaf.is_ca() {
            return Err(not_allowed(leaf, "is a CA's and cannot be used as a leaf"));
        }
    }
    check_leaf(leaf, purpose)?;
    Ok(search.path)
}

pub(crate) fn check_validity(
    certificate: &Certificate,
    now: SystemTime,
) -> Result<(), VerifyError> {
    if now > certificate.not_after() {
        let [_, end] = certificate.validity();
        let message = format!("{certificate} expired at {end}; renew it");
        Err(VerifyError::Expired(message))
    } else if now < certificate.not_before() {
        let [start, _] = certificate.validity();
        let message = format!("{certificate} is not valid until {start}; check the clock");
        Err(VerifyError::NotYetValid(message))
    } else {
        Ok(())
    }
}

/// A depth-first search from the leaf towards a root.
struct Search<'a> {
    roots: &'a [Certificate],
    intermediates: &'a [Certificate],
    purpose: Purpose<'a>,
    strength: Strength,
    now: SystemTime,
    path: Vec<Certificate>,
    attempts: usize,
}

impl Search<'_> {
    /// Completes `path`, or leaves it as it was and reports the most telling failure.
    fn extend(&mut self) -> Result<(), VerifyError> {
        let child = self.path[self.path.len() - 1].clone();
        let roots = self.roots.iter().map(|root| (root, true));
        let candidates = roots.chain(self.intermediates.iter().map(|other| (other, false)));
        let mut failure = None;
        for (issuer, is_root) in candidates.filter(|(c, _)| child.names_as_issuer(c)) {
            if self.path.contains(issuer) {
                continue;
            }
            match self.try_issuer(issuer, is_root) {
                Ok(()) => return Ok(()),
                Err(error @ VerifyError::TooComplex(_)) if self.attempts > MAX_ATTEMPTS => {
                    return Err(error);
                }
                // A wrong signature usually means only that another CA has the same name.
                Err(error) if matches!(failure, None | Some(VerifyError::BadSignature(_))) => {
                    failure = Some(error);
                }
                Err(_) => {}
            }
        }
        Err(failure.unwrap_or_else(|| {
            VerifyError::UnknownIssuer(format!(
                "{child} was issued by \"{}\", which is not trusted; trust that CA (--cacert), or \
                 add the missing intermediate to the chain",
                child.issuer()
            ))
        }))
    }

    fn try_issuer(&mut self, issuer: &Certificate, is_root: bool) -> Result<(), VerifyError> {
        self.attempts += 1;
        if self.attempts > MAX_ATTEMPTS || self.path.len() == MAX_PATH_LEN {
            return Err(VerifyError::TooComplex(format!(
                "no root was found within {MAX_PATH_LEN} certificates and {MAX_ATTEMPTS} attempts"
            )));
        }
        self.check_alone(issuer)?;
        self.check_authority(issuer, is_root)?;
        self.path.push(issuer.clone());
        let completed = if is_root {
            self.check_signatures()
                .and_then(|()| self.check_constraints())
        } else {
            self.extend()
        };
        if completed.is_err() {
            self.path.pop();
        }
        completed
    }

    /// From the root down, so that a stranger cannot choose the keys, and with them the cost.
    fn check_signatures(&self) -> Result<(), VerifyError> {
        (self.path.windows(2).rev()).try_for_each(|pair| self.check_signature(&pair[0], &pair[1]))
    }

    fn check_signature(
        &self,
        child: &Certificate,
        issuer: &Certificate,
    ) -> Result<(), VerifyError> {
        let Some(algorithm) = child.algorithm() else {
            return Err(VerifyError::Unsupported(format!(
                "{child} is signed with {} in a form that is not supported",
                child.signature_algorithm()
            )));
        };
        if !child.is_signed_by(issuer.public_key().map_err(unsupported)?) {
            let message = format!("{child} was not signed by the key of {issuer}");
            return Err(VerifyError::BadSignature(message));
        }
        self.refuse_weak((algorithm.is_weak()).then(|| format!("{child} is signed with SHA-1")))
    }

    /// The checks that do not depend on a certificate's place in the path.
    fn check_alone(&self, certificate: &Certificate) -> Result<(), VerifyError> {
        check_validity(certificate, self.now)?;
        certificate.public_key().map_err(unsupported)?;
        if let Some(oid) = certificate.unknown_critical_extension() {
            return Err(VerifyError::Unsupported(format!(
                "{certificate} has a critical extension that is not supported ({})",
                oid_name(oid)
            )));
        }
        let (oid, refusal) = match self.purpose {
            Purpose::Server(_) => (ID_KP_SERVER_AUTH, "is not for TLS servers"),
            Purpose::Client => (ID_KP_CLIENT_AUTH, "is not for TLS clients"),
            Purpose::Email => (ID_KP_EMAIL_PROTECTION, "is not for mail"),
        };
        if !certificate.has_purpose(oid) {
            return Err(not_allowed(certificate, refusal));
        }
        match self.strength {
            Strength::Modern => self.refuse_weak(certificate.legacy_reason()),
            Strength::Legacy => Ok(()),
        }
    }

    fn check_authority(&self, issuer: &Certificate, is_root: bool) -> Result<(), VerifyError> {
        if !(issuer.may_issue() || (is_root && issuer.may_issue_as_root())) {
            return Err(not_allowed(issuer, "may not issue certificates"));
        }
        let below = self.path[1..].iter().filter(|c| !c.is_self_issued());
        match issuer.max_path_len() {
            Some(limit) if below.count() > limit => {
                Err(not_allowed(issuer, "has more CAs under it than it allows"))
            }
            _ => Ok(()),
        }
    }

    /// Runs on a complete path only, so that no stranger's constraints are ever evaluated.
    fn check_constraints(&self) -> Result<(), VerifyError> {
        for (depth, issuer) in self.path.iter().enumerate().skip(1) {
            let cas = self.path[1..depth].iter().filter(|c| !c.is_self_issued());
            cas.chain([&self.path[0]])
                .try_for_each(|below| check_name_constraints(issuer, below))?;
        }
        policies::check(&self.path)
    }

    fn refuse_weak(&self, reason: Option<String>) -> Result<(), VerifyError> {
        match (self.strength, reason) {
            (Strength::Modern, Some(reason)) => {
                Err(VerifyError::Weak(format!("{reason}; it needs --legacy")))
            }
            _ => Ok(()),
        }
    }
}

fn check_leaf(leaf: &Certificate, purpose: Purpose<'_>) -> Result<(), VerifyError> {
    let signs = leaf.allows(KeyUse::Signature);
    let usable = match purpose {
        Purpose::Server(host) if !leaf.matches_host(host) => return Err(wrong_name(leaf, host)),
        Purpose::Server(_) => {
            signs || leaf.allows(KeyUse::KeyTransport) || leaf.allows(KeyUse::KeyAgreement)
        }
        Purpose::Client => signs,
        Purpose::Email => signs || leaf.has_usage(KeyUsages::NonRepudiation),
    };
    let refusal = || not_allowed(leaf, "has a key usage that forbids this use");
    usable.then_some(()).ok_or_else(refusal)
}

fn wrong_name(leaf: &Certificate, host: &str) -> VerifyError {
    let names = leaf.names();
    let listed = match names.len() {
        0 => "it has no subjectAltName".into(),
        1..=5 => format!("it is for {}", names.join(", ")),
        _ => format!("it is for {} and others", names[..5].join(", ")),
    };
    VerifyError::WrongName(format!("{leaf} is not valid for {host:?}: {listed}"))
}

fn not_allowed(certificate: &Certificate, why: &str) -> VerifyError {
    VerifyError::NotAllowed(format!("{certificate} {why}"))
}

fn unsupported(error: crate::Error) -> VerifyError {
    VerifyError::Unsupported(error.to_string())
}
