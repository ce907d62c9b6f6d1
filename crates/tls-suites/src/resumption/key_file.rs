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

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use file_io::{Access, Existing, StagedFile};
use subtle::ConstantTimeEq as _;
use zeroize::Zeroizing;

use super::TicketerError;
use super::schedule::{SECONDS_AN_HOUR, Secret, Seed, hour_of, unix_time};

const VERSION: &str = "1";
const MAX_LEN: u64 = 8192;
/// Often enough that a suspended machine, or a failed write, does not leave the file far behind.
const KEEPER_INTERVAL: Duration = Duration::from_secs(60);
/// The keeper moves the file by an hour for each such span of real time at most. So it catches up
/// after a suspension, but a clock that is briefly a year ahead does not take the file with it.
const SHORTEST_HOUR: Duration = Duration::from_secs(SECONDS_AN_HOUR / 2);
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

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
/// the file and the clock, so servers that hold copies stay in step.
///
/// A file that could not be moved is an error even before it has to be.
pub(super) fn move_forward(path: &Path, hour: u32) -> Result<(), TicketerError> {
    let _lock = lock_folder(path).map_err(failed("update", path))?;
    let found = read(path)?;
    replace(path, &found, hour).map_err(failed("update", path))
}

fn replace(path: &Path, found: &Seed, hour: u32) -> io::Result<()> {
    // A rename would get around the file's own permissions.
    let old = File::options().write(true).open(path)?.metadata()?;
    if old.permissions().readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    let mut seed = Seed {
        secret: found.secret.clone(),
        ..*found
    };
    while seed.hour < hour {
        seed.advance();
    }
    let staged = stage(path, &seed)?;
    if seed.hour == found.hour {
        return Ok(());
    }
    // Servers that run as other users must still be able to read it.
    staged.copy_access(&old)?;
    // An operator who replaces a leaked file takes no lock, and the old chain must not come back.
    let is_same =
        |now: Seed| now.hour == found.hour && bool::from(now.secret[..].ct_eq(&found.secret[..]));
    if !read(path).is_ok_and(is_same) {
        return Err(io::Error::other("it changed meanwhile"));
    }
    staged.commit(Existing::Replace).map_err(cause)
}

/// Keeps servers that share the file from putting an earlier hour over a later one. The lock is on
/// the folder, since the file is replaced. A file system without locks has the second look alone.
fn lock_folder(path: &Path) -> io::Result<Option<File>> {
    let target = fs::canonicalize(path)?;
    let Some(folder) = target.parent().and_then(|folder| File::open(folder).ok()) else {
        return Ok(None);
    };
    let start = Instant::now();
    while let Err(TryLockError::WouldBlock) = folder.try_lock() {
        if start.elapsed() > LOCK_PATIENCE {
            return Ok(None);
        }
        std::thread::sleep(LOCK_PATIENCE / 200);
    }
    Ok(Some(folder))
}

/// Keeps moving the file on from the hour `reached`, in an idle server too, until the sender is
/// dropped.
pub(super) fn spawn_keeper(
    path: &Path,
    mut reached: u32,
    hours_kept: u32,
) -> Result<Sender<()>, TicketerError> {
    let absolute: PathBuf = std::path::absolute(path).map_err(failed("update", path))?;
    let (sender, dropped) = mpsc::channel();
    let keep = move || {
        let mut moved_at = Instant::now();
        while dropped.recv_timeout(KEEPER_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            let wanted = hour_of(unix_time()).saturating_sub(hours_kept);
            if let Some(hour) = next_step(reached, wanted, moved_at.elapsed())
                && move_forward(&absolute, hour).is_ok()
            {
                (reached, moved_at) = (hour, Instant::now());
            }
        }
    };
    let thread = std::thread::Builder::new().name("ticket keys".into());
    thread.spawn(keep).map_err(failed("update", path))?;
    Ok(sender)
}

/// How far towards the hour that the wall clock wants the file may go, after `elapsed` real time.
fn next_step(reached: u32, wanted: u32, elapsed: Duration) -> Option<u32> {
    let allowed = reached.saturating_add((elapsed.as_secs() / SHORTEST_HOUR.as_secs()) as u32);
    Some(wanted.min(allowed)).filter(|&hour| hour > reached)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_keeper_follows_the_clock_but_not_a_jump() {
        let step = |wanted, minutes: u64| next_step(100, wanted, Duration::from_secs(60 * minutes));
        assert_eq!(
            [step(100, 59), step(101, 60), step(99, 600)],
            [None, Some(101), None]
        );
        assert_eq!([step(9000, 1), step(9000, 61)], [None, Some(102)]);
    }

    #[test]
    fn a_file_that_was_replaced_meanwhile_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("keys");
        let leaked = open(&path, &Seed::generate(100).unwrap()).unwrap();
        fs::remove_file(&path).unwrap();
        open(&path, &Seed::generate(100).unwrap()).unwrap();
        let fresh = fs::read(&path).unwrap();
        assert!(replace(&path, &leaked, 110).is_err());
        assert_eq!(fs::read(&path).unwrap(), fresh);
    }
}
