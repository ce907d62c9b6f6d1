//! One request and its response, from routing to the last byte, in any version of HTTP.

use std::cell::{Cell, OnceCell};
use std::io;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use bytes::{Buf, Bytes};
use http::header::{ALT_SVC, CONNECTION, CONTENT_LENGTH, DATE, TRANSFER_ENCODING};
use http::request::Parts;
use http::{HeaderValue, Method, Response, StatusCode, Version};

use super::View;
use super::connection::Connection;
use crate::access_log::Record;
use crate::body::{Content, Piece};
use crate::listen::Role;
use crate::site;

/// Roughly the memory of a stream and its response's headers, and of one field of a request.
const EXCHANGE_WEIGHT: u64 = 3 * 1024;
const FIELD_WEIGHT: usize = 128;

/// Lives until the transport has taken the response's last byte, or the client has gone.
pub(super) struct Exchange {
    connection: Rc<Connection>,
    number: u64,
    started: Option<Instant>,
    weight: Cell<u64>,
    holds_file: Cell<bool>,
    sent: Cell<u64>,
    record: OnceCell<Box<Record>>,
}

impl Exchange {
    pub(super) fn begin(connection: Rc<Connection>, request: &Parts) -> Rc<Self> {
        connection.watch.begin_response();
        connection.requests.update(|count| count + 1);
        let worker = &connection.worker;
        let is_timed = worker.shared.is_monitored || worker.view().setup.log.is_some();
        let fields = request
            .headers
            .iter()
            .map(|(name, value)| FIELD_WEIGHT + name.as_str().len() + value.len());
        let target = request
            .uri
            .path_and_query()
            .map_or(0, |target| target.as_str().len());
        let exchange = Self {
            number: connection.requests.get(),
            started: is_timed.then(Instant::now),
            weight: Cell::new(0),
            holds_file: Cell::new(false),
            sent: Cell::new(0),
            record: OnceCell::new(),
            connection,
        };
        exchange.charge(EXCHANGE_WEIGHT + (fields.sum::<usize>() + target) as u64);
        Rc::new(exchange)
    }

    pub(super) async fn answer(self: Rc<Self>, request: Parts) -> Response<ResponseBody> {
        let (connection, worker) = (&self.connection, &self.connection.worker);
        let view = worker.view();
        let mut response = route(connection, &view, &request).await;
        worker.count(|counters| counters.count_response(response.status()));
        // HTTP/1 adds its date as text, which spares the map from growing.
        if request.version >= Version::HTTP_2 {
            response
                .headers_mut()
                .entry(DATE)
                .or_insert_with(|| worker.date.now());
        }
        if let Some(alt_svc) = &connection.alt_svc {
            response
                .headers_mut()
                .entry(ALT_SVC)
                .or_insert_with(|| alt_svc.clone());
        }
        if request.method == Method::HEAD {
            *response.body_mut() = Content::default();
        }
        self.charge(response.body().weight());
        self.holds_file.set(response.body().holds_descriptor());
        connection
            .account
            .files
            .update(|files| files + u64::from(self.holds_file.get()));
        if view.setup.log.is_some() {
            let _ = self.record.set(Box::new(Record {
                request,
                client: connection.client,
                connection: connection.serial,
                connection_requests: self.number,
                tls: connection.tls.get(),
                status: response.status(),
            }));
        }
        response.map(|content| ResponseBody {
            content,
            exchange: self,
        })
    }

    /// Only this counts as progress: an HTTP/2 client that pings but opens no window is as stalled
    /// as one that never reads.
    pub(super) fn note_sent(&self, count: usize) {
        self.sent.update(|sent| sent + count as u64);
        self.connection.watch.note_progress();
    }

    fn charge(&self, weight: u64) {
        self.weight.update(|held| held + weight);
        self.connection.account.charge(weight);
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let (connection, worker) = (&self.connection, &self.connection.worker);
        connection.watch.end_response();
        connection.account.finish(self.weight.get());
        connection
            .account
            .files
            .update(|files| files - u64::from(self.holds_file.get()));
        let duration = self.started.map(|started| started.elapsed());
        worker.count(|counters| counters.count_exchange(self.sent.get(), duration));
        if let (Some(log), Some(record)) = (&*worker.log.borrow(), self.record.get()) {
            log.add(record, self.sent.get(), duration.unwrap_or_default());
        }
    }
}

async fn route(connection: &Connection, view: &View, request: &Parts) -> Response<Content> {
    let (shared, tls) = (&connection.worker.shared, connection.tls.get());
    let refusal = site::refuse_outright(request);
    if connection.role == Role::Monitoring {
        return refusal.unwrap_or_else(|| site::monitoring(request, &shared.metrics));
    }
    let found = view.setup.site_for(request);
    let response = match (refusal, connection.role, found) {
        // RFC 8470 5.2: only what is safe to repeat is taken early.
        (Some(_), ..)
            if connection.is_early.get()
                && !matches!(request.method, Method::GET | Method::HEAD) =>
        {
            site::text(
                StatusCode::TOO_EARLY,
                "send this again after the handshake\n",
            )
        }
        (Some(refusal), ..) => refusal,
        (None, Role::Redirect { https_port }, _) => match challenge(found, view, request).await {
            Some(proof) => proof,
            None => site::redirect_to_https(request, https_port),
        },
        (None, _, None) => misdirected(request, "this server has no site of that name\n"),
        (None, _, Some((site, demand))) => match (demand, &tls) {
            (Some(_), None) => challenge(found, view, request).await.unwrap_or_else(|| {
                site::text(
                    StatusCode::FORBIDDEN,
                    "this site needs a client certificate; use https://\n",
                )
            }),
            (Some(rules), Some(tls)) if tls.client_rules != rules => misdirected(
                request,
                "this site checks client certificates; connect to it by its name\n",
            ),
            _ => match &shared.answer {
                Some(answer) => return from_program(answer(request, tls.as_ref())),
                None => return site.respond(request, tls.as_ref(), &view.cache).await,
            },
        },
    };
    match found {
        Some((site, _)) => site.decorate(response, tls.is_some()),
        None => response,
    }
}

async fn challenge<T>(
    found: Option<(&site::Site, T)>,
    view: &View,
    request: &Parts,
) -> Option<Response<Content>> {
    Box::pin(found?.0.answer_challenge(request, &view.cache)).await
}

/// Tells the client to try again on a connection of its own (RFC 9110 15.5.20).
fn misdirected(request: &Parts, reason: &'static str) -> Response<Content> {
    let mut response = site::text(StatusCode::MISDIRECTED_REQUEST, reason);
    if request.version < Version::HTTP_2 {
        (response.headers_mut()).insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

/// The framing is ours whatever the program says, or a client could lose its place among responses.
fn from_program(mut response: Response<Bytes>) -> Response<Content> {
    let (status, len) = (response.status(), response.body().len().into());
    if status.is_informational() {
        let problem = "the program's answer has no final status\n";
        return site::text(StatusCode::INTERNAL_SERVER_ERROR, problem);
    }
    response.headers_mut().remove(TRANSFER_ENCODING);
    if matches!(status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED) {
        response.headers_mut().remove(CONTENT_LENGTH);
        response.body_mut().clear();
    } else {
        response.headers_mut().insert(CONTENT_LENGTH, len);
    }
    response.map(|bytes| Piece::from_memory(bytes).into())
}

pub(super) struct ResponseBody {
    pub(super) content: Content,
    pub(super) exchange: Rc<Exchange>,
}

impl ResponseBody {
    pub(super) fn connection(&self) -> &Connection {
        &self.exchange.connection
    }

    pub(super) fn has_begun(&self) -> bool {
        self.exchange.sent.get() > 0
    }

    pub(super) fn poll_chunk(
        &mut self,
        cx: &mut Context<'_>,
        most: usize,
    ) -> Poll<io::Result<Chunk>> {
        let bytes = ready!(self.content.poll_chunk(cx, most))?;
        self.connection()
            .backlog
            .queued
            .update(|queued| queued + bytes.len());
        let exchange = self.exchange.clone();
        Poll::Ready(Ok(Chunk { bytes, exchange }))
    }
}

/// Bytes that report when the transport takes them.
pub(super) struct Chunk {
    bytes: Bytes,
    exchange: Rc<Exchange>,
}

impl Buf for Chunk {
    fn remaining(&self) -> usize {
        self.bytes.len()
    }

    fn chunk(&self) -> &[u8] {
        &self.bytes
    }

    fn advance(&mut self, count: usize) {
        self.bytes.advance(count);
        if count > 0 {
            let backlog = &self.exchange.connection.backlog;
            backlog.queued.update(|queued| queued - count);
            backlog.taken.update(|taken| taken + count);
            self.exchange.note_sent(count);
        }
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        (self.exchange.connection.backlog.queued).update(|queued| queued - self.bytes.len());
    }
}
