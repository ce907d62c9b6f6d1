//! Everything that can be worked out before the clock starts: addresses, TLS configurations and
//! the bytes of each request.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::sync::Arc;

use http::header;
use net_emulator::Testbed;
use tls_suites::catalogue::Engine;

use super::request::{Request, tunnel_request};
use super::tls::{Configs, Peer};
use crate::{Emulated, Error, HttpVersion, NetworkOptions, Plan, Url};

const MAX_ORIGINS: usize = 1000;

pub(crate) struct Target {
    pub(crate) origins: Vec<Origin>,
    /// One for each of the workload's URLs, in order.
    pub(crate) requests: Vec<Request>,
    /// None if no URL needs TLS.
    pub(crate) engine: Option<Engine>,
    pub(crate) emulator: Option<Arc<net_emulator::Link>>,
}

/// A scheme, host and port: what connections and sessions belong to.
pub(crate) struct Origin {
    pub(super) address: SocketAddr,
    pub(super) tls: Option<Peer>,
    /// The CONNECT request, if `address` is a proxy's and the URL is `https`.
    pub(super) tunnel: Option<Vec<u8>>,
    /// The source addresses of `address`'s family.
    pub(crate) sources: Vec<IpAddr>,
    /// Where sockets come from, on an emulated network.
    pub(super) emulator: Option<Arc<net_emulator::Link>>,
}

impl Target {
    pub(crate) fn prepare(plan: &Plan) -> Result<Self, Error> {
        let urls = plan.workload.urls();
        check_options(plan)?;
        let mut configs = urls
            .iter()
            .any(Url::is_https)
            .then(|| Configs::new(plan))
            .transpose()?;
        let (mut origins, mut requests, mut known) = (Vec::new(), Vec::new(), HashMap::new());
        for url in urls {
            let origin = *known.entry(url.origin()).or_insert(origins.len());
            if origin == MAX_ORIGINS {
                return Err(Error::new(format!(
                    "the URLs name more than {MAX_ORIGINS} servers; split the list"
                )));
            }
            if origin == origins.len() {
                origins.push(Origin::new(url, plan, configs.as_mut())?);
            }
            requests.push(Request::new(url, origin, plan));
        }
        let engine = configs.map(|configs| configs.engine());
        let emulated = plan.network.emulated.as_ref();
        let emulator = emulated.map(|emulated| open_link(emulated, &origins));
        let emulator = emulator.transpose().map_err(Error::new)?.map(Arc::new);
        for origin in &mut origins {
            origin.emulator.clone_from(&emulator);
        }
        Ok(Self {
            emulator,
            origins,
            requests,
            engine,
        })
    }
}

impl Origin {
    fn new(url: &Url, plan: &Plan, configs: Option<&mut Configs<'_>>) -> Result<Self, Error> {
        let network = &plan.network;
        let address = match (&network.proxy, network.connect_to) {
            (Some(proxy), _) => resolve(proxy, network)?,
            (None, Some(address)) if address.port() == 0 => {
                SocketAddr::new(address.ip(), url.port())
            }
            (None, Some(address)) => address,
            (None, None) => resolve(url, network)?,
        };
        let mut sources = network.sources.clone();
        sources.retain(|source| source.is_ipv6() == address.is_ipv6());
        if sources.is_empty() && !network.sources.is_empty() {
            return Err(Error::new(format!(
                "no source address can reach {address}; give one of the same IP version"
            )));
        }
        let loopback = url.is_loopback() && address.ip().is_loopback();
        let tls = configs
            .filter(|_| url.is_https())
            .map(|configs| configs.peer(url, loopback, plan.workload.is_foreign(url)))
            .transpose()?;
        let tunnel = (network.proxy.is_some() && url.is_https()).then(|| tunnel_request(url, plan));
        Ok(Self {
            address,
            tls,
            tunnel,
            sources,
            emulator: None,
        })
    }

    pub(crate) fn is_on_this_machine(&self) -> bool {
        UdpSocket::bind((self.address.ip(), 0)).is_ok()
    }

    pub(crate) fn has_tls(&self) -> bool {
        self.tls.is_some()
    }
}

fn open_link(
    emulated: &Emulated,
    origins: &[Origin],
) -> Result<net_emulator::Link, net_emulator::Error> {
    match &emulated.testbed {
        Some(testbed) => testbed.link(&emulated.network),
        None => {
            let servers = Vec::from_iter(origins.iter().map(|origin| origin.address));
            Testbed::create()?.link_to_host(&emulated.network, &servers)
        }
    }
}

fn check_options(plan: &Plan) -> Result<(), Error> {
    for name in [
        header::CONNECTION,
        header::CONTENT_LENGTH,
        header::TRANSFER_ENCODING,
        header::UPGRADE,
    ] {
        if plan.http.headers.contains_key(&name) {
            return Err(Error::new(format!(
                "the {name} header is loadgen's to set; leave it out, and use --keep-alive to keep connections"
            )));
        }
    }
    if plan.http.version == HttpVersion::Http3 {
        if let Some(url) = plan.workload.urls().iter().find(|url| !url.is_https()) {
            return Err(Error::new(format!(
                "HTTP/3 always has TLS, so it cannot fetch {url}; use https:// or another --http"
            )));
        }
        if plan.network.proxy.is_some() {
            return Err(Error::new(
                "HTTP/3 runs over UDP, which --proxy does not carry; leave out one of them",
            ));
        }
    }
    if plan.network.proxy.as_ref().is_some_and(Url::is_https) {
        return Err(Error::new(
            "the proxy must speak plain HTTP; write it as HOST:PORT",
        ));
    }
    for &source in &plan.network.sources {
        UdpSocket::bind((source, 0)).map_err(|error| {
            Error::new(format!(
                "cannot use source address {source}: {error}; give an address of this machine"
            ))
        })?;
    }
    Ok(())
}

fn resolve(url: &Url, network: &NetworkOptions) -> Result<SocketAddr, Error> {
    let (host, port) = (url.host(), url.port());
    let given = network
        .resolve
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(host));
    if let Some(address) = given.map(|(_, address)| *address).or(host.parse().ok()) {
        return Ok(SocketAddr::new(address, port));
    }
    let unresolved = |why: &dyn std::fmt::Display| {
        Error::new(format!(
            "cannot resolve {host}: {why}; check the name, or give its address with --resolve"
        ))
    };
    let mut addresses: Vec<SocketAddr> = if url.is_loopback() {
        vec![
            (Ipv4Addr::LOCALHOST, port).into(),
            (Ipv6Addr::LOCALHOST, port).into(),
        ]
    } else {
        (host, port)
            .to_socket_addrs()
            .map_err(|error| unresolved(&error))?
            .collect()
    };
    let ipv6_sources = !network.sources.is_empty() && network.sources.iter().all(IpAddr::is_ipv6);
    addresses.retain(|address| address.is_ipv6() || !(network.ipv6 || ipv6_sources));
    addresses
        .into_iter()
        .min_by_key(SocketAddr::is_ipv6)
        .ok_or_else(|| unresolved(&"it has no IPv6 address"))
}
