//! The life of one connection: handshake, requests, close.

mod exchange;
mod io;
mod watch;

use std::cell::Cell;
use std::future::poll_fn;
use std::io::ErrorKind;
use std::net::IpAddr;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tls_endpoint::{Negotiated, Protocol, Socket};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

pub(crate) use self::io::SharedTransport;
use self::io::{Io, SameThread};
use self::watch::{Order, Stage, Watch};
use crate::listen::Role;
use crate::settings::Limits;
use crate::worker::Worker;

/// How much of a response hyper may hold for one connection or stream.
const SEND_BUFFER: usize = 64 * 1024;

const REQUEST_TIMEOUT: &[u8] =
    b"HTTP/1.1 408 Request Timeout\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

const WRONG_SCHEME: &[u8] = b"HTTP/1.1 400 Bad Request\r\nconnection: close\r\n\
    content-type: text/plain\r\ncontent-length: 35\r\n\r\nthis port speaks TLS; use https://\n";

type IoResult<T = ()> = std::io::Result<T>;

/// hyper's settings for each version of HTTP.
pub(crate) struct Protocols {
    http1: http1::Builder,
    http2: http2::Builder<SameThread>,
}

impl Protocols {
    pub(crate) fn new(limits: &Limits) -> Self {
        let header_size = limits.max_header_size as usize;
        let mut http1 = http1::Builder::new();
        http1
            .half_close(true)
            .header_read_timeout(None)
            .max_header_size(header_size)
            .max_buf_size(SEND_BUFFER.max(header_size));
        let mut http2 = http2::Builder::new(SameThread);
        http2
            .max_concurrent_streams(limits.max_streams)
            .max_header_list_size(limits.max_header_size)
            .max_send_buf_size(SEND_BUFFER)
            // No request has a body worth receiving, so the windows stay at their smallest.
            .initial_connection_window_size(65_535)
            .initial_stream_window_size(65_535);
        Self { http1, http2 }
    }
}

/// What a connection's task, its requests and the worker's sweep share.
pub(crate) struct Connection {
    pub(crate) watch: Watch,
    worker: Rc<Worker>,
    role: Role,
    client: IpAddr,
    tls: Cell<Option<Negotiated>>,
    /// The client may still be sending when we close.
    expects_input: Cell<bool>,
    write_is_waiting: Cell<bool>,
}

impl Connection {
    pub(crate) fn new(worker: Rc<Worker>, role: Role, client: IpAddr) -> Rc<Self> {
        Rc::new(Self {
            watch: Watch::default(),
            worker,
            role,
            client,
            tls: Cell::new(None),
            expects_input: Cell::new(false),
            write_is_waiting: Cell::new(false),
        })
    }

    /// An error is the client's or the network's, and only ends this connection.
    pub(crate) async fn serve(self: &Rc<Self>, transport: SharedTransport) -> IoResult {
        if self.role == Role::Https && self.shake_hands(&transport).await.is_err() {
            return self.turn_away(&transport).await;
        }
        self.watch.enter(Stage::Fresh);
        match self.is_http2() {
            // Boxed, so that other connections do not carry its size.
            true => Box::pin(self.serve_http2(&transport)).await?,
            false => self.serve_http1(&transport).await?,
        }
        self.close(&transport).await
    }

    fn is_http2(&self) -> bool {
        self.tls
            .get()
            .is_some_and(|tls| tls.protocol == Some(Protocol::Http2))
    }

    async fn shake_hands(&self, transport: &SharedTransport) -> IoResult {
        let result = poll_fn(|cx| match self.watch.order(cx) {
            Order::CarryOn => transport.borrow_mut().poll_handshake(cx),
            _ => Poll::Ready(Err(ErrorKind::TimedOut.into())),
        })
        .await;
        self.tls.set(transport.borrow().negotiated());
        self.worker
            .count(|counters| match (&result, self.tls.get()) {
                (Ok(()), Some(tls)) if tls.resumed => counters.resumed_handshakes.add(1),
                (Ok(()), _) => counters.full_handshakes.add(1),
                (Err(_), _) => counters.failed_handshakes.add(1),
            });
        result
    }

    /// Lets the client learn why its handshake failed.
    async fn turn_away(&self, transport: &SharedTransport) -> IoResult {
        self.watch.enter(Stage::Leaving);
        if transport.borrow_mut().socket().speaks_plain_http() {
            let write = |cx: &mut Context<'_>| {
                Pin::new(transport.borrow_mut().socket()).poll_write(cx, WRONG_SCHEME)
            };
            self.unless_aborted(write).await?;
        }
        self.linger(transport).await
    }

    async fn serve_http1(self: &Rc<Self>, transport: &SharedTransport) -> IoResult {
        let (mut ending, mut unread) = self.run_http1(transport, Vec::new()).await?;
        while ending == Ending::Resting {
            match self.rest(transport).await? {
                Some(byte) => unread.push(byte),
                None => return Ok(()),
            }
            (ending, unread) = self.run_http1(transport, unread).await?;
        }
        if ending != Ending::Clean || !unread.is_empty() {
            self.expects_input.set(true);
        }
        if ending == Ending::HeaderCutOff {
            let write = |cx: &mut Context<'_>| {
                Pin::new(&mut *transport.borrow_mut()).poll_write(cx, REQUEST_TIMEOUT)
            };
            self.unless_aborted(write).await?;
        }
        Ok(())
    }

    /// Runs hyper until it ends or the connection falls idle, and returns the input it left.
    async fn run_http1(
        self: &Rc<Self>,
        transport: &SharedTransport,
        unread: Vec<u8>,
    ) -> IoResult<(Ending, Vec<u8>)> {
        let this = self.clone();
        let service = service_fn(move |request| exchange::answer(this.clone(), request));
        let io = self.io(transport, unread);
        let mut http = self.worker.protocols.http1.serve_connection(io, service);
        let ending = self.drive(transport, |cx, finish| {
            if finish && self.watch.stage() == Stage::Header {
                return Poll::Ready(Ending::HeaderCutOff);
            }
            if finish {
                Pin::new(&mut http).graceful_shutdown();
            }
            match Pin::new(&mut http).poll(cx) {
                Poll::Pending if self.may_rest() => Poll::Ready(Ending::Resting),
                polled => polled.map(Ending::of),
            }
        });
        Ok((ending.await?, http.into_parts().read_buf.to_vec()))
    }

    /// hyper can be replaced only between messages, with nothing left to write.
    fn may_rest(&self) -> bool {
        let is_busy = self.watch.is_sending() || self.write_is_waiting.get();
        self.watch.is_resting() && !is_busy && !self.expects_input.get()
    }

    /// Waits for a request's first byte without hyper, whose buffers outweigh all the rest.
    async fn rest(&self, transport: &SharedTransport) -> IoResult<Option<u8>> {
        self.unless_aborted(|cx| {
            if self.watch.order(cx) == Order::Finish {
                return Poll::Ready(Ok(None));
            }
            let mut space = [0];
            let mut buffer = ReadBuf::new(&mut space);
            ready!(Pin::new(&mut *transport.borrow_mut()).poll_read(cx, &mut buffer))?;
            self.watch.note_input();
            Poll::Ready(Ok(buffer.filled().first().copied()))
        })
        .await
    }

    async fn serve_http2(self: &Rc<Self>, transport: &SharedTransport) -> IoResult {
        let this = self.clone();
        let service = service_fn(move |request| exchange::answer(this.clone(), request));
        let mut http =
            (self.worker.protocols.http2).serve_connection(self.io(transport, Vec::new()), service);
        self.expects_input.set(true);
        let ending = self.drive(transport, |cx, finish| {
            if finish {
                Pin::new(&mut http).graceful_shutdown();
            }
            Pin::new(&mut http).poll(cx).map(Ending::of)
        });
        ending.await.map(drop)
    }

    fn io(self: &Rc<Self>, transport: &SharedTransport, unread: Vec<u8>) -> TokioIo<Io> {
        TokioIo::new(Io {
            transport: transport.clone(),
            connection: self.clone(),
            unread,
        })
    }

    /// Polls hyper, telling it once when to finish, and flushes whenever it pauses.
    async fn drive(
        &self,
        transport: &SharedTransport,
        mut poll_http: impl FnMut(&mut Context<'_>, bool) -> Poll<Ending>,
    ) -> IoResult<Ending> {
        let mut told = false;
        self.unless_aborted(|cx| {
            let finish =
                self.watch.order(cx) == Order::Finish && !std::mem::replace(&mut told, true);
            match poll_http(cx, finish) {
                // Without close_notify, no client can take the part for the whole.
                Poll::Ready(Ending::BodyFailed) => Poll::Ready(Err(ErrorKind::Other.into())),
                Poll::Ready(ending) => Poll::Ready(Ok(ending)),
                Poll::Pending => self.poll_flush(transport, cx).map(Err),
            }
        })
        .await
    }

    /// Ready only with an error.
    fn poll_flush(
        &self,
        transport: &SharedTransport,
        cx: &mut Context<'_>,
    ) -> Poll<std::io::Error> {
        let flushed = Pin::new(&mut *transport.borrow_mut()).poll_flush(cx);
        let waiting = self.write_is_waiting.get();
        self.watch.set_blocked(waiting || flushed.is_pending());
        match ready!(flushed) {
            Err(error) => return Poll::Ready(error),
            // The room that hyper waits for may have come just now, and this flush used the news.
            Ok(()) if waiting && self.tls.get().is_some() => cx.waker().wake_by_ref(),
            Ok(()) => {}
        }
        Poll::Pending
    }

    async fn close(&self, transport: &SharedTransport) -> IoResult {
        self.watch.enter(Stage::Leaving);
        let is_quiet = self.unless_aborted(|cx| {
            let mut transport = transport.borrow_mut();
            let closed = transport.poll_close(cx)?;
            self.watch.set_blocked(closed.is_pending());
            closed.map(|()| Ok(transport.socket().is_quiet(cx)))
        });
        if is_quiet.await? && !self.expects_input.get() {
            return Ok(());
        }
        self.linger(transport).await
    }

    /// Closing on unread input sends a reset, which may destroy our last words (RFC 9112 9.6).
    async fn linger(&self, transport: &SharedTransport) -> IoResult {
        transport.borrow_mut().socket().shut_down_writes()?;
        self.unless_aborted(|cx| poll_discard(transport.borrow_mut().socket(), cx))
            .await
    }

    fn unless_aborted<T>(
        &self,
        mut poll: impl FnMut(&mut Context<'_>) -> Poll<IoResult<T>>,
    ) -> impl Future<Output = IoResult<T>> {
        poll_fn(move |cx| match self.watch.order(cx) {
            Order::Abort => Poll::Ready(Err(ErrorKind::TimedOut.into())),
            _ => poll(cx),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Ending {
    Clean,
    Resting,
    /// hyper has queued its answer, if the request deserved one.
    BadRequest,
    HeaderCutOff,
    BodyFailed,
}

impl Ending {
    fn of(result: hyper::Result<()>) -> Self {
        match result {
            Ok(()) => Self::Clean,
            Err(error) if error.is_user() => Self::BodyFailed,
            Err(_) => Self::BadRequest,
        }
    }
}

/// Reads to the end of the peer's input.
fn poll_discard(socket: &mut Socket, cx: &mut Context<'_>) -> Poll<IoResult> {
    let mut space = [0; 4096];
    loop {
        let mut buffer = ReadBuf::new(&mut space);
        ready!(Pin::new(&mut *socket).poll_read(cx, &mut buffer))?;
        if buffer.filled().is_empty() {
            return Poll::Ready(Ok(()));
        }
    }
}
