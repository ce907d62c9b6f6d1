//! Starting a helper, talking to it and ending it.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serde::de::DeserializeOwned;
use socket2::Socket;

use crate::Error;
use crate::protocol::{MARKER, Role, receive_descriptor, send_descriptor};

/// Whether `main` has called `run_if_requested`. Without it a helper would run `main` again.
pub(crate) static CAN_RUN_ITSELF: AtomicBool = AtomicBool::new(false);

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(crate) struct Helper {
    process: Child,
    control: Mutex<BufReader<UnixStream>>,
}

/// Sockets that a helper makes ahead of need. A socket stays in the namespace where it was made.
#[derive(Debug)]
pub(crate) struct Supply(UnixStream);

impl Helper {
    /// Returns once the helper is ready, with its supplies of TCP and UDP sockets.
    pub(crate) fn start(program: &Path, role: &Role) -> Result<(Self, [Supply; 2]), Error> {
        let (mut helper, supplies) = Self::spawn(program, role)
            .map_err(|error| Error::new(format!("cannot start {}: {error}", program.display())))?;
        read_answer::<()>(
            helper
                .control
                .get_mut()
                .unwrap_or_else(PoisonError::into_inner),
        )?;
        Ok((helper, supplies))
    }

    pub(crate) fn pid(&self) -> u32 {
        self.process.id()
    }

    pub(crate) fn ask<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let mut control = self.control.lock().unwrap_or_else(PoisonError::into_inner);
        control.get_mut().write_all(b"?").map_err(stopped)?;
        read_answer(&mut control)
    }

    /// A command that runs `other` in this helper's namespaces.
    pub(crate) fn beside(&self, program: &Path, other: &OsStr) -> Command {
        let mut command = command(program, &Role::Run { beside: self.pid() });
        command.arg(other);
        command
    }

    fn spawn(program: &Path, role: &Role) -> io::Result<(Self, [Supply; 2])> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(PATIENCE))?;
        let supplies = [Supply::open(&ours)?, Supply::open(&ours)?];
        let process = command(program, role)
            .stdin(OwnedFd::from(theirs.try_clone()?))
            .stdout(OwnedFd::from(theirs))
            // Ctrl-C then reaches only the program, which still wants the report.
            .process_group(0)
            .spawn()?;
        let control = Mutex::new(BufReader::new(ours));
        Ok((Self { process, control }, supplies))
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        let control = self
            .control
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        // It tidies up and exits, which closes its end. Errors mean that it has gone already.
        let _ = control.get_ref().shutdown(Shutdown::Write);
        let _ = io::copy(control, &mut io::sink());
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Supply {
    pub(crate) fn take(&self) -> io::Result<Socket> {
        receive_descriptor(&self.0).map(Socket::from)
    }

    fn open(control: &UnixStream) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(PATIENCE))?;
        send_descriptor(control, theirs)?;
        Ok(Self(ours))
    }
}

fn command(program: &Path, role: &Role) -> Command {
    let mut command = Command::new(program);
    command.arg(MARKER);
    command.arg(serde_json::to_string(role).unwrap_or_default());
    command
}

fn read_answer<T: DeserializeOwned>(control: &mut BufReader<UnixStream>) -> Result<T, Error> {
    let mut line = String::new();
    control.read_line(&mut line).map_err(stopped)?;
    serde_json::from_str(&line).map_err(|_| stopped("it gave no answer"))?
}

fn stopped(cause: impl std::fmt::Display) -> Error {
    Error::new(format!(
        "the network emulator has stopped: {cause}; run again"
    ))
}
