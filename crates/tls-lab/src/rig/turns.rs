//! Fetches in short turns, from a client and a server that stay warm.

use loadgen::{Reuse, RunResult, ServerCpu, Turns};

use super::fetch::Aimed;
use super::{Bench, Content, Fetch, Load, Sample, Stop, Subject};
use crate::results::Metric;

/// Ten steps of a counter that moves by 10 ms.
const ENOUGH_OF_A_COARSE_CLOCK: f64 = 0.1;
const LONGEST_TURN_SECONDS: f64 = 2.0;
/// Large pages get fewer connections than there are clients, to keep their turns short.
const BYTES_OF_A_SHORTEST_TURN: u64 = 32 << 20;
/// With less than this on its way, a server sleeps between requests, and waking doubles their cost.
const BYTES_IN_FLIGHT: u64 = 512 << 10;
/// How far from its own length of turn a subject goes, to do the same work as its rivals.
const MOST_STRETCH: u64 = 3;

const RENEWALS: usize = 2;

/// The connections in a turn of each workload. A turn has costs of its own, such as filling the
/// caches, which only equal counts spread alike.
pub(super) type Counts = Vec<((Content, Reuse, u64, Load, f64), u64)>;

struct Warm {
    turns: Turns,
    fetch: Fetch,
    connections: u64,
    round: Option<RunResult>,
}

/// Clients of several kinds, whose figures count by their shares.
struct Mix(Vec<(Box<dyn Subject>, f64)>);

pub(super) fn open(
    fetch: Fetch,
    mut aimed: Aimed,
    clients: u32,
    bench: &mut Bench<'_>,
) -> Result<Box<dyn Subject>, Stop> {
    aimed.plan.load = loadgen::Load::Parallel(clients);
    let fewest = fewest_connections(fetch.content.bytes(), fetch.requests, clients);
    let mut warm = Warm {
        turns: Turns::new(&aimed.plan)?,
        fetch,
        connections: fewest,
        round: None,
    };
    // A new server first has to grow its memory and fill its caches.
    warm.take()?;
    let pace = warm.take()?.seconds / fewest as f64;
    let own = ((bench.turn / pace) as u64).clamp(fewest, 100 * fewest.max(10));
    let fetch = &warm.fetch;
    let workload = (
        fetch.content,
        fetch.reuse,
        fetch.requests,
        fetch.load.clone(),
        bench.turn,
    );
    let shared = bench.counts.iter().find(|(known, count)| {
        *known == workload && (own / MOST_STRETCH..=own * MOST_STRETCH).contains(count)
    });
    warm.connections = shared.map_or(own, |(_, count)| *count);
    // Then every turn has just the share of resumed handshakes that was asked for.
    let period = fetch.reuse.period();
    if period <= 2 * warm.connections {
        warm.connections = warm.connections.next_multiple_of(period);
    }
    bench.counts.push((workload, warm.connections));
    if matches!(aimed.plan.server_cpu, Some(ServerCpu::Prometheus(_))) {
        warm.lengthen_for_a_coarse_clock()?;
    }
    Ok(Box::new(warm))
}

fn fewest_connections(page_bytes: u64, requests: u64, clients: u32) -> u64 {
    let for_a_short_turn = BYTES_OF_A_SHORTEST_TURN / page_bytes.saturating_mul(requests).max(1);
    let to_stay_busy = BYTES_IN_FLIGHT.div_ceil(page_bytes.max(1));
    for_a_short_turn.max(to_stay_busy).min(clients.into())
}

pub(super) fn mix(parts: &[(Fetch, f64)], bench: &mut Bench<'_>) -> Result<Box<dyn Subject>, Stop> {
    let turn = bench.turn;
    let open = |(fetch, share): &(Fetch, f64)| {
        bench.turn = turn * share;
        Ok((fetch.open(bench)?, *share))
    };
    Ok(Box::new(Mix(parts
        .iter()
        .map(open)
        .collect::<Result<_, Stop>>()?)))
}

impl Warm {
    fn take(&mut self) -> Result<RunResult, Stop> {
        let fetches = self.connections * self.fetch.requests;
        let run = self.turns.take(fetches)?;
        match run.fetches.failed {
            0 => Ok(run),
            _ => self.fetch.sample(&run).map(|_| run),
        }
    }

    fn lengthen_for_a_coarse_clock(&mut self) -> Result<(), Stop> {
        let short = self.connections;
        loop {
            let run = self.take()?;
            let cpu = run.server_cpu_seconds;
            if cpu.is_some_and(|cpu| cpu >= ENOUGH_OF_A_COARSE_CLOCK) {
                return Ok(());
            }
            if run.seconds >= LONGEST_TURN_SECONDS {
                // Long turns are of no use to a clock that stands still.
                self.connections = cpu.map_or(short, |_| self.connections);
                return Ok(());
            }
            self.connections *= 2;
        }
    }
}

impl Subject for Warm {
    fn turn(&mut self) -> Result<(), Stop> {
        let mut run = self.take()?;
        // Sessions expire during a long run, and the turn that renews them is no fair one.
        for _ in 0..RENEWALS {
            if run.handshakes.resumption_refused > 0 {
                run = self.take()?;
            }
        }
        match &mut self.round {
            Some(round) => round.append(&run),
            None => self.round = Some(run),
        }
        Ok(())
    }

    fn sample(&mut self) -> Result<Sample, Stop> {
        self.fetch.sample(&self.round.take().unwrap_or_default())
    }
}

impl Subject for Mix {
    fn turn(&mut self) -> Result<(), Stop> {
        self.0.iter_mut().try_for_each(|(part, _)| part.turn())
    }

    fn sample(&mut self) -> Result<Sample, Stop> {
        let mut parts = Vec::new();
        for (part, share) in &mut self.0 {
            parts.push((part.sample()?, *share));
        }
        let sum = |metric: Metric, of: fn(f64) -> f64| -> Option<f64> {
            parts
                .iter()
                .map(|(part, share)| Some(share * of(*part.values.get(&metric)?)))
                .sum()
        };
        // Percentiles cannot be added up.
        let means = [
            Metric::ServerCpu,
            Metric::ClientCpu,
            Metric::Resumed,
            Metric::Body,
            Metric::ClientBound,
        ];
        let mut sample = Sample::of(
            means
                .into_iter()
                .filter_map(|metric| Some((metric, sum(metric, |value| value)?))),
        );
        sample
            .values
            .extend(sum(Metric::Rate, f64::recip).map(|time| (Metric::Rate, time.recip())));
        for (part, _) in parts {
            sample.cpu_unmeasured = sample.cpu_unmeasured.or(part.cpu_unmeasured);
            sample.labels.mix(part.labels);
        }
        Ok(sample)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_large_pages_lower_the_connections_at_once() {
        for (page_bytes, requests, expected) in [
            (0, 1, 16),
            (30 << 10, 1, 16),
            (30 << 10, 1000, 16),
            (128 << 10, 1000, 4),
            (4 << 20, 1, 8),
            (64 << 20, 1000, 1),
        ] {
            assert_eq!(fewest_connections(page_bytes, requests, 16), expected);
        }
    }
}
