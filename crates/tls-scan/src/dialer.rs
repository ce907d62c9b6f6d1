//! Connections to one host, each within the rate limit and under a deadline.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use url::Host;

use crate::result::{Cause, ScanError};
use crate::{Scanner, Target};

const REMOTE_RATE: u32 = 20;
const LOOPBACK_RATE: u32 = 1000;
/// The most that a server may send on one connection.
const MAX_RECEIVED: usize = 256 * 1024;
/// One address of each family is enough to find the one that a server listens on.
const MAX_ADDRESSES: usize = 2;

/// When each address may next be called. Names that share an address share its limit.
#[derive(Default)]
pub(crate) struct Pacer(Mutex<HashMap<IpAddr, Instant>>);

impl Pacer {
    fn wait(&self, address: IpAddr, rate: Option<u32>) {
        let usual = if address.is_loopback() {
            LOOPBACK_RATE
        } else {
            REMOTE_RATE
        };
        let now = Instant::now();
        let mut turns = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        turns.retain(|_, turn| *turn > now);
        let next = turns.entry(address).or_insert(now);
        let turn = std::mem::replace(
            next,
            *next + Duration::from_secs(1) / rate.unwrap_or(usual).max(1),
        );
        drop(turns);
        thread::sleep(turn - now);
    }
}

pub(crate) struct Dialer<'a> {
    scanner: &'a Scanner,
    /// Only the one that answered, once one has.
    pub(crate) addresses: Vec<SocketAddr>,
    pub(crate) connections: usize,
    started: Instant,
}

impl<'a> Dialer<'a> {
    pub(crate) fn new(target: &Target, scanner: &'a Scanner) -> Result<Self, ScanError> {
        Ok(Self {
            scanner,
            addresses: resolve(target, scanner.options.timeout)?,
            connections: 0,
            started: Instant::now(),
        })
    }

    pub(crate) fn connect(&mut self) -> Result<Wire, ScanError> {
        let Scanner { options, pacer } = self.scanner;
        if self.started.elapsed() > options.host_timeout {
            return Err(Cause::Other.because("the scan ran out of time; see --host-timeout"));
        }
        loop {
            let address = self.addresses[0];
            pacer.wait(address.ip(), options.rate);
            self.connections += 1;
            let deadline = Instant::now() + options.timeout;
            match TcpStream::connect_timeout(&address, options.timeout) {
                Ok(socket) => {
                    self.addresses.truncate(1);
                    socket.set_nodelay(true)?;
                    return Ok(Wire {
                        socket,
                        deadline,
                        allowance: MAX_RECEIVED,
                    });
                }
                Err(error) if self.addresses.len() == 1 || Instant::now() >= deadline => {
                    return Err(error.into());
                }
                Err(_) => self.addresses.remove(0),
            };
        }
    }
}

/// A connection with one deadline for all of it, so that a trickle of bytes cannot keep it open.
pub(crate) struct Wire {
    socket: TcpStream,
    deadline: Instant,
    allowance: usize,
}

impl Wire {
    fn time_left(&self) -> io::Result<Option<Duration>> {
        match self.deadline.saturating_duration_since(Instant::now()) {
            Duration::ZERO => Err(io::ErrorKind::TimedOut.into()),
            left => Ok(Some(left)),
        }
    }
}

impl Read for Wire {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.socket.set_read_timeout(self.time_left()?)?;
        let count = self
            .socket
            .read(buffer)
            .map_err(|error| match error.kind() {
                io::ErrorKind::WouldBlock => io::ErrorKind::TimedOut.into(),
                _ => error,
            })?;
        self.allowance = (self.allowance.checked_sub(count)).ok_or_else(|| {
            io::Error::new(
                io::ErrorKind::InvalidData,
                "the server sent more than 256 KiB",
            )
        })?;
        Ok(count)
    }
}

impl Write for Wire {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.socket.set_write_timeout(self.time_left()?)?;
        self.socket.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The system's resolver has no deadline, so it runs on a thread that can be left behind.
fn resolve(target: &Target, timeout: Duration) -> Result<Vec<SocketAddr>, ScanError> {
    let name = match &target.host {
        Host::Domain(name) => (name.clone(), target.port),
        Host::Ipv4(address) => return Ok(vec![(*address, target.port).into()]),
        Host::Ipv6(address) => return Ok(vec![(*address, target.port).into()]),
    };
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(name.to_socket_addrs()))?;
    let mut addresses: Vec<_> = (receiver.recv_timeout(timeout))
        .map_err(|_| Cause::Timeout.because("the name was not resolved in time"))?
        .map_err(|error| Cause::InvalidHostname.because(error))?
        .collect();
    addresses.dedup_by_key(|address| address.is_ipv4());
    addresses.truncate(MAX_ADDRESSES);
    if addresses.is_empty() {
        return Err(Cause::InvalidHostname.because("the name has no address"));
    }
    Ok(addresses)
}
