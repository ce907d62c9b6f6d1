//! Keeps another maker's server from outliving the run, even one that ends by SIGKILL.
//!
//! The server runs under this program, started again. That guard leads a process group, and kills
//! the group when its standard input closes or the server ends.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::{env, thread};

use rustix::process::{Signal, kill_current_process_group};
use tool_support::note;

const MARKER: &str = "--hidden-guard";

/// A guard and its server. Dropping it ends both.
pub(super) struct Guarded(Child);

/// Does not return if [`Guarded::spawn`] started this process.
pub(crate) fn run_if_requested() {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let [marker, core, program, arguments @ ..] = &arguments[..] else {
        return;
    };
    if marker != MARKER {
        return;
    }
    let end = || -> ! {
        // Only a group that this process leads is its own to end.
        if rustix::process::getpgrp() == rustix::process::getpid() {
            let _ = kill_current_process_group(Signal::KILL);
        }
        std::process::exit(1)
    };
    let core = core.to_str().and_then(|core| core.parse().ok());
    let started =
        (core.map_or(Ok(()), |core| tool_support::pin_to_cores(&[core]))).and_then(|()| {
            Command::new(program)
                .args(arguments)
                .stdin(Stdio::null())
                .spawn()
        });
    let mut server = started.unwrap_or_else(|error| {
        note(format_args!("cannot run {}: {error}", program.display()));
        end()
    });
    thread::spawn(move || {
        let _ = server.wait();
        end()
    });
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    end()
}

impl Guarded {
    /// `this_program` says where and how the server is to run.
    pub(super) fn spawn(
        mut this_program: Command,
        core: Option<usize>,
        server: &Command,
    ) -> io::Result<Self> {
        let core = core.map_or("any".into(), |core| core.to_string());
        this_program
            .args([MARKER, &core])
            .arg(server.get_program())
            .args(server.get_args());
        this_program
            .env_remove("SSLKEYLOGFILE")
            .stdin(Stdio::piped());
        this_program.process_group(0).spawn().map(Self)
    }

    pub(super) fn pid(&self) -> u32 {
        self.0.id()
    }

    pub(super) fn has_ended(&mut self) -> bool {
        !matches!(self.0.try_wait(), Ok(None))
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // Waiting closes the guard's standard input.
        let _ = self.0.wait();
    }
}
