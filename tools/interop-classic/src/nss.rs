//! NSS's `selfserv` and `tstclnt`, from Debian's libnss3-tools.

use std::process::Command;

use tls_suites::catalogue::{KeyExchange, KeyType};

use crate::Result;
use crate::cases::Case;
use crate::credentials::Credentials;
use crate::openssl::OpenSsl;
use crate::ours::{Client, Expected, Server, block_on, demand};
use crate::process::{Peer, free_port, run};

const DATABASE: [&str; 2] = ["-d", "sql:."];

pub(crate) struct Nss<'a> {
    /// Packs our keys as PKCS#12, the only form that NSS imports.
    openssl: &'a OpenSsl,
}

impl<'a> Nss<'a> {
    pub(crate) fn new(openssl: &'a OpenSsl) -> Self {
        Self { openssl }
    }

    pub(crate) fn as_server(&self, case: &Case, keys: &Credentials) -> Result {
        let port = free_port()?;
        let mut command = self.peer("selfserv", case, keys, port)?;
        let certificate = match case.key {
            KeyType::Rsa(_) => "-n",
            KeyType::Dsa(_) => "-S",
            _ => "-e",
        };
        command.args([certificate, "server", "-D", "-t", "1"]);
        command.args(only_suite(case));
        if case.mutual {
            // Twice means required.
            command.args(["-r", "-r"]);
        }
        let mut peer = Peer::start(&mut command, None)?;
        let client = Client::new(expected(case, keys), port);
        // selfserv resumes no session that it made with a DSA key.
        let times = if matches!(case.key, KeyType::Dsa(_)) {
            1
        } else {
            2
        };
        peer.explain(block_on(client.fetch("GET body HTTP/1.0\r\n\r\n", times)))
    }

    pub(crate) fn as_client(&self, case: &Case, keys: &Credentials) -> Result {
        block_on(async {
            let server = Server::new(expected(case, keys)).await?;
            let mut command = self.peer("tstclnt", case, keys, server.port)?;
            command.args(["-4", "-h", "localhost", "-n", "client"]);
            // tstclnt crashes when told both to reconnect and which suite to use. It resumes, then,
            // only where its defaults have the suite.
            let handshakes: &[bool] = match case.suite.key_exchange() {
                KeyExchange::EcdhEcdsa | KeyExchange::EcdhRsa => {
                    command.args(only_suite(case));
                    &[false]
                }
                _ => &[false, true],
            };
            command.args(["-A", "body", "-L", &handshakes.len().to_string()]);
            let mut peer = Peer::start(&mut command, None)?;
            for &resumed in handshakes {
                peer.explain(server.echo(resumed).await)?;
            }
            let is_same = peer.finish()? == keys.body.repeat(handshakes.len());
            demand(is_same, "the peer received another body")
        })
    }

    fn peer(&self, name: &str, case: &Case, keys: &Credentials, port: u16) -> Result<Command> {
        self.make_database(keys)?;
        let mut command = tool(name, keys);
        command.args(["-p", &port.to_string(), "-G"]);
        command.args(["-V", &format!("tls{0}:tls{0}", case.version)]);
        if case.tickets {
            command.arg("-u");
        }
        Ok(command)
    }

    fn make_database(&self, keys: &Credentials) -> Result {
        if keys.folder.join("cert9.db").exists() {
            return Ok(());
        }
        run(tool("certutil", keys).args(["-N", "--empty-password"]))?;
        run(tool("certutil", keys).args(["-A", "-n", "ca", "-t", "CT,,", "-a", "-i", "ca.pem"]))?;
        // NSS serves static ECDH only if the key usage is absent or allows encipherment.
        let mut reissue = self.openssl.command("x509", keys);
        reissue.args([
            "-in",
            "server.pem",
            "-clrext",
            "-set_serial",
            "1",
            "-CAkeyform",
            "DER",
        ]);
        let certificate = run(reissue.args([
            "-CA", "ca.pem", "-CAkey", "ca.key", "-sha256", "-extfile", "names",
        ]))?;
        std::fs::write(keys.folder.join("server.crt"), certificate)?;
        for (name, certificate) in [("server", "server.crt"), ("client", "client.pem")] {
            let mut export = self.openssl.command("pkcs12", keys);
            export.args([
                "-export",
                "-in",
                certificate,
                "-inkey",
                &format!("{name}.pem"),
                "-name",
                name,
            ]);
            run(export.args(["-out", "keys.p12", "-passout", "pass:interop"]))?;
            run(tool("pk12util", keys).args(["-i", "keys.p12", "-W", "interop"]))?;
        }
        Ok(())
    }
}

fn tool(name: &str, keys: &Credentials) -> Command {
    let mut command = Command::new(name);
    command.args(DATABASE).current_dir(&keys.folder);
    command
}

fn only_suite(case: &Case) -> [String; 2] {
    ["-c".into(), format!(":{:04X}", case.suite.id())]
}

fn expected<'a>(case: &'a Case, keys: &'a Credentials) -> Expected<'a> {
    Expected {
        case,
        keys,
        extended_master_secret: true,
    }
}
