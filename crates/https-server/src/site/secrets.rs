//! The files that are never served, under any name. Everything here blocks.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Metadata};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use ring::digest::{SHA256, digest};
use zeroize::Zeroizing;

use super::root::Entry;
use super::store::{CLOCK_TICK, Version, changed_at};
use crate::settings::Settings;

/// What `tls-lab cert new` writes beside a certificate.
const KEYS_BESIDE: [&str; 3] = ["ca-key.pem", "intermediate-key.pem", "key.pem"];

/// Larger files are known by their inode alone.
const MAX_COMPARED: u64 = 1 << 20;

/// A name can come to lead to an old file, whose times then show nothing.
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(250);

/// Why a file is watched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Secret,
    /// Public, unless it has a key in it.
    Certificates,
    /// It grows all the time, so its contents cannot identify it.
    Log,
}

/// It never forgets, since a key that was rotated out is still a key.
#[derive(Debug, Default)]
pub(crate) struct Secrets(Mutex<Known>);

#[derive(Debug, Default)]
struct Known {
    watched: HashMap<(PathBuf, Kind), Option<Sighting>>,
    looked: Option<SystemTime>,
    real_paths: HashSet<PathBuf>,
    /// The files that are secret now.
    inodes: HashSet<(u64, u64)>,
    /// With the time of birth, since a deleted file's number goes to a new one.
    past_inodes: HashSet<(u64, u64, SystemTime)>,
    digests_by_len: HashMap<u64, HashSet<Vec<u8>>>,
}

#[derive(Clone, Copy, Debug)]
struct Sighting {
    version: Version,
    is_secret: bool,
}

impl Secrets {
    /// Adds the files of `settings`, of the development CA whose certificate is `ca_path`, and
    /// `key_log`.
    pub(crate) fn learn(
        &self,
        settings: &Settings,
        ca_path: Option<&Path>,
        key_log: Option<&Path>,
    ) {
        if settings
            .served()
            .all(|(_, content, _)| content.root.is_none())
        {
            return;
        }
        let mut files: HashSet<(PathBuf, Kind)> = HashSet::new();
        let mut add =
            |path: Option<&Path>, kind| files.extend(path.map(|path| (path.to_owned(), kind)));
        for credentials in settings.all_credentials() {
            for pair in &credentials.certificates {
                let kind = pair
                    .key
                    .as_ref()
                    .map_or(Kind::Secret, |_| Kind::Certificates);
                add(Some(&pair.cert), kind);
                add(pair.key.as_deref(), Kind::Secret);
            }
            add(credentials.key_password_file.as_deref(), Kind::Secret);
            add(credentials.client_ca.as_deref(), Kind::Certificates);
        }
        add(settings.tls.ticket_keys.as_deref(), Kind::Secret);
        let given = settings.tls_files();
        let linked = given.iter().filter_map(|path| path.canonicalize().ok());
        for path in given.iter().cloned().chain(linked) {
            // `tls-lab cert` also looks for the key of NAME.pem in NAME-key.pem.
            let twin = format!("{}-key.pem", path.file_stem().unwrap_or_default().display());
            for name in KEYS_BESIDE.into_iter().chain([&*twin]) {
                add(Some(&path.with_file_name(name)), Kind::Secret);
            }
        }
        // The development CA has a folder for each type of key.
        let ca_folders = ca_path
            .and_then(|path| path.parent()?.parent())
            .into_iter()
            .flat_map(children);
        for path in ca_folders.flat_map(|folder| children(&folder)) {
            add(Some(&path), Kind::Certificates);
        }
        add(key_log, Kind::Log);
        add(
            settings
                .operation
                .access_log
                .as_deref()
                .filter(|path| *path != Path::new("-")),
            Kind::Log,
        );

        let mut known = self.lock();
        for file in files {
            known.watched.entry(file).or_default();
        }
        known.look();
    }

    /// Whether `entry` is, or once was, one of these files, or has the contents of one.
    pub(super) fn has(&self, entry: &Entry) -> bool {
        let (metadata, mut known) = (&entry.metadata, self.lock());
        let is_recent = |looked: SystemTime| {
            let is_after_change = looked > changed_at(metadata) + CLOCK_TICK;
            is_after_change && looked.elapsed().is_ok_and(|age| age < LOOK_AGAIN_AFTER)
        };
        if !known.looked.is_some_and(is_recent) {
            known.look();
        }
        if known.real_paths.contains(&entry.real_path)
            || known.inodes.contains(&(metadata.dev(), metadata.ino()))
            || lasting_identity(metadata).is_some_and(|past| known.past_inodes.contains(&past))
        {
            return true;
        }
        let Some(digests) = known.digests_by_len.get(&metadata.len()) else {
            return false;
        };
        // What cannot be read whole is being rewritten, and might be one.
        contents(&entry.file, metadata.len())
            .is_none_or(|bytes| digests.contains(digest(&SHA256, &bytes).as_ref()))
    }

    /// The devices and inodes of the files that are secret now.
    pub(super) fn inodes(&self) -> HashSet<(u64, u64)> {
        let mut known = self.lock();
        known.look();
        known.inodes.clone()
    }

    fn lock(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Known {
    fn look(&mut self) {
        self.looked = Some(SystemTime::now());
        self.inodes.clear();
        let mut watched = std::mem::take(&mut self.watched);
        for ((path, kind), last) in &mut watched {
            // A pipe, such as /dev/stdin, can be read only once.
            let Some(metadata) = fs::metadata(path).ok().filter(Metadata::is_file) else {
                continue;
            };
            let version = Version::of(&metadata);
            let is_secret = match *last {
                Some(seen) if seen.version == version => seen.is_secret,
                _ => self.examine(path, *kind, &metadata),
            };
            *last = Some(Sighting { version, is_secret });
            if is_secret {
                self.inodes.insert((metadata.dev(), metadata.ino()));
            }
        }
        self.watched = watched;
    }

    /// Remembers a new version of a file if it is secret, and says whether it is.
    fn examine(&mut self, path: &Path, kind: Kind, metadata: &Metadata) -> bool {
        let is_compared = kind != Kind::Log && (1..=MAX_COMPARED).contains(&metadata.len());
        let read = || contents(&File::open(path).ok()?, metadata.len());
        let bytes = is_compared.then(read).flatten();
        let is_public = |bytes: &[u8]| match file_io::decode(bytes) {
            Some(text) => !text.contains("PRIVATE KEY"),
            // Of the binary forms, only PKCS#12 can hold a key too.
            None => pki::Certificate::from_der(bytes).is_ok(),
        };
        if kind == Kind::Certificates && bytes.as_ref().is_none_or(|bytes| is_public(bytes)) {
            return false;
        }
        self.real_paths.extend(path.canonicalize());
        self.past_inodes.extend(lasting_identity(metadata));
        if let Some(bytes) = bytes {
            let digests = self.digests_by_len.entry(metadata.len()).or_default();
            digests.insert(digest(&SHA256, &bytes).as_ref().to_vec());
        }
        true
    }
}

fn lasting_identity(metadata: &Metadata) -> Option<(u64, u64, SystemTime)> {
    Some((metadata.dev(), metadata.ino(), metadata.created().ok()?))
}

fn contents(file: &File, len: u64) -> Option<Zeroizing<Vec<u8>>> {
    let mut bytes = Zeroizing::new(vec![0; len as usize]);
    file.read_exact_at(&mut bytes, 0).ok().map(|()| bytes)
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).collect()
}
