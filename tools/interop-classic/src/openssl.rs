//! OpenSSL 1.0.2's `s_server` and `s_client`.

use std::fs::File;
use std::path::PathBuf;
use std::process::Command;

use tls_suites::catalogue::{Group, Version};
use tokio::io::AsyncReadExt;

use crate::Result;
use crate::cases::Case;
use crate::credentials::Credentials;
use crate::ours::{Client, Expected, Server, block_on, demand};
use crate::process::{Peer, free_port, run};

pub(crate) struct OpenSsl(PathBuf);

impl OpenSsl {
    pub(crate) fn new(program: PathBuf) -> Result<Self> {
        let version = run(Command::new(&program).arg("version"))?;
        demand(
            version.starts_with(b"OpenSSL 1.0.2"),
            "OPENSSL_1_0_2 names another version",
        )?;
        Ok(Self(std::path::absolute(program)?))
    }

    pub(crate) fn as_server(&self, case: &Case, keys: &Credentials) -> Result {
        let port = free_port()?;
        let mut peer = Peer::start(self.server(case, keys, port).arg("-WWW"), None)?;
        let client = Client::new(expected(case, keys), port);
        peer.explain(block_on(client.fetch("GET /body HTTP/1.0\r\n\r\n", 2)))
    }

    pub(crate) fn as_client(&self, case: &Case, keys: &Credentials) -> Result {
        block_on(async {
            let server = Server::new(expected(case, keys)).await?;
            for (resumed, session) in [(false, "-sess_out"), (true, "-sess_in")] {
                let mut command = self.client(case, keys, server.port);
                command.args(["-quiet", session, "session.pem"]);
                let mut peer =
                    Peer::start(&mut command, Some(File::open(keys.folder.join("body"))?))?;
                peer.explain(server.echo(resumed).await)?;
                demand(
                    peer.finish()? == keys.body,
                    "the peer received another body",
                )?;
            }
            Ok(())
        })
    }

    pub(crate) fn renegotiating_server(&self, case: &Case, keys: &Credentials) -> Result {
        let port = free_port()?;
        let mut peer = Peer::start(
            self.server(case, keys, port)
                .args(["-msg", "-naccept", "1"]),
            None,
        )?;
        block_on(async {
            let mut stream = Client::new(expected(case, keys), port)
                .connect(None)
                .await?;
            peer.type_line("r")?;
            demand(stream.read_u8().await.is_err(), "the peer sent data")
        })?;
        was_refused(&peer.finish()?)
    }

    pub(crate) fn renegotiating_client(&self, case: &Case, keys: &Credentials) -> Result {
        block_on(async {
            let server = Server::new(expected(case, keys)).await?;
            let mut command = self.client(case, keys, server.port);
            let mut peer = Peer::start(command.args(["-msg", "-msgfile", "messages"]), None)?;
            let mut stream = server.accept(false).await?;
            peer.type_line("R")?;
            demand(stream.read_u8().await.is_err(), "the peer sent data")?;
            demand(
                peer.finish().is_err(),
                "the peer took its renegotiation for a success",
            )?;
            was_refused(&std::fs::read(keys.folder.join("messages"))?)
        })
    }

    pub(crate) fn command(&self, tool: &str, keys: &Credentials) -> Command {
        let mut command = Command::new(&self.0);
        command.arg(tool).current_dir(&keys.folder);
        // It would otherwise keep a seed file in the home folder.
        command.env("RANDFILE", keys.folder.join("seed"));
        command
    }

    fn server(&self, case: &Case, keys: &Credentials, port: u16) -> Command {
        let mut command = self.peer("s_server", case, keys);
        command.args(["-cert", "server.pem", "-accept", &port.to_string()]);
        command.args(["-named_curve", Group::Ec(case.curve).openssl_name()]);
        if case.mutual {
            command.args(["-Verify", "2"]);
        }
        command
    }

    fn client(&self, case: &Case, keys: &Credentials, port: u16) -> Command {
        let mut command = self.peer("s_client", case, keys);
        command.args([
            "-cert",
            "client.pem",
            "-connect",
            &format!("127.0.0.1:{port}"),
        ]);
        command.args([
            "-verify",
            "2",
            "-servername",
            "localhost",
            "-verify_hostname",
            "localhost",
        ]);
        command
    }

    fn peer(&self, tool: &str, case: &Case, keys: &Credentials) -> Command {
        let mut command = self.command(tool, keys);
        command.arg(match case.version {
            Version::Tls10 => "-tls1",
            Version::Tls11 => "-tls1_1",
            _ => "-tls1_2",
        });
        command.args(["-cipher", case.suite.openssl_name()]);
        command.args(["-curves", Group::Ec(case.curve).openssl_name()]);
        command.args(["-CAfile", "ca.pem", "-verify_return_error"]);
        if !case.tickets {
            command.arg("-no_ticket");
        }
        command
    }
}

fn expected<'a>(case: &'a Case, keys: &'a Credentials) -> Expected<'a> {
    Expected {
        case,
        keys,
        extended_master_secret: false,
    }
}

/// Looks for our alert in the peer's log of messages.
fn was_refused(log: &[u8]) -> Result {
    let log = String::from_utf8_lossy(log);
    let is_refusal =
        |line: &str| line.starts_with("<<<") && line.contains("warning no_renegotiation");
    demand(
        log.lines().any(is_refusal),
        "the peer got no no_renegotiation alert",
    )
}
