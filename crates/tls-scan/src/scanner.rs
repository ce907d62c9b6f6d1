//! Scanning one host, or many at once.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crate::dialer::Pacer;
use crate::{Cause, Entry, Host, Target, survey, tame};

/// How to scan. The defaults are those of `tls-lab scan`.
#[derive(Clone, Debug)]
pub struct Options {
    /// Try `www.HOST` when `HOST` gives no TLS answer.
    pub www: bool,
    /// Ask for this name instead of the host's own.
    pub sni: Option<Target>,
    /// Hosts at once.
    pub parallel: usize,
    /// Connections a second to one address. `None` is 20, or 1000 on loopback.
    pub rate: Option<u32>,
    /// For one whole connection.
    pub timeout: Duration,
    /// For one host.
    pub host_timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            www: false,
            sni: None,
            parallel: 16,
            rate: None,
            timeout: Duration::from_secs(5),
            host_timeout: Duration::from_secs(600),
        }
    }
}

/// Scans hosts. All its scans of one address share the rate limit.
#[derive(Default)]
pub struct Scanner {
    pub(crate) options: Options,
    pub(crate) pacer: Pacer,
}

impl Scanner {
    /// A scanner with other options than the defaults.
    pub fn new(options: Options) -> Self {
        let pacer = Pacer::default();
        Self { options, pacer }
    }

    /// Scans one host. A failure is part of the result.
    pub fn scan(&self, target: &Target) -> Host {
        let bare = survey::scan(target, self);
        (target.with_www())
            .filter(|_| self.options.www && bare.suites.is_empty())
            .map(|www| survey::scan(&www, self))
            .filter(|www| !www.suites.is_empty())
            .unwrap_or(bare)
    }

    /// Scans a list, and keeps its order. `progress` sees the finished hosts by their place in the
    /// list, whenever one ends and five times a second besides.
    pub fn scan_all(
        &self,
        entries: &[Entry],
        mut progress: impl FnMut(&BTreeMap<usize, Host>),
    ) -> Vec<Host> {
        let queue = Mutex::new(entries.iter().enumerate());
        let next = || queue.lock().ok()?.next();
        let mut hosts = BTreeMap::new();
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            for sender in vec![sender; entries.len().min(self.options.parallel.max(1))] {
                let send = move |(index, entry)| sender.send((index, self.scan_entry(entry))).ok();
                scope.spawn(move || std::iter::from_fn(next).try_for_each(send));
            }
            while hosts.len() < entries.len() {
                progress(&hosts);
                match receiver.recv_timeout(Duration::from_millis(200)) {
                    Ok((index, host)) => _ = hosts.insert(index, host),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
            }
        });
        hosts.into_values().collect()
    }

    fn scan_entry(&self, entry: &Entry) -> Host {
        let mut host = match entry.text.parse() {
            Ok(target) => self.scan(&target),
            Err(reason) => {
                let mut host = Host::named(tame(&entry.text));
                host.fail(Cause::InvalidHostname.because(reason));
                host
            }
        };
        host.rank = entry.rank;
        host
    }
}
