//! What all workers and sites share: each file is in memory, open or compressed only once.
//! Everything here blocks.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;

use super::budget::{Budget, Buffer};
use super::encoding::Encoding;
use super::generations::Generations;
use super::secrets::Secrets;
use crate::body::{OpenFile, Source};

/// Larger files are streamed from disk.
const MAX_CACHED_FILE: u64 = 1 << 20;

/// Below this, the header outweighs the saving.
const MIN_COMPRESSED_FILE: u64 = 256;
const MAX_COMPRESSED_FILE: u64 = 8 << 20;

/// Two changes this close together may give a file the same times.
pub(super) const CLOCK_TICK: Duration = Duration::from_millis(12);

/// One state of one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Version {
    pub(super) device: u64,
    pub(super) inode: u64,
    pub(super) len: u64,
    /// Unlike the modification time, a copying tool cannot put it back.
    pub(super) changed: SystemTime,
}

impl Version {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            len: metadata.len(),
            changed: changed_at(metadata),
        }
    }
}

pub(super) fn changed_at(metadata: &Metadata) -> SystemTime {
    UNIX_EPOCH
        + Duration::new(
            metadata.ctime().clamp(0, 1 << 40) as u64,
            metadata.ctime_nsec() as u32,
        )
}

pub(crate) struct Store {
    pub(crate) secrets: Secrets,
    size: u64,
    budget: Budget,
    open_files: Arc<AtomicU64>,
    in_use: Mutex<InUse>,
    compressed: Mutex<CompressedCopies>,
    /// A file always takes the same one, so two threads never compress it at once.
    compressors: [Mutex<()>; 4],
}

/// `None` for a file that does not shrink.
type CompressedCopies = Generations<(Version, Encoding), Option<Arc<Buffer>>>;

/// What some cache or response still holds.
#[derive(Default)]
struct InUse {
    sources: HashMap<Key, Held>,
    prune_at: usize,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    File(Version),
    Listing(Vec<u8>),
}

enum Held {
    Memory(Weak<Buffer>),
    Disk(Weak<OpenFile>),
}

impl Store {
    /// `size` is the limit on all contents in memory.
    pub(crate) fn new(size: u64) -> Self {
        Self {
            secrets: Secrets::default(),
            size,
            budget: Budget::new(size),
            open_files: Arc::default(),
            in_use: Mutex::default(),
            compressed: Mutex::new(Generations::new(size / 8)),
            compressors: Default::default(),
        }
    }

    /// The limit for a generation of each worker's cache. With the compressed copies' quarter, an
    /// eighth stays free, or no new file could be loaded to push the old ones out.
    pub(crate) fn share(&self, workers: usize) -> u64 {
        self.size / workers as u64 / 16 * 5
    }

    /// The descriptors of the files that are being streamed.
    pub(crate) fn open_files(&self) -> u64 {
        self.open_files.load(Relaxed)
    }

    /// `is_settled` says that any later change will show in the version.
    pub(super) fn load(
        &self,
        file: &File,
        version: Version,
        is_settled: bool,
    ) -> io::Result<Source> {
        let key = Key::File(version);
        let shared = lock(&self.in_use).find(&key);
        if let Some(source) = shared {
            return Ok(source);
        }
        let room =
            (version.len <= MAX_CACHED_FILE).then(|| self.budget.allocate(version.len as usize));
        let Some(mut buffer) = room.flatten() else {
            let open = Arc::new(OpenFile::new(file.try_clone()?, self.open_files.clone()));
            lock(&self.in_use).add(key, Held::Disk(Arc::downgrade(&open)));
            return Ok(Source::Disk(open));
        };
        file.read_exact_at(buffer.as_mut(), 0)?;
        let buffer = Arc::new(buffer);
        if is_settled {
            lock(&self.in_use).add(key, Held::Memory(Arc::downgrade(&buffer)));
        }
        Ok(cached(buffer))
    }

    /// Slow readers of a listing that has not changed hold one copy between them.
    pub(super) fn keep_listing(&self, folder: Vec<u8>, page: String) -> Source {
        let key = Key::Listing(folder);
        let shared = lock(&self.in_use).find(&key);
        match shared {
            Some(Source::Cached(earlier)) if earlier == page => Source::Cached(earlier),
            _ => match self.copy(page.as_bytes()) {
                Some(buffer) => {
                    lock(&self.in_use).add(key, Held::Memory(Arc::downgrade(&buffer)));
                    cached(buffer)
                }
                None => Source::Generated(page.into()),
            },
        }
    }

    pub(super) fn can_compress(&self, len: u64) -> bool {
        (MIN_COMPRESSED_FILE..=MAX_COMPRESSED_FILE.min(self.size / 16)).contains(&len)
    }

    /// A compressed copy of a settled file, and its length.
    pub(super) fn compress(
        &self,
        file: &File,
        version: Version,
        encoding: Encoding,
    ) -> Option<(Source, u64)> {
        let (compress, key) = (encoding.compressor()?, (version, encoding));
        let known = || lock(&self.compressed).get(&key);
        let make = || {
            // Work that could not be kept would be repeated for every request.
            if self.budget.left() < version.len {
                return None;
            }
            let mut text = vec![0; version.len as usize];
            file.read_exact_at(&mut text, 0).ok()?;
            let packed = compress(&text).ok()?;
            let copy = match packed.len() < text.len() / 10 * 9 {
                true => Some(self.copy(&packed)?),
                false => None,
            };
            let weight = 256 + copy.as_ref().map_or(0, |_| packed.len() as u64);
            lock(&self.compressed).insert(key, copy.clone(), weight);
            Some(copy)
        };
        let buffer = known().or_else(|| {
            let _turn = lock(&self.compressors[version.inode as usize % self.compressors.len()]);
            known().or_else(make)
        })??;
        let len = (*buffer).as_ref().len() as u64;
        Some((cached(buffer), len))
    }

    fn copy(&self, bytes: &[u8]) -> Option<Arc<Buffer>> {
        let mut buffer = self.budget.allocate(bytes.len())?;
        buffer.as_mut().copy_from_slice(bytes);
        Some(Arc::new(buffer))
    }
}

impl InUse {
    fn find(&self, key: &Key) -> Option<Source> {
        match self.sources.get(key)? {
            Held::Memory(buffer) => buffer.upgrade().map(cached),
            Held::Disk(open) => open.upgrade().map(Source::Disk),
        }
    }

    fn add(&mut self, key: Key, held: Held) {
        if self.sources.len() >= self.prune_at {
            self.sources.retain(|_, held| match held {
                Held::Memory(buffer) => buffer.strong_count() > 0,
                Held::Disk(open) => open.strong_count() > 0,
            });
            self.prune_at = 64 + 2 * self.sources.len();
        }
        self.sources.insert(key, held);
    }
}

/// Each `Bytes` has a count of its own, so workers that send one file do not contend for it.
fn cached(buffer: Arc<Buffer>) -> Source {
    struct Owner(Arc<Buffer>);
    impl AsRef<[u8]> for Owner {
        fn as_ref(&self) -> &[u8] {
            (*self.0).as_ref()
        }
    }
    Source::Cached(Bytes::from_owner(Owner(buffer)))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
