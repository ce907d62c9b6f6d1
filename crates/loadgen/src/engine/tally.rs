//! One thread's counts.

use std::time::{Duration, Instant};

use super::schedule::Due;
use crate::net::{Fault, Opening};
use crate::{Cause, Negotiated, RunResult, Timings};

const MAX_EXAMPLE_CHARS: usize = 300;

#[derive(Default)]
pub(super) struct Tally {
    pub(super) result: RunResult,
    /// The times of the fetches that fell due in each tenth of the run. Empty if none are kept.
    pub(super) slices: Vec<Timings>,
    /// When each fetch succeeded since the last one started.
    pub(super) last_successes: Vec<Instant>,
}

/// How far a fetch has got.
#[derive(Clone, Copy)]
pub(super) struct Marks {
    pub(super) due: Due,
    pub(super) first_response: Option<Instant>,
    /// Whether the handshake before its first response resumed, if there was one.
    pub(super) resumed: Option<bool>,
    pub(super) body_bytes: u64,
    /// Time that the throttle has added, which the timeout does not count.
    pub(super) throttled: Duration,
}

impl Marks {
    pub(super) fn new(due: Due) -> Self {
        Self {
            due,
            first_response: None,
            resumed: None,
            body_bytes: 0,
            throttled: Duration::ZERO,
        }
    }

    /// The time to the first response and the total, or as much of them as has passed by `end`.
    fn times(&self, end: Instant) -> (Duration, Duration) {
        (
            self.first_response.unwrap_or(end) - self.due.at,
            end - self.due.at,
        )
    }
}

impl Tally {
    pub(super) fn opened(&mut self, opening: &Opening, due: Due) {
        let Some(connect_time) = opening.connect_time else {
            return;
        };
        self.result.connect_ms.record(connect_time);
        if let Some(slice) = self.slices.get_mut(due.slice) {
            slice.connect_ms.record(connect_time);
            if let Some((time, _)) = opening.handshake {
                slice.handshake_ms.record(time);
            }
        }
        let Some((handshake_time, agreed)) = opening.handshake else {
            return;
        };
        self.result.handshake_ms.record(handshake_time);
        let timings = self.timings(agreed.resumed);
        timings.connect_ms.record(connect_time);
        timings.handshake_ms.record(handshake_time);
        let handshakes = &mut self.result.handshakes;
        handshakes.resumed += u64::from(agreed.resumed);
        handshakes.full += u64::from(!agreed.resumed);
        handshakes.resumption_refused += u64::from(opening.resume && !agreed.resumed);
        self.result.add_negotiated(Negotiated {
            version: agreed.version,
            suite: agreed.suite,
            group: agreed.group,
            key_type: None,
            signature_scheme: None,
            count: 1,
        });
    }

    pub(super) fn succeeded(&mut self, marks: &Marks, end: Instant) {
        self.result.fetches.ok += 1;
        self.result.body_bytes += marks.body_bytes;
        self.last_successes.push(end);
        self.waited(marks, end, 1);
    }

    pub(super) fn failed(&mut self, marks: &Marks, end: Instant, fault: &Fault) {
        self.result.fetches.failed += 1;
        *self.result.errors.entry(fault.cause).or_default() += 1;
        self.result
            .error_examples
            .entry(fault.cause)
            .or_insert_with(|| {
                tool_support::printable(&fault.detail)
                    .chars()
                    .take(MAX_EXAMPLE_CHARS)
                    .collect()
            });
        // A quick failure would flatter the percentiles, and so would leaving out a slow one.
        if fault.cause == Cause::Timeout {
            self.waited(marks, end, 1);
        }
    }

    /// Counts fetches of an open loop that never started.
    pub(super) fn missed(&mut self, due: Due, end: Instant, count: u64) {
        self.result.fetches.missed += count;
        self.waited(&Marks::new(due), end, count);
    }

    /// Puts the times of `count` like fetches, up to `end`, in the histograms.
    pub(super) fn waited(&mut self, marks: &Marks, end: Instant, count: u64) {
        let (first_response, total) = marks.times(end);
        let result = &mut self.result;
        result.first_response_ms.record_many(first_response, count);
        result.total_ms.record_many(total, count);
        let by_kind = marks.resumed.map(|resumed| match resumed {
            true => &mut result.resumed,
            false => &mut result.full,
        });
        for timings in by_kind
            .into_iter()
            .chain(self.slices.get_mut(marks.due.slice))
        {
            timings.first_response_ms.record_many(first_response, count);
            timings.total_ms.record_many(total, count);
        }
    }

    /// How long the successful fetches took at the best pace that held from `start` until
    /// `earliest_end` or later, by when a share `least_done` of them had ended.
    ///
    /// That pace is never above what the server really did, and a straggler cannot lower it.
    pub(super) fn paced_time(
        &self,
        start: Instant,
        earliest_end: Instant,
        least_done: f64,
    ) -> Option<Duration> {
        let all = self.result.fetches.ok;
        let before = all - self.last_successes.len() as u64;
        let ends = std::iter::once(&earliest_end).chain(&self.last_successes);
        ends.zip(before..)
            .filter(|&(_, done)| done > 0 && done as f64 >= least_done * all as f64)
            .map(|(&end, done)| (end.max(earliest_end) - start).mul_f64(all as f64 / done as f64))
            .min()
    }

    fn timings(&mut self, resumed: bool) -> &mut Timings {
        if resumed {
            &mut self.result.resumed
        } else {
            &mut self.result.full
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rate of a run of 5 s in which `early` fetches ended in time, and the others at `late`.
    fn rate(early: u64, late: impl IntoIterator<Item = f64>) -> f64 {
        let (start, mut tally) = (Instant::now(), Tally::default());
        let at = |seconds| start + Duration::from_secs_f64(seconds);
        tally.last_successes = late.into_iter().map(at).collect();
        let all = early + tally.last_successes.len() as u64;
        tally.result.fetches.ok = all;
        (all as f64 / tally.paced_time(start, at(5.0), 0.0).unwrap().as_secs_f64()).round()
    }

    #[test]
    fn the_pace_is_the_servers_whatever_is_in_flight_at_the_end() {
        assert_eq!(rate(1280, [7.0, 8.0]), 256.0, "stragglers");
        assert_eq!(rate(64, [5.001; 16]), 16.0, "a slow server");
        let queue = (1..=800).map(|place| 5.0 + f64::from(place) / 200.0);
        assert_eq!(rate(1000, queue), 200.0, "a long queue");
    }
}
