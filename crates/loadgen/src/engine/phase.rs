//! One stretch of fetching, and what its threads share.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use super::schedule::Lane;
use super::{Job, Progress, own_part};
use crate::{Length, Load};

/// A run is also counted in this many parts, to see how steady it was.
pub(super) const SLICES: usize = 10;
/// Time for each thread to get ready, so that the first fetches are not late.
const THREAD_START: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    OneUser,
    WarmUp,
    Run,
    /// One fetch by each virtual client, before any turn.
    FirstSessions,
    Turn,
    /// One fetch whose body is wanted.
    Capture,
}

/// A phase's fetches all end before the next one starts, so that CPU time is that of the counted
/// fetches and no others.
pub(super) struct Phase {
    pub(super) job: Arc<Job>,
    pub(super) purpose: Purpose,
    pub(super) load: Load,
    pub(super) length: Length,
    /// The most fetches in flight.
    pub(super) parallel: u64,
    /// How many of a closed loop's fetches a client takes at once.
    pub(super) lot: u64,
    pub(super) start: Instant,
    pub(super) started_at: SystemTime,
    /// Fetches that a closed loop has handed out, when their number is limited.
    pub(super) handed_out: AtomicU64,
    pub(super) stop: AtomicBool,
    pub(super) next_url: Arc<AtomicUsize>,
    counts: Vec<LaneCounts>,
    captured: Mutex<Vec<u8>>,
}

/// On cache lines of its own, since its thread writes it for each fetch.
#[derive(Default)]
#[repr(align(128))]
struct LaneCounts {
    ok: AtomicU64,
    failed: AtomicU64,
}

impl Job {
    /// A phase that starts now.
    pub(super) fn phase(self: &Arc<Self>, purpose: Purpose, length: Length) -> Arc<Phase> {
        let closed = |clients: u64| (Load::Parallel(clients as u32), clients);
        let (load, parallel) = match (purpose, length) {
            (Purpose::OneUser, _) => closed(1),
            (Purpose::FirstSessions, Length::Fetches(clients)) => closed(clients),
            _ => (self.plan.load, self.parallel),
        };
        let lead = match purpose {
            Purpose::Run | Purpose::WarmUp => THREAD_START * self.threads as u32,
            _ => Duration::ZERO,
        };
        let is_turn = purpose == Purpose::Turn;
        Arc::new(Phase {
            job: Arc::clone(self),
            purpose,
            load,
            length,
            parallel,
            lot: match (self.plan.http.fetches_per_connection, length) {
                (u64::MAX, _) => 1,
                (whole_connection, Length::Fetches(all)) if is_turn => whole_connection.min(all),
                _ => 1,
            },
            start: Instant::now() + lead,
            started_at: SystemTime::now() + lead,
            handed_out: AtomicU64::new(0),
            stop: AtomicBool::new(false),
            // Turns go on through a list where the last one stopped.
            next_url: if is_turn {
                Arc::clone(&self.turns_next_url)
            } else {
                Arc::default()
            },
            counts: (0..self.threads).map(|_| LaneCounts::default()).collect(),
            captured: Mutex::default(),
        })
    }
}

impl Phase {
    pub(super) fn count(&self, lane: Lane, succeeded: bool) {
        let LaneCounts { ok, failed } = &self.counts[lane.index];
        if succeeded { ok } else { failed }.fetch_add(1, Ordering::Relaxed);
    }

    pub(super) fn progress(&self) -> Progress {
        let sum = |count: fn(&LaneCounts) -> &AtomicU64| {
            let counts = self.counts.iter().map(count);
            counts.map(|count| count.load(Ordering::Relaxed)).sum()
        };
        Progress {
            warming_up: self.purpose == Purpose::WarmUp,
            one_user: self.purpose == Purpose::OneUser,
            elapsed: self.start.elapsed(),
            ok: sum(|lane| &lane.ok),
            failed: sum(|lane| &lane.failed),
        }
    }

    /// The slice that `time` falls in, which is [`SLICES`] or more after the end. A closed loop
    /// with a number of fetches can tell this only of the present.
    pub(super) fn slice_at(&self, time: Instant) -> usize {
        let seconds = (time - self.start).as_secs_f64();
        let share = match (self.length, self.load) {
            (Length::Time(length), _) => seconds / length.as_secs_f64(),
            (Length::Fetches(count), Load::Rate(rate, _)) => seconds * rate / count as f64,
            (Length::Fetches(count), Load::Parallel(_)) => {
                let earlier = self.handed_out.load(Ordering::Relaxed).saturating_sub(1);
                earlier as f64 / own_part(&self.job.plan, count) as f64
            }
        };
        (share * SLICES as f64) as usize
    }

    /// Whether open connections stay for the next phase.
    pub(super) fn keeps_connections(&self) -> bool {
        matches!(self.purpose, Purpose::FirstSessions | Purpose::Turn)
            && self.job.plan.http.fetches_per_connection == u64::MAX
    }

    pub(super) fn captured(&self) -> MutexGuard<'_, Vec<u8>> {
        self.captured.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
