//! Listening sockets. They carry every option, so that a connection needs no call to set one.

use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use socket2::{Domain, Socket, Type};

use crate::error::{Error, ErrorKind};

/// The kernel cuts this down to its own limit.
const BACKLOG: i32 = 65_535;

/// Holds the packets that arrive while a worker signs.
const UDP_BUFFER: usize = 4 << 20;

/// How long a stopping server gets to give up its monitoring port.
const HANDOVER_TIME: Duration = Duration::from_secs(2);

/// What a port is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Https,
    Plain,
    Redirect { https_port: u16 },
    Monitoring,
}

/// The ports of all workers, as they are being opened.
pub(crate) struct Listeners {
    by_worker: Vec<Share>,
}

/// One worker's sockets.
#[derive(Default)]
pub(crate) struct Share {
    pub(crate) tcp: Vec<(TcpListener, Role)>,
    pub(crate) udp: Vec<UdpSocket>,
}

impl Listeners {
    pub(crate) fn new(workers: usize) -> Self {
        Self {
            by_worker: (0..workers).map(|_| Share::default()).collect(),
        }
    }

    /// Gives each worker a socket on each address, and returns the addresses with real ports.
    pub(crate) fn open(
        &mut self,
        addresses: &[SocketAddr],
        role: Role,
    ) -> Result<Vec<SocketAddr>, Error> {
        let open_one = |&address| {
            (self.open_address(address, role, is_ipv6_only(address, addresses)))
                .map_err(|error| explain(address, "", &error))
        };
        addresses.iter().map(open_one).collect()
    }

    /// Opens HTTPS ports, each with the UDP port of the same number.
    pub(crate) fn open_with_udp(
        &mut self,
        addresses: &[SocketAddr],
    ) -> Result<Vec<SocketAddr>, Error> {
        let open_one = |&address: &SocketAddr| {
            let (ipv6_only, mut tries) = (is_ipv6_only(address, addresses), 0..16);
            loop {
                let bound = self
                    .open_address(address, Role::Https, ipv6_only)
                    .map_err(|error| explain(address, "", &error))?;
                match self.open_udp(bound, ipv6_only) {
                    Ok(()) => return Ok(bound),
                    // A port that is free for TCP may be taken for UDP.
                    Err(error)
                        if error.kind() == io::ErrorKind::AddrInUse
                            && address.port() == 0
                            && tries.next().is_some() =>
                    {
                        self.by_worker
                            .iter_mut()
                            .for_each(|share| drop(share.tcp.pop()));
                    }
                    Err(error) => return Err(explain(bound, " for HTTP/3", &error)),
                }
            }
        };
        addresses.iter().map(open_one).collect()
    }

    /// The TCP port has shown that no other of these servers is here, but for one that drains.
    fn open_udp(&mut self, address: SocketAddr, ipv6_only: bool) -> io::Result<()> {
        for share in self.by_worker.iter_mut().take(system::UDP_WORKERS) {
            let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
            if address.is_ipv6() {
                socket.set_only_v6(ipv6_only)?;
            }
            socket.set_reuse_port(true)?;
            // The kernel may grant less, and it is only tuning.
            let _ = (
                socket.set_recv_buffer_size(UDP_BUFFER),
                socket.set_send_buffer_size(UDP_BUFFER),
            );
            socket.bind(&address.into())?;
            share.udp.push(socket.into());
        }
        Ok(())
    }

    pub(crate) fn per_worker(&self) -> usize {
        self.by_worker[0].tcp.len() + self.by_worker[0].udp.len()
    }

    pub(crate) fn into_shares(self) -> impl Iterator<Item = Share> {
        self.by_worker.into_iter()
    }

    fn open_address(
        &mut self,
        address: SocketAddr,
        role: Role,
        ipv6_only: bool,
    ) -> io::Result<SocketAddr> {
        // The first is bound before it may share its port, so that a port in use is an error and
        // not a silent split of the traffic with another process.
        let first = new_socket(address, ipv6_only)?;
        let bind = || first.bind(&address.into());
        match role {
            Role::Monitoring => bind().or_else(|error| take_over(address, error, bind))?,
            _ => bind()?,
        }
        let first = system::start_listening(first, self.by_worker.len() > 1)?;
        let address = first.local_addr()?;
        for share in &mut self.by_worker[1..] {
            share.tcp.push((system::sibling(&first, ipv6_only)?, role));
        }
        self.by_worker[0].tcp.push((first, role));
        Ok(address)
    }
}

/// A server that drains keeps its monitoring port, to say that it is stopping, until its successor
/// asks for it. Any other owner of the port refuses.
fn take_over(
    mut address: SocketAddr,
    error: io::Error,
    bind: impl Fn() -> io::Result<()>,
) -> io::Result<()> {
    if address.ip().is_unspecified() {
        address.set_ip(match address {
            SocketAddr::V4(_) => std::net::Ipv4Addr::LOCALHOST.into(),
            SocketAddr::V6(_) => std::net::Ipv6Addr::LOCALHOST.into(),
        });
    }
    let ask = || {
        let mut stream = TcpStream::connect_timeout(&address, HANDOVER_TIME)?;
        stream.set_read_timeout(Some(HANDOVER_TIME))?;
        stream.write_all(b"GET /handover HTTP/1.0\r\n\r\n")?;
        let mut status = [0; 12];
        io::Read::read_exact(&mut stream, &mut status)?;
        io::Result::Ok(status.ends_with(b" 200"))
    };
    if error.kind() != io::ErrorKind::AddrInUse || matches!(ask(), Ok(false)) {
        return Err(error);
    }
    // No answer may also mean that the old server has just ended.
    let began = Instant::now();
    loop {
        match bind() {
            Err(_) if began.elapsed() < HANDOVER_TIME => {
                std::thread::sleep(Duration::from_millis(10))
            }
            outcome => return outcome,
        }
    }
}

/// Accepts a connection as a non-blocking stream.
pub(crate) fn accept(listener: &TcpListener) -> io::Result<(TcpStream, SocketAddr)> {
    system::accept(listener)
}

/// Costs less than an `accept` that finds nobody, for which the kernel makes a socket in vain.
pub(crate) fn has_waiting(listener: &TcpListener) -> bool {
    let at_once = Timespec::default();
    poll(&mut [PollFd::new(listener, PollFlags::IN)], Some(&at_once)) != Ok(0)
}

fn new_socket(address: SocketAddr, ipv6_only: bool) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(ipv6_only)?;
    }
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.set_tcp_nodelay(true)?;
    Ok(socket)
}

/// `[::]` takes IPv4 too, unless that has a socket of its own.
fn is_ipv6_only(address: SocketAddr, all: &[SocketAddr]) -> bool {
    all.iter()
        .any(|other| other.is_ipv4() && other.port() == address.port())
}

fn explain(address: SocketAddr, purpose: &str, error: &io::Error) -> Error {
    let remedy = match error.kind() {
        io::ErrorKind::AddrInUse => "stop the program that uses the port, or choose another",
        io::ErrorKind::PermissionDenied => "ports under 1024 need CAP_NET_BIND_SERVICE or root",
        io::ErrorKind::AddrNotAvailable => "choose an address that this machine has",
        _ => "check the address and the limit on open files",
    };
    Error::new(
        ErrorKind::Listen(error.kind()),
        format!("cannot listen on {address}{purpose}: {error}; {remedy}"),
    )
}

/// Linux spreads connections over sockets that share a port, and wakes only the one it chose.
#[cfg(target_os = "linux")]
mod system {
    use rustix::net::{SocketFlags, acceptfrom_with};

    use super::*;

    pub(super) const UDP_WORKERS: usize = usize::MAX;

    /// Keeps a slow reader from pinning megabytes in the kernel, and makes its progress visible.
    const UNSENT_LIMIT: u32 = 128 * 1024;

    pub(super) fn start_listening(socket: Socket, shared: bool) -> io::Result<TcpListener> {
        socket.set_reuse_port(shared)?;
        // Some sandboxes' kernels lack it, and it is only tuning.
        let _ = socket.set_tcp_notsent_lowat(UNSENT_LIMIT);
        socket.listen(BACKLOG)?;
        Ok(socket.into())
    }

    pub(super) fn sibling(first: &TcpListener, ipv6_only: bool) -> io::Result<TcpListener> {
        let address = first.local_addr()?;
        let socket = new_socket(address, ipv6_only)?;
        socket.set_reuse_port(true)?;
        socket.bind(&address.into())?;
        start_listening(socket, true)
    }

    pub(super) fn accept(listener: &TcpListener) -> io::Result<(TcpStream, SocketAddr)> {
        let (socket, peer) =
            acceptfrom_with(listener, SocketFlags::NONBLOCK | SocketFlags::CLOEXEC)?;
        let peer = peer.ok_or(io::ErrorKind::ConnectionAborted)?;
        Ok((socket.into(), peer.try_into()?))
    }
}

/// Elsewhere the workers share one socket.
#[cfg(not(target_os = "linux"))]
mod system {
    use super::*;

    /// All packets would go to one of several sockets anyway.
    pub(super) const UDP_WORKERS: usize = 1;

    pub(super) fn start_listening(socket: Socket, _shared: bool) -> io::Result<TcpListener> {
        socket.listen(BACKLOG)?;
        Ok(socket.into())
    }

    pub(super) fn sibling(first: &TcpListener, _ipv6_only: bool) -> io::Result<TcpListener> {
        first.try_clone()
    }

    pub(super) fn accept(listener: &TcpListener) -> io::Result<(TcpStream, SocketAddr)> {
        let (stream, peer) = listener.accept()?;
        stream.set_nonblocking(true)?;
        Ok((stream, peer))
    }
}
