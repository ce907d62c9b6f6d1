//! The transport and the runtime, as hyper wants them.

use std::cell::RefCell;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use tls_endpoint::Transport;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::Connection;

pub(crate) type SharedTransport = Rc<RefCell<dyn Transport>>;

/// hyper's handle on the transport. Its flushes and its shutdown do nothing: the connection
/// flushes once hyper has no more to say, so that a ticket, a response and close_notify, or
/// several responses, leave in one write.
pub(super) struct Io {
    pub(super) transport: SharedTransport,
    pub(super) connection: Rc<Connection>,
    /// Input from before a rest, and the byte that ended it.
    pub(super) unread: Vec<u8>,
}

impl AsyncRead for Io {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if !self.unread.is_empty() {
            let count = self.unread.len().min(buffer.remaining());
            buffer.put_slice(self.unread.drain(..count).as_slice());
            return Poll::Ready(Ok(()));
        }
        let before = buffer.filled().len();
        ready!(Pin::new(&mut *self.transport.borrow_mut()).poll_read(cx, buffer))?;
        if buffer.filled().len() > before && !self.connection.is_http2() {
            self.connection.watch.note_input();
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Io {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(data)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut *self.transport.borrow_mut()).poll_write_vectored(cx, data);
        self.connection.write_is_waiting.set(written.is_pending());
        written
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

/// Runs HTTP/2 streams on the connection's own thread.
#[derive(Clone, Copy, Debug)]
pub(super) struct SameThread;

impl<F: Future + 'static> hyper::rt::Executor<F> for SameThread {
    fn execute(&self, future: F) {
        tokio::task::spawn_local(future);
    }
}
