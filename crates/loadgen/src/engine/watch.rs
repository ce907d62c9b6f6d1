//! What the calling thread sees of a run: the clocks of the server, the client and the machine.

use std::time::{Duration, Instant};

use tool_support::{allowed_cores, busy_time_of_cores, own_cpu_time};

use super::Job;
use super::phase::{Phase, SLICES};
use super::server_cpu::Meter;
use super::steadiness::spread;
use crate::{Length, RunResult, ServerCpu};

/// The machine's clocks move in steps of 10 ms, so a shorter run says little of other programs.
const SHORTEST_JUDGED: Duration = Duration::from_millis(500);
const LOOK_BEFORE_THE_RUN: Duration = Duration::from_millis(150);

pub(super) struct Watch {
    meter: Option<Meter>,
    server_is_local: bool,
    machine: Option<Machine>,
    /// What other programs took before the run, if the server cannot be told from them during it.
    others_before: Option<f64>,
    slice: usize,
    /// Running totals at the start of each slice, by the name of the figure that they give.
    rate: Totals,
    client_cpu: Totals,
    server_cpu: Totals,
}

/// Pairs of seconds and successful fetches.
type Totals = Vec<(f64, u64)>;

impl Watch {
    pub(super) fn new(job: &Job, meter: Option<Meter>) -> Self {
        let mut origins = job.target.origins.iter();
        let server_is_local = matches!(job.plan.server_cpu, Some(ServerCpu::Pid(_)))
            || origins.any(|origin| origin.is_on_this_machine());
        let is_short = matches!(job.plan.length, Length::Time(time) if time < SHORTEST_JUDGED);
        let looks_first = server_is_local && meter.is_none() && !is_short;
        let machine = looks_first.then(Machine::now).flatten();
        Self {
            meter,
            server_is_local,
            machine: None,
            others_before: machine.and_then(|machine| {
                std::thread::sleep(LOOK_BEFORE_THE_RUN);
                machine.others_since(0.0)
            }),
            slice: 0,
            rate: vec![(0.0, 0)],
            client_cpu: Vec::new(),
            server_cpu: vec![(0.0, 0)],
        }
    }

    pub(super) fn begin(&mut self) {
        self.meter.iter_mut().for_each(Meter::begin);
        self.machine = Machine::now();
        self.client_cpu.push((own_cpu_time().as_secs_f64(), 0));
    }

    pub(super) fn tick(&mut self, phase: &Phase) {
        let slice = phase.slice_at(Instant::now()).min(SLICES);
        if slice <= self.slice {
            return;
        }
        self.slice = slice;
        let progress = phase.progress();
        self.rate
            .push((progress.elapsed.as_secs_f64(), progress.ok));
        self.client_cpu
            .push((own_cpu_time().as_secs_f64(), progress.ok));
        let fetches = progress.ok - self.server_cpu.last().map_or(0, |(_, ok)| *ok);
        let seconds = self.meter.as_mut().and_then(|meter| meter.so_far(fetches));
        self.server_cpu
            .extend(seconds.map(|seconds| (seconds, phase.progress().ok)));
    }

    pub(super) fn end(mut self, result: &mut RunResult) {
        if let Some(meter) = &mut self.meter {
            result.set_server_cpu(meter.end());
        }
        let server_seconds = match self.server_is_local {
            true => result.server_cpu_seconds,
            false => Some(0.0),
        };
        let emulator_seconds = result.network.as_ref().map_or(0.0, |link| link.cpu_seconds);
        let machine = self
            .machine
            .filter(|machine| machine.at.elapsed() >= SHORTEST_JUDGED);
        result.client.others_busy = machine.and_then(|machine| match server_seconds {
            Some(seconds) => machine.others_since(seconds + emulator_seconds),
            None => self.others_before,
        });
        let steps = |totals: &Totals| -> Vec<(f64, f64)> {
            let step =
                |pair: &[(f64, u64)]| (pair[1].0 - pair[0].0, (pair[1].1 - pair[0].1) as f64);
            totals.windows(2).map(step).collect()
        };
        let rates = steps(&self.rate).into_iter().map(|(time, ok)| ok / time);
        let costs = |totals| steps(totals).into_iter().map(|(time, ok)| time / ok);
        let spreads = [
            ("rate", spread(rates)),
            ("client_cpu", spread(costs(&self.client_cpu))),
            ("server_cpu", spread(costs(&self.server_cpu))),
        ];
        let known = |(name, spread): (&str, Option<f64>)| Some((name.to_owned(), spread?));
        result.spread.extend(spreads.into_iter().filter_map(known));
    }
}

/// One reading of the cores that this process may use.
struct Machine {
    cores: Vec<usize>,
    at: Instant,
    busy: Duration,
    own: Duration,
}

impl Machine {
    fn now() -> Option<Self> {
        let cores = allowed_cores();
        Some(Self {
            at: Instant::now(),
            busy: busy_time_of_cores(&cores).ok()?,
            own: own_cpu_time(),
            cores,
        })
    }

    /// The share of the cores that has since gone neither to this process nor to `known_seconds`.
    fn others_since(&self, known_seconds: f64) -> Option<f64> {
        let now = Self::now()?;
        let others = now.busy.saturating_sub(self.busy + (now.own - self.own));
        let all = (now.at - self.at).as_secs_f64() * self.cores.len() as f64;
        Some(((others.as_secs_f64() - known_seconds) / all).clamp(0.0, 1.0))
    }
}
