//! The file through which servers share ticket keys.
//!
//! ```text
//! version = 1
//! start = <Unix time>
//! secret = <64 hexadecimal digits>
//! ```
//!
//! The secret is that of the hour `start`. It moves along the one-way chain as tickets expire, so
//! that the file opens no ticket which has.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt as _, chown};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use file_io::{Access, Existing, StagedFile};
use zeroize::Zeroizing;

use super::TicketerError;
use super::schedule::{SECONDS_AN_HOUR, Secret, Seed, hour_of, unix_time};

const VERSION: &str = "1";
const MAX_LEN: u64 = 8192;
/// Often enough that a suspended machine, or a failed write, does not leave the file far behind.
const KEEPER_INTERVAL: Duration = Duration::from_secs(60);

/// Reads the file, after writing `fresh` to it if there is none.
pub(super) fn open(path: &Path, fresh: &Seed) -> Result<Seed, TicketerError> {
    // The file appears whole, and the first of several racing servers wins.
    if !path.try_exists().map_err(failed("read", path))?
        && let Err(error) =
            stage(path, fresh).and_then(|file| file.commit(Existing::Keep).map_err(cause))
        && error.kind() != io::ErrorKind::AlreadyExists
    {
        return Err(failed("create", path)(error));
    }
    read(path)
}

/// Makes the file's secret that of `hour`, unless it is there already. The result depends only on
/// the file and the clock, so servers that share it or hold copies need not take turns.
///
/// A file that could not be moved is an error even before it has to be.
pub(super) fn move_forward(path: &Path, hour: u32) -> Result<(), TicketerError> {
    let mut seed = read(path)?;
    let is_behind = seed.hour < hour;
    while seed.hour < hour {
        seed.advance();
    }
    let replace = || {
        // A rename would get around the file's own permissions.
        let old = File::options().write(true).open(path)?.metadata()?;
        if old.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        let staged = stage(path, &seed)?;
        if is_behind {
            staged.commit(Existing::Replace).map_err(cause)?;
            // Servers that run as other users must still be able to read it.
            if chown(path, Some(old.uid()), Some(old.gid()))
                .or_else(|_| chown(path, None, Some(old.gid())))
                .is_ok()
            {
                fs::set_permissions(path, old.permissions())?;
            }
        }
        Ok(())
    };
    replace().map_err(failed("update", path))
}

/// Keeps moving the file forward, in an idle server too, until the sender is dropped.
pub(super) fn spawn_keeper(path: &Path, hours_kept: u32) -> Result<Sender<()>, TicketerError> {
    let absolute: PathBuf = std::path::absolute(path).map_err(failed("update", path))?;
    let (sender, dropped) = mpsc::channel();
    let keep = move || {
        let mut reached = None;
        while dropped.recv_timeout(KEEPER_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            let hour = Some(hour_of(unix_time()).saturating_sub(hours_kept));
            if hour != reached {
                reached = hour.filter(|&hour| move_forward(&absolute, hour).is_ok());
            }
        }
    };
    let thread = std::thread::Builder::new().name("ticket keys".into());
    thread.spawn(keep).map_err(failed("update", path))?;
    Ok(sender)
}

fn stage(path: &Path, seed: &Seed) -> io::Result<StagedFile> {
    let start = u64::from(seed.hour) * SECONDS_AN_HOUR;
    let head = format!(
        "# TLS session ticket keys. Keep this file secret.\nversion = {VERSION}\nstart = {start}\nsecret = "
    );
    let mut digits = Zeroizing::new([0; 64]);
    hex::encode_to_slice(&seed.secret[..], &mut *digits).map_err(io::Error::other)?;
    let contents = Zeroizing::new([head.as_bytes(), &*digits, b"\n"].concat());
    StagedFile::new(path, &contents, Access::Private).map_err(cause)
}

fn read(path: &Path) -> Result<Seed, TicketerError> {
    // Opening a pipe could wait for ever.
    if !fs::metadata(path).map_err(failed("read", path))?.is_file() {
        return Err(failed("read", path)(io::Error::other(
            "it is not a regular file",
        )));
    }
    let parsed = match file_io::read_text(path, MAX_LEN) {
        Ok(text) => parse(&text),
        Err(file_io::Error::TooLarge(..)) => Err("it is longer than 8 KiB"),
        Err(file_io::Error::NotText(_)) => Err("it is not text"),
        Err(error) => return Err(failed("read", path)(cause(error))),
    };
    parsed.map_err(|reason| TicketerError::Malformed {
        path: path.to_owned(),
        reason,
    })
}

fn cause(error: file_io::Error) -> io::Error {
    match error {
        file_io::Error::Read(_, cause) | file_io::Error::Write(_, cause) => cause,
        other => io::Error::other(other),
    }
}

fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> TicketerError {
    move |source| TicketerError::Io {
        action,
        path: path.to_owned(),
        source,
    }
}

fn parse(text: &str) -> Result<Seed, &'static str> {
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
    let mut values = text.lines().filter_map(|line| {
        let (key, value) = line.split('#').next()?.split_once('=')?;
        key.trim().eq_ignore_ascii_case(name).then(|| value.trim())
    });
    match (values.next(), values.next()) {
        (first, None) => Ok(first),
        _ => Err("it has the same field twice"),
    }
}
