//! A server in a process of its own, for programs that measure one.
//!
//! The program runs itself again in a hidden mode, so no second binary has to be installed:
//!
//! ```no_run
//! // The first line of `main`.
//! https_server::child::run_if_requested();
//!
//! let server = https_server::child::Child::spawn(["--key-type", "rsa2048", "--workers", "1"])?;
//! println!("https://{} is process {}", server.addr(), server.pid());
//! # Ok::<(), https_server::Failure>(())
//! ```

use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, Read};
use std::net::SocketAddr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use serde::{Deserialize, Serialize};
use tool_support::Failure;

use crate::{Server, Settings};

/// The first argument of a process that is to be a server.
const MARKER: &str = "--hidden-https-server";

/// Long enough to generate the largest keys on a busy machine.
const START_TIME: Duration = Duration::from_secs(300);

/// If [`Child::spawn`] started this process, serves until the parent goes away, then exits.
/// Otherwise returns at once.
pub fn run_if_requested() {
    let mut args = env::args_os().skip(1);
    if args.next().is_none_or(|first| first != MARKER) {
        return;
    }
    let started = Settings::from_args(args).and_then(|settings| Server::start(&settings));
    let report = started.as_ref().map(Ready::of).map_err(Failure::to_string);
    let line = serde_json::to_string(&report).unwrap_or_default();
    if tool_support::print(line).is_err() || started.is_err() {
        process::exit(2);
    }
    // The pipe closes however the parent ends, even by SIGKILL.
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    process::exit(0);
}

/// A running server process. Dropping it ends the process.
#[derive(Debug)]
pub struct Child {
    process: Process,
    ready: Ready,
}

impl Child {
    /// Starts a server with the flags of `https-server` (`--pin` among them) and waits until it
    /// listens. Without `--listen` it takes a free loopback port. It prints no warnings.
    pub fn spawn(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Self, Failure> {
        let program = env::current_exe().map_err(cannot_start)?;
        Self::spawn_program(program, args)
    }

    /// Like [`spawn`](Self::spawn), with another program that calls [`run_if_requested`].
    pub fn spawn_program(
        program: impl AsRef<Path>,
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<Self, Failure> {
        let mut args: Vec<OsString> = args.into_iter().map(|a| a.as_ref().into()).collect();
        let names_address = |arg: &OsString| arg.as_encoded_bytes().starts_with(b"--listen");
        if !args.iter().any(names_address) {
            args.extend(["--listen".into(), "127.0.0.1:0".into()]);
        }
        let mut command = Command::new(program.as_ref());
        command.arg(MARKER).args(args);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        // Ctrl-C then reaches only the parent, which may still want the child's CPU time.
        command.process_group(0);
        let mut process = Process(command.spawn().map_err(cannot_start)?);
        let ready = wait_until_ready(process.0.stdout.take())?;
        Ok(Self { process, ready })
    }

    /// The first HTTPS address.
    pub fn addr(&self) -> SocketAddr {
        self.ready.addr
    }

    /// The first address of `--listen-plain`.
    pub fn plain_addr(&self) -> Option<SocketAddr> {
        self.ready.plain_addr
    }

    /// The address of `--metrics`.
    pub fn metrics_addr(&self) -> Option<SocketAddr> {
        self.ready.metrics_addr
    }

    /// The process id, for reading its CPU time.
    pub fn pid(&self) -> u32 {
        self.process.0.id()
    }

    /// The development CA's certificate, unless `--cert` was given.
    pub fn ca_path(&self) -> Option<&Path> {
        self.ready.ca_path.as_deref()
    }
}

#[derive(Debug)]
struct Process(process::Child);

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if the process is gone already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct Ready {
    addr: SocketAddr,
    plain_addr: Option<SocketAddr>,
    metrics_addr: Option<SocketAddr>,
    ca_path: Option<PathBuf>,
}

impl Ready {
    fn of(server: &Server) -> Self {
        Self {
            addr: server.addr(),
            plain_addr: server.plain_addr(),
            metrics_addr: server.metrics_addr(),
            ca_path: server.ca_path().map(Path::to_owned),
        }
    }
}

fn wait_until_ready(pipe: Option<impl Read + Send + 'static>) -> Result<Ready, Failure> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut line = String::new();
        if let Some(pipe) = pipe {
            let _ = BufReader::new(pipe).read_line(&mut line);
        }
        let _ = sender.send(line);
    });
    let line = receiver
        .recv_timeout(START_TIME)
        .map_err(|_| cannot_start("it was not ready after 5 minutes"))?;
    serde_json::from_str::<Result<Ready, String>>(&line)
        .map_err(|_| cannot_start("it ended, or its `main` does not call `run_if_requested`"))?
        .map_err(Failure::usage)
}

fn cannot_start(cause: impl std::fmt::Display) -> Failure {
    Failure::usage(format!("cannot start a server process: {cause}"))
}
