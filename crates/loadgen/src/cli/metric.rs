//! The figures of a result by name, for thresholds, CSV columns and comparisons.

use crate::result::STATISTICS;
use crate::{Latency, RunResult};

#[derive(Clone)]
pub(super) struct Metric {
    pub(super) name: String,
    pub(super) unit: Unit,
    source: Source,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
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
type Stage = fn(&RunResult) -> &Latency;
type Statistic = fn(&Latency) -> f64;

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
    ("first_response", |run| &run.first_response_ms),
    ("total", |run| &run.total_ms),
    ("connect", |run| &run.connect_ms),
    ("handshake", |run| &run.handshake_ms),
];

impl Metric {
    pub(super) fn all() -> Vec<Self> {
        let figures = FIGURES.map(|(name, unit, figure)| Self {
            name: name.to_owned(),
            unit,
            source: Source::Figure(figure),
        });
        let times = STAGES.into_iter().flat_map(|(stage_name, stage)| {
            STATISTICS.map(|(name, statistic)| Self {
                name: format!("{stage_name}_{name}"),
                unit: Unit::Millis,
                source: Source::Time(stage, statistic),
            })
        });
        figures.into_iter().chain(times).collect()
    }

    /// A bare statistic, such as `p99`, is that of the first response.
    pub(super) fn named(text: &str) -> Result<Self, String> {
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
            metric.name == name || metric.name.strip_prefix("first_response_") == Some(name)
        };
        Self::all().into_iter().find(is_it).ok_or_else(|| {
            let (figures, statistics) = (FIGURES.map(|figure| figure.0), STATISTICS.map(|statistic| statistic.0));
            format!(
                "there is no figure {text:?}; use {}, or {} alone or after total_, connect_ or handshake_",
                figures.join(", "),
                statistics.join(", ")
            )
        })
    }

    /// None if the run did not measure it.
    pub(super) fn of(&self, run: &RunResult) -> Option<f64> {
        match self.source {
            Source::Figure(figure) => figure(run),
            Source::Time(stage, statistic) => Some(stage(run))
                .filter(|times| times.count() > 0)
                .map(statistic),
        }
    }

    /// The name with its unit.
    pub(super) fn column(&self) -> String {
        let suffix = match self.unit {
            Unit::Count | Unit::PerSecond | Unit::Share => "",
            Unit::Millis => "_ms",
            Unit::Micros => "_us",
        };
        format!("{}{suffix}", self.name)
    }
}

impl Unit {
    pub(super) fn show(self, value: Option<f64>) -> String {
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
