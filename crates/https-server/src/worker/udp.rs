//! A worker's UDP socket, as quinn wants it.
//!
//! quinn's own always asks the reactor about room to write, so each packet that leaves wakes the
//! worker for nothing. It also reads until a read fails, where a short batch already says as much.

use std::io::{self, ErrorKind, IoSliceMut};
use std::net::{SocketAddr, UdpSocket};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker, ready};

use quinn::udp::{RecvMeta, Transmit, UdpSocketState};
use quinn::{AsyncUdpSocket, UdpPoller};
use tls_endpoint::register;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

#[derive(Debug)]
pub(super) struct Udp {
    socket: AsyncFd<UdpSocket>,
    state: UdpSocketState,
    senders: Senders,
}

impl Udp {
    pub(super) fn new(socket: UdpSocket) -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            state: UdpSocketState::new((&socket).into())?,
            socket: register(socket, Interest::READABLE)?,
            senders: Senders::default(),
        }))
    }

    /// Holds all senders until the socket has room. Only for that long does the reactor watch it.
    fn wait_for_room(&self) -> io::Result<()> {
        let mut waiting = self.senders.waiting();
        if waiting.is_none() {
            let watched = register(self.socket.get_ref().try_clone()?, Interest::WRITABLE)?;
            let senders = self.senders.clone();
            *waiting = Some(Vec::new());
            tokio::spawn(async move {
                let _ = watched.writable().await;
                let wakers = senders.waiting().take();
                wakers.into_iter().flatten().for_each(Waker::wake);
            });
        }
        Ok(())
    }
}

impl AsyncUdpSocket for Udp {
    fn poll_recv(
        &self,
        cx: &mut Context<'_>,
        buffers: &mut [IoSliceMut<'_>],
        metas: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        loop {
            let mut readiness = ready!(self.socket.poll_read_ready(cx))?;
            match self.state.recv((&self.socket).into(), buffers, metas) {
                Ok(count) => {
                    if count < buffers.len() {
                        readiness.clear_ready();
                    }
                    return Poll::Ready(Ok(count));
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => readiness.clear_ready(),
                // News of an earlier packet, which must not end every connection.
                Err(_) => {}
            }
        }
    }

    fn try_send(&self, transmit: &Transmit<'_>) -> io::Result<()> {
        match self.state.send((&self.socket).into(), transmit) {
            Err(full) if self.wait_for_room().is_ok() => Err(full),
            // With no descriptor to wait on, the packet is lost, and QUIC sends it again.
            Ok(()) | Err(_) => Ok(()),
        }
    }

    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        Box::pin(self.senders.clone())
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.get_ref().local_addr()
    }

    fn max_transmit_segments(&self) -> usize {
        self.state.max_gso_segments()
    }

    fn max_receive_segments(&self) -> usize {
        self.state.gro_segments()
    }

    fn may_fragment(&self) -> bool {
        self.state.may_fragment()
    }
}

/// Those who wait, while the socket is full.
#[derive(Clone, Debug, Default)]
struct Senders(Arc<Mutex<Option<Vec<Waker>>>>);

impl Senders {
    fn waiting(&self) -> MutexGuard<'_, Option<Vec<Waker>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl UdpPoller for Senders {
    fn poll_writable(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        match &mut *self.waiting() {
            Some(wakers) => wakers.push(cx.waker().clone()),
            None => return Poll::Ready(Ok(())),
        }
        Poll::Pending
    }
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;
    use std::time::Duration;

    use quinn::udp::BATCH_SIZE;
    use tokio::time::timeout;

    use super::*;

    const PATIENCE: Duration = Duration::from_secs(60);

    fn bind() -> UdpSocket {
        UdpSocket::bind("127.0.0.1:0").unwrap()
    }

    #[tokio::test]
    async fn every_sender_waits_for_a_full_socket_and_is_woken() {
        let udp = Udp::new(bind()).unwrap();
        for _ in 0..2 {
            let pollers = [(); 3].map(|()| udp.clone().create_io_poller());
            let sending = pollers.map(|mut poller| {
                let udp = udp.clone();
                tokio::spawn(async move {
                    udp.wait_for_room().unwrap();
                    let first = poller
                        .as_mut()
                        .poll_writable(&mut Context::from_waker(Waker::noop()));
                    assert!(first.is_pending());
                    poll_fn(|cx| poller.as_mut().poll_writable(cx)).await
                })
            });
            for sender in sending {
                timeout(PATIENCE, sender).await.unwrap().unwrap().unwrap();
            }
        }
    }

    #[tokio::test]
    async fn no_packet_is_left_behind_a_batch() {
        let (udp, peer) = (Udp::new(bind()).unwrap(), bind());
        for count in [1, BATCH_SIZE, BATCH_SIZE + 1, 2] {
            for _ in 0..count {
                peer.send_to(b"packet", udp.local_addr().unwrap()).unwrap();
            }
            let (mut space, mut received) = ([[0; 8]; BATCH_SIZE], 0);
            let mut buffers = space.each_mut().map(|one| IoSliceMut::new(one));
            while received < count {
                let mut metas = [RecvMeta::default(); BATCH_SIZE];
                let batch = poll_fn(|cx| udp.poll_recv(cx, &mut buffers, &mut metas));
                received += timeout(PATIENCE, batch).await.unwrap().unwrap();
            }
            assert_eq!(received, count);
        }
    }
}
