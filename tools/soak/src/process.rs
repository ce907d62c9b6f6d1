//! A program under trial, and what /proc says of it.

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::process::{ChildStdout, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use test_kit::{PATIENCE, Signal};

use crate::Result;
use crate::site::Site;

/// A program that grows past this is stopped.
const MEMORY_LIMIT: u64 = 2 << 30;

/// Dropping it kills the program.
pub(crate) struct Process {
    child: test_kit::Process,
    stderr: File,
}

pub(crate) struct Ended {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(crate) usage: Usage,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub(crate) cpu: Duration,
    pub(crate) peak_memory: u64,
}

impl Process {
    pub(crate) fn start(site: &Site, line: &str) -> Result<Self> {
        let (mut command, stderr) = (site.command(line)?, tempfile::tempfile()?);
        command.stdin(Stdio::null()).stdout(Stdio::piped());
        let spawned = test_kit::Process::spawn(command.stderr(stderr.try_clone()?));
        let child = spawned.map_err(|error| format!("cannot run `{line}`: {error}"))?;
        Ok(Self { child, stderr })
    }

    /// Runs a command line to its end, which must have this exit status.
    pub(crate) fn run(site: &Site, line: &str, code: i32) -> Result<Ended> {
        let ended = Self::start(site, line)?.finish()?;
        let (got, said) = (ended.code, &ended.stderr);
        ensure!(got == Some(code), "`{line}` ended with {got:?}: {said}");
        Ok(ended)
    }

    pub(crate) fn take_stdout(&mut self) -> Result<ChildStdout> {
        Ok(self.child.stdout.take().ok_or("stdout is taken")?)
    }

    pub(crate) fn signal(&self, signal: Signal) -> Result<()> {
        Ok(self.child.signal(signal)?)
    }

    /// Waits for the end, which must not be a panic.
    pub(crate) fn finish(mut self) -> Result<Ended> {
        let pipe = self.child.stdout.take();
        let reader = thread::spawn(|| pipe.map(std::io::read_to_string).transpose());
        let (mut usage, mut status) = (Usage::default(), None);
        wait_until("the program ends", || {
            usage = self.usage().unwrap_or(usage);
            ensure!(usage.peak_memory < MEMORY_LIMIT, "it took over 2 GiB");
            status = self.child.try_wait()?;
            Ok(status.is_some())
        })?;
        let stderr = self.stderr()?;
        ensure!(!stderr.contains("panicked"), "{stderr}");
        let stdout = reader.join().map_err(|_| "a thread panicked")??;
        Ok(Ended {
            code: status.and_then(|status| status.code()),
            stdout: stdout.unwrap_or_default(),
            stderr,
            usage,
        })
    }

    pub(crate) fn stderr(&mut self) -> Result<String> {
        let mut text = String::new();
        self.stderr.rewind()?;
        self.stderr.read_to_string(&mut text)?;
        Ok(text)
    }

    pub(crate) fn usage(&self) -> Result<Usage> {
        Ok(Usage {
            peak_memory: tool_support::peak_memory(self.child.id())?,
            cpu: tool_support::process_cpu_time(self.child.id())?,
        })
    }

    pub(crate) fn descriptors(&self) -> Result<usize> {
        Ok(fs::read_dir(format!("/proc/{}/fd", self.child.id()))?.count())
    }

    pub(crate) fn descendants(&self) -> Vec<u32> {
        let mut found = children(self.child.id());
        let mut visited = 0;
        while let Some(&pid) = found.get(visited) {
            found.extend(children(pid));
            visited += 1;
        }
        found
    }
}

/// One that has ended, but that nobody has waited for, is not running.
pub(crate) fn is_running(pid: u32) -> bool {
    stat(pid).is_some_and(|(state, _)| state != "Z")
}

pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
    let started = Instant::now();
    while !holds()? {
        ensure!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}

fn children(parent: u32) -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    (pids.filter(|&pid| stat(pid).is_some_and(|(_, its)| its == parent))).collect()
}

/// A process's state and parent.
fn stat(pid: u32) -> Option<(String, u32)> {
    let text = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = text.rsplit_once(')')?.1.split_whitespace();
    Some((fields.next()?.to_owned(), fields.next()?.parse().ok()?))
}
