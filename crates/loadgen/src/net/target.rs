//! Everything that can be worked out before the clock starts: addresses, TLS configurations and
//! the bytes of each request.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::sync::OnceLock;

use http::header::{self, HeaderMap, HeaderValue};
use tls_suites::catalogue::Engine;

use super::tls::{Configs, Peer};
use crate::{Error, HttpOptions, HttpVersion, NetworkOptions, Plan, Url};

const USER_AGENT: &str = concat!("loadgen/", env!("CARGO_PKG_VERSION"));
const MAX_ORIGINS: usize = 1000;

pub(crate) struct Target {
    pub(crate) origins: Vec<Origin>,
    /// One for each of the workload's URLs, in order.
    pub(crate) requests: Vec<Request>,
    /// None if no URL needs TLS.
    pub(crate) engine: Option<Engine>,
}

/// A scheme, host and port: what connections and sessions belong to.
pub(crate) struct Origin {
    pub(super) address: SocketAddr,
    pub(super) tls: Option<Peer>,
    /// The CONNECT request, if `address` is a proxy's and the URL is `https`.
    pub(super) tunnel: Option<Vec<u8>>,
    /// The source addresses of `address`'s family.
    pub(crate) sources: Vec<IpAddr>,
}

pub(crate) struct Request {
    pub(crate) url: Url,
    /// An index into [`Target::origins`].
    pub(crate) origin: usize,
    /// The length or checksum of the first body that came.
    pub(crate) first_body: OnceLock<u64>,
    keeping: Vec<u8>,
    closing: Vec<u8>,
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
                origins.push(Origin::new(url, &plan.network, configs.as_mut())?);
            }
            requests.push(Request::new(url, origin, plan));
        }
        let engine = configs.map(|configs| configs.engine());
        Ok(Self {
            origins,
            requests,
            engine,
        })
    }
}

impl Origin {
    fn new(
        url: &Url,
        network: &NetworkOptions,
        configs: Option<&mut Configs<'_>>,
    ) -> Result<Self, Error> {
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
            .map(|configs| configs.peer(url, loopback))
            .transpose()?;
        let tunnel = (network.proxy.is_some() && url.is_https()).then(|| {
            let server = format!("{}:{}", url.uri().host().unwrap_or_default(), url.port());
            format!("CONNECT {server} HTTP/1.1\r\nHost: {server}\r\n\r\n").into_bytes()
        });
        Ok(Self {
            address,
            tls,
            tunnel,
            sources,
        })
    }

    pub(crate) fn is_on_this_machine(&self) -> bool {
        UdpSocket::bind((self.address.ip(), 0)).is_ok()
    }

    pub(crate) fn has_tls(&self) -> bool {
        self.tls.is_some()
    }
}

impl Request {
    fn new(url: &Url, origin: usize, plan: &Plan) -> Self {
        let to_proxy = plan.network.proxy.is_some() && !url.is_https();
        Self {
            url: url.clone(),
            origin,
            first_body: OnceLock::new(),
            keeping: encode_http1(url, &plan.http, to_proxy, false),
            closing: encode_http1(url, &plan.http, to_proxy, true),
        }
    }

    pub(super) fn http1(&self, last: bool) -> &[u8] {
        if last { &self.closing } else { &self.keeping }
    }

    pub(super) fn http2(&self, options: &HttpOptions) -> http::Request<()> {
        let mut headers = with_defaults(&options.headers);
        let mut uri = self.url.uri().clone().into_parts();
        if let Some(host) = headers.remove(header::HOST) {
            uri.authority = host.as_bytes().try_into().ok().or(uri.authority);
        }
        let mut request = http::Request::new(());
        *request.method_mut() = options.method();
        *request.uri_mut() = uri.try_into().unwrap_or_else(|_| self.url.uri().clone());
        *request.headers_mut() = headers;
        request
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

fn with_defaults(headers: &HeaderMap) -> HeaderMap {
    let mut headers = headers.clone();
    headers
        .entry(header::USER_AGENT)
        .or_insert(HeaderValue::from_static(USER_AGENT));
    headers
}

fn encode_http1(url: &Url, options: &HttpOptions, to_proxy: bool, last: bool) -> Vec<u8> {
    let (version, connection) = match (options.version, last) {
        (HttpVersion::Http10, true) => ("1.0", ""),
        (HttpVersion::Http10, false) => ("1.0", "Connection: keep-alive\r\n"),
        (_, true) => ("1.1", "Connection: close\r\n"),
        (_, false) => ("1.1", ""),
    };
    let target = if to_proxy {
        &url.to_string()
    } else {
        url.path_and_query()
    };
    let mut headers = with_defaults(&options.headers);
    let host = headers.remove(header::HOST);
    let host = host
        .as_ref()
        .map_or(url.authority().as_bytes(), HeaderValue::as_bytes);
    let mut bytes = format!("{} {target} HTTP/{version}\r\nHost: ", options.method()).into_bytes();
    bytes.extend([host, b"\r\n", connection.as_bytes()].concat());
    for (name, value) in &headers {
        bytes.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
    }
    bytes.extend(b"\r\n");
    bytes
}
