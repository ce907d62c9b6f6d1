//! The life of one TCP connection: handshake, requests, close.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::io::{self, ErrorKind, IoSlice};
use std::net::TcpStream;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use tls_endpoint::{Protocol, Socket, TlsStream, Transport};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::connection::Connection;
use super::turns::let_woken_tasks_run;
use super::watch::{Order, Stage};
use super::{http1, http2};
use crate::listen::Role;

const WRONG_SCHEME: &[u8] = b"HTTP/1.1 400 Bad Request\r\nconnection: close\r\n\
    content-type: text/plain\r\ncontent-length: 35\r\n\r\nthis port speaks TLS; use https://\n";

/// No layer keeps more than this of an unfinished message, beside a request's headers.
const MAX_UNFINISHED_INPUT: u64 = 64 * 1024;

/// A connection and the transport under it.
pub(super) struct Link<T: ?Sized = dyn Transport> {
    pub(super) connection: Rc<Connection>,
    /// The client may still be sending when we close.
    pub(super) expects_input: Cell<bool>,
    write_is_waiting: Cell<bool>,
    /// The count of requests, and of bytes received, when the input last led to one.
    consumed: Cell<(u64, u64)>,
    transport: RefCell<T>,
}

/// An error is the client's or the network's, and only ends this connection.
pub(super) async fn serve(connection: Rc<Connection>, stream: TcpStream) -> io::Result<()> {
    let link = Link::open(connection, Socket::new(stream));
    let connection = &link.connection;
    if connection.role == Role::Https && link.shake_hands().await.is_err() {
        return link.turn_away().await;
    }
    link.consumed
        .set((0, link.transport.borrow_mut().socket().received()));
    connection.watch.enter(Stage::Fresh);
    match connection.tls.get().and_then(|tls| tls.protocol) {
        // Boxed, so that other connections do not carry its size.
        Some(Protocol::Http2) => Box::pin(http2::serve(&link)).await?,
        _ => http1::serve(&link).await?,
    }
    link.close().await
}

impl Link {
    fn open(connection: Rc<Connection>, socket: Socket) -> Rc<Self> {
        fn over<T: Transport + 'static>(connection: Rc<Connection>, transport: T) -> Rc<Link> {
            Rc::new(Link {
                connection,
                expects_input: Cell::new(false),
                write_is_waiting: Cell::new(false),
                consumed: Cell::new((0, 0)),
                transport: RefCell::new(transport),
            })
        }
        if connection.role != Role::Https {
            return over(connection, socket);
        }
        let session = connection.worker.shared.tls.accept();
        over(connection, TlsStream::new(session, socket))
    }

    async fn shake_hands(&self) -> io::Result<()> {
        let (connection, started) = (&self.connection, Instant::now());
        let turns = &connection.worker.handshakes;
        let steps = async {
            self.step(|cx| self.transport.borrow_mut().poll_hello(cx))
                .await?;
            if self.transport.borrow_mut().join_batch() {
                // Those whose hellos have arrived join too. This waits for no socket.
                let_woken_tasks_run().await;
            }
            let shake = |cx: &mut Context<'_>| self.transport.borrow_mut().poll_handshake(cx);
            self.step(|cx| turns.take(connection, || shake(cx))).await
        };
        let result = steps.await;
        let outcome = self
            .transport
            .borrow()
            .negotiated()
            .filter(|_| result.is_ok());
        connection
            .is_early
            .set(self.transport.borrow().is_handshaking());
        connection.shook_hands(outcome, started);
        result
    }

    /// A handshake has nothing to finish, so it ends at any order.
    fn step(
        &self,
        mut poll: impl FnMut(&mut Context<'_>) -> Poll<io::Result<()>>,
    ) -> impl Future<Output = io::Result<()>> {
        self.unless_aborted(move |cx| match self.connection.watch.is_finishing() {
            true => Poll::Ready(Err(ErrorKind::TimedOut.into())),
            false => poll(cx),
        })
    }

    /// Lets the client learn why its handshake failed.
    async fn turn_away(&self) -> io::Result<()> {
        self.connection.watch.enter(Stage::Leaving);
        if self.transport.borrow_mut().socket().speaks_plain_http() {
            let write = |cx: &mut Context<'_>| {
                Pin::new(self.transport.borrow_mut().socket()).poll_write(cx, WRONG_SCHEME)
            };
            self.unless_aborted(write).await?;
        }
        self.linger().await
    }

    /// Polls HTTP, and flushes whenever it pauses.
    pub(super) fn drive<T>(
        &self,
        mut poll_http: impl FnMut(&mut Context<'_>) -> Poll<T>,
    ) -> impl Future<Output = io::Result<T>> {
        self.unless_aborted(move |cx| match poll_http(cx) {
            Poll::Ready(ending) => Poll::Ready(Ok(ending)),
            Poll::Pending => self.poll_flush(cx).map(Err),
        })
    }

    pub(super) fn poll_read(
        &self,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let mut transport = self.transport.borrow_mut();
        ready!(Pin::new(&mut *transport).poll_read(cx, buffer))?;
        (self.connection.is_early).update(|was| was && transport.is_handshaking());
        Poll::Ready(Ok(()))
    }

    /// What is written leaves once HTTP pauses, so that a ticket, a response and close_notify, or
    /// several responses, share one system call.
    pub(super) fn poll_write(
        &self,
        cx: &mut Context<'_>,
        data: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut *self.transport.borrow_mut()).poll_write_vectored(cx, data);
        self.write_is_waiting.set(written.is_pending());
        written
    }

    /// Ready only with an error.
    fn poll_flush(&self, cx: &mut Context<'_>) -> Poll<io::Error> {
        let flushed = Pin::new(&mut *self.transport.borrow_mut()).poll_flush(cx);
        let (connection, waiting) = (&self.connection, self.write_is_waiting.get());
        connection
            .watch
            .set_blocked(waiting || flushed.is_pending());
        let can_go_on = match ready!(flushed) {
            Err(error) => return Poll::Ready(error),
            // The room that HTTP waits for may have come just now, and this flush used the news.
            Ok(()) if waiting => connection.tls.get().is_some(),
            Ok(()) => connection.flushed(),
        };
        if can_go_on {
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    }

    /// Input that has not led to a request yet counts as held.
    fn book(&self) {
        let connection = &self.connection;
        let (requests, received) = (
            connection.requests.get(),
            self.transport.borrow_mut().socket().received(),
        );
        if self.consumed.get().0 != requests {
            self.consumed.set((requests, received));
        }
        let input = match received - self.consumed.get().1 {
            little @ ..=MAX_UNFINISHED_INPUT => little,
            much => much.min(
                MAX_UNFINISHED_INPUT
                    + u64::from(connection.worker.view().setup.limits.max_header_size),
            ),
        };
        connection
            .worker
            .book(connection, input + connection.backlog.len() as u64);
    }

    async fn close(&self) -> io::Result<()> {
        self.connection.watch.enter(Stage::Leaving);
        let is_quiet = self.unless_aborted(|cx| {
            let mut transport = self.transport.borrow_mut();
            let closed = transport.poll_close(cx)?;
            self.connection.watch.set_blocked(closed.is_pending());
            closed.map(|()| Ok(transport.socket().is_quiet(cx)))
        });
        if is_quiet.await? && !self.expects_input.get() {
            return Ok(());
        }
        self.connection.flushed();
        self.linger().await
    }

    /// Closing on unread input sends a reset, which may destroy our last words (RFC 9112 9.6).
    async fn linger(&self) -> io::Result<()> {
        self.transport.borrow_mut().socket().shut_down_writes()?;
        self.unless_aborted(|cx| poll_discard(self.transport.borrow_mut().socket(), cx))
            .await
    }

    /// Every wait goes through here.
    fn unless_aborted<T>(
        &self,
        mut poll: impl FnMut(&mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> impl Future<Output = io::Result<T>> {
        poll_fn(move |cx| {
            let is_aborted = |cx: &Context<'_>| self.connection.watch.order(cx) == Order::Abort;
            if !is_aborted(cx) {
                if let Poll::Ready(outcome) = poll(cx) {
                    return Poll::Ready(outcome);
                }
                self.book();
            }
            match is_aborted(cx) {
                true => Poll::Ready(Err(ErrorKind::TimedOut.into())),
                false => Poll::Pending,
            }
        })
    }
}

/// Reads to the end of the peer's input.
fn poll_discard(socket: &mut Socket, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
    let mut space = [0; 4096];
    loop {
        let mut buffer = ReadBuf::new(&mut space);
        ready!(Pin::new(&mut *socket).poll_read(cx, &mut buffer))?;
        if buffer.filled().is_empty() {
            return Poll::Ready(Ok(()));
        }
    }
}
