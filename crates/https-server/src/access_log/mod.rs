//! The access log. Workers gather lines, and a thread of its own writes them, so that a slow disk
//! or a full pipe holds up no connection.

mod line;

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};
use std::sync::{Arc, atomic};
use std::thread;
use std::time::Duration;

use tool_support::OutputKind;

pub(crate) use self::line::{Record, protocol_name};
use crate::clock::{self, Clock};
use crate::error::Error;
use crate::metrics::Metrics;
use crate::settings::LogFormat;

pub(crate) const ACCESS_LOG: OutputKind = OutputKind {
    name: "access log",
    is_earlier: line::starts_a_log,
};

const BATCH_SIZE: usize = 32 * 1024;

/// Batches that may wait for the writer. Lines beyond them are dropped and counted.
const QUEUE_LENGTH: usize = 512;

/// How long a stopping server waits for the writer.
const LAST_WRITE_TIME: Duration = Duration::from_secs(2);

/// A handle on the writing thread.
#[derive(Clone, Debug)]
pub(crate) struct AccessLog {
    format: LogFormat,
    queue: SyncSender<Message>,
    reopen: Arc<atomic::AtomicBool>,
    metrics: Arc<Metrics>,
}

enum Message {
    Lines(Vec<u8>),
    /// Answered when all before it is written.
    Mark(SyncSender<()>),
}

impl AccessLog {
    pub(crate) fn open(
        path: &Path,
        format: LogFormat,
        metrics: Arc<Metrics>,
    ) -> Result<Self, Error> {
        let (queue, messages) = mpsc::sync_channel(QUEUE_LENGTH);
        let reopen = Arc::default();
        let writer = Writer {
            output: open(path)?,
            path: path.to_owned(),
            reopen: Arc::clone(&reopen),
            metrics: metrics.clone(),
            is_failing: false,
        };
        crate::spawn_thread("access-log", move || writer.run(&messages))?;
        Ok(Self {
            format,
            queue,
            reopen,
            metrics,
        })
    }

    /// Starts a new file, if the old one was moved away.
    pub(crate) fn reopen(&self) {
        self.reopen.store(true, atomic::Ordering::Relaxed);
        self.send(Vec::new());
    }

    /// Waits a little for the lines sent so far to be written.
    pub(crate) fn finish(&self) {
        let (done, wait) = mpsc::sync_channel(1);
        let queue = self.queue.clone();
        // The queue may be full and stuck, and only this wait has a time limit.
        let _ = thread::Builder::new().spawn(move || drop(queue.send(Message::Mark(done))));
        let _ = wait.recv_timeout(LAST_WRITE_TIME);
    }

    fn send(&self, lines: Vec<u8>) {
        if let Err(TrySendError::Full(Message::Lines(lost))) =
            self.queue.try_send(Message::Lines(lines))
        {
            count_dropped(&self.metrics, &lost);
        }
    }
}

/// One worker's lines that are not yet with the writer.
pub(crate) struct Batch {
    log: AccessLog,
    clock: Clock,
    lines: RefCell<Vec<u8>>,
}

impl Batch {
    pub(crate) fn new(log: AccessLog) -> Self {
        let lines = RefCell::default();
        let clock = Clock::new(match log.format {
            LogFormat::Combined => clock::COMMON_LOG,
            LogFormat::Json => clock::RFC_3339,
        });
        Self { log, clock, lines }
    }

    pub(crate) fn add(&self, record: &Record, body_bytes: u64, duration: Duration) {
        let (mut lines, now) = (self.lines.borrow_mut(), self.clock.now());
        let time = now.to_str().unwrap_or_default();
        // Writing to memory cannot fail.
        let _ = match self.log.format {
            LogFormat::Combined => record.write_combined(&mut lines, time, body_bytes),
            LogFormat::Json => record.write_json(&mut lines, time, body_bytes, duration),
        };
        lines.push(b'\n');
        if lines.len() >= BATCH_SIZE {
            self.log.send(std::mem::take(&mut lines));
        }
    }

    pub(crate) fn flush(&self) {
        if !self.lines.borrow().is_empty() {
            self.log.send(self.lines.take());
        }
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.flush();
    }
}

struct Writer {
    output: Box<dyn Write + Send>,
    path: PathBuf,
    reopen: Arc<atomic::AtomicBool>,
    metrics: Arc<Metrics>,
    is_failing: bool,
}

impl Writer {
    fn run(mut self, messages: &Receiver<Message>) {
        for message in messages {
            match message {
                Message::Lines(lines) => self.write(&lines),
                Message::Mark(done) => drop(done),
            }
        }
    }

    fn write(&mut self, lines: &[u8]) {
        if self.reopen.swap(false, atomic::Ordering::Relaxed) {
            match open(&self.path) {
                Ok(output) => self.output = output,
                Err(failure) => tool_support::warn(format!("{failure}; the old file stays in use")),
            }
        }
        let written = self.output.write_all(lines);
        if let Err(error) = &written {
            count_dropped(&self.metrics, lines);
            if !self.is_failing {
                tool_support::warn(format!("access log lines are being lost: {error}"));
            }
        }
        self.is_failing = written.is_err();
    }
}

fn open(path: &Path) -> Result<Box<dyn Write + Send>, Error> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdout()));
    }
    // Addresses and URLs are personal data.
    match (File::options().append(true).create(true).mode(0o640)).open(path) {
        Ok(file) => Ok(Box::new(file)),
        Err(error) => Err(Error::file(
            "access-log",
            format!("cannot write the access log {}: {error}", path.display()),
        )),
    }
}

fn count_dropped(metrics: &Metrics, lines: &[u8]) {
    let count = lines.iter().filter(|byte| **byte == b'\n').count();
    metrics.log_lines_dropped.add(count as u64);
}
