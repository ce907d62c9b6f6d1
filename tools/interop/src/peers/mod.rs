//! The other implementations.

mod openssl;
mod program;

use std::path::Path;
use std::thread;

use interop::Result;
use tls_suites::catalogue::{Group, KeyType, Suite};

use crate::case::Case;
use crate::process::Process;
use openssl::OpenSsl;
use program::Program;

pub(crate) trait Peer: Send + Sync {
    fn name(&self) -> &str;

    fn abilities(&self) -> &Abilities;

    /// Starts a server that prints its port, answers two connections and exits.
    fn start_server(&self, run: Run<'_>) -> Result<Process>;

    /// Makes a full handshake and then a resumed one, and checks both replies.
    fn connect_twice(&self, run: Run<'_>, port: u16) -> Result;
}

/// A case with all that a peer needs to run it.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub(crate) case: &'a Case,
    pub(crate) credentials: &'a Path,
    pub(crate) mutual: bool,
}

/// What a peer has.
#[derive(Default)]
pub(crate) struct Abilities {
    suites: Vec<Suite>,
    groups: Vec<Group>,
    keys: Vec<KeyType>,
    /// Whether it signs and verifies handshakes with SHA-1.
    sha1: bool,
    /// Whether it signs with ECDSA and a hash that TLS 1.3 would tie to another curve.
    any_ecdsa_hash: bool,
    /// Whether it signs TLS 1.3 handshakes on brainpoolP256r1.
    brainpool_in_tls13: bool,
    /// Whether its TLS 1.2 client resumes without a ticket.
    pub(crate) session_ids: bool,
}

impl Abilities {
    pub(crate) fn cover(&self, case: &Case) -> bool {
        use tls_suites::catalogue::{Curve, Version::Tls13};
        let scheme_fits = case.scheme.is_none_or(|scheme| match case.key {
            _ if scheme.legacy_reason().is_some() => self.sha1,
            KeyType::Ec(_) => self.any_ecdsa_hash || scheme.accepts_key(case.key, Tls13),
            _ => true,
        });
        let is_brainpool = case.key == KeyType::Ec(Curve::BrainpoolP256r1);
        scheme_fits
            && (self.brainpool_in_tls13 || !(is_brainpool && case.version == Tls13))
            && self.keys.contains(&case.key)
            && case.suite.is_none_or(|suite| self.suites.contains(&suite))
            && case.group.is_none_or(|group| self.groups.contains(&group))
    }
}

/// Every peer, or an error that names the one that is missing. Programs are built in `folder`.
pub(crate) fn find_all(folder: &Path) -> Result<Vec<Box<dyn Peer>>> {
    let openssl4 = std::env::var_os("OPENSSL_4")
        .ok_or("OPENSSL_4 is not set; run `cargo xtask interop`, which installs OpenSSL 4")?;
    let (system, latest) = (OpenSsl::find("openssl".into())?, OpenSsl::find(openssl4)?);
    if !latest.name().starts_with("OpenSSL 4") {
        return Err(format!("OPENSSL_4 names {}, not OpenSSL 4", latest.name()).into());
    }
    let (go, rustls) = thread::scope(|scope| {
        let go = scope.spawn(|| Program::build_go(folder));
        let rustls = Program::build_rustls();
        (go.join(), rustls)
    });
    Ok(vec![
        Box::new(system),
        Box::new(latest),
        Box::new(go.map_err(|_| "building the Go peer panicked")??),
        Box::new(rustls?),
    ])
}
