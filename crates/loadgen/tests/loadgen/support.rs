//! Running the command in a folder of its own.

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Command, Output};

use pki::{Authority, Identity, Profile};
use serde_json::Value;
use socket2::{Domain, Socket, Type};
use tls_suites::catalogue::KeyType;

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_loadgen");

/// The working folder and data folder of a test, with a CA's certificate in `ca.pem`.
pub(crate) struct Folder {
    folder: tempfile::TempDir,
    pub(crate) authority: Authority,
}

pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Folder {
    pub(crate) fn new() -> Self {
        let authority = Authority::new("Test CA", KeyType::P256).unwrap();
        let folder = Self {
            folder: tempfile::tempdir().unwrap(),
            authority,
        };
        folder.write("ca.pem", folder.authority.certificate().to_pem());
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn server_identity(&self) -> Identity {
        let hosts = ["localhost", "127.0.0.1", "::1", "a.test", "b.test"];
        self.authority
            .issue(&Profile::server(hosts), KeyType::P256)
            .unwrap()
    }

    /// Writes a client's key and certificate to `client.pem`.
    pub(crate) fn issue_client(&self) {
        let client = self
            .authority
            .issue(&Profile::client("tester"), KeyType::P256)
            .unwrap();
        self.write("client.pem", client.to_pem());
    }

    pub(crate) fn command(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(line.split_whitespace())
            .current_dir(self.folder.path());
        command.env("XDG_DATA_HOME", self.path("data"));
        for launcher in [
            "OMPI_COMM_WORLD_RANK",
            "SLURM_PROCID",
            "JOB_COMPLETION_INDEX",
        ] {
            command.env_remove(launcher);
        }
        command
    }

    pub(crate) fn run(&self, line: &str) -> Ran {
        self.command(PROGRAM, line).output().unwrap().into()
    }

    /// Runs with the test's CA trusted, and returns the result of a run that ends with `status`.
    #[track_caller]
    pub(crate) fn result(&self, status: i32, line: &str) -> Value {
        self.run(&format!("{line} --cacert ca.pem --json -"))
            .expect(status)
            .json()
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn expect(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}", self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, words: &str) -> Self {
        assert!(
            self.stderr.contains(words),
            "no {words:?} in: {}",
            self.stderr
        );
        self
    }

    #[track_caller]
    pub(crate) fn prints(self, words: &str) -> Self {
        assert!(
            self.stdout.contains(words),
            "no {words:?} in: {}",
            self.stdout
        );
        self
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            status: output
                .status
                .code()
                .expect("it ends by itself and not by a signal"),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

/// The number at a path such as `fetches.ok`.
#[track_caller]
pub(crate) fn number(result: &Value, path: &str) -> f64 {
    let value = path.split('.').fold(result, |value, name| &value[name]);
    value
        .as_f64()
        .unwrap_or_else(|| panic!("no {path} in {}", result["warnings"]))
}

#[track_caller]
pub(crate) fn counts<const N: usize>(result: &Value, paths: [&str; N]) -> [u64; N] {
    paths.map(|path| number(result, path) as u64)
}

pub(crate) fn warns_of(result: &Value, kind: &str) -> bool {
    result["warning_kinds"]
        .as_array()
        .unwrap()
        .contains(&kind.into())
}

/// A free port that is held, and refuses connections until the socket listens.
pub(crate) fn held_port(address: &str) -> (Socket, u16) {
    let address: SocketAddr = address.parse().unwrap();
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None).unwrap();
    socket.bind(&address.into()).unwrap();
    let port = socket.local_addr().unwrap().as_socket().unwrap().port();
    (socket, port)
}
