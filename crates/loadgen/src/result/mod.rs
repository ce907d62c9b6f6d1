//! What a run measured. These types are the JSON format, field for field.

mod cause;
mod latency;
mod merge;
mod settings;
mod verdict;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use cause::Cause;
pub use latency::Latency;
pub use merge::merge;
pub use settings::Settings;
pub use verdict::WarningKind;

use crate::Shard;

/// The version of the JSON format.
pub(crate) const SCHEMA: u32 = 1;

/// The result of one run, or of all its shards.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RunResult {
    /// The version of this format.
    pub schema: u32,
    /// False when the run did not do what was asked.
    pub valid: bool,
    /// What is doubtful about the run, each with a remedy.
    pub warnings: Vec<String>,
    /// The kind of each of `warnings`.
    pub warning_kinds: Vec<WarningKind>,
    /// The time asked for, or until the last successful fetch ended if that is longer. For a
    /// number of fetches, until the last one ended.
    pub seconds: f64,
    /// Body bytes of successful fetches.
    pub body_bytes: u64,
    /// How the fetches ended.
    pub fetches: Fetches,
    /// What the handshakes really were.
    pub handshakes: Handshakes,
    /// From when a fetch was due until the first byte of its response. A fetch that timed out
    /// or was left unfinished counts with the time that it had waited.
    pub first_response_ms: Latency,
    /// From when a fetch was due until its last byte. Slow fetches count as above.
    pub total_ms: Latency,
    /// The TCP connect alone.
    pub connect_ms: Latency,
    /// The TLS handshake alone.
    pub handshake_ms: Latency,
    /// From when a fetch was due until the client started it. Empty in a closed loop.
    pub schedule_lag_ms: Latency,
    /// The times of connections with a full handshake, and of their first fetch.
    pub full: Timings,
    /// The times of connections with a resumed handshake, and of their first fetch.
    pub resumed: Timings,
    /// What the handshakes agreed on, most frequent first.
    pub negotiated: Vec<Negotiated>,
    /// Responses by status code.
    pub status_codes: BTreeMap<u16, u64>,
    /// Failed fetches by cause.
    pub errors: BTreeMap<Cause, u64>,
    /// The first message of each cause.
    pub error_examples: BTreeMap<Cause, String>,
    /// The server's CPU time for each successful fetch.
    pub server_cpu_us_per_fetch: Option<f64>,
    /// The server's CPU time during the run.
    pub server_cpu_seconds: Option<f64>,
    /// What the run cost the client.
    pub client: ClientLoad,
    /// What was asked for.
    pub settings: Settings,
    /// When measuring began, in seconds since 1970.
    pub started_at: f64,
    /// When the last fetch fell due, in seconds after that.
    pub last_due_seconds: f64,
    /// Whether the run was stopped before its end.
    pub stopped_early: bool,
    /// How far apart the shards started, or how late one started after its set time.
    pub start_skew_seconds: f64,
    /// The shards that this result covers. Empty if the run was not split.
    pub shards: Vec<Shard>,
    /// Whether it comes from [`merge()`].
    pub merged: bool,
}

/// How the fetches ended.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Fetches {
    /// Whole responses with a status under 400.
    pub ok: u64,
    /// Fetches that ended in any other way.
    pub failed: u64,
    /// Successful fetches a second.
    pub per_second: f64,
    /// Fetches that fell due during the run, however they ended.
    pub due: u64,
    /// Still in flight when the run was cut short.
    pub unfinished: u64,
    /// Due in an open loop but never started.
    pub missed: u64,
    /// Requests sent again because the server had closed a kept connection.
    pub retried: u64,
}

/// What the handshakes really were.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Handshakes {
    /// Full handshakes, refused resumptions included.
    pub full: u64,
    /// Resumed handshakes.
    pub resumed: u64,
    /// Due to resume, but the server declined the session or had issued none.
    pub resumption_refused: u64,
}

/// The times of one kind of handshake.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Timings {
    /// The TCP connect alone.
    pub connect_ms: Latency,
    /// The TLS handshake alone.
    pub handshake_ms: Latency,
    /// From when the fetch was due until the first byte of its response.
    pub first_response_ms: Latency,
    /// From when the fetch was due until its last byte.
    pub total_ms: Latency,
}

/// One set of parameters, and how many handshakes agreed on it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Negotiated {
    /// Such as `1.3`.
    pub version: String,
    /// The IANA name.
    pub suite: String,
    /// The catalogue's name, or empty for RSA key transport. A resumed TLS 1.2 handshake has
    /// no key exchange, and counts under the group that made its session.
    pub group: String,
    /// Handshakes, full and resumed.
    pub count: u64,
}

/// What the run cost the client.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ClientLoad {
    /// CPU time of the client's threads.
    pub cpu_seconds: f64,
    /// The same for each successful fetch.
    pub cpu_us_per_fetch: Option<f64>,
    /// The share of the run, from 0 to 1, for which the busiest thread had work.
    pub busy: f64,
    /// Whether the client was the bottleneck, which makes the rate a lower bound.
    pub saturated: bool,
    /// Client threads.
    pub threads: u64,
    /// The most fetches in flight at once, summed over threads: the virtual clients in use.
    pub max_parallel: u64,
}

impl Handshakes {
    /// The share of handshakes that resumed, from 0 to 1.
    pub fn resumed_share(&self) -> f64 {
        self.resumed as f64 / (self.full as f64 + self.resumed as f64).max(1.0)
    }
}

impl RunResult {
    /// Failed fetches with this cause.
    pub fn errors_of(&self, cause: Cause) -> u64 {
        self.errors.get(&cause).copied().unwrap_or(0)
    }

    /// Works out the rates and the verdict from the counts.
    pub(crate) fn conclude(&mut self) {
        let ok = self.fetches.ok as f64;
        let per_fetch = |seconds: f64| (ok > 0.0).then(|| seconds * 1e6 / ok);
        self.schema = SCHEMA;
        let Fetches {
            failed,
            unfinished,
            missed,
            ..
        } = self.fetches;
        self.fetches.due = self.fetches.ok + failed + unfinished + missed;
        self.fetches.per_second = if self.seconds > 0.0 {
            ok / self.seconds
        } else {
            0.0
        };
        self.client.cpu_us_per_fetch = per_fetch(self.client.cpu_seconds);
        // A shared server also worked for the shards that are not in this result.
        let all_its_load = self.settings.own_server || Shard::missing(&self.shards).is_empty();
        self.server_cpu_us_per_fetch = self
            .server_cpu_seconds
            .filter(|_| all_its_load)
            .and_then(per_fetch);
        self.errors.entry(Cause::Timeout).or_insert(0);
        self.negotiated
            .sort_by_key(|entry| std::cmp::Reverse(entry.count));
        verdict::judge(self);
    }
}
