//! The peers that are built here: `go/peer.go`, and `rustls-peer` of the `benches` package.
//!
//! Both take the same arguments, with numbers as they are on the wire and 0 for "the defaults":
//!
//! ```text
//! list                                    print a name, then `suite N` and `group N` lines
//! server VERSION SUITE GROUP MUTUAL       print `ACCEPT address`, and answer two connections
//! client VERSION SUITE GROUP MUTUAL PORT  make a full handshake and a resumed one
//! ```
//!
//! They find their keys and certificates in the current folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use interop::Result;
use tls_suites::catalogue::{Group, KeyType, Suite};

use super::{Abilities, Peer, Run};
use crate::process::Process;

pub(super) struct Program {
    path: PathBuf,
    name: String,
    abilities: Abilities,
}

impl Program {
    pub(super) fn build_go(folder: &Path) -> Result<Self> {
        fs::write(folder.join("peer.go"), include_str!("../../go/peer.go"))?;
        let mut command = Command::new("go");
        command.args(["build", "-o", "go-peer", "peer.go"]);
        command.current_dir(folder).env("CGO_ENABLED", "0");
        Process::start(command, "")?.allow(BUILD_TIME).finish()?;
        let mut peer = Self::describe(folder.join("go-peer"))?;
        peer.abilities.keys.extend([1024, 1536].map(KeyType::Rsa));
        peer.abilities.any_ecdsa_hash = true;
        Ok(peer)
    }

    pub(super) fn build_rustls() -> Result<Self> {
        let path = match std::env::var_os("RUSTLS_PEER") {
            Some(built) => std::path::absolute(built)?,
            None => cargo_build_rustls_peer()?,
        };
        let mut peer = Self::describe(path)?;
        peer.abilities.session_ids = true;
        Ok(peer)
    }

    fn describe(path: PathBuf) -> Result<Self> {
        let mut command = Command::new(&path);
        command.arg("list");
        let listing = Process::start(command, "")?.finish()?;
        let numbers = |label: &'static str| {
            let lines = listing.lines();
            lines.filter_map(move |line| line.strip_prefix(label)?.parse().ok())
        };
        let curves = [
            KeyType::P256,
            KeyType::P384,
            KeyType::P521,
            KeyType::Ed25519,
        ];
        let abilities = Abilities {
            suites: numbers("suite ").filter_map(Suite::from_id).collect(),
            groups: numbers("group ").filter_map(Group::from_id).collect(),
            keys: [&curves[..], &[2048, 3072, 4096].map(KeyType::Rsa)].concat(),
            ..Abilities::default()
        };
        let name = listing.lines().next().ok_or("the peer listed nothing")?;
        Ok(Self {
            path,
            name: name.to_owned(),
            abilities,
        })
    }

    fn command(&self, role: &str, run: Run<'_>) -> Command {
        let numbers = [
            run.case.version.id(),
            run.case.suite.map_or(0, Suite::id),
            run.case.group.map_or(0, Group::id),
            run.mutual.into(),
        ];
        let mut command = Command::new(&self.path);
        command.current_dir(run.credentials).arg(role);
        command.args(numbers.map(|number| number.to_string()));
        command
    }
}

impl Peer for Program {
    fn name(&self) -> &str {
        &self.name
    }

    fn abilities(&self) -> &Abilities {
        &self.abilities
    }

    fn start_server(&self, run: Run<'_>) -> Result<Process> {
        Process::start(self.command("server", run), "")
    }

    fn connect_twice(&self, run: Run<'_>, port: u16) -> Result {
        let mut command = self.command("client", run);
        command.arg(port.to_string());
        Process::start(command, "")?.finish().map(drop)
    }
}

const BUILD_TIME: Duration = Duration::from_secs(20 * 60);

fn cargo_build_rustls_peer() -> Result<PathBuf> {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args(["build", "--package", "benches", "--example", "rustls-peer"]);
    command.args(["--message-format", "json-render-diagnostics"]);
    command.current_dir(env!("CARGO_MANIFEST_DIR"));
    // `cargo run` sets these for us. ring's build script watches them, and would run again.
    for (name, _) in std::env::vars_os() {
        let is_ours = |prefix| name.to_string_lossy().starts_with(prefix);
        if is_ours("CARGO_PKG_") || is_ours("CARGO_MANIFEST_") {
            command.env_remove(name);
        }
    }
    let output = Process::start(command, "")?.allow(BUILD_TIME).finish()?;
    let path = output.lines().rev().find_map(|line| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        message["executable"].as_str().map(PathBuf::from)
    });
    Ok(path.ok_or("cargo did not build rustls-peer")?)
}
