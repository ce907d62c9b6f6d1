//! Counters, and their Prometheus form.

use std::fmt::{Display, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{SystemTime, UNIX_EPOCH};

/// The whole server's counters.
#[derive(Debug)]
pub(crate) struct Metrics {
    workers: Box<[WorkerCounters]>,
    pub(crate) open_connections: AtomicU64,
    pub(crate) reloads_done: Counter,
    pub(crate) reloads_failed: Counter,
    pub(crate) log_lines_dropped: Counter,
    stopping: AtomicBool,
    started: SystemTime,
}

/// One worker's counters, on cache lines of their own.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(crate) struct WorkerCounters {
    pub(crate) accepted: Counter,
    pub(crate) refused: Counter,
    pub(crate) accept_pauses: Counter,
    pub(crate) full_handshakes: Counter,
    pub(crate) resumed_handshakes: Counter,
    pub(crate) failed_handshakes: Counter,
    pub(crate) body_bytes: Counter,
    /// By status class, from 2xx to 5xx.
    responses: [Counter; 4],
    /// In the order of [`Timeout`].
    timeouts: [Counter; 4],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Timeout {
    Handshake,
    Header,
    Idle,
    Write,
}

#[derive(Debug, Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    pub(crate) fn add(&self, count: u64) {
        self.0.fetch_add(count, Relaxed);
    }

    fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

impl WorkerCounters {
    pub(crate) fn count_response(&self, status: http::StatusCode) {
        self.responses[usize::from(status.as_u16() / 100).clamp(2, 5) - 2].add(1);
    }

    pub(crate) fn count_timeout(&self, timeout: Timeout) {
        self.timeouts[timeout as usize].add(1);
    }
}

impl Metrics {
    pub(crate) fn new(workers: usize) -> Self {
        Self {
            workers: (0..workers).map(|_| WorkerCounters::default()).collect(),
            open_connections: AtomicU64::new(0),
            reloads_done: Counter::default(),
            reloads_failed: Counter::default(),
            log_lines_dropped: Counter::default(),
            stopping: AtomicBool::new(false),
            started: SystemTime::now(),
        }
    }

    pub(crate) fn worker(&self, index: usize) -> Option<&WorkerCounters> {
        self.workers.get(index)
    }

    pub(crate) fn mark_stopping(&self) {
        self.stopping.store(true, Relaxed);
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.stopping.load(Relaxed)
    }

    pub(crate) fn render(&self) -> String {
        let mut page = Page::default();
        self.render_connections(&mut page);
        self.render_requests(&mut page);
        self.render_process(&mut page);
        page.text
    }

    fn render_connections(&self, page: &mut Page) {
        page.family("https_server_connections_total", "Connections accepted.");
        page.value(self.sum(|w| &w.accepted));
        page.family("https_server_connections_open", "Connections open now.");
        page.value(self.open_connections.load(Relaxed));
        page.family(
            "https_server_connections_refused_total",
            "Closed at the limit.",
        );
        page.value(self.sum(|w| &w.refused));
        page.family("https_server_accept_pauses_total", "Waits for descriptors.");
        page.value(self.sum(|w| &w.accept_pauses));
        page.family("https_server_handshakes_total", "TLS handshakes.");
        page.labelled("kind", "full", self.sum(|w| &w.full_handshakes));
        page.labelled("kind", "resumed", self.sum(|w| &w.resumed_handshakes));
        page.labelled("kind", "failed", self.sum(|w| &w.failed_handshakes));
        page.family("https_server_timeouts_total", "Time limits reached.");
        for (index, limit) in ["handshake", "header", "idle", "write"].iter().enumerate() {
            page.labelled("limit", limit, self.sum(|w| &w.timeouts[index]));
        }
    }

    fn render_requests(&self, page: &mut Page) {
        page.family("https_server_responses_total", "Responses.");
        for (index, class) in ["2xx", "3xx", "4xx", "5xx"].iter().enumerate() {
            page.labelled("class", class, self.sum(|w| &w.responses[index]));
        }
        page.family("https_server_body_bytes_total", "Response body bytes sent.");
        page.value(self.sum(|w| &w.body_bytes));
        page.family(
            "https_server_log_lines_dropped_total",
            "Access log lines lost.",
        );
        page.value(self.log_lines_dropped.get());
    }

    fn render_process(&self, page: &mut Page) {
        page.family("https_server_reloads_total", "Certificate reloads.");
        page.labelled("result", "ok", self.reloads_done.get());
        page.labelled("result", "failed", self.reloads_failed.get());
        page.family("process_cpu_seconds_total", "User and system CPU time.");
        page.value(tool_support::own_cpu_time().as_secs_f64());
        page.family("process_start_time_seconds", "Start, in Unix time.");
        page.value((self.started.duration_since(UNIX_EPOCH)).map_or(0, |time| time.as_secs()));
    }

    fn sum(&self, counter: impl Fn(&WorkerCounters) -> &Counter) -> u64 {
        self.workers.iter().map(|w| counter(w).get()).sum()
    }
}

/// Prometheus's text format, version 0.0.4.
#[derive(Default)]
struct Page {
    text: String,
    name: &'static str,
}

impl Page {
    fn family(&mut self, name: &'static str, help: &str) {
        let kind = match name.ends_with("_total") {
            true => "counter",
            false => "gauge",
        };
        let _ = writeln!(self.text, "# HELP {name} {help}\n# TYPE {name} {kind}");
        self.name = name;
    }

    fn value(&mut self, value: impl Display) {
        let _ = writeln!(self.text, "{} {value}", self.name);
    }

    fn labelled(&mut self, label: &str, text: &str, value: u64) {
        let _ = writeln!(self.text, "{}{{{label}=\"{text}\"}} {value}", self.name);
    }
}
