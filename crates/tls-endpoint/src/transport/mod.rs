//! One byte stream over either TLS engine, or over none, for servers and clients.
//!
//! Both engines run inside the same [`TlsStream`], so they buffer alike and make the same system
//! calls, and a measured difference between them is the engines' own.
//!
//! tokio-rustls takes about 6% more CPU for a resumed connection with 30 KB, on either side, since
//! this sends the last flight, the data and the close together and asks the reactor less. On an open
//! connection a server gains 1 to 5%. The example `stream_cost` measures it.

mod socket;
mod stream;

use std::io;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite};

pub use socket::{Socket, register};
pub use stream::TlsStream;

use crate::Negotiated;

/// A connection that may need a handshake before it carries data.
///
/// Writes are buffered until a flush, or until a read has to wait. Shutting down sends
/// close_notify together with whatever is still buffered.
pub trait Transport: AsyncRead + AsyncWrite + Unpin {
    /// On a server, before the handshake: waits for the client's first bytes, and leaves them for
    /// [`Self::poll_handshake`] to act on.
    fn poll_hello(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    /// [`Connection::join_batch`](crate::Connection::join_batch), after [`Self::poll_hello`].
    fn join_batch(&mut self) -> bool {
        false
    }

    /// Drives the handshake. Its last flight stays buffered, to leave with the first data. A server
    /// is ready as soon as it has accepted early data.
    fn poll_handshake(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>>;

    /// What the handshake agreed; `None` before its end, and without TLS.
    fn negotiated(&self) -> Option<Negotiated>;

    /// Whether the peer's Finished has yet to come, so that all it has sent is early data.
    fn is_handshaking(&self) -> bool;

    /// Sends all that is buffered and close_notify, for an owner that drops the connection next.
    /// Unlike a shutdown, this lets the last data and TCP's FIN share a packet.
    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>>;

    /// The socket underneath.
    fn socket(&mut self) -> &mut Socket;

    /// Completes the handshake.
    fn handshake(&mut self) -> impl Future<Output = io::Result<()>>
    where
        Self: Sized,
    {
        std::future::poll_fn(|cx| self.poll_handshake(cx))
    }
}

/// Plain TCP.
impl Transport for Socket {
    fn poll_handshake(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn negotiated(&self) -> Option<Negotiated> {
        None
    }

    fn is_handshaking(&self) -> bool {
        false
    }

    fn poll_close(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn socket(&mut self) -> &mut Socket {
        self
    }
}
