//! One client thread, and the one loop that every kind of run goes through.

use std::cell::{Cell, RefCell, RefMut};
use std::io;
use std::net::IpAddr;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio::task::{LocalSet, spawn_local};

use super::client::Client;
use super::schedule::{Lane, Schedule};
use super::tally::{Marks, Tally};
use super::timer::Timer;
use super::{Job, Phase, TICK};
use crate::net::{Origin, Request, Target};
use crate::reuse::ReuseCount;
use crate::shard::split;
use crate::{Cause, Error, Length, Load, Plan, RunResult, Workload};

/// How long fetches in flight may go on after a request to stop.
const GRACE: Duration = Duration::from_millis(250);
/// A timed run ends once this many fetches have failed in ways that waiting will not mend.
const HOPELESS_FAILURES: u64 = 100;
const MAX_CAPTURE: usize = 16 << 20;

/// What the virtual clients of one thread share.
pub(super) struct Worker {
    phase: Arc<Phase>,
    schedule: RefCell<Schedule>,
    tally: RefCell<Tally>,
    /// The connections of all this thread's clients together.
    pub(super) reuse: Cell<ReuseCount>,
    /// The most recently used client is on top, so an open loop keeps as few as it needs.
    idle: RefCell<Vec<Client>>,
    in_flight: Cell<u64>,
    max_in_flight: u64,
    client_freed: Notify,
    next_source: Cell<usize>,
    /// The successes and failures that the phase has been told of.
    published: Cell<(u64, u64)>,
    captured: Option<RefCell<Vec<u8>>>,
}

/// Runs one thread's part of a phase.
pub(super) fn run(
    phase: Arc<Phase>,
    lane: Lane,
    clients: &mut Vec<Client>,
) -> io::Result<RunResult> {
    let cores = &phase.job.plan.cores;
    if !cores.is_empty() {
        tool_support::pin_to_cores(&[cores[lane.index % cores.len()]])?;
    }
    let worker = Rc::new(Worker::new(phase, lane, std::mem::take(clients)));
    let result = worker.run()?;
    *clients = worker.idle.take();
    Ok(result)
}

/// Makes one fetch as `plan` would, and returns the first 16 MiB of its body.
pub(crate) fn fetch_once(plan: &Plan) -> Result<Vec<u8>, Error> {
    let plan = Plan {
        load: Load::Parallel(1),
        length: Length::Fetches(1),
        shard: None,
        ..plan.clone()
    };
    let phase = Phase::new(&Arc::new(Job::prepare(&plan)?), false);
    let fetch = || {
        let mut worker = Worker::new(phase, Lane { index: 0, of: 1 }, Vec::new());
        worker.captured = Some(RefCell::default());
        let worker = Rc::new(worker);
        match worker.run().map_err(Error::new)?.error_examples.pop_first() {
            Some((cause, example)) => Err(Error::new(format!("{example}; {}", cause.remedy()))),
            None => Ok(worker.captured.iter().flat_map(RefCell::take).collect()),
        }
    };
    // The caller's thread may belong to a runtime already.
    std::thread::scope(|scope| scope.spawn(fetch).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl Worker {
    pub(super) fn plan(&self) -> &Plan {
        &self.phase.job.plan
    }

    pub(super) fn target(&self) -> &Target {
        &self.phase.job.target
    }

    pub(super) fn tally(&self) -> RefMut<'_, Tally> {
        self.tally.borrow_mut()
    }

    /// The requests of the next fetch.
    pub(super) fn next_requests(&self) -> &[Request] {
        let requests = &self.target().requests;
        let index = match self.plan().workload {
            Workload::Page(_) => return requests,
            Workload::AtRandom(_) => fastrand::usize(..requests.len()),
            Workload::InTurn(_) if requests.len() == 1 => 0,
            Workload::InTurn(_) => {
                self.phase.next_url.fetch_add(1, Ordering::Relaxed) % requests.len()
            }
        };
        &requests[index..=index]
    }

    pub(super) fn next_source(&self, origin: &Origin) -> Option<IpAddr> {
        let turn = self
            .next_source
            .replace(self.next_source.get().wrapping_add(1));
        Some(origin.sources[turn.checked_rem(origin.sources.len())?])
    }

    pub(super) fn capture(&self, body: &[u8]) {
        if let Some(mut captured) = self.captured.as_ref().map(RefCell::borrow_mut) {
            let room = MAX_CAPTURE - captured.len();
            captured.extend(&body[..body.len().min(room)]);
        }
    }

    fn new(phase: Arc<Phase>, lane: Lane, clients: Vec<Client>) -> Self {
        Self {
            schedule: RefCell::new(Schedule::new(Arc::clone(&phase), lane)),
            tally: RefCell::default(),
            reuse: Cell::default(),
            idle: RefCell::new(clients),
            in_flight: Cell::new(0),
            max_in_flight: split(phase.job.parallel, lane.index as u64, lane.of as u64),
            client_freed: Notify::new(),
            next_source: Cell::new(lane.index),
            published: Cell::default(),
            captured: None,
            phase,
        }
    }

    fn run(self: &Rc<Self>) -> io::Result<RunResult> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let _context = runtime.enter();
        let timer = Timer::new()?;
        runtime.block_on(timer.sleep_until(self.phase.start))?;
        let cpu_before = tool_support::thread_cpu_time();
        let tasks = LocalSet::new();
        let cut_short = tasks.block_on(&runtime, self.dispatch(&timer))?;
        let elapsed = self.phase.start.elapsed();
        self.idle.borrow_mut().iter_mut().for_each(Client::rest);
        // HTTP/2 connections get a turn to say goodbye; fetches still in flight are then dropped.
        tasks.block_on(&runtime, tokio::task::yield_now());
        drop(tasks);
        let cpu = tool_support::thread_cpu_time() - cpu_before;
        // Time outside the reactor also covers waiting for a core that others are using.
        let busy = cpu.max(runtime.metrics().worker_total_busy_duration(0));
        let mut result = self.conclude(elapsed, cut_short);
        result.client.cpu_seconds = cpu.as_secs_f64();
        result.client.busy = busy
            .div_duration_f64(elapsed.max(Duration::from_secs_f64(result.seconds)))
            .min(1.0);
        Ok(result)
    }

    /// Gives each fetch that falls due to a free client, until the phase ends. Returns whether it
    /// was stopped before its end.
    async fn dispatch(self: &Rc<Self>, timer: &Timer) -> io::Result<bool> {
        let mut ticks = tokio::time::interval(TICK);
        let mut stopped = false;
        let mut cut_off = match self.phase.length {
            Length::Time(time) if !self.plan().finish_in_flight => Some(self.phase.start + time),
            _ => None,
        };
        loop {
            while self.has_room()
                && let Some(due) = self.take_due()
            {
                self.in_flight.update(|count| count + 1);
                let client = &mut self.tally().result.client;
                client.max_parallel = client.max_parallel.max(self.in_flight.get());
                spawn_local(Rc::clone(self).work(due));
            }
            let drained = self.in_flight.get() == 0 && self.schedule.borrow().is_over();
            if !stopped && self.phase.stop.load(Ordering::Relaxed) {
                (stopped, cut_off) = (true, Some(Instant::now() + GRACE));
            }
            if drained || cut_off.is_some_and(|time| Instant::now() >= time) {
                return Ok(stopped);
            }
            let may_start = self.has_room() && !self.schedule.borrow().is_over();
            let next_due = self.schedule.borrow().next_arrival().filter(|_| may_start);
            let alarm = next_due.into_iter().chain(cut_off).min();
            tokio::select! {
                biased;
                _ = ticks.tick() => self.publish(),
                slept = timer.sleep_until(alarm.unwrap_or(self.phase.start)), if alarm.is_some() => slept?,
                () = self.client_freed.notified(), if !may_start => {}
            }
        }
    }

    /// Keeps one client fetching for as long as fetches are due.
    async fn work(self: Rc<Self>, first_due: Instant) {
        let mut client = self.idle.borrow_mut().pop().unwrap_or_default();
        let mut next = Some(first_due);
        while let Some(due) = next {
            if self.schedule.borrow().is_open_loop() {
                self.tally().result.schedule_lag_ms.record(due.elapsed());
            }
            client.fetch(&self, due).await;
            next = self.take_due();
        }
        self.idle.borrow_mut().push(client);
        self.in_flight.update(|count| count - 1);
        self.client_freed.notify_one();
    }

    fn has_room(&self) -> bool {
        self.in_flight.get() < self.max_in_flight
    }

    fn take_due(&self) -> Option<Instant> {
        let due = self.schedule.borrow_mut().take(Instant::now())?;
        self.tally().result.last_due_seconds = (due - self.phase.start).as_secs_f64();
        Some(due)
    }

    /// Tells the phase of this thread's progress, and stops a timed run that cannot succeed.
    fn publish(&self) {
        let result = &self.tally().result;
        let (ok, failed) = (result.fetches.ok, result.fetches.failed);
        let (old_ok, old_failed) = self.published.replace((ok, failed));
        let all_ok = self.phase.ok.fetch_add(ok - old_ok, Ordering::Relaxed) + ok;
        self.phase
            .failed
            .fetch_add(failed - old_failed, Ordering::Relaxed);
        let lasting = [
            Cause::Refused,
            Cause::Connect,
            Cause::Proxy,
            Cause::Certificate,
            Cause::Tls,
        ];
        let hopeless = lasting
            .map(|cause| result.errors_of(cause))
            .iter()
            .sum::<u64>()
            >= HOPELESS_FAILURES;
        if hopeless && all_ok == 0 && matches!(self.phase.length, Length::Time(_)) {
            self.phase.stop.store(true, Ordering::Relaxed);
        }
    }

    fn conclude(&self, elapsed: Duration, cut_short: bool) -> RunResult {
        let (start, mut tally) = (self.phase.start, self.tally.take());
        let given_up = start + elapsed
            - if cut_short {
                GRACE.min(elapsed)
            } else {
                Duration::ZERO
            };
        while let Some(due) = self.schedule.borrow_mut().take_arrival(given_up) {
            tally.result.fetches.missed += 1;
            tally.waited(&Marks::new(due), start + elapsed);
        }
        let last_success = tally.last_success.map(|end| end - start);
        let seconds = match (self.phase.length, self.plan().load) {
            _ if cut_short => elapsed,
            (Length::Time(time), _) => time.max(last_success.unwrap_or_default()),
            // The last fetch of an open loop has its gap too, or the rate would come out high.
            (Length::Fetches(count), Load::Rate(rate, crate::Arrivals::Even)) => {
                elapsed.max(Duration::from_secs_f64(count as f64 / rate))
            }
            (Length::Fetches(_), _) => elapsed,
        };
        let mut result = tally.into_result();
        result.seconds = seconds.as_secs_f64();
        result.stopped_early = cut_short;
        result.client.threads = 1;
        result
    }
}
