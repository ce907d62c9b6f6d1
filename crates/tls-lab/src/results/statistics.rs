//! Means and ratios with 95% confidence intervals. What was not measured is NaN, and prints as a
//! dash.

use std::fmt;

use super::figure;

/// The 97.5th percentile of Student's t, from 1 degree of freedom.
const STUDENT_T: [f64; 15] = [
    12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160,
    2.145, 2.131,
];
/// The stretches of a run whose means are compared, to see noise that outlasts a round.
const BATCHES: usize = 12;

/// A wide interval of a ratio reaches this much further on one side than on the other.
const LOPSIDED: f64 = 1.25;

/// One value for each round. Values of one round were taken close together, so comparisons pair
/// them, and a drift in the machine's speed cancels.
#[derive(Clone, Debug, Default)]
pub struct Samples(Vec<f64>);

/// A figure and its interval.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// The figure.
    pub mean: f64,
    /// One sample has none.
    interval: Option<(f64, f64)>,
}

impl FromIterator<f64> for Samples {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

impl Samples {
    /// The arithmetic mean.
    pub fn mean(&self) -> f64 {
        mean(&self.0)
    }

    /// The mean. Its interval is Student's over the rounds or, if that is wider, over stretches
    /// of rounds: neighbouring rounds share their noise, so they are fewer witnesses than they seem.
    pub fn estimate(&self) -> Estimate {
        let count = self.0.len();
        if count < 2 {
            return Estimate::exactly(self.mean());
        }
        let batches = BATCHES.min(count);
        let edge = |batch: usize| batch * count / batches;
        let means: Vec<f64> = (0..batches)
            .map(|batch| mean(&self.0[edge(batch)..edge(batch + 1)]))
            .collect();
        Estimate::around(self.mean(), margin(&self.0).max(margin(&means)))
    }

    /// The ratio to `other`, over the rounds that both have: the mean of the logarithms of the
    /// rounds' ratios, so that a slow round counts no more than a fast one.
    pub fn over(&self, other: &Self) -> Estimate {
        let logarithms = self.zip(other, |a, b| (a / b).ln());
        if logarithms.mean().is_finite() {
            return logarithms.estimate().map(f64::exp);
        }
        // A zero or a difference has no logarithm. This is the delta method.
        let below = self.zip(other, |_, b| b).mean();
        let ratio = self.zip(other, |a, _| a).mean() / below;
        self.zip(other, |a, b| ratio + (a - ratio * b) / below)
            .estimate()
    }

    /// The difference from `other`, over the rounds that both have.
    pub(crate) fn minus(&self, other: &Self) -> Estimate {
        self.zip(other, |a, b| a - b).estimate()
    }

    pub(crate) fn map(&self, function: impl Fn(f64) -> f64) -> Self {
        self.0.iter().copied().map(function).collect()
    }

    /// Combines the rounds that both have.
    pub(crate) fn zip(&self, other: &Self, function: impl Fn(f64, f64) -> f64) -> Self {
        let pairs = self.0.iter().zip(&other.0);
        pairs.map(|(a, b)| function(*a, *b)).collect()
    }

    /// From microseconds each to a number a second, or back.
    pub fn per_second(&self) -> Self {
        self.map(|microseconds| 1e6 / microseconds)
    }
}

impl Estimate {
    pub(crate) const UNMEASURED: Self = Self::exactly(f64::NAN);

    /// A figure without an interval, such as a published one.
    pub(crate) const fn exactly(mean: f64) -> Self {
        Self {
            mean,
            interval: None,
        }
    }

    pub(crate) fn around(mean: f64, margin: f64) -> Self {
        Self {
            mean,
            interval: Some((mean - margin, mean + margin)),
        }
    }

    /// Whether there is a figure.
    pub fn is_measured(self) -> bool {
        self.mean.is_finite()
    }

    /// The low and the high end.
    pub fn interval(self) -> Option<(f64, f64)> {
        self.interval
    }

    /// The longer side of the interval.
    pub fn margin(self) -> Option<f64> {
        let (low, high) = self.interval?;
        Some((high - self.mean).max(self.mean - low))
    }

    /// `None` if the noise leaves it open.
    pub fn exceeds(self, threshold: f64) -> Option<bool> {
        let (low, high) = self.interval?;
        (low > threshold || high < threshold).then_some(low > threshold)
    }

    /// `function` must only rise or only fall.
    pub(crate) fn map(self, function: impl Fn(f64) -> f64) -> Self {
        let ends = self.interval.map(|(a, b)| (function(a), function(b)));
        Self {
            mean: function(self.mean),
            interval: ends.map(|(a, b)| (a.min(b), a.max(b))),
        }
    }

    pub(crate) fn scaled(self, factor: f64) -> Self {
        self.map(|value| value * factor)
    }

    /// The interval, if a figure after ± would misstate its shorter side.
    fn lopsided(self) -> Option<(f64, f64)> {
        let (low, high) = self.interval?;
        let shorter = (high - self.mean).min(self.mean - low);
        (self.margin()? > LOPSIDED * shorter + 1e-9 * self.mean.abs()).then_some((low, high))
    }

    /// A ratio, as the percentage by which it is above 1.
    pub fn change(self) -> String {
        // Adding zero turns -0 into 0.
        let percent = (100.0 * (self.mean - 1.0)).round() + 0.0;
        if let Some((low, high)) = self.lopsided() {
            let [low, high] = [
                (100.0 * (low - 1.0)).floor(),
                (100.0 * (high - 1.0)).ceil() + 0.0,
            ];
            return format!("{percent:+.0}% [{low:+.0} to {high:+.0}]");
        }
        match self.margin() {
            _ if !self.is_measured() => figure(self.mean),
            Some(margin) => format!(
                "{percent:+.0}% ± {:.0}",
                (100.0 * margin - 1e-9).ceil() + 0.0
            ),
            None => format!("{percent:+.0}%"),
        }
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mean = figure(self.mean);
        if let Some((low, high)) = self.lopsided() {
            return write!(f, "{mean} [{} to {}]", figure(low), figure(high));
        }
        let Some(margin) = self.margin().filter(|_| self.mean.is_normal()) else {
            return f.write_str(&mean);
        };
        // The margin is rounded up to the last digit of the mean.
        let decimals = mean.split_once('.').map_or(0, |(_, digits)| digits.len());
        let unit = 10f64.powi(decimals as i32);
        match (margin * unit - 1e-9).ceil() / unit + 0.0 {
            large @ 1000.0.. => write!(f, "{mean} ± {}", figure(large)),
            small => write!(f, "{mean} ± {small:.decimals$}"),
        }
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn margin(values: &[f64]) -> f64 {
    let (mean, count) = (mean(values), values.len());
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    // Past the table, this is within 0.003 of the true value.
    let beyond = 1.96 + 2.55 / (count - 1) as f64;
    let t = STUDENT_T.get(count - 2).copied().unwrap_or(beyond);
    t * (squares / (count * (count - 1)) as f64).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples<const N: usize>(values: [f64; N]) -> Samples {
        values.into_iter().collect()
    }

    #[test]
    fn the_interval_is_students() {
        let estimate = samples([9.0, 10.0, 11.0]).estimate();
        assert!((estimate.margin().unwrap() - 4.303 / 3f64.sqrt()).abs() < 1e-9);
        assert_eq!(estimate.to_string(), "10.0 ± 2.5");
        let verdicts = [7.0, 9.0, 13.0].map(|threshold| estimate.exceeds(threshold));
        assert_eq!(verdicts, [Some(true), None, Some(false)]);
    }

    #[test]
    fn many_rounds_do_not_hide_a_drift() {
        let drifting: Samples = (0..1200).map(|round| f64::from(round / 600)).collect();
        assert!(drifting.estimate().margin().unwrap() > 0.3);
    }

    #[test]
    fn too_few_samples_decide_nothing() {
        assert_eq!(samples([5.0]).estimate().exceeds(1.0), None);
        assert_eq!(samples([]).over(&samples([1.0, 2.0])).to_string(), "–");
    }

    #[test]
    fn pairing_cancels_drift() {
        let ratio = samples([20.0, 40.0, 60.0]).over(&samples([10.0, 20.0, 30.0]));
        assert_eq!(ratio.change(), "+100% ± 0");
    }

    #[test]
    fn a_ratio_and_its_inverse_agree() {
        let (a, b) = (samples([1.0, 8.0, 3.0]), samples([2.0, 1.0, 3.0]));
        assert!((a.over(&b).mean * b.over(&a).mean - 1.0).abs() < 1e-9);
        assert_eq!(
            Estimate::around(0.0, 1.0).map(f64::exp2).change(),
            "+0% [-50 to +100]"
        );
        assert_eq!(samples([0.0, 4.0]).over(&samples([1.0, 1.0])).mean, 2.0);
    }

    #[test]
    fn only_a_difference_clear_of_the_noise_orders_two_costs() {
        let [a, b, c] = [[10.0, 12.0, 11.0], [12.0, 10.0, 11.5], [50.0, 51.0, 52.0]].map(samples);
        let is_dearer = [b, c].map(|other| other.minus(&a).exceeds(0.0));
        assert_eq!(is_dearer, [None, Some(true)]);
    }
}
