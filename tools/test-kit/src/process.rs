//! A child process that never outlives its test.

use std::fmt::Display;
use std::net::{SocketAddr, TcpStream};
use std::ops::{Deref, DerefMut};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::{fs, io};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use crate::wait_for;

/// A [`Child`] that is killed when dropped. Each wait has a limit, and its error quotes the log.
pub struct Process {
    child: Child,
    name: String,
    stdout: Option<NamedTempFile>,
    stderr: Option<NamedTempFile>,
}

/// Runs `command` with no input to a successful end, and returns its standard output.
pub fn run(command: &mut Command) -> io::Result<Vec<u8>> {
    Process::logged(command.stdin(Stdio::null()))?.finish()
}

impl Process {
    /// Starts `command` with the streams that it was given.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let name = command.get_program().display().to_string();
        let child = (command.spawn())
            .map_err(|error| io::Error::other(format!("cannot run {name}: {error}")))?;
        Ok(Self {
            child,
            name,
            stdout: None,
            stderr: None,
        })
    }

    /// Starts `command` with its output in files, which cannot fill up as a pipe does.
    pub fn logged(command: &mut Command) -> io::Result<Self> {
        let (stdout, stderr) = (NamedTempFile::new()?, NamedTempFile::new()?);
        let mut process = Self::spawn(command.stdout(stdout.reopen()?).stderr(stderr.reopen()?))?;
        (process.stdout, process.stderr) = (Some(stdout), Some(stderr));
        Ok(process)
    }

    /// What a [logged](Self::logged) process has printed so far.
    pub fn stdout_text(&self) -> String {
        String::from_utf8_lossy(&contents(&self.stdout)).into()
    }

    /// What a [logged](Self::logged) process has complained of so far.
    pub fn stderr_text(&self) -> String {
        String::from_utf8_lossy(&contents(&self.stderr)).into()
    }

    /// Sends a signal.
    pub fn signal(&self, signal: Signal) -> io::Result<()> {
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    /// Waits until `address` accepts a connection.
    pub fn wait_for_port(&mut self, address: SocketAddr) -> io::Result<()> {
        let what = format!("{address} is open");
        self.while_running(&what, |_| TcpStream::connect(address).ok().map(drop))
    }

    /// Waits for a whole line on either logged stream that starts with `prefix`. Returns the rest.
    pub fn wait_for_line(&mut self, prefix: &str) -> io::Result<String> {
        self.while_running(&format!("it prints {prefix:?}"), |process| {
            [process.stdout_text(), process.stderr_text()]
                .iter()
                .flat_map(|text| text.split_inclusive('\n'))
                .find_map(|line| Some(line.strip_prefix(prefix)?.strip_suffix('\n')?.trim_end()))
                .map(String::from)
        })
    }

    /// Waits for the end.
    pub fn wait_for_exit(&mut self) -> io::Result<ExitStatus> {
        wait_for("it ends", || self.child.try_wait()).map_err(|error| self.explain(error))
    }

    /// Waits for a successful end, and returns the logged standard output.
    pub fn finish(&mut self) -> io::Result<Vec<u8>> {
        match self.wait_for_exit()? {
            status if status.success() => Ok(contents(&self.stdout)),
            status => Err(self.explain(format!("it ended with {status}"))),
        }
    }

    /// An error that adds the end of the process's own log to `failure`.
    pub fn explain(&self, failure: impl Display) -> io::Error {
        let tail = |text: String| {
            let start = text.floor_char_boundary(text.len().saturating_sub(2000));
            text[start..].trim().to_owned()
        };
        let (stdout, stderr) = (tail(self.stdout_text()), tail(self.stderr_text()));
        io::Error::other(format!("{failure}; {} said: {stdout} {stderr}", self.name))
    }

    fn while_running<T>(&mut self, what: &str, poll: impl Fn(&Self) -> Option<T>) -> io::Result<T> {
        let found = wait_for(what, || match (self.child.try_wait()?, poll(self)) {
            (Some(status), None) => Err(io::Error::other(format!("it ended with {status}"))),
            (_, found) => Ok(found),
        });
        found.map_err(|error| self.explain(error))
    }
}

impl Deref for Process {
    type Target = Child;

    fn deref(&self) -> &Child {
        &self.child
    }
}

impl DerefMut for Process {
    fn deref_mut(&mut self) -> &mut Child {
        &mut self.child
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if the process has already gone.
        let _ = (self.child.kill(), self.child.wait());
    }
}

fn contents(log: &Option<NamedTempFile>) -> Vec<u8> {
    (log.iter().flat_map(fs::read).next()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Process {
        Process::logged(Command::new("sh").args(["-c", script])).unwrap()
    }

    #[test]
    fn a_dropped_process_is_gone() {
        let mut process = shell("echo port 7; exec sleep 600");
        assert_eq!(process.wait_for_line("port ").unwrap(), "7");
        let pid = Pid::from_child(&process);
        drop(process);
        assert!(rustix::process::test_kill_process(pid).is_err());
    }

    #[test]
    fn an_early_end_stops_the_wait_and_quotes_the_log() {
        let waited = shell("echo no key >&2; exit 3").wait_for_port(crate::free_address());
        let error = waited.unwrap_err().to_string();
        assert!(
            error.contains("status: 3") && error.contains("no key"),
            "{error}"
        );
    }
}
