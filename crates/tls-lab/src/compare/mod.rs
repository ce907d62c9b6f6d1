//! `tls-lab compare`: what the user's own choices cost.

mod file;
mod matrix;
mod model;
mod options;
mod plan;
mod section;

use serde::{Deserialize, Serialize};
use tool_support::{Outcome, format_size};

pub(crate) use options::Args;
pub(crate) use section::{headline, page};

use crate::report::{Kind, Results};
use crate::study::rig::{self, Store};
use crate::study::{check_json_path, conclude};

/// What a comparison was asked, as `settings.comparison` in the results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Comparison {
    /// `None` for our own server.
    pub(crate) url: Option<String>,
    choices: Vec<String>,
    workloads: Vec<Workload>,
    /// The cells that the model is fitted to, and the one that checks it.
    calibration: Calibration,
    /// The fetches a second that cores are counted for.
    rate: f64,
    parallel: Option<u32>,
    /// Whether the server's CPU time is read.
    reads_cpu: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Workload {
    reuse: f64,
    /// `None` where the URL names one fixed page.
    size: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Calibration {
    full: Workload,
    resumed: Workload,
    /// `None` where there is only one page size to fetch.
    large: Option<Workload>,
    held_out: Workload,
}

pub(crate) fn run(args: Args) -> Outcome {
    check_json_path(args.json.as_ref())?;
    let options = file::merged(args.options, args.config.as_deref())?;
    let (comparison, jobs) = plan::plan(&options)?;
    let mut settings = options.effort.or(5, 0.2);
    settings.comparison = Some(comparison);
    let mut results = Results::new(Kind::Compare, settings);
    let store = Store::open(&args.out, &mut results, args.fresh)?;
    rig::measure(&[jobs], &mut results, &store)?;
    store.close(&results)?;
    conclude(&results, args.json.as_ref(), &section::summary(&results))
}

impl Comparison {
    pub(crate) fn size(&self) -> usize {
        self.choices.len().max(1) * self.workloads.len().max(1)
    }
}

impl Workload {
    fn id(self, choice: &str) -> String {
        let size = self.size.map_or("page".into(), format_size);
        format!("{choice}/{}/{size}", self.percent())
    }

    fn percent(self) -> String {
        format!("{}%", (self.reuse * 1e4).round() / 100.0)
    }

    fn describe(self) -> String {
        match self.size {
            Some(size) => format!("{} reuse and size {}", self.percent(), format_size(size)),
            None => format!("{} reuse", self.percent()),
        }
    }
}

/// The cell in which one user waits for a full handshake.
fn alone_id(choice: &str) -> String {
    format!("{choice}/alone")
}
