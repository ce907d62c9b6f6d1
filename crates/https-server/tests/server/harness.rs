//! A scratch folder, and a server process that works in it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

use pki::{Authority, Identity, Profile};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tls_suites::catalogue::KeyType;

use crate::client::{Client, Connection, Reply};

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_https-server");

/// How long a test waits for what should happen, however busy the machine.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

/// Holds `www/`, `ca.pem`, and `localhost.pem` with its key.
pub(crate) struct Folder {
    path: TempDir,
    pub(crate) authority: Authority,
}

impl Folder {
    pub(crate) fn new() -> Self {
        let folder = Self {
            path: TempDir::new().unwrap(),
            authority: Authority::new("Test CA", KeyType::P256).unwrap(),
        };
        folder.write("ca.pem", folder.authority.certificate().to_pem());
        folder.issue("localhost.pem", "localhost", KeyType::P256);
        folder.write("www/hello.txt", "hello\n");
        folder
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.path().join(name)
    }

    pub(crate) fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// A file of zeros that takes no disk.
    pub(crate) fn sparse(&self, name: &str, len: u64) {
        File::create(self.path(name)).unwrap().set_len(len).unwrap();
    }

    pub(crate) fn issue(&self, file: &str, host: &str, key: KeyType) -> Identity {
        let identity = self.authority.issue(&Profile::server([host]), key).unwrap();
        self.write(file, identity.to_pem().as_bytes());
        identity
    }

    pub(crate) fn client(&self) -> Client {
        Client::trusting(&self.path("ca.pem"))
    }

    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.path).stdin(Stdio::null());
        command.env("XDG_DATA_HOME", self.path("data"));
        command.env_remove("SSLKEYLOGFILE");
        command
    }

    /// Runs the server with flags that make it exit.
    pub(crate) fn run(&self, flags: &str) -> Output {
        self.command(PROGRAM).args(words(flags)).output().unwrap()
    }

    /// Serves `www/` with the folder's certificate.
    pub(crate) fn serve(&self, flags: &str) -> Running {
        self.start(&format!("--root www --cert localhost.pem {flags}"))
    }

    pub(crate) fn start(&self, flags: &str) -> Running {
        self.launch(self.command(PROGRAM).args(words(flags)))
    }

    pub(crate) fn launch(&self, command: &mut Command) -> Running {
        let (stderr, stderr_path) = (tempfile::NamedTempFile::new_in(&self.path).unwrap())
            .keep()
            .unwrap();
        command.args(words("--listen 0 --listen-plain 0 --redirect-http 0"));
        command.args(words("--metrics 0 --workers 2"));
        let mut process = Process::spawn(command.stdout(Stdio::piped()).stderr(stderr));
        let mut stdout = BufReader::new(process.0.stdout.take().unwrap());
        let mut address = |prefix: &str| {
            let mut line = String::new();
            stdout.read_line(&mut line).unwrap();
            let Some(rest) = line.trim_end().strip_prefix(prefix) else {
                panic!("{line:?}: {}", fs::read_to_string(&stderr_path).unwrap());
            };
            rest.trim_end_matches("/metrics").parse().unwrap()
        };
        Running {
            https: address("listening on https://"),
            plain: address("serving without TLS on http://"),
            redirect: address("redirecting from http://"),
            metrics: address("metrics on http://"),
            client: self.client(),
            stdout,
            stderr_path,
            process,
        }
    }
}

/// Splits at spaces; `~` stands for a space inside a word.
pub(crate) fn words(text: &str) -> impl Iterator<Item = String> {
    text.split_whitespace().map(|word| word.replace('~', " "))
}

/// Killed when dropped.
pub(crate) struct Process(pub(crate) Child);

impl Process {
    pub(crate) fn spawn(command: &mut Command) -> Self {
        Self(
            command
                .spawn()
                .unwrap_or_else(|e| panic!("{command:?}: {e}")),
        )
    }

    pub(crate) fn wait(&mut self) -> ExitStatus {
        eventually("the process exits", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub(crate) struct Running {
    pub(crate) https: SocketAddr,
    pub(crate) plain: SocketAddr,
    pub(crate) redirect: SocketAddr,
    pub(crate) metrics: SocketAddr,
    pub(crate) client: Client,
    pub(crate) stdout: BufReader<std::process::ChildStdout>,
    pub(crate) process: Process,
    stderr_path: PathBuf,
}

impl Running {
    pub(crate) fn connect(&self) -> Connection {
        self.client.connect(self.https).unwrap()
    }

    pub(crate) fn get(&self, target: &str) -> Reply {
        self.connect().get(target, &[])
    }

    pub(crate) fn stderr(&self) -> String {
        fs::read_to_string(&self.stderr_path).unwrap()
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_child(&self.process.0)
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// The value of a series, named without the `https_server_` prefix.
    pub(crate) fn metric(&self, series: &str) -> f64 {
        let page = Connection::plain(self.metrics).get("/metrics", &[]).text();
        let lines = page.lines().map(|l| l.trim_start_matches("https_server_"));
        let mut samples = lines.filter_map(|line| line.rsplit_once(' '));
        let found = samples.find(|(name, _)| *name == series);
        found.expect(series).1.parse().unwrap()
    }

    pub(crate) fn await_metric(&self, series: &str, at_least: u32) {
        eventually(series, || self.metric(series) >= f64::from(at_least));
    }
}

pub(crate) fn eventually(what: &str, mut happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !happened() {
        assert!(start.elapsed() < PATIENCE, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(40));
    }
}

/// Bytes in which a shifted or repeated stretch shows.
pub(crate) fn pattern(len: usize) -> Vec<u8> {
    let byte = |at: u32| (at.wrapping_mul(2_654_435_761) >> 24) as u8;
    (0..len as u32).map(byte).collect()
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
