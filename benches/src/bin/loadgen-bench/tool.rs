//! The load generators, and what one run of each costs.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use crate::server::Server;
use crate::{Kind, Result, Workload};

const LONGEST_RUN: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rival {
    Oha,
    OhaInsecure,
    H2load,
    Wrk,
    Ab,
}

pub(crate) struct Cost {
    pub(crate) cpu: Duration,
    pub(crate) peak_memory: u64,
}

impl Rival {
    pub(crate) const ALL: [Self; 5] = [
        Self::Oha,
        Self::OhaInsecure,
        Self::H2load,
        Self::Wrk,
        Self::Ab,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Oha => "oha",
            Self::OhaInsecure => "oha --insecure",
            Self::H2load => "h2load",
            Self::Wrk => "wrk",
            Self::Ab => "ab",
        }
    }

    /// Whether it can do this work, and another rival does not do just the same.
    pub(crate) fn races_in(self, workload: &Workload) -> bool {
        let kind = workload.kind;
        match self {
            Self::H2load | Self::Ab => kind != Kind::Resumed,
            Self::OhaInsecure => kind == Kind::Full,
            // Its store of tickets is too small for 16 connections, so half of them would be full.
            Self::Oha => (kind, workload.version) != (Kind::Resumed, "1.3"),
            Self::Wrk => true,
        }
    }

    /// One turn of about a second.
    pub(crate) fn command(self, kind: Kind, server: &Server) -> Result<Command> {
        let mut words = self.name().split(' ');
        let mut command = Command::new(words.next().unwrap_or_default());
        let (flags, to_stay, to_close): (_, &[&str], &[&str]) = match self {
            Self::Oha | Self::OhaInsecure => {
                // In place of the system's roots, which take it a while to read.
                command
                    .env("SSL_CERT_FILE", server.ca()?)
                    .env("TOKIO_WORKER_THREADS", "1");
                (
                    "--no-tui --http-version 1.1 -c 16 -z 1s",
                    &[],
                    &["--disable-keepalive"],
                )
            }
            // With a duration, it may never end once it has had to connect again.
            Self::H2load => (
                "--h1 -t 1 -c 16",
                &["-D", "1"],
                &["-n", "2500", "-H", "Connection: close"],
            ),
            Self::Wrk => ("-t 1 -c 16 -d 1s", &[], &["-H", "Connection: close"]),
            Self::Ab => ("-q -c 16 -t 1 -n 500000", &["-k"], &[]),
        };
        command.args(words).args(flags.split(' '));
        command.args(if kind == Kind::KeepAlive {
            to_stay
        } else {
            to_close
        });
        command.arg(server.url());
        Ok(command)
    }

    /// The same turn by loadgen, with the key shares and the checks of this rival.
    pub(crate) fn matching_loadgen(self, kind: Kind, server: &Server) -> Result<Command> {
        // TLS 1.2 must list the key's curve too.
        let like = match self {
            Self::Oha => "--group X25519MLKEM768,x25519,p256",
            Self::OhaInsecure => "--group X25519MLKEM768,x25519,p256 --light-client",
            Self::H2load | Self::Wrk | Self::Ab => "--group x25519,p256 --insecure",
        };
        let connections = match kind {
            Kind::Full => "--reuse 0",
            Kind::Resumed => "--reuse 1",
            Kind::KeepAlive => "--keep-alive",
        };
        let flags = format!("{like} {connections} --threads 1 --parallel 16 --seconds 1");
        let mut command = loadgen(&flags, &server.url())?;
        if self == Self::Oha {
            command.arg("--cacert").arg(server.ca()?);
        }
        Ok(command)
    }
}

pub(crate) fn loadgen(flags: &str, url: &str) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?.with_file_name("loadgen"));
    command.args(flags.split(' ')).arg(url);
    Ok(command)
}

/// The whole process's cost, with its start and its report.
pub(crate) fn run(mut command: Command) -> Result<Cost> {
    let name = command.get_program().display().to_string();
    let spawned = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|error| {
        format!("cannot run {name}: {error}; install oha, and Debian's nghttp2-client, wrk and apache2-utils")
    })?;
    let (started, mut peak_memory) = (Instant::now(), 0);
    // An ended process keeps its CPU clock until it is reaped, but not its memory figures.
    let unreaped = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT | WaitIdOptions::NOHANG;
    while waitid(WaitId::Pid(Pid::from_child(&child)), unreaped)?.is_none() {
        peak_memory = tool_support::peak_memory(child.id()).unwrap_or(peak_memory);
        if started.elapsed() > LONGEST_RUN {
            child.kill()?;
        }
        thread::sleep(Duration::from_millis(20));
    }
    let cpu = tool_support::process_cpu_time(child.id());
    let output = child.wait_with_output()?;
    if !output.status.success() {
        return Err(format!(
            "{name} failed ({}): {}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        )
        .into());
    }
    Ok(Cost {
        cpu: cpu?,
        peak_memory,
    })
}
