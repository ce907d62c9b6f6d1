//! The peers' processes, which never outlive their check.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::Result;

/// The longest that any step may take.
pub(crate) const PATIENCE: Duration = Duration::from_secs(20);

pub(crate) struct Peer {
    child: Child,
    stdout: File,
    stderr: File,
}

impl Peer {
    /// Starts `command`. Its standard input stays open, unless `input` replaces it.
    pub(crate) fn start(command: &mut Command, input: Option<File>) -> Result<Self> {
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let child = command
            .stdin(input.map_or_else(Stdio::piped, Stdio::from))
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?)
            .spawn()
            .map_err(|error| format!("cannot run {}: {error}", command.get_program().display()))?;
        Ok(Self {
            child,
            stdout,
            stderr,
        })
    }

    pub(crate) fn type_line(&mut self, line: &str) -> Result {
        let stdin = self
            .child
            .stdin
            .as_mut()
            .ok_or("the peer's input is a file")?;
        Ok(stdin.write_all(format!("{line}\n").as_bytes())?)
    }

    /// Waits for a successful end, and returns the standard output.
    pub(crate) fn finish(mut self) -> Result<Vec<u8>> {
        let deadline = Instant::now() + PATIENCE;
        let ending = loop {
            match self.child.try_wait()? {
                Some(status) if status.success() => return contents(&mut self.stdout),
                Some(status) => break format!("the peer ended with {status}"),
                None if Instant::now() > deadline => break "the peer did not end".into(),
                None => std::thread::sleep(Duration::from_millis(1)),
            }
        };
        self.explain(Err(ending.into()))
    }

    /// Adds the peer's own complaints to a failure.
    pub(crate) fn explain<T>(&mut self, result: Result<T>) -> Result<T> {
        result.or_else(|error| {
            let said = contents(&mut self.stderr)?;
            Err(format!(
                "{error}; the peer said: {}",
                String::from_utf8_lossy(&said).trim()
            )
            .into())
        })
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        // Both fail only if the process has already gone.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Runs `command` to a successful end, and returns its standard output.
pub(crate) fn run(command: &mut Command) -> Result<Vec<u8>> {
    Peer::start(command, None)?.finish()
}

/// A port for a peer's server. Nothing else in this network could take it first.
pub(crate) fn free_port() -> Result<u16> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?
        .local_addr()?
        .port())
}

fn contents(file: &mut File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
