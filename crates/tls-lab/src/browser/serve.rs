//! The page's port and the timed ports. A peer's address is dropped as soon as it is accepted.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HOST, HeaderName, USER_AGENT};
use http::uri::Authority;
use http::{Method, Request, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::HandshakeKind;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, mpsc};
use tokio_rustls::TlsAcceptor;
use tool_support::Failure;

use super::matrix::Matrix;
use super::results::{Batch, browser_name};

/// For each port, so that all of them together stay within the usual descriptor limit.
const MAX_CONNECTIONS: usize = 32;
const CONNECTION_LIFETIME: Duration = Duration::from_secs(15);
const MAX_REQUEST_LEN: usize = 16 << 10;
const CERTIFICATE_TYPE: &str = "application/x-x509-ca-cert";

type Response = http::Response<Full<Bytes>>;

/// Returns the page's port, and each round that is posted with the name of its browser.
pub(super) async fn start(
    listen: SocketAddr,
    host: &str,
    matrix: &Arc<Matrix>,
    rounds: u32,
) -> Result<(u16, mpsc::Receiver<(String, Batch)>), Failure> {
    let (listener, page_port) = bind(listen).await?;
    let mut ports = Vec::new();
    for configuration in &matrix.ports {
        let (listener, port) = bind(SocketAddr::new(listen.ip(), 0)).await?;
        let acceptor = TlsAcceptor::from(configuration.tls.clone());
        tokio::spawn(accept(listener, move |tcp| timed(acceptor.clone(), tcp)));
        ports.push(port);
    }
    let (batches, received) = mpsc::channel(64);
    let plan = json!({ "ports": ports, "rounds": rounds, "roots": matrix.roots.len() });
    let site = Arc::new(Site {
        host: host.into(),
        plan: plan.to_string(),
        matrix: matrix.clone(),
        batches,
    });
    tokio::spawn(accept(listener, move |tcp| {
        let site = site.clone();
        answer_once(tcp, move |request| site.clone().answer(request))
    }));
    Ok((page_port, received))
}

struct Site {
    host: String,
    plan: String,
    matrix: Arc<Matrix>,
    batches: mpsc::Sender<(String, Batch)>,
}

impl Site {
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Response {
        if !self.is_addressed_by(&request) {
            return status_only(StatusCode::MISDIRECTED_REQUEST);
        }
        let (media_type, body): (&str, Bytes) = match (request.method(), request.uri().path()) {
            (&Method::POST, "/round") => return status_only(self.collect(request).await),
            (&Method::GET, "/") => ("text/html; charset=utf-8", include_str!("page.html").into()),
            (&Method::GET, "/page.js") => ("text/javascript", include_str!("page.js").into()),
            (&Method::GET, "/plan") => ("application/json", self.plan.clone().into()),
            (&Method::GET, path) => match self.root(path) {
                Some(pem) => (CERTIFICATE_TYPE, pem.into()),
                None => return status_only(StatusCode::NOT_FOUND),
            },
            _ => return status_only(StatusCode::METHOD_NOT_ALLOWED),
        };
        // An isolated page gets a finer clock.
        let isolation = [
            ("cross-origin-opener-policy", "same-origin"),
            ("cross-origin-embedder-policy", "require-corp"),
        ];
        response(media_type, body, isolation)
    }

    /// Another site cannot pass this by pointing its own name at this address.
    fn is_addressed_by(&self, request: &Request<Incoming>) -> bool {
        header(request, HOST).parse().is_ok_and(|to: Authority| {
            let name = to.host().trim_matches(['[', ']']);
            name.eq_ignore_ascii_case(&self.host) || name == "localhost"
        })
    }

    fn root(&self, path: &str) -> Option<String> {
        let number: usize = path
            .strip_prefix("/ca-")?
            .strip_suffix(".crt")?
            .parse()
            .ok()?;
        let root = self.matrix.roots.get(number.checked_sub(1)?)?;
        Some(root.certificate().to_pem())
    }

    async fn collect(&self, request: Request<Incoming>) -> StatusCode {
        // A browser asks before it lets another site post JSON, and is refused.
        if header(&request, CONTENT_TYPE) != "application/json" {
            return StatusCode::UNSUPPORTED_MEDIA_TYPE;
        }
        let browser = browser_name(header(&request, USER_AGENT));
        let Ok(body) = Limited::new(request.into_body(), MAX_REQUEST_LEN)
            .collect()
            .await
        else {
            return StatusCode::PAYLOAD_TOO_LARGE;
        };
        let Some(batch) = Batch::parse(&body.to_bytes(), self.matrix.ports.len()) else {
            return StatusCode::BAD_REQUEST;
        };
        match self.batches.send((browser, batch)).await {
            Ok(()) => StatusCode::NO_CONTENT,
            Err(_) => StatusCode::GONE,
        }
    }
}

/// Tells the page what the handshake was, so that it counts only those that were full.
async fn timed(acceptor: TlsAcceptor, tcp: TcpStream) {
    let Ok(tls) = acceptor.accept(tcp).await else {
        return;
    };
    let kind = tls.get_ref().1.handshake_kind();
    let facts = json!({
        "resumed": kind == Some(HandshakeKind::Resumed),
        "hello_retry": kind == Some(HandshakeKind::FullWithHelloRetryRequest),
    });
    let sharing = [
        ("access-control-allow-origin", "*"),
        ("timing-allow-origin", "*"),
    ];
    let answer = response("application/json", facts.to_string().into(), sharing);
    answer_once(tls, move |_| std::future::ready(answer.clone())).await;
}

async fn bind(address: SocketAddr) -> Result<(TcpListener, u16), Failure> {
    let listener = TcpListener::bind(address).await;
    let bound = listener.and_then(|l| l.local_addr().map(|local| (l, local.port())));
    bound.map_err(|error| {
        Failure::usage(format!(
            "cannot listen on {address}: {error}; choose another --listen"
        ))
    })
}

async fn accept<F>(listener: TcpListener, handle: impl Fn(TcpStream) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(slot) = slots.clone().acquire_owned().await {
        let Ok((tcp, _)) = listener.accept().await else {
            // Out of descriptors, most likely: wait for a connection to end.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let _ = tcp.set_nodelay(true);
        let work = tokio::time::timeout(CONNECTION_LIFETIME, handle(tcp));
        tokio::spawn(async move {
            let _ = work.await;
            drop(slot);
        });
    }
}

/// Closing after one answer is what makes every fetch a new connection.
async fn answer_once<F: Future<Output = Response>>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    answer: impl Fn(Request<Incoming>) -> F,
) {
    let service = service_fn(move |request| {
        let response = answer(request);
        async { Ok::<_, Infallible>(response.await) }
    });
    let mut settings = http1::Builder::new();
    settings.keep_alive(false).max_buf_size(MAX_REQUEST_LEN);
    // The page reports a connection that failed.
    let _ = settings
        .serve_connection(TokioIo::new(stream), service)
        .await;
}

fn header(request: &Request<Incoming>, name: HeaderName) -> &str {
    let value = request.headers().get(name);
    value
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
}

fn response(
    media_type: &'static str,
    body: Bytes,
    extra: [(&'static str, &'static str); 2],
) -> Response {
    let mut response = Response::new(body.into());
    let standard = [("content-type", media_type), ("cache-control", "no-store")];
    for (name, value) in standard.into_iter().chain(extra) {
        let value = http::HeaderValue::from_static(value);
        response.headers_mut().insert(name, value);
    }
    response
}

fn status_only(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}
