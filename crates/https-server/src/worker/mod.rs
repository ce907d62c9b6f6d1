//! A thread with a runtime, sockets and a cache of its own. A connection never leaves its worker.

mod accept;
mod connection;
mod exchange;
mod http1;
mod http2;
mod http3;
mod io;
mod pressure;
mod quic;
mod tcp;
mod turns;
mod udp;
mod watch;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::Response;
use http::request::Parts;
use slab::Slab;
use tls_endpoint::Negotiated;
use tokio::runtime::{Builder, LocalOptions, LocalRuntime};
use tokio::sync::oneshot;
use tokio::task::spawn_local;
use tokio::time::{sleep, timeout};

use self::accept::Port;
use self::connection::Connection;
use self::pressure::Ledger;
use self::turns::Turns;
use crate::access_log::Batch;
use crate::clock::{self, Clock};
use crate::crowd::Crowd;
use crate::error::Error;
use crate::listen::Share;
use crate::metrics::{Metrics, WorkerCounters};
use crate::setup::{Current, Setup};
use crate::site::{Cache, Store};

/// How often time limits are checked and the access log is handed over.
const SWEEP_INTERVAL: Duration = Duration::from_millis(200);
const DRAIN_SWEEP_INTERVAL: Duration = Duration::from_millis(20);

const DISK_THREADS: usize = 16;

/// A program's own answer to every request.
pub(crate) type Answer = dyn Fn(&Parts, Option<&Negotiated>) -> Response<Bytes> + Send + Sync;

/// What all workers have in common.
pub(crate) struct Shared {
    pub(crate) workers: usize,
    /// What the limit on open files leaves for connections and the files that they ask for.
    pub(crate) descriptors: u64,
    pub(crate) current: Arc<Current>,
    pub(crate) tls: tls_endpoint::Server,
    pub(crate) store: Arc<Store>,
    pub(crate) metrics: Arc<Metrics>,
    /// Whether anyone can read the metrics.
    pub(crate) is_monitored: bool,
    pub(crate) has_http3: bool,
    /// The memory of all requests and responses under way.
    pub(crate) buffered: AtomicU64,
    pub(crate) answer: Option<Box<Answer>>,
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
    share: Share,
    shared: Arc<Shared>,
) -> Result<Handle, Error> {
    let (stop, stopped) = oneshot::channel();
    let (report, started) = mpsc::channel();
    let name = index.map_or("monitoring".to_owned(), |index| format!("worker-{index}"));
    let thread = crate::spawn_thread(&name, move || match prepare(index, share, shared) {
        Err(error) => drop(report.send(error)),
        Ok((runtime, worker, ports)) => {
            drop(report);
            runtime.block_on(worker.run(ports, stopped));
            // A read from a dead disk must not keep the server from stopping.
            runtime.shutdown_background();
        }
    })?;
    match started.recv() {
        Ok(error) => Err(Error::system(format!(
            "cannot start {name}: {error}; use fewer --workers or raise the limit on open files"
        ))),
        Err(mpsc::RecvError) => Ok(Handle { stop, thread }),
    }
}

struct Ports {
    tcp: Vec<Rc<Port>>,
    quic: Vec<quinn::Endpoint>,
}

fn prepare(
    index: Option<usize>,
    share: Share,
    shared: Arc<Shared>,
) -> std::io::Result<(LocalRuntime, Rc<Worker>, Ports)> {
    let runtime = Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(DISK_THREADS)
        .thread_name("disk")
        .build_local(LocalOptions::default())?;
    let worker = Worker::new(index, shared);
    let ports = {
        let _inside = runtime.enter();
        let tcp = (share.tcp.into_iter())
            .map(|(socket, role)| Port::new(socket, role, worker.shared.has_http3));
        let quic = share.udp.into_iter().map(|socket| worker.open_quic(socket));
        Ports {
            tcp: tcp.collect::<Result<_, _>>()?,
            quic: quic.collect::<Result<_, _>>()?,
        }
    };
    Ok((runtime, worker, ports))
}

struct Worker {
    shared: Arc<Shared>,
    index: Option<usize>,
    crowd: Arc<Crowd>,
    view: RefCell<Rc<View>>,
    log: RefCell<Option<Batch>>,
    date: Clock,
    handshakes: Turns,
    ledger: Ledger,
    connections: RefCell<Slab<Rc<Connection>>>,
    admitted: Cell<u64>,
    last_warning: Cell<Option<Instant>>,
}

/// The settings in force, and what one worker makes of them.
struct View {
    number: u64,
    setup: Arc<Setup>,
    cache: Rc<Cache>,
    http2: h2::server::Builder,
    http3: Option<Arc<quinn::ServerConfig>>,
}

impl View {
    fn new(shared: &Shared, earlier: Option<&Self>) -> Rc<Self> {
        let (number, setup) = (shared.current.number(), shared.current.get());
        let cache = match earlier {
            Some(earlier) if Arc::ptr_eq(&earlier.setup.sites, &setup.sites) => {
                earlier.cache.clone()
            }
            _ => Cache::new(shared.store.share(shared.workers)),
        };
        Rc::new(Self {
            number,
            cache,
            http2: http2::builder(&setup.limits),
            http3: http3::config(shared, &setup.limits),
            setup,
        })
    }
}

impl Worker {
    fn new(index: Option<usize>, shared: Arc<Shared>) -> Rc<Self> {
        let view = View::new(&shared, None);
        Rc::new(Self {
            index,
            crowd: index.map_or_else(Arc::default, |_| shared.metrics.crowd.clone()),
            log: RefCell::new(index.and(view.setup.log.clone()).map(Batch::new)),
            view: RefCell::new(view),
            date: Clock::new(clock::HTTP),
            handshakes: Turns::default(),
            ledger: Ledger::default(),
            connections: RefCell::default(),
            admitted: Cell::new(0),
            last_warning: Cell::new(None),
            shared,
        })
    }

    fn view(&self) -> Rc<View> {
        let mut view = self.view.borrow_mut();
        if view.number != self.shared.current.number() {
            *view = View::new(&self.shared, Some(&view));
            self.log
                .replace(self.index.and(view.setup.log.clone()).map(Batch::new));
        }
        view.clone()
    }

    fn count(&self, update: impl FnOnce(&WorkerCounters)) {
        if let Some(counters) = self
            .index
            .and_then(|index| self.shared.metrics.worker(index))
        {
            update(counters);
        }
    }

    async fn run(self: Rc<Self>, ports: Ports, stopped: oneshot::Receiver<()>) {
        let this = self.clone();
        spawn_local(async move { this.handshakes.call_in_order().await });
        let acceptors: Vec<_> = (ports.tcp.iter().cloned())
            .map(|port| spawn_local(self.clone().accept(port)))
            .collect();
        for endpoint in &ports.quic {
            spawn_local(self.clone().accept_quic(endpoint.clone()));
        }
        let mut told_to_stop = std::pin::pin!(async {
            tokio::select! {
                _ = stopped => {}
                () = self.shared.metrics.handover.notified(), if self.index.is_none() => {}
            }
        });
        while timeout(SWEEP_INTERVAL, &mut told_to_stop).await.is_err() {
            self.sweep(false);
        }
        for (acceptor, port) in acceptors.into_iter().zip(ports.tcp) {
            acceptor.abort();
            let _ = acceptor.await;
            self.admit_waiting(&port);
        }
        let (began, limit) = (Instant::now(), self.view().setup.limits.drain_timeout);
        while !self.connections.borrow().is_empty() && began.elapsed() < limit {
            self.sweep(true);
            sleep(DRAIN_SWEEP_INTERVAL).await;
        }
        // No kernel will tell the clients that we are gone.
        for endpoint in ports.quic {
            endpoint.close(http3::NO_ERROR, b"");
            let _ = timeout(DRAIN_SWEEP_INTERVAL, endpoint.wait_idle()).await;
        }
    }

    fn sweep(&self, stopping: bool) {
        let (now, view) = (Instant::now(), self.view());
        self.relieve(&view.setup.limits);
        for (_, connection) in &*self.connections.borrow() {
            if let Some(timeout) = connection.watch.sweep(now, &view.setup.limits, stopping) {
                self.count(|counters| counters.count_timeout(timeout));
            }
        }
        if let Some(log) = &*self.log.borrow() {
            log.flush();
        }
    }
}
