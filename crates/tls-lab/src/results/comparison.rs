//! What a comparison was asked, what it found, and the names of its cells.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use tool_support::format_size;

use super::words::{page_size_in_words, trimmed};
use super::{CellId, Choice, Visit, Waits};

/// `settings.comparison` in the results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Comparison {
    /// The first URL, or `None` if the lab started the servers.
    pub(crate) url: Option<String>,
    /// Each server's URL, or the version of its program.
    #[serde(default)]
    pub(crate) servers: BTreeMap<String, String>,
    /// Their ids, in the user's order.
    pub(crate) choices: Vec<String>,
    #[serde(default)]
    pub(crate) details: BTreeMap<String, Choice>,
    #[serde(default)]
    pub(crate) baseline: String,
    pub(crate) workloads: Vec<Workload>,
    pub(crate) calibration: Calibration,
    /// The fetches a second that cores are counted for.
    pub(crate) rate: f64,
    pub(crate) parallel: Option<u32>,
    /// Whether the server's CPU time is read.
    pub(crate) reads_cpu: bool,
    /// What an access log told, and what was assumed beside it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) traffic: Vec<String>,
    /// The limits of `--fail-if`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) fail_if: Vec<String>,
    /// `None` without `--network`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) waits: Option<Waits>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Workload {
    pub(crate) reuse: f64,
    /// `None` where the URL names one fixed page.
    pub(crate) size: Option<u64>,
    /// The mean on one connection.
    #[serde(default = "one")]
    pub(crate) requests: f64,
}

/// The workloads that the model is fitted to, and the one that checks it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calibration {
    pub(crate) full: Workload,
    pub(crate) resumed: Workload,
    /// `None` where there is only one page size to fetch.
    pub(crate) large: Option<Workload>,
    /// `None` where every connection has one request.
    #[serde(default)]
    pub(crate) kept_alive: Option<Workload>,
    pub(crate) held_out: Workload,
}

/// A cell of the choice with this id.
#[derive(Clone, Copy)]
pub(crate) enum Case<'a> {
    Loaded(&'a str, Workload),
    /// One user waits for a full handshake.
    Alone(&'a str),
    /// The same, with certificate compression the other way.
    Recompressed(&'a str),
    /// Users wait on an emulated network.
    Waiting(&'a str, Visit<'a>),
}

/// One metric of one cell against the baseline's, in percent, with its 95% interval.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Change {
    pub(crate) from: String,
    pub(crate) to: String,
    pub(crate) metric: String,
    pub(crate) percent: f64,
    pub(crate) low: f64,
    pub(crate) high: f64,
}

/// A server that the lab started.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ServerFacts {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) tls_library: String,
    pub(crate) configuration: String,
}

impl Comparison {
    pub(crate) fn size(&self) -> usize {
        let waits = self.waits.as_ref().map_or(0, Waits::size);
        self.choices
            .len()
            .max(1)
            .saturating_mul(self.workloads.len().max(1).saturating_add(waits))
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (&str, &Choice)> + Clone {
        (self.choices.iter()).filter_map(|id| Some((id.as_str(), self.details.get(id)?)))
    }
}

impl Calibration {
    pub(crate) fn workloads(&self) -> impl Iterator<Item = Workload> + use<> {
        [self.full, self.resumed, self.held_out]
            .into_iter()
            .chain(self.large)
            .chain(self.kept_alive)
    }
}

impl Workload {
    pub(crate) fn describe(self) -> String {
        let page = self.size.map(page_size_in_words);
        let reuse = match self.reuse {
            0.0 => "no session resumption".into(),
            share => format!("{}% of sessions resumed", trimmed(100.0 * share)),
        };
        let requests = match self.requests {
            1.0 => "one request a connection".into(),
            requests => format!("{requests} requests a connection"),
        };
        super::listed(page.into_iter().chain([reuse, requests]))
    }
}

impl CellId for Case<'_> {}

impl fmt::Display for Case<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Loaded(choice, workload) => {
                let size = workload.size.map_or("page".into(), format_size);
                write!(
                    f,
                    "{choice}/{}%/{size}",
                    (workload.reuse * 1e4).round() / 100.0
                )?;
                match workload.requests {
                    1.0 => Ok(()),
                    requests => write!(f, "/{requests} requests"),
                }
            }
            Self::Alone(choice) => write!(f, "{choice}/alone"),
            Self::Recompressed(choice) => write!(f, "{choice}/other compression"),
            Self::Waiting(choice, visit) => write!(f, "{choice}/{visit}"),
        }
    }
}

fn one() -> f64 {
    1.0
}
