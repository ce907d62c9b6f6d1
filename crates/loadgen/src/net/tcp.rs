//! Opening a TCP connection with few system calls.

use std::io;
use std::net::{SocketAddr, TcpStream};

use rustix::io::Errno;
use socket2::{Domain, Socket, Type};

use super::{Opening, Origin};

pub(super) async fn connect(origin: &Origin, opening: &Opening) -> io::Result<TcpStream> {
    let (socket, address) = match &origin.emulator {
        Some(link) => (
            link.tcp_socket(opening.client)?,
            link.address(origin.address),
        ),
        None => (
            non_blocking_socket(Domain::for_address(origin.address))?,
            origin.address,
        ),
    };
    if let Some(source) = opening.source {
        socket.bind(&SocketAddr::new(source, 0).into())?;
    }
    match socket.connect(&address.into()) {
        Err(error) if Errno::from_io_error(&error) != Some(Errno::INPROGRESS) => return Err(error),
        _ => {}
    }
    // On loopback the connection is made by now, which spares a round through the reactor.
    if address.ip().is_loopback() && socket.peer_addr().is_ok() {
        return Ok(socket.into());
    }
    let watched = tokio::net::TcpStream::from_std(socket.into())?;
    watched.writable().await?;
    match watched.take_error()? {
        Some(error) => Err(error),
        None => watched.into_std(),
    }
}

#[cfg(target_os = "linux")]
fn non_blocking_socket(domain: Domain) -> io::Result<Socket> {
    Socket::new(domain, Type::STREAM.nonblocking(), None)
}

#[cfg(not(target_os = "linux"))]
fn non_blocking_socket(domain: Domain) -> io::Result<Socket> {
    let socket = Socket::new(domain, Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}
