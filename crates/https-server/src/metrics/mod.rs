//! Counters, and their Prometheus form.

mod page;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use tls_endpoint::Negotiated;
use tls_suites::catalogue::{Group, KeyType, Version};
use tokio::sync::Notify;

use crate::crowd::Crowd;

/// The upper ends of the histograms' buckets, in microseconds.
const BUCKETS: [u64; 16] = [
    100, 250, 500, 1_000, 2_500, 5_000, 10_000, 25_000, 50_000, 100_000, 250_000, 500_000,
    1_000_000, 2_500_000, 5_000_000, 10_000_000,
];

/// The whole server's counters.
#[derive(Debug)]
pub(crate) struct Metrics {
    workers: Box<[WorkerCounters]>,
    pub(crate) crowd: Arc<Crowd>,
    pub(crate) reloads_done: Counter,
    pub(crate) reloads_failed: Counter,
    pub(crate) log_lines_dropped: Counter,
    /// A successor asks for the monitoring port.
    pub(crate) handover: Notify,
    certificates: Mutex<Vec<Expiry>>,
    stopping: AtomicBool,
    started: SystemTime,
}

/// When a certificate in use ends.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Expiry {
    pub(crate) file: String,
    pub(crate) name: String,
    pub(crate) key_type: String,
    pub(crate) not_after: SystemTime,
}

/// One worker's counters, on cache lines of their own.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(crate) struct WorkerCounters {
    pub(crate) accepted: Counter,
    pub(crate) refused: Counter,
    pub(crate) address_checks: Counter,
    pub(crate) accept_pauses: Counter,
    pub(crate) failed_handshakes: Counter,
    /// A server agrees only to what it offers, so there are few of these.
    handshakes: Mutex<Vec<(Handshake, u64)>>,
    /// Full, then resumed.
    handshake_time: [Histogram; 2],
    response_time: Histogram,
    body_bytes: Counter,
    /// By status class, from 2xx to 5xx.
    responses: [Counter; 4],
    /// In the order of [`Timeout`].
    timeouts: [Counter; 4],
    /// In the order of [`Shortage`].
    shed: [Counter; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Handshake {
    version: Version,
    group: Option<Group>,
    key_type: Option<KeyType>,
    resumed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Timeout {
    Handshake,
    Header,
    Idle,
    Write,
}

/// Why a connection had to give way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shortage {
    Connections,
    Memory,
    Descriptors,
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

#[derive(Debug, Default)]
struct Histogram {
    /// Each time is in one bucket. The last has no upper end.
    counts: [Counter; BUCKETS.len() + 1],
    microseconds: Counter,
}

impl Histogram {
    fn add(&self, time: Duration) {
        let microseconds = time.as_micros() as u64;
        self.counts[BUCKETS.partition_point(|end| *end < microseconds)].add(1);
        self.microseconds.add(microseconds);
    }
}

impl WorkerCounters {
    pub(crate) fn count_handshake(&self, tls: &Negotiated, time: Duration) {
        self.handshake_time[usize::from(tls.resumed)].add(time);
        let this = Handshake {
            version: tls.version,
            group: tls.group,
            key_type: tls.key_type,
            resumed: tls.resumed,
        };
        let mut all = lock(&self.handshakes);
        match all.iter_mut().find(|(other, _)| *other == this) {
            Some((_, count)) => *count += 1,
            None => all.push((this, 1)),
        }
    }

    pub(crate) fn count_response(&self, status: http::StatusCode) {
        self.responses[usize::from(status.as_u16() / 100).clamp(2, 5) - 2].add(1);
    }

    pub(crate) fn count_exchange(&self, body_bytes: u64, time: Option<Duration>) {
        self.body_bytes.add(body_bytes);
        if let Some(time) = time {
            self.response_time.add(time);
        }
    }

    pub(crate) fn count_timeout(&self, timeout: Timeout) {
        self.timeouts[timeout as usize].add(1);
    }

    pub(crate) fn count_shed(&self, shortage: Shortage) {
        self.shed[shortage as usize].add(1);
    }
}

impl Metrics {
    pub(crate) fn new(workers: usize) -> Self {
        Self {
            workers: (0..workers).map(|_| WorkerCounters::default()).collect(),
            crowd: Arc::default(),
            reloads_done: Counter::default(),
            reloads_failed: Counter::default(),
            log_lines_dropped: Counter::default(),
            handover: Notify::new(),
            certificates: Mutex::default(),
            stopping: AtomicBool::new(false),
            started: SystemTime::now(),
        }
    }

    pub(crate) fn worker(&self, index: usize) -> Option<&WorkerCounters> {
        self.workers.get(index)
    }

    pub(crate) fn set_certificates(&self, mut certificates: Vec<Expiry>) {
        certificates.sort_unstable();
        // A series may appear only once.
        certificates
            .dedup_by(|a, b| (&a.file, &a.name, &a.key_type) == (&b.file, &b.name, &b.key_type));
        *lock(&self.certificates) = certificates;
    }

    pub(crate) fn mark_stopping(&self) {
        self.stopping.store(true, Relaxed);
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.stopping.load(Relaxed)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
