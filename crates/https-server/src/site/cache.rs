//! One worker's recent lookups. A hit takes no lock and no system call.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::StatusCode;

use super::lookup::{Disk, Resource};

/// An entry this old is checked in the background while it is still served.
const CHECK_AFTER: Duration = Duration::from_millis(500);

/// An entry this old is not served, which keeps the promise of a change within a second.
const EXPIRE_AFTER: Duration = Duration::from_millis(900);

/// How long a lookup waits for descriptors or memory before it gives up.
const RETRIES: u32 = 20;
const RETRY_PAUSE: Duration = Duration::from_millis(50);

pub(super) struct Cache {
    disk: Arc<Disk>,
    entries: RefCell<Generations>,
}

struct Entry {
    resource: Arc<Resource>,
    looked_up: Instant,
    being_checked: Cell<bool>,
}

impl Cache {
    pub(super) fn new(disk: Arc<Disk>, capacity: u64) -> Rc<Self> {
        let entries = RefCell::new(Generations {
            // A quarter stays free, or no new file could be loaded to push the old ones out.
            limit: capacity / 8 * 3,
            ..Generations::default()
        });
        Rc::new(Self { disk, entries })
    }

    pub(super) async fn get(self: &Rc<Self>, path: &[u8]) -> Arc<Resource> {
        let earlier = self.entries.borrow_mut().get(path);
        let Some(entry) = earlier else {
            return Box::pin(self.clone().look_up(path.into(), None)).await;
        };
        let (age, resource) = (entry.looked_up.elapsed(), entry.resource.clone());
        if age >= EXPIRE_AFTER {
            return Box::pin(self.clone().look_up(path.into(), Some(resource))).await;
        }
        if age >= CHECK_AFTER && !entry.being_checked.replace(true) {
            tokio::task::spawn_local(self.clone().look_up(path.into(), Some(resource.clone())));
        }
        resource
    }

    async fn look_up(
        self: Rc<Self>,
        path: Arc<[u8]>,
        earlier: Option<Arc<Resource>>,
    ) -> Arc<Resource> {
        for _ in 0..RETRIES {
            let looked_up = Instant::now();
            let (disk, key, earlier) = (self.disk.clone(), path.clone(), earlier.clone());
            let found = tokio::task::spawn_blocking(move || disk.look_up(&key, earlier.as_deref()));
            match found.await {
                Ok(Resource::Refused(StatusCode::SERVICE_UNAVAILABLE)) | Err(_) => {}
                Ok(resource) => return self.store(path, resource, looked_up),
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        Arc::new(Resource::Refused(StatusCode::SERVICE_UNAVAILABLE))
    }

    fn store(&self, path: Arc<[u8]>, resource: Resource, looked_up: Instant) -> Arc<Resource> {
        let resource = Arc::new(resource);
        let mut entries = self.entries.borrow_mut();
        entries.remove(&path);
        if resource.can_be_cached() {
            let entry = Entry {
                resource: resource.clone(),
                looked_up,
                being_checked: Cell::new(false),
            };
            entries.insert(path, Rc::new(entry));
        }
        resource
    }
}

/// Close to least-recently-used, with no bookkeeping on a hit: when the young generation is full,
/// the old one is dropped, except for the entries that a use has moved out of it.
#[derive(Default)]
struct Generations {
    young: HashMap<Arc<[u8]>, Rc<Entry>>,
    old: HashMap<Arc<[u8]>, Rc<Entry>>,
    young_weight: u64,
    /// For each generation.
    limit: u64,
}

impl Generations {
    fn get(&mut self, path: &[u8]) -> Option<Rc<Entry>> {
        if let Some(entry) = self.young.get(path) {
            return Some(entry.clone());
        }
        let (path, entry) = self.old.remove_entry(path)?;
        self.insert(path, entry.clone());
        Some(entry)
    }

    fn insert(&mut self, path: Arc<[u8]>, entry: Rc<Entry>) {
        let weight = weight(&path, &entry);
        if weight > self.limit {
            return;
        }
        if self.young_weight + weight > self.limit {
            self.old = std::mem::take(&mut self.young);
            self.young_weight = 0;
        }
        self.young_weight += weight;
        self.young.insert(path, entry);
    }

    fn remove(&mut self, path: &[u8]) {
        self.old.remove(path);
        if let Some(entry) = self.young.remove(path) {
            self.young_weight -= weight(path, &entry);
        }
    }
}

fn weight(path: &[u8], entry: &Entry) -> u64 {
    const BOOKKEEPING: u64 = 256;
    BOOKKEEPING + path.len() as u64 + entry.resource.weight()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_evicts_the_unused_and_stays_within_the_limit() {
        let mut cache = Generations {
            limit: 10_000,
            ..Generations::default()
        };
        for number in 0..1000u32 {
            let entry = Entry {
                resource: Arc::new(Resource::Listing(vec![0; 700].into())),
                looked_up: Instant::now(),
                being_checked: Cell::new(false),
            };
            cache.insert(number.to_be_bytes().into(), Rc::new(entry));
            assert!(cache.get(&[0; 4]).is_some());
            assert!(cache.young.len() + cache.old.len() <= 20);
        }
        assert!(cache.get(&1u32.to_be_bytes()).is_none());
    }
}
