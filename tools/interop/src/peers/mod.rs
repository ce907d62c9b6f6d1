//! The other implementations. As a server, each answers an HTTP request with the file `body`. As a
//! client, each sends that file and prints what comes back.

mod nss;
mod openssl;
mod program;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use interop::Result;
use test_kit::Peer::{OpenSsl4, OpenSsl36, OpenSsl102};
use tls_suites::catalogue::Version::{self, Tls13};
use tls_suites::catalogue::{Curve, Group, KeyType, Suite};

use crate::case::{self, Case};

pub(crate) struct Peer {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    program: PathBuf,
    pub(crate) cases: Vec<Case>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    OpenSsl,
    OldOpenSsl,
    Nss,
    Go,
    Rustls,
}

impl Peer {
    pub(crate) fn resumes_by_id(&self, version: Version) -> bool {
        self.kind != Kind::Go || version == Tls13
    }
}

/// Every peer, or an error that names the one that is missing. Programs are built in `folder`.
pub(crate) fn find_all(folder: &Path) -> Result<Vec<Peer>> {
    let rustls = std::env::var_os("RUSTLS_PEER")
        .ok_or("RUSTLS_PEER is not set; run `cargo xtask interop`")?;
    // The other versions cover the rest.
    let mut post_quantum = openssl::find(std::path::absolute(OpenSsl36.path()?)?, "OpenSSL 3.6")?;
    (post_quantum.cases).retain(|case| {
        case.key.is_post_quantum() || case.group.is_some_and(Group::is_post_quantum)
    });
    Ok(vec![
        openssl::find("openssl".into(), "OpenSSL ")?,
        post_quantum,
        openssl::find(std::path::absolute(OpenSsl4.path()?)?, "OpenSSL 4")?,
        program::find(Kind::Go, program::build_go(folder)?)?,
        program::find(Kind::Rustls, std::path::absolute(rustls)?)?,
        openssl::find(std::path::absolute(OpenSsl102.path()?)?, "OpenSSL 1.0.2")?,
        Peer {
            name: "NSS".into(),
            kind: Kind::Nss,
            program: "certutil".into(),
            cases: case::for_nss(),
        },
    ])
}

/// A case with all that a peer needs to run it.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub(crate) peer: &'a Peer,
    pub(crate) case: &'a Case,
    pub(crate) folder: &'a Path,
    /// The server's, whichever side that is.
    pub(crate) address: SocketAddr,
}

impl Run<'_> {
    pub(crate) fn server(self) -> Result<Command> {
        Ok(match self.peer.kind {
            Kind::OpenSsl | Kind::OldOpenSsl => openssl::server(self),
            Kind::Go | Kind::Rustls => program::role("server", self),
            Kind::Nss => nss::server(self)?,
        })
    }

    /// Commands to run in turn, each with its number of connections. All but the first resume.
    pub(crate) fn clients(self) -> Result<Vec<(Command, usize)>> {
        Ok(match self.peer.kind {
            Kind::OpenSsl | Kind::OldOpenSsl => openssl::clients(self),
            Kind::Go | Kind::Rustls => vec![(program::role("client", self), 2)],
            Kind::Nss => vec![nss::client(self)?],
        })
    }
}

/// What a peer of the rustls engine has.
struct Abilities {
    suites: Vec<Suite>,
    groups: Vec<Group>,
    keys: Vec<KeyType>,
    /// Whether it signs and verifies handshakes with SHA-1.
    sha1: bool,
    /// Whether it signs with ECDSA and a hash that TLS 1.3 would tie to another curve.
    any_ecdsa_hash: bool,
}

impl Abilities {
    fn cases(&self) -> Vec<Case> {
        let covers = |case: &Case| {
            let scheme_fits = case.scheme.is_none_or(|scheme| {
                let is_odd_hash =
                    matches!(case.key, KeyType::Ec(_)) && !scheme.accepts_key(case.key, Tls13);
                match scheme.legacy_reason() {
                    Some(_) => self.sha1,
                    None => self.any_ecdsa_hash || !is_odd_hash,
                }
            });
            let is_new_brainpool =
                (case.key, case.version) == (KeyType::Ec(Curve::BrainpoolP256r1), Tls13);
            scheme_fits
                && (!is_new_brainpool || self.groups.contains(&Group::BrainpoolP256r1Tls13))
                && self.keys.contains(&case.key)
                && case.suite.is_none_or(|suite| self.suites.contains(&suite))
                && case.group.is_none_or(|group| self.groups.contains(&group))
        };
        case::for_rustls().into_iter().filter(covers).collect()
    }
}

fn command(program: &Path, line: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(line.split_whitespace()).current_dir(folder);
    // OpenSSL 1.0.2 would otherwise keep a seed file in the home folder.
    command.env("RANDFILE", "seed");
    command
}

/// Runs a program to a successful end, and returns what it printed.
pub(crate) fn ask(program: &Path, line: &str, folder: &Path) -> Result<String> {
    Ok(String::from_utf8(test_kit::run(&mut command(
        program, line, folder,
    ))?)?)
}

/// A flag for a command line, or nothing.
fn flag_if(condition: bool, flag: &str) -> &str {
    if condition { flag } else { "" }
}
