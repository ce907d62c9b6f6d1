//! Connections over tokio's streams.

use std::future::poll_fn;
use std::io::{self, IoSlice, Read, Write};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::{ClientConfig, Connection, ServerConfig, Session};

/// Runs the server's side of handshakes.
#[derive(Clone, Debug)]
pub struct Acceptor(Arc<ServerConfig>);

impl Acceptor {
    /// Answers the client on `io`. Wrap the call in a timeout.
    pub async fn accept<IO: AsyncRead + AsyncWrite + Unpin>(
        &self,
        io: IO,
    ) -> io::Result<TlsStream<IO>> {
        TlsStream::handshake(io, Connection::server(self.0.clone())).await
    }
}

impl From<Arc<ServerConfig>> for Acceptor {
    fn from(config: Arc<ServerConfig>) -> Self {
        Self(config)
    }
}

/// Runs the client's side of handshakes.
#[derive(Clone, Debug)]
pub struct Connector(Arc<ClientConfig>);

impl Connector {
    /// Connects over `io` as [`Connection::client`] does. Wrap the call in a timeout.
    pub async fn connect<IO: AsyncRead + AsyncWrite + Unpin>(
        &self,
        name: ServerName<'static>,
        session: Option<Session>,
        io: IO,
    ) -> io::Result<TlsStream<IO>> {
        TlsStream::handshake(io, Connection::client(self.0.clone(), name, session)?).await
    }
}

impl From<Arc<ClientConfig>> for Connector {
    fn from(config: Arc<ClientConfig>) -> Self {
        Self(config)
    }
}

/// A stream whose handshake has succeeded.
///
/// Like a `BufWriter`, it may hold written data until it is flushed. A TLS failure is an
/// `io::Error` of kind `InvalidData` around an [`Error`](crate::Error).
#[derive(Debug)]
pub struct TlsStream<IO> {
    io: IO,
    connection: Connection,
}

impl<IO> TlsStream<IO> {
    /// The stream underneath, and the connection.
    pub fn get_ref(&self) -> (&IO, &Connection) {
        (&self.io, &self.connection)
    }
}

impl<IO: AsyncRead + AsyncWrite + Unpin> TlsStream<IO> {
    async fn handshake(io: IO, connection: Connection) -> io::Result<Self> {
        let mut stream = Self { io, connection };
        poll_fn(|cx| stream.poll_handshake(cx)).await?;
        Ok(stream)
    }

    fn poll_handshake(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        loop {
            ready!(Pin::new(&mut *self).poll_flush(cx))?;
            if !self.connection.is_handshaking() {
                return Poll::Ready(Ok(()));
            }
            ready!(self.poll_receive(cx))?;
            if let Err(error) = self.connection.process() {
                self.try_send(cx);
                return Poll::Ready(Err(error.into()));
            }
        }
    }

    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        pending_if_blocked(self.connection.read_tls(&mut Polled(&mut self.io, cx)))
    }

    fn poll_send(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while self.connection.wants_write() {
            let written = self.connection.write_tls(&mut Polled(&mut self.io, cx));
            if ready!(pending_if_blocked(written))? == 0 {
                return Poll::Ready(Err(io::ErrorKind::WriteZero.into()));
            }
        }
        Poll::Ready(Ok(()))
    }

    /// Sends an alert if the wire takes it now. A peer that does not read must not hold us up.
    fn try_send(&mut self, cx: &mut Context<'_>) {
        let _ = self.poll_send(cx);
    }
}

impl<IO: AsyncRead + AsyncWrite + Unpin> AsyncRead for TlsStream<IO> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        loop {
            // Output that is already waiting belongs to a writer, whose waker must stay in place.
            let is_writer_busy = self.connection.wants_write();
            let copied = self.connection.plaintext().map(|plaintext| {
                let count = plaintext.len().min(buffer.remaining());
                buffer.put_slice(&plaintext[..count]);
                count
            });
            if !is_writer_busy {
                self.try_send(cx);
            }
            match pending_if_blocked(copied)? {
                Poll::Ready(count) => {
                    self.connection.consume(count);
                    return Poll::Ready(Ok(()));
                }
                Poll::Pending => ready!(self.poll_receive(cx))?,
            };
        }
    }
}

impl<IO: AsyncRead + AsyncWrite + Unpin> AsyncWrite for TlsStream<IO> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(data)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_send(cx))?;
        let count = self.connection.write_plaintext(parts)?;
        // The data is taken, whether or not the wire has room for all of it now.
        let _ = self.poll_send(cx)?;
        Poll::Ready(Ok(count))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_send(cx))?;
        Pin::new(&mut self.io).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.connection.close();
        ready!(self.poll_send(cx))?;
        Pin::new(&mut self.io).poll_shutdown(cx)
    }
}

/// An asynchronous stream as a non-blocking synchronous one.
struct Polled<'a, 'b, IO>(&'a mut IO, &'a mut Context<'b>);

impl<IO: AsyncRead + Unpin> Read for Polled<'_, '_, IO> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut buffer = ReadBuf::new(buffer);
        blocked_if_pending(Pin::new(&mut *self.0).poll_read(self.1, &mut buffer))?;
        Ok(buffer.filled().len())
    }
}

impl<IO: AsyncWrite + Unpin> Write for Polled<'_, '_, IO> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        blocked_if_pending(Pin::new(&mut *self.0).poll_write(self.1, data))
    }

    fn flush(&mut self) -> io::Result<()> {
        blocked_if_pending(Pin::new(&mut *self.0).poll_flush(self.1))
    }
}

fn blocked_if_pending<T>(poll: Poll<io::Result<T>>) -> io::Result<T> {
    match poll {
        Poll::Ready(result) => result,
        Poll::Pending => Err(io::ErrorKind::WouldBlock.into()),
    }
}

fn pending_if_blocked<T>(result: io::Result<T>) -> Poll<io::Result<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Poll::Pending,
        result => Poll::Ready(result),
    }
}
