//! The peers that are built here: `go/peer.go`, and `rustls-peer` of the `benches` package.
//!
//! Both take the same arguments, with numbers as they are on the wire and 0 for "the defaults":
//!
//! ```text
//! list                                    print a name, then `suite N` and `group N` lines
//! server VERSION SUITE GROUP MUTUAL PORT  answer two connections
//! client VERSION SUITE GROUP MUTUAL PORT  make a full handshake and a resumed one
//! ```

use std::path::{Path, PathBuf};
use std::process::Command;

use interop::Result;
use tls_suites::catalogue::{Group, KeyType, MlDsaLevel, Suite};

use super::{Abilities, Kind, Peer, Run, ask, command};

pub(super) fn build_go(folder: &Path) -> Result<PathBuf> {
    std::fs::write(folder.join("peer.go"), include_str!("../../go/peer.go"))?;
    let mut build = command("go".as_ref(), "build -o go-peer peer.go", folder);
    match build.env("CGO_ENABLED", "0").status() {
        Ok(status) if status.success() => Ok(folder.join("go-peer")),
        failure => Err(format!("cannot build the Go peer: {failure:?}").into()),
    }
}

pub(super) fn find(kind: Kind, program: PathBuf) -> Result<Peer> {
    let listing = ask(&program, "list", ".".as_ref())?;
    let numbers = |label: &'static str| {
        let lines = listing.lines();
        lines.filter_map(move |line| line.strip_prefix(label)?.parse().ok())
    };
    let mut keys = vec![KeyType::P256, KeyType::P384, KeyType::P521];
    keys.push(KeyType::Ed25519);
    keys.extend([2048, 3072, 4096].map(KeyType::Rsa));
    if kind == Kind::Go {
        keys.extend([1024, 1536].map(KeyType::Rsa));
    } else {
        keys.extend(MlDsaLevel::ALL.map(KeyType::MlDsa));
    }
    let abilities = Abilities {
        suites: numbers("suite ").filter_map(Suite::from_id).collect(),
        groups: numbers("group ").filter_map(Group::from_id).collect(),
        keys,
        sha1: false,
        any_ecdsa_hash: kind == Kind::Go,
    };
    let name = listing.lines().next().ok_or("the peer listed nothing")?;
    Ok(Peer {
        name: name.into(),
        kind,
        program,
        cases: abilities.cases(),
    })
}

pub(super) fn role(role: &str, run: Run<'_>) -> Command {
    let (version, mutual) = (run.case.version.id(), u8::from(run.case.mutual));
    let suite = run.case.suite.map_or(0, Suite::id);
    let (group, port) = (run.case.group.map_or(0, Group::id), run.address.port());
    let line = format!("{role} {version} {suite} {group} {mutual} {port}");
    command(&run.peer.program, &line, run.folder)
}
