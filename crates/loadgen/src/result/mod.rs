//! What a run measured. These types are the JSON format, field for field.

mod cause;
mod latency;
mod merge;
mod metric;
mod negotiated;
mod saved;
mod settings;
mod verdict;
mod warning;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use cause::Cause;
pub use latency::Latency;
pub(crate) use latency::STATISTICS;
pub(crate) use merge::merge;
pub(crate) use metric::{Metric, Unit};
pub use negotiated::Negotiated;
pub use saved::{Saved, Search};
pub use settings::{Settings, Verification};
pub use warning::{Unmeasured, Warning, WarningKind};

use crate::Shard;

/// The version of the JSON format.
pub(crate) const SCHEMA: u32 = 1;
/// No server's system calls alone cost less.
const CHEAPEST_RESPONSE_SECONDS: f64 = 0.5e-6;
const CHEAPEST_HANDSHAKE_SECONDS: f64 = 5e-6;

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
    #[serde(flatten, with = "warning::as_two_lists")]
    pub warnings: Vec<Warning>,
    /// The time asked for, or longer if that is what the successful fetches took at the pace that
    /// the server kept. A few stragglers do not stretch it.
    pub seconds: f64,
    /// Body bytes of successful fetches.
    pub body_bytes: u64,
    /// How the fetches ended.
    pub fetches: Fetches,
    /// What the handshakes really were.
    pub handshakes: Handshakes,
    /// The mean size of a handshake.
    pub handshake_bytes: HandshakeBytes,
    /// The same fetch by one client on an idle server, if the plan asked for that too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub one_user: Option<Box<OneUser>>,
    /// From when a fetch was due until the first byte of its response. A fetch that timed out
    /// or was left unfinished counts with the time that it had waited.
    pub first_response_ms: Latency,
    /// From when a fetch was due until its last byte. Slow fetches count as above.
    pub total_ms: Latency,
    /// The TCP connect alone.
    pub connect_ms: Latency,
    /// The TLS handshake alone.
    pub handshake_ms: Latency,
    /// The connect and the handshake together.
    pub established_ms: Latency,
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
    /// Why there is no figure, although the plan said where to read one.
    pub server_cpu_unmeasured: Option<Unmeasured>,
    /// The server's threads, if they are known.
    pub server_threads: Option<u32>,
    /// How much each figure varied between the tenths of the run: their standard deviation as a
    /// share of their mean, by the figure's name in thresholds.
    pub spread: BTreeMap<String, f64>,
    /// How fast an open loop's median time rose throughout, in seconds a second.
    pub queue_growth: f64,
    /// What the run cost the client.
    pub client: ClientLoad,
    /// What really happened on the emulated network, if there was one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<net_emulator::Report>,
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
    /// Whether it comes from `loadgen merge`.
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
    /// Handshakes in which the server asked for another key share, at the cost of a round trip.
    pub hello_retries: u64,
    /// Handshakes whose early data the server took.
    pub early_data: u64,
    /// Handshakes whose early data the server dropped, so that it was sent again.
    pub early_data_refused: u64,
}

/// The mean size of each kind of handshake, or 0 if there was none.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct HandshakeBytes {
    /// Of full handshakes.
    pub full: Traffic,
    /// Of resumed handshakes.
    pub resumed: Traffic,
}

/// Bytes of TLS records, as the client sees them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Traffic {
    /// To the server.
    pub sent: u64,
    /// From the server.
    pub received: u64,
}

/// What one client waits for on an idle server. None of it is in the run's own figures.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct OneUser {
    /// How its fetches ended.
    pub fetches: Fetches,
    /// What its handshakes were.
    pub handshakes: Handshakes,
    /// The failure that ended its part early, if one did.
    pub error_examples: BTreeMap<Cause, String>,
    /// The times of all its fetches.
    #[serde(flatten)]
    pub all: Timings,
    /// Those with a full handshake.
    pub full: Timings,
    /// Those with a resumed handshake.
    pub resumed: Timings,
}

/// The times of some fetches and their connections.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Timings {
    /// The TCP connect alone.
    pub connect_ms: Latency,
    /// The TLS handshake alone.
    pub handshake_ms: Latency,
    /// The connect and the handshake together.
    pub established_ms: Latency,
    /// From when the fetch was due until the first byte of its response.
    pub first_response_ms: Latency,
    /// From when the fetch was due until its last byte.
    pub total_ms: Latency,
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
    /// QUIC packets that found the client's buffer full. Linux alone counts them.
    pub dropped_packets: u64,
    /// The share of the client's cores, from 0 to 1, that other programs took, if it is known.
    pub others_busy: Option<f64>,
}

impl Timings {
    /// Takes the time of a connect, and that of its handshake if one ended.
    pub(crate) fn record_opening(&mut self, (connect, handshake): (Duration, Option<Duration>)) {
        self.connect_ms.record(connect);
        if let Some(handshake) = handshake {
            self.handshake_ms.record(handshake);
            self.established_ms.record(connect + handshake);
        }
    }

    /// Each stage, under its name in thresholds.
    pub(crate) fn stages(&self) -> [(&'static str, &Latency); 4] {
        [
            ("first_response", &self.first_response_ms),
            ("total", &self.total_ms),
            ("connect", &self.connect_ms),
            ("handshake", &self.handshake_ms),
        ]
    }
}

impl Handshakes {
    /// The share of handshakes that resumed, from 0 to 1.
    pub fn resumed_share(&self) -> f64 {
        self.resumed as f64 / (self.full as f64 + self.resumed as f64).max(1.0)
    }
}

impl RunResult {
    /// Failed fetches with this cause.
    pub(crate) fn errors_of(&self, cause: Cause) -> u64 {
        self.errors.get(&cause).copied().unwrap_or(0)
    }

    /// Whether there is a warning of this kind.
    pub(crate) fn warns_of(&self, kind: WarningKind) -> bool {
        self.warnings.iter().any(|warning| warning.kind() == kind)
    }

    pub(crate) fn set_one_user(&mut self, mut alone: Self) {
        alone.conclude();
        self.add_network(&alone);
        let spread = alone.spread.into_iter();
        self.spread
            .extend(spread.map(|(figure, spread)| (format!("one_user_{figure}"), spread)));
        self.one_user = Some(Box::new(OneUser {
            fetches: alone.fetches,
            handshakes: alone.handshakes,
            error_examples: alone.error_examples,
            all: Timings {
                connect_ms: alone.connect_ms,
                handshake_ms: alone.handshake_ms,
                established_ms: alone.established_ms,
                first_response_ms: alone.first_response_ms,
                total_ms: alone.total_ms,
            },
            full: alone.full,
            resumed: alone.resumed,
        }));
    }

    /// Takes the server's CPU time during the run, unless it cannot be right.
    pub(crate) fn set_server_cpu(&mut self, seconds: Result<f64, Unmeasured>) {
        let handshakes = self.handshakes.full + self.handshakes.resumed;
        let least = self.fetches.ok as f64 * CHEAPEST_RESPONSE_SECONDS
            + handshakes as f64 * CHEAPEST_HANDSHAKE_SECONDS;
        let seconds = match seconds {
            Ok(seconds) if seconds < least => Err(Unmeasured::Idle),
            other => other,
        };
        (self.server_cpu_seconds, self.server_cpu_unmeasured) = (seconds.ok(), seconds.err());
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
        if let Some(window) = verdict::window_of_a_kept_rate(self) {
            self.seconds = self.seconds.min(window);
        }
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
