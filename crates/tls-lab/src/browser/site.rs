//! The page's port and the timed ports, on `https-server`. No peer's address reaches this code.

use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use http::request::Parts;
use http::uri::Authority;
use http::{HeaderValue, Response, StatusCode};
use https_server::{Negotiated, Resumption, Server, Settings};
use serde_json::json;
use tokio::sync::mpsc::Sender;
use tool_support::Failure;

use super::Args;
use super::matrix::{Matrix, Port};
use super::round::{Batch, browser_name};

/// Closing after one answer is what makes every fetch a new connection. The page is isolated,
/// which gets it a finer clock.
const HEADERS: [(&str, &str); 4] = [
    ("connection", "close"),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-embedder-policy", "require-corp"),
];

struct Site {
    host: String,
    ports: Vec<u16>,
    rounds: u32,
    roots: Vec<String>,
    batches: Sender<(String, Batch)>,
}

/// Returns the page's port. Each round that is posted goes to `batches`, with its browser's name.
pub(super) fn start(
    args: &Args,
    host: &str,
    matrix: &Matrix,
    batches: Sender<(String, Batch)>,
) -> Result<(u16, Vec<Server>), Failure> {
    tool_support::raise_descriptor_limit();
    let start = |port| Server::start_with(&settings(args, port), timed);
    let mut servers: Vec<Server> = matrix.ports.iter().map(start).collect::<Result<_, _>>()?;
    let site = Site {
        host: host.into(),
        ports: servers.iter().map(|server| server.addr().port()).collect(),
        rounds: args.rounds,
        roots: matrix
            .roots
            .iter()
            .map(|root| root.certificate().to_pem())
            .collect(),
        batches,
    };
    let mut settings = settings(args, &matrix.ports[0]);
    settings.listen_plain = vec![args.listen];
    let page = Server::start_with(&settings, move |request, _| site.answer(request))?;
    let port = page.plain_addr().map_or(0, |address| address.port());
    servers.push(page);
    Ok((port, servers))
}

fn settings(args: &Args, port: &Port) -> Settings {
    let mut settings = Settings::default();
    settings.listen = vec![SocketAddr::new(args.listen.ip(), 0)];
    settings.credentials.certificates = vec![port.files.clone()];
    settings.credentials.key_password_file = args.matrix.password.key_password_file.clone();
    let tls = &mut settings.tls;
    (tls.tls, tls.group) = (vec![port.version], vec![port.group]);
    (tls.resumption, tls.no_http2) = (Resumption::Off, true);
    tls.cert_compression.clear();
    settings.operation.workers = Some(1);
    let limits = &mut settings.limits;
    (limits.max_connections, limits.max_header_size) = (32, 16 << 10);
    limits.drain_timeout = Duration::from_secs(1);
    settings
}

/// Tells the page what the handshake was, so that it counts only those that were full.
fn timed(_: &Parts, agreed: Option<&Negotiated>) -> Response<Bytes> {
    let facts = json!({
        "resumed": agreed.is_some_and(|agreed| agreed.resumed),
        "hello_retry": agreed.is_some_and(|agreed| agreed.hello_retried),
    });
    let mut response = response("application/json", facts.to_string());
    for name in ["access-control-allow-origin", "timing-allow-origin"] {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static("*"));
    }
    response
}

impl Site {
    fn answer(&self, request: &Parts) -> Response<Bytes> {
        match request.uri.path() {
            _ if !self.is_addressed_by(request) => status_only(StatusCode::MISDIRECTED_REQUEST),
            "/round" => status_only(self.collect(request)),
            "/" => response("text/html; charset=utf-8", include_str!("page.html")),
            "/page.js" => response("text/javascript", include_str!("page.js")),
            "/plan" => {
                let plan = json!({ "ports": self.ports, "rounds": self.rounds, "roots": self.roots.len() });
                response("application/json", plan.to_string())
            }
            path => {
                match (self.roots.iter().zip(1..)).find(|(_, n)| path == format!("/ca-{n}.crt")) {
                    Some((pem, _)) => response("application/x-x509-ca-cert", pem.clone()),
                    None => status_only(StatusCode::NOT_FOUND),
                }
            }
        }
    }

    /// Another site cannot pass this by pointing its own name at this address.
    fn is_addressed_by(&self, request: &Parts) -> bool {
        header(request, "host").parse().is_ok_and(|to: Authority| {
            let name = to.host().trim_matches(['[', ']']);
            name.eq_ignore_ascii_case(&self.host) || name == "localhost"
        })
    }

    /// A round comes in a header. A browser asks before it lets another site send that one, and
    /// is refused.
    fn collect(&self, request: &Parts) -> StatusCode {
        let Some(batch) = Batch::parse(header(request, "x-round").as_bytes(), self.ports.len())
        else {
            return StatusCode::BAD_REQUEST;
        };
        match (self.batches).try_send((browser_name(header(request, "user-agent")), batch)) {
            Ok(()) => StatusCode::NO_CONTENT,
            Err(_) => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

fn header<'a>(request: &'a Parts, name: &str) -> &'a str {
    let value = request.headers.get(name);
    value
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
}

fn response(media_type: &'static str, body: impl Into<Bytes>) -> Response<Bytes> {
    let mut response = Response::new(body.into());
    for (name, value) in HEADERS.into_iter().chain([("content-type", media_type)]) {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}

fn status_only(status: StatusCode) -> Response<Bytes> {
    let mut response = response("text/plain", "");
    *response.status_mut() = status;
    response
}
