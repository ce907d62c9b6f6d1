//! The access log. Workers gather lines, and a thread of its own writes them, so that a slow disk
//! or a full pipe holds up no connection.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Write};
use std::net::IpAddr;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};
use std::sync::{Arc, atomic};
use std::thread;
use std::time::{Duration, Instant};

use http::header::{HOST, REFERER, USER_AGENT};
use http::request::Parts;
use http::{HeaderName, StatusCode, Version};
use serde::Serialize;
use tls_endpoint::Negotiated;
use tool_support::Failure;

use crate::clock::Timestamp;
use crate::metrics::Metrics;
use crate::settings::LogFormat;

const BATCH_SIZE: usize = 32 * 1024;

/// Batches that may wait for the writer. Lines beyond them are dropped and counted.
const QUEUE_LENGTH: usize = 512;

/// How long a stopping server waits for the writer.
const LAST_WRITE_TIME: Duration = Duration::from_secs(2);

/// One finished or abandoned request.
pub(crate) struct Record {
    pub(crate) request: Parts,
    pub(crate) client: IpAddr,
    pub(crate) tls: Option<Negotiated>,
    pub(crate) status: StatusCode,
    pub(crate) started: Instant,
}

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
    ) -> Result<Self, Failure> {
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
    lines: RefCell<Vec<u8>>,
}

impl Batch {
    pub(crate) fn new(log: AccessLog) -> Self {
        let lines = RefCell::default();
        Self { log, lines }
    }

    pub(crate) fn add(&self, record: &Record, body_bytes: u64) {
        let mut lines = self.lines.borrow_mut();
        // Writing to memory cannot fail.
        let _ = match self.log.format {
            LogFormat::Combined => record.write_combined(&mut lines, body_bytes),
            LogFormat::Json => record.write_json(&mut lines, body_bytes),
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

pub(crate) fn protocol_name(version: Version) -> &'static str {
    match version {
        Version::HTTP_10 => "HTTP/1.0",
        Version::HTTP_2 => "HTTP/2.0",
        _ => "HTTP/1.1",
    }
}

#[derive(Serialize)]
struct JsonLine<'a> {
    schema: u32,
    time: String,
    client: IpAddr,
    host: Option<Cow<'a, str>>,
    method: &'a str,
    target: &'a str,
    protocol: &'a str,
    status: u16,
    bytes: u64,
    duration_ms: f64,
    referer: Option<Cow<'a, str>>,
    user_agent: Option<Cow<'a, str>>,
    tls: Option<String>,
    suite: Option<String>,
    group: Option<String>,
    handshake: Option<String>,
}

impl Record {
    fn write_combined(&self, line: &mut Vec<u8>, body_bytes: u64) -> io::Result<()> {
        let (method, protocol) = (&self.request.method, protocol_name(self.request.version));
        let time = Timestamp::now().to_common_log();
        write!(line, "{} - - [{time}] \"{method} ", self.client)?;
        write_escaped(line, self.target().as_bytes())?;
        write!(line, " {protocol}\" {} {body_bytes}", self.status.as_u16())?;
        for name in [REFERER, USER_AGENT] {
            line.extend(b" \"");
            write_escaped(line, self.header(name).unwrap_or(b"-"))?;
            line.push(b'"');
        }
        let [version, suite, group, handshake] = self.tls_facts();
        let version = version.map(|version| format!("TLSv{version}"));
        for fact in [version, suite, group, handshake] {
            write!(line, " {}", fact.as_deref().unwrap_or("-"))?;
        }
        Ok(())
    }

    fn write_json(&self, line: &mut Vec<u8>, body_bytes: u64) -> io::Result<()> {
        let text = |name| self.header(name).map(String::from_utf8_lossy);
        let authority = self.request.uri.authority().map(|a| a.as_str().into());
        let [tls, suite, group, handshake] = self.tls_facts();
        let fields = JsonLine {
            schema: 1,
            time: Timestamp::now().to_rfc3339(),
            client: self.client,
            host: authority.or_else(|| text(HOST)),
            method: self.request.method.as_str(),
            target: self.target(),
            protocol: protocol_name(self.request.version),
            status: self.status.as_u16(),
            bytes: body_bytes,
            duration_ms: self.started.elapsed().as_micros() as f64 / 1000.0,
            referer: text(REFERER),
            user_agent: text(USER_AGENT),
            tls,
            suite,
            group,
            handshake,
        };
        Ok(serde_json::to_writer(line, &fields)?)
    }

    fn target(&self) -> &str {
        (self.request.uri.path_and_query()).map_or("-", |target| target.as_str())
    }

    fn header(&self, name: HeaderName) -> Option<&[u8]> {
        self.request.headers.get(name).map(|value| value.as_bytes())
    }

    fn tls_facts(&self) -> [Option<String>; 4] {
        let Some(tls) = self.tls else {
            return Default::default();
        };
        [
            Some(tls.version.to_string()),
            Some(tls.suite.to_string()),
            tls.group.map(|group| group.to_string()),
            Some(if tls.resumed { "resumed" } else { "full" }.to_owned()),
        ]
    }
}

/// A client's text can neither end its field nor drive a terminal.
fn write_escaped(line: &mut Vec<u8>, text: &[u8]) -> io::Result<()> {
    for &byte in text {
        match byte {
            b'"' | b'\\' | ..b' ' | 0x7f.. => write!(line, "\\x{byte:02X}")?,
            _ => line.push(byte),
        }
    }
    Ok(())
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

fn open(path: &Path) -> Result<Box<dyn Write + Send>, Failure> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdout()));
    }
    // Addresses and URLs are personal data.
    match (File::options().append(true).create(true).mode(0o640)).open(path) {
        Ok(file) => Ok(Box::new(file)),
        Err(error) => Err(Failure::usage(format!(
            "cannot write the access log {}: {error}",
            path.display()
        ))),
    }
}

fn count_dropped(metrics: &Metrics, lines: &[u8]) {
    let count = lines.iter().filter(|byte| **byte == b'\n').count();
    metrics.log_lines_dropped.add(count as u64);
}
