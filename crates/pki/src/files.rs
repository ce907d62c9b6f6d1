//! Bounded reading, and writing that never leaves half a file or an exposed key.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use zeroize::Zeroizing;

use crate::Error;

/// Many times the size of a system's whole bundle of roots.
const MAX_FILE_LEN: u64 = 4 << 20;

/// Who may read a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The owner alone: mode 0600 from the moment it exists.
    Private,
    /// Anyone, as far as the umask allows.
    Public,
}

/// What to do about a file that is already there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    /// Fail, and leave it alone.
    Keep,
    /// Replace it in one step.
    Replace,
}

/// A file that is complete on disk but does not have its name yet. Dropping it removes it.
#[derive(Debug)]
pub struct StagedFile {
    file: NamedTempFile,
    path: PathBuf,
}

impl StagedFile {
    /// Writes `contents` to a temporary file beside `path`.
    pub fn new(path: &Path, contents: &[u8], access: Access) -> Result<Self, Error> {
        let file = stage(path, contents, access).map_err(Error::io("write", path))?;
        let path = path.to_owned();
        Ok(Self { file, path })
    }

    /// Gives the file its name.
    pub fn commit(self, existing: Existing) -> Result<(), Error> {
        match existing {
            Existing::Keep => self.file.persist_noclobber(&self.path),
            Existing::Replace => self.file.persist(&self.path),
        }
        .map(drop)
        .map_err(|failed| Error::io("write", &self.path)(failed.error))
    }
}

pub(crate) fn read(path: &Path) -> Result<Zeroizing<Vec<u8>>, Error> {
    let failed = Error::io("read", path);
    let file = File::open(path).map_err(&failed)?;
    // Growing would leave copies of a key in freed memory. A pipe has no length, hence the floor.
    let len = file.metadata().map_err(&failed)?.len();
    let capacity = len.clamp(64 << 10, MAX_FILE_LEN) as usize + 1;
    let mut bytes = Zeroizing::new(Vec::with_capacity(capacity));
    let mut bounded = file.take(MAX_FILE_LEN + 1);
    if bounded.read_to_end(&mut bytes).map_err(&failed)? as u64 > MAX_FILE_LEN {
        let limit = MAX_FILE_LEN >> 20;
        let message =
            format!("it is over the limit of {limit} MiB; check that it is the right file");
        return Err(Error::Unsupported(message).in_file(path));
    }
    Ok(bytes)
}

fn stage(path: &Path, contents: &[u8], access: Access) -> io::Result<NamedTempFile> {
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    let folder = path.parent().filter(|p| !p.as_os_str().is_empty());
    let mode = match access {
        Access::Private => 0o600,
        Access::Public => 0o666,
    };
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(folder.unwrap_or(Path::new(".")))
        // The full error would name the temporary file, which means nothing to the user.
        .map_err(|error| error.kind())?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    Ok(file)
}
