//! Running a plan: threads, phases, and the clocks around them.

mod client;
mod crew;
mod fetch;
mod phase;
mod schedule;
mod server_cpu;
mod steadiness;
mod tally;
mod timer;
mod turns;
mod watch;
mod worker;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, SystemTime};

use crate::net::Target;
use crate::reuse::ReuseCount;
use crate::{Error, Length, Load, Plan, RunResult, Settings};
use crew::Crew;
pub(crate) use crew::fetch_once;
use phase::Purpose;
use server_cpu::Meter;
pub use turns::Turns;
use watch::Watch;

/// How often progress is reported and a request to stop is noticed.
const TICK: Duration = Duration::from_millis(50);
const MAX_DEFAULT_THREADS: usize = 32;
/// Each thread has virtual clients of its own, whose first handshakes are full ones, so a slow open
/// loop should not be spread thin.
const RATE_A_THREAD: f64 = 250.0;
const MAX_START_WAIT: Duration = Duration::from_secs(24 * 3600);

/// How far a run has got.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Progress {
    /// Whether this is the warm-up, whose time and counts are apart from the run's.
    pub(crate) warming_up: bool,
    /// Whether this is the one user's part, likewise.
    pub(crate) one_user: bool,
    /// Time since the start.
    pub(crate) elapsed: Duration,
    /// Successful fetches so far.
    pub(crate) ok: u64,
    /// Failed fetches so far.
    pub(crate) failed: u64,
}

/// Runs `plan` on threads of its own, and waits for the result.
///
/// It raises the process's limit on open files, and makes no connection to the server that the
/// result does not count, apart from the warm-up's and any that read its CPU time.
pub fn run(plan: &Plan) -> Result<RunResult, Error> {
    run_until(plan, &AtomicBool::new(false), |_| {})
}

/// Like [`run`], but calls `progress` about 20 times a second, and ends early with what was
/// measured once `stop` is set.
pub(crate) fn run_until(
    plan: &Plan,
    stop: &AtomicBool,
    mut progress: impl FnMut(&Progress),
) -> Result<RunResult, Error> {
    let job = Job::prepare(plan)?;
    // A mistake here should show before the wait and the warm-up.
    let meter = Meter::new(plan)?;
    let crew = Crew::start(&job)?;
    let mut watch = Watch::new(&job, meter);
    let mut unwatched = |purpose, time: Duration| {
        let tally = (!time.is_zero()).then(|| {
            let phase = job.phase(purpose, Length::Time(time));
            crew.run(&phase, stop, || progress(&phase.progress()))
        });
        tally.transpose()
    };
    // The one user comes after the warm-up, unless that would put a set start out of step.
    let one_user_if = |holds: bool| plan.one_user * u32::from(holds);
    let early = unwatched(Purpose::OneUser, one_user_if(plan.start_at.is_some()))?;
    let lateness = plan
        .start_at
        .map_or(Ok(0.0), |time| wait_until(time, stop))?;
    unwatched(Purpose::WarmUp, plan.warm_up)?;
    let one_user = early.or(unwatched(
        Purpose::OneUser,
        one_user_if(plan.start_at.is_none()),
    )?);

    watch.begin();
    let phase = job.phase(Purpose::Run, plan.length);
    let tally = crew.run(&phase, stop, || {
        progress(&phase.progress());
        watch.tick(&phase);
    })?;
    let mut result = tally.result;
    result.settings = job.settings();
    watch.end(&mut result);
    steadiness::describe(&mut result, &tally.slices);
    if let Some(mut alone) = one_user {
        steadiness::describe(&mut alone.result, &alone.slices);
        result.set_one_user(alone.result);
    }
    result.start_skew_seconds = lateness;
    result.shards.extend(plan.shard);
    result.conclude();
    Ok(result)
}

/// A plan that is ready to run.
struct Job {
    plan: Plan,
    target: Target,
    threads: usize,
    /// The most fetches that this process has in flight.
    parallel: u64,
    /// The connections to each origin in all turns so far.
    turns_reuse: Vec<Mutex<ReuseCount>>,
    turns_next_url: Arc<AtomicUsize>,
}

impl Job {
    fn prepare(plan: &Plan) -> Result<Arc<Self>, Error> {
        plan.validate()?;
        tool_support::raise_descriptor_limit();
        let parallel = match plan.load {
            Load::Parallel(clients) => own_part(plan, clients.into()),
            Load::Rate(..) => plan.max_parallel.into(),
        };
        let cores = match plan.cores.len() {
            0 => thread::available_parallelism().map_or(1, usize::from),
            pinned => pinned,
        };
        let wanted = match plan.load {
            Load::Parallel(_) => MAX_DEFAULT_THREADS,
            Load::Rate(rate, _) => {
                let shards = plan.shard.map_or(1, |shard| shard.count());
                (rate / f64::from(shards) / RATE_A_THREAD).ceil() as usize
            }
        };
        let threads = plan
            .threads
            .unwrap_or(wanted.min(cores).min(MAX_DEFAULT_THREADS));
        let target = Target::prepare(plan)?;
        Ok(Arc::new(Self {
            plan: plan.clone(),
            turns_reuse: target.origins.iter().map(|_| Mutex::default()).collect(),
            turns_next_url: Arc::default(),
            target,
            threads: threads.min(parallel as usize),
            parallel,
        }))
    }

    fn settings(&self) -> Settings {
        Settings::of(&self.plan, self.target.engine)
    }
}

/// This process's part of a number of clients or fetches.
fn own_part(plan: &Plan, total: u64) -> u64 {
    plan.shard.map_or(total, |shard| shard.part_of(total))
}

/// Returns how many seconds too late it is, if any.
fn wait_until(time: SystemTime, stop: &AtomicBool) -> Result<f64, Error> {
    while let Ok(left) = time.duration_since(SystemTime::now())
        && !stop.load(Ordering::Relaxed)
    {
        if left > MAX_START_WAIT {
            return Err(Error::new(
                "--start-at is more than a day away; give seconds since 1970 or a UTC time",
            ));
        }
        thread::sleep(left.min(TICK));
    }
    Ok(time.elapsed().unwrap_or_default().as_secs_f64())
}
