//! Letting connections in.

use std::fmt::Display;
use std::io;
use std::io::ErrorKind::{ConnectionAborted, ConnectionReset, Interrupted, WouldBlock};
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream};
use std::rc::Rc;
use std::time::{Duration, Instant};

use http::HeaderValue;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::task::spawn_local;
use tokio::time::sleep;

use super::connection::Connection;
use super::{Worker, tcp};
use crate::listen::{self, Role};

/// How long accepting waits for descriptors to come free.
const ACCEPT_PAUSE: Duration = Duration::from_millis(25);
const WARNING_INTERVAL: Duration = Duration::from_secs(60);

const MAX_MONITORING_CONNECTIONS: u64 = 16;

pub(super) struct Port {
    pub(super) socket: AsyncFd<TcpListener>,
    role: Role,
    alt_svc: Option<HeaderValue>,
}

impl Port {
    pub(super) fn new(socket: TcpListener, role: Role, has_http3: bool) -> io::Result<Rc<Self>> {
        let port = socket.local_addr()?.port();
        let alt_svc =
            (has_http3 && role == Role::Https).then(|| format!("h3=\":{port}\"; ma=86400"));
        Ok(Rc::new(Self {
            socket: tls_endpoint::register(socket, Interest::READABLE)?,
            role,
            alt_svc: alt_svc.and_then(|text| text.try_into().ok()),
        }))
    }
}

/// A time during which connections have had to wait for descriptors.
struct Jam {
    since: Instant,
    admitted_before: u64,
}

impl Worker {
    pub(super) async fn accept(self: Rc<Self>, port: Rc<Port>) {
        let mut jam = None;
        while let Ok(mut readiness) = port.socket.readable().await {
            let is_full = self.index.is_some() && self.crowd.open() >= self.descriptor_room();
            if is_full && !self.is_stuck(&mut jam) {
                self.pause(&"the limit on open files is near").await;
                continue;
            }
            match listen::accept(port.socket.get_ref()) {
                Ok((stream, peer)) => {
                    self.admit(stream, peer, &port, is_full);
                    if !listen::has_waiting(port.socket.get_ref()) {
                        readiness.clear_ready();
                        jam.take_if(|_| !is_full);
                    }
                }
                Err(error) => match error.kind() {
                    WouldBlock => readiness.clear_ready(),
                    ConnectionAborted | ConnectionReset | Interrupted => {}
                    _ => self.pause(&error).await,
                },
            }
        }
    }

    /// Closing the socket would reset the clients that the kernel has already let in.
    pub(super) fn admit_waiting(self: &Rc<Self>, port: &Port) {
        let waiting = std::iter::from_fn(|| listen::accept(port.socket.get_ref()).ok());
        for (stream, peer) in waiting.take(self.connection_limit() as usize) {
            self.admit(stream, peer, port, false);
        }
    }

    pub(super) fn connection_limit(&self) -> u64 {
        match self.index {
            Some(_) => self.view().setup.limits.max_connections.into(),
            None => MAX_MONITORING_CONNECTIONS,
        }
    }

    /// An eighth of the descriptors stays free for files.
    fn descriptor_room(&self) -> u64 {
        (self.shared.descriptors - self.shared.descriptors / 8).max(1)
    }

    /// Waiting in the kernel's queue is fair only while connections come and go. Once they do not,
    /// accepting is the only way to see who is waiting.
    fn is_stuck(&self, jam: &mut Option<Jam>) -> bool {
        let moved = |jam: &mut Jam| {
            self.admitted.get() - jam.admitted_before
                >= self.descriptor_room() / self.shared.workers as u64
        };
        jam.take_if(moved);
        let jam = jam.get_or_insert_with(|| Jam {
            since: Instant::now(),
            admitted_before: self.admitted.get(),
        });
        jam.since.elapsed() >= self.view().setup.limits.header_timeout / 4
    }

    /// New clients wait in the kernel's queue meanwhile.
    async fn pause(&self, cause: &dyn Display) {
        self.count(|counters| counters.accept_pauses.add(1));
        if (self.last_warning.get()).is_none_or(|last| last.elapsed() >= WARNING_INTERVAL) {
            self.last_warning.set(Some(Instant::now()));
            tool_support::warn(format!(
                "new connections have to wait: {cause}; raise `ulimit -n` or LimitNOFILE"
            ));
        }
        sleep(ACCEPT_PAUSE).await;
    }

    fn admit(self: &Rc<Self>, stream: TcpStream, peer: SocketAddr, port: &Port, is_full: bool) {
        let limit = match is_full {
            true => self.connection_limit().min(self.descriptor_room()),
            false => self.connection_limit(),
        };
        if let Some(place) = self.take_place(peer.ip(), port.role, port.alt_svc.clone(), limit) {
            spawn_local(async move {
                let _ = tcp::serve(place.connection.clone(), stream).await;
                drop(place);
            });
        }
    }

    pub(super) fn take_place(
        self: &Rc<Self>,
        client: IpAddr,
        role: Role,
        alt_svc: Option<HeaderValue>,
        limit: u64,
    ) -> Option<Place> {
        let client = client.to_canonical();
        let party = self.crowd.party(client);
        if !self.crowd.enter(party, limit) {
            self.count(|counters| counters.refused.add(1));
            return None;
        }
        self.count(|counters| counters.accepted.add(1));
        let own_number = self.admitted.replace(self.admitted.get() + 1);
        let serial = own_number * self.shared.workers as u64 + self.index.unwrap_or(0) as u64 + 1;
        let connection = Connection::new(self.clone(), role, alt_svc, client, party, serial);
        let key = self.connections.borrow_mut().insert(connection.clone());
        Some(Place { connection, key })
    }
}

/// A connection's place in the sweep and under the limits, given back however its task ends.
pub(super) struct Place {
    pub(super) connection: Rc<Connection>,
    key: usize,
}

impl Drop for Place {
    fn drop(&mut self) {
        let (connection, worker) = (&self.connection, &self.connection.worker);
        worker.connections.borrow_mut().remove(self.key);
        worker.ledger.close(&connection.account);
        worker.crowd.leave(connection.party);
        if worker.crowd.is_in_debt() && !connection.account.is_shed() {
            worker.crowd.repay();
        }
    }
}
