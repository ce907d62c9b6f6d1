//! Other programs, each with a time limit.

use std::io::{self, BufRead as _, BufReader, Write as _};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use interop::{Result, TIMEOUT};

/// A running program, which is killed when this is dropped.
pub(crate) struct Process {
    child: Child,
    /// Its stdout and stderr together.
    lines: Receiver<String>,
    output: String,
    deadline: Instant,
}

impl Process {
    pub(crate) fn start(mut command: Command, input: &str) -> Result<Self> {
        let (reader, writer) = io::pipe()?;
        command.stdin(Stdio::piped());
        command.stdout(writer.try_clone()?).stderr(writer);
        let program = command.get_program().to_owned();
        let spawned = command.spawn();
        let mut child = spawned.map_err(|e| format!("cannot run {}: {e}", program.display()))?;
        // A program that fails before it reads says why in its output.
        let _ = (child.stdin.take()).map(|mut stdin| stdin.write_all(input.as_bytes()));

        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            let mut lines = BufReader::new(reader)
                .split(b'\n')
                .map_while(io::Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });
        Ok(Self {
            child,
            lines,
            output: String::new(),
            deadline: Instant::now() + TIMEOUT,
        })
    }

    pub(crate) fn allow(mut self, time: Duration) -> Self {
        self.deadline = Instant::now() + time;
        self
    }

    /// Waits for a server to print `ACCEPT 127.0.0.1:<port>`.
    pub(crate) fn port(&mut self) -> Result<u16> {
        while let Some(line) = self.next_line()? {
            if let Some(port) = line.strip_prefix("ACCEPT 127.0.0.1:") {
                return Ok(port.trim().parse()?);
            }
        }
        Err(format!("the peer did not start:\n{}", self.output).into())
    }

    /// Waits for the program to succeed, and returns what it printed.
    pub(crate) fn finish(mut self) -> Result<String> {
        while self.next_line()?.is_some() {}
        match self.child.wait()? {
            status if status.success() => Ok(std::mem::take(&mut self.output)),
            status => Err(format!("the peer ended with {status}:\n{}", self.output).into()),
        }
    }

    fn next_line(&mut self) -> Result<Option<String>> {
        match self.lines.recv_timeout(self.deadline - Instant::now()) {
            Ok(line) => {
                self.output.extend([&line, "\n"]);
                Ok(Some(line))
            }
            Err(RecvTimeoutError::Disconnected) => Ok(None),
            Err(RecvTimeoutError::Timeout) => {
                Err(format!("the peer timed out:\n{}", self.output).into())
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
