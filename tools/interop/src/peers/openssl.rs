//! `openssl s_client` and `openssl s_server`.

use std::ffi::{OsStr, OsString};
use std::process::Command;

use interop::{REPLY, REQUEST, Result};
use tls_suites::catalogue::{Group, KeyType, Suite, Version};

use super::{Abilities, Peer, Run};
use crate::process::Process;

pub(super) struct OpenSsl {
    program: OsString,
    name: String,
    abilities: Abilities,
}

impl OpenSsl {
    pub(super) fn find(program: OsString) -> Result<Self> {
        let version = ask(&program, "version")?;
        let suites: Vec<Suite> = known_names(&ask(&program, "ciphers -s")?);
        // Before 3.5 there is no list of groups, and every curve works in TLS.
        let listed = ask(&program, "list -tls-groups -tls1_2")
            .and_then(|older| Ok(older + &ask(&program, "list -tls-groups -tls1_3")?));
        let groups: Vec<Group> = match listed {
            Ok(groups) => known_names(&groups),
            Err(_) => known_names(&(ask(&program, "ecparam -list_curves")? + " x25519")),
        };
        let has_key = |key: &KeyType| match key {
            KeyType::Ec(curve) => groups.contains(&Group::Ec(*curve)),
            _ => true,
        };
        let abilities = Abilities {
            keys: KeyType::all().filter(has_key).collect(),
            // A system's configuration may turn SHA-1 off, which no listing shows.
            sha1: program != "openssl",
            any_ecdsa_hash: true,
            brainpool_in_tls13: groups.contains(&Group::BrainpoolP256r1Tls13),
            session_ids: true,
            suites,
            groups,
        };
        Ok(Self {
            program,
            name: Vec::from_iter(version.split(' ').take(2)).join(" "),
            abilities,
        })
    }

    /// The options that client and server share.
    fn command(&self, tool: &str, run: Run<'_>) -> Command {
        let case = run.case;
        let mut command = Command::new(&self.program);
        command.current_dir(run.credentials).arg(tool);
        command.args(["-CAfile", "ca.pem", "-no-CApath", "-no-CAstore"]);
        command.arg("-verify_return_error");
        command.arg(format!("-tls{}", case.version).replace('.', "_"));
        if tool == "s_server" || run.mutual {
            command.args(["-cert", "cert.pem", "-key", "key.pem"]);
        }
        let (Some(suite), Some(group)) = (case.suite, case.group) else {
            return command;
        };
        let level = if case.is_legacy() { ":@SECLEVEL=0" } else { "" };
        if case.version == Version::Tls13 {
            command.args(["-ciphersuites", suite.openssl_name()]);
            command.args(["-cipher", &format!("DEFAULT{level}")]);
        } else {
            command.args(["-cipher", &format!("{}{level}", suite.openssl_name())]);
        }
        command.args(["-groups", group.openssl_name()]);
        command
    }
}

impl Peer for OpenSsl {
    fn name(&self) -> &str {
        &self.name
    }

    fn abilities(&self) -> &Abilities {
        &self.abilities
    }

    fn start_server(&self, run: Run<'_>) -> Result<Process> {
        let mut command = self.command("s_server", run);
        command.args(["-accept", "127.0.0.1:0", "-naccept", "2", "-rev"]);
        if run.mutual {
            // Without tickets, so that our client also resumes by session ID.
            command.args(["-Verify", "1", "-no_ticket"]);
        }
        Process::start(command, "")
    }

    fn connect_twice(&self, run: Run<'_>, port: u16) -> Result {
        let session = tempfile::NamedTempFile::new_in(run.credentials)?;
        for session_flag in ["-sess_out", "-sess_in"] {
            let mut command = self.command("s_client", run);
            command.args(["-connect", &format!("127.0.0.1:{port}"), "-quiet"]);
            command.args(["-servername", "localhost", "-verify_hostname", "localhost"]);
            command.arg(session_flag).arg(session.path());
            let output = Process::start(command, REQUEST)?.finish()?;
            if !output.contains(REPLY) {
                return Err(format!("s_client did not print the reply:\n{output}").into());
            }
        }
        Ok(())
    }
}

fn ask(program: &OsStr, arguments: &str) -> Result<String> {
    let mut command = Command::new(program);
    command.args(arguments.split(' '));
    Process::start(command, "")?.finish()
}

/// The words of a listing that the catalogue knows.
fn known_names<T: std::str::FromStr>(listing: &str) -> Vec<T> {
    let words = listing
        .split([':', ' ', '\n'])
        .filter(|word| word.len() > 4);
    words.filter_map(|word| word.parse().ok()).collect()
}
