//! One thread's counts.

use std::time::{Duration, Instant};

use tls_endpoint::Negotiated;
use tls_suites::catalogue::{Group, Suite, Version};

use crate::net::{Fault, Opening};
use crate::{Cause, RunResult, Timings};

const MAX_EXAMPLE_CHARS: usize = 300;

#[derive(Default)]
pub(super) struct Tally {
    pub(super) result: RunResult,
    pub(super) last_success: Option<Instant>,
    agreed: Vec<(Parameters, u64)>,
}

type Parameters = (Version, Suite, Option<Group>);

/// How far a fetch has got.
#[derive(Clone, Copy)]
pub(super) struct Marks {
    pub(super) due: Instant,
    pub(super) first_response: Option<Instant>,
    /// Whether the handshake before its first response resumed, if there was one.
    pub(super) resumed: Option<bool>,
    pub(super) body_bytes: u64,
    /// Time that the throttle has added, which the timeout does not count.
    pub(super) throttled: Duration,
}

impl Marks {
    pub(super) fn new(due: Instant) -> Self {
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
            self.first_response.unwrap_or(end) - self.due,
            end - self.due,
        )
    }
}

impl Tally {
    pub(super) fn opened(&mut self, opening: &Opening) {
        let Some(connect_time) = opening.connect_time else {
            return;
        };
        self.result.connect_ms.record(connect_time);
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
        self.count_parameters(agreed);
    }

    pub(super) fn succeeded(&mut self, marks: &Marks, end: Instant) {
        self.result.fetches.ok += 1;
        self.result.body_bytes += marks.body_bytes;
        self.last_success = Some(end);
        self.waited(marks, end);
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
            self.waited(marks, end);
        }
    }

    /// Puts a fetch's times, up to `end`, in the histograms.
    pub(super) fn waited(&mut self, marks: &Marks, end: Instant) {
        let (first_response, total) = marks.times(end);
        self.result.first_response_ms.record(first_response);
        self.result.total_ms.record(total);
        if let Some(resumed) = marks.resumed {
            let timings = self.timings(resumed);
            timings.first_response_ms.record(first_response);
            timings.total_ms.record(total);
        }
    }

    pub(super) fn into_result(mut self) -> RunResult {
        let named = |((version, suite, group), count): (Parameters, u64)| crate::Negotiated {
            version: version.name().to_owned(),
            suite: suite.name().to_owned(),
            group: group.map_or("", Group::name).to_owned(),
            count,
        };
        self.result.negotiated = self.agreed.into_iter().map(named).collect();
        self.result
    }

    fn timings(&mut self, resumed: bool) -> &mut Timings {
        if resumed {
            &mut self.result.resumed
        } else {
            &mut self.result.full
        }
    }

    fn count_parameters(&mut self, agreed: Negotiated) {
        let parameters = (agreed.version, agreed.suite, agreed.group);
        match self.agreed.iter_mut().find(|(seen, _)| *seen == parameters) {
            Some((_, count)) => *count += 1,
            None => self.agreed.push((parameters, 1)),
        }
    }
}
