//! What the experiments measured. These types are the JSON format, field for field, and every
//! report is a function of them alone.

mod comparison;
mod csv;
mod folder;
mod handshake;
mod machine;
mod statistics;
mod words;

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tool_support::{Failure, Outcome};

pub(crate) use comparison::{Calibration, Comparison, Workload, alone_id};
pub(crate) use folder::{create_folder, write_files};
pub(crate) use handshake::{Handshake, Message, Mode, Party, Side, TLS13, UNIT, operation_id};
pub(crate) use machine::Machine;
pub(crate) use statistics::{Estimate, Samples, places};
pub(crate) use words::{figure, listed, with_decimals};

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
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    pub(crate) repeats: usize,
    /// How long one repeat of one cell lasts.
    pub(crate) seconds: f64,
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
    /// What was set up and what was negotiated.
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) samples: BTreeMap<String, Vec<f64>>,
    pub(crate) error: Option<String>,
}

/// The names of the metrics.
pub(crate) mod metric {
    pub(crate) const SERVER_CPU: &str = "server_cpu_us";
    pub(crate) const CLIENT_CPU: &str = "client_cpu_us";
    pub(crate) const RATE: &str = "fetches_per_second";
    pub(crate) const OFFERED: &str = "offered_per_second";
    pub(crate) const FIRST_RESPONSE: &str = "first_response_p50_ms";
    pub(crate) const FIRST_RESPONSE_P99: &str = "first_response_p99_ms";
    pub(crate) const RESUMED: &str = "resumed_share";
    pub(crate) const BODY: &str = "body_bytes";
    pub(crate) const CLIENT_BOUND: &str = "client_bound";
    pub(crate) const OPERATION: &str = "operation_us";
    pub(crate) const CHAIN: &str = "chain_bytes";
    pub(crate) const MULTIPLICATIONS: &str = "multiplications";
    pub(crate) const SQUARINGS: &str = "squarings";
    pub(crate) const ADDITIONS: &str = "additions";
    pub(crate) const INVERSIONS: &str = "inversions";
}

static UNMEASURED: Cell = Cell {
    id: String::new(),
    labels: BTreeMap::new(),
    samples: BTreeMap::new(),
    error: None,
};

impl Results {
    pub(crate) fn new(kind: Kind, settings: Settings) -> Self {
        Self {
            schema: SCHEMA,
            kind,
            complete: false,
            seconds: 0.0,
            machine: Machine::describe(),
            settings,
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
        let results: Self = serde_json::from_value(value).map_err(|e| refuse(&e))?;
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
        Ok(results)
    }

    /// The cell `id`, which is empty if it was not measured.
    pub(crate) fn cell(&self, id: &str) -> &Cell {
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
                "{} of {} cells failed. The first is {id}: {error}",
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
    pub(crate) fn get(&self, metric: &str) -> Samples {
        let values = self.samples.get(metric).filter(|_| self.error.is_none());
        values.into_iter().flatten().copied().collect()
    }

    pub(crate) fn repeats(&self) -> usize {
        self.samples.values().map(Vec::len).max().unwrap_or(0)
    }

    pub(crate) fn label(&self, name: &str) -> &str {
        self.labels.get(name).map_or("–", String::as_str)
    }

    /// Microseconds of the server's CPU for one fetch.
    pub(crate) fn server_cpu(&self) -> Samples {
        self.get(metric::SERVER_CPU)
    }

    /// Microseconds of CPU for one operation.
    pub(crate) fn operation(&self) -> Samples {
        self.get(metric::OPERATION)
    }

    pub(crate) fn is_client_bound(&self) -> bool {
        self.get(metric::CLIENT_BOUND).mean() >= 0.5
    }

    /// The wall-clock rate, marked if the client held it down.
    pub(crate) fn marked_rate(&self) -> String {
        let mark = if self.is_client_bound() { " †" } else { "" };
        format!("{}{mark}", self.get(metric::RATE).estimate())
    }
}
