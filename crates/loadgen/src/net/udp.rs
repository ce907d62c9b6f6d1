//! One QUIC connection's UDP socket.
//!
//! Each connection has its own, as in a browser, so that a server spreads them over its workers.
//! quinn's socket is meant to be shared: it takes 3 MB and a dozen system calls to set up, and
//! hides both a closed port and a full buffer.

use std::cell::Cell;
use std::io::{self, IoSliceMut};
use std::net::{SocketAddr, UdpSocket};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use rustix::io::Errno;
use socket2::{Domain, Socket, Type};
use tls_endpoint::quinn::udp::{RecvMeta, Transmit};
use tls_endpoint::quinn::{AsyncUdpSocket, UdpPoller};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::sync::Notify;

use super::{Opening, Origin};

/// The kernel cuts this down to `net.core.rmem_max`, and uses only what waits in it.
const RECEIVE_BUFFER: usize = 8 << 20;

thread_local! {
    static DROPPED: Cell<u64> = const { Cell::new(0) };
}

/// How many packets this thread's sockets had no room for, since the last call. Linux alone tells.
pub(crate) fn take_dropped_packets() -> u64 {
    DROPPED.take()
}

#[derive(Debug)]
pub(super) struct Udp {
    socket: AsyncFd<UdpSocket>,
    pub(super) server: SocketAddr,
    /// Set by the first packet to any of this origin's sockets.
    has_answered: Arc<AtomicBool>,
    dropped: AtomicU32,
    unreachable: OnceLock<Errno>,
    found_unreachable: Notify,
}

impl Udp {
    pub(super) fn connect(
        origin: &Origin,
        opening: &Opening,
        has_answered: Arc<AtomicBool>,
    ) -> io::Result<Arc<Self>> {
        let (socket, server) = match &origin.emulator {
            Some(link) => (
                link.udp_socket(opening.client)?,
                link.address(origin.address),
            ),
            None => (
                Socket::new(Domain::for_address(origin.address), Type::DGRAM, None)?,
                origin.address,
            ),
        };
        if let Some(source) = opening.source {
            socket.bind(&SocketAddr::new(source, 0).into())?;
        }
        Self::new(socket, server, RECEIVE_BUFFER, has_answered)
    }

    fn new(
        socket: Socket,
        server: SocketAddr,
        buffer: usize,
        has_answered: Arc<AtomicBool>,
    ) -> io::Result<Arc<Self>> {
        socket.set_nonblocking(true)?;
        socket.connect(&server.into())?;
        // Some systems refuse a size past their limit, and their default will do.
        let _ = socket.set_recv_buffer_size(buffer);
        #[cfg(target_os = "linux")]
        nix::sys::socket::setsockopt(&socket, nix::sys::socket::sockopt::RxqOvfl, &1)?;
        Ok(Arc::new(Self {
            socket: tls_endpoint::register(socket.into(), Interest::READABLE)?,
            server,
            has_answered,
            dropped: 0.into(),
            unreachable: OnceLock::new(),
            found_unreachable: Notify::new(),
        }))
    }

    /// Returns once the network has said that the port is closed, or the host out of reach.
    pub(super) async fn unreachable(&self) -> io::Error {
        loop {
            let found = self.found_unreachable.notified();
            if let Some(&errno) = self.unreachable.get() {
                return errno.into();
            }
            tokio::select! {
                () = found => {}
                Ok(mut ready) = self.socket.ready(Interest::ERROR) => {
                    ready.clear_ready();
                    if let Ok(Some(error)) = self.socket.get_ref().take_error() {
                        self.note(&error);
                    }
                }
            }
        }
    }

    /// Any other error costs one packet, which QUIC sends again.
    fn note(&self, error: &io::Error) {
        if let Some(errno @ (Errno::CONNREFUSED | Errno::HOSTUNREACH | Errno::NETUNREACH)) =
            Errno::from_io_error(error)
        {
            self.unreachable.get_or_init(|| errno);
            self.found_unreachable.notify_waiters();
        }
    }

    fn receive(&self, buffer: &mut IoSliceMut<'_>) -> io::Result<usize> {
        let (len, dropped) = receive_with_drops(self.socket.get_ref(), buffer)?;
        if let Some(so_far) = dropped {
            let new = so_far.wrapping_sub(self.dropped.swap(so_far, Ordering::Relaxed));
            DROPPED.set(DROPPED.get() + u64::from(new));
        }
        Ok(len)
    }
}

impl AsyncUdpSocket for Udp {
    fn poll_recv(
        &self,
        cx: &mut Context<'_>,
        buffers: &mut [IoSliceMut<'_>],
        metas: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        let mut count = 0;
        while count == 0 {
            let mut ready = ready!(self.socket.poll_read_ready(cx))?;
            while count < buffers.len().min(metas.len()) {
                match ready.try_io(|_| self.receive(&mut buffers[count])) {
                    Err(_would_block) => break,
                    Ok(Err(error)) => self.note(&error),
                    Ok(Ok(len)) => {
                        metas[count] = RecvMeta {
                            addr: self.server,
                            len,
                            stride: len,
                            ..RecvMeta::default()
                        };
                        count += 1;
                    }
                }
            }
        }
        if !self.has_answered.load(Ordering::Relaxed) {
            self.has_answered.store(true, Ordering::Relaxed);
        }
        Poll::Ready(Ok(count))
    }

    fn try_send(&self, transmit: &Transmit<'_>) -> io::Result<()> {
        if let Err(error) = self.socket.get_ref().send(transmit.contents) {
            self.note(&error);
        }
        Ok(())
    }

    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        Box::pin(AlwaysWritable)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.get_ref().local_addr()
    }
}

/// Requests and acknowledgements do not fill a send buffer.
#[derive(Debug)]
struct AlwaysWritable;

impl UdpPoller for AlwaysWritable {
    fn poll_writable(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

/// A packet's length, and how many the socket has dropped before it, if any.
#[cfg(target_os = "linux")]
fn receive_with_drops(
    socket: &UdpSocket,
    buffer: &mut IoSliceMut<'_>,
) -> io::Result<(usize, Option<u32>)> {
    use std::os::fd::AsRawFd;

    use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg};

    #[repr(align(8))]
    struct Control([u8; 32]);

    let (mut control, buffers) = (Control([0; 32]), std::slice::from_mut(buffer));
    let message = recvmsg::<()>(
        socket.as_raw_fd(),
        buffers,
        Some(&mut control.0),
        MsgFlags::empty(),
    )?;
    let dropped = message.cmsgs()?.find_map(|control| match control {
        ControlMessageOwned::RxqOvfl(count) => Some(count),
        _ => None,
    });
    Ok((message.bytes, dropped))
}

#[cfg(not(target_os = "linux"))]
fn receive_with_drops(
    socket: &UdpSocket,
    buffer: &mut IoSliceMut<'_>,
) -> io::Result<(usize, Option<u32>)> {
    Ok((socket.recv(buffer)?, None))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn packets_that_found_no_room_are_counted() {
        let [near, far] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
        far.connect(near.local_addr().unwrap()).unwrap();
        let udp = Udp::new(near.into(), far.local_addr().unwrap(), 0, Arc::default()).unwrap();
        let mut space = [0; 1200];
        for _ in 0..50 {
            far.send(&space).unwrap();
        }
        let mut received = 0;
        // The count comes with the first packet after the gap.
        while received + DROPPED.get() < 50 {
            match udp.receive(&mut IoSliceMut::new(&mut space)) {
                Ok(len) => received += u64::from(len == space.len()),
                Err(_) => _ = far.send(b"after").unwrap(),
            }
        }
        assert!(received < 10);
        assert_eq!(
            (take_dropped_packets(), take_dropped_packets()),
            (50 - received, 0)
        );
    }
}
