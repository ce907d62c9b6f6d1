//! Whether a run did what was asked.

use super::{RunResult, Warning};
use crate::Shard;

/// A thread that is this busy makes fetches wait for it, whatever the server does.
const SATURATED: f64 = 0.9;
/// The same, when nothing says that the server was busier still.
const LIKELY_SATURATED: f64 = 0.8;
/// Below this, the client waits more than it works, and neither side's CPU is the limit.
const MOSTLY_BUSY: f64 = 0.5;
/// Shorter runs are mostly the first burst of connections, which always keeps the client busy.
const SHORTEST_JUDGED_SECONDS: f64 = 0.1;
/// The share of the asked rate that an open loop must reach.
const RATE_REACHED: f64 = 0.95;
/// A queue grows if waits rise faster than this, and by more than this many seconds in all.
const TOLERATED_GROWTH: f64 = 0.002;
const TOLERATED_RISE: f64 = 0.015;
const TOLERATED_LAG_MS: f64 = 10.0;
/// How far the resumed share may fall short through refusals, and through first connections.
const TOLERATED_REFUSALS: f64 = 0.01;
const TOLERATED_FIRST_CONNECTIONS: f64 = 0.1;
const TOLERATED_RETRIES: f64 = 0.01;
/// The share of the run by which shards may start apart.
const TOLERATED_SKEW: f64 = 0.1;
/// The share of the client's cores that other programs may take.
const TOLERATED_OTHERS: f64 = 0.25;
/// The share of QUIC's packets that the client may drop, and about how much of a body each holds.
const TOLERATED_DROPS: f64 = 0.001;
const PACKET_BYTES: f64 = 1200.0;

pub(super) fn judge(result: &mut RunResult) {
    let (is_busy, drops_packets) = (is_client_bound(result), drops_packets(result));
    result.client.saturated = is_busy || drops_packets;
    let (fetches, client, settings) = (result.fetches, result.client, &result.settings);
    let failures = result.errors.iter().filter(|(_, count)| **count > 0);
    let failures = failures.map(|(&cause, &count)| Warning::FetchesFailed {
        cause,
        count,
        due: fetches.due,
        example: result
            .error_examples
            .get(&cause)
            .cloned()
            .unwrap_or_default(),
    });
    let alone = result
        .one_user
        .iter()
        .flat_map(|alone| &alone.error_examples);
    let alone = alone.filter(|(cause, _)| result.errors_of(**cause) == 0);
    let failures = failures.chain(alone.map(|(&cause, example)| Warning::OneUserFailed {
        cause,
        example: example.clone(),
    }));
    let handshakes = result.handshakes;
    let missing = Shard::missing(&result.shards);
    let lag_ms = result.schedule_lag_ms.percentile(99.0);
    let skew = result.start_skew_seconds;
    let others = [
        (fetches.ok == 0).then_some(Warning::NothingFetched {
            failed: fetches.failed,
        }),
        (result.stopped_early && fetches.ok > 0).then_some(Warning::StoppedEarly {
            seconds: result.seconds,
        }),
        (result.merged && !missing.is_empty()).then_some(Warning::ShardMissing {
            present: result.shards.len(),
            missing,
        }),
        result
            .network
            .as_ref()
            .and_then(|link| link.fault())
            .map(Warning::EmulatorFault),
        (settings.early_data && 2 * handshakes.early_data < handshakes.resumed).then_some(
            Warning::EarlyDataUnused {
                resumed: handshakes.resumed,
                refused: handshakes.early_data_refused,
            },
        ),
        rate_missed(result),
        reuse_not_reached(result),
        drops_packets.then_some(Warning::ClientDroppedPackets {
            count: client.dropped_packets,
        }),
        is_busy.then_some(Warning::ClientSaturated {
            busy: client.busy,
            could_be_lighter: settings.engine.is_some() && !settings.light_client,
        }),
        (lag_ms > TOLERATED_LAG_MS).then_some(Warning::ScheduleLagged { p99_ms: lag_ms }),
        (skew > (TOLERATED_SKEW * result.seconds).max(0.1))
            .then_some(Warning::StartSkewed { seconds: skew }),
        (fetches.retried as f64 > TOLERATED_RETRIES * fetches.due as f64).then_some(
            Warning::RequestsRetried {
                count: fetches.retried,
            },
        ),
        (result.server_cpu_unmeasured)
            .filter(|_| fetches.ok > 0)
            .map(Warning::ServerCpuUnmeasured),
        (client.others_busy)
            .filter(|share| *share > TOLERATED_OTHERS)
            .map(|share| Warning::MachineBusy { share }),
    ];
    result.warnings = failures.chain(others.into_iter().flatten()).collect();
    result.valid = !result.warnings.iter().any(Warning::spoils_the_run);
}

/// The time in which an open loop's fetches fell due, if the server kept up with them. Their rate
/// is over that time, however long each one took.
pub(super) fn window_of_a_kept_rate(result: &RunResult) -> Option<f64> {
    window(result).filter(|&window| kept_up(result, window))
}

/// None unless this is an open loop that can be judged.
fn window(result: &RunResult) -> Option<f64> {
    let settings = &result.settings;
    let rate = settings
        .rate
        .filter(|_| result.fetches.ok > 0 && !result.stopped_early)?;
    let nominal = settings
        .seconds
        .unwrap_or(settings.fetches.unwrap_or(0) as f64 / rate);
    // Random gaps make fetches fall due sooner or later than the rate says, which is no one's failure.
    Some(nominal.max(result.last_due_seconds))
}

fn kept_up(result: &RunResult, window: f64) -> bool {
    // The last fetches take time even on a server that keeps up; a backlog takes longer.
    let usual_ms = f64::max(result.total_ms.mean(), result.total_ms.percentile(50.0));
    let backlog = (result.seconds - window - usual_ms / 1e3).max(0.0);
    let succeeded = result.fetches.ok as f64 / result.fetches.due as f64;
    succeeded * window / (window + backlog) >= RATE_REACHED && !queue_grew(result, window)
}

fn queue_grew(result: &RunResult, window: f64) -> bool {
    result.queue_growth > TOLERATED_GROWTH.max(TOLERATED_RISE / window)
}

fn rate_missed(result: &RunResult) -> Option<Warning> {
    let window = window(result).filter(|&window| !kept_up(result, window))?;
    let own_part = result.shards.first().map_or(1.0, |shard| {
        result.shards.len() as f64 / f64::from(shard.count())
    });
    Some(Warning::RateMissed {
        reached: result.fetches.per_second,
        asked: result.settings.rate? * own_part,
        queue_grew: queue_grew(result, window),
        client_bound: result.client.saturated,
    })
}

fn drops_packets(result: &RunResult) -> bool {
    let packets = result.body_bytes as f64 / PACKET_BYTES + result.fetches.due as f64;
    result.client.dropped_packets as f64 > TOLERATED_DROPS * packets
}

fn is_client_bound(result: &RunResult) -> bool {
    let busy = result.client.busy;
    let flat_out = match result.settings.parallel {
        Some(clients) => clients > 1,
        None => window(result).is_none_or(|window| !kept_up(result, window)),
    };
    // With its threads unknown, this is the most that any one of them can have done.
    let server_busy = result.server_cpu_seconds.map(|seconds| {
        seconds / result.seconds / f64::from(result.server_threads.unwrap_or(1).max(1))
    });
    let limit = match server_busy {
        _ if !flat_out => SATURATED,
        Some(server) if result.server_threads.is_some() => server.clamp(MOSTLY_BUSY, SATURATED),
        Some(server) if server <= 1.0 => server.clamp(MOSTLY_BUSY, SATURATED),
        Some(_) | None => LIKELY_SATURATED,
    };
    busy >= limit && result.seconds >= SHORTEST_JUDGED_SECONDS
}

fn reuse_not_reached(result: &RunResult) -> Option<Warning> {
    let (asked, handshakes) = (result.settings.reuse, result.handshakes);
    let all = (handshakes.full + handshakes.resumed) as f64;
    let refused = Some(handshakes.resumption_refused)
        .filter(|&refused| refused as f64 > TOLERATED_REFUSALS * all);
    let shortfall = asked * all - handshakes.resumed as f64;
    let too_few = result.fetches.ok > 0 && shortfall > (TOLERATED_FIRST_CONNECTIONS * all).max(1.0);
    (refused.is_some() || too_few).then_some(Warning::ReuseNotReached {
        reached: handshakes.resumed_share(),
        asked,
        refused,
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{Cause, WarningKind};

    fn kinds_after(change: impl FnOnce(&mut RunResult)) -> (bool, Vec<WarningKind>) {
        let mut result = RunResult {
            seconds: 10.0,
            ..RunResult::default()
        };
        result.settings.seconds = Some(10.0);
        result.fetches.ok = 1000;
        change(&mut result);
        result.conclude();
        let kinds = result.warnings.iter().map(Warning::kind);
        (result.valid, kinds.collect())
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
    fn a_client_that_drops_packets_is_the_limit() {
        let dropping = |count| {
            kinds_after(|r| (r.body_bytes, r.client.dropped_packets) = (120_000_000, count))
        };
        assert_eq!(dropping(10), (true, vec![]));
        assert_eq!(dropping(1000), (true, vec![WarningKind::ClientSaturated]));
    }

    #[test]
    fn the_busier_side_is_the_limit() {
        let is_bound = |client, server_seconds, server_threads| {
            let (_, kinds) = kinds_after(|result| {
                (result.settings.parallel, result.client.busy) = (Some(8), client);
                (result.server_cpu_seconds, result.server_threads) =
                    (server_seconds, server_threads);
            });
            kinds == [WarningKind::ClientSaturated]
        };
        assert!(is_bound(0.89, Some(6.0), None) && is_bound(0.89, None, None));
        assert!(is_bound(0.7, Some(24.0), Some(4)) && is_bound(0.95, Some(9.9), Some(1)));
        assert!(!is_bound(0.89, Some(9.9), None) && !is_bound(0.1, Some(0.5), Some(1)));
    }

    #[test]
    fn a_busy_machine_is_a_warning_only() {
        assert_eq!(
            kinds_after(|r| r.client.others_busy = Some(0.1)),
            (true, vec![])
        );
        assert_eq!(
            kinds_after(|r| r.client.others_busy = Some(0.5)),
            (true, vec![WarningKind::MachineBusy])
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
