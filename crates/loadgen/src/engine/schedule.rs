//! When each of a thread's fetches is due. Open and closed loops differ only here.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::own_part;
use super::phase::Phase;
use crate::{Arrivals, Length, Load};

/// How long after the end of an open loop its overdue fetches may still start.
const CATCH_UP: Duration = Duration::from_secs(1);
const JITTER: f64 = 0.1;
/// Fetches that never started are counted in lots of this share of those that remain.
const MISSED_LOT: f64 = 0.001;

/// When a fetch fell due, and in which tenth of the run.
#[derive(Clone, Copy)]
pub(super) struct Due {
    pub(super) at: Instant,
    pub(super) slice: usize,
}

/// One of a process's threads.
#[derive(Clone, Copy)]
pub(super) struct Lane {
    pub(super) index: usize,
    pub(super) of: usize,
}

pub(super) struct Schedule {
    phase: Arc<Phase>,
    /// None in a closed loop, where a fetch is due whenever a client is free.
    arrivals: Option<ArrivalTimes>,
    over: bool,
}

impl Schedule {
    pub(super) fn new(phase: Arc<Phase>, lane: Lane) -> Self {
        let plan = &phase.job.plan;
        let (shard, shards) = plan
            .shard
            .map_or((0, 1), |shard| (shard.position(), shard.count()));
        let arrivals = match phase.load {
            Load::Parallel(_) => None,
            Load::Rate(rate, kind) => {
                let first = u64::from(shard) + u64::from(shards) * lane.index as u64;
                Some(ArrivalTimes::new(
                    rate,
                    kind,
                    first,
                    u64::from(shards) * lane.of as u64,
                ))
            }
        };
        Self {
            phase,
            arrivals,
            over: false,
        }
    }

    /// Takes a fetch that is due by `now`. `held` is what remains of the client's last lot.
    pub(super) fn take(&mut self, now: Instant, held: &mut u64) -> Option<Due> {
        if self.is_too_late(now) {
            self.over = true;
            return None;
        }
        if self.arrivals.is_some() {
            return self.take_arrivals(now, 1);
        }
        let phase = &*self.phase;
        if let (Length::Fetches(count), 0) = (phase.length, *held) {
            let first = phase.handed_out.fetch_add(phase.lot, Ordering::Relaxed);
            let left = own_part(&phase.job.plan, count).saturating_sub(first);
            *held = left.min(phase.lot);
            self.over |= left == 0;
        }
        if matches!(phase.length, Length::Fetches(_)) {
            *held = held.checked_sub(1)?;
        }
        Some(Due {
            at: now,
            slice: phase.slice_at(now),
        })
    }

    /// Whether no fetch may start any more.
    pub(super) fn is_too_late(&self, now: Instant) -> bool {
        let (phase, catch_up) = (&*self.phase, CATCH_UP * u32::from(self.is_open_loop()));
        phase.stop.load(Ordering::Relaxed)
            || matches!(phase.length, Length::Time(time) if now >= phase.start + time + catch_up)
    }

    /// Takes some of the fetches of an open loop that were due by `now` and never started, and
    /// says how many. There may be billions.
    pub(super) fn take_missed(&mut self, now: Instant) -> Option<(Due, u64)> {
        let arrivals = self.arrivals.as_ref()?;
        let elapsed = (now - self.phase.start).as_secs_f64();
        let left = match self.phase.length {
            Length::Time(time) => {
                (elapsed.min(time.as_secs_f64()) - arrivals.seconds) * arrivals.rate
            }
            Length::Fetches(count) => f64::min(
                (elapsed - arrivals.seconds) * arrivals.rate,
                count.saturating_sub(arrivals.number) as f64,
            ),
        };
        let count = ((left * MISSED_LOT) as u64 / arrivals.stride).max(1);
        Some((self.take_arrivals(now, count)?, count))
    }

    fn take_arrivals(&mut self, now: Instant, count: u64) -> Option<Due> {
        let at = self.next_arrival().filter(|due| *due <= now)?;
        self.arrivals.as_mut()?.advance(count);
        let slice = self.phase.slice_at(at);
        Some(Due { at, slice })
    }

    /// When the next fetch of an open loop is due.
    pub(super) fn next_arrival(&self) -> Option<Instant> {
        let arrivals = self.arrivals.as_ref()?;
        let within = match self.phase.length {
            Length::Time(time) => arrivals.seconds < time.as_secs_f64(),
            Length::Fetches(count) => arrivals.number < count,
        };
        within.then(|| self.phase.start + Duration::from_secs_f64(arrivals.seconds))
    }

    pub(super) fn is_open_loop(&self) -> bool {
        self.arrivals.is_some()
    }

    /// Whether no more fetches will start.
    pub(super) fn is_over(&self) -> bool {
        self.over || (self.is_open_loop() && self.next_arrival().is_none())
    }
}

/// Every `stride`th arrival of the whole run, so that threads and shards interleave evenly.
struct ArrivalTimes {
    rate: f64,
    kind: Arrivals,
    stride: u64,
    /// The next arrival's number in the whole run, and its time.
    number: u64,
    seconds: f64,
    random: fastrand::Rng,
}

impl ArrivalTimes {
    fn new(rate: f64, kind: Arrivals, first: u64, stride: u64) -> Self {
        let mut times = Self {
            rate,
            kind,
            stride,
            number: first,
            seconds: first as f64 / rate,
            random: fastrand::Rng::new(),
        };
        if kind == Arrivals::Poisson {
            times.seconds = times.random_gap();
        }
        times
    }

    fn advance(&mut self, count: u64) {
        self.number += count * self.stride;
        self.seconds = match self.kind {
            Arrivals::Even => self.number as f64 / self.rate,
            Arrivals::Jitter | Arrivals::Poisson => {
                self.seconds + self.random_gap() + ((count - 1) * self.stride) as f64 / self.rate
            }
        };
    }

    fn random_gap(&mut self) -> f64 {
        let uniform = self.random.f64();
        let factor = match self.kind {
            Arrivals::Poisson => -(1.0 - uniform).ln(),
            _ => 1.0 + JITTER * (2.0 * uniform - 1.0),
        };
        factor * self.stride as f64 / self.rate
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The mean and standard deviation of the gaps, in units of the even gap.
    fn gaps(kind: Arrivals) -> (f64, f64) {
        let mut times = ArrivalTimes::new(4.0, kind, 1, 4);
        times.random.seed(3);
        let mut next_gap = || {
            let before = times.seconds;
            times.advance(1);
            times.seconds - before
        };
        let gaps: Vec<f64> = (0..100_000).map(|_| next_gap()).collect();
        let mean = gaps.iter().sum::<f64>() / 1e5;
        (
            mean,
            (gaps.iter().map(|gap| (gap - mean).powi(2)).sum::<f64>() / 1e5).sqrt(),
        )
    }

    #[test]
    fn each_kind_has_the_rate_and_its_own_spread() {
        let uniform = JITTER / 3f64.sqrt();
        for (kind, spread) in [
            (Arrivals::Even, 0.0),
            (Arrivals::Jitter, uniform),
            (Arrivals::Poisson, 1.0),
        ] {
            let (mean, deviation) = gaps(kind);
            assert!(
                (mean - 1.0).abs() < 0.01 && (deviation - spread).abs() < 0.02,
                "{kind:?}: {mean}, {deviation}"
            );
        }
    }
}
