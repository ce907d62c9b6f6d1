//! A browser's times as cells: one for each browser and configuration, with a sample for each
//! connection.

use std::collections::BTreeMap;

use serde::Deserialize;
use tls_suites::catalogue::{Group, KeyType, Version};

use super::{Cell, Kind, Label, Machine, Metric, Results, Settings};

/// What one port offers.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Configuration {
    pub(crate) key_type: Label<KeyType>,
    pub(crate) version: Label<Version>,
    pub(crate) group: Label<Group>,
    pub(crate) chain_bytes: usize,
}

/// The format that `browser` once had to itself.
#[derive(Deserialize)]
pub(super) struct Nested {
    visits: usize,
    chains_verified: bool,
    browsers: Vec<NestedBrowser>,
}

#[derive(Deserialize)]
struct NestedBrowser {
    name: String,
    configurations: Vec<NestedTimes>,
}

#[derive(Deserialize)]
struct NestedTimes {
    #[serde(flatten)]
    configuration: Configuration,
    failed: u32,
    hello_retries: u32,
    cold: BTreeMap<String, Vec<f64>>,
    warm: BTreeMap<String, Vec<f64>>,
}

impl Configuration {
    /// The cell of this configuration, which is the `index`th, in `browser`.
    pub(crate) fn cell<'a>(
        &self,
        results: &'a mut Results,
        browser: &str,
        index: usize,
    ) -> &'a mut Cell {
        let Self {
            key_type,
            version,
            group,
            chain_bytes,
        } = self.clone();
        let cell = results.cell_mut(&format!("{browser}/{index}/{key_type}/{version}/{group}"));
        let labels = &mut cell.labels;
        labels.browser = Label::Is(browser.into());
        (labels.key_type, labels.version, labels.group) = (key_type, version, group);
        (cell.samples).insert(Metric::Chain.name().into(), vec![chain_bytes as f64]);
        cell
    }
}

impl Metric {
    /// The time of TLS alone, and of TCP and TLS.
    pub(crate) fn browser_times(is_cold: bool) -> [Self; 2] {
        match is_cold {
            true => [Self::ColdTls, Self::ColdTcpTls],
            false => [Self::WarmTls, Self::WarmTcpTls],
        }
    }
}

impl Cell {
    pub(crate) fn values(&self, metric: Metric) -> &[f64] {
        self.samples.get(metric.name()).map_or(&[], Vec::as_slice)
    }

    /// How many connections a browser timed.
    pub(crate) fn connections(&self) -> usize {
        self.values(Metric::ColdTcpTls).len() + self.values(Metric::WarmTcpTls).len()
    }

    pub(crate) fn extend(&mut self, metric: Metric, values: impl IntoIterator<Item = f64>) {
        (self.samples.entry(metric.name().into()).or_default()).extend(values);
    }

    /// Adds to a metric that is one running total.
    pub(crate) fn count(&mut self, metric: Metric, more: u32) {
        let total = self.values(metric).iter().sum::<f64>() + f64::from(more);
        self.samples.insert(metric.name().into(), vec![total]);
    }
}

impl Nested {
    /// Stops once there are more than `most` cells, which the caller refuses.
    pub(super) fn into_results(self, most: usize) -> Results {
        let mut results = Results::new(Kind::Browser, Settings::default());
        (results.machine, results.complete) = (Machine::default(), true);
        (results.settings.repeats, results.chains_unverified) =
            (self.visits, !self.chains_verified);
        let all = self.browsers.iter().flat_map(|browser| {
            (browser.configurations.iter().enumerate())
                .map(|(index, times)| (&browser.name, index, times))
        });
        for (browser, index, times) in all.take(most + 1) {
            let cell = times.configuration.cell(&mut results, browser, index);
            cell.count(Metric::Failed, times.failed);
            cell.count(Metric::HelloRetries, times.hello_retries);
            for (is_cold, saved) in [(true, &times.cold), (false, &times.warm)] {
                for (metric, name) in Metric::browser_times(is_cold)
                    .into_iter()
                    .zip(["tls_ms", "tcp_tls_ms"])
                {
                    cell.extend(metric, saved.get(name).into_iter().flatten().copied());
                }
            }
        }
        results
    }
}
