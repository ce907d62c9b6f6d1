//! What a run is asked to do.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
pub use tls_endpoint::{ClientSettings as TlsOptions, Trust};

use crate::{Error, Reuse, Shard, Url};

/// The most virtual clients in one process.
const MAX_PARALLEL: u32 = 100_000;
const MAX_THREADS: usize = 1024;
const RATES: std::ops::RangeInclusive<f64> = 0.001..=10_000_000.0;
const MAX_WAIT: Duration = Duration::from_secs(30 * 24 * 3600);

/// One run. Start from [`Plan::new`] and set the fields that differ.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// What to fetch.
    pub workload: Workload,
    /// When fetches start. The default is a closed loop of 8 virtual clients.
    pub load: Load,
    /// The most fetches in flight in an open loop; the rest wait their turn. The default is 4,096.
    pub max_parallel: u32,
    /// When the run ends. The default is after 5 s.
    pub length: Length,
    /// Unmeasured load before the run. Its sessions are kept, and its connections are not.
    pub warm_up: Duration,
    /// Time for one client alone before the run, to see what it waits for on an idle server.
    pub(crate) one_user: Duration,
    /// The share of connections that resume a session.
    pub reuse: Reuse,
    /// The longest that one fetch may take. The default is 10 s.
    pub timeout: Duration,
    /// Whether fetches in flight at the end of a timed run may finish. The default is true.
    pub(crate) finish_in_flight: bool,
    /// The requests.
    pub http: HttpOptions,
    /// The handshakes.
    pub tls: TlsOptions,
    /// The sockets.
    pub network: NetworkOptions,
    /// Where to read the server's CPU time.
    pub server_cpu: Option<ServerCpu>,
    /// Client threads. The default is one a core, or fewer for a slow open loop.
    pub threads: Option<usize>,
    /// Cores to pin the client's threads to. The calling thread is left alone.
    pub cores: Vec<usize>,
    /// This process's part of the run. `load` and `length` describe the whole.
    pub(crate) shard: Option<Shard>,
    /// When to start, so that shards start together.
    pub(crate) start_at: Option<SystemTime>,
}

/// What one fetch is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Workload {
    /// Each fetch is the next of these URLs.
    InTurn(Vec<Url>),
    /// Each fetch is one of these URLs, picked at random.
    AtRandom(Vec<Url>),
    /// Each fetch is the first URL, a document, and then all the others, its resources. It
    /// uses one connection to each host, and works on the hosts side by side.
    Page(Vec<Url>),
}

/// When fetches start.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Load {
    /// Closed loop: each of this many virtual clients starts a fetch when its last one ends.
    Parallel(u32),
    /// Open loop: this many fetches a second fall due, whatever the server does.
    Rate(f64, Arrivals),
}

/// The gaps between fetches in an open loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Arrivals {
    /// Equal gaps.
    Even,
    /// Each gap is up to 10% shorter or longer.
    Jitter,
    /// Exponential gaps, as from many independent users.
    Poisson,
}

/// When a run ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Length {
    /// After this many fetches, failed ones included.
    Fetches(u64),
    /// No fetch starts after this time.
    Time(Duration),
}

/// Where to read the server's CPU time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ServerCpu {
    /// A process on this machine, with its children.
    Pid(u32),
    /// A Prometheus endpoint that has `process_cpu_seconds_total`.
    Prometheus(Url),
    /// A server that this process started. It reads its own clock, so this needs no Linux.
    Child(Arc<https_server::child::Child>),
}

/// The requests of a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HttpOptions {
    /// The default is HTTP/1.1.
    pub version: HttpVersion,
    /// HEAD in place of GET.
    pub head: bool,
    /// Extra headers. `Host` and `User-Agent` replace the usual ones.
    pub headers: http::HeaderMap,
    /// Fetches on one connection. The default is 1, and `u64::MAX` keeps it for the whole run.
    pub fetches_per_connection: u64,
    /// What must be the same in every response to one URL.
    pub body_check: Option<BodyCheck>,
    /// The fastest that one response is read, in bytes a second.
    pub throttle: Option<u64>,
}

/// A version of HTTP.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum HttpVersion {
    /// HTTP/1.0.
    #[serde(rename = "1.0")]
    Http10,
    /// HTTP/1.1.
    #[default]
    #[serde(rename = "1.1")]
    Http11,
    /// HTTP/2: by ALPN over TLS, and by prior knowledge without it.
    #[serde(rename = "2")]
    Http2,
    /// HTTP/3, over QUIC.
    #[serde(rename = "3")]
    Http3,
}

/// Its number, as results spell it.
impl std::fmt::Display for HttpVersion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A comparison of each body with the first one from the same URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BodyCheck {
    /// The same number of bytes.
    Length,
    /// The same CRC-32.
    Checksum,
}

/// The sockets of a run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct NetworkOptions {
    /// Connects here for every URL. Port 0 keeps the URL's port.
    pub connect_to: Option<SocketAddr>,
    /// Addresses for host names, used before DNS is asked.
    pub resolve: Vec<(String, IpAddr)>,
    /// Uses only a name's IPv6 addresses. By default an IPv4 address is preferred.
    pub ipv6: bool,
    /// Source addresses, used in turn.
    pub sources: Vec<IpAddr>,
    /// An HTTP proxy. `https` URLs go through a CONNECT tunnel.
    pub proxy: Option<Url>,
    /// A network between each virtual client and the servers.
    pub emulated: Option<Emulated>,
}

/// An emulated network, and what is at its far end.
#[derive(Clone, Debug)]
pub struct Emulated {
    /// Its delay, loss and rates.
    pub network: net_emulator::Network,
    /// Where the servers run. Without one they run on this machine, and a relay reaches them.
    pub testbed: Option<net_emulator::Testbed>,
}

impl Plan {
    /// Fetches `url` for 5 s with 8 virtual clients, each fetch on a new connection with a
    /// full, verified handshake.
    pub fn new(url: Url) -> Self {
        Self {
            workload: Workload::InTurn(vec![url]),
            load: Load::Parallel(8),
            max_parallel: 4096,
            length: Length::Time(Duration::from_secs(5)),
            warm_up: Duration::ZERO,
            one_user: Duration::ZERO,
            reuse: Reuse::NONE,
            timeout: Duration::from_secs(10),
            finish_in_flight: true,
            http: HttpOptions::default(),
            tls: TlsOptions::default(),
            network: NetworkOptions::default(),
            server_cpu: None,
            threads: None,
            cores: Vec::new(),
            shard: None,
            start_at: None,
        }
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        let require = |holds: bool, rule: &str| holds.then_some(()).ok_or_else(|| Error::new(rule));
        let shards = self.shard.map_or(1, Shard::count);
        match self.load {
            Load::Parallel(clients) => {
                let in_range = clients > 0 && clients.div_ceil(shards) <= MAX_PARALLEL;
                require(in_range, "--parallel must be from 1 to 100000 a process")?;
                require(
                    clients >= shards,
                    "--parallel is split among the shards; give at least one for each",
                )?;
            }
            Load::Rate(rate, _) => {
                require(
                    RATES.contains(&rate),
                    "--rate must be from 0.001 to 10000000",
                )?;
            }
        }
        match self.length {
            Length::Fetches(count) => {
                require(count > 0, "--fetches must be at least 1")?;
                require(
                    count >= shards.into(),
                    "--fetches is split among the shards; give at least one for each",
                )?;
            }
            Length::Time(time) => {
                require(
                    !time.is_zero() && time <= MAX_WAIT,
                    "--seconds must be above 0 and at most 30 days",
                )?;
            }
        }
        require(
            (1..=MAX_PARALLEL).contains(&self.max_parallel),
            "--max-parallel must be from 1 to 100000",
        )?;
        require(
            !self.workload.urls().is_empty(),
            "there is no URL to fetch; give at least one",
        )?;
        require(
            self.warm_up.max(self.one_user) <= MAX_WAIT,
            "--warm-up must be at most 30 days",
        )?;
        require(
            !self.timeout.is_zero() && self.timeout <= MAX_WAIT,
            "--timeout must be above 0 and at most 30 days",
        )?;
        require(
            self.threads.is_none_or(|n| (1..=MAX_THREADS).contains(&n)),
            "--threads must be from 1 to 1024",
        )?;
        require(
            self.http.fetches_per_connection > 0,
            "--requests-per-connection must be at least 1",
        )?;
        require(
            self.http.throttle != Some(0),
            "--throttle must be at least 1 byte a second",
        )?;
        require(
            self.network.emulated.is_none() || self.network.sources.is_empty(),
            "--network gives each client an address of its own; leave out --source",
        )?;
        let plain_only = !self.workload.urls().iter().any(Url::is_https);
        require(
            !plain_only || self.reuse == Reuse::NONE,
            "--reuse needs an https:// URL, since plain HTTP has no sessions",
        )?;
        require(
            !plain_only || !self.tls.early_data,
            "--early-data needs an https:// URL",
        )
    }
}

impl Workload {
    pub(crate) fn urls(&self) -> &[Url] {
        let (Self::InTurn(urls) | Self::AtRandom(urls) | Self::Page(urls)) = self;
        urls
    }

    /// Whether `url` is part of a page from another origin, and so must get no credential.
    pub(crate) fn is_foreign(&self, url: &Url) -> bool {
        matches!(self, Self::Page(urls) if urls[0].origin() != url.origin())
    }
}

impl HttpOptions {
    pub(crate) fn method(&self) -> http::Method {
        if self.head {
            http::Method::HEAD
        } else {
            http::Method::GET
        }
    }
}

impl Default for HttpOptions {
    fn default() -> Self {
        Self {
            version: HttpVersion::default(),
            head: false,
            headers: http::HeaderMap::new(),
            fetches_per_connection: 1,
            body_check: None,
            throttle: None,
        }
    }
}
