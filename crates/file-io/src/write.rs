use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::Error;

/// Who may read a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The owner alone: mode 0600 from the moment it exists.
    Private,
    /// Whoever could read the file that it replaces; otherwise anyone, as far as the umask allows.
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
    /// Writes `contents` to a temporary file beside `path`. A symbolic link stays, and its target
    /// is what will be replaced.
    pub fn new(path: &Path, contents: &[u8], access: Access) -> Result<Self, Error> {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        match stage(&target, contents, access) {
            Ok(file) => Ok(Self { file, path: target }),
            Err(error) => Err(Error::Write(path.to_owned(), error)),
        }
    }

    /// Gives it the owner, group and mode of the file that it replaces, as far as this user may.
    /// If not even the group can be kept, the mode stays as it is.
    pub fn copy_access(&self, old: &fs::Metadata) -> io::Result<()> {
        let (file, group) = (self.file.as_file(), Some(old.gid()));
        match fchown(file, Some(old.uid()), group).or_else(|_| fchown(file, None, group)) {
            Ok(()) => file.set_permissions(old.permissions()),
            Err(_) => Ok(()),
        }
    }

    /// Gives the file its name.
    pub fn commit(self, existing: Existing) -> Result<(), Error> {
        match existing {
            Existing::Keep => self.file.persist_noclobber(&self.path),
            Existing::Replace => self.file.persist(&self.path),
        }
        .map(drop)
        .map_err(|failed| Error::Write(self.path, failed.error))
    }
}

fn stage(path: &Path, contents: &[u8], access: Access) -> io::Result<NamedTempFile> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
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
    if let (Some(old), Access::Public) = (old, access) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replacing_keeps_links_and_never_widens_access() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        let write = |text: &str, access, existing| {
            StagedFile::new(&link, text.as_bytes(), access)?.commit(existing)
        };
        let mode = || file.metadata().unwrap().permissions().mode() & 0o777;
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();

        assert!(write("lost", Access::Public, Existing::Keep).is_err());
        assert_eq!(fs::read(&file).unwrap(), b"old");
        write("new", Access::Public, Existing::Replace).unwrap();
        assert_eq!((fs::read(&file).unwrap(), mode()), (b"new".into(), 0o640));
        write("key", Access::Private, Existing::Replace).unwrap();
        assert_eq!(mode(), 0o600);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    }
}
