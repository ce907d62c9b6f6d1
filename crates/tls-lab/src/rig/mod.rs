//! The measuring rig. A job is a subject (a server, a URL or an operation) with a workload; the
//! jobs of a stage take short turns, so that their samples can be paired.

mod checks;
mod effort;
mod fetch;
mod generic;
mod keys;
mod neighbours;
mod openssl;
mod operation;
mod progress;
mod refusals;
mod rounds;
mod run;
mod servers;
mod site;
mod store;
pub(crate) mod trace;
mod turns;
mod users;

use ecc_core::{Backend, Curve};
use tool_support::Failure;

pub(crate) use effort::{Effort, ROUNDS_BEFORE_STOPPING, SHORT_ROUND};
pub(crate) use fetch::{Fetch, Load};
pub(crate) use keys::{Chain, Keys};
pub use openssl::OpenSsl;
pub(crate) use operation::{Exchange, Fallible, Operation, RECORD_BYTES};
pub use rounds::{Turn, interleave};
pub(crate) use run::{measure, measure_until};
pub(crate) use servers::{Remote, Server, Setup, Source, Template, guard};
pub(crate) use site::Content;
pub(crate) use store::{Delivery, Store};

use self::rounds::{Sample, Stop, Subject, Whole};
use self::servers::Servers;
use crate::results::{CellId, Metric, Results, Settings};

/// One cell to measure.
#[derive(Clone, Debug)]
pub(crate) struct Job {
    pub(crate) id: String,
    pub(crate) task: Task,
    rounds: Option<usize>,
    /// Whether it takes no more than those.
    is_fixed: bool,
    seconds: Option<f64>,
    choice: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Task {
    Fetch(Box<Fetch>),
    /// Clients of several kinds, each with its share of the fetches.
    Mix(Vec<(Fetch, f64)>),
    /// An operation, with no kernel above this back end.
    Operation(Operation, Backend),
    /// A name that `openssl speed` knows.
    OpenSsl(OpenSsl, String),
    ChainSize(Chain),
    FieldOperations(Curve),
}

/// Cells that are compared with each other, and so take turns.
pub(crate) type Stage = Vec<Job>;

/// What a task needs to get ready.
struct Bench<'a> {
    results: &'a Results,
    keys: &'a mut Keys,
    servers: &'a mut Servers,
    counts: &'a mut turns::Counts,
    refusals: &'a mut refusals::Refusals,
    town: &'a mut users::Town,
    /// The seconds of one turn, and of all its turns in a round.
    turn: f64,
    seconds: f64,
}

impl Job {
    pub(crate) fn new(id: impl CellId, task: Task) -> Self {
        Self {
            id: id.to_string(),
            task,
            rounds: None,
            is_fixed: false,
            seconds: None,
            choice: None,
        }
    }

    pub(crate) fn fetch(id: impl CellId, fetch: Fetch) -> Self {
        Self::new(id, Task::Fetch(Box::new(fetch)))
    }

    pub(crate) fn operation(id: impl CellId, operation: Operation) -> Self {
        Self::new(id, Task::Operation(operation, Backend::best()))
    }

    /// Takes just this many rounds, unless the user named a number.
    pub(crate) fn rounds(self, rounds: usize) -> Self {
        Self {
            rounds: Some(rounds),
            is_fixed: true,
            ..self
        }
    }

    /// Takes this many in place of the usual least, and more while it is wanted.
    pub(crate) fn at_least(self, rounds: usize) -> Self {
        Self {
            is_fixed: false,
            ..self.rounds(rounds)
        }
    }

    /// Gets this long in a round, unless the user named a time.
    pub(crate) fn seconds(self, seconds: f64) -> Self {
        Self {
            seconds: Some(seconds),
            ..self
        }
    }

    /// Saves the version and the configuration of its server under this name.
    pub(crate) fn of_choice(self, choice: &str) -> Self {
        Self {
            choice: Some(choice.into()),
            ..self
        }
    }

    /// What its users on an emulated network add to the length of a round.
    pub(crate) fn seconds_of_arrivals(&self) -> f64 {
        match &self.task {
            Task::Fetch(fetch) => users::seconds_of_arrivals(fetch),
            _ => 0.0,
        }
    }

    fn least_rounds(&self, settings: &Settings) -> usize {
        let rounds = self
            .rounds
            .filter(|_| !settings.repeats_given)
            .unwrap_or(settings.repeats);
        match self.task {
            Task::Fetch(_) | Task::Mix(_) | Task::Operation(..) => rounds,
            // `openssl speed` cannot measure for less than a second.
            Task::OpenSsl(..) if settings.quick => 1,
            Task::OpenSsl(..) => rounds.min(3),
            Task::ChainSize(_) | Task::FieldOperations(_) => 1,
        }
    }

    fn seconds_a_round(&self, settings: &Settings) -> f64 {
        self.seconds
            .filter(|_| !settings.seconds_given)
            .unwrap_or(settings.seconds)
    }

    /// A guess at the time that its first rounds take.
    fn expected_seconds(&self, settings: &Settings) -> f64 {
        let seconds = self.seconds_a_round(settings);
        let round = match &self.task {
            Task::Fetch(fetch) => fetch.expected_seconds(seconds),
            Task::Mix(_) | Task::Operation(..) => seconds,
            Task::OpenSsl(..) => 1.0,
            Task::ChainSize(_) | Task::FieldOperations(_) => 0.0,
        };
        round * self.least_rounds(settings) as f64
    }
}

impl Task {
    fn open(&self, bench: &mut Bench<'_>) -> Result<Box<dyn Subject>, Stop> {
        let counted = |values: Vec<(Metric, usize)>| -> Box<dyn Subject> {
            Box::new(Whole(move || {
                Ok(Sample::of(
                    values
                        .iter()
                        .map(|(metric, count)| (*metric, *count as f64)),
                ))
            }))
        };
        Ok(match self {
            Self::Fetch(fetch) => fetch.open(bench)?,
            Self::Mix(parts) => turns::mix(parts, bench)?,
            Self::Operation(operation, backend) => operation.open(*backend, bench)?,
            Self::OpenSsl(openssl, name) => {
                let (openssl, name) = (openssl.clone(), name.clone());
                Box::new(Whole(move || Ok(openssl.sample(&name)?)))
            }
            Self::ChainSize(chain) => {
                let issued = bench.keys.issue(*chain)?;
                let sizes = issued.identity.chain().iter().map(|c| c.der().len());
                counted(vec![(Metric::Chain, sizes.sum())])
            }
            Self::FieldOperations(curve) => {
                let count = curve
                    .field_operations()
                    .ok_or_else(|| Failure::failed("not a binary curve"))?;
                counted(vec![
                    (Metric::Multiplications, count.multiplications as usize),
                    (Metric::Squarings, count.squarings as usize),
                    (Metric::Additions, count.additions as usize),
                    (Metric::Inversions, count.inversions as usize),
                ])
            }
        })
    }

    fn main_metric(&self) -> Metric {
        match self {
            Self::Fetch(_) | Self::Mix(_) => Metric::ServerCpu,
            _ => Metric::Operation,
        }
    }

    /// What the servers that the rig starts must have.
    fn pages(&self) -> Vec<Content> {
        let fetches = match self {
            Self::Fetch(fetch) => vec![&**fetch],
            Self::Mix(parts) => parts.iter().map(|(fetch, _)| fetch).collect(),
            _ => Vec::new(),
        };
        let ours = fetches
            .into_iter()
            .filter(|fetch| fetch.server.remote().is_none());
        ours.map(|fetch| fetch.content).collect()
    }
}
