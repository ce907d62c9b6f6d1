//! Timing rivals in turns, so that a noisy machine disturbs them alike.

use std::time::{Duration, Instant};

use benches::Runner;

pub(crate) const SLICE: Duration = Duration::from_millis(5);
const MIN_ROUNDS: usize = 5;

/// For each runner, the microseconds that one operation took in each round.
pub(crate) fn interleave<const N: usize>(
    mut runners: [Option<Runner>; N],
    time: Duration,
) -> [Vec<f64>; N] {
    let counts = runners
        .each_mut()
        .map(|it| it.as_mut().map_or(0, count_for_a_slice));
    let mut samples = [const { Vec::new() }; N];
    let start = Instant::now();
    for round in (0..).take_while(|&round| round < MIN_ROUNDS || start.elapsed() < time) {
        // Nobody always goes first.
        for index in (0..N).map(|turn| (round + turn) % N) {
            if let Some(runner) = &mut runners[index] {
                let seconds = runner(counts[index]).as_secs_f64();
                samples[index].push(1e6 * seconds / counts[index] as f64);
            }
        }
    }
    samples
}

/// The mean microseconds of one operation, over as many slices as it takes until `is_over`.
pub(crate) fn mean_until(runner: &mut Runner, mut is_over: impl FnMut() -> bool) -> f64 {
    let count = count_for_a_slice(runner);
    let (mut time, mut total) = (runner(count), count);
    while !is_over() {
        time += runner(count);
        total += count;
    }
    1e6 * time.as_secs_f64() / total as f64
}

/// The speed of the first over that of the fastest of the others, compared round by round.
pub(crate) fn ratio(samples: &[Vec<f64>]) -> Option<f64> {
    let (ours, peers) = samples.split_first()?;
    let against = |peer: &Vec<f64>| median(peer.iter().zip(ours).map(|(a, b)| a / b).collect());
    peers.iter().filter_map(against).min_by(f64::total_cmp)
}

pub(crate) fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

/// Also warms the runner up. Counts above eight are whole batches of the key pool.
fn count_for_a_slice(runner: &mut Runner) -> u64 {
    runner(8);
    let each = runner(8).as_secs_f64() / 8.0;
    match ((SLICE.as_secs_f64() / each) as u64).clamp(1, 10_000) {
        few @ ..8 => few,
        many => many.next_multiple_of(8),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ratio_is_against_the_fastest_peer_that_ran() {
        let costing = |micros: u64| -> Option<Runner> {
            Some(Box::new(move |count| Duration::from_micros(micros * count)))
        };
        let samples = interleave(
            [costing(10), costing(30), None, costing(15)],
            Duration::ZERO,
        );
        assert!((ratio(&samples).unwrap() - 1.5).abs() < 1e-9);
        let medians = samples.map(|samples| median(samples).map(f64::round));
        assert_eq!(medians, [Some(10.0), Some(30.0), None, Some(15.0)]);
    }
}
