//! The load generators, and what one run of each costs.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use crate::{Kind, Result, Workload};

const LONGEST_RUN: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Tool {
    Loadgen,
    Ab,
    Wrk,
}

pub(crate) struct Cost {
    pub(crate) cpu: Duration,
    pub(crate) peak_memory: u64,
}

impl Tool {
    pub(crate) const ALL: [Self; 3] = [Self::Loadgen, Self::Ab, Self::Wrk];

    pub(crate) fn can(self, kind: Kind) -> bool {
        (self, kind) != (Self::Ab, Kind::Resumed)
    }

    /// One turn of one second.
    pub(crate) fn command(self, workload: &Workload, url: &str) -> Result<Command> {
        let (program, flags) = match (self, workload.kind) {
            (Self::Loadgen, kind) => {
                let own = match kind {
                    Kind::Full => "--reuse 0",
                    Kind::Resumed => "--reuse 1",
                    Kind::KeepAlive => "--keep-alive",
                };
                // One X25519 share, as OpenSSL 3.0 sends. TLS 1.2 must list the key's curve too.
                let flags = format!(
                    "--insecure --group x25519,p256 --threads 1 --parallel 16 --seconds 1 {own}"
                );
                return loadgen(&flags, url);
            }
            (Self::Ab, Kind::Full | Kind::Resumed) => ("ab", "-q -c 16 -t 1 -n 500000"),
            (Self::Ab, Kind::KeepAlive) => ("ab", "-q -c 16 -t 1 -n 500000 -k"),
            (Self::Wrk, _) => ("wrk", "-t 1 -c 16 -d 1s"),
        };
        let mut command = Command::new(program);
        command.args(flags.split(' '));
        if matches!(self, Self::Wrk) && workload.kind != Kind::KeepAlive {
            command.args(["-H", "Connection: close"]);
        }
        command.arg(url);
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
        format!("cannot run {name}: {error}; install Debian's apache2-utils and wrk")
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
