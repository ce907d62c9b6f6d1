//! Each request, worked out before the clock starts, and which headers it may carry.

use std::sync::OnceLock;

use http::Uri;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};

use crate::{HttpVersion, Plan, Url};

const USER_AGENT: &str = concat!("loadgen/", env!("CARGO_PKG_VERSION"));

pub(crate) struct Request {
    pub(crate) url: Url,
    /// An index into the target's origins.
    pub(crate) origin: usize,
    /// The length or checksum of the first body that came.
    pub(crate) first_body: OnceLock<u64>,
    encoded: Encoded,
}

enum Encoded {
    Text { keeping: Vec<u8>, closing: Vec<u8> },
    Fields(Box<http::Request<()>>),
}

impl Request {
    pub(super) fn new(url: &Url, origin: usize, plan: &Plan) -> Self {
        let to_proxy = plan.network.proxy.is_some() && !url.is_https();
        let mut headers = headers_for(url, plan, to_proxy);
        let host = headers.remove(header::HOST);
        let host = host
            .as_ref()
            .map_or(url.authority().as_bytes(), HeaderValue::as_bytes);
        let text = |version: &str, connection: &str| {
            let target = if to_proxy {
                &url.to_string()
            } else {
                url.path_and_query()
            };
            let start = format!("{} {target} HTTP/{version}\r\nHost: ", plan.http.method());
            encode(
                &[start.as_bytes(), host, b"\r\n", connection.as_bytes()],
                &headers,
            )
        };
        let encoded = match plan.http.version {
            HttpVersion::Http10 => Encoded::Text {
                keeping: text("1.0", "Connection: keep-alive\r\n"),
                closing: text("1.0", ""),
            },
            HttpVersion::Http11 => Encoded::Text {
                keeping: text("1.1", ""),
                closing: text("1.1", "Connection: close\r\n"),
            },
            HttpVersion::Http2 | HttpVersion::Http3 => {
                let mut request = Box::new(http::Request::new(()));
                *request.method_mut() = plan.http.method();
                *request.uri_mut() = with_authority(url.uri(), host);
                *request.headers_mut() = headers;
                Encoded::Fields(request)
            }
        };
        Self {
            url: url.clone(),
            origin,
            first_body: OnceLock::new(),
            encoded,
        }
    }

    /// Its bytes in HTTP/1. `last` asks the server to close after it.
    pub(super) fn http1(&self, last: bool) -> &[u8] {
        match &self.encoded {
            Encoded::Text { closing, .. } if last => closing,
            Encoded::Text { keeping, .. } => keeping,
            Encoded::Fields(_) => {
                unreachable!("one plan gives the link and the request their version")
            }
        }
    }

    /// Its fields in HTTP/2 and HTTP/3.
    pub(super) fn head(&self) -> http::Request<()> {
        match &self.encoded {
            Encoded::Fields(request) => http::Request::clone(request),
            Encoded::Text { .. } => {
                unreachable!("one plan gives the link and the request their version")
            }
        }
    }
}

/// Whether a header is known to hold no credential. A key may go under any other name.
pub(crate) fn is_for_any_origin(name: &HeaderName) -> bool {
    let harmless = [
        header::ACCEPT,
        header::ACCEPT_ENCODING,
        header::ACCEPT_LANGUAGE,
        header::CACHE_CONTROL,
        header::PRAGMA,
        header::USER_AGENT,
    ];
    harmless.contains(name)
}

/// The CONNECT request for an `https` URL.
pub(super) fn tunnel_request(url: &Url, plan: &Plan) -> Vec<u8> {
    let server = format!("{}:{}", url.uri().host().unwrap_or_default(), url.port());
    let start = format!("CONNECT {server} HTTP/1.1\r\nHost: {server}\r\n");
    encode(
        &[start.as_bytes()],
        &only(plan, |name| name == header::PROXY_AUTHORIZATION),
    )
}

fn headers_for(url: &Url, plan: &Plan, to_proxy: bool) -> HeaderMap {
    let is_foreign = plan.workload.is_foreign(url);
    let mut headers = only(plan, |name| {
        if name == header::PROXY_AUTHORIZATION && plan.network.proxy.is_some() {
            return to_proxy;
        }
        !is_foreign || is_for_any_origin(name)
    });
    let agent = HeaderValue::from_static(USER_AGENT);
    headers.entry(header::USER_AGENT).or_insert(agent);
    headers
}

fn only(plan: &Plan, is_sent: impl Fn(&HeaderName) -> bool) -> HeaderMap {
    let sent = plan.http.headers.iter().filter(|(name, _)| is_sent(name));
    sent.map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

fn with_authority(uri: &Uri, host: &[u8]) -> Uri {
    let mut parts = uri.clone().into_parts();
    parts.authority = host.try_into().ok().or(parts.authority);
    parts.try_into().unwrap_or_else(|_| uri.clone())
}

fn encode(start: &[&[u8]], headers: &HeaderMap) -> Vec<u8> {
    let mut bytes = start.concat();
    for (name, value) in headers {
        bytes.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
    }
    bytes.extend(b"\r\n");
    bytes
}
