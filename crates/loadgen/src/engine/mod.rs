//! Running a plan: threads, phases, and the clocks around them.

mod client;
mod fetch;
mod schedule;
mod server_cpu;
mod tally;
mod timer;
mod worker;

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use crate::net::Target;
use crate::{Error, Length, Load, Plan, RunResult, Settings};
use client::Client;
use schedule::Lane;
pub(crate) use worker::fetch_once;

/// How often progress is reported and a request to stop is noticed.
const TICK: Duration = Duration::from_millis(50);
/// Time for each thread to get ready, so that the first fetches are not late.
const THREAD_START: Duration = Duration::from_millis(2);
const MAX_DEFAULT_THREADS: usize = 32;
/// Each thread has virtual clients of its own, whose first handshakes are full ones, so a slow open
/// loop should not be spread thin.
const RATE_A_THREAD: f64 = 250.0;
const MAX_START_WAIT: Duration = Duration::from_secs(24 * 3600);

/// How far a run has got.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// Whether this is the warm-up, whose time and counts are apart from the run's.
    pub warming_up: bool,
    /// Time since the start.
    pub elapsed: Duration,
    /// Successful fetches so far.
    pub ok: u64,
    /// Failed fetches so far.
    pub failed: u64,
}

/// Runs `plan` on threads of its own, and waits for the result.
///
/// It raises the process's limit on open files, and makes no connection to the server that the
/// result does not count, apart from the warm-up's.
pub fn run(plan: &Plan) -> Result<RunResult, Error> {
    run_until(plan, &AtomicBool::new(false), |_| {})
}

/// Like [`run`], but calls `progress` about 20 times a second, and ends early with what was
/// measured once `stop` is set.
pub fn run_until(
    plan: &Plan,
    stop: &AtomicBool,
    mut progress: impl FnMut(&Progress),
) -> Result<RunResult, Error> {
    let job = Arc::new(Job::prepare(plan)?);
    // A mistake here should show before the wait and the warm-up.
    server_cpu::read(plan)?;
    let lateness = plan
        .start_at
        .map_or(Ok(0.0), |time| wait_until(time, stop))?;
    let mut clients: Vec<Vec<Client>> = (0..job.threads).map(|_| Vec::new()).collect();
    if !plan.warm_up.is_zero() {
        run_phase(Phase::new(&job, true), &mut clients, stop, &mut progress)?;
    }
    let server_cpu_before = server_cpu::read(plan)?;
    let mut result = run_phase(Phase::new(&job, false), &mut clients, stop, &mut progress)?;
    // A server that has died has no figure, and the failed fetches tell why.
    let server_cpu_after = server_cpu::read(plan).ok().flatten();
    let server_cpu = server_cpu_after
        .zip(server_cpu_before)
        .map(|(after, before)| after - before);
    result.server_cpu_seconds = server_cpu.filter(|seconds| *seconds >= 0.0);
    result.settings = Settings::of(plan, job.target.engine.map(|engine| engine.to_string()));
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
}

impl Job {
    fn prepare(plan: &Plan) -> Result<Self, Error> {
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
        Ok(Self {
            plan: plan.clone(),
            target: Target::prepare(plan)?,
            threads: threads.min(parallel as usize),
            parallel,
        })
    }
}

/// The warm-up or the measured run: what its threads share.
///
/// The warm-up's fetches all end before the run starts, so that CPU time is that of the counted
/// fetches and no others.
struct Phase {
    job: Arc<Job>,
    warming_up: bool,
    length: Length,
    start: Instant,
    started_at: SystemTime,
    /// Fetches that a closed loop has handed out, when their number is limited.
    handed_out: AtomicU64,
    next_url: AtomicUsize,
    stop: AtomicBool,
    ok: AtomicU64,
    failed: AtomicU64,
}

impl Phase {
    fn new(job: &Arc<Job>, warming_up: bool) -> Arc<Self> {
        let lead = THREAD_START * job.threads as u32;
        Arc::new(Self {
            job: Arc::clone(job),
            warming_up,
            length: if warming_up {
                Length::Time(job.plan.warm_up)
            } else {
                job.plan.length
            },
            start: Instant::now() + lead,
            started_at: SystemTime::now() + lead,
            handed_out: AtomicU64::new(0),
            next_url: AtomicUsize::new(0),
            stop: AtomicBool::new(false),
            ok: AtomicU64::new(0),
            failed: AtomicU64::new(0),
        })
    }

    fn progress(&self) -> Progress {
        Progress {
            warming_up: self.warming_up,
            elapsed: self.start.elapsed(),
            ok: self.ok.load(Ordering::Relaxed),
            failed: self.failed.load(Ordering::Relaxed),
        }
    }
}

/// Runs one thread for each list of `clients`, which keep their sessions for the next phase.
fn run_phase(
    phase: Arc<Phase>,
    clients: &mut [Vec<Client>],
    stop: &AtomicBool,
    progress: &mut impl FnMut(&Progress),
) -> Result<RunResult, Error> {
    let since_1970 = phase
        .started_at
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    let mut whole = RunResult {
        started_at: since_1970.as_secs_f64(),
        ..RunResult::default()
    };
    phase
        .stop
        .store(stop.load(Ordering::Relaxed), Ordering::Relaxed);
    thread::scope(|scope| {
        let (sender, finished) = mpsc::channel();
        let abandon = |error| {
            phase.stop.store(true, Ordering::Relaxed);
            Error::new(format!(
                "cannot start a client thread: {error}; check --threads, --cores and ulimit -n"
            ))
        };
        for (index, clients) in clients.iter_mut().enumerate() {
            let (sender, phase) = (sender.clone(), Arc::clone(&phase));
            let lane = Lane {
                index,
                of: phase.job.threads,
            };
            let work = move || drop(sender.send(worker::run(phase, lane, clients)));
            thread::Builder::new()
                .name("loadgen".into())
                .spawn_scoped(scope, work)
                .map_err(abandon)?;
        }
        drop(sender);
        loop {
            match finished.recv_timeout(TICK) {
                Ok(part) => whole.add(&part.map_err(abandon)?, 0.0),
                Err(mpsc::RecvTimeoutError::Timeout) => progress(&phase.progress()),
                Err(mpsc::RecvTimeoutError::Disconnected) => return Ok(whole),
            }
            phase
                .stop
                .fetch_or(stop.load(Ordering::Relaxed), Ordering::Relaxed);
        }
    })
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
