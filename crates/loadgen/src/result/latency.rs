//! A distribution of times that takes constant memory and adds exactly.

use std::fmt;
use std::time::Duration;

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

/// About 50 days. It bounds the histogram's size, whatever a saved result holds.
const MAX_MICROS: u64 = 1 << 42;
/// Keeps sums of counts from overflowing, whatever a saved result holds.
pub(super) const MAX_COUNT: u64 = 1 << 48;

pub(crate) type Statistic = fn(&Latency) -> f64;

/// The figures of a distribution, under their names in thresholds.
pub(crate) const STATISTICS: [(&str, Statistic); 8] = [
    ("min", Latency::min),
    ("mean", Latency::mean),
    ("p50", |times| times.percentile(50.0)),
    ("p90", |times| times.percentile(90.0)),
    ("p95", |times| times.percentile(95.0)),
    ("p99", |times| times.percentile(99.0)),
    ("p999", |times| times.percentile(99.9)),
    ("max", Latency::max),
];

/// A distribution of times, in milliseconds. Every figure is 0 while it is empty.
///
/// The minimum, mean and maximum are exact. Percentiles come from an HDR histogram of
/// microseconds with three significant digits.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub struct Latency {
    micros: Histogram<u64>,
    min: f64,
    max: f64,
    sum: f64,
}

impl Latency {
    /// The number of samples.
    pub fn count(&self) -> u64 {
        self.micros.len()
    }

    /// The shortest time.
    pub fn min(&self) -> f64 {
        self.min.min(self.max)
    }

    /// The mean time.
    pub fn mean(&self) -> f64 {
        self.sum / self.count().max(1) as f64
    }

    /// The longest time.
    pub fn max(&self) -> f64 {
        self.max
    }

    /// The time that `percent` of the samples do not exceed, as in `percentile(99.9)`.
    pub fn percentile(&self, percent: f64) -> f64 {
        let micros = self.micros.value_at_percentile(percent);
        (micros as f64 / 1e3).max(self.min()).min(self.max)
    }

    pub(crate) fn record(&mut self, time: Duration) {
        self.record_many(time, 1);
    }

    pub(crate) fn record_many(&mut self, time: Duration, count: u64) {
        let nanos = u64::try_from(time.as_nanos()).unwrap_or(u64::MAX);
        let millis = nanos as f64 / 1e6;
        self.count_micros(nanos.saturating_add(500) / 1000, count);
        self.min = self.min.min(millis);
        self.max = self.max.max(millis);
        self.sum += millis * count as f64;
    }

    /// Pools the samples of `other` with these.
    pub(crate) fn add(&mut self, other: &Self) {
        for (micros, count) in other.buckets() {
            self.count_micros(micros, count);
        }
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
        self.sum += other.sum;
    }

    /// Each bucket in use, as its highest value in microseconds and its count.
    pub(crate) fn buckets(&self) -> impl Iterator<Item = (u64, u64)> {
        let buckets = self.micros.iter_recorded();
        buckets.map(|bucket| (bucket.value_iterated_to(), bucket.count_at_value()))
    }

    fn count_micros(&mut self, micros: u64, count: u64) {
        self.micros
            .record_n(micros.min(MAX_MICROS), count)
            .expect("the histogram grows to hold any value up to the limit");
    }
}

impl Default for Latency {
    fn default() -> Self {
        Self {
            micros: Histogram::new(3).expect("three digits are within the supported precision"),
            min: f64::INFINITY,
            max: 0.0,
            sum: 0.0,
        }
    }
}

impl fmt::Debug for Latency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, median, max) = (self.count(), self.percentile(50.0), self.max);
        write!(f, "{count} samples, median {median} ms, max {max} ms")
    }
}

#[derive(Serialize, Deserialize)]
struct Stored {
    min: f64,
    mean: f64,
    p50: f64,
    p90: f64,
    p99: f64,
    p999: f64,
    max: f64,
    count: u64,
    /// `microseconds:count` pairs, in one string to keep indented JSON short.
    histogram_us: String,
}

impl From<Latency> for Stored {
    fn from(latency: Latency) -> Self {
        let pairs = latency
            .buckets()
            .map(|(micros, count)| format!("{micros}:{count}"));
        Self {
            min: latency.min(),
            mean: latency.mean(),
            p50: latency.percentile(50.0),
            p90: latency.percentile(90.0),
            p99: latency.percentile(99.0),
            p999: latency.percentile(99.9),
            max: latency.max(),
            count: latency.count(),
            histogram_us: pairs.collect::<Vec<_>>().join(" "),
        }
    }
}

impl TryFrom<Stored> for Latency {
    type Error = &'static str;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        let mut latency = Self::default();
        for pair in stored.histogram_us.split_whitespace() {
            let (micros, count) = pair
                .split_once(':')
                .and_then(|(micros, count)| Some((micros.parse().ok()?, count.parse().ok()?)))
                .filter(|&(_, count)| count <= MAX_COUNT - latency.count())
                .ok_or("a histogram is not a list of microseconds:count pairs")?;
            latency.count_micros(micros, count);
        }
        if latency.count() != stored.count {
            return Err("a histogram does not add up to its count");
        }
        if stored.count > 0 {
            latency.min = stored.min;
            latency.max = stored.max;
            latency.sum = stored.mean * stored.count as f64;
        }
        Ok(latency)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn through_json(latency: &Latency) -> Latency {
        serde_json::from_str(&serde_json::to_string(latency).unwrap()).unwrap()
    }

    #[test]
    fn saved_parts_add_up_to_the_whole() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut whole = Latency::default();
        let mut parts = [(); 4].map(|()| Latency::default());
        for _ in 0..5000 {
            let time = Duration::from_nanos(random.u64(..1 << 36) >> random.u32(..24));
            whole.record(time);
            parts[random.usize(..3)].record(time);
        }
        let mut sum = Latency::default();
        for part in &parts {
            sum.add(&through_json(part));
        }
        assert!(sum.buckets().eq(whole.buckets()));
        assert_eq!((sum.min(), sum.max()), (whole.min(), whole.max()));
        assert!((sum.mean() / whole.mean() - 1.0).abs() < 1e-12);
    }

    #[test]
    fn percentiles_have_three_digits() {
        let mut latency = Latency::default();
        assert_eq!(
            (latency.min(), latency.mean(), latency.percentile(99.0)),
            (0.0, 0.0, 0.0)
        );
        for millis in 1..=1000 {
            latency.record(Duration::from_millis(millis));
        }
        for percent in [50.0, 90.0, 99.0] {
            assert!((latency.percentile(percent) / (percent * 10.0) - 1.0).abs() < 1e-3);
        }
        assert_eq!(
            (latency.min(), latency.mean(), latency.percentile(100.0)),
            (1.0, 500.5, 1000.0)
        );
    }
}
