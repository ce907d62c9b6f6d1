//! What one client remembers of one server, in order to resume.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustls::client::{
    ClientSessionStore, Resumption, Tls12ClientSessionValue, Tls12Resumption,
    Tls13ClientSessionValue,
};
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, NamedGroup};
use tokio::sync::Notify;

use crate::Negotiated;

/// A TLS 1.3 ticket is used once, so spares help with a server that issues few.
const MAX_TICKETS: usize = 8;

/// What one visitor remembers of one server. Use it with one [`Client`](crate::Client) and one name.
#[derive(Debug, Default)]
pub struct Sessions {
    pub(crate) store: Arc<Store>,
    config: Option<Arc<ClientConfig>>,
}

impl Sessions {
    /// Whether there is a session to offer. In TLS 1.3 it arrives after the handshake.
    pub fn can_resume(&self) -> bool {
        let stored = self.store.lock();
        stored.classic.is_some() || stored.tls12.is_some() || !stored.tls13.is_empty()
    }

    /// Waits until [`Self::can_resume`], while another task runs the connection.
    pub async fn await_ticket(&self) {
        while !self.can_resume() {
            self.store.ticket_came.notified().await;
        }
    }

    /// A full handshake is a new visitor's, who does not know the server's group either.
    pub(crate) fn prepare(&self, resume: bool) {
        if !(resume && self.can_resume()) {
            *self.store.lock() = Stored::default();
        }
    }

    /// A copy of `shared` with this store. It keeps the verifier and the certificate resolver, as
    /// rustls demands for resuming.
    pub(crate) fn config(
        &mut self,
        shared: &ClientConfig,
        tls12: Tls12Resumption,
    ) -> Arc<ClientConfig> {
        let copy = || {
            let mut config = shared.clone();
            config.resumption = Resumption::store(self.store.clone()).tls12_resumption(tls12);
            Arc::new(config)
        };
        self.config.get_or_insert_with(copy).clone()
    }
}

/// The sessions of one server, so names need no looking at.
#[derive(Default)]
pub(crate) struct Store {
    stored: Mutex<Stored>,
    ticket_came: Notify,
}

#[derive(Default)]
pub(crate) struct Stored {
    pub(crate) classic: Option<tls_classic::Session>,
    tls12: Option<Tls12ClientSessionValue>,
    tls13: VecDeque<Tls13ClientSessionValue>,
    group_hint: Option<NamedGroup>,
    last: Option<Negotiated>,
}

impl Store {
    pub(crate) fn lock(&self) -> MutexGuard<'_, Stored> {
        self.stored.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives a resumed handshake what it lacks from the one that made its session.
    pub(crate) fn complete(&self, agreed: &mut Negotiated) {
        let mut stored = self.lock();
        if let Some(last) = stored.last.filter(|_| agreed.resumed) {
            agreed.group = agreed.group.or(last.group);
            (agreed.key_type, agreed.signature_scheme) = (last.key_type, last.signature_scheme);
        }
        stored.last = Some(*agreed);
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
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
        self.ticket_came.notify_one();
    }

    fn take_tls13_ticket(&self, _: &ServerName<'static>) -> Option<Tls13ClientSessionValue> {
        self.lock().tls13.pop_front()
    }
}
