//! Whether a run did what was asked, and what to do if it did not.

use serde::{Deserialize, Serialize};

use super::{Cause, RunResult};
use crate::Shard;

/// A thread that is this busy makes fetches wait for it.
const SATURATED: f64 = 0.9;
/// Shorter runs are mostly the first burst of connections, which always keeps the client busy.
const SHORTEST_JUDGED_SECONDS: f64 = 0.1;
/// The share of the asked rate that an open loop must reach.
const RATE_REACHED: f64 = 0.95;
const TOLERATED_LAG_MS: f64 = 10.0;
/// How far the resumed share may fall short through refusals, and through first connections.
const TOLERATED_REFUSALS: f64 = 0.01;
const TOLERATED_FIRST_CONNECTIONS: f64 = 0.1;
/// The share of the run by which shards may start apart.
const TOLERATED_SKEW: f64 = 0.1;

/// What a warning is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WarningKind {
    /// The client's CPU was the limit, so the rate is a lower bound.
    ClientSaturated,
    /// Fetches of an open loop started late. Their times include the delay.
    ScheduleLagged,
    /// An open loop did not reach its rate. The run is not valid.
    RateMissed,
    /// Too few handshakes resumed. The run is not valid.
    ReuseNotReached,
    /// The client ran out of source ports. The run is not valid.
    PortsExhausted,
    /// The client ran out of file descriptors. The run is not valid.
    DescriptorsExhausted,
    /// Some fetches failed.
    FetchesFailed,
    /// No fetch succeeded. The run is not valid.
    NothingFetched,
    /// The run was stopped before its end. It is not valid.
    StoppedEarly,
    /// A merged result lacks a shard. It is not valid.
    ShardMissing,
    /// The shards did not start together.
    StartSkewed,
}

impl WarningKind {
    fn spoils_the_run(self) -> bool {
        !matches!(
            self,
            Self::ClientSaturated | Self::ScheduleLagged | Self::FetchesFailed | Self::StartSkewed
        )
    }
}

pub(super) fn judge(result: &mut RunResult) {
    result.client.saturated =
        result.client.busy >= SATURATED && result.seconds >= SHORTEST_JUDGED_SECONDS;
    let failures = result.errors.iter().filter(|(_, count)| **count > 0);
    let mut findings: Vec<_> = failures
        .map(|(&cause, &count)| failed(result, cause, count))
        .collect();
    let checks = [
        (WarningKind::NothingFetched, nothing_fetched(result)),
        (WarningKind::StoppedEarly, stopped_early(result)),
        (WarningKind::ShardMissing, shard_missing(result)),
        (WarningKind::RateMissed, rate_missed(result)),
        (WarningKind::ReuseNotReached, reuse_not_reached(result)),
        (WarningKind::ClientSaturated, client_saturated(result)),
        (WarningKind::ScheduleLagged, schedule_lagged(result)),
        (WarningKind::StartSkewed, start_skewed(result)),
    ];
    findings.extend(
        checks
            .into_iter()
            .filter_map(|(kind, text)| Some((kind, text?))),
    );
    (result.warning_kinds, result.warnings) = findings.into_iter().unzip();
    result.valid = !result
        .warning_kinds
        .iter()
        .any(|kind| kind.spoils_the_run());
}

fn failed(result: &RunResult, cause: Cause, count: u64) -> (WarningKind, String) {
    let kind = match cause {
        Cause::PortsExhausted => WarningKind::PortsExhausted,
        Cause::DescriptorsExhausted => WarningKind::DescriptorsExhausted,
        _ => WarningKind::FetchesFailed,
    };
    let example = result.error_examples.get(&cause).map_or("", String::as_str);
    let (due, remedy) = (result.fetches.due, cause.remedy());
    (
        kind,
        format!("{count} of {due} fetches failed ({cause}): {example}; {remedy}"),
    )
}

fn nothing_fetched(result: &RunResult) -> Option<String> {
    let remedy = if result.fetches.failed > 0 {
        "mend the failures first"
    } else {
        "run for longer"
    };
    (result.fetches.ok == 0)
        .then(|| format!("no fetch succeeded, so the figures mean nothing; {remedy}"))
}

fn stopped_early(result: &RunResult) -> Option<String> {
    let seconds = result.seconds;
    (result.stopped_early && result.fetches.ok > 0).then(|| {
        format!("the run was interrupted, and the figures cover only {seconds:.1} s; let it finish for a valid result")
    })
}

fn shard_missing(result: &RunResult) -> Option<String> {
    let missing = Shard::missing(&result.shards);
    let named = missing[..missing.len().min(20)].join(", ");
    let (absent, all) = (missing.len(), missing.len() + result.shards.len());
    (result.merged && absent > 0).then(|| {
        format!(
            "missing shard {named} ({absent} of {all}); give every shard's result to loadgen merge"
        )
    })
}

fn rate_missed(result: &RunResult) -> Option<String> {
    let settings = &result.settings;
    let whole_rate = settings
        .rate
        .filter(|_| result.fetches.ok > 0 && !result.stopped_early)?;
    let own_part = result.shards.first().map_or(1.0, |shard| {
        result.shards.len() as f64 / f64::from(shard.count())
    });
    let rate = whole_rate * own_part;
    // Random gaps make fetches fall due sooner or later than the rate says, which is no one's failure.
    let nominal = settings
        .seconds
        .unwrap_or(settings.fetches.unwrap_or(0) as f64 / whole_rate);
    let window = nominal.max(result.last_due_seconds);
    let overrun = result.seconds - window;
    // The last fetches take time even on a server that keeps up; a backlog takes longer.
    let backlog = (overrun - result.total_ms.percentile(50.0) / 1e3).max(0.0);
    let kept_up =
        result.fetches.ok as f64 / result.fetches.due as f64 * window / (window + backlog);
    (kept_up < RATE_REACHED).then(|| {
        let limit = if result.client.saturated { "the client" } else { "the server or the network" };
        format!(
            "the rate was missed: {:.1} fetches a second succeeded, of {rate:.1} asked for, and {limit} was the limit; lower --rate, or search with --find-max",
            result.fetches.per_second
        )
    })
}

fn reuse_not_reached(result: &RunResult) -> Option<String> {
    let (asked, handshakes) = (result.settings.reuse, result.handshakes);
    let all = (handshakes.full + handshakes.resumed) as f64;
    let refused = handshakes.resumption_refused;
    let shortfall = asked * all - handshakes.resumed as f64;
    let reason = if refused as f64 > TOLERATED_REFUSALS * all {
        format!(
            "the server declined to resume {refused} times; turn on its session tickets or cache, and share them among its workers"
        )
    } else if result.fetches.ok > 0 && shortfall > (TOLERATED_FIRST_CONNECTIONS * all).max(1.0) {
        "each virtual client's first connection is a full handshake; make more connections, lower --parallel or add --warm-up".to_owned()
    } else {
        return None;
    };
    let (reached, asked) = (handshakes.resumed_share() * 100.0, asked * 100.0);
    Some(format!(
        "reuse was not reached: {reached:.1}% of handshakes resumed, of {asked:.1}% asked for: {reason}"
    ))
}

fn client_saturated(result: &RunResult) -> Option<String> {
    let lighter = if result.settings.light_client || result.settings.engine.is_none() {
        ""
    } else {
        "use --light-client, "
    };
    result.client.saturated.then(|| {
        format!(
            "the client's CPU was saturated ({:.0}% busy), so the rate is a lower bound and the times include waiting for the client; {lighter}give it more cores, or split the run with --shard",
            result.client.busy * 100.0
        )
    })
}

fn schedule_lagged(result: &RunResult) -> Option<String> {
    let lag = result.schedule_lag_ms.percentile(99.0);
    (lag > TOLERATED_LAG_MS).then(|| {
        format!("the schedule lagged: 1% of fetches started {lag:.0} ms late or more, which their times include; give the client idle cores, raise --max-parallel or lower --rate")
    })
}

fn start_skewed(result: &RunResult) -> Option<String> {
    let skew = result.start_skew_seconds;
    (skew > (TOLERATED_SKEW * result.seconds).max(0.1)).then(|| {
        format!("the start was out of step by {skew:.1} s, so the whole load was not applied at once; give every shard a --start-at that is still ahead, and synchronise the clocks")
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn kinds_after(change: impl FnOnce(&mut RunResult)) -> (bool, Vec<WarningKind>) {
        let mut result = RunResult {
            seconds: 10.0,
            ..RunResult::default()
        };
        result.settings.seconds = Some(10.0);
        result.fetches.ok = 1000;
        change(&mut result);
        result.conclude();
        (result.valid, result.warning_kinds)
    }

    #[test]
    fn a_saturated_client_is_a_warning_only() {
        assert_eq!(kinds_after(|r| r.client.busy = 0.5), (true, vec![]));
        assert_eq!(
            kinds_after(|r| r.client.busy = 0.97),
            (true, vec![WarningKind::ClientSaturated])
        );
    }

    #[test]
    fn a_slow_server_keeps_the_rate_and_a_backlog_misses_it() {
        let ending_late = |median_seconds| {
            kinds_after(|result| {
                result.settings.rate = Some(100.0);
                result.seconds = 14.0;
                result.total_ms.record(Duration::from_secs(median_seconds));
            })
        };
        assert_eq!(ending_late(4), (true, vec![]));
        assert_eq!(ending_late(2), (false, vec![WarningKind::RateMissed]));
    }

    #[test]
    fn the_gap_after_the_last_fetch_is_not_a_backlog() {
        let verdict = kinds_after(|result| {
            (result.settings.seconds, result.settings.fetches) = (None, Some(2));
            (result.settings.rate, result.last_due_seconds) = (Some(0.2), 5.0);
            result.fetches.ok = 2;
        });
        assert_eq!(verdict, (true, vec![]));
    }

    #[test]
    fn running_out_of_ports_spoils_the_run() {
        let verdict = kinds_after(|r| r.errors.extend([(Cause::PortsExhausted, 1)]));
        assert_eq!(verdict, (false, vec![WarningKind::PortsExhausted]));
    }
}
