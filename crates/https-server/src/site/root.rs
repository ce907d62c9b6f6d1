//! Opening files so that nothing outside the root can be reached. Everything here blocks.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, open, openat};
use rustix::io::Errno;

use super::path::{is_hidden, is_volume_folder};

/// A folder on the way needs only the right to pass through it.
#[cfg(target_os = "linux")]
const PASS_THROUGH: OFlags = OFlags::PATH.union(OFlags::DIRECTORY);
#[cfg(not(target_os = "linux"))]
const PASS_THROUGH: OFlags = OFlags::DIRECTORY;

/// The root folder as it is now. It is opened afresh for each lookup, so that a deployment may
/// swap it, or a symlink to it.
pub(super) struct Root {
    real_path: PathBuf,
    folder: OwnedFd,
}

/// A regular file or a folder.
pub(super) struct Entry {
    pub(super) file: File,
    pub(super) metadata: Metadata,
    /// Where it was when it was opened, with no symlink on the way.
    pub(super) real_path: PathBuf,
}

impl Root {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let real_path = fs::canonicalize(path)?;
        let folder = open(&real_path, PASS_THROUGH | OFlags::CLOEXEC, Mode::empty())?;
        Ok(Self { real_path, folder })
    }

    /// Opens the regular file or folder at a decoded path. A symlink is followed only if it ends
    /// at something visible inside the root.
    pub(super) fn open_entry(&self, path: &[u8]) -> io::Result<Entry> {
        let relative = Path::new(OsStr::from_bytes(path.strip_prefix(b"/").unwrap_or(path)));
        let mut real_path = self.real_path.join(relative);
        let file = match self.walk(relative) {
            Err(Errno::LOOP | Errno::NOTDIR | Errno::MLINK) => {
                real_path = fs::canonicalize(real_path).map_err(|_| Errno::NOENT)?;
                let inside = real_path.strip_prefix(&self.real_path);
                self.walk(inside.map_err(|_| Errno::NOENT)?)
            }
            result => result,
        }?;
        let metadata = file.metadata()?;
        match metadata.is_file() || metadata.is_dir() {
            true => Ok(Entry {
                file,
                metadata,
                real_path,
            }),
            false => Err(io::ErrorKind::NotFound.into()),
        }
    }

    /// Goes down one name at a time and follows no symlink, so one that is swapped in after the
    /// path was resolved stops the walk instead of leading it out.
    fn walk(&self, relative: &Path) -> Result<File, Errno> {
        let mut names = relative.iter().map(OsStr::as_bytes);
        if names.any(|name| is_hidden(name) && !is_volume_folder(name)) {
            return Err(Errno::NOENT);
        }
        let step = |from: Option<&OwnedFd>, name: &OsStr, flags: OFlags| {
            let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            openat(from.unwrap_or(&self.folder), name, flags, Mode::empty())
        };
        let mut names = relative.iter();
        let last = names.next_back().unwrap_or(OsStr::new("."));
        let mut folder = None;
        for name in names {
            folder = Some(step(folder.as_ref(), name, PASS_THROUGH)?);
        }
        // Opening a pipe would wait for a writer.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY;
        step(folder.as_ref(), last, flags).map(File::from)
    }
}
