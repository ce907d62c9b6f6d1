//! The figures of a result by name, for thresholds, CSV columns and comparisons.

use super::latency::{STATISTICS, Statistic};
use super::{Latency, RunResult, Traffic};

#[derive(Clone)]
pub(crate) struct Metric {
    pub(crate) name: String,
    pub(crate) unit: Unit,
    source: Source,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    Count,
    PerSecond,
    /// From 0 to 1.
    Share,
    Millis,
    Micros,
}

#[derive(Clone, Copy)]
enum Source {
    Figure(Figure),
    Time(Stage, Statistic),
}

type Figure = fn(&RunResult) -> Option<f64>;
type Stage = fn(&RunResult) -> Option<&Latency>;

const FIGURES: [(&str, Unit, Figure); 11] = [
    ("rate", Unit::PerSecond, |run| Some(run.fetches.per_second)),
    ("ok", Unit::Count, |run| Some(run.fetches.ok as f64)),
    ("failed", Unit::Count, |run| Some(run.fetches.failed as f64)),
    ("error_rate", Unit::Share, |run| {
        let (ok, failed) = (run.fetches.ok as f64, run.fetches.failed as f64);
        (ok + failed > 0.0).then(|| failed / (ok + failed))
    }),
    ("body_bytes", Unit::Count, |run| Some(run.body_bytes as f64)),
    ("full", Unit::Count, |run| Some(run.handshakes.full as f64)),
    ("resumed", Unit::Count, |run| {
        Some(run.handshakes.resumed as f64)
    }),
    ("resumption_refused", Unit::Count, |run| {
        Some(run.handshakes.resumption_refused as f64)
    }),
    ("reuse", Unit::Share, |run| {
        Some(run.handshakes.resumed_share())
    }),
    ("server_cpu", Unit::Micros, |run| {
        run.server_cpu_us_per_fetch
    }),
    ("client_cpu", Unit::Micros, |run| {
        run.client.cpu_us_per_fetch
    }),
];

const STAGES: [(&str, Stage); 4] = [
    ("first_response", |run| Some(&run.first_response_ms)),
    ("total", |run| Some(&run.total_ms)),
    ("connect", |run| Some(&run.connect_ms)),
    ("handshake", |run| Some(&run.handshake_ms)),
];

const FURTHER_FIGURES: [(&str, Unit, Figure); 7] = [
    ("retry_rate", Unit::Share, |run| {
        (run.fetches.due > 0).then(|| run.fetches.retried as f64 / run.fetches.due as f64)
    }),
    ("retried", Unit::Count, |run| {
        Some(run.fetches.retried as f64)
    }),
    ("hello_retries", Unit::Count, |run| {
        Some(run.handshakes.hello_retries as f64)
    }),
    ("early_data", Unit::Count, |run| {
        Some(run.handshakes.early_data as f64)
    }),
    ("early_data_refused", Unit::Count, |run| {
        Some(run.handshakes.early_data_refused as f64)
    }),
    ("full_handshake_bytes", Unit::Count, |run| {
        both_ways(run.handshake_bytes.full)
    }),
    ("resumed_handshake_bytes", Unit::Count, |run| {
        both_ways(run.handshake_bytes.resumed)
    }),
];

const ONE_USER_STAGES: [(&str, Stage); 2] = [
    ("one_user_first_response", |run| {
        Some(&run.one_user.as_ref()?.all.first_response_ms)
    }),
    ("one_user_total", |run| {
        Some(&run.one_user.as_ref()?.all.total_ms)
    }),
];

fn both_ways(traffic: Traffic) -> Option<f64> {
    Some(traffic.sent as f64 + traffic.received as f64).filter(|bytes| *bytes > 0.0)
}

impl Metric {
    /// Every metric: those before a CSV row's text columns, and those after them.
    pub(super) fn all() -> [Vec<Self>; 2] {
        [
            Self::list(&FIGURES, &STAGES),
            Self::list(&FURTHER_FIGURES, &ONE_USER_STAGES),
        ]
    }

    fn list(figures: &[(&str, Unit, Figure)], stages: &[(&str, Stage)]) -> Vec<Self> {
        let figures = figures.iter().map(|&(name, unit, figure)| Self {
            name: name.to_owned(),
            unit,
            source: Source::Figure(figure),
        });
        let times = stages.iter().flat_map(|&(stage_name, stage)| {
            STATISTICS.map(|(name, statistic)| Self {
                name: format!("{stage_name}_{name}"),
                unit: Unit::Millis,
                source: Source::Time(stage, statistic),
            })
        });
        figures.chain(times).collect()
    }

    /// A bare statistic, such as `p99`, is that of the first response.
    pub(crate) fn named(text: &str) -> Result<Self, String> {
        let name = text
            .trim()
            .to_ascii_lowercase()
            .replace("p99.9", "p999")
            .replace(['-', '.'], "_");
        let name = match name.as_str() {
            "errors" => "failed",
            "per_second" | "rps" => "rate",
            name => name,
        };
        let is_it = |metric: &Self| {
            metric.name == name || metric.name.replace("first_response_", "") == name
        };
        Self::all().into_iter().flatten().find(is_it).ok_or_else(|| {
            let figures = FIGURES.iter().chain(&FURTHER_FIGURES).map(|figure| figure.0);
            format!(
                "there is no figure {text:?}; use {}, or {} alone or after total_, connect_, handshake_, one_user_ or one_user_total_",
                Vec::from_iter(figures).join(", "),
                STATISTICS.map(|statistic| statistic.0).join(", ")
            )
        })
    }

    /// How much it varied within `run`, as a share of itself. None if the run was too short to say.
    pub(crate) fn spread_in(&self, run: &RunResult) -> Option<f64> {
        match self.unit {
            Unit::Count | Unit::Share => Some(0.0),
            Unit::PerSecond | Unit::Millis | Unit::Micros => run.spread.get(&self.name).copied(),
        }
    }

    /// None if the run did not measure it.
    pub(crate) fn of(&self, run: &RunResult) -> Option<f64> {
        match self.source {
            Source::Figure(figure) => figure(run),
            Source::Time(stage, statistic) => {
                stage(run).filter(|times| times.count() > 0).map(statistic)
            }
        }
    }

    /// The name with its unit.
    pub(crate) fn column(&self) -> String {
        let suffix = match self.unit {
            Unit::Count | Unit::PerSecond | Unit::Share => "",
            Unit::Millis => "_ms",
            Unit::Micros => "_us",
        };
        format!("{}{suffix}", self.name)
    }
}

impl Unit {
    pub(crate) fn show(self, value: Option<f64>) -> String {
        match (self, value) {
            (_, None) => "-".to_owned(),
            (Self::Count, Some(count)) => format!("{count}"),
            (Self::PerSecond, Some(rate)) => format!("{rate:.1}/s"),
            (Self::Share, Some(share)) => format!("{:.1}%", share * 100.0),
            (Self::Millis, Some(time)) => format!("{time:.3} ms"),
            (Self::Micros, Some(time)) => format!("{time:.1} µs"),
        }
    }
}
