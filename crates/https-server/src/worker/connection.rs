//! What a connection's task, its requests and the worker's sweep share, whatever carries it.

use std::cell::Cell;
use std::net::IpAddr;
use std::rc::Rc;
use std::task::Poll;
use std::time::Instant;

use http::HeaderValue;
use tls_endpoint::Negotiated;

use super::Worker;
use super::pressure::Account;
use super::turns::Turn;
use super::watch::Watch;
use crate::body::CHUNK;
use crate::crowd::Party;
use crate::listen::Role;

/// The window when memory is short: one TLS record.
const TIGHT_WINDOW: usize = CHUNK / 4;

/// Less room than this is not worth a write.
const LEAST_CHUNK: u64 = 8 * 1024;

pub(super) struct Connection {
    pub(super) worker: Rc<Worker>,
    pub(super) role: Role,
    /// Where its responses say that HTTP/3 is.
    pub(super) alt_svc: Option<HeaderValue>,
    pub(super) client: IpAddr,
    pub(super) party: Party,
    pub(super) serial: u64,
    pub(super) watch: Watch,
    pub(super) turn: Cell<Turn>,
    pub(super) account: Account,
    pub(super) backlog: Backlog,
    pub(super) tls: Cell<Option<Negotiated>>,
    /// The client has not finished the handshake, so its requests may be a replay.
    pub(super) is_early: Cell<bool>,
    pub(super) requests: Cell<u64>,
}

impl Connection {
    pub(super) fn new(
        worker: Rc<Worker>,
        role: Role,
        alt_svc: Option<HeaderValue>,
        client: IpAddr,
        party: Party,
        serial: u64,
    ) -> Rc<Self> {
        Rc::new(Self {
            worker,
            role,
            alt_svc,
            client,
            party,
            serial,
            watch: Watch::default(),
            turn: Cell::default(),
            account: Account::default(),
            backlog: Backlog::default(),
            tls: Cell::new(None),
            is_early: Cell::new(false),
            requests: Cell::new(0),
        })
    }

    /// Takes the outcome of a handshake that began at `started`.
    pub(super) fn shook_hands(&self, outcome: Option<Negotiated>, started: Instant) {
        self.tls.set(outcome);
        self.worker.count(|counters| match &outcome {
            Some(tls) => counters.count_handshake(tls, started.elapsed()),
            None => counters.failed_handshakes.add(1),
        });
    }

    /// How much of a body may be on its way to the socket.
    pub(super) fn window(&self) -> usize {
        match self.worker.ledger.is_tight() {
            true => TIGHT_WINDOW,
            false => CHUNK,
        }
    }

    /// How many of a body's `len` bytes to read now, leaving `overhead` for what goes with them.
    /// After `Pending`, [`Self::flushed`] says when to ask again.
    pub(super) fn poll_room(&self, len: u64, overhead: usize) -> Poll<usize> {
        let (room, wanted) = (self.room(), len.min(LEAST_CHUNK) as usize + overhead);
        if room < wanted {
            self.backlog.wanted.set(wanted);
            return Poll::Pending;
        }
        Poll::Ready(len.min((room - overhead) as u64) as usize)
    }

    /// The transport has sent all that it took. Says whether a waiting body now has room.
    pub(super) fn flushed(&self) -> bool {
        self.backlog.taken.set(0);
        self.account.settle();
        let has_room = (1..=self.room()).contains(&self.backlog.wanted.get());
        if has_room {
            self.backlog.wanted.set(0);
        }
        has_room
    }

    fn room(&self) -> usize {
        self.window().saturating_sub(self.backlog.len())
    }
}

/// Body bytes that have been read and have not reached the socket. Keeping them within a window
/// bounds a stalled connection's memory, and makes a busy one yield after each window.
#[derive(Default)]
pub(super) struct Backlog {
    /// With HTTP's encoder.
    pub(super) queued: Cell<usize>,
    /// With the transport.
    pub(super) taken: Cell<usize>,
    wanted: Cell<usize>,
    /// How much of `taken` QUIC may keep, once it has been changed.
    pub(super) send_window: Cell<u64>,
}

impl Backlog {
    pub(super) fn len(&self) -> usize {
        self.queued.get() + self.taken.get()
    }
}
