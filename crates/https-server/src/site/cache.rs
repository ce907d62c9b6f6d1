//! One worker's recent lookups, for all sites. A hit takes no lock and no system call.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::StatusCode;
use tokio::sync::{OnceCell, Semaphore};

use super::generations::Generations;
use super::lookup::{Disk, Resource};

/// An entry this old is checked in the background while it is still served.
const CHECK_AFTER: Duration = Duration::from_millis(500);

/// An entry this old is not served, which keeps the promise of a change within a second.
const EXPIRE_AFTER: Duration = Duration::from_millis(900);

/// How long a lookup waits for descriptors or memory before it gives up.
const RETRIES: u32 = 20;
const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// Further lookups wait with their requests, and so end when those are cancelled.
const LOOKUPS_AT_ONCE: usize = 12;

const BOOKKEEPING: u64 = 256;

/// A disk's number, then a path.
type Key = Rc<[u8]>;
type Lookup = OnceCell<Rc<Resource>>;

pub(crate) struct Cache {
    entries: RefCell<Generations<Key, Rc<Entry>>>,
    /// Requests for one path wait for one lookup.
    under_way: RefCell<HashMap<Key, Weak<Lookup>>>,
    prune_at: Cell<usize>,
    threads: Arc<Semaphore>,
    scratch_key: RefCell<Vec<u8>>,
}

struct Entry {
    resource: Rc<Resource>,
    looked_up: Instant,
    being_checked: Cell<bool>,
}

impl Cache {
    pub(crate) fn new(generation_limit: u64) -> Rc<Self> {
        Rc::new(Self {
            entries: RefCell::new(Generations::new(generation_limit)),
            under_way: RefCell::default(),
            prune_at: Cell::new(0),
            threads: Arc::new(Semaphore::new(LOOKUPS_AT_ONCE)),
            scratch_key: RefCell::default(),
        })
    }

    pub(super) async fn get(self: &Rc<Self>, disk: &Arc<Disk>, path: &[u8]) -> Rc<Resource> {
        match self.fresh(disk, path) {
            Ok(resource) => resource,
            Err(key) => Box::pin(self.clone().join_lookup(disk.clone(), key)).await,
        }
    }

    fn fresh(self: &Rc<Self>, disk: &Arc<Disk>, path: &[u8]) -> Result<Rc<Resource>, Key> {
        let mut key = self.scratch_key.borrow_mut();
        key.clear();
        key.extend_from_slice(&disk.number.to_ne_bytes());
        key.extend_from_slice(path);
        let entry = self.entries.borrow_mut().get(&key[..]);
        match entry.map(|entry| (entry.looked_up.elapsed(), entry)) {
            Some((age, entry)) if age < EXPIRE_AFTER => {
                if age >= CHECK_AFTER && !entry.being_checked.replace(true) {
                    tokio::task::spawn_local(
                        self.clone().join_lookup(disk.clone(), key[..].into()),
                    );
                }
                Ok(entry.resource.clone())
            }
            _ => Err(key[..].into()),
        }
    }

    async fn join_lookup(self: Rc<Self>, disk: Arc<Disk>, key: Key) -> Rc<Resource> {
        let lookup = self.lookup_for(&key);
        lookup
            .get_or_init(|| self.look_up(&disk, &key))
            .await
            .clone()
    }

    fn lookup_for(&self, key: &Key) -> Rc<Lookup> {
        let mut under_way = self.under_way.borrow_mut();
        if let Some(lookup) = under_way.get(key).and_then(Weak::upgrade) {
            return lookup;
        }
        // Cancelled requests leave theirs behind.
        if under_way.len() >= self.prune_at.get() {
            under_way.retain(|_, lookup| lookup.strong_count() > 0);
            self.prune_at.set(64 + 2 * under_way.len());
        }
        let lookup = Rc::default();
        under_way.insert(key.clone(), Rc::downgrade(&lookup));
        lookup
    }

    async fn look_up(&self, disk: &Arc<Disk>, key: &Key) -> Rc<Resource> {
        let mut resource = Rc::new(Resource::Refused(StatusCode::SERVICE_UNAVAILABLE));
        for _ in 0..RETRIES {
            let thread = self.threads.clone().acquire_owned().await;
            let looked_up = Instant::now();
            let (disk, path) = (disk.clone(), key[size_of_val(&disk.number)..].to_vec());
            let found = tokio::task::spawn_blocking(move || {
                let _thread = thread;
                disk.look_up(&path)
            });
            match found.await {
                Ok(Resource::Refused(StatusCode::SERVICE_UNAVAILABLE)) | Err(_) => {}
                Ok(found) => {
                    resource = self.store(key, found, looked_up);
                    break;
                }
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        self.under_way.borrow_mut().remove(key);
        resource
    }

    fn store(&self, key: &Key, resource: Resource, looked_up: Instant) -> Rc<Resource> {
        let resource = Rc::new(resource);
        let mut entries = self.entries.borrow_mut();
        if resource.can_be_cached() {
            let entry = Entry {
                resource: resource.clone(),
                looked_up,
                being_checked: Cell::new(false),
            };
            entries.insert(
                key.clone(),
                Rc::new(entry),
                BOOKKEEPING + key.len() as u64 + resource.weight(),
            );
        } else {
            entries.remove(key);
        }
        resource
    }
}
