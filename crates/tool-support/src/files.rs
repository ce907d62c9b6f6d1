//! Reading files as people save them, and writing files without losing the old one.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::NamedTempFile;
use zeroize::Zeroizing;

use crate::{Failure, Outcome, format_size, warn};

const MAX_PASSWORD_FILE_LEN: u64 = 4096;

/// Reads a file of at most `limit` bytes.
pub fn read_bytes(path: impl AsRef<Path>, limit: u64) -> Result<Vec<u8>, Failure> {
    let path = path.as_ref();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit.saturating_add(1)).read_to_end(&mut bytes))
        .map_err(|error| Failure::usage(format!("cannot read {}: {error}", path.display())))?;
    if bytes.len() as u64 > limit {
        return Err(Failure::usage(format!(
            "{} is larger than the limit of {} bytes; check that it is the right file",
            path.display(),
            format_size(limit)
        )));
    }
    Ok(bytes)
}

/// Reads a text file of at most `limit` bytes in UTF-8, UTF-16 or Latin-1. The result has no
/// byte-order mark, and its lines end in `\n`.
pub fn read_text(path: impl AsRef<Path>, limit: u64) -> Result<String, Failure> {
    let path = path.as_ref();
    decode(&read_bytes(path, limit)?).ok_or_else(|| {
        let path = path.display();
        Failure::usage(format!("{path} is not a text file; save it as UTF-8"))
    })
}

/// Reads the first line that is not empty, if a file is named.
pub fn read_password(path: Option<&Path>) -> Result<Option<Zeroizing<String>>, Failure> {
    let Some(path) = path else { return Ok(None) };
    let text = Zeroizing::new(read_text(path, MAX_PASSWORD_FILE_LEN)?);
    let line = text.lines().find(|line| !line.is_empty());
    let line = line.unwrap_or_default();
    if line != line.trim() {
        let path = path.display();
        warn(format_args!(
            "the password in {path} starts or ends with a space, which counts"
        ));
    }
    Ok(Some(line.to_owned().into()))
}

/// Replaces the file at `path` in one step, so that a failure leaves the old one whole.
/// A device or pipe, such as `/dev/null`, is written in place.
pub fn write_atomically(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Outcome {
    let path = path.as_ref();
    replace(path, contents.as_ref()).map_err(|error| Failure::failed(cannot_write(path, &error)))
}

/// Tells before a long run whether [`write_atomically`] can succeed after it. `-` is stdout.
pub fn check_writable(path: impl AsRef<Path>) -> Outcome {
    let path = path.as_ref();
    let checked = if path.is_dir() {
        Err(io::ErrorKind::IsADirectory.into())
    } else if path == Path::new("-") || is_special(path) {
        Ok(())
    } else {
        temporary_beside(path).map(drop)
    };
    checked.map_err(|error| Failure::usage(cannot_write(path, &error)))
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    if is_special(path) {
        return fs::write(path, contents);
    }
    // A symbolic link stays, and its target is replaced.
    let path = &fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let mut file = temporary_beside(path)?;
    if let Ok(old) = fs::metadata(path) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().filter(|p| !p.as_os_str().is_empty());
    tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder.unwrap_or(Path::new(".")))
        .map_err(|error| error.kind().into())
}

fn is_special(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| !metadata.is_file())
}

fn cannot_write(path: &Path, error: &io::Error) -> String {
    let path = path.display();
    format!("cannot write {path}: {error}; name a file in a folder that exists and is writable")
}

fn decode(bytes: &[u8]) -> Option<String> {
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => decode_utf16(bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => decode_utf16(bytes, u16::from_be_bytes)?,
        _ => match str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(_) => bytes.iter().copied().map(char::from).collect(),
        },
    };
    // Joined files have a mark on inner lines too, and DOS editors end a file with Ctrl-Z.
    let text = text.trim_end_matches('\x1a').replace('\u{feff}', "");
    (!text.contains('\0')).then(|| text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, []) = bytes.as_chunks() else {
        return None;
    };
    let units = pairs.iter().copied().map(unit);
    char::decode_utf16(units).map(Result::ok).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodings_and_line_ends_read_alike() {
        let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| -> Vec<u8> {
            text.encode_utf16().flat_map(unit).collect()
        };
        for bytes in [
            "\u{feff}aé\r\nb\r\n".into(),
            b"a\xe9\rb\r".to_vec(),
            utf16("\u{feff}aé\r\nb\r\n", u16::to_le_bytes),
            utf16("\u{feff}aé\nb\n", u16::to_be_bytes),
            utf16("aé\nb\n", u16::to_le_bytes),
        ] {
            assert_eq!(decode(&bytes).as_deref(), Some("aé\nb\n"), "{bytes:?}");
        }
        assert_eq!(decode(b"\x7fELF\0\0\0"), None);
    }

    #[test]
    fn an_endless_file_is_refused_at_the_limit() {
        let failure = read_text("/dev/zero", 1024).unwrap_err();
        assert!(failure.to_string().contains("limit of 1k"), "{failure}");
    }

    #[test]
    fn replacing_keeps_links_and_permissions() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        write_atomically(&file, "old").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o600)).unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        write_atomically(&link, "new").unwrap();
        assert_eq!(read_text(&file, 3).unwrap(), "new");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert!(check_writable(folder.path().join("missing/file")).is_err());
        assert!(check_writable(folder.path()).is_err());
    }
}
