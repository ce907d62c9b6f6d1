//! What a comparison was asked, and the names of its cells.

use serde::{Deserialize, Serialize};
use tool_support::format_size;

/// What a comparison was asked, as `settings.comparison` in the results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Comparison {
    /// `None` for our own server.
    pub(crate) url: Option<String>,
    pub(crate) choices: Vec<String>,
    pub(crate) workloads: Vec<Workload>,
    /// The cells that the model is fitted to, and the one that checks it.
    pub(crate) calibration: Calibration,
    /// The fetches a second that cores are counted for.
    pub(crate) rate: f64,
    pub(crate) parallel: Option<u32>,
    /// Whether the server's CPU time is read.
    pub(crate) reads_cpu: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Workload {
    pub(crate) reuse: f64,
    /// `None` where the URL names one fixed page.
    pub(crate) size: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calibration {
    pub(crate) full: Workload,
    pub(crate) resumed: Workload,
    /// `None` where there is only one page size to fetch.
    pub(crate) large: Option<Workload>,
    pub(crate) held_out: Workload,
}

impl Comparison {
    pub(crate) fn size(&self) -> usize {
        self.choices.len().max(1) * self.workloads.len().max(1)
    }
}

impl Workload {
    pub(crate) fn id(self, choice: &str) -> String {
        let size = self.size.map_or("page".into(), format_size);
        format!("{choice}/{}/{size}", self.percent())
    }

    pub(crate) fn percent(self) -> String {
        format!("{}%", (self.reuse * 1e4).round() / 100.0)
    }

    pub(crate) fn describe(self) -> String {
        match self.size {
            Some(size) => format!("{} reuse and size {}", self.percent(), format_size(size)),
            None => format!("{} reuse", self.percent()),
        }
    }
}

/// The cell in which one user waits for a full handshake.
pub(crate) fn alone_id(choice: &str) -> String {
    format!("{choice}/alone")
}
