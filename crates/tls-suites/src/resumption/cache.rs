//! The server's store of sessions.

use std::fmt;
use std::hash::{BuildHasher as _, RandomState};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use hashlink::LinkedHashMap;
use rustls::server::StoresServerSessions;
use zeroize::Zeroizing;

/// A bounded store of sessions for [`rustls::ServerConfig::session_storage`].
///
/// It is split into shards, so that threads seldom wait for each other, and each operation takes
/// constant time. A full shard drops its oldest session. An expired session is never returned, and
/// is wiped when its shard is next used.
///
/// ```
/// use std::{sync::Arc, time::Duration};
///
/// fn resume_by_id(config: &mut rustls::ServerConfig) {
///     let cache = tls_suites::SessionCache::new(100_000, Duration::from_secs(600));
///     config.session_storage = Arc::new(cache);
/// }
/// ```
pub struct SessionCache {
    shards: Box<[Shard]>,
    shard_hasher: RandomState,
    lifetime: Duration,
}

impl SessionCache {
    /// The capacity of the default cache.
    pub const DEFAULT_CAPACITY: usize = 65_536;
    /// The lifetime of the default cache's sessions.
    pub const DEFAULT_LIFETIME: Duration = Duration::from_secs(2 * 3600);
    /// A larger session, with its key, is not stored. Only client certificates come near it.
    pub const MAX_SESSION_LEN: usize = 16 * 1024;

    /// A cache of at most `capacity` sessions, each good for `lifetime` after it was stored.
    pub fn new(capacity: usize, lifetime: Duration) -> Self {
        let count = (capacity / MIN_SHARD_CAPACITY).clamp(1, MAX_SHARDS);
        let shard = |index| Shard {
            capacity: capacity / count + usize::from(index < capacity % count),
            sessions: Mutex::default(),
        };
        Self {
            shards: (0..count).map(shard).collect(),
            shard_hasher: RandomState::new(),
            lifetime,
        }
    }

    /// The number of sessions that have not expired.
    pub fn len(&self) -> usize {
        let live = |shard: &Shard| shard.lock(self.lifetime).len();
        self.shards.iter().map(live).sum()
    }

    /// Whether no session can be resumed.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn shard(&self, key: &[u8]) -> &Shard {
        &self.shards[self.shard_hasher.hash_one(key) as usize % self.shards.len()]
    }
}

impl Default for SessionCache {
    fn default() -> Self {
        Self::new(Self::DEFAULT_CAPACITY, Self::DEFAULT_LIFETIME)
    }
}

impl StoresServerSessions for SessionCache {
    fn put(&self, key: Vec<u8>, value: Vec<u8>) -> bool {
        let value = Zeroizing::new(value);
        if !self.can_cache() || key.len() + value.len() > Self::MAX_SESSION_LEN {
            return false;
        }
        let shard = self.shard(&key);
        let mut sessions = shard.lock(self.lifetime);
        let stored = Instant::now();
        sessions.insert(key, Session { stored, value });
        if sessions.len() > shard.capacity {
            sessions.pop_front();
        }
        true
    }

    fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        let sessions = self.shard(key).lock(self.lifetime);
        Some(sessions.get(key)?.value.to_vec())
    }

    fn take(&self, key: &[u8]) -> Option<Vec<u8>> {
        let mut session = self.shard(key).lock(self.lifetime).remove(key)?;
        Some(std::mem::take(&mut session.value))
    }

    fn can_cache(&self) -> bool {
        self.shards[0].capacity > 0 && !self.lifetime.is_zero()
    }
}

impl fmt::Debug for SessionCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let capacity: usize = self.shards.iter().map(|shard| shard.capacity).sum();
        f.debug_struct("SessionCache")
            .field("capacity", &capacity)
            .field("lifetime", &self.lifetime)
            .finish_non_exhaustive()
    }
}

const MAX_SHARDS: usize = 64;
/// Smaller shards would fill unevenly, and drop sessions while the cache has much room.
const MIN_SHARD_CAPACITY: usize = 1024;

/// Aligned so that two locks never share a cache line.
#[repr(align(128))]
struct Shard {
    capacity: usize,
    sessions: Mutex<Sessions>,
}

/// Oldest first.
type Sessions = LinkedHashMap<Vec<u8>, Session>;

struct Session {
    stored: Instant,
    value: Zeroizing<Vec<u8>>,
}

impl Shard {
    /// The sessions, without those that are `lifetime` old.
    fn lock(&self, lifetime: Duration) -> MutexGuard<'_, Sessions> {
        let mut sessions = self.sessions.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        while (sessions.front()).is_some_and(|(_, oldest)| now - oldest.stored >= lifetime) {
            sessions.pop_front();
        }
        sessions
    }
}
