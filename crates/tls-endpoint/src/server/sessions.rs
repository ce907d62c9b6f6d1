//! Where a server keeps sessions, and when they end.
//!
//! rustls issues a new ticket with each resumption and counts its age from then, so a client could
//! resume for ever. Each session therefore carries its end, which its successors inherit
//! (RFC 8446, 4.6.1; RFC 9325, 3.4).

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustls::server::{ProducesTickets, StoresServerSessions};
use tls_suites::{SessionCache, Ticketer};
use zeroize::Zeroizing;

use crate::{ClientRules, notes};

/// Where sessions are kept for resumption. Settings that share the stores share the sessions, so
/// keep them across a reload. The default has none, and resumes nothing.
#[derive(Clone, Debug)]
pub struct SessionStores {
    /// For session IDs, and for the single-use tickets of early data.
    pub cache: Option<Arc<SessionCache>>,
    /// For tickets.
    pub ticketer: Option<Arc<Ticketer>>,
    /// How long after its full handshake a session ends, however often it is resumed. It also ends
    /// when a certificate in the client's chain expires.
    pub lifetime: Duration,
}

impl Default for SessionStores {
    fn default() -> Self {
        Self {
            cache: None,
            ticketer: None,
            lifetime: Ticketer::DEFAULT_LIFETIME,
        }
    }
}

/// Who made a session. None can read another's.
#[derive(Clone, Copy)]
pub(super) enum Maker {
    Rustls,
    Classic,
    Quic,
}

/// The stores as the engines take them.
pub(super) struct View {
    pub(super) cache: Option<Arc<dyn StoresServerSessions>>,
    pub(super) ticketer: Option<Arc<dyn ProducesTickets>>,
}

impl SessionStores {
    /// A view that sees only sessions made under these rules for client certificates. Resumption
    /// skips those rules, so a session from a laxer site or `legacy` server, or from before a CA was
    /// withdrawn, must not be found. The engines bind a session to its server name themselves.
    pub(super) fn scoped(&self, maker: Maker, rules: ClientRules, legacy: bool) -> View {
        let mut scope = [maker as u8 | u8::from(legacy) << 7; 17];
        scope[1..].copy_from_slice(&rules.0);
        let seal = Seal {
            scope,
            lifetime: self.lifetime.as_secs(),
        };
        View {
            cache: (self.cache.clone()).map(|inner| Arc::new(Scoped { inner, seal }) as _),
            ticketer: (self.ticketer.clone()).map(|inner| Arc::new(Scoped { inner, seal }) as _),
        }
    }
}

/// Appends the end and the scope to each session that is stored, and checks them in each one found.
#[derive(Clone, Copy, Debug)]
struct Seal {
    scope: [u8; 17],
    lifetime: u64,
}

impl Seal {
    /// Of the session of the handshake that is running.
    fn end(&self) -> u64 {
        notes::with(|notes| {
            let by_age = (notes.resumed_end).unwrap_or_else(|| now().saturating_add(self.lifetime));
            by_age.min(notes.peer_expiry.map_or(u64::MAX, unix_time))
        })
    }

    fn mark(&self, session: &[u8]) -> Vec<u8> {
        [session, &self.end().to_be_bytes(), &self.scope].concat()
    }

    fn unmark(&self, marked: Vec<u8>) -> Option<Vec<u8>> {
        let mut marked = Zeroizing::new(marked);
        let (session, end) = marked.strip_suffix(&self.scope)?.split_last_chunk()?;
        let (len, end) = (session.len(), u64::from_be_bytes(*end));
        if now() >= end {
            return None;
        }
        // The engines stop at the first session that they can resume, so the last found is it.
        notes::with(|notes| notes.resumed_end = Some(end));
        marked.truncate(len);
        Some(std::mem::take(&mut marked))
    }
}

#[derive(Debug)]
struct Scoped<T> {
    inner: Arc<T>,
    seal: Seal,
}

impl StoresServerSessions for Scoped<SessionCache> {
    fn put(&self, key: Vec<u8>, value: Vec<u8>) -> bool {
        self.inner.put(key, self.seal.mark(&Zeroizing::new(value)))
    }

    fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        self.seal.unmark(self.inner.get(key)?)
    }

    fn take(&self, key: &[u8]) -> Option<Vec<u8>> {
        self.seal.unmark(self.inner.take(key)?)
    }

    fn can_cache(&self) -> bool {
        self.inner.can_cache()
    }
}

impl ProducesTickets for Scoped<Ticketer> {
    fn enabled(&self) -> bool {
        true
    }

    fn lifetime(&self) -> u32 {
        let left = self.seal.end().saturating_sub(now());
        // In TLS 1.2, zero would mean no limit.
        left.clamp(1, self.inner.lifetime().into()) as u32
    }

    fn encrypt(&self, session: &[u8]) -> Option<Vec<u8>> {
        self.inner.encrypt(&Zeroizing::new(self.seal.mark(session)))
    }

    fn decrypt(&self, ticket: &[u8]) -> Option<Vec<u8>> {
        self.seal.unmark(self.inner.decrypt(ticket)?)
    }
}

fn unix_time(time: SystemTime) -> u64 {
    (time.duration_since(SystemTime::UNIX_EPOCH)).map_or(0, |since| since.as_secs())
}

fn now() -> u64 {
    let now = SystemTime::now();
    #[cfg(test)]
    let now = now + tests::LATER.get();
    unix_time(now)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use pki::{Authority, Profile};
    use tls_suites::catalogue::{Engine, KeyType, Version};

    use super::*;
    use crate::{Client, ClientAuth, ClientSettings, Server, ServerSettings, Sessions, Trust};

    thread_local! {
        /// How far this module's clock is ahead. The stores' own clocks see every ticket as fresh.
        pub(super) static LATER: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    }

    const HOUR: Duration = Duration::from_secs(3600);

    /// Whether a client that comes back at each of `hours` resumes, in every way of resuming.
    fn assert_resumes(lifetime: Duration, days: u32, hours: &[(u32, bool)]) {
        let ca = Authority::new("Test CA", KeyType::P256).unwrap();
        let own = ca.issue(&Profile::client("a client").days(days), KeyType::P256);
        let own = Arc::new(own.unwrap());
        let identity = ca
            .issue(&Profile::server(["localhost"]), KeyType::P256)
            .unwrap();
        for (engine, version) in [
            (Engine::Rustls, Version::Tls13),
            (Engine::Rustls, Version::Tls12),
            (Engine::Classic, Version::Tls12),
        ] {
            for by_ticket in [false, true] {
                let mut settings = ServerSettings::with_identity(identity.clone());
                settings.choice.engine = Some(engine);
                let roots = vec![ca.certificate().clone()];
                settings.sites[0].client_auth = Some(ClientAuth {
                    roots,
                    required: true,
                });
                settings.sessions = SessionStores {
                    cache: (!by_ticket).then(Arc::default),
                    ticketer: by_ticket
                        .then(|| Ticketer::new(Ticketer::MAX_LIFETIME).unwrap().into()),
                    lifetime,
                };
                let server = Server::new(&settings).unwrap();
                let settings = ClientSettings {
                    versions: vec![version],
                    trust: Trust::Any,
                    identity: Some(own.clone()),
                    ..ClientSettings::default()
                };
                let client = Client::new(&settings, &[], false).unwrap();
                let mut sessions = Sessions::default();
                for &(hour, resumes) in hours {
                    LATER.set(HOUR * hour);
                    let name = "localhost".try_into().unwrap();
                    let mut near = client.connect(name, &mut sessions, true).unwrap();
                    let agreed = crate::handshake_in_memory(&mut near, &mut server.accept());
                    let case = format!("{engine} {version}, ticket {by_ticket}, hour {hour}");
                    assert_eq!(agreed.unwrap().resumed, resumes, "{case}");
                }
            }
        }
    }

    #[test]
    fn resuming_does_not_prolong_a_session() {
        let hours = [
            (0, false),
            (2, true),
            (4, true),
            (5, true),
            (7, false),
            (12, true),
        ];
        assert_resumes(6 * HOUR, 100, &hours);
    }

    #[test]
    fn a_session_ends_with_the_clients_certificate() {
        let hours = [(0, false), (12, true), (22, true), (25, false)];
        assert_resumes(100 * HOUR, 1, &hours);
    }
}
