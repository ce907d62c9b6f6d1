//! Adding results: those of threads, and those of shards.

use std::collections::{BTreeMap, BTreeSet};

use super::latency::MAX_COUNT;
use super::{Negotiated, RunResult, Timings};
use crate::Error;

/// Joins the results of one run's shards exactly, by adding their counts and histograms.
///
/// A missing shard makes the result invalid, with a warning that names it. Results that are not
/// distinct shards of one run are an error.
pub fn merge(parts: &[RunResult]) -> Result<RunResult, Error> {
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
    // Shards that watch one server each see all of its CPU time.
    let server_times = parts.iter().filter_map(|part| part.server_cpu_seconds);
    whole.server_cpu_seconds = server_times.reduce(if first.settings.own_server {
        |a, b| a + b
    } else {
        f64::max
    });
    whole.conclude();
    Ok(whole)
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
        self.handshakes.full += part.handshakes.full;
        self.handshakes.resumed += part.handshakes.resumed;
        self.handshakes.resumption_refused += part.handshakes.resumption_refused;
        self.first_response_ms.add(&part.first_response_ms);
        self.total_ms.add(&part.total_ms);
        self.connect_ms.add(&part.connect_ms);
        self.handshake_ms.add(&part.handshake_ms);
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
            self.add_negotiated(entry);
        }
        self.client.cpu_seconds += part.client.cpu_seconds;
        self.client.busy = self.client.busy.max(part.client.busy);
        self.client.threads += part.client.threads;
        self.client.max_parallel += part.client.max_parallel;
    }

    fn add_negotiated(&mut self, new: &Negotiated) {
        let same = |old: &&mut Negotiated| {
            (&old.version, &old.suite, &old.group) == (&new.version, &new.suite, &new.group)
        };
        match self.negotiated.iter_mut().find(same) {
            Some(old) => old.count = old.count.saturating_add(new.count),
            None => self.negotiated.push(new.clone()),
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
        ])
        .chain([client.threads, client.max_parallel]);
        if counts.any(|count| count > MAX_COUNT) {
            return Err(Error::new(
                "a result has a count that no run could reach; use the file as loadgen wrote it",
            ));
        }
        Ok(())
    }
}

impl Timings {
    fn add(&mut self, part: &Self) {
        self.connect_ms.add(&part.connect_ms);
        self.handshake_ms.add(&part.handshake_ms);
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
