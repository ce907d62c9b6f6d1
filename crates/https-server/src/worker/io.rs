//! The transport, as hyper and h2 want it.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::tcp::Link;

/// HTTP's handle on the transport. Its flushes and its shutdown do nothing: the connection
/// flushes once HTTP has no more to say, so that a ticket, a response and close_notify, or
/// several responses, leave in one write.
pub(super) struct Io {
    pub(super) link: Rc<Link>,
    /// Whether input starts the clock for a request's headers.
    pub(super) is_http1: bool,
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
        ready!(Pin::new(&mut *self.link.transport.borrow_mut()).poll_read(cx, buffer))?;
        let link = &self.link;
        (link.connection.is_early).update(|was| was && link.transport.borrow().is_handshaking());
        if buffer.filled().len() > before && self.is_http1 {
            self.link.connection.watch.note_input();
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
        let written =
            Pin::new(&mut *self.link.transport.borrow_mut()).poll_write_vectored(cx, data);
        self.link.write_is_waiting.set(written.is_pending());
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
