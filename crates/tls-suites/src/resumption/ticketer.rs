//! Session tickets.
//!
//! A ticket is a version byte, the hour of its key and a random nonce, and then the session and
//! its time of issue under ChaCha20-Poly1305. The time is hidden because it would let an
//! eavesdropper link a resumed connection to the first one.

use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;
use std::{fmt, io};

use pk_common::{Random as _, RandomError};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use rustls::server::ProducesTickets;
use zeroize::Zeroizing;

use super::key_file;
use super::schedule::{SECONDS_AN_HOUR, Schedule, Seed, hour_of, unix_time};
use crate::random::BlockRandom;

/// Issues session tickets for [`rustls::ServerConfig::ticketer`], with a new key every hour.
///
/// A key is wiped from memory, at the next use of the ticketer, once its last ticket has expired.
///
/// rustls renews the ticket at each resumption, so a client that keeps coming back is never asked
/// for its certificate again. `tls-endpoint` ends sessions at a fixed age.
///
/// ```
/// use std::sync::Arc;
/// use tls_suites::{Ticketer, TicketerError};
///
/// fn resume_by_ticket(config: &mut rustls::ServerConfig) -> Result<(), TicketerError> {
///     config.ticketer = Arc::new(Ticketer::new(Ticketer::DEFAULT_LIFETIME)?);
///     Ok(())
/// }
/// ```
pub struct Ticketer {
    schedule: RwLock<Schedule>,
    lifetime_seconds: u32,
    /// Dropping it ends the thread that moves the key file forward.
    keeper: Option<Sender<()>>,
    file_problem: Option<String>,
}

impl Ticketer {
    /// A lifetime that suits most servers.
    pub const DEFAULT_LIFETIME: Duration = Duration::from_secs(6 * SECONDS_AN_HOUR);
    /// The longest lifetime that TLS 1.3 allows: seven days.
    pub const MAX_LIFETIME: Duration = Duration::from_secs(7 * 24 * SECONDS_AN_HOUR);

    /// A ticketer with keys of its own, whose tickets are good for `lifetime`.
    pub fn new(lifetime: Duration) -> Result<Self, TicketerError> {
        Self::with_seed(lifetime, unix_time(), Ok)
    }

    /// A ticketer whose keys follow from the file at `path`, which it creates if there is none.
    ///
    /// Servers with copies of one file accept each other's tickets, and change keys together with
    /// no contact between them, if their clocks agree to within an hour.
    ///
    /// Now and every hour, a thread replaces the file's secret with the oldest that unexpired
    /// tickets need. If it cannot, the keys still change, and [`Self::file_problem`] says so.
    pub fn from_file(path: impl AsRef<Path>, lifetime: Duration) -> Result<Self, TicketerError> {
        Self::from_file_at(path.as_ref(), lifetime, unix_time())
    }

    /// Why the key file cannot move forward, if that was so when it was opened. Tell the user.
    pub fn file_problem(&self) -> Option<&str> {
        self.file_problem.as_deref()
    }

    fn from_file_at(path: &Path, lifetime: Duration, now: u64) -> Result<Self, TicketerError> {
        let mut ticketer = Self::with_seed(lifetime, now, |fresh| key_file::open(path, &fresh))?;
        let hours = hours_kept(lifetime);
        let oldest = hour_of(now).saturating_sub(hours);
        ticketer.file_problem = if ticketer.schedule_at(now).first_hour() > hour_of(now) + 1 {
            Some(format!(
                "the ticket key file {} starts in the future, so its key will not change until \
                 then; set the clock right, or delete the file to have a new one made",
                path.display()
            ))
        } else {
            key_file::move_forward(path, oldest).err().map(|error| {
                format!(
                    "{error}; whoever reads it later can open every ticket issued since it was \
                     written, so make it and its folder writable, or replace it every day"
                )
            })
        };
        ticketer.keeper = Some(key_file::spawn_keeper(path, oldest, hours)?);
        Ok(ticketer)
    }

    fn with_seed(
        lifetime: Duration,
        now: u64,
        choose_seed: impl FnOnce(Seed) -> Result<Seed, TicketerError>,
    ) -> Result<Self, TicketerError> {
        if !(Duration::from_secs(1)..=Self::MAX_LIFETIME).contains(&lifetime) {
            return Err(TicketerError::Lifetime(lifetime));
        }
        let hour = hour_of(now);
        let seed = choose_seed(Seed::generate(hour)?)?;
        let mut schedule = Schedule::new(seed, hours_kept(lifetime));
        schedule.advance_to(hour);
        Ok(Self {
            schedule: RwLock::new(schedule),
            lifetime_seconds: lifetime.as_secs() as u32,
            keeper: None,
            file_problem: None,
        })
    }

    fn seal(&self, session: &[u8], now: u64) -> Option<Vec<u8>> {
        let len = HEADER_LEN + session.len() + TIME_LEN + CHACHA20_POLY1305.tag_len();
        if len > MAX_TICKET_LEN {
            return None;
        }
        let mut nonce = [0; NONCE_LEN];
        BlockRandom.fill(&mut nonce).ok()?;
        let schedule = self.schedule_at(now);
        // If the clock was set back, the key for this hour may be gone.
        let hour = hour_of(now).max(schedule.first_hour());
        let cipher = cipher(&schedule, hour)?;

        let mut ticket = Vec::with_capacity(len);
        for part in [&[FORMAT][..], &hour.to_be_bytes(), &nonce, session] {
            ticket.extend_from_slice(part);
        }
        ticket.extend_from_slice(&now.to_be_bytes());
        let (header, body) = ticket.split_at_mut(HEADER_LEN);
        let nonce = Nonce::assume_unique_for_key(nonce);
        let tag = cipher.seal_in_place_separate_tag(nonce, Aad::from(header), body);
        ticket.extend_from_slice(tag.ok()?.as_ref());
        Some(ticket)
    }

    fn open(&self, ticket: &[u8], now: u64) -> Option<Vec<u8>> {
        let (header, body) = ticket.split_first_chunk::<HEADER_LEN>()?;
        let [FORMAT, a, b, c, d, nonce @ ..] = *header else {
            return None;
        };
        let cipher = cipher(&self.schedule_at(now), u32::from_be_bytes([a, b, c, d]))?;
        let mut body = Zeroizing::new(body.to_vec());
        let nonce = Nonce::assume_unique_for_key(nonce);
        let opened = cipher.open_in_place(nonce, Aad::from(header), &mut body);
        let (session, issued) = opened.ok()?.split_last_chunk::<TIME_LEN>()?;
        let age = now.saturating_sub(u64::from_be_bytes(*issued));
        if age > u64::from(self.lifetime_seconds) {
            return None;
        }
        let len = session.len();
        body.truncate(len);
        Some(std::mem::take(&mut body))
    }

    fn schedule_at(&self, now: u64) -> RwLockReadGuard<'_, Schedule> {
        loop {
            let schedule = self.schedule.read().unwrap_or_else(PoisonError::into_inner);
            if schedule.is_ready_for(hour_of(now)) {
                return schedule;
            }
            drop(schedule);
            let schedule = self.schedule.write();
            (schedule.unwrap_or_else(PoisonError::into_inner)).advance_to(hour_of(now));
        }
    }
}

impl ProducesTickets for Ticketer {
    fn enabled(&self) -> bool {
        true
    }

    fn lifetime(&self) -> u32 {
        self.lifetime_seconds
    }

    fn encrypt(&self, session: &[u8]) -> Option<Vec<u8>> {
        self.seal(session, unix_time())
    }

    fn decrypt(&self, ticket: &[u8]) -> Option<Vec<u8>> {
        self.open(ticket, unix_time())
    }
}

impl fmt::Debug for Ticketer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ticketer")
            .field("lifetime_seconds", &self.lifetime_seconds)
            .finish_non_exhaustive()
    }
}

/// Why a [`Ticketer`] could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TicketerError {
    /// The lifetime is out of range.
    #[error("tickets cannot last {0:?}; choose a lifetime from 1 second to 7 days")]
    Lifetime(Duration),
    /// The key file could not be read, created or updated.
    #[error("cannot {action} the ticket key file {}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// `read`, `create` or `update`.
        action: &'static str,
        /// The key file.
        path: PathBuf,
        /// What the operating system said.
        source: io::Error,
    },
    /// The file holds something else.
    #[error(
        "{} is not a ticket key file: {reason}; name a file that does not exist to have one made",
        path.display()
    )]
    #[non_exhaustive]
    Malformed {
        /// The key file.
        path: PathBuf,
        /// What is wrong with it.
        reason: &'static str,
    },
    /// The operating system gave no randomness.
    #[error(transparent)]
    Random(#[from] RandomError),
}

const FORMAT: u8 = 1;
const HEADER_LEN: usize = 1 + 4 + NONCE_LEN;
const TIME_LEN: usize = 8;
/// TLS gives a ticket's length in 16 bits.
const MAX_TICKET_LEN: usize = u16::MAX as usize;

fn hours_kept(lifetime: Duration) -> u32 {
    lifetime.as_secs().div_ceil(SECONDS_AN_HOUR) as u32
}

/// Made for each ticket, which costs ChaCha20 nothing, because ring does not wipe its keys.
fn cipher(schedule: &Schedule, hour: u32) -> Option<LessSafeKey> {
    let key = UnboundKey::new(&CHACHA20_POLY1305, schedule.key(hour)?);
    key.ok().map(LessSafeKey::new)
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    const HOUR: u64 = SECONDS_AN_HOUR;
    const SESSION: &[u8] = b"a session";

    /// Two servers with one key file, and a time on the hour soon after they started.
    fn fleet(lifetime_seconds: u64) -> ([Ticketer; 2], u64) {
        let folder = tempfile::tempdir().unwrap();
        let lifetime = Duration::from_secs(lifetime_seconds);
        let open = |()| Ticketer::from_file(folder.path().join("keys"), lifetime).unwrap();
        ([(); 2].map(open), (unix_time() / HOUR + 2) * HOUR)
    }

    /// A file that version 0.1.0 of `https-server` made, and a ticket that it issued in that hour.
    const STORED_FILE: &str = include_str!("../../tests/stored/ticket.keys");
    const STORED_TICKET: &str = include_str!("../../tests/stored/ticket.hex");
    const STORED_START: u64 = 1_798_585_200;

    fn open_after(hours: u64, path: &Path) -> Ticketer {
        Ticketer::from_file_at(
            path,
            6 * Duration::from_secs(HOUR),
            STORED_START + hours * HOUR,
        )
        .unwrap()
    }

    #[test]
    fn a_stored_file_opens_its_tickets_until_they_expire_and_never_again() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("keys");
        fs::write(&path, STORED_FILE).unwrap();
        let ticket = hex::decode(STORED_TICKET.trim()).unwrap();
        let opens =
            |hours| (open_after(hours, &path).open(&ticket, STORED_START + hours * HOUR)).is_some();
        assert!(opens(0) && opens(6));
        assert_eq!(fs::read_to_string(&path).unwrap(), STORED_FILE);
        // Setting the clock back is what a thief of the file would do.
        assert!(!opens(7) && !opens(0));
        open_after(9000, &path);
        assert!(
            open_after(8, &path)
                .file_problem()
                .unwrap()
                .contains("in the future")
        );
    }

    #[test]
    fn a_file_that_moves_stays_in_step_with_its_copies_and_keeps_its_link_and_mode() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link, copy] = ["file", "link", "copy"].map(|name| folder.path().join(name));
        for (path, mode) in [(&file, 0o640), (&copy, 0o400)] {
            fs::write(path, STORED_FILE).unwrap();
            fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
        }
        symlink(&file, &link).unwrap();
        for hours in [0, 10, 11, 500] {
            let now = STORED_START + hours * HOUR;
            let (moving, frozen) = (open_after(hours, &link), open_after(hours, &copy));
            let ticket = moving.seal(SESSION, now).unwrap();
            assert_eq!(frozen.open(&ticket, now).unwrap(), SESSION);
            assert_eq!(
                open_after(hours, &file).open(&ticket, now).unwrap(),
                SESSION
            );
            assert_eq!(moving.file_problem(), None);
            assert!(frozen.file_problem().unwrap().contains("cannot update"));
        }
        let start = format!("start = {}\n", STORED_START + 494 * HOUR);
        assert!(link.is_symlink() && fs::read_to_string(&file).unwrap().contains(&start));
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
        assert_eq!(fs::read_to_string(&copy).unwrap(), STORED_FILE);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
    }

    #[test]
    fn a_ticket_lasts_exactly_its_lifetime() {
        for lifetime in [1, 600, HOUR, HOUR + 1, 6 * HOUR, 168 * HOUR] {
            for offset in [0, HOUR - 1] {
                let ([one, other], start) = fleet(lifetime);
                let ticket = one.seal(SESSION, start + offset).unwrap();
                let last = start + offset + lifetime;
                assert_eq!(other.open(&ticket, last).unwrap(), SESSION);
                assert_eq!(other.open(&ticket, last + 1), None);
            }
        }
    }

    #[test]
    fn a_busy_and_an_idle_server_agree_after_a_month() {
        let ([busy, idle], start) = fleet(HOUR);
        let hours = (0..720).map(|hour| start + hour * HOUR);
        let last = hours.map(|now| (now, busy.seal(SESSION, now).unwrap()));
        let (now, ticket) = last.max().unwrap();
        assert_eq!(idle.open(&ticket, now).unwrap(), SESSION);
    }

    #[test]
    fn keys_change_hourly_and_are_dropped_for_good() {
        let ([ticketer, _], start) = fleet(HOUR);
        let key = |now, of| ticketer.schedule_at(now).key(hour_of(of)).copied();
        assert_ne!(
            key(start, start).unwrap(),
            key(start, start + HOUR).unwrap()
        );
        let ticket = ticketer.seal(SESSION, start).unwrap();
        assert_eq!(key(start + 2 * HOUR, start), None);
        assert_eq!(ticketer.open(&ticket, start), None);
    }

    #[test]
    fn clocks_may_differ_by_an_hour() {
        let ([ahead, behind], start) = fleet(6 * HOUR);
        let ticket = ahead.seal(SESSION, start + HOUR).unwrap();
        assert_eq!(behind.open(&ticket, start).unwrap(), SESSION);
    }

    #[test]
    fn tickets_still_work_after_the_clock_is_set_back() {
        let ([ticketer, _], start) = fleet(HOUR);
        ticketer.seal(SESSION, start + 100 * HOUR).unwrap();
        let ticket = ticketer.seal(SESSION, start).unwrap();
        assert_eq!(ticketer.open(&ticket, start).unwrap(), SESSION);
    }
}
