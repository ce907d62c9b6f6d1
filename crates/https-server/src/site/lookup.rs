//! Finding what a path stands for on disk. Everything here blocks.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use http::header::{ACCEPT_RANGES, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE};
use http::header::{ETAG, LAST_MODIFIED, VARY};
use http::{HeaderMap, HeaderValue, StatusCode};
use rustix::io::Errno;

use super::encoding::Encoding;
use super::root::{Entry, Root};
use super::store::{CLOCK_TICK, Store, Version, changed_at};
use super::{listing, media, pages};
use crate::body::Source;
use crate::settings::MediaType;

/// Some file systems keep times this coarse. A compressed copy may also be this much older than
/// its original, as copying leaves them.
const TIME_SLACK: Duration = Duration::from_secs(2);

/// What a path stands for.
#[derive(Debug)]
pub(super) enum Resource {
    File {
        /// Its own, which for an index file or a clean URL is not the one asked for.
        path: Vec<u8>,
        /// The file, then its compressed copies.
        copies: Vec<Representation>,
    },
    /// A folder, asked for without its trailing slash.
    Folder,
    Listing(Source, u64),
    Refused(StatusCode),
}

/// A file in one encoding.
#[derive(Clone, Debug)]
pub(super) struct Representation {
    pub(super) encoding: Encoding,
    pub(super) source: Source,
    pub(super) len: u64,
    pub(super) etag: HeaderValue,
    /// In whole seconds, as Last-Modified has it.
    pub(super) modified: SystemTime,
    /// Ready for a 200 response.
    pub(super) headers: HeaderMap,
}

impl Resource {
    /// Whether it holds no descriptor and will still be true in a moment.
    pub(super) fn can_be_cached(&self) -> bool {
        let is_cached = |source: &Source| matches!(source, Source::Cached(_));
        match self {
            Self::File { copies, .. } => copies.iter().all(|copy| is_cached(&copy.source)),
            Self::Listing(source, _) => is_cached(source),
            Self::Refused(status) => !status.is_server_error(),
            Self::Folder => true,
        }
    }

    /// Roughly the memory that it takes.
    pub(super) fn weight(&self) -> u64 {
        match self {
            Self::File { path, copies } => {
                copies.iter().map(|copy| copy.len + 1024).sum::<u64>() + path.len() as u64
            }
            Self::Listing(_, len) => *len,
            Self::Folder | Self::Refused(_) => 0,
        }
    }
}

/// The files under one site's root.
pub(super) struct Disk {
    /// Tells it from the others in a cache.
    pub(super) number: usize,
    pub(super) root: PathBuf,
    pub(super) index: Vec<String>,
    pub(super) listing: bool,
    pub(super) clean_urls: bool,
    pub(super) compress: bool,
    pub(super) media_types: Vec<MediaType>,
    pub(super) store: Arc<Store>,
}

impl Disk {
    /// Looks up a decoded path.
    pub(super) fn look_up(&self, path: &[u8]) -> Resource {
        self.find(path)
            .unwrap_or_else(|error| Resource::Refused(status_for(&error)))
    }

    fn find(&self, path: &[u8]) -> io::Result<Resource> {
        let root = Root::open(&self.root)?;
        if !path.ends_with(b"/") {
            let entry = match self.open(&root, path)? {
                Some(entry) if entry.metadata.is_file() => {
                    return self.file(&root, path.to_vec(), &entry);
                }
                other => other,
            };
            let page = self.clean_urls.then_some(".html");
            return match (self.first_file(&root, path, page)?, entry) {
                (Some(page), _) => Ok(page),
                (None, Some(_)) => Ok(Resource::Folder),
                (None, None) => Err(io::ErrorKind::NotFound.into()),
            };
        }
        match self.first_file(&root, path, &self.index)? {
            Some(index) => Ok(index),
            None if self.listing => {
                let page = listing::render(&root, path, &self.store.secrets)?;
                let (folder, len) = (
                    [self.root.as_os_str().as_bytes(), path].concat(),
                    page.len() as u64,
                );
                Ok(Resource::Listing(
                    self.store.keep_listing(folder, page),
                    len,
                ))
            }
            None => Err(io::ErrorKind::NotFound.into()),
        }
    }

    /// The first file whose path is `stem` with one of `endings`.
    fn first_file(
        &self,
        root: &Root,
        stem: &[u8],
        endings: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) -> io::Result<Option<Resource>> {
        for ending in endings {
            let path = [stem, ending.as_ref()].concat();
            if let Some(entry) = self
                .open(root, &path)?
                .filter(|entry| entry.metadata.is_file())
            {
                return self.file(root, path, &entry).map(Some);
            }
        }
        Ok(None)
    }

    /// Every file that is served is opened here. A secret is as good as missing.
    fn open(&self, root: &Root, path: &[u8]) -> io::Result<Option<Entry>> {
        let mut entry = match root.open_entry(path) {
            Err(error) if status_for(&error) == StatusCode::NOT_FOUND => return Ok(None),
            other => other?,
        };
        if !entry.metadata.is_file() {
            return Ok(Some(entry));
        }
        // A second change within the clock's tick would leave the ETag as it is.
        let age = changed_at(&entry.metadata).elapsed().ok();
        if let Some(rest) = age.and_then(|age| CLOCK_TICK.checked_sub(age)) {
            std::thread::sleep(rest);
            entry.metadata = entry.file.metadata()?;
        }
        Ok((!self.store.secrets.has(&entry)).then_some(entry))
    }

    fn file(&self, root: &Root, path: Vec<u8>, original: &Entry) -> io::Result<Resource> {
        let content_type = media::content_type(&path, &self.media_types);
        let is_gzipped = media::is_gzipped(&path);
        let compresses = self.compress
            && !is_gzipped
            && media::is_compressible(&content_type)
            && self.store.can_compress(original.metadata.len());
        let mut copies = vec![self.represent(original, Encoding::Identity)?];
        for encoding in Encoding::COMPRESSED {
            if let Some(copy) = self.ready_made(root, &path, original, encoding)? {
                copies.push(self.represent(&copy, encoding)?);
            } else if compresses && is_settled(original) {
                let made =
                    self.store
                        .compress(&original.file, Version::of(&original.metadata), encoding);
                copies.extend(
                    made.map(|(source, len)| Representation::new(original, encoding, source, len)),
                );
            }
        }
        let varies = compresses || copies.len() > 1;
        for copy in &mut copies {
            copy.build_headers(&content_type, varies);
        }
        if is_gzipped {
            copies.truncate(1);
            copies[0]
                .headers
                .insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        }
        Ok(Resource::File { path, copies })
    }

    /// The compressed copy beside a file, unless it is stale.
    fn ready_made(
        &self,
        root: &Root,
        path: &[u8],
        original: &Entry,
        encoding: Encoding,
    ) -> io::Result<Option<Entry>> {
        let copy = match self.open(root, &[path, encoding.suffix().as_bytes()].concat()) {
            Err(error) if status_for(&error).is_client_error() => None,
            other => other?,
        };
        let Some(copy) = copy.filter(|copy| copy.metadata.is_file()) else {
            return Ok(None);
        };
        let behind = original
            .metadata
            .modified()?
            .duration_since(copy.metadata.modified()?);
        Ok((behind.unwrap_or_default() <= TIME_SLACK).then_some(copy))
    }

    fn represent(&self, entry: &Entry, encoding: Encoding) -> io::Result<Representation> {
        let version = Version::of(&entry.metadata);
        let source = self.store.load(&entry.file, version, is_settled(entry))?;
        Ok(Representation::new(entry, encoding, source, version.len))
    }
}

impl Representation {
    fn new(entry: &Entry, encoding: Encoding, source: Source, len: u64) -> Self {
        // Hashed, so that it tells nothing about the machine.
        let mut version = DefaultHasher::new();
        Version::of(&entry.metadata).hash(&mut version);
        let etag = format!("\"{:016x}-{len:x}{}\"", version.finish(), encoding.suffix());
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        // RFC 9110 8.8.2.1: never later than the response's own date.
        let modified = u64::try_from(entry.metadata.mtime()).unwrap_or(0).min(now);
        Self {
            encoding,
            source,
            len,
            etag: pages::header_value(etag),
            modified: UNIX_EPOCH + Duration::from_secs(modified),
            headers: HeaderMap::new(),
        }
    }

    fn build_headers(&mut self, content_type: &HeaderValue, varies: bool) {
        let modified = pages::header_value(httpdate::fmt_http_date(self.modified));
        let headers = &mut self.headers;
        headers.insert(CONTENT_TYPE, content_type.clone());
        headers.insert(CONTENT_LENGTH, self.len.into());
        headers.insert(ETAG, self.etag.clone());
        headers.insert(LAST_MODIFIED, modified);
        headers.insert(ACCEPT_RANGES, HeaderValue::from_static("bytes"));
        if varies {
            headers.insert(VARY, HeaderValue::from_static("Accept-Encoding"));
        }
        if self.encoding != Encoding::Identity {
            let name = HeaderValue::from_static(self.encoding.name());
            headers.insert(CONTENT_ENCODING, name);
        }
    }
}

/// Whether any later change will show in the file's times.
fn is_settled(entry: &Entry) -> bool {
    let tick = match entry.metadata.ctime_nsec() {
        0 => TIME_SLACK,
        _ => CLOCK_TICK,
    };
    changed_at(&entry.metadata)
        .elapsed()
        .is_ok_and(|age| age >= tick)
}

fn status_for(error: &io::Error) -> StatusCode {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    match (error.kind(), Errno::from_io_error(error)) {
        (NotFound | NotADirectory | InvalidFilename, _)
        | (_, Some(Errno::LOOP | Errno::NXIO | Errno::NODEV)) => StatusCode::NOT_FOUND,
        (io::ErrorKind::PermissionDenied, _) => StatusCode::FORBIDDEN,
        // A file that shrank while it was read is being rewritten.
        (io::ErrorKind::UnexpectedEof, _)
        | (_, Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM)) => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}
