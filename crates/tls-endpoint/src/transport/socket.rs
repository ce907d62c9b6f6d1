//! A TCP socket that makes as few system calls as it can.

use std::io::{self, IoSlice, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::fd::{AsRawFd, OwnedFd};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use rustix::net::{RecvFlags, SendAncillaryBuffer, SendFlags};
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};
use tokio::task::coop;

/// A connected, non-blocking socket, to be used from one task.
///
/// Unlike tokio's, it tries before it asks the reactor, joins the reactor only when it has to
/// wait, and asks about room to write only once a write has blocked.
#[derive(Debug)]
pub struct Socket {
    state: State,
    /// The last read emptied the socket, so the next must wait for the reactor.
    drained: bool,
    closing: bool,
    first_byte: Option<u8>,
    received: u64,
}

#[derive(Debug)]
enum State {
    Unwatched(TcpStream),
    Watched(AsyncFd<TcpStream>, Interest),
    Lost,
}

impl Socket {
    /// Wraps a stream that is already non-blocking.
    pub fn new(stream: TcpStream) -> Self {
        Self {
            state: State::Unwatched(stream),
            drained: false,
            closing: false,
            received: 0,
            first_byte: None,
        }
    }

    /// How many bytes have been read.
    pub fn received(&self) -> u64 {
        self.received
    }

    /// Whether the peer has sent nothing that is still unread, as far as the reactor knows.
    pub fn is_quiet(&self, cx: &mut Context<'_>) -> bool {
        self.drained
            && match &self.state {
                State::Watched(watched, _) => watched.poll_read_ready(cx).is_pending(),
                _ => true,
            }
    }

    /// Whether the peer began with a capital letter, as HTTP does and TLS cannot.
    pub fn speaks_plain_http(&self) -> bool {
        self.first_byte
            .is_some_and(|byte| byte.is_ascii_uppercase())
    }

    /// Tells that the peer cannot have answered yet, which saves a read that would find nothing.
    pub(super) fn expect_silence(&mut self) {
        self.drained = true;
    }

    /// Lets the kernel hold back a last short packet until the FIN that is about to follow.
    pub(super) fn prepare_to_close(&mut self) {
        self.closing = true;
    }

    /// Sends FIN.
    pub fn shut_down_writes(&self) -> io::Result<()> {
        self.stream()?.shutdown(Shutdown::Write)
    }

    /// Runs `receive`, which reads once, when there may be something to read.
    pub(super) fn poll_receive<T>(
        &mut self,
        cx: &mut Context<'_>,
        mut receive: impl FnMut(&mut Wire<'_>) -> io::Result<T>,
    ) -> Poll<io::Result<T>> {
        // A peer that always has more must not starve the other connections.
        let turn = ready!(coop::poll_proceed(cx));
        loop {
            if self.drained {
                ready!(self.watch(Interest::READABLE, cx)?.poll_read_ready(cx))?.clear_ready();
            }
            let mut wire = self.wire()?;
            let result = receive(&mut wire);
            let Wire {
                drained,
                first_byte,
                received,
                ..
            } = wire;
            (self.drained, self.first_byte) = (drained, self.first_byte.or(first_byte));
            self.received += received as u64;
            if !would_block(&result) {
                turn.made_progress();
                return Poll::Ready(result);
            }
        }
    }

    /// Runs `send`, which writes once, until it does not block.
    pub(super) fn poll_send<T>(
        &mut self,
        cx: &mut Context<'_>,
        mut send: impl FnMut(&mut Wire<'_>) -> io::Result<T>,
    ) -> Poll<io::Result<T>> {
        let turn = ready!(coop::poll_proceed(cx));
        loop {
            let result = send(&mut self.wire()?);
            if !would_block(&result) {
                turn.made_progress();
                return Poll::Ready(result);
            }
            let watched = self.watch(Interest::READABLE | Interest::WRITABLE, cx)?;
            ready!(watched.poll_write_ready(cx))?.clear_ready();
        }
    }

    fn stream(&self) -> io::Result<&TcpStream> {
        match &self.state {
            State::Unwatched(stream) => Ok(stream),
            State::Watched(watched, _) => Ok(watched.get_ref()),
            State::Lost => Err(io::ErrorKind::NotConnected.into()),
        }
    }

    fn wire(&self) -> io::Result<Wire<'_>> {
        Ok(Wire {
            stream: self.stream()?,
            drained: false,
            closing: self.closing,
            received: 0,
            first_byte: None,
        })
    }

    fn watch(&mut self, wanted: Interest, cx: &Context<'_>) -> io::Result<&AsyncFd<TcpStream>> {
        if !matches!(self.state, State::Watched(_, has) if has.add(wanted) == has) {
            let stream = match std::mem::replace(&mut self.state, State::Lost) {
                State::Unwatched(stream) => stream,
                State::Watched(watched, _) => {
                    // A read that was waiting loses its waker with the old registration.
                    cx.waker().wake_by_ref();
                    watched.into_inner()
                }
                State::Lost => return Err(io::ErrorKind::NotConnected.into()),
            };
            self.state = State::Watched(register(stream, wanted)?, wanted);
        }
        match &self.state {
            State::Watched(watched, _) => Ok(watched),
            _ => Err(io::ErrorKind::NotConnected.into()),
        }
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let space = buffer.initialize_unfilled();
        let count = ready!(self.get_mut().poll_receive(cx, |wire| wire.read(space)))?;
        buffer.advance(count);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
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
        self.get_mut()
            .poll_send(cx, |wire| wire.write_vectored(data))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(self.shut_down_writes())
    }
}

/// Joins the reactor for `interest` alone, which tokio's own socket types cannot.
#[allow(
    deprecated,
    reason = "the hazard is a borrowed descriptor, and `T` owns its own"
)]
pub fn register<T: AsRawFd + Into<OwnedFd>>(
    socket: T,
    interest: Interest,
) -> io::Result<AsyncFd<T>> {
    AsyncFd::with_interest(socket, interest)
}

/// The socket as a blocking-style reader and writer, which is what the engines take.
pub(super) struct Wire<'a> {
    stream: &'a TcpStream,
    drained: bool,
    closing: bool,
    first_byte: Option<u8>,
    received: usize,
}

impl Read for Wire<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let space = buffer.len();
        let result = rustix::net::recv(self.stream, &mut *buffer, RecvFlags::empty())
            .map(|(count, _)| count)
            .map_err(io::Error::from);
        self.drained = would_block(&result) || matches!(result, Ok(n) if 0 < n && n < space);
        if let Ok(count @ 1..) = result {
            self.received += count;
            self.first_byte = buffer.first().copied();
        }
        result
    }
}

impl Write for Wire<'_> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(data)])
    }

    fn write_vectored(&mut self, data: &[IoSlice<'_>]) -> io::Result<usize> {
        let flags = send_flags(self.closing);
        Ok(match data {
            [one] => rustix::net::send(self.stream, one, flags)?,
            _ => {
                let mut no_control = SendAncillaryBuffer::default();
                rustix::net::sendmsg(self.stream, data, &mut no_control, flags)?
            }
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(target_os = "linux")]
fn send_flags(closing: bool) -> SendFlags {
    let mut flags = SendFlags::NOSIGNAL;
    flags.set(SendFlags::MORE, closing);
    flags
}

#[cfg(not(target_os = "linux"))]
fn send_flags(_closing: bool) -> SendFlags {
    SendFlags::empty()
}

fn would_block<T>(result: &io::Result<T>) -> bool {
    matches!(result, Err(error) if error.kind() == io::ErrorKind::WouldBlock)
}
