//! A TLS session joined to a socket.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::{Socket, Transport};
use crate::{Connection, Negotiated};

/// How much plaintext is encrypted ahead of the socket: four full records.
const BATCH: usize = 64 * 1024;

/// How much of a connection's first plaintext gets a short record. A full one is larger than TCP's
/// first window, and would hold back the head of the response for a round trip.
const FIRST_BYTES: usize = 4096;

/// A TLS connection, client's or server's, on either engine.
#[derive(Debug)]
pub struct TlsStream {
    session: Connection,
    socket: Socket,
    /// Plaintext taken since the session's output was last empty.
    batched: usize,
    first_bytes_left: usize,
    has_read_ahead: bool,
    said_goodbye: bool,
}

impl TlsStream {
    /// Joins a new connection to a connected socket.
    pub fn new(connection: impl Into<Connection>, mut socket: Socket) -> Self {
        let session = connection.into();
        if session.wants_write() {
            // A client speaks first.
            socket.expect_silence();
        }
        Self {
            session,
            socket,
            batched: 0,
            first_bytes_left: FIRST_BYTES,
            has_read_ahead: false,
            said_goodbye: false,
        }
    }

    /// The connection inside.
    pub fn connection(&mut self) -> &mut Connection {
        &mut self.session
    }

    fn poll_send(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while self.session.wants_write() {
            let send = |wire: &mut super::socket::Wire<'_>| self.session.write_tls(wire);
            if ready!(self.socket.poll_send(cx, send))? == 0 {
                return Poll::Ready(Err(io::ErrorKind::WriteZero.into()));
            }
        }
        self.batched = 0;
        Poll::Ready(Ok(()))
    }

    /// Before it waits, it sends what the peer may be waiting for.
    fn poll_input(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        // Records that the session sends by itself must leave before more are provoked, or a peer
        // that never reads could make them pile up.
        if self.batched == 0 {
            ready!(self.poll_send(cx))?;
        }
        let receive = |wire: &mut super::socket::Wire<'_>| self.session.read_tls(wire);
        let Poll::Ready(received) = self.socket.poll_receive(cx, receive)? else {
            ready!(self.poll_send(cx))?;
            return Poll::Pending;
        };
        Poll::Ready(match received {
            0 => Err(self.session.cut_off()),
            _ => Ok(()),
        })
    }

    /// Has the session act on more input.
    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if !std::mem::take(&mut self.has_read_ahead) {
            ready!(self.poll_input(cx))?;
        }
        let processed = self.session.process();
        if processed.is_err() && !self.socket.speaks_plain_http() {
            // One try at sending the alert; the cause matters more than a failure to send it.
            let _ = self.poll_send(cx);
        }
        Poll::Ready(processed)
    }

    fn say_goodbye(&mut self) {
        if !std::mem::replace(&mut self.said_goodbye, true) {
            self.session.close();
        }
    }
}

impl Transport for TlsStream {
    fn poll_hello(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if !self.has_read_ahead {
            ready!(self.poll_input(cx))?;
            self.has_read_ahead = true;
        }
        Poll::Ready(Ok(()))
    }

    fn join_batch(&mut self) -> bool {
        self.session.join_batch()
    }

    fn poll_handshake(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while self.session.negotiated().is_none() {
            ready!(self.poll_receive(cx))?;
        }
        Poll::Ready(Ok(()))
    }

    fn negotiated(&self) -> Option<Negotiated> {
        self.session.negotiated()
    }

    fn is_handshaking(&self) -> bool {
        self.session.is_handshaking()
    }

    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        // A server that answered early data still owes the client its next ticket.
        while self.session.negotiated().is_some() && self.session.is_handshaking() {
            ready!(self.poll_receive(cx))?;
        }
        self.say_goodbye();
        self.socket.prepare_to_close();
        self.poll_send(cx)
    }

    fn socket(&mut self) -> &mut Socket {
        &mut self.socket
    }
}

impl AsyncRead for TlsStream {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        loop {
            match this.session.read_plaintext(buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                result => return Poll::Ready(result),
            }
            ready!(this.poll_receive(cx))?;
        }
    }
}

impl AsyncWrite for TlsStream {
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
        let this = self.get_mut();
        if !this.session.can_write_early() {
            ready!(this.poll_handshake(cx))?;
        }
        if this.batched >= BATCH {
            ready!(this.poll_send(cx))?;
        }
        let mut room = match this.first_bytes_left {
            0 => BATCH - this.batched,
            left => left,
        };
        let mut parts = [IoSlice::new(&[]); 8];
        let mut used = 0;
        for (part, slice) in parts.iter_mut().zip(data.iter().filter(|s| !s.is_empty())) {
            *part = IoSlice::new(&slice[..slice.len().min(room)]);
            room -= part.len();
            used += 1;
        }
        let mut taken = this.session.write_plaintext(&parts[..used])?;
        if taken == 0 && used > 0 {
            // The limit on early data came first, or the engine's, which counts record overhead too.
            ready!(this.poll_handshake(cx))?;
            ready!(this.poll_send(cx))?;
            taken = this.session.write_plaintext(&parts[..used])?;
        }
        this.batched += taken;
        this.first_bytes_left = this.first_bytes_left.saturating_sub(taken);
        Poll::Ready(Ok(taken))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.get_mut().poll_send(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        ready!(this.poll_close(cx))?;
        Poll::Ready(this.socket.shut_down_writes())
    }
}
