//! What one virtual client remembers of one server, in order to resume.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustls::client::{
    ClientSessionStore, Resumption, Tls12ClientSessionValue, Tls12Resumption,
    Tls13ClientSessionValue,
};
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, NamedGroup};
use tls_endpoint::Negotiated;
use tls_suites::catalogue::Group;

use super::Fault;
use super::read_ahead::ReadAhead;
use super::tls::{Config, Peer};
use crate::Cause;

/// A TLS 1.3 ticket is used once, so spares help with a server that issues few.
const MAX_TICKETS: usize = 8;

#[derive(Default)]
pub(crate) struct Sessions {
    rustls: Option<(Arc<ClientConfig>, Arc<Store>)>,
    classic: Option<tls_classic::Session>,
    /// The group of the last key exchange.
    group: Option<Group>,
}

/// A connection that is about to send its hello.
#[expect(
    clippy::large_enum_variant,
    reason = "it is unpacked at once, and never stored"
)]
pub(super) enum Handshake {
    Rustls(ReadAhead),
    Classic(tls_classic::Connection),
}

impl Sessions {
    /// Starts a handshake that offers the last session, or forgets it and starts a full one.
    pub(super) fn start(&mut self, peer: &Peer, resume: bool) -> Result<Handshake, Fault> {
        let name = peer.name.clone();
        match &peer.config {
            Config::Rustls(shared, tls12) => {
                let (config, store) = self
                    .rustls
                    .get_or_insert_with(|| with_own_store(shared, *tls12));
                if !resume {
                    store.forget_sessions();
                }
                let connection = rustls::ClientConnection::new(Arc::clone(config), name);
                connection
                    .map(|tls| Handshake::Rustls(ReadAhead::new(tls)))
                    .map_err(|error| Fault::new(Cause::Tls, error))
            }
            Config::Classic(config) => {
                let session = self.classic.take().filter(|_| resume);
                let connection = tls_classic::Connection::client(Arc::clone(config), name, session);
                connection
                    .map(Handshake::Classic)
                    .map_err(|error| Fault::new(Cause::Tls, error))
            }
        }
    }

    pub(super) fn keep_classic(&mut self, session: Option<tls_classic::Session>) {
        self.classic = session;
    }

    /// Gives a resumed handshake that had no key exchange the group that made its session.
    pub(super) fn with_group(&mut self, mut agreed: Negotiated) -> Negotiated {
        if agreed.resumed {
            agreed.group = agreed.group.or(self.group);
        }
        self.group = agreed.group;
        agreed
    }
}

/// The copy shares the verifier and the certificate resolver, as rustls demands for resuming.
fn with_own_store(
    shared: &ClientConfig,
    tls12: Tls12Resumption,
) -> (Arc<ClientConfig>, Arc<Store>) {
    let store = Arc::new(Store::default());
    let mut config = shared.clone();
    config.resumption = Resumption::store(store.clone()).tls12_resumption(tls12);
    (Arc::new(config), store)
}

/// The sessions of one server, so names need no looking at.
#[derive(Default)]
struct Store(Mutex<Stored>);

#[derive(Default)]
struct Stored {
    group_hint: Option<NamedGroup>,
    tls12: Option<Tls12ClientSessionValue>,
    tls13: VecDeque<Tls13ClientSessionValue>,
}

impl Store {
    fn lock(&self) -> MutexGuard<'_, Stored> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn forget_sessions(&self) {
        let mut stored = self.lock();
        stored.tls12 = None;
        stored.tls13.clear();
    }
}

impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Store").finish_non_exhaustive()
    }
}

impl ClientSessionStore for Store {
    fn set_kx_hint(&self, _: ServerName<'static>, group: NamedGroup) {
        self.lock().group_hint = Some(group);
    }

    fn kx_hint(&self, _: &ServerName<'_>) -> Option<NamedGroup> {
        self.lock().group_hint
    }

    fn set_tls12_session(&self, _: ServerName<'static>, session: Tls12ClientSessionValue) {
        self.lock().tls12 = Some(session);
    }

    fn tls12_session(&self, _: &ServerName<'_>) -> Option<Tls12ClientSessionValue> {
        self.lock().tls12.clone()
    }

    fn remove_tls12_session(&self, _: &ServerName<'static>) {
        self.lock().tls12 = None;
    }

    fn insert_tls13_ticket(&self, _: ServerName<'static>, ticket: Tls13ClientSessionValue) {
        let tickets = &mut self.lock().tls13;
        tickets.truncate(MAX_TICKETS - 1);
        tickets.push_front(ticket);
    }

    fn take_tls13_ticket(&self, _: &ServerName<'static>) -> Option<Tls13ClientSessionValue> {
        self.lock().tls13.pop_front()
    }
}
