//! A thread with a runtime, sockets and a cache of its own. A connection never leaves its worker.

use std::cell::{Cell, RefCell};
use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use slab::Slab;
use tls_endpoint::{Socket, TlsStream, register};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::runtime::{Builder, LocalOptions, LocalRuntime};
use tokio::sync::oneshot;
use tokio::task::spawn_local;
use tokio::time::{sleep, timeout};
use tool_support::Failure;

use crate::access_log::{AccessLog, Batch};
use crate::connection::{Connection, Protocols, SharedTransport};
use crate::listen::{self, Role};
use crate::metrics::{Metrics, WorkerCounters};
use crate::settings::Limits;
use crate::site::{Plan, Site};

/// How often time limits are checked and the access log is handed over.
const SWEEP_INTERVAL: Duration = Duration::from_millis(200);
const DRAIN_SWEEP_INTERVAL: Duration = Duration::from_millis(20);

/// How long accepting waits for descriptors to come free.
const ACCEPT_PAUSE: Duration = Duration::from_millis(25);
const WARNING_INTERVAL: Duration = Duration::from_secs(60);

const DISK_THREADS: usize = 16;
const MAX_MONITORING_CONNECTIONS: usize = 16;

/// What every worker starts from.
#[derive(Clone)]
pub(crate) struct Shared {
    pub(crate) workers: usize,
    pub(crate) limits: Limits,
    /// Connections that leave enough descriptors for the files they ask for.
    pub(crate) descriptor_room: u64,
    pub(crate) plan: Plan,
    pub(crate) engines: tls_endpoint::Server,
    pub(crate) log: Option<AccessLog>,
    pub(crate) metrics: Arc<Metrics>,
}

/// A running worker, which drains and ends once this is dropped.
#[derive(Debug)]
pub(crate) struct Handle {
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

impl Handle {
    pub(crate) fn stop(self) -> JoinHandle<()> {
        drop(self.stop);
        self.thread
    }
}

/// Starts worker number `index`, or with `None` the monitoring port's, which is not counted.
pub(crate) fn spawn(
    index: Option<usize>,
    listeners: Vec<(TcpListener, Role)>,
    shared: Shared,
) -> Result<Handle, Failure> {
    let (stop, stopped) = oneshot::channel();
    let (report, started) = mpsc::channel();
    let name = index.map_or("monitoring".to_owned(), |index| format!("worker-{index}"));
    let thread = crate::spawn_thread(&name, move || match prepare(listeners) {
        Err(error) => drop(report.send(error)),
        Ok((runtime, listeners)) => {
            drop(report);
            runtime.block_on(Worker::new(index, shared).run(listeners, stopped));
            // A read from a dead disk must not keep the server from stopping.
            runtime.shutdown_background();
        }
    })?;
    match started.recv() {
        Ok(error) => Err(Failure::usage(format!(
            "cannot start {name}: {error}; use fewer --workers or raise the limit on open files"
        ))),
        Err(mpsc::RecvError) => Ok(Handle { stop, thread }),
    }
}

type Watched = Vec<(AsyncFd<TcpListener>, Role)>;

fn prepare(listeners: Vec<(TcpListener, Role)>) -> io::Result<(LocalRuntime, Watched)> {
    let runtime = Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(DISK_THREADS)
        .thread_name("disk")
        .build_local(LocalOptions::default())?;
    let watched = {
        let _inside = runtime.enter();
        (listeners.into_iter())
            .map(|(socket, role)| Ok((register(socket, Interest::READABLE)?, role)))
            .collect::<io::Result<_>>()?
    };
    Ok((runtime, watched))
}

pub(crate) struct Worker {
    pub(crate) site: Site,
    pub(crate) protocols: Protocols,
    pub(crate) log: Option<Batch>,
    pub(crate) metrics: Arc<Metrics>,
    index: Option<usize>,
    limits: Limits,
    descriptor_room: u64,
    engines: tls_endpoint::Server,
    connections: RefCell<Slab<Rc<Connection>>>,
    last_warning: Cell<Option<Instant>>,
}

impl Worker {
    pub(crate) fn count(&self, update: impl FnOnce(&WorkerCounters)) {
        if let Some(counters) = self.index.and_then(|index| self.metrics.worker(index)) {
            update(counters);
        }
    }

    fn new(index: Option<usize>, shared: Shared) -> Rc<Self> {
        Rc::new(Self {
            site: shared.plan.site(shared.workers),
            protocols: Protocols::new(&shared.limits),
            log: index.and(shared.log).map(Batch::new),
            metrics: shared.metrics,
            index,
            limits: shared.limits,
            descriptor_room: shared.descriptor_room,
            engines: shared.engines,
            connections: RefCell::default(),
            last_warning: Cell::new(None),
        })
    }

    async fn run(self: Rc<Self>, listeners: Watched, mut stopped: oneshot::Receiver<()>) {
        let listeners: Vec<_> = listeners.into_iter().map(Rc::new).collect();
        let acceptors: Vec<_> = (listeners.iter().cloned())
            .map(|listener| spawn_local(self.clone().accept(listener)))
            .collect();
        while timeout(SWEEP_INTERVAL, &mut stopped).await.is_err() {
            self.sweep(false);
        }
        for (acceptor, listener) in acceptors.into_iter().zip(listeners) {
            acceptor.abort();
            let _ = acceptor.await;
            // Closing the socket would reset the clients that the kernel has already let in.
            let waiting = std::iter::from_fn(|| listen::accept(listener.0.get_ref()).ok());
            for (stream, peer) in waiting.take(self.limits.max_connections as usize) {
                self.admit(stream, peer, listener.1);
            }
        }
        let began = Instant::now();
        while !self.connections.borrow().is_empty() && began.elapsed() < self.limits.drain_timeout {
            self.sweep(true);
            sleep(DRAIN_SWEEP_INTERVAL).await;
        }
    }

    fn sweep(&self, stopping: bool) {
        let now = Instant::now();
        for (_, connection) in &*self.connections.borrow() {
            if let Some(timeout) = connection.watch.sweep(now, &self.limits, stopping) {
                self.count(|counters| counters.count_timeout(timeout));
            }
        }
        if let Some(log) = &self.log {
            log.flush();
        }
    }

    async fn accept(self: Rc<Self>, listener: Rc<(AsyncFd<TcpListener>, Role)>) {
        use io::ErrorKind::{ConnectionAborted, ConnectionReset, Interrupted, WouldBlock};
        let (socket, role) = &*listener;
        while let Ok(mut readiness) = socket.readable().await {
            let open = self.metrics.open_connections.load(Relaxed);
            if self.index.is_some() && open >= self.descriptor_room {
                self.pause(&"the limit on open files is near").await;
                continue;
            }
            match listen::accept(socket.get_ref()) {
                Ok((stream, peer)) => {
                    self.admit(stream, peer, *role);
                    if !listen::has_waiting(socket.get_ref()) {
                        readiness.clear_ready();
                    }
                }
                Err(error) => match error.kind() {
                    WouldBlock => readiness.clear_ready(),
                    ConnectionAborted | ConnectionReset | Interrupted => {}
                    _ => self.pause(&error).await,
                },
            }
        }
    }

    /// New clients wait in the kernel's queue meanwhile.
    async fn pause(&self, cause: &dyn std::fmt::Display) {
        self.count(|counters| counters.accept_pauses.add(1));
        if (self.last_warning.get()).is_none_or(|last| last.elapsed() >= WARNING_INTERVAL) {
            self.last_warning.set(Some(Instant::now()));
            tool_support::warn(format!(
                "new connections have to wait: {cause}; raise `ulimit -n` or LimitNOFILE"
            ));
        }
        sleep(ACCEPT_PAUSE).await;
    }

    fn admit(self: &Rc<Self>, stream: TcpStream, peer: SocketAddr, role: Role) {
        let connection = Connection::new(self.clone(), role, peer.ip().to_canonical());
        let Some(place) = Place::take(self, &connection) else {
            return self.count(|counters| counters.refused.add(1));
        };
        self.count(|counters| counters.accepted.add(1));
        let socket = Socket::new(stream);
        let transport: SharedTransport = match role {
            Role::Https => Rc::new(RefCell::new(TlsStream::new(self.engines.accept(), socket))),
            _ => Rc::new(RefCell::new(socket)),
        };
        spawn_local(async move {
            let _ = connection.serve(transport).await;
            drop(place);
        });
    }
}

/// A connection's place in the sweep and under the limit, given back however its task ends.
struct Place {
    worker: Rc<Worker>,
    key: usize,
}

impl Place {
    fn take(worker: &Rc<Worker>, connection: &Rc<Connection>) -> Option<Self> {
        let key = worker.connections.borrow_mut().insert(connection.clone());
        let worker = worker.clone();
        let is_within_limit = match worker.index {
            None => worker.connections.borrow().len() <= MAX_MONITORING_CONNECTIONS,
            Some(_) => {
                let others = worker.metrics.open_connections.fetch_add(1, Relaxed);
                others < u64::from(worker.limits.max_connections)
            }
        };
        let place = Self { worker, key };
        is_within_limit.then_some(place)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.worker.connections.borrow_mut().remove(self.key);
        if self.worker.index.is_some() {
            self.worker.metrics.open_connections.fetch_sub(1, Relaxed);
        }
    }
}
