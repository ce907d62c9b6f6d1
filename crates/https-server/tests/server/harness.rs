//! A scratch folder, and a server process that works in it.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;

use pki::{Authority, Identity, Profile};
use rustix::process::{Pid, Signal};
use test_kit::Desk;
pub(crate) use test_kit::{PATIENCE, Process, assert_has, eventually, words};
use tls_suites::catalogue::KeyType;

use crate::client::{Client, Connection, Reply, get_plain};

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_https-server");

/// Holds `www/`, `ca.pem`, and `localhost.pem` with its key.
pub(crate) struct Folder {
    desk: Desk,
    pub(crate) authority: Authority,
}

impl Folder {
    pub(crate) fn new() -> Self {
        let folder = Self {
            desk: Desk::new(PROGRAM),
            authority: Authority::new("Test CA", KeyType::P256).unwrap(),
        };
        folder.write("ca.pem", folder.authority.certificate().to_pem());
        folder.issue("localhost.pem", "localhost", KeyType::P256);
        folder.write("www/hello.txt", "hello\n");
        folder
    }

    /// Empty until the server has made the file.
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

    /// Serves `www/` with the folder's certificate.
    pub(crate) fn serve(&self, flags: &str) -> Running {
        self.start(&format!("--root www --cert localhost.pem {flags}"))
    }

    pub(crate) fn start(&self, flags: &str) -> Running {
        self.launch(&mut self.command(flags))
    }

    /// Serves `www/` with at most this many open files.
    pub(crate) fn serve_limited(&self, descriptors: u32, flags: &str) -> Running {
        let script = format!("ulimit -n {descriptors} && exec \"$0\" \"$@\"");
        let mut command = self.command_for("sh", "-c");
        command.args([&script, PROGRAM, "--root=www", "--cert=localhost.pem"]);
        self.launch(command.args(words(flags)))
    }

    pub(crate) fn launch(&self, command: &mut Command) -> Running {
        command.args(words("--listen 0 --listen-plain 0 --redirect-http 0"));
        command.args(words("--metrics 0 --workers 2"));
        let mut process = Process::logged(command).unwrap();
        let mut address = |prefix: &str| {
            let rest = process.wait_for_line(prefix).unwrap();
            rest.trim_end_matches("/metrics").parse().unwrap()
        };
        Running {
            https: address("listening on https://"),
            plain: address("serving without TLS on http://"),
            redirect: address("redirecting from http://"),
            metrics: address("metrics on http://"),
            client: self.client(),
            process,
            _folder: self.desk.clone(),
        }
    }
}

impl Deref for Folder {
    type Target = Desk;

    fn deref(&self) -> &Desk {
        &self.desk
    }
}

pub(crate) struct Running {
    pub(crate) https: SocketAddr,
    pub(crate) plain: SocketAddr,
    pub(crate) redirect: SocketAddr,
    pub(crate) metrics: SocketAddr,
    pub(crate) client: Client,
    pub(crate) process: Process,
    _folder: Desk,
}

impl Running {
    pub(crate) fn connect(&self) -> Connection {
        self.client.connect(self.https).unwrap()
    }

    pub(crate) fn get(&self, target: &str) -> Reply {
        self.get_with(target, &[])
    }

    pub(crate) fn get_with(&self, target: &str, headers: &[&str]) -> Reply {
        self.connect().get(target, headers)
    }

    pub(crate) fn health(&self) -> Reply {
        get_plain(self.metrics, "/health")
    }

    pub(crate) fn stderr(&self) -> String {
        self.process.stderr_text()
    }

    /// What a server with a development certificate suggests.
    pub(crate) fn curl_line(&mut self) -> String {
        format!("curl {}", self.process.wait_for_line("curl ").unwrap())
    }

    /// The CA that it names there.
    pub(crate) fn development_ca(&mut self) -> PathBuf {
        self.curl_line().split(' ').nth(2).unwrap().into()
    }

    #[track_caller]
    pub(crate) fn assert_memory_below(&self, megabytes: u64) {
        let peak = tool_support::peak_memory(self.process.id()).unwrap();
        assert!(peak < megabytes << 20, "{peak}");
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_child(&self.process)
    }

    pub(crate) fn signal(&self, signal: Signal) {
        self.process.signal(signal).unwrap();
    }

    /// The value of a series, named without the `https_server_` prefix.
    pub(crate) fn metric(&self, series: &str) -> f64 {
        let page = get_plain(self.metrics, "/metrics").text();
        let lines = page.lines().map(|l| l.trim_start_matches("https_server_"));
        let mut samples = lines.filter_map(|line| line.rsplit_once(' '));
        let found = samples.find(|(name, _)| *name == series);
        found.expect(series).1.parse().unwrap()
    }

    pub(crate) fn await_open_connections(&self, count: u32) {
        let open = || self.metric("connections_open");
        eventually("that many are open", || open() == f64::from(count));
    }

    pub(crate) fn await_metric(&self, series: &str, at_least: u32) {
        eventually(series, || self.metric(series) >= f64::from(at_least));
    }
}

/// Bytes in which a shifted or repeated stretch shows.
pub(crate) fn pattern(len: usize) -> Vec<u8> {
    let byte = |at: u32| (at.wrapping_mul(2_654_435_761) >> 24) as u8;
    (0..len as u32).map(byte).collect()
}
