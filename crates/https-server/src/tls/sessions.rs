//! Where sessions are kept for resumption. The stores outlive every reload.

use std::path::Path;
use std::sync::Arc;

use pki::Certificate;
use ring::digest::{Context, SHA256};
use rustls::server::{ProducesTickets, StoresServerSessions};
use tls_suites::catalogue::Engine;
use tls_suites::{SessionCache, Ticketer};
use tool_support::Failure;
use zeroize::Zeroizing;

use crate::settings::{ClientAuth, Flags, Resumption};

#[derive(Clone, Debug)]
pub(super) struct Stores {
    pub(super) cache: Option<Arc<dyn StoresServerSessions>>,
    pub(super) ticketer: Option<Arc<dyn ProducesTickets>>,
}

impl Stores {
    pub(super) fn new(flags: &Flags) -> Result<Self, Failure> {
        let mode = flags.tls.resumption;
        let mut stores = Self {
            cache: None,
            ticketer: None,
        };
        if matches!(mode, Resumption::Both | Resumption::Id) {
            let capacity = flags.limits.max_sessions as usize;
            stores.cache = Some(Arc::new(SessionCache::new(
                capacity,
                Ticketer::DEFAULT_LIFETIME,
            )));
        }
        if matches!(mode, Resumption::Both | Resumption::Ticket) {
            stores.ticketer = Some(ticketer(flags.tls.ticket_keys.as_deref())?);
        }
        Ok(stores)
    }

    /// A view of the stores that sees only sessions made by this engine under these rules for
    /// client certificates. Resumption skips those rules, so a session from a laxer server with
    /// the same ticket keys, or from before a CA was withdrawn, must not be found.
    pub(super) fn scoped(&self, engine: Engine, cas: &[Certificate], auth: ClientAuth) -> Self {
        let mut hash = Context::new(&SHA256);
        hash.update(engine.name().as_bytes());
        hash.update(&[u8::from(auth == ClientAuth::Required)]);
        cas.iter().for_each(|ca| hash.update(ca.der()));
        let mut scope = Scope::default();
        scope.copy_from_slice(&hash.finish().as_ref()[..size_of::<Scope>()]);
        Self {
            cache: (self.cache.clone()).map(|inner| Arc::new(Scoped { inner, scope }) as _),
            ticketer: (self.ticketer.clone()).map(|inner| Arc::new(Scoped { inner, scope }) as _),
        }
    }
}

pub(super) fn ticketer(key_file: Option<&Path>) -> Result<Arc<dyn ProducesTickets>, Failure> {
    let ticketer = match key_file {
        Some(path) => Ticketer::from_file(path, Ticketer::DEFAULT_LIFETIME),
        None => Ticketer::new(Ticketer::DEFAULT_LIFETIME),
    };
    Ok(Arc::new(ticketer.map_err(Failure::usage)?))
}

type Scope = [u8; 16];

/// Appends the scope to each session that it stores, and demands it of each that it finds.
#[derive(Debug)]
struct Scoped<T> {
    inner: T,
    scope: Scope,
}

impl<T> Scoped<T> {
    fn mark(&self, session: &[u8]) -> Vec<u8> {
        [session, &self.scope].concat()
    }

    fn unmark(&self, marked: Vec<u8>) -> Option<Vec<u8>> {
        let mut marked = Zeroizing::new(marked);
        let len = marked.strip_suffix(&self.scope)?.len();
        marked.truncate(len);
        Some(std::mem::take(&mut marked))
    }
}

impl StoresServerSessions for Scoped<Arc<dyn StoresServerSessions>> {
    fn put(&self, key: Vec<u8>, value: Vec<u8>) -> bool {
        self.inner.put(key, self.mark(&Zeroizing::new(value)))
    }

    fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        self.unmark(self.inner.get(key)?)
    }

    fn take(&self, key: &[u8]) -> Option<Vec<u8>> {
        self.unmark(self.inner.take(key)?)
    }

    fn can_cache(&self) -> bool {
        self.inner.can_cache()
    }
}

impl ProducesTickets for Scoped<Arc<dyn ProducesTickets>> {
    fn enabled(&self) -> bool {
        self.inner.enabled()
    }

    fn lifetime(&self) -> u32 {
        self.inner.lifetime()
    }

    fn encrypt(&self, session: &[u8]) -> Option<Vec<u8>> {
        self.inner.encrypt(&Zeroizing::new(self.mark(session)))
    }

    fn decrypt(&self, ticket: &[u8]) -> Option<Vec<u8>> {
        self.unmark(self.inner.decrypt(ticket)?)
    }
}
