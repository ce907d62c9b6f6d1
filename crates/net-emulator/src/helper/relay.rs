//! Reaching servers outside the testbed: listens inside, and connects from the host's network.

use std::collections::HashMap;
use std::net::{self, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{io, thread};

use socket2::SockRef;
use tokio::io::copy_bidirectional_with_sizes;
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::time::{sleep, timeout};

use super::namespace::Namespace;
use crate::protocol::Relay;

const BACKLOG: i32 = 4096;
const REQUEST_BUFFER: usize = 16 << 10;
const RESPONSE_BUFFER: usize = 64 << 10;
const DATAGRAM_BUFFER: usize = 64 << 10;
const UDP_QUEUE: usize = 4 << 20;
const UDP_IDLE_TIME: Duration = Duration::from_secs(30);

/// Call it from the host's network, where the relay's thread stays. The caller ends in `testbed`.
pub(super) fn start(relays: &[Relay], testbed: &Namespace) -> io::Result<()> {
    tool_support::raise_descriptor_limit();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let handle = runtime.handle().clone();
    thread::Builder::new().spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    let _context = handle.enter();
    testbed.enter()?;
    for relay in relays {
        if relay.tcp {
            let listener = net::TcpListener::bind(relay.inside)?;
            listener.set_nonblocking(true)?;
            SockRef::from(&listener).listen(BACKLOG)?;
            handle.spawn(relay_tcp(TcpListener::from_std(listener)?, relay.server));
        }
        handle.spawn(relay_udp(Arc::new(bind_udp(relay.inside)?), relay.server));
    }
    Ok(())
}

async fn relay_tcp(listener: TcpListener, server: SocketAddr) {
    loop {
        let Ok((mut client, _)) = listener.accept().await else {
            // Out of descriptors, until a connection ends.
            sleep(Duration::from_millis(10)).await;
            continue;
        };
        tokio::spawn(async move {
            if pass_bytes(&mut client, server).await.is_err() {
                // A reset, so that the client does not take the failure for the end of a body.
                let _ = SockRef::from(&client).set_linger(Some(Duration::ZERO));
            }
        });
    }
}

async fn pass_bytes(client: &mut TcpStream, server: SocketAddr) -> io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    copy_bidirectional_with_sizes(client, &mut server, REQUEST_BUFFER, RESPONSE_BUFFER).await?;
    Ok(())
}

async fn relay_udp(inside: Arc<UdpSocket>, server: SocketAddr) {
    // Each client's own socket towards the server lives as long as the task that reads it.
    let mut flows: HashMap<SocketAddr, Weak<UdpSocket>> = HashMap::new();
    let mut datagram = vec![0; DATAGRAM_BUFFER];
    while let Ok((length, client)) = inside.recv_from(&mut datagram).await {
        let outside = match flows.get(&client).and_then(Weak::upgrade) {
            Some(outside) => outside,
            None => {
                let Ok(outside) = connect_udp(server).await else {
                    continue;
                };
                if flows.len() == flows.capacity() {
                    flows.retain(|_, flow| flow.strong_count() > 0);
                }
                flows.insert(client, Arc::downgrade(&outside));
                tokio::spawn(pass_replies(outside.clone(), inside.clone(), client));
                outside
            }
        };
        let _ = outside.send(&datagram[..length]).await;
    }
}

async fn pass_replies(outside: Arc<UdpSocket>, inside: Arc<UdpSocket>, client: SocketAddr) {
    let mut datagram = vec![0; DATAGRAM_BUFFER];
    while let Ok(Ok(length)) = timeout(UDP_IDLE_TIME, outside.recv(&mut datagram)).await {
        let _ = inside.send_to(&datagram[..length], client).await;
    }
}

async fn connect_udp(server: SocketAddr) -> io::Result<Arc<UdpSocket>> {
    let socket = bind_udp(match server {
        SocketAddr::V4(_) => (Ipv4Addr::UNSPECIFIED, 0).into(),
        SocketAddr::V6(_) => (Ipv6Addr::UNSPECIFIED, 0).into(),
    })?;
    socket.connect(server).await?;
    Ok(Arc::new(socket))
}

fn bind_udp(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = net::UdpSocket::bind(address)?;
    socket.set_nonblocking(true)?;
    SockRef::from(&socket).set_recv_buffer_size(UDP_QUEUE)?;
    UdpSocket::from_std(socket)
}
