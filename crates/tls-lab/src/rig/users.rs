//! Users on emulated networks. They wait far more than they work, so all of a stage's cells run at
//! once, each on a thread and a link of its own, and together slowly enough to leave the machine idle.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use loadgen::{Arrivals, Emulated, Plan, RunResult, Turns};
use net_emulator::{Direction, Flight, Network, Report, Testbed, Trace};
use tool_support::Failure;

use super::fetch::Aimed;
use super::servers::Running;
use super::{Fetch, Load, Sample, Stop, Subject};
use crate::results::{Label, Metric};

const FETCHES_A_SECOND: f64 = 150.0;
/// Carrying this much of a body is about as much work as a handshake.
const BYTES_OF_A_FETCH: f64 = 100_000.0;
/// Slow cryptography gets fewer users a second, so that they seldom queue for a core.
const MOST_OF_A_CORE: f64 = 0.2;
const TRIAL_FETCHES: u64 = 3;
/// How often a round is tried if the machine could not keep up.
const ATTEMPTS: usize = 3;
/// TCP waits ever longer for a packet that is lost again and again.
const LONGEST_FETCH: Duration = Duration::from_secs(300);

/// What the users of one stage share.
#[derive(Default)]
pub(super) struct Town {
    testbed: Option<Testbed>,
    pace: Arc<Pace>,
}

#[derive(Default)]
struct Pace {
    /// Each cell spreads the arrivals of a round over this time.
    microseconds: AtomicU64,
    /// The cells that are still getting their sessions.
    opening: AtomicUsize,
}

struct Users {
    fetch: Fetch,
    count: u32,
    pace: Arc<Pace>,
    state: State,
    _server: Option<Arc<Running>>,
}

enum State {
    /// The pace is known only once all cells are open.
    Planned(Box<Plan>),
    Opening(JoinHandle<Result<Turns, loadgen::Error>>),
    Idle(Turns),
    Running(JoinHandle<Result<(Turns, RunResult), loadgen::Error>>),
    Failed,
}

impl Town {
    /// Where the server of `fetch` has to run, if the rig starts it and it is behind a network.
    pub(super) fn testbed_for(&mut self, fetch: &Fetch) -> Result<Option<Testbed>, Failure> {
        if fetch.network.is_none() || fetch.server.remote().is_some() {
            return Ok(None);
        }
        let testbed = self.testbed.take().map_or_else(Testbed::create, Ok)?;
        Ok(Some(self.testbed.insert(testbed).clone()))
    }
}

/// What `fetch` adds to the length of a round, unless its cryptography is slow.
pub(super) fn seconds_of_arrivals(fetch: &Fetch) -> f64 {
    let Load::Users(count) = fetch.load else {
        return 0.0;
    };
    let work = 1.0 + fetch.content.bytes() as f64 / BYTES_OF_A_FETCH;
    f64::from(count) * work / FETCHES_A_SECOND
}

pub(super) fn open(
    fetch: Fetch,
    aimed: Aimed,
    count: u32,
    testbed: Option<Testbed>,
    town: &Town,
) -> Result<Box<dyn Subject>, Stop> {
    let mut plan = aimed.plan;
    let behind = |network| Emulated {
        network,
        testbed: testbed.clone(),
    };
    (plan.timeout, plan.threads) = (LONGEST_FETCH, Some(1));
    plan.network.emulated = fetch.network.as_ref().map(|_| behind(Network::default()));
    let for_the_work = f64::from(count) * seconds_of_work(plan.clone())? / MOST_OF_A_CORE;
    let seconds = seconds_of_arrivals(&fetch).max(for_the_work);
    town.pace
        .microseconds
        .fetch_add((seconds * 1e6) as u64, Ordering::Relaxed);

    plan.network.emulated = fetch.network.clone().map(behind);
    (plan.server_cpu, plan.max_parallel) = (None, count);
    Ok(Box::new(Users {
        fetch,
        count,
        pace: town.pace.clone(),
        state: State::Planned(Box::new(plan)),
        _server: aimed.running,
    }))
}

/// What one fetch costs both sides. This is also where a server shows what it does not support.
fn seconds_of_work(mut plan: Plan) -> Result<f64, loadgen::Error> {
    plan.load = loadgen::Load::Parallel(1);
    let run = Turns::new(&plan)?.take(TRIAL_FETCHES)?;
    Ok(match run.server_cpu_seconds {
        Some(server) => (server + run.client.cpu_seconds) / TRIAL_FETCHES as f64,
        None => run.total_ms.min() / 1e3,
    })
}

impl Subject for Users {
    fn turn(&mut self) -> Result<(), Stop> {
        let (pace, count) = (self.pace.clone(), self.count);
        let gap = pace.microseconds.load(Ordering::Relaxed) as f64 / 1e6 / f64::from(count);
        // A round has at least two turns.
        self.state = match std::mem::replace(&mut self.state, State::Failed) {
            State::Planned(mut plan) => {
                plan.load = loadgen::Load::Rate(gap.recip(), Arrivals::Jitter);
                pace.opening.fetch_add(1, Ordering::Relaxed);
                State::Opening(thread::spawn(move || {
                    let turns = Turns::new(&plan);
                    pace.opening.fetch_sub(1, Ordering::Relaxed);
                    turns
                }))
            }
            State::Opening(opening) => {
                let turns = finish(opening)?;
                State::Running(thread::spawn(move || {
                    while pace.opening.load(Ordering::Relaxed) > 0 {
                        thread::sleep(Duration::from_millis(20));
                    }
                    arrive(turns, count, gap)
                }))
            }
            State::Idle(turns) => State::Running(thread::spawn(move || arrive(turns, count, gap))),
            state @ (State::Running(_) | State::Failed) => state,
        };
        Ok(())
    }

    fn sample(&mut self) -> Result<Sample, Stop> {
        let State::Running(thread) = std::mem::replace(&mut self.state, State::Failed) else {
            return Err(Stop::Failed("its users never arrived".into()));
        };
        let (turns, run) = finish(thread)?;
        self.state = State::Idle(turns);
        let mut sample = self.fetch.sample(&run)?;
        sample
            .values
            .extend(waits(&run, self.fetch.reuse.share() == 1.0));
        if let (Some(network), Some(report)) = (&self.fetch.network, &run.network) {
            describe(&mut sample, report);
            sample.labels.network = Label::Is(network.clone());
        }
        sample.labels.network_fault = fault(&run).into();
        Ok(sample)
    }
}

fn arrive(mut turns: Turns, count: u32, gap: f64) -> Result<(Turns, RunResult), loadgen::Error> {
    let mut attempts = 1;
    loop {
        // Or the same two cells would meet on a core in every round.
        thread::sleep(Duration::from_secs_f64(gap * fastrand::f64()));
        let run = turns.take(count.into())?;
        if attempts == ATTEMPTS || fault(&run).is_none() {
            return Ok((turns, run));
        }
        attempts += 1;
    }
}

/// Why the waits are this machine's and not the network's.
fn fault(run: &RunResult) -> Option<String> {
    let report = run.network.as_ref()?;
    let lag = run.schedule_lag_ms.percentile(90.0);
    let is_starved = lag > report.lateness.tolerance_ms;
    let starved = is_starved.then(|| format!("the client had to wait {lag:.0} ms for a core"));
    report.fault().map(|fault| fault.to_string()).or(starved)
}

fn finish<T>(thread: JoinHandle<Result<T, loadgen::Error>>) -> Result<T, loadgen::Error> {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn waits(run: &RunResult, should_all_resume: bool) -> [(Metric, f64); 8] {
    // Each virtual client's first connection has no session to resume.
    let resumed = &run.resumed;
    let [first, last, established] = match should_all_resume {
        true => [
            &resumed.first_response_ms,
            &resumed.total_ms,
            &resumed.established_ms,
        ],
        false => [&run.first_response_ms, &run.total_ms, &run.established_ms],
    };
    [
        (Metric::FirstResponse, first.percentile(50.0)),
        (Metric::FirstResponseMean, first.mean()),
        (Metric::FirstResponseP95, first.percentile(95.0)),
        (Metric::FirstResponseP99, first.percentile(99.0)),
        (Metric::LastByte, last.percentile(50.0)),
        (Metric::LastByteP95, last.percentile(95.0)),
        (Metric::Established, established.percentile(50.0)),
        (Metric::EstablishedP95, established.percentile(95.0)),
    ]
}

fn describe(sample: &mut Sample, report: &Report) {
    sample.values.extend([
        (Metric::RoundTrip, report.rtt_ms),
        (Metric::Loss, report.loss_percent),
    ]);
    sample.labels.congestion_control = Label::Is(report.congestion_control);
    sample.flights = luckiest(&report.traces);
}

/// A timeline is to show where the round trips go, and not where one user lost a packet.
fn luckiest(traces: &[Trace]) -> Vec<Flight> {
    let losses = |trace: &&Trace| {
        trace
            .packets
            .iter()
            .filter(|packet| packet.arrived_ms.is_none())
            .count()
    };
    let mut flights = traces
        .iter()
        .min_by_key(losses)
        .map(Trace::flights)
        .unwrap_or_default();
    // Nobody waits for the client's goodbye.
    let last = flights
        .iter()
        .rposition(|flight| flight.direction == Direction::Down);
    flights.truncate(last.map_or(0, |last| last + 1));
    flights
}
