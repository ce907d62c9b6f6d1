//! Adding results: those of threads, and those of shards.

use std::collections::{BTreeMap, BTreeSet};

use super::latency::MAX_COUNT;
use super::{Negotiated, RunResult, Timings, Traffic, Unmeasured};
use crate::Error;

/// The share of the shards' time that one of them must have watched to speak for all.
const COVERED: f64 = 0.95;

/// Joins the results of one run's shards exactly, by adding their counts and histograms.
///
/// A missing shard makes the result invalid, with a warning that names it. Results that are not
/// distinct shards of one run are an error.
pub(crate) fn merge(parts: &[RunResult]) -> Result<RunResult, Error> {
    let first = parts
        .first()
        .ok_or_else(|| Error::new("there are no results to merge"))?;
    check_one_run(first, parts)?;
    let starts = || parts.iter().map(|part| part.started_at);
    let start = starts().fold(f64::INFINITY, f64::min);
    let mut whole = RunResult {
        settings: first.settings.clone(),
        started_at: start,
        merged: true,
        ..RunResult::default()
    };
    for part in parts {
        whole.add(part, part.started_at - start);
        whole.shards.extend(&part.shards);
    }
    whole.shards.sort_by_key(|shard| shard.index());
    if let Some(seconds) = server_cpu_of(parts) {
        whole.set_server_cpu(seconds);
    }
    whole.conclude();
    Ok(whole)
}

/// None if no shard watched the server.
fn server_cpu_of(parts: &[RunResult]) -> Option<Result<f64, Unmeasured>> {
    if let Some(why) = parts.iter().find_map(|part| part.server_cpu_unmeasured) {
        return Some(Err(why));
    }
    let overlap = |a: &RunResult, b: &RunResult| {
        let end = f64::min(a.started_at + a.seconds, b.started_at + b.seconds);
        (end - a.started_at.max(b.started_at)).max(0.0)
    };
    let watchers = parts
        .iter()
        .filter_map(|part| Some((part, part.server_cpu_seconds?)));
    let (widest, its_time) = watchers.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let in_turn = parts.iter().enumerate().all(|(index, part)| {
        let mut earlier = parts[..index].iter();
        earlier.all(|other| overlap(part, other) == 0.0)
    });
    let seconds = if widest.settings.own_server || in_turn {
        parts.iter().map(|part| part.server_cpu_seconds).sum()
    } else {
        // Shards that watch one server at the same time each see all of its work.
        let watched: f64 = parts.iter().map(|part| overlap(widest, part)).sum();
        let all: f64 = parts.iter().map(|part| part.seconds).sum();
        (watched >= COVERED * all).then_some(its_time)
    };
    Some(seconds.ok_or(Unmeasured::ShardsApart))
}

fn check_one_run(first: &RunResult, parts: &[RunResult]) -> Result<(), Error> {
    let mut seen = BTreeSet::new();
    for part in parts {
        let (Some(shard), Some(first_shard)) = (part.shards.first(), first.shards.first()) else {
            return Err(Error::new(
                "a result is not from a shard; run each part with --shard I/N, or compare whole runs with loadgen diff",
            ));
        };
        let differences = first.settings.differences(&part.settings).join(", ");
        if part
            .shards
            .iter()
            .any(|shard| shard.count() != first_shard.count())
            || !differences.is_empty()
        {
            let why = if differences.is_empty() {
                "the numbers of shards differ"
            } else {
                &differences
            };
            return Err(Error::new(format!(
                "shards {first_shard} and {shard} are not from one run ({why}); merge one run at a time"
            )));
        }
        if let Some(twice) = part
            .shards
            .iter()
            .find(|shard| !seen.insert(shard.position()))
        {
            return Err(Error::new(format!(
                "shard {twice} is there twice; give each result once"
            )));
        }
        part.check_counts()?;
    }
    Ok(())
}

impl RunResult {
    /// Pools `next`, a later turn of the same plan, with this one.
    pub fn append(&mut self, next: &Self) {
        if self.fetches.due == 0 {
            return self.clone_from(next);
        }
        let (client, skew) = (self.client, self.start_skew_seconds);
        let busy_seconds = client.busy * self.seconds + next.client.busy * next.seconds;
        self.add(next, self.seconds);
        self.start_skew_seconds = skew;
        self.client.busy = busy_seconds / self.seconds;
        self.client.threads = client.threads;
        self.client.max_parallel = client.max_parallel.max(next.client.max_parallel);
        self.server_cpu_seconds = [self.server_cpu_seconds, next.server_cpu_seconds]
            .into_iter()
            .sum();
        self.server_cpu_unmeasured = self.server_cpu_unmeasured.or(next.server_cpu_unmeasured);
        self.settings.fetches = self.settings.fetches.map(|count| count + next.fetches.due);
        self.conclude();
    }

    /// Adds the counts of `part`, which ran beside this one and started `delay` seconds later.
    pub(crate) fn add(&mut self, part: &Self, delay: f64) {
        self.seconds = self.seconds.max(delay + part.seconds);
        self.last_due_seconds = self.last_due_seconds.max(delay + part.last_due_seconds);
        self.start_skew_seconds = self
            .start_skew_seconds
            .max(delay)
            .max(part.start_skew_seconds);
        self.stopped_early |= part.stopped_early;
        self.body_bytes = self.body_bytes.saturating_add(part.body_bytes);
        self.fetches.ok += part.fetches.ok;
        self.fetches.failed += part.fetches.failed;
        self.fetches.unfinished += part.fetches.unfinished;
        self.fetches.missed += part.fetches.missed;
        self.fetches.retried += part.fetches.retried;
        let (ours, theirs) = (self.handshakes, part.handshakes);
        let (bytes, its_bytes) = (&mut self.handshake_bytes, part.handshake_bytes);
        bytes.full = Traffic::mean([(bytes.full, ours.full), (its_bytes.full, theirs.full)]);
        bytes.resumed = Traffic::mean([
            (bytes.resumed, ours.resumed),
            (its_bytes.resumed, theirs.resumed),
        ]);
        self.handshakes.hello_retries += part.handshakes.hello_retries;
        self.handshakes.early_data += part.handshakes.early_data;
        self.handshakes.early_data_refused += part.handshakes.early_data_refused;
        self.handshakes.full += part.handshakes.full;
        self.handshakes.resumed += part.handshakes.resumed;
        self.handshakes.resumption_refused += part.handshakes.resumption_refused;
        self.first_response_ms.add(&part.first_response_ms);
        self.total_ms.add(&part.total_ms);
        self.connect_ms.add(&part.connect_ms);
        self.handshake_ms.add(&part.handshake_ms);
        self.established_ms.add(&part.established_ms);
        self.add_network(part);
        self.schedule_lag_ms.add(&part.schedule_lag_ms);
        self.full.add(&part.full);
        self.resumed.add(&part.resumed);
        add_counts(&mut self.status_codes, &part.status_codes);
        add_counts(&mut self.errors, &part.errors);
        for (cause, example) in &part.error_examples {
            self.error_examples
                .entry(*cause)
                .or_insert_with(|| example.clone());
        }
        for entry in &part.negotiated {
            self.add_negotiated(*entry);
        }
        for (figure, spread) in &part.spread {
            let widest = self.spread.entry(figure.clone()).or_default();
            *widest = widest.max(*spread);
        }
        self.queue_growth = self.queue_growth.max(part.queue_growth);
        let others_busy = [self.client.others_busy, part.client.others_busy];
        self.client.others_busy = others_busy.into_iter().flatten().reduce(f64::max);
        self.client.cpu_seconds += part.client.cpu_seconds;
        self.client.busy = self.client.busy.max(part.client.busy);
        self.client.dropped_packets += part.client.dropped_packets;
        self.client.threads += part.client.threads;
        self.client.max_parallel += part.client.max_parallel;
    }

    pub(super) fn add_network(&mut self, part: &Self) {
        if let Some(report) = &part.network {
            self.network.get_or_insert_default().merge(report);
        }
    }

    pub(crate) fn add_negotiated(&mut self, new: Negotiated) {
        match self.negotiated.iter_mut().find(|old| old.is_like(&new)) {
            Some(old) => old.count = old.count.saturating_add(new.count),
            None => self.negotiated.push(new),
        }
    }

    /// Refuses a saved result whose counts are too large to add safely.
    pub(crate) fn check_counts(&self) -> Result<(), Error> {
        let (fetches, handshakes, client) = (self.fetches, self.handshakes, self.client);
        let mut counts = [
            fetches.ok,
            fetches.failed,
            fetches.unfinished,
            fetches.missed,
            fetches.retried,
        ]
        .into_iter()
        .chain([
            handshakes.full,
            handshakes.resumed,
            handshakes.resumption_refused,
            handshakes.hello_retries,
            handshakes.early_data,
            handshakes.early_data_refused,
        ])
        .chain([client.threads, client.max_parallel, client.dropped_packets])
        .chain(self.network.iter().flat_map(|link| {
            let each_way = [&link.up, &link.down].into_iter();
            let packets = each_way.flat_map(|way| {
                [
                    way.packets,
                    way.bytes,
                    way.lost,
                    way.queue_drops,
                    way.delivered,
                ]
            });
            packets.chain([link.dropped_by_accident, link.lateness.late_packets])
        }));
        if counts.any(|count| count > MAX_COUNT) {
            return Err(Error::new(
                "a result has a count that no run could reach; use the file as loadgen wrote it",
            ));
        }
        Ok(())
    }
}

impl Traffic {
    /// The mean of two means, each with its count.
    fn mean(parts: [(Self, u64); 2]) -> Self {
        let all = (parts[0].1 + parts[1].1).max(1) as f64;
        let mean = |bytes: fn(Self) -> u64| {
            let totals = parts.map(|(traffic, count)| bytes(traffic) as f64 * count as f64);
            ((totals[0] + totals[1]) / all).round() as u64
        };
        Self {
            sent: mean(|traffic| traffic.sent),
            received: mean(|traffic| traffic.received),
        }
    }
}

impl Timings {
    pub(crate) fn add(&mut self, part: &Self) {
        self.connect_ms.add(&part.connect_ms);
        self.handshake_ms.add(&part.handshake_ms);
        self.established_ms.add(&part.established_ms);
        self.first_response_ms.add(&part.first_response_ms);
        self.total_ms.add(&part.total_ms);
    }
}

fn add_counts<K: Copy + Ord>(whole: &mut BTreeMap<K, u64>, part: &BTreeMap<K, u64>) {
    for (key, count) in part {
        let sum = whole.entry(*key).or_default();
        *sum = sum.saturating_add(*count);
    }
}
