//! Runs experiments: each cell in turn, round after round, saving as it goes.

mod fetch;
mod generic;
mod keys;
mod openssl;
mod operation;
mod progress;
mod servers;
mod site;
mod store;
pub(crate) mod trace;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use ecc_core::{Backend, Curve};
use tool_support::{Failure, Outcome, parse_duration, warn};

pub(crate) use fetch::{Fetch, Load, Remote};
pub(crate) use keys::{Chain, Keys};
pub(crate) use openssl::OpenSsl;
pub(crate) use operation::{Exchange, Fallible, Operation, RECORD_BYTES};
pub(crate) use servers::Setup;
pub(crate) use site::Content;
pub(crate) use store::{Delivery, Store};

use self::progress::Progress;
use self::servers::Servers;
use crate::results::{CellId, Metric, Results, Settings};

const BETWEEN_SAVES: Duration = Duration::from_millis(500);

/// One cell to measure.
#[derive(Clone, Debug)]
pub(crate) struct Job {
    pub(crate) id: String,
    pub(crate) task: Task,
}

#[derive(Clone, Debug)]
pub(crate) enum Task {
    Fetch(Box<Fetch>),
    /// An operation, with no kernel above this back end.
    Operation(Operation, Backend),
    /// A name that `openssl speed` knows.
    OpenSsl(OpenSsl, String),
    ChainSize(Chain),
    FieldOperations(Curve),
}

/// Cells that are compared with each other, and so take turns.
pub(crate) type Stage = Vec<Job>;

/// One repeat of one cell.
#[derive(Default)]
struct Sample {
    values: Vec<(Metric, f64)>,
    labels: BTreeMap<String, String>,
}

/// How long to measure.
#[derive(clap::Args, Clone, Copy, Debug, Default)]
pub(crate) struct Effort {
    /// Measure each cell this many times, from 2 to 100
    #[arg(long, value_name = "N", value_parser = parse_repeats)]
    pub(crate) repeats: Option<usize>,
    /// The length of one measurement, from 1ms to 10m
    #[arg(long, value_name = "TIME", value_parser = parse_slice)]
    pub(crate) seconds: Option<Duration>,
}

impl Effort {
    /// The settings, given the command's defaults.
    pub(crate) fn or(self, repeats: usize, seconds: f64) -> Settings {
        Settings {
            repeats: self.repeats.unwrap_or(repeats),
            seconds: self.seconds.map_or(seconds, |time| time.as_secs_f64()),
            ..Settings::default()
        }
    }
}

impl Job {
    pub(crate) fn new(id: impl CellId, task: Task) -> Self {
        Self {
            id: id.to_string(),
            task,
        }
    }

    pub(crate) fn fetch(id: impl CellId, fetch: Fetch) -> Self {
        Self::new(id, Task::Fetch(Box::new(fetch)))
    }

    pub(crate) fn operation(id: impl CellId, operation: Operation) -> Self {
        Self::new(id, Task::Operation(operation, Backend::best()))
    }

    fn repeats(&self, settings: &Settings) -> usize {
        match self.task {
            Task::Fetch(_) | Task::Operation(..) => settings.repeats,
            // `openssl speed` cannot measure for less than a second.
            Task::OpenSsl(..) if settings.quick => 1,
            Task::OpenSsl(..) => settings.repeats.min(3),
            Task::ChainSize(_) | Task::FieldOperations(_) => 1,
        }
    }

    /// A guess at the seconds that one repeat takes, for the time left.
    fn weight(&self, settings: &Settings) -> f64 {
        match &self.task {
            Task::Fetch(fetch) => fetch.expected_seconds(settings.seconds),
            Task::Operation(..) => operation_time(settings).as_secs_f64(),
            Task::OpenSsl(..) => 1.0,
            Task::ChainSize(_) | Task::FieldOperations(_) => 0.0,
        }
    }
}

/// Takes every sample that `results` lacks. A cell that fails keeps its error, and the rest go on.
pub(crate) fn measure(stages: &[Stage], results: &mut Results, store: &Store) -> Outcome {
    if !results.machine.optimised {
        warn("this is an unoptimised build, so its figures mislead; build with --release");
    }
    tool_support::raise_descriptor_limit();
    let settings = results.settings.clone();
    for job in stages.iter().flatten() {
        results.cell_mut(&job.id).error = None;
    }
    let turns: Vec<Vec<&Job>> = stages.iter().map(|stage| turns(stage, results)).collect();
    let mut progress = Progress::new(turns.iter().flatten().map(|job| job.weight(&settings)));
    let mut keys = Keys::new(store.work_folder());
    let mut saved = Instant::now();
    for stage in turns {
        let mut servers = Servers::new(store.work_folder());
        for job in stage {
            let started = Instant::now();
            progress.start(&job.id);
            if results.cell(&job.id).error.is_none() {
                let sample = take(&job.task, results, &mut keys, &mut servers);
                record(results, &job.id, sample);
                results.seconds += started.elapsed().as_secs_f64();
            }
            if saved.elapsed() >= BETWEEN_SAVES {
                store.save(results)?;
                saved = Instant::now();
            }
            progress.finish(job.weight(&settings), keys.take_time_spent());
        }
        store.save(results)?;
    }
    let has_failed = results.failures().next().is_some();
    results.complete = !has_failed;
    store.save(results)
}

pub(crate) fn parse_repeats(text: &str) -> Result<usize, String> {
    let repeats = text.trim().parse().ok().filter(|n| (2..=100).contains(n));
    repeats.ok_or_else(|| "give from 2 to 100 repeats".into())
}

pub(crate) fn parse_slice(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_millis(1)..=Duration::from_secs(600);
    let time = Some(parse_duration(text)?).filter(|time| allowed.contains(time));
    time.ok_or_else(|| "give a time from 1ms to 10m".into())
}

/// The samples still to take, in order. Every other round runs backwards, so that no cell always
/// follows the same one.
fn turns<'a>(stage: &'a Stage, results: &Results) -> Vec<&'a Job> {
    let settings = &results.settings;
    let round = |round: usize| {
        let is_due =
            |job: &&Job| (results.cell(&job.id).repeats()..job.repeats(settings)).contains(&round);
        let mut jobs: Vec<&Job> = stage.iter().filter(is_due).collect();
        if round % 2 == 1 {
            jobs.reverse();
        }
        jobs
    };
    (0..settings.repeats).flat_map(round).collect()
}

fn take(
    task: &Task,
    results: &Results,
    keys: &mut Keys,
    servers: &mut Servers,
) -> Result<Sample, Failure> {
    match task {
        Task::Fetch(fetch) => fetch.sample(results, keys, servers),
        Task::Operation(operation, backend) => {
            let time = operation_time(&results.settings);
            operation.sample(*backend, time, &results.machine.server_cores, keys)
        }
        Task::OpenSsl(openssl, name) => openssl.sample(name),
        Task::ChainSize(chain) => {
            let issued = keys.issue(*chain)?;
            let bytes: usize = issued.identity.chain().iter().map(|c| c.der().len()).sum();
            Ok(Sample::of([(Metric::Chain, bytes as f64)]))
        }
        Task::FieldOperations(curve) => {
            let count = curve
                .field_operations()
                .ok_or_else(|| Failure::failed("not a binary curve"))?;
            Ok(Sample::of([
                (Metric::Multiplications, count.multiplications as f64),
                (Metric::Squarings, count.squarings as f64),
                (Metric::Additions, count.additions as f64),
                (Metric::Inversions, count.inversions as f64),
            ]))
        }
    }
}

fn record(results: &mut Results, id: &str, sample: Result<Sample, Failure>) {
    let cell = results.cell_mut(id);
    match sample {
        Ok(sample) => {
            cell.labels.extend(sample.labels);
            // JSON has no infinity.
            for (metric, value) in sample.values.into_iter().filter(|(_, v)| v.is_finite()) {
                cell.samples
                    .entry(metric.name().into())
                    .or_default()
                    .push(value);
            }
        }
        Err(failure) => cell.error = Some(failure.to_string()),
    }
}

/// Beside fetches, operations get less time: they are far steadier.
fn operation_time(settings: &Settings) -> Duration {
    let share = if settings.parts.is_empty() { 1.0 } else { 0.25 };
    Duration::from_secs_f64(settings.seconds * share)
}

impl Sample {
    fn of(values: impl IntoIterator<Item = (Metric, f64)>) -> Self {
        Self {
            values: values.into_iter().collect(),
            ..Self::default()
        }
    }

    fn label(&mut self, name: &str, value: impl ToString) {
        self.labels.insert(name.into(), value.to_string());
    }
}
