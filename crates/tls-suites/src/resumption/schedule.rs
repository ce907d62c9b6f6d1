//! A ticket key for each hour.
//!
//! Each hour's seed gives that hour's key and the next hour's seed through HMAC. Servers that
//! start from one seed therefore agree on every later key with nothing but their clocks, and one
//! that has dropped a key cannot compute it again.

use std::collections::VecDeque;
use std::time::SystemTime;

use pk_common::{OsRandom, Random as _, RandomError, SHA256};
use zeroize::Zeroizing;

pub(super) const SECONDS_AN_HOUR: u64 = 3600;

/// Boxed, so that moving it leaves no copy behind.
pub(super) type Secret = Box<Zeroizing<[u8; 32]>>;

/// What gives the keys from `hour`, counted from 1970, onward.
pub(super) struct Seed {
    pub(super) hour: u32,
    pub(super) secret: Secret,
    /// Whether other servers hold it too, and must be able to compute the next.
    pub(super) shared: bool,
}

impl Seed {
    pub(super) fn generate(hour: u32) -> Result<Self, RandomError> {
        let mut secret = Secret::default();
        OsRandom.fill(&mut **secret)?;
        Ok(Self {
            hour,
            secret,
            shared: false,
        })
    }

    fn derive(&self, label: &[u8]) -> Secret {
        let mut derived = Secret::default();
        derived.copy_from_slice(&SHA256.hmac(&**self.secret, &[label]));
        derived
    }

    pub(super) fn advance(&mut self) {
        self.secret = self.derive(b"next seed");
        self.hour += 1;
        // With fresh randomness, a stolen seed does not give the later keys either.
        if !self.shared
            && let Ok(fresh) = Self::generate(self.hour)
        {
            *self = fresh;
        }
    }
}

pub(super) struct Schedule {
    /// The keys of the hours just before that of `next`, oldest first. Never empty.
    keys: VecDeque<Secret>,
    next: Seed,
    hours_kept: u32,
}

impl Schedule {
    /// A schedule that keeps each key for `hours_kept` after its own hour.
    pub(super) fn new(mut seed: Seed, hours_kept: u32) -> Self {
        let keys = VecDeque::from([seed.derive(KEY_LABEL)]);
        seed.advance();
        Self {
            keys,
            next: seed,
            hours_kept,
        }
    }

    /// The key after `hour`'s is held too, for tickets from a server whose clock is ahead.
    pub(super) fn is_ready_for(&self, hour: u32) -> bool {
        self.next.hour > hour + 1
    }

    pub(super) fn advance_to(&mut self, hour: u32) {
        while !self.is_ready_for(hour) {
            self.keys.push_back(self.next.derive(KEY_LABEL));
            self.next.advance();
            if self.first_hour() + self.hours_kept < hour {
                self.keys.pop_front();
            }
        }
    }

    pub(super) fn first_hour(&self) -> u32 {
        self.next.hour - self.keys.len() as u32
    }

    pub(super) fn key(&self, hour: u32) -> Option<&[u8; 32]> {
        let index = hour.checked_sub(self.first_hour())?;
        Some(self.keys.get(index as usize)?)
    }
}

pub(super) fn unix_time() -> u64 {
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed();
    since_epoch.map_or(0, |elapsed| elapsed.as_secs())
}

/// The hour of a Unix time, with room above it for the schedule's sums.
pub(super) fn hour_of(unix_time: u64) -> u32 {
    (unix_time / SECONDS_AN_HOUR).min(u64::from(u32::MAX / 2)) as u32
}

const KEY_LABEL: &[u8] = b"ticket key";
