//! The clients' side of an emulated network.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpStream};
use std::process::Command;
use std::time::Duration;

use socket2::{Domain, Socket, Type};

use crate::Error;
use crate::network::Network;
use crate::process::{Helper, Supply};
use crate::protocol::{LinkPlan, Relay, Role, Subnet};
use crate::report::Report;
use crate::testbed::{Berth, Testbed};
use crate::trace::Trace;

const MAX_RELAYS: usize = 1000;
const PROBE_TIME: Duration = Duration::from_secs(2);

/// A [`Network`] between any number of clients and a [`Testbed`]. It carries IPv4.
///
/// Each client number has its own address, rates, queues and losses. Dropping the link closes it.
#[derive(Debug)]
pub struct Link {
    helper: Helper,
    tcp: Supply,
    udp: Supply,
    relays: Vec<Relay>,
    berth: Berth,
}

impl Testbed {
    /// Opens a link to the servers in this testbed.
    pub fn link(&self, network: &Network) -> Result<Link, Error> {
        self.link_to_host(network, &[])
    }

    /// Opens a link to `servers`, which run on this machine but outside the testbed. A relay ends
    /// each connection in the testbed and passes its bytes on, so the TCP at that end is the relay's.
    pub fn link_to_host(&self, network: &Network, servers: &[SocketAddr]) -> Result<Link, Error> {
        network.check()?;
        let berth = self.berth()?;
        let relays = relays(servers, berth.subnet)?;
        let role = Role::Link(LinkPlan {
            testbed: self.holder_pid(),
            serial: berth.serial,
            subnet: berth.subnet,
            network: network.clone(),
            relays: relays.clone(),
        });
        let (helper, [tcp, udp]) = Helper::start(self.program(), &role)?;
        Ok(Link {
            helper,
            tcp,
            udp,
            relays,
            berth,
        })
    }
}

impl Link {
    /// How many clients have a link of their own. Higher numbers wrap around.
    pub const MAX_CLIENTS: usize = Subnet::HOSTS;

    /// A non-blocking TCP socket of client number `client`, bound and ready to connect.
    pub fn tcp_socket(&self, client: usize) -> io::Result<Socket> {
        self.bind(self.tcp.take()?, client)
    }

    /// A non-blocking UDP socket of client number `client`, bound.
    pub fn udp_socket(&self, client: usize) -> io::Result<Socket> {
        self.bind(self.udp.take()?, client)
    }

    /// Where a client connects to reach `server`: its relay if it has one, or else `server` itself.
    pub fn address(&self, server: SocketAddr) -> SocketAddr {
        let relay = self.relays.iter().find(|relay| relay.server == server);
        relay.map_or(server, |relay| relay.inside)
    }

    /// A command that runs `program` as client 0. It is killed when the link closes.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.helper
            .beside(self.berth.testbed().program(), program.as_ref())
    }

    /// What has happened since the last call, or since the link was opened.
    pub fn take_report(&self) -> Result<Report, Error> {
        let (report, traces): (Report, Vec<Trace>) = self.helper.ask()?;
        Ok(Report { traces, ..report })
    }

    /// The process that carries the packets.
    pub fn pid(&self) -> u32 {
        self.helper.pid()
    }

    fn bind(&self, socket: Socket, client: usize) -> io::Result<Socket> {
        let address = SocketAddr::from((self.berth.subnet.client(client), 0));
        socket.bind(&address.into())?;
        Ok(socket)
    }
}

fn relays(servers: &[SocketAddr], subnet: Subnet) -> Result<Vec<Relay>, Error> {
    let mut servers = servers.to_vec();
    servers.sort();
    servers.dedup();
    if servers.len() > MAX_RELAYS {
        return Err(Error::new(format!(
            "an emulated network reaches at most {MAX_RELAYS} servers; split the list"
        )));
    }
    let relay = |(number, server): (usize, SocketAddr)| {
        Ok(Relay {
            inside: (subnet.relay(number), server.port()).into(),
            server,
            tcp: listens_on_tcp(server)?,
        })
    };
    servers.into_iter().enumerate().map(relay).collect()
}

/// Binding tells whose address it is, and mostly spares the server a connection that says nothing.
fn listens_on_tcp(server: SocketAddr) -> Result<bool, Error> {
    let bound = Socket::new(Domain::for_address(server), Type::STREAM, None).and_then(|socket| {
        socket.set_reuse_address(true)?;
        socket.bind(&server.into())
    });
    match bound.map_err(|error| error.kind()) {
        Err(ErrorKind::AddrInUse) => Ok(true),
        Err(ErrorKind::AddrNotAvailable) => Err(Error::new(format!(
            "{} is another machine, and an emulated network would hide the real one on the way \
             there; run on that machine, or leave out --network",
            server.ip()
        ))),
        _ => Ok(TcpStream::connect_timeout(&server, PROBE_TIME).is_ok()),
    }
}
