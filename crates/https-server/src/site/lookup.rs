//! Finding what a path stands for on disk. Everything here blocks.

use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use http::header::{ACCEPT_RANGES, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE};
use http::header::{ETAG, LAST_MODIFIED, VARY};
use http::{HeaderMap, HeaderValue, StatusCode};
use rustix::io::Errno;

use super::budget::Budget;
use super::encoding::Encoding;
use super::root::Root;
use super::{listing, pages};
use crate::body::Source;

/// Larger files are streamed from disk.
const MAX_CACHED_FILE: u64 = 1 << 20;

/// File times are coarse, so a file this young may change again without its times showing it.
/// A compressed copy may also be this much older than its original, as copying leaves them.
const TIME_SLACK: Duration = Duration::from_secs(2);

/// What a path stands for.
#[derive(Debug)]
pub(super) enum Resource {
    /// A file, then its compressed copies.
    File(Vec<Representation>),
    /// A folder, asked for without its trailing slash.
    Folder,
    Listing(Bytes),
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
    /// Any later change will show in the ETag.
    settled: bool,
}

impl Representation {
    /// A stand-in for a file, with no disk behind it.
    pub(super) fn filler(encoding: Encoding, len: u64, modified: SystemTime) -> Self {
        Self {
            encoding,
            source: Source::Filler,
            len,
            etag: HeaderValue::from_static("\"filler\""),
            modified,
            headers: HeaderMap::from_iter([(CONTENT_LENGTH, len.into())]),
            settled: true,
        }
    }
}

impl Resource {
    /// Whether it holds no descriptor and will still be true in a moment.
    pub(super) fn can_be_cached(&self) -> bool {
        match self {
            Self::File(all) => all.iter().all(|r| matches!(r.source, Source::Memory(_))),
            Self::Refused(status) => !status.is_server_error(),
            Self::Folder | Self::Listing(_) => true,
        }
    }

    /// Roughly the memory that it takes.
    pub(super) fn weight(&self) -> u64 {
        match self {
            Self::File(all) => all.iter().map(|r| r.len + 1024).sum(),
            Self::Listing(page) => page.len() as u64,
            Self::Folder | Self::Refused(_) => 0,
        }
    }
}

/// The files under a root.
#[derive(Debug)]
pub(crate) struct Disk {
    pub(super) root: PathBuf,
    pub(super) index: Vec<String>,
    pub(super) listing: bool,
    pub(super) budget: Budget,
}

impl Disk {
    /// Looks up a decoded path. Contents that `earlier` has, and that did not change, are not
    /// read again.
    pub(super) fn look_up(&self, path: &[u8], earlier: Option<&Resource>) -> Resource {
        let known = match earlier {
            Some(Resource::File(all)) => &all[..],
            _ => &[],
        };
        match (self.find(path, known), earlier) {
            // Slow readers of one listing then hold one copy between them.
            (Ok(Resource::Listing(new)), Some(Resource::Listing(old))) if new == old => {
                Resource::Listing(old.clone())
            }
            (Ok(resource), _) => resource,
            (Err(error), _) => Resource::Refused(status_for(&error)),
        }
    }

    fn find(&self, path: &[u8], known: &[Representation]) -> io::Result<Resource> {
        let root = Root::open(&self.root)?;
        if !path.ends_with(b"/") {
            return match root.open_entry(path)? {
                (_, metadata) if metadata.is_dir() => Ok(Resource::Folder),
                original => self.file(&root, path, original, known),
            };
        }
        for name in &self.index {
            let index = [path, name.as_bytes()].concat();
            if let Some(original) = open_if_file(&root, &index)? {
                return self.file(&root, &index, original, known);
            }
        }
        match self.listing {
            true => listing::render(&root, path).map(Resource::Listing),
            false => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn file(
        &self,
        root: &Root,
        path: &[u8],
        original: (File, Metadata),
        known: &[Representation],
    ) -> io::Result<Resource> {
        let written = original.1.modified()?;
        let mut all = vec![self.represent(original, Encoding::Identity, known)?];
        for encoding in Encoding::COMPRESSED {
            let copy = open_if_file(root, &[path, encoding.suffix().as_bytes()].concat());
            let copy = match copy {
                Err(error) if status_for(&error).is_client_error() => None,
                other => other?,
            };
            let Some(copy) = copy else { continue };
            let behind = written.duration_since(copy.1.modified()?);
            if behind.unwrap_or_default() <= TIME_SLACK {
                all.push(self.represent(copy, encoding, known)?);
            }
        }
        let (content_type, varies) = (content_type(path), all.len() > 1);
        for representation in &mut all {
            representation.build_headers(&content_type, varies);
        }
        Ok(Resource::File(all))
    }

    fn represent(
        &self,
        (file, metadata): (File, Metadata),
        encoding: Encoding,
        known: &[Representation],
    ) -> io::Result<Representation> {
        // The change time, unlike the modification time, cannot be put back by a copying tool.
        let (len, changed, nanos) = (metadata.len(), metadata.ctime(), metadata.ctime_nsec());
        let suffix = encoding.suffix();
        let etag = pages::header_value(format!("\"{changed:x}.{nanos:x}-{len:x}{suffix}\""));
        let source = match known.iter().find(|r| r.settled && r.etag == etag) {
            Some(unchanged) => unchanged.source.clone(),
            None => self.load(file, len)?,
        };
        let now = SystemTime::now().duration_since(UNIX_EPOCH);
        let now = now.unwrap_or_default().as_secs();
        // RFC 9110 8.8.2.1: never later than the response's own date.
        let modified = u64::try_from(metadata.mtime()).unwrap_or(0).min(now);
        Ok(Representation {
            encoding,
            source,
            len,
            etag,
            modified: UNIX_EPOCH + Duration::from_secs(modified),
            headers: HeaderMap::new(),
            settled: changed.unsigned_abs() + TIME_SLACK.as_secs() < now,
        })
    }

    fn load(&self, file: File, len: u64) -> io::Result<Source> {
        let room = (len <= MAX_CACHED_FILE).then(|| self.budget.allocate(len as usize));
        let Some(mut buffer) = room.flatten() else {
            return Ok(Source::Disk(Arc::new(file)));
        };
        file.read_exact_at(buffer.as_mut(), 0)?;
        Ok(Source::Memory(Bytes::from_owner(buffer)))
    }
}

impl Representation {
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

fn open_if_file(root: &Root, path: &[u8]) -> io::Result<Option<(File, Metadata)>> {
    match root.open_entry(path) {
        Ok(entry) => Ok(entry.1.is_file().then_some(entry)),
        Err(error) if status_for(&error) == StatusCode::NOT_FOUND => Ok(None),
        Err(error) => Err(error),
    }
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

fn content_type(path: &[u8]) -> HeaderValue {
    let guess = mime_guess::from_path(Path::new(OsStr::from_bytes(path))).first_raw();
    match guess.unwrap_or("application/octet-stream") {
        // An XML document names its own encoding.
        "text/xml" => HeaderValue::from_static("application/xml"),
        "application/javascript" => HeaderValue::from_static("text/javascript; charset=utf-8"),
        "application/font-woff" => HeaderValue::from_static("font/woff"),
        text if text.starts_with("text/") => pages::header_value(format!("{text}; charset=utf-8")),
        other => HeaderValue::from_static(other),
    }
}
