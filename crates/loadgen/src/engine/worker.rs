//! One client thread, and the one loop that every kind of run goes through.

use std::cell::{Cell, RefCell, RefMut};
use std::io;
use std::net::IpAddr;
use std::rc::Rc;
use std::sync::atomic::Ordering;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio::task::spawn_local;

use super::TICK;
use super::client::Client;
use super::phase::{Phase, Purpose, SLICES};
use super::schedule::{Due, Lane, Schedule};
use super::tally::Tally;
use super::timer::Timer;
use crate::net::{Origin, Request, Target, take_dropped_packets};
use crate::reuse::ReuseCount;
use crate::shard::split;
use crate::{Cause, Length, Plan, Timings, Workload};

/// How long fetches in flight may go on after a request to stop.
const GRACE: Duration = Duration::from_millis(250);
/// A timed run ends once this many fetches have failed in ways that waiting will not mend.
const HOPELESS_FAILURES: u64 = 100;
const MAX_CAPTURE: usize = 16 << 20;

/// What the virtual clients of one thread share during one phase.
pub(super) struct Worker {
    phase: Arc<Phase>,
    lane: Lane,
    schedule: RefCell<Schedule>,
    tally: RefCell<Tally>,
    /// The connections of all this thread's clients together.
    reuse: Cell<ReuseCount>,
    /// The most recently used client is on top, so an open loop keeps as few as it needs.
    pub(super) idle: RefCell<Vec<Client>>,
    /// Clients that have a task, and those of them that have begun to fetch.
    engaged: Cell<u64>,
    in_flight: Cell<u64>,
    max_in_flight: u64,
    client_freed: Notify,
    next_source: Cell<usize>,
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

    /// Whether the next connection to an origin resumes. `own` counts those of its client, unless
    /// that has no session.
    pub(super) fn next_resumes(&self, origin: usize, own: Option<ReuseCount>) -> bool {
        let reuse = self.plan().reuse;
        if self.phase.purpose == Purpose::Turn {
            let all = self.phase.job.turns_reuse[origin].lock();
            let mut all = all.unwrap_or_else(PoisonError::into_inner);
            let resume = own.is_some() && reuse.is_due(*all, *all);
            *all = all.after(resume);
            return resume;
        }
        let resume = own.is_some_and(|own| reuse.is_due(own, self.reuse.get()));
        self.reuse.update(|all| all.after(resume));
        resume
    }

    pub(super) fn capture(&self, body: &[u8]) {
        if self.phase.purpose == Purpose::Capture {
            let mut captured = self.phase.captured();
            let room = MAX_CAPTURE - captured.len();
            captured.extend(&body[..body.len().min(room)]);
        }
    }

    /// Tells the phase that a fetch has ended.
    pub(super) fn publish(&self, succeeded: bool) {
        self.phase.count(self.lane, succeeded);
        if !succeeded && self.phase.purpose == Purpose::OneUser {
            self.phase.stop.store(true, Ordering::Relaxed);
        }
    }

    pub(super) fn new(phase: Arc<Phase>, lane: Lane, clients: Vec<Client>) -> Self {
        let mut tally = Tally::default();
        if matches!(phase.purpose, Purpose::Run | Purpose::OneUser) {
            tally.slices.resize_with(SLICES, Timings::default);
        }
        Self {
            lane,
            schedule: RefCell::new(Schedule::new(Arc::clone(&phase), lane)),
            tally: RefCell::new(tally),
            reuse: Cell::default(),
            idle: RefCell::new(clients),
            engaged: Cell::new(0),
            in_flight: Cell::new(0),
            max_in_flight: split(phase.parallel, lane.index as u64, lane.of as u64),
            client_freed: Notify::new(),
            next_source: Cell::new(lane.index),
            phase,
        }
    }

    /// Gives each fetch that falls due to a free client, until the phase ends. Returns whether it
    /// was stopped before its end.
    pub(super) async fn dispatch(self: &Rc<Self>, timer: &Timer) -> io::Result<bool> {
        let mut ticks = tokio::time::interval(TICK);
        let mut stopped = false;
        let mut cut_off = match self.phase.length {
            Length::Time(time) if !self.plan().finish_in_flight => Some(self.phase.start + time),
            Length::Time(_) | Length::Fetches(_) => None,
        };
        let is_open = self.schedule.borrow().is_open_loop();
        while !is_open && self.has_room() {
            self.engage(None);
        }
        loop {
            while is_open
                && self.has_room()
                && let Some(due) = self.take_due(&mut 0)
            {
                self.engage(Some(due));
            }
            let more_to_come = is_open && !self.schedule.borrow().is_over();
            if !stopped && self.phase.stop.load(Ordering::Relaxed) {
                (stopped, cut_off) = (true, Some(Instant::now() + GRACE));
            }
            let drained = self.is_idle() && !more_to_come;
            if drained || cut_off.is_some_and(|time| Instant::now() >= time) {
                return Ok(stopped);
            }
            let may_start = self.has_room() && more_to_come;
            let next_due = self.schedule.borrow().next_arrival().filter(|_| may_start);
            let alarm = next_due.into_iter().chain(cut_off).min();
            tokio::select! {
                biased;
                _ = ticks.tick() => self.stop_if_hopeless(),
                slept = timer.sleep_until(alarm.unwrap_or(self.phase.start)), if alarm.is_some() => slept?,
                () = self.client_freed.notified(), if !may_start => {}
            }
        }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.engaged.get() == 0
    }

    /// Sets a client to work. In a closed loop it takes its first fetch only once it gets to run,
    /// which for the last of many thousands may be after the end.
    fn engage(self: &Rc<Self>, first: Option<Due>) {
        // With none idle, every client so far is engaged.
        let number = self.lane.index + self.lane.of * self.engaged.get() as usize;
        let idle = self.idle.borrow_mut().pop();
        let mut client = idle.unwrap_or_else(|| Client::new(number));
        self.engaged.update(|count| count + 1);
        let first = first.map(|due| Waiting(Rc::clone(self), Some(due)));
        let worker = Rc::clone(self);
        spawn_local(async move {
            let mut held = 0;
            let first = first.map_or_else(|| worker.take_due(&mut held), Waiting::start);
            if let Some(first) = first {
                worker.work(&mut client, first, held).await;
            }
            worker.idle.borrow_mut().push(client);
            worker.engaged.update(|count| count - 1);
            worker.client_freed.notify_one();
        });
    }

    /// Keeps one client fetching for as long as fetches are due.
    async fn work(&self, client: &mut Client, first: Due, mut held: u64) {
        self.in_flight.update(|count| count + 1);
        let most = self.tally().result.client.max_parallel;
        self.tally().result.client.max_parallel = most.max(self.in_flight.get());
        let mut next = Some(first);
        while let Some(due) = next {
            if self.schedule.borrow().is_open_loop() {
                self.tally().result.schedule_lag_ms.record(due.at.elapsed());
            }
            client.fetch(self, due).await;
            let once = self.phase.purpose == Purpose::FirstSessions;
            next = if once { None } else { self.take_due(&mut held) };
        }
        self.in_flight.update(|count| count - 1);
    }

    fn has_room(&self) -> bool {
        self.engaged.get() < self.max_in_flight
    }

    fn take_due(&self, held: &mut u64) -> Option<Due> {
        let now = Instant::now();
        let due = self.schedule.borrow_mut().take(now, held)?;
        let mut tally = self.tally();
        tally.result.last_due_seconds = (due.at - self.phase.start).as_secs_f64();
        tally.last_successes.clear();
        tally.last_start = now - self.phase.start;
        Some(due)
    }

    /// Stops a timed run that cannot succeed.
    fn stop_if_hopeless(&self) {
        let lasting = [
            Cause::Refused,
            Cause::Connect,
            Cause::Proxy,
            Cause::Certificate,
            Cause::Tls,
        ];
        let failures = lasting.map(|cause| self.tally().result.errors_of(cause));
        if failures.iter().sum::<u64>() >= HOPELESS_FAILURES
            && self.phase.progress().ok == 0
            && matches!(self.phase.length, Length::Time(_))
        {
            self.phase.stop.store(true, Ordering::Relaxed);
        }
    }

    /// The counts of a phase that ended at `end`, once no fetch is in flight.
    pub(super) fn conclude(&self, end: Instant, cut_short: bool) -> Tally {
        let (start, mut tally) = (self.phase.start, self.tally.take());
        let elapsed = end - start;
        let given_up = end - GRACE.min(elapsed) * u32::from(cut_short);
        while let Some((due, count)) = self.schedule.borrow_mut().take_missed(given_up) {
            tally.missed(due, end, count);
        }
        tally.elapsed = elapsed;
        tally.result.stopped_early = cut_short;
        tally.result.client.threads = 1;
        tally.result.client.dropped_packets = take_dropped_packets();
        tally.close();
        tally
    }
}

/// An open loop's fetch whose client has yet to run. Dropped, it counts as never started.
struct Waiting(Rc<Worker>, Option<Due>);

impl Waiting {
    fn start(mut self) -> Option<Due> {
        let too_late = self.0.schedule.borrow().is_too_late(Instant::now());
        self.1.take_if(|_| !too_late)
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        if let Some(due) = self.1 {
            self.0.tally().missed(due, Instant::now(), 1);
        }
    }
}
