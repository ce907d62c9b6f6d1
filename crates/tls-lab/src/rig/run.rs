//! Takes the rounds of each stage until they are enough, saving as it goes.

use std::time::{Duration, Instant};

use tool_support::{Outcome, warn};

use super::neighbours::Neighbours;
use super::progress::Progress;
use super::refusals::Refusals;
use super::rounds::{self, Sample, Stop, Subject};
use super::servers::Servers;
use super::users::Town;
use super::{Bench, Job, Keys, Stage, Store};
use crate::results::{Cell, Metric, Results};

const BETWEEN_SAVES: Duration = Duration::from_millis(500);
/// Fewer give no interval, so even the time limit waits for these.
const FEWEST_ROUNDS: usize = 2;
/// Keeps the results file within its limit.
const MOST_ROUNDS: usize = 2000;
const MOST_SAMPLES: usize = 60_000;
/// A stage that seeks a precision gets this many times the share of one that does not.
const SEEKING_WEIGHT: f64 = 8.0;

/// The cells of each figure that is not yet known well enough.
pub(crate) type Wanted<'a> = &'a dyn Fn(&Results) -> Vec<Vec<String>>;

/// Takes every sample that `results` lacks. A cell that fails keeps its error, and the rest go on.
/// A precision applies to each cell's cost against that of the first in its stage.
pub(crate) fn measure(stages: &[Stage], results: &mut Results, store: &Store) -> Outcome {
    let against_the_first = |results: &Results| {
        let pairs = stages
            .iter()
            .flat_map(|stage| stage.iter().skip(1).map(|job| [&stage[0], job]));
        let is_loose = |[first, job]: &[&Job; 2]| {
            let cost = |job: &Job| results.cell_named(&job.id).get(job.task.main_metric());
            results.settings.is_loose(cost(job).over(&cost(first)))
        };
        pairs
            .filter(is_loose)
            .map(|pair| pair.map(|job| job.id.clone()).into())
            .collect()
    };
    measure_until(
        stages,
        &against_the_first,
        Keys::new(store.work_folder()),
        results,
        store,
    )
}

/// Like [`measure`], but after their first rounds the cells go on for as long as they are wanted.
pub(crate) fn measure_until(
    stages: &[Stage],
    wanted: Wanted<'_>,
    keys: Keys,
    results: &mut Results,
    store: &Store,
) -> Outcome {
    if !results.machine.optimised {
        warn("this is an unoptimised build, so its figures mislead; build with --release");
    }
    tool_support::raise_descriptor_limit();
    for job in stages.iter().flatten() {
        results.cell_mut(&job.id).error = None;
    }
    let settings = &results.settings;
    let expected = |stage: &Stage| {
        stage
            .iter()
            .map(|job| job.expected_seconds(settings))
            .sum::<f64>()
    };
    let expected: Vec<f64> = stages.iter().map(expected).collect();
    let weight = |(stage, seconds): (&Stage, &f64)| {
        // Users on a network also take far longer than their work does.
        let seeks = stage
            .iter()
            .any(|job| !job.is_fixed || job.seconds_of_arrivals() > 0.0);
        seconds * if seeks { SEEKING_WEIGHT } else { 1.0 }
    };
    let weights: Vec<f64> = stages.iter().zip(&expected).map(weight).collect();
    let machine = &results.machine;
    let cores = match machine.server_cores.is_empty() {
        true => tool_support::allowed_cores(),
        false => [&machine.server_cores[..], &machine.client_cores].concat(),
    };
    let seeks = settings.precision.is_some();
    let mut run = Run {
        progress: Progress::new(
            expected.iter().sum(),
            settings.time_limit.map(|limit| limit - results.seconds),
            seeks,
        ),
        neighbours: Neighbours::on(cores),
        started: Instant::now(),
        earlier_seconds: results.seconds,
        saved: Instant::now(),
        keys,
        wanted,
        store,
    };
    for (place, stage) in stages.iter().enumerate() {
        let share = weights[place] / weights[place..].iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let spent = results.seconds;
        let deadline = (results.settings.time_limit).map(|limit| spent + (limit - spent) * share);
        run.stage(stage, deadline, results)?;
    }
    let has_failed = results.failures().next().is_some();
    results.complete = !has_failed;
    store.save(results)
}

struct Run<'a> {
    progress: Progress,
    neighbours: Neighbours,
    started: Instant,
    earlier_seconds: f64,
    saved: Instant,
    keys: Keys,
    wanted: Wanted<'a>,
    store: &'a Store,
}

impl Run<'_> {
    /// `deadline` is on the clock of `results.seconds`.
    fn stage(&mut self, stage: &Stage, deadline: Option<f64>, results: &mut Results) -> Outcome {
        let mut done = align(stage, results);
        let has_time = |results: &Results, done: usize, next: f64| {
            done < FEWEST_ROUNDS || deadline.is_none_or(|end| results.seconds + next <= end)
        };
        let mut jobs: Vec<&Job> = stage
            .iter()
            .filter(|job| results.cell_named(&job.id).repeats() == done)
            .collect();
        let is_due = self.due(done, stage.len(), results);
        jobs.retain(|job| is_due(job) && has_time(results, done, 0.0));
        drop(is_due);
        if jobs.is_empty() {
            return Ok(());
        }

        let settings = results.settings.clone();
        let longest = jobs
            .iter()
            .map(|job| job.seconds_a_round(&settings))
            .fold(0.0, f64::max);
        let turns = rounds::turns_in(longest);
        let pages = jobs.iter().flat_map(|job| job.task.pages());
        let core = results.machine.server_cores.first().copied();
        // Declared before the subjects, so that clients end before their servers.
        let mut servers = Servers::new(self.store.work_folder(), core, pages)?;
        let mut subjects = self.open(&jobs, turns, &mut servers, results);

        let (mut random, mut last_round) = (fastrand::Rng::new(), 0.0);
        while let Some((first, _)) = subjects.first()
            && has_time(results, done, last_round)
        {
            self.progress
                .show(&format!("round {}, {}", done + 1, first.id));
            self.neighbours.look_now_and_then();
            let started = Instant::now();
            let mut active: Vec<&mut dyn Subject> = subjects
                .iter_mut()
                .map(|(_, subject)| &mut **subject as _)
                .collect();
            let outcomes = rounds::round(&mut active, turns, &mut random);
            for ((job, _), outcome) in subjects.iter().zip(outcomes) {
                record(results.cell_mut(&job.id), outcome);
                self.progress
                    .advance(job.expected_seconds(&settings) / job.least_rounds(&settings) as f64);
            }
            (done, last_round) = (done + 1, started.elapsed().as_secs_f64());
            self.save(results, BETWEEN_SAVES)?;
            // A cell that leaves never comes back, so the n-th values of all cells are of one round.
            let is_due = self.due(done, stage.len(), results);
            subjects.retain(|(job, _)| is_due(job));
        }
        self.save(results, Duration::ZERO)
    }

    fn open<'j>(
        &mut self,
        jobs: &[&'j Job],
        turns: usize,
        servers: &mut Servers,
        results: &mut Results,
    ) -> Vec<(&'j Job, Box<dyn Subject>)> {
        let (mut subjects, mut counts) = (Vec::new(), Vec::new());
        let (mut town, mut refusals) = (Town::default(), Refusals::default());
        for &job in jobs {
            self.progress.show(&format!("starting {}", job.id));
            let seconds = job.seconds_a_round(&results.settings);
            let mut bench = Bench {
                results,
                keys: &mut self.keys,
                servers,
                counts: &mut counts,
                town: &mut town,
                refusals: &mut refusals,
                turn: seconds / turns as f64,
                seconds,
            };
            match job.task.open(&mut bench) {
                Ok(subject) => subjects.push((job, subject)),
                Err(stop) => {
                    servers.first_used = None;
                    record(results.cell_mut(&job.id), Err(stop));
                }
            }
            // Only a comparison asks which server did what.
            if let (Some(choice), Some(facts)) = (&job.choice, servers.first_used.take()) {
                results.servers.entry(choice.clone()).or_insert(facts);
            }
            self.progress.excuse(self.keys.take_time_spent());
        }
        subjects
    }

    /// Tells whether a job takes part in the round after `done`.
    fn due<'r>(
        &self,
        done: usize,
        cells: usize,
        results: &'r Results,
    ) -> impl Fn(&Job) -> bool + use<'r> {
        let settings = &results.settings;
        let has_room = done < MOST_ROUNDS.min(MOST_SAMPLES / cells.max(1));
        let mut wanted = match settings.precision {
            Some(_) if has_room => (self.wanted)(results),
            _ => Vec::new(),
        };
        let is_in_step = move |id: &String| {
            let cell = results.cell_named(id);
            cell.is_sound() && cell.repeats() == done
        };
        wanted.retain(|cells| cells.iter().all(is_in_step));
        move |job| {
            let is_wanted = || !job.is_fixed && wanted.iter().any(|cells| cells.contains(&job.id));
            is_in_step(&job.id) && (done < job.least_rounds(settings) || is_wanted())
        }
    }

    fn save(&mut self, results: &mut Results, every: Duration) -> Outcome {
        results.seconds = self.earlier_seconds + self.started.elapsed().as_secs_f64();
        results.other_work = self.neighbours.share();
        if self.saved.elapsed() >= every {
            self.store.save(results)?;
            self.saved = Instant::now();
        }
        Ok(())
    }
}

/// The rounds that a stage has done. If a cell fell behind, the others give up their later rounds,
/// since values are paired by their place.
fn align(stage: &Stage, results: &mut Results) -> usize {
    let rounds = |job: &Job| results.cell_named(&job.id).repeats();
    let most = stage.iter().map(rounds).max().unwrap_or(0);
    let behind = stage
        .iter()
        .filter(|job| results.cell_named(&job.id).is_sound())
        .filter(|job| rounds(job) < job.least_rounds(&results.settings));
    let done = behind.map(rounds).min().unwrap_or(most);
    for job in stage {
        let samples = &mut results.cell_mut(&job.id).samples;
        samples
            .values_mut()
            .for_each(|values| values.truncate(done));
        samples.retain(|_, values| !values.is_empty());
    }
    done
}

fn record(cell: &mut Cell, outcome: Result<Sample, Stop>) {
    let sample = match outcome {
        Ok(sample) => sample,
        Err(Stop::Failed(why)) => return cell.error = Some(why),
        Err(Stop::Unsupported(why)) => return cell.unsupported = Some(why),
    };
    let done = cell.repeats();
    cell.labels.update(sample.labels);
    if cell.flights.is_empty() {
        cell.flights = sample.flights;
    }
    if let Some(why) = sample.cpu_unmeasured {
        cell.cpu_unmeasured.get_or_insert(why);
    }
    // JSON has no infinity.
    for (metric, value) in sample
        .values
        .into_iter()
        .filter(|(_, value)| value.is_finite())
    {
        cell.samples
            .entry(Metric::name(metric).into())
            .or_default()
            .push(shortened(value));
    }
    // With a round missing, a metric's values would be paired with those of other rounds.
    cell.samples.retain(|_, values| values.len() == done + 1);
}

/// Nine digits keep any count of bytes exact, and halve the file.
fn shortened(value: f64) -> f64 {
    format!("{value:.8e}").parse().unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Samples;
    use crate::rig::{Effort, ROUNDS_BEFORE_STOPPING};

    /// Its speed jumps by up to 1.8 times, and each turn has noise of its own, now and then large.
    struct Machine {
        random: fastrand::Rng,
        slowness: f64,
    }

    struct Work<'a>(&'a std::cell::RefCell<Machine>, f64, f64);

    impl Subject for Work<'_> {
        fn turn(&mut self) -> Result<(), Stop> {
            let Machine { random, slowness } = &mut *self.0.borrow_mut();
            if random.f64() < 0.05 {
                *slowness = 1.0 + 0.8 * random.f64();
            }
            let spike = if random.f64() < 0.02 { 1.0 } else { 0.0 };
            self.2 += self.1 * *slowness * (1.0 + 0.3 * random.f64() + spike);
            Ok(())
        }

        fn sample(&mut self) -> Result<Sample, Stop> {
            Ok(Sample::of([(
                Metric::Operation,
                std::mem::take(&mut self.2),
            )]))
        }
    }

    #[test]
    fn intervals_hold_under_drift_and_early_stopping() {
        let settings = Effort {
            precision: Some(0.03),
            ..Effort::default()
        }
        .or(0, 0.0);
        let covers = |seed: &u64| {
            let machine = Machine {
                random: fastrand::Rng::with_seed(*seed),
                slowness: 1.0,
            }
            .into();
            let (mut a, mut b) = (Work(&machine, 1.0, 0.0), Work(&machine, 1.05, 0.0));
            let (mut cells, mut random) = (<[Cell; 2]>::default(), fastrand::Rng::with_seed(!seed));
            loop {
                let outcomes = rounds::round(&mut [&mut a, &mut b], 2, &mut random);
                cells
                    .iter_mut()
                    .zip(outcomes)
                    .for_each(|(cell, outcome)| record(cell, outcome));
                let ratio = Samples::over(&cells[1].operation(), &cells[0].operation());
                if cells[0].repeats() >= ROUNDS_BEFORE_STOPPING && !settings.is_loose(ratio) {
                    return ratio.exceeds(1.05).is_none();
                }
            }
        };
        let covered = (0..300).filter(covers).count();
        assert!((280..300).contains(&covered), "{covered} of 300");
    }

    #[test]
    fn a_metric_with_a_gap_is_dropped() {
        let mut cell = Cell::default();
        for cpu in [1.0, f64::NAN, 3.0] {
            record(
                &mut cell,
                Ok(Sample::of([(Metric::ServerCpu, cpu), (Metric::Rate, 5.0)])),
            );
        }
        assert_eq!((cell.has(Metric::ServerCpu), cell.repeats()), (false, 3));
    }
}
