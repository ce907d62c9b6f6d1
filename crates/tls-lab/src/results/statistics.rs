//! Means with 95% confidence intervals. What was not measured is NaN, and prints as a dash.

use std::fmt;

use super::figure;

/// The 97.5th percentile of Student's t, from 1 degree of freedom.
const STUDENT_T: [f64; 15] = [
    12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160,
    2.145, 2.131,
];

/// One value for each round. Values of one round were taken close together, so comparisons pair
/// them, and a drift in the machine's speed cancels.
#[derive(Clone, Debug, Default)]
pub(crate) struct Samples(Vec<f64>);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Estimate {
    pub(crate) mean: f64,
    /// Half the width of the interval. One sample has none.
    pub(crate) margin: Option<f64>,
}

impl FromIterator<f64> for Samples {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

impl Samples {
    pub(crate) fn mean(&self) -> f64 {
        self.0.iter().sum::<f64>() / self.0.len() as f64
    }

    pub(crate) fn estimate(&self) -> Estimate {
        let (mean, count) = (self.mean(), self.0.len());
        let margin = (count > 1).then(|| {
            let squares: f64 = self.0.iter().map(|value| (value - mean).powi(2)).sum();
            student_t(count - 1) * (squares / (count * (count - 1)) as f64).sqrt()
        });
        Estimate { mean, margin }
    }

    pub(crate) fn map(&self, function: impl Fn(f64) -> f64) -> Self {
        self.0.iter().copied().map(function).collect()
    }

    /// Combines the rounds that both have.
    pub(crate) fn zip(&self, other: &Self, function: impl Fn(f64, f64) -> f64) -> Self {
        self.0
            .iter()
            .zip(&other.0)
            .map(|(a, b)| function(*a, *b))
            .collect()
    }

    /// From microseconds each to a number a second, or back.
    pub(crate) fn per_second(&self) -> Self {
        self.map(|microseconds| 1e6 / microseconds)
    }

    /// The ratio of the means. Its interval comes from the paired residuals (the delta method).
    pub(crate) fn over(&self, other: &Self) -> Estimate {
        let below = self.zip(other, |_, b| b).mean();
        let ratio = self.zip(other, |a, _| a).mean() / below;
        self.zip(other, |a, b| ratio + (a - ratio * b) / below)
            .estimate()
    }
}

impl Estimate {
    pub(crate) fn is_measured(self) -> bool {
        self.mean.is_finite()
    }

    pub(crate) fn interval(self) -> Option<(f64, f64)> {
        self.margin
            .map(|margin| (self.mean - margin, self.mean + margin))
    }

    /// `None` if the noise leaves it open.
    pub(crate) fn exceeds(self, threshold: f64) -> Option<bool> {
        let (low, high) = self.interval()?;
        (low > threshold || high < threshold).then_some(low > threshold)
    }

    pub(crate) fn scaled(self, factor: f64) -> Self {
        Self {
            mean: self.mean * factor,
            margin: self.margin.map(|margin| margin * factor.abs()),
        }
    }

    /// A ratio, as the percentage by which it is above 1.
    pub(crate) fn change(self) -> String {
        // Adding zero turns -0 into 0.
        let percent = (100.0 * (self.mean - 1.0)).round() + 0.0;
        match self.margin {
            _ if !self.is_measured() => figure(self.mean),
            Some(margin) => format!("{percent:+.0}% ± {:.0}", (100.0 * margin).ceil()),
            None => format!("{percent:+.0}%"),
        }
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mean = figure(self.mean);
        let Some(margin) = self.margin.filter(|_| self.mean.is_normal()) else {
            return f.write_str(&mean);
        };
        // The margin is rounded up to the last digit of the mean.
        let decimals = mean.split_once('.').map_or(0, |(_, digits)| digits.len());
        let unit = 10f64.powi(decimals as i32);
        match (margin * unit).ceil() / unit {
            large @ 1000.0.. => write!(f, "{mean} ± {}", figure(large)),
            small => write!(f, "{mean} ± {small:.decimals$}"),
        }
    }
}

/// The best and the worst place, from 1, that the noise leaves open to each of `costs`.
pub(crate) fn places(costs: &[Samples]) -> Vec<(usize, usize)> {
    let dearer =
        |a: &Samples, b: &Samples| a.zip(b, |a, b| a - b).estimate().exceeds(0.0) == Some(true);
    let place = |own| {
        let better = costs.iter().filter(|other| dearer(own, other)).count();
        let worse = costs.iter().filter(|other| dearer(other, own)).count();
        (1 + better, costs.len() - worse)
    };
    costs.iter().map(place).collect()
}

fn student_t(freedom: usize) -> f64 {
    // Past the table, this is within 0.003 of the true value.
    let beyond = 1.96 + 2.55 / freedom as f64;
    STUDENT_T.get(freedom - 1).copied().unwrap_or(beyond)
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
        assert!((estimate.margin.unwrap() - 4.303 / 3f64.sqrt()).abs() < 1e-9);
        assert_eq!(estimate.to_string(), "10.0 ± 2.5");
        let verdicts = [7.0, 9.0, 13.0].map(|threshold| estimate.exceeds(threshold));
        assert_eq!(verdicts, [Some(true), None, Some(false)]);
    }

    #[test]
    fn too_few_samples_decide_nothing() {
        assert_eq!(samples([5.0]).estimate().exceeds(1.0), None);
        assert_eq!(samples([]).over(&samples([1.0, 2.0])).to_string(), "–");
    }

    #[test]
    fn pairing_cancels_drift() {
        let ratio = samples([20.0, 40.0, 60.0]).over(&samples([10.0, 20.0, 30.0]));
        assert_eq!((ratio.mean, ratio.margin), (2.0, Some(0.0)));
    }

    #[test]
    fn what_the_noise_cannot_separate_shares_its_places() {
        let costs = [[10.0, 12.0, 11.0], [12.0, 10.0, 11.5], [50.0, 51.0, 52.0]].map(samples);
        assert_eq!(places(&costs), [(1, 2), (1, 2), (3, 3)]);
    }
}
