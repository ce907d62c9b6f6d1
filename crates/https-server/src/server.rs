//! Starting, reloading and stopping.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use tool_support::Failure;

use crate::Settings;
use crate::access_log::AccessLog;
use crate::listen::{Listeners, Role};
use crate::metrics::Metrics;
use crate::settings::Flags;
use crate::site::Plan;
use crate::tls::{Reloader, Tls};
use crate::worker::{self, Handle, Shared};

/// A running server, on threads of its own. Dropping it is the same as [`stop`](Self::stop).
///
/// It handles no signals; [`run`](crate::run) does.
#[derive(Debug)]
pub struct Server {
    pub(crate) addresses: Addresses,
    ca_path: Option<PathBuf>,
    warnings: Vec<String>,
    reloader: Reloader,
    log: Option<AccessLog>,
    metrics: Arc<Metrics>,
    workers: Vec<Handle>,
    monitoring: Vec<Handle>,
}

#[derive(Debug)]
pub(crate) struct Addresses {
    pub(crate) https: Vec<SocketAddr>,
    pub(crate) plain: Vec<SocketAddr>,
    pub(crate) redirect: Vec<SocketAddr>,
    pub(crate) metrics: Vec<SocketAddr>,
}

impl Server {
    /// Loads certificates, opens the ports and starts to serve. It raises the process's limit on
    /// open files, and `--pin` confines the calling thread too.
    pub fn start(settings: &Settings) -> Result<Self, Failure> {
        let flags = &settings.flags;
        pin(&flags.operation.pin)?;
        let descriptors = tool_support::raise_descriptor_limit();
        let workers = worker_count(flags);
        let plan = Plan::new(&flags.content, &flags.limits)?;
        let tls = Tls::load(settings)?;
        let (mut listeners, mut monitoring) = (Listeners::new(workers), Listeners::new(1));
        let addresses = Addresses::open(flags, &mut listeners, &mut monitoring)?;
        let metrics = Arc::new(Metrics::new(workers));
        let log = (flags.operation.access_log.as_ref())
            .map(|path| AccessLog::open(path, flags.operation.log_format, metrics.clone()))
            .transpose()?;
        let shared = Shared {
            workers,
            limits: flags.limits.clone(),
            descriptor_room: descriptor_room(descriptors, workers, flags),
            plan,
            engines: tls.engines(),
            log: log.clone(),
            metrics: metrics.clone(),
        };
        Ok(Self {
            ca_path: tls.ca_path().map(Path::to_owned),
            warnings: tls.warnings(),
            reloader: Reloader::spawn(tls, metrics.clone())?,
            workers: (listeners.into_shares().enumerate())
                .map(|(index, share)| worker::spawn(Some(index), share, shared.clone()))
                .collect::<Result<_, _>>()?,
            monitoring: (monitoring.into_shares().filter(|share| !share.is_empty()))
                .map(|share| worker::spawn(None, share, shared.clone()))
                .collect::<Result<_, _>>()?,
            addresses,
            log,
            metrics,
        })
    }

    /// The first HTTPS address, with its real port.
    pub fn addr(&self) -> SocketAddr {
        self.addresses.https[0]
    }

    /// The first address of `--listen-plain`.
    pub fn plain_addr(&self) -> Option<SocketAddr> {
        self.addresses.plain.first().copied()
    }

    /// The address of `--metrics`.
    pub fn metrics_addr(&self) -> Option<SocketAddr> {
        self.addresses.metrics.first().copied()
    }

    /// The development CA's certificate, unless `--cert` was given.
    pub fn ca_path(&self) -> Option<&Path> {
        self.ca_path.as_deref()
    }

    /// What the operator should know about the settings, such as each weak choice.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Starts to read certificates, client CAs and ticket keys again, and reopens the access log.
    /// The outcome goes to stderr and to the metrics.
    pub fn reload(&self) {
        self.reloader.reload();
        if let Some(log) = &self.log {
            log.reopen();
        }
    }

    /// Stops accepting, and returns when the responses under way have finished or
    /// `--drain-timeout` has passed.
    pub fn stop(self) {}
}

impl Drop for Server {
    fn drop(&mut self) {
        self.metrics.mark_stopping();
        // The health check has to say "stopping" for as long as the others drain.
        for group in [&mut self.workers, &mut self.monitoring] {
            let threads: Vec<_> = group.drain(..).map(Handle::stop).collect();
            threads.into_iter().for_each(|thread| drop(thread.join()));
        }
        if let Some(log) = &self.log {
            log.finish();
        }
    }
}

impl Addresses {
    fn open(
        flags: &Flags,
        workers: &mut Listeners,
        monitoring: &mut Listeners,
    ) -> Result<Self, Failure> {
        let https = workers.open(&flags.listen, Role::Https)?;
        let https_port = https[0].port();
        Ok(Self {
            https,
            plain: workers.open(&flags.listen_plain, Role::Plain)?,
            redirect: workers.open(&flags.redirect_http, Role::Redirect { https_port })?,
            metrics: monitoring.open(flags.operation.metrics.as_slice(), Role::Monitoring)?,
        })
    }
}

/// Does all that [`Server::start`] does short of listening, and returns the warnings.
pub(crate) fn check(settings: &Settings) -> Result<Vec<String>, Failure> {
    let mut settings = settings.clone();
    let flags = &mut settings.flags;
    pin(&flags.operation.pin)?;
    Plan::new(&flags.content, &flags.limits)?;
    // A check creates neither the log nor the ticket keys.
    let future_keys = flags.tls.ticket_keys.take_if(|path| !path.exists());
    let future_log = flags.operation.access_log.take_if(|path| !path.is_file());
    for path in future_keys.iter().chain(&future_log) {
        tool_support::check_writable(path)?;
    }
    if let Some(path) = &flags.operation.access_log {
        AccessLog::open(path, flags.operation.log_format, Arc::new(Metrics::new(0)))?;
    }
    Ok(Tls::load(&settings)?.warnings())
}

fn pin(cores: &[usize]) -> Result<(), Failure> {
    if cores.is_empty() {
        return Ok(());
    }
    tool_support::pin_to_cores(cores).map_err(|error| {
        let allowed = tool_support::allowed_cores();
        Failure::usage(format!(
            "cannot run on cores {cores:?}: {error}; --pin may name {allowed:?}"
        ))
    })
}

fn worker_count(flags: &Flags) -> usize {
    let cores = || thread::available_parallelism().map_or(1, usize::from);
    flags.operation.workers.map_or_else(cores, usize::from)
}

/// What is left for connections after the server's own descriptors, less an eighth for files.
fn descriptor_room(limit: u64, workers: usize, flags: &Flags) -> u64 {
    let ports = flags.listen.len() + flags.listen_plain.len() + flags.redirect_http.len();
    let own = 20 + workers * (4 + ports);
    let free = limit.saturating_sub(own as u64);
    (free - free / 8).max(1)
}
