//! How the figures moved between the slices of a run.

use super::phase::SLICES;
use crate::result::STATISTICS;
use crate::{Latency, RunResult, Timings};

/// Fewer say nothing of a spread or a trend.
const FEWEST_SLICES: usize = 4;
const FEWEST_FETCHES_FOR_A_TREND: u64 = 20;

/// Adds the spread of each time, and whether an open loop's queue grew.
pub(super) fn describe(result: &mut RunResult, slices: &[Timings]) {
    for (index, (stage, _)) in Timings::default().stages().into_iter().enumerate() {
        let times = slices.iter().map(|slice| slice.stages()[index].1);
        let times: Vec<&Latency> = times.filter(|times| times.count() > 0).collect();
        for (name, statistic) in STATISTICS {
            let spread = spread(times.iter().map(|times| statistic(times)));
            let figure = format!("{stage}_{name}");
            result.spread.extend(spread.map(|spread| (figure, spread)));
        }
    }
    let settings = &result.settings;
    if let Some(rate) = settings.rate
        && result.total_ms.count() >= FEWEST_FETCHES_FOR_A_TREND
    {
        let by_count = settings.fetches.unwrap_or(0) as f64 / rate;
        let slice_seconds = settings.seconds.unwrap_or(by_count) / SLICES as f64;
        let median = |(index, slice): (usize, &Timings)| {
            let times = &slice.total_ms;
            (times.count() > 0)
                .then(|| (index as f64 * slice_seconds, times.percentile(50.0) / 1e3))
        };
        let medians: Vec<_> = slices.iter().enumerate().filter_map(median).collect();
        result.queue_growth = steady_slope(&medians);
    }
}

/// The standard deviation of the finite `values`, as a share of their mean.
pub(super) fn spread(values: impl Iterator<Item = f64>) -> Option<f64> {
    let values: Vec<f64> = values.filter(|value| value.is_finite()).collect();
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (values.len() >= FEWEST_SLICES && mean > 0.0).then(|| (squares / (count - 1.0)).sqrt() / mean)
}

/// The rise that three in four pairs of points show at least, which a stall or a step does not.
fn steady_slope(points: &[(f64, f64)]) -> f64 {
    if points.len() < FEWEST_SLICES {
        return 0.0;
    }
    let from_earlier = |(index, &(x, y)): (usize, &(f64, f64))| {
        points[..index]
            .iter()
            .map(move |(x0, y0)| (y - y0) / (x - x0))
    };
    let mut slopes: Vec<f64> = points.iter().enumerate().flat_map(from_earlier).collect();
    slopes.sort_by(f64::total_cmp);
    slopes[slopes.len() / 4].max(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rise_throughout_is_a_growing_queue() {
        let slope = |waits: [u32; 10]| {
            let points = (0..).map(f64::from).zip(waits.map(f64::from));
            steady_slope(&points.collect::<Vec<_>>())
        };
        assert_eq!(slope([1, 3, 5, 7, 9, 11, 13, 15, 17, 19]), 2.0);
        assert_eq!(slope([1, 3, 90, 7, 9, 11, 13, 15, 17, 19]), 2.0);
        assert_eq!(slope([1, 1, 1, 1, 1, 1, 1, 1, 90, 50]), 0.0);
        assert_eq!(slope([1, 1, 1, 1, 1, 9, 9, 9, 9, 9]), 0.0);
    }

    #[test]
    fn the_spread_is_relative_and_needs_several_values() {
        let of = |values: &[f64]| spread(values.iter().copied());
        assert_eq!(of(&[90.0, 90.0, 100.0, 110.0, 110.0, f64::NAN]), Some(0.1));
        assert_eq!(of(&[90.0, 110.0]), None);
    }
}
