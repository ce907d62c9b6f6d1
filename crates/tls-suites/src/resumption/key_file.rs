//! The file through which servers share ticket keys.
//!
//! ```text
//! version = 1
//! start = <Unix time>
//! secret = <64 hexadecimal digits>
//! ```

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read as _, Write as _};
use std::path::Path;

use zeroize::Zeroizing;

use super::TicketerError;
use super::schedule::{SECONDS_AN_HOUR, Secret, Seed, hour_of};

/// Reads the file, after writing `fresh` to it if there is none.
pub(super) fn open(path: &Path, fresh: &Seed) -> Result<Seed, TicketerError> {
    let failed = |action| {
        move |source| TicketerError::Io {
            action,
            path: path.to_owned(),
            source,
        }
    };
    if !path.try_exists().map_err(failed("read"))? {
        create(path, fresh).map_err(failed("create"))?;
    }
    let bytes = read(path).map_err(failed("read"))?;
    parse(bytes).map_err(|reason| TicketerError::Malformed {
        path: path.to_owned(),
        reason,
    })
}

const VERSION: &str = "1";
const MAX_LEN: usize = 8192;

/// The file appears whole, with mode 0600, and the first of several racing servers wins.
fn create(path: &Path, seed: &Seed) -> io::Result<()> {
    let folder = path.parent().filter(|folder| *folder != Path::new(""));
    let folder = folder.unwrap_or(Path::new("."));
    // Asked first because tempfile's error would name its own file.
    fs::metadata(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    let mut digits = Zeroizing::new([0; 64]);
    hex::encode_to_slice(&seed.secret[..], &mut *digits).map_err(io::Error::other)?;
    let start = u64::from(seed.hour) * SECONDS_AN_HOUR;
    writeln!(file, "# TLS session ticket keys. Keep this file secret.")?;
    write!(file, "version = {VERSION}\nstart = {start}\nsecret = ")?;
    file.write_all(&*digits)?;
    writeln!(file)?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
        _ => Ok(()),
    }
}

fn read(path: &Path) -> io::Result<Zeroizing<Vec<u8>>> {
    // Opening a pipe could wait for ever.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    // With room to spare, the buffer is never moved, which would leave a copy of the secret.
    let mut bytes = Zeroizing::new(Vec::with_capacity(2 * MAX_LEN));
    let mut file = File::open(path)?.take(MAX_LEN as u64 + 1);
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn parse(mut bytes: Zeroizing<Vec<u8>>) -> Result<Seed, &'static str> {
    if bytes.len() > MAX_LEN {
        return Err("it is longer than 8 KiB");
    }
    // The fields are ASCII, so this undoes a byte-order mark and UTF-16 alike.
    bytes.retain(|&byte| byte != 0 && byte.is_ascii());
    let text = str::from_utf8(&bytes).map_err(|_| "it is not text")?;
    match field(text, "version")? {
        Some(VERSION) => {}
        Some(_) => return Err("its version is not 1, the only one that this program reads"),
        None => return Err("it has no `version` line"),
    }
    let start = field(text, "start")?.and_then(|start| start.parse().ok());
    let hour = hour_of(start.ok_or("it has no `start` line with a Unix time")?);
    let mut secret = Secret::default();
    hex::decode_to_slice(field(text, "secret")?.unwrap_or(""), &mut **secret)
        .map_err(|_| "it has no `secret` line with 64 hexadecimal digits")?;
    Ok(Seed {
        hour,
        secret,
        shared: true,
    })
}

fn field<'a>(text: &'a str, name: &str) -> Result<Option<&'a str>, &'static str> {
    let mut values = text.split(['\r', '\n']).filter_map(|line| {
        let (key, value) = line.split('#').next()?.split_once('=')?;
        key.trim().eq_ignore_ascii_case(name).then(|| value.trim())
    });
    match (values.next(), values.next()) {
        (first, None) => Ok(first),
        _ => Err("it has the same field twice"),
    }
}
