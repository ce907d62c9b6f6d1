//! `tls-lab cert`, `smime` and `browser`, run as a user runs them.

mod browser;
mod cert;
mod peers;
mod post_quantum;
mod smime;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;
use test_kit::Peer;

const LAB: &str = env!("CARGO_BIN_EXE_tls-lab");

/// A folder to work in. It holds `pw`, a file with the password `secret`.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.write("pw", "secret\n");
        // Enough for every version of OpenSSL, whatever its own configuration says.
        desk.write("openssl.cnf", "[req]\ndistinguished_name=dn\n[dn]\n");
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn command(&self, program: &str, args: &str) -> Command {
        let mut command = Command::new(program);
        command.args(args.split_whitespace()).current_dir(&self.0);
        command.env("XDG_DATA_HOME", self.path("data"));
        command.env("OPENSSL_CONF", self.path("openssl.cnf"));
        command.stdin(Stdio::null());
        command
    }

    /// Runs a command that must succeed, and returns its stdout.
    #[track_caller]
    fn run(&self, program: &str, args: &str) -> String {
        match test_kit::run(&mut self.command(program, args)) {
            Ok(stdout) => String::from_utf8_lossy(&stdout).into_owned(),
            Err(error) => panic!("{program} {args}\n{error}"),
        }
    }

    #[track_caller]
    fn lab(&self, args: &str) -> String {
        self.run(LAB, args)
    }

    #[track_caller]
    fn refused(&self, args: &str, status: i32, words: &str) {
        let output = self.command(LAB, args).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(stderr.contains(words), "{args}\n{stderr}");
        assert_eq!(output.status.code(), Some(status), "{args}\n{stderr}");
        assert_eq!(output.stdout, b"", "{args}");
    }

    #[track_caller]
    fn show(&self, files: &str) -> serde_json::Value {
        let args = format!("cert show {files} --key-password-file pw --json -");
        serde_json::from_str(&self.lab(&args)).unwrap()
    }
}

/// The system's OpenSSL, the oldest and the newest.
fn openssls() -> impl Iterator<Item = String> {
    [
        "openssl".into(),
        program(Peer::OpenSsl102),
        program(Peer::OpenSsl4),
    ]
    .into_iter()
}

fn program(peer: Peer) -> String {
    peer.path().unwrap().to_str().unwrap().into()
}
