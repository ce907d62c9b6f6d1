//! One request and its response, from routing to the last byte.

use std::cell::{Cell, OnceCell};
use std::convert::Infallible;
use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use bytes::{Buf, Bytes};
use http::request::Parts;
use http::{Method, Request, Response};
use hyper::body::{Body, Frame, Incoming, SizeHint};

use super::Connection;
use crate::access_log::Record;
use crate::body::Content;
use crate::listen::Role;
use crate::site;

pub(super) async fn answer(
    connection: Rc<Connection>,
    request: Request<Incoming>,
) -> Result<Response<ResponseBody>, Infallible> {
    let (request, request_body) = request.into_parts();
    if !request_body.is_end_stream() {
        connection.expects_input.set(true);
    }
    let exchange = Exchange::begin(connection);
    let (connection, worker) = (&exchange.connection, &exchange.connection.worker);
    let started = worker.log.as_ref().map(|_| Instant::now());

    let mut response = route(connection, &request).await;
    worker.site.add_extra_headers(response.headers_mut());
    worker.count(|counters| counters.count_response(response.status()));
    if request.method == Method::HEAD {
        *response.body_mut() = Content::default();
    }
    if let Some(started) = started {
        let _ = exchange.record.set(Box::new(Record {
            request,
            client: connection.client,
            tls: connection.tls.get(),
            status: response.status(),
            started,
        }));
    }
    Ok(response.map(|content| ResponseBody { content, exchange }))
}

async fn route(connection: &Connection, request: &Parts) -> Response<Content> {
    if let Some(refusal) = site::refuse_outright(request) {
        return refusal;
    }
    let (worker, tls) = (&connection.worker, connection.tls.get());
    match connection.role {
        Role::Https | Role::Plain => worker.site.respond(request, tls.as_ref()).await,
        Role::Redirect { https_port } => site::redirect_to_https(request, https_port),
        Role::Monitoring => site::monitoring(request, &worker.metrics),
    }
}

/// Lives until the transport has taken the response's last byte, or the client has gone.
struct Exchange {
    connection: Rc<Connection>,
    sent: Cell<u64>,
    record: OnceCell<Box<Record>>,
}

impl Exchange {
    fn begin(connection: Rc<Connection>) -> Rc<Self> {
        connection.watch.begin_response();
        Rc::new(Self {
            connection,
            sent: Cell::new(0),
            record: OnceCell::new(),
        })
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let worker = &self.connection.worker;
        self.connection.watch.end_response();
        worker.count(|counters| counters.body_bytes.add(self.sent.get()));
        if let (Some(log), Some(record)) = (&worker.log, self.record.get()) {
            log.add(record, self.sent.get());
        }
    }
}

pub(super) struct ResponseBody {
    content: Content,
    exchange: Rc<Exchange>,
}

impl Body for ResponseBody {
    type Data = Chunk;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Chunk>>>> {
        let Some(bytes) = ready!(self.content.poll_chunk(cx))? else {
            return Poll::Ready(None);
        };
        let exchange = self.exchange.clone();
        Poll::Ready(Some(Ok(Frame::data(Chunk { bytes, exchange }))))
    }

    fn is_end_stream(&self) -> bool {
        self.content.len() == 0
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.content.len())
    }
}

/// Bytes that report when they are really sent. Only that counts as progress: an HTTP/2 client
/// that pings but opens no window is as stalled as one that never reads.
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
            let exchange = &self.exchange;
            exchange.sent.set(exchange.sent.get() + count as u64);
            exchange.connection.watch.note_progress();
        }
    }
}
