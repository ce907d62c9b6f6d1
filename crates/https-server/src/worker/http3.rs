//! HTTP/3: a worker's UDP port, and the life of one QUIC connection.

use std::cell::Cell;
use std::future::poll_fn;
use std::io;
use std::net::UdpSocket;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;
use std::time::Instant;

use bytes::Bytes;
use h3::error::Code;
use h3::server::{RequestResolver, RequestStream};
use http::Response;
use http::header::CONNECTION;
use quinn::{Endpoint, Incoming, ServerConfig, TokioRuntime};
use tokio::task::{JoinSet, spawn_local};

use super::connection::Connection;
use super::exchange::{Exchange, ResponseBody};
use super::quic::{Adapter, Delivery, Stream};
use super::udp::Udp;
use super::watch::{Order, Stage};
use super::{Shared, Worker};
use crate::listen::Role;
use crate::settings::Limits;

/// H3_NO_ERROR.
pub(super) const NO_ERROR: quinn::VarInt = quinn::VarInt::from_u32(0x100);

/// Past this many unfinished handshakes on one worker, a client has to prove its address.
const MAX_UNPROVEN: u64 = 1024;

/// What a client may send ahead of our reading. No request has a body worth receiving.
const RECEIVE_WINDOW: u32 = 64 * 1024;

/// QUIC keeps what it sends until that is acknowledged, as TCP does in the kernel. The window for
/// that follows the congestion window, which grows only for a client that acknowledges.
const LEAST_SEND_WINDOW: u64 = 128 * 1024;
const MOST_SEND_WINDOW: u64 = 4 << 20;

/// Each stream may wait with a chunk in hand, so many streams get small ones.
const LEAST_CHUNK: usize = 2048;

/// Roughly the memory of a stream's task and state before it has a request.
const STREAM_WEIGHT: u64 = 2048;

pub(super) fn config(shared: &Shared, limits: &Limits) -> Option<Arc<ServerConfig>> {
    let mut transport = shared.has_http3.then(tls_endpoint::quic::transport)?;
    // The sweep keeps our own limits. This tells the client when to stop counting on us.
    let idle = limits
        .idle_timeout
        .max(limits.write_timeout)
        .max(limits.handshake_timeout);
    transport
        .max_idle_timeout(idle.try_into().ok())
        .max_concurrent_bidi_streams(limits.max_streams.into())
        // Control, two for QPACK, and room for reserved ones.
        .max_concurrent_uni_streams(8u32.into())
        .stream_receive_window(RECEIVE_WINDOW.into())
        .receive_window(RECEIVE_WINDOW.into())
        .send_window(LEAST_SEND_WINDOW)
        .datagram_receive_buffer_size(None);
    let mut config = tls_endpoint::quic::server_config(&shared.tls, transport.into());
    // From another address, packets would reach another worker.
    config.migration(false);
    config
        .max_incoming(4096)
        .incoming_buffer_size(64 * 1024)
        .incoming_buffer_size_total(8 << 20);
    Some(config.into())
}

impl Worker {
    pub(super) fn open_quic(&self, socket: UdpSocket) -> io::Result<Endpoint> {
        let config = self.view().http3.as_deref().cloned();
        Endpoint::new_with_abstract_socket(
            tls_endpoint::quic::endpoint_config(),
            config,
            Udp::new(socket)?,
            Arc::new(TokioRuntime),
        )
    }

    pub(super) async fn accept_quic(self: Rc<Self>, endpoint: Endpoint) {
        let unproven = Rc::new(Cell::new(0));
        while let Some(incoming) = endpoint.accept().await {
            if self.shared.metrics.is_stopping() {
                incoming.refuse();
                continue;
            }
            let limit = self.connection_limit();
            // A forged address must cost no signature, no place and no one else's share.
            let is_pressed = unproven.get() >= MAX_UNPROVEN
                || self.crowd.open() >= limit / 2
                || self.ledger.is_tight();
            if is_pressed && !incoming.remote_address_validated() && incoming.may_retry() {
                self.count(|counters| counters.address_checks.add(1));
                let _ = incoming.retry();
                continue;
            }
            let Some(place) =
                self.take_place(incoming.remote_address().ip(), Role::Https, None, limit)
            else {
                incoming.refuse();
                continue;
            };
            let pending = Unproven::new(&unproven);
            spawn_local(async move {
                let connection = &place.connection;
                let started = Instant::now();
                let is_aborted = |order| order == Order::Abort;
                tokio::select! {
                    biased;
                    () = connection.watch.told(is_aborted) => {}
                    _ = serve(connection, incoming, pending, started) => {}
                }
                if connection.tls.get().is_none() {
                    connection.shook_hands(None, started);
                }
                drop(place);
            });
        }
    }
}

/// Counts a handshake for as long as it lives.
struct Unproven(Rc<Cell<u64>>);

impl Unproven {
    fn new(count: &Rc<Cell<u64>>) -> Self {
        count.update(|count| count + 1);
        Self(count.clone())
    }
}

impl Drop for Unproven {
    fn drop(&mut self) {
        self.0.update(|count| count - 1);
    }
}

/// `None` is the client's doing or the network's. However this ends, the connection is closed.
async fn serve(
    connection: &Rc<Connection>,
    incoming: Incoming,
    pending: Unproven,
    started: Instant,
) -> Option<()> {
    let (view, watch) = (connection.worker.view(), &connection.watch);
    let mut hello = Some((incoming, view.http3.clone()?));
    let mut accept = || {
        Poll::Ready(
            hello
                .take()
                .and_then(|(incoming, config)| incoming.accept_with(config).ok()),
        )
    };
    let mut connecting =
        poll_fn(|_| connection.worker.handshakes.take(connection, &mut accept)).await?;
    // A stream that is opened before the whole hello is in would wait for ever.
    connecting.handshake_data().await.ok()?;
    // Only early data can bring a request before the handshake ends, and its session was checked.
    let (quic, handshake) = connecting.into_0rtt().ok()?;
    connection.is_early.set(true);

    let delivery = Rc::new(Cell::new(None));
    let mut builder = h3::server::builder();
    builder
        .max_field_section_size(view.setup.limits.max_header_size.into())
        .send_grease(false);
    drop(view);
    let mut http = builder
        .build(Adapter::new(
            quic.clone(),
            connection.clone(),
            delivery.clone(),
        ))
        .await
        .ok()?;
    let note_handshake = || {
        if connection.tls.get().is_none() {
            connection.shook_hands(Some(tls_endpoint::quic::negotiated(&quic)?), started);
            watch.enter(Stage::Fresh);
        }
        Some(())
    };

    let (mut handshake, mut pending) = (pin!(handshake), Some(pending));
    let (mut requests, mut is_finishing) = (JoinSet::new(), false);
    while !(is_finishing && requests.is_empty()) {
        tokio::select! {
            biased;
            _ = &mut handshake, if pending.is_some() => {
                pending = None;
                note_handshake()?;
                connection.is_early.set(false);
            }
            Some(_) = requests.join_next() => {}
            accepted = http.accept() => {
                let resolver = accepted.ok()??;
                note_handshake()?;
                requests.spawn_local(respond(connection.clone(), quic.clone(), resolver, delivery.take()?));
            }
            () = watch.told(|order| order == Order::Finish), if !is_finishing => {
                is_finishing = true;
                // GOAWAY names the first stream that will get no answer.
                http.shutdown(1).await.ok()?;
            }
        }
    }
    Some(())
}

async fn respond(
    connection: Rc<Connection>,
    quic: quinn::Connection,
    resolver: RequestResolver<Adapter, Bytes>,
    mut delivery: Delivery,
) {
    let mut held = Held::new(&connection);
    let Ok((request, mut stream)) = resolver.resolve_request().await else {
        return;
    };
    let (request, ()) = request.into_parts();
    let exchange = Exchange::begin(connection.clone(), &request);
    connection.book_streams();
    let sending = async {
        let response = exchange.clone().answer(request).await;
        send(&mut stream, response, &quic, &mut held).await
    };
    let is_sent = tokio::select! {
        biased;
        sent = sending => sent.is_some(),
        () = &mut delivery => false,
    };
    stream.stop_sending(Code::H3_NO_ERROR);
    match is_sent {
        true => delivery.await,
        // Dropped, the stream would end as if the body were whole.
        false => stream.stop_stream(Code::H3_INTERNAL_ERROR),
    }
}

async fn send(
    stream: &mut RequestStream<Stream, Bytes>,
    response: Response<ResponseBody>,
    quic: &quinn::Connection,
    held: &mut Held<'_>,
) -> Option<()> {
    let ((mut head, mut body), connection) = (response.into_parts(), held.connection);
    head.headers.remove(CONNECTION);
    stream
        .send_response(Response::from_parts(head, ()))
        .await
        .ok()?;
    while body.content.len() > 0 {
        if body.has_begun() {
            // A fast client must not keep the worker to itself.
            tokio::task::yield_now().await;
            let window = match connection.worker.ledger.is_tight() {
                true => LEAST_SEND_WINDOW,
                false => (2 * quic.stats().path.cwnd).clamp(LEAST_SEND_WINDOW, MOST_SEND_WINDOW),
            };
            if connection.backlog.send_window.replace(window) != window {
                quic.set_send_window(window);
            }
        }
        let most = (connection.window() / connection.watch.responses()).max(LEAST_CHUNK);
        let chunk = poll_fn(|cx| body.content.poll_chunk(cx, most)).await.ok()?;
        let len = chunk.len();
        held.set(len, held.written);
        stream.send_data(chunk).await.ok()?;
        held.set(0, held.written + len);
        body.exchange.note_sent(len);
    }
    stream.finish().await.ok()
}

/// One stream's part of its connection's backlog.
struct Held<'a> {
    connection: &'a Connection,
    in_hand: usize,
    written: usize,
}

impl<'a> Held<'a> {
    fn new(connection: &'a Connection) -> Self {
        connection.account.charge(STREAM_WEIGHT);
        Self {
            connection,
            in_hand: 0,
            written: 0,
        }
    }

    fn set(&mut self, in_hand: usize, written: usize) {
        let backlog = &self.connection.backlog;
        backlog
            .queued
            .update(|queued| queued - self.in_hand + in_hand);
        backlog.taken.update(|taken| taken - self.written + written);
        (self.in_hand, self.written) = (in_hand, written);
        self.connection.book_streams();
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.connection.account.finish(STREAM_WEIGHT);
        self.set(0, 0);
    }
}

impl Connection {
    /// QUIC does not say how much of what it took it still has, so that counts as a whole window.
    pub(super) fn book_streams(&self) {
        let backlog = &self.backlog;
        let kept =
            (backlog.taken.get() as u64).min(backlog.send_window.get().max(LEAST_SEND_WINDOW));
        self.account.settle();
        self.worker.book(self, backlog.queued.get() as u64 + kept);
    }
}
