//! A server in a process of its own, for programs that measure one.
//!
//! The program runs itself again in a hidden mode, so no second binary has to be installed:
//!
//! ```no_run
//! // The first line of `main`.
//! https_server::child::run_if_requested();
//!
//! let server = https_server::child::Child::spawn(["--key-type", "rsa2048", "--workers", "1"])?;
//! println!("https://{} has used {:?}", server.addr(), server.cpu_time()?);
//! # Ok::<(), https_server::Error>(())
//! ```

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind};
use crate::server::Server;
use crate::settings::Settings;

/// The first argument of a process that is to be a server.
const MARKER: &str = "--hidden-https-server";

/// Long enough to generate the largest keys on a busy machine.
const START_TIME: Duration = Duration::from_secs(300);

/// A child that takes longer to tell its CPU time is stuck.
const ANSWER_TIME: Duration = Duration::from_secs(30);

/// If [`Child::spawn`] started this process, serves until the parent goes away, then exits.
/// Otherwise returns at once.
pub fn run_if_requested() {
    let mut args = env::args_os().skip(1);
    if args.next().is_none_or(|first| first != MARKER) {
        return;
    }
    let started = Settings::from_args(args).and_then(|mut settings| {
        // Stdout carries the answers to the parent.
        settings
            .operation
            .access_log
            .take_if(|path| path == Path::new("-"));
        Server::start(&settings)
    });
    let report = started.as_ref().map(Ready::of).map_err(Error::to_string);
    if !tell(&report) || started.is_err() {
        process::exit(2);
    }
    // Each byte asks for the CPU time. The input ends however the parent does, even by SIGKILL.
    while matches!(io::stdin().read(&mut [0]), Ok(1)) {
        // This thread's own time is the cost of asking, not of serving.
        let asking = tool_support::thread_cpu_time();
        if !tell(&tool_support::own_cpu_time().saturating_sub(asking)) {
            break;
        }
    }
    process::exit(0);
}

fn tell(answer: &impl Serialize) -> bool {
    serde_json::to_string(answer).is_ok_and(|line| tool_support::print(line).is_ok())
}

/// A running server process. Dropping it ends the process.
#[derive(Debug)]
pub struct Child {
    process: Process,
    line: Mutex<BufReader<UnixStream>>,
    ready: Ready,
}

impl Child {
    /// Starts a server with the flags of `https-server` (`--pin` among them) and waits until it
    /// listens. Without `--listen` it takes a free loopback port. It prints no warnings, and
    /// ignores `SSLKEYLOGFILE`.
    pub fn spawn(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Self, Error> {
        let program = env::current_exe().map_err(cannot_start)?;
        Self::spawn_program(program, args)
    }

    /// Like [`spawn`](Self::spawn), with another program that calls [`run_if_requested`].
    pub fn spawn_program(
        program: impl AsRef<Path>,
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<Self, Error> {
        Self::spawn_command(Command::new(program.as_ref()), args)
    }

    /// Like [`spawn_program`](Self::spawn_program), for a program that needs a wrapper or an
    /// environment of its own.
    pub fn spawn_command(
        mut command: Command,
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<Self, Error> {
        let mut args: Vec<OsString> = args.into_iter().map(|a| a.as_ref().into()).collect();
        let names_address =
            |arg: &OsString| arg == "--listen" || arg.as_encoded_bytes().starts_with(b"--listen=");
        if !args.iter().any(names_address) {
            args.extend(["--listen".into(), "127.0.0.1:0".into()]);
        }
        command.arg(MARKER).args(args);
        let (ours, theirs) = UnixStream::pair().map_err(cannot_start)?;
        command.stdin(OwnedFd::from(theirs.try_clone().map_err(cannot_start)?));
        command.stdout(OwnedFd::from(theirs));
        // The variable was meant for the parent, and nobody would see the child's warning.
        command.env_remove("SSLKEYLOGFILE");
        // Ctrl-C then reaches only the parent, which may still want the child's CPU time.
        command.process_group(0);
        let process = Process(command.spawn().map_err(cannot_start)?);
        // With our copies of its end closed, a child that dies ends the wait.
        drop(command);
        let mut line = BufReader::new(ours);
        let report: Result<Ready, String> = hear(&mut line, START_TIME).map_err(cannot_start)?;
        Ok(Self {
            process,
            line: Mutex::new(line),
            ready: report.map_err(Error::settings)?,
        })
    }

    /// The user and system time of the server's threads so far, by the server's own clock. It
    /// leaves out the cost of starting and of answering this question.
    ///
    /// It is exact while the server is idle. A thread that is running on another core may be
    /// counted up to a scheduler tick late.
    pub fn cpu_time(&self) -> Result<Duration, Error> {
        let mut line = self.line.lock().unwrap_or_else(PoisonError::into_inner);
        let asked = line.get_mut().write_all(b"?").map_err(|_| ENDED);
        (asked.and_then(|()| hear(&mut line, ANSWER_TIME))).map_err(|cause| {
            Error::new(
                ErrorKind::Child,
                format!("the server process told no CPU time: {cause}"),
            )
        })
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

    /// The process id.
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

const ENDED: &str = "it ended, or its `main` does not call `run_if_requested`";

fn hear<T: DeserializeOwned>(
    line: &mut BufReader<UnixStream>,
    limit: Duration,
) -> Result<T, &'static str> {
    let mut answer = String::new();
    let heard =
        (line.get_ref().set_read_timeout(Some(limit))).and_then(|()| line.read_line(&mut answer));
    match heard {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Err("it does not answer"),
        _ => serde_json::from_str(&answer).map_err(|_| ENDED),
    }
}

fn cannot_start(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Child,
        format!("cannot start a server process: {cause}"),
    )
}
