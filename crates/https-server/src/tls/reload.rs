//! The thread that reloads TLS files, when told to and when they change.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::Duration;

use tool_support::{Failure, note, warn};

use super::Tls;
use crate::metrics::Metrics;

/// Polling sees what change notices miss: a swapped symlink, a network file system.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// The thread ends when this is dropped.
#[derive(Debug)]
pub(crate) struct Reloader {
    requests: SyncSender<()>,
}

impl Reloader {
    pub(crate) fn spawn(tls: Tls, metrics: Arc<Metrics>) -> Result<Self, Failure> {
        let (requests, received) = mpsc::sync_channel(1);
        crate::spawn_thread("reload", move || watch(tls, &metrics, &received))?;
        Ok(Self { requests })
    }

    pub(crate) fn reload(&self) {
        // If one is waiting already, it will do for both.
        let _ = self.requests.try_send(());
    }
}

/// What is enough to tell that files have changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Stamps(Vec<Option<(u64, u64, i64, i64)>>);

impl Stamps {
    pub(super) fn of(files: &[PathBuf]) -> Self {
        let stamp = |m: fs::Metadata| (m.ino(), m.len(), m.ctime(), m.ctime_nsec());
        // A pipe, such as /dev/stdin, can be read only once.
        let regular = |path| fs::metadata(path).ok().filter(fs::Metadata::is_file);
        Self(files.iter().map(|path| regular(path).map(stamp)).collect())
    }
}

fn watch(mut tls: Tls, metrics: &Metrics, requests: &Receiver<()>) {
    let mut seen = tls.stamps.clone();
    let interval = match tls.files.is_empty() {
        true => Duration::MAX,
        false => POLL_INTERVAL,
    };
    loop {
        let is_asked = match requests.recv_timeout(interval) {
            Ok(()) => true,
            Err(RecvTimeoutError::Timeout) => false,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        let before = std::mem::replace(&mut seen, Stamps::of(&tls.files));
        // A renewal writes two files, so a change has to hold still for one interval.
        if is_asked || (seen == before && seen != tls.stamps) {
            report(&tls.reload(), metrics);
        }
    }
}

fn report(failures: &[Failure], metrics: &Metrics) {
    for failure in failures {
        warn(format!(
            "reload failed, so the last good one stays in use: {failure}"
        ));
    }
    if failures.is_empty() {
        note("reloaded the certificates");
        metrics.reloads_done.add(1);
    } else {
        metrics.reloads_failed.add(1);
    }
}
