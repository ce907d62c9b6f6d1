//! One thread's counts.

use std::mem::swap;
use std::time::{Duration, Instant, SystemTime};

use tls_endpoint::EarlyData;

use super::phase::{Phase, Purpose};
use super::schedule::Due;
use crate::net::{Fault, Opening};
use crate::{Arrivals, Cause, Length, Load, Negotiated, RunResult, Timings, Traffic};

const MAX_EXAMPLE_CHARS: usize = 300;
/// Of a number of fetches, those that end after this share are stragglers.
const BULK: f64 = 0.95;

#[derive(Default)]
pub(super) struct Tally {
    pub(super) result: RunResult,
    all: Timings,
    /// Those of all full handshakes, and of all resumed ones.
    handshake_bytes: [Traffic; 2],
    /// The times of the fetches that fell due in each tenth of the run. Empty if none are kept.
    pub(super) slices: Vec<Timings>,
    /// When each fetch succeeded since the last one started.
    pub(super) last_successes: Vec<Instant>,
    /// From the phase's start until that of its last fetch, and until its end.
    pub(super) last_start: Duration,
    pub(super) elapsed: Duration,
    /// For how long the busiest thread had work.
    pub(super) busy: Duration,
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
        let handshake = opening.handshake();
        let times = (connect_time, handshake.map(|(time, _)| time));
        self.all.record_opening(times);
        if let Some(slice) = self.slices.get_mut(due.slice) {
            slice.record_opening(times);
        }
        let Some((_, agreed)) = handshake else {
            return;
        };
        let (result, kind) = (&mut self.result, usize::from(agreed.resumed));
        [&mut result.full, &mut result.resumed][kind].record_opening(times);
        self.handshake_bytes[kind].sent += agreed.bytes.sent as u64;
        self.handshake_bytes[kind].received += agreed.bytes.received as u64;
        let handshakes = &mut result.handshakes;
        handshakes.resumed += u64::from(agreed.resumed);
        handshakes.full += u64::from(!agreed.resumed);
        handshakes.resumption_refused += u64::from(opening.resume && !agreed.resumed);
        handshakes.hello_retries += u64::from(agreed.hello_retried);
        handshakes.early_data += u64::from(agreed.early_data == EarlyData::Accepted);
        handshakes.early_data_refused += u64::from(agreed.early_data == EarlyData::Refused);
        result.add_negotiated(Negotiated {
            version: agreed.version,
            suite: agreed.suite,
            group: agreed.group,
            key_type: agreed.key_type,
            signature_scheme: agreed.signature_scheme,
            count: 1,
        });
    }

    /// Moves the totals into the result, once nothing more is counted.
    pub(super) fn close(&mut self) {
        let result = &mut self.result;
        swap(&mut result.connect_ms, &mut self.all.connect_ms);
        swap(&mut result.handshake_ms, &mut self.all.handshake_ms);
        swap(&mut result.established_ms, &mut self.all.established_ms);
        swap(
            &mut result.first_response_ms,
            &mut self.all.first_response_ms,
        );
        swap(&mut result.total_ms, &mut self.all.total_ms);
        let mean = |total: Traffic, count: u64| Traffic {
            sent: (total.sent + count / 2) / count.max(1),
            received: (total.received + count / 2) / count.max(1),
        };
        let [full, resumed] = self.handshake_bytes;
        result.handshake_bytes.full = mean(full, result.handshakes.full);
        result.handshake_bytes.resumed = mean(resumed, result.handshakes.resumed);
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
        let by_kind = marks.resumed.map(|resumed| match resumed {
            true => &mut result.resumed,
            false => &mut result.full,
        });
        for timings in by_kind
            .into_iter()
            .chain([&mut self.all])
            .chain(self.slices.get_mut(marks.due.slice))
        {
            timings.first_response_ms.record_many(first_response, count);
            timings.total_ms.record_many(total, count);
        }
    }

    /// Adds the closed tally of another thread.
    pub(super) fn add(&mut self, other: &Self) {
        self.result.add(&other.result, 0.0);
        let slices = self.slices.iter_mut().zip(&other.slices);
        slices.for_each(|(sum, slice)| sum.add(slice));
        self.last_successes.extend(&other.last_successes);
        self.last_start = self.last_start.max(other.last_start);
        self.elapsed = self.elapsed.max(other.elapsed);
        self.busy = self.busy.max(other.busy);
    }

    /// Works out how long `phase` lasted, from the tally of all its threads.
    pub(super) fn set_times(&mut self, phase: &Phase) {
        self.last_successes.sort_unstable();
        let (start, elapsed) = (phase.start, self.elapsed);
        let paced = |shortest: Duration, least_done| {
            self.paced_time(start, start + shortest.max(self.last_start), least_done)
        };
        let time = match (phase.length, phase.load) {
            _ if self.result.stopped_early => elapsed,
            (Length::Time(time), _) => paced(time, 0.0).unwrap_or(time),
            // The last fetch of an open loop has its gap too, or the rate would come out high.
            (Length::Fetches(count), Load::Rate(rate, Arrivals::Even)) => {
                let window = Duration::from_secs_f64(count as f64 / rate);
                paced(window, 0.0).unwrap_or(elapsed.max(window))
            }
            (Length::Fetches(_), _) if phase.purpose == Purpose::Turn => elapsed,
            (Length::Fetches(_), _) => paced(Duration::ZERO, BULK).unwrap_or(elapsed),
        };
        let since_1970 = phase.started_at.duration_since(SystemTime::UNIX_EPOCH);
        self.result.started_at = since_1970.unwrap_or_default().as_secs_f64();
        self.result.seconds = time.as_secs_f64();
        self.result.client.busy = self.busy.div_duration_f64(time).min(1.0);
    }

    /// How long the successful fetches took at the best pace that held from `start` until
    /// `earliest_end` or later, by when a share `least_done` of them had ended.
    ///
    /// That pace is never above what the server really did, and a straggler cannot lower it.
    fn paced_time(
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
