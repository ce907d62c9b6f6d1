//! Starting, reloading and stopping.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, thread};

use bytes::Bytes;
use http::Response;
use http::request::Parts;
use tls_endpoint::Negotiated;

use crate::error::Error;
use crate::listen::{Listeners, Role};
use crate::loader::{Loader, Reloader};
use crate::metrics::Metrics;
use crate::settings::Settings;
use crate::worker::{self, Answer, Handle, Shared};

/// A running server, on threads of its own. Dropping it is the same as [`stop`](Self::stop).
///
/// It handles no signals.
pub struct Server {
    pub(crate) addresses: Addresses,
    ca_path: Option<PathBuf>,
    warnings: Vec<String>,
    reloader: Reloader,
    shared: Arc<Shared>,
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
    pub fn start(settings: &Settings) -> Result<Self, Error> {
        Self::launch(settings, None).map_err(|error| settings.locate(error))
    }

    /// Like [`start`](Self::start), but `answer` makes every GET and HEAD response in place of the
    /// files. It runs on the serving threads, so it must not block.
    pub fn start_with(
        settings: &Settings,
        answer: impl Fn(&Parts, Option<&Negotiated>) -> Response<Bytes> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        Self::launch(settings, Some(Box::new(answer))).map_err(|error| settings.locate(error))
    }

    /// Does all that [`start`](Self::start) does short of listening, and returns the warnings.
    pub(crate) fn check(settings: &Settings) -> Result<Vec<String>, Error> {
        let checked = pin(&settings.operation.pin).and_then(|()| Loader::check(settings));
        checked.map_err(|error| settings.locate(error))
    }

    fn launch(settings: &Settings, answer: Option<Box<Answer>>) -> Result<Self, Error> {
        pin(&settings.operation.pin)?;
        let descriptor_limit = tool_support::raise_descriptor_limit();
        let cores = || thread::available_parallelism().map_or(1, usize::from);
        let workers = settings.operation.workers.map_or_else(cores, usize::from);
        let metrics = Arc::new(Metrics::new(workers));
        let loader = Loader::new(settings, metrics.clone())?;
        let (mut listeners, mut monitoring) = (Listeners::new(workers), Listeners::new(1));
        let addresses = Addresses::open(settings, &mut listeners, &mut monitoring)?;
        let own_descriptors = 20 + workers * (4 + listeners.per_worker());
        let shared = Arc::new(Shared {
            workers,
            descriptors: descriptor_limit.saturating_sub(own_descriptors as u64),
            current: loader.current.clone(),
            tls: loader.tls.server.clone(),
            store: loader.store.clone(),
            is_monitored: settings.operation.metrics.is_some(),
            has_http3: settings.http3,
            buffered: 0.into(),
            metrics,
            answer,
        });
        Ok(Self {
            ca_path: loader.tls.ca_path().map(Path::to_owned),
            warnings: loader.warnings(),
            reloader: Reloader::spawn(loader)?,
            workers: (listeners.into_shares().enumerate())
                .map(|(index, share)| worker::spawn(Some(index), share, shared.clone()))
                .collect::<Result<_, _>>()?,
            monitoring: (monitoring
                .into_shares()
                .filter(|share| !share.tcp.is_empty()))
            .map(|share| worker::spawn(None, share, shared.clone()))
            .collect::<Result<_, _>>()?,
            addresses,
            shared,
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

    /// What the operator should know about the first settings, such as each weak choice.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Does what SIGHUP does: reopens the access log, and starts to read the configuration file and
    /// the certificates again. The outcome goes to stderr and to the metrics.
    pub fn reload(&self) {
        if let Some(log) = &self.shared.current.get().log {
            log.reopen();
        }
        self.reloader.request();
    }

    /// Puts other settings in force, with no lost connection or session. An error changes nothing.
    /// The list has what stayed as it was: each setting that takes a restart, and each certificate
    /// that no longer loads.
    pub fn apply(&self, settings: &Settings) -> Result<Vec<Error>, Error> {
        self.reloader.loader().apply(settings.clone())
    }

    /// Stops accepting, and returns when the responses under way have finished or
    /// `--drain-timeout` has passed.
    pub fn stop(self) {}
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.metrics.mark_stopping();
        // The health check has to say "stopping" for as long as the others drain.
        for group in [&mut self.workers, &mut self.monitoring] {
            let threads: Vec<_> = group.drain(..).map(Handle::stop).collect();
            threads.into_iter().for_each(|thread| drop(thread.join()));
        }
        if let Some(log) = &self.shared.current.get().log {
            log.finish();
        }
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Server").field(&self.addresses).finish()
    }
}

impl Addresses {
    fn open(
        settings: &Settings,
        workers: &mut Listeners,
        monitoring: &mut Listeners,
    ) -> Result<Self, Error> {
        let https = match settings.http3 {
            true => workers.open_with_udp(&settings.listen)?,
            false => workers.open(&settings.listen, Role::Https)?,
        };
        let https_port = https[0].port();
        Ok(Self {
            https,
            plain: workers.open(&settings.listen_plain, Role::Plain)?,
            redirect: workers.open(&settings.redirect_http, Role::Redirect { https_port })?,
            metrics: monitoring.open(settings.operation.metrics.as_slice(), Role::Monitoring)?,
        })
    }
}

fn pin(cores: &[usize]) -> Result<(), Error> {
    if cores.is_empty() {
        return Ok(());
    }
    tool_support::pin_to_cores(cores).map_err(|error| {
        let allowed = tool_support::allowed_cores();
        Error::system(format!(
            "cannot run on cores {cores:?}: {error}; --pin may name {allowed:?}"
        ))
        .at("pin")
    })
}
