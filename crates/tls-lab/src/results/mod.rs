//! What the experiments measured. These types are the JSON format, field for field, and every
//! report is a function of them alone.

mod browser;
mod choice;
mod comparison;
mod csv;
mod folder;
mod handshake;
mod labels;
mod machine;
mod metric;
mod round_trips;
mod statistics;
mod upgrade;
mod waits;
mod warnings;
mod words;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use tool_support::{Failure, Outcome, OutputKind};

pub(crate) use browser::Configuration;
pub(crate) use choice::{Aspect, Choice, curve_name, key_name, server_name};
pub(crate) use comparison::{Calibration, Case, Change, Comparison, ServerFacts, Workload};
use folder::Outline;
pub(crate) use folder::{Folder, Report};
pub(crate) use handshake::{Handshake, Message, Mode, OperationId, Party, Side, TLS13};
pub(crate) use labels::{Implementation, Label, Labels};
pub(crate) use machine::Machine;
use machine::parse_backend;
pub use machine::runnable_backend;
pub use metric::Metric;
pub use statistics::{Estimate, Samples};
pub(crate) use waits::{Visit, Waits, network_name};
pub(crate) use words::{figure, listed, size_in_words, with_decimals};

pub(crate) const LARGEST_RESULTS: u64 = 64 << 20;
const SCHEMA: u64 = 1;
const MOST_CELLS: usize = 5000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Results {
    schema: u64,
    pub(crate) kind: Kind,
    /// Whether every cell has all its repeats.
    pub(crate) complete: bool,
    /// The time spent measuring, over all sittings.
    pub(crate) seconds: f64,
    pub(crate) machine: Machine,
    pub(crate) settings: Settings,
    /// The share of the cores' time that other programs took, where the system tells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) other_work: Option<f64>,
    /// A comparison's answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) changes: Vec<Change>,
    /// The server that was started for each choice of a comparison.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) servers: BTreeMap<String, ServerFacts>,
    /// Whether a browser was told to accept the servers' keys without verifying their chains.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) chains_unverified: bool,
    pub(crate) cells: Vec<Cell>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) handshakes: Vec<Handshake>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Study,
    Compare,
    Speed,
    Anatomy,
    Browser,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    /// The rounds or, with a precision, the fewest.
    pub(crate) repeats: usize,
    /// How long one cell gets in one round.
    pub(crate) seconds: f64,
    /// Whether the user named those two, which then hold for every cell.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) repeats_given: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) seconds_given: bool,
    /// The widest margin of a ratio that ends its measuring: 0.02 for 2%.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) precision: Option<f64>,
    /// In seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) time_limit: Option<f64>,
    pub(crate) quick: bool,
    /// For tests: without crowds, large keys and OpenSSL.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) miniature: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) parts: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) comparison: Option<Comparison>,
}

/// One thing measured, with a value of each metric for each repeat.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Cell {
    pub(crate) id: String,
    pub(crate) labels: Labels,
    pub(crate) samples: BTreeMap<String, Vec<f64>>,
    pub(crate) error: Option<String>,
    /// Why its server cannot do this. That is no failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) unsupported: Option<String>,
    /// Why what was read of the server's CPU time cannot be right.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) cpu_unmeasured: Option<String>,
    /// One of its connections, as it crossed an emulated link.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) flights: Vec<net_emulator::Flight>,
}

/// The name of a cell. Each command has a type for its own, so that a report cannot ask for a
/// cell by a name that the plan does not give.
pub(crate) trait CellId: std::fmt::Display {}

impl<T: CellId> CellId for &T {}

impl Kind {
    /// `--json` replaces only the results of the same command.
    pub(crate) fn output(self) -> OutputKind {
        fn is(kind: &str, json: &[u8]) -> bool {
            Outline::of(json).is_some_and(|outline| outline.kind.as_deref() == Some(kind))
        }
        let is_earlier: fn(&[u8]) -> bool = match self {
            Self::Study => |json| is("study", json),
            Self::Compare => |json| is("compare", json),
            Self::Speed => |json| is("speed", json),
            Self::Anatomy => |json| is("anatomy", json),
            Self::Browser => |json| is("browser", json),
        };
        OutputKind {
            name: "measurement",
            is_earlier,
        }
    }
}

static UNMEASURED: LazyLock<Cell> = LazyLock::new(Cell::default);

impl Settings {
    /// Whether a ratio is known less well than was asked. Beyond a doubling, the precision is a
    /// share of half the ratio, since points of the baseline would be out of reach.
    pub(crate) fn is_loose(&self, ratio: Estimate) -> bool {
        let widest = self
            .precision
            .map(|precision| precision * (ratio.mean / 2.0).max(1.0));
        widest
            .zip(ratio.margin())
            .is_some_and(|(widest, margin)| margin > widest)
    }
}

impl Results {
    pub(crate) fn new(kind: Kind, settings: Settings) -> Self {
        Self {
            schema: SCHEMA,
            kind,
            complete: false,
            seconds: 0.0,
            machine: Machine::describe(),
            settings,
            other_work: None,
            changes: Vec::new(),
            servers: BTreeMap::new(),
            chains_unverified: false,
            cells: Vec::new(),
            handshakes: Vec::new(),
        }
    }

    /// Reads `json`, which came from `path`.
    pub(crate) fn parse(json: &str, path: &Path) -> Result<Self, Failure> {
        let refuse = |why: &dyn std::fmt::Display| {
            Failure::usage(format!(
                "cannot use {}: {why}; give the results.json of a tls-lab run",
                path.display()
            ))
        };
        let value: serde_json::Value = serde_json::from_str(json).map_err(|e| refuse(&e))?;
        if let Some(schema) = value["schema"].as_u64().filter(|schema| *schema > SCHEMA) {
            return Err(Failure::usage(format!(
                "{} has schema {schema}, and this tls-lab reads schema {SCHEMA}; use a newer one",
                path.display()
            )));
        }
        let read = match value["browsers"].is_array() {
            true => browser::Nested::deserialize(value).map(|old| old.into_results(MOST_CELLS)),
            false => Self::deserialize(value),
        };
        let mut results = read.map_err(|e| refuse(&e))?;
        let planned = results
            .settings
            .comparison
            .as_ref()
            .map_or(0, Comparison::size);
        if results
            .cells
            .len()
            .max(results.handshakes.len())
            .max(planned)
            > MOST_CELLS
        {
            return Err(refuse(&format!("it has more than {MOST_CELLS} cells")));
        }
        upgrade::upgrade(&mut results);
        Ok(results)
    }

    pub(crate) fn to_csv(&self) -> Vec<u8> {
        csv::render(self)
    }

    /// The cell `id`, which is empty if it was not measured.
    pub(crate) fn cell(&self, id: impl CellId) -> &Cell {
        self.cell_named(&id.to_string())
    }

    /// The same, by the text that a [`CellId`] gave.
    pub(crate) fn cell_named(&self, id: &str) -> &Cell {
        self.cells
            .iter()
            .find(|cell| cell.id == id)
            .unwrap_or(&UNMEASURED)
    }

    pub(crate) fn cell_mut(&mut self, id: &str) -> &mut Cell {
        let place = self.cells.iter().position(|cell| cell.id == id);
        let place = place.unwrap_or_else(|| {
            self.cells.push(Cell {
                id: id.into(),
                ..Cell::default()
            });
            self.cells.len() - 1
        });
        &mut self.cells[place]
    }

    /// The outcome of a command whose report has been written.
    pub(crate) fn outcome(&self) -> Outcome {
        match self.failures().next() {
            None => Ok(()),
            Some((id, error)) => Err(Failure::failed(format!(
                "{} of {} measurements failed. The first is {id}: {error}",
                self.failures().count(),
                self.cells.len()
            ))),
        }
    }

    pub(crate) fn failures(&self) -> impl Iterator<Item = (&str, &str)> {
        self.cells
            .iter()
            .filter_map(|cell| Some((cell.id.as_str(), cell.error.as_deref()?)))
    }
}

impl Cell {
    /// A failed cell has no samples to show, since its good repeats may be the lucky ones.
    pub(crate) fn get(&self, metric: Metric) -> Samples {
        let values = self.samples.get(metric.name()).filter(|_| self.is_sound());
        values.into_iter().flatten().copied().collect()
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.error.is_none() && self.unsupported.is_none()
    }

    pub(crate) fn has(&self, metric: Metric) -> bool {
        self.samples.contains_key(metric.name())
    }

    pub(crate) fn repeats(&self) -> usize {
        self.samples.values().map(Vec::len).max().unwrap_or(0)
    }

    /// Microseconds of the server's CPU for one fetch.
    pub(crate) fn server_cpu(&self) -> Samples {
        self.get(Metric::ServerCpu)
    }

    /// Microseconds of CPU for one operation.
    pub(crate) fn operation(&self) -> Samples {
        self.get(Metric::Operation)
    }

    pub(crate) fn is_client_bound(&self) -> bool {
        self.get(Metric::ClientBound).mean() >= 0.5
    }

    /// The wall-clock rate, marked if the client held it down.
    pub(crate) fn marked_rate(&self) -> String {
        let mark = if self.is_client_bound() { " †" } else { "" };
        format!("{}{mark}", self.get(Metric::Rate).estimate())
    }
}
