//! Where the servers run.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{env, io};

use socket2::Socket;

use crate::Error;
use crate::process::{CAN_RUN_ITSELF, Helper, Supply};
use crate::protocol::{Role, Subnet};

const CONNECT_TIME: Duration = Duration::from_secs(10);
const BACKLOG: i32 = 4096;

/// A network namespace for servers, with a 127.0.0.1 of its own and no way to the outside.
///
/// Clones share it. Every process in it is killed once the last clone and the last
/// [`Link`](crate::Link) are dropped, or when this process ends in any way.
#[derive(Clone, Debug)]
pub struct Testbed(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    program: PathBuf,
    holder: Helper,
    tcp: Supply,
    udp: Supply,
    links_made: AtomicU32,
    /// The longest unused comes first, so that an old connection's strays meet no new client.
    free_subnets: Mutex<VecDeque<Subnet>>,
}

/// One link's place in a testbed.
#[derive(Debug)]
pub(crate) struct Berth {
    testbed: Testbed,
    pub(crate) serial: u32,
    pub(crate) subnet: Subnet,
}

impl Testbed {
    /// Makes one. The program must have called [`run_if_requested`](crate::run_if_requested).
    pub fn create() -> Result<Self, Error> {
        if !CAN_RUN_ITSELF.load(Ordering::Relaxed) {
            return Err(Error::new(
                "cannot emulate a network; call `net_emulator::run_if_requested()` first in `main`",
            ));
        }
        let program = env::current_exe()
            .map_err(|error| Error::new(format!("cannot find this program's file: {error}")))?;
        Self::create_with(program)
    }

    /// Like [`create`](Self::create), with another program that calls `run_if_requested`.
    pub fn create_with(program: impl AsRef<Path>) -> Result<Self, Error> {
        if !cfg!(target_os = "linux") {
            return Err(Error::new(
                "emulating a network needs Linux; run in a Linux virtual machine, or leave out --network",
            ));
        }
        let program = program.as_ref().to_owned();
        let (holder, [tcp, udp]) = Helper::start(&program, &Role::Testbed)?;
        Ok(Self(Arc::new(Shared {
            program,
            holder,
            tcp,
            udp,
            links_made: AtomicU32::new(0),
            free_subnets: Mutex::new((1..=250).map(Subnet).collect()),
        })))
    }

    /// A command that runs `program` in the testbed, with the same user and files. The child's
    /// process id is the program's own. Clients can reach it on any address in 127.0.0.0/8.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.0.holder.beside(self.program(), program.as_ref())
    }

    /// Connects to a server in the testbed with no link in between, to see if it is ready.
    pub fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let socket = self.0.tcp.take()?;
        socket.connect_timeout(&address.into(), CONNECT_TIME)?;
        Ok(socket.into())
    }

    /// A listener on a free port of the testbed's 127.0.0.1, for a server within this process.
    pub fn tcp_listener(&self) -> io::Result<TcpListener> {
        let socket = on_free_port(&self.0.tcp)?;
        socket.listen(BACKLOG)?;
        Ok(socket.into())
    }

    /// The same for UDP.
    pub fn udp_socket(&self) -> io::Result<UdpSocket> {
        on_free_port(&self.0.udp).map(UdpSocket::from)
    }

    pub(crate) fn program(&self) -> &Path {
        &self.0.program
    }

    pub(crate) fn holder_pid(&self) -> u32 {
        self.0.holder.pid()
    }

    pub(crate) fn berth(&self) -> Result<Berth, Error> {
        let subnet = self.free_subnets().pop_front();
        let subnet = subnet.ok_or_else(|| Error::new("250 links are open; close some first"))?;
        Ok(Berth {
            testbed: self.clone(),
            serial: self.0.links_made.fetch_add(1, Ordering::Relaxed),
            subnet,
        })
    }

    fn free_subnets(&self) -> MutexGuard<'_, VecDeque<Subnet>> {
        let subnets = self.0.free_subnets.lock();
        subnets.unwrap_or_else(PoisonError::into_inner)
    }
}

impl Berth {
    pub(crate) fn testbed(&self) -> &Testbed {
        &self.testbed
    }
}

impl Drop for Berth {
    fn drop(&mut self) {
        self.testbed.free_subnets().push_back(self.subnet);
    }
}

fn on_free_port(supply: &Supply) -> io::Result<Socket> {
    let socket = supply.take()?;
    socket.set_nonblocking(false)?;
    socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into())?;
    Ok(socket)
}
