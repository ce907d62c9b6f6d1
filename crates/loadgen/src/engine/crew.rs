//! The client's threads. They keep their virtual clients from one phase to the next.

use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Instant;
use std::{io, mem};

use tokio::runtime::Runtime;
use tokio::task::LocalSet;

use super::client::Client;
use super::phase::{Phase, Purpose};
use super::schedule::Lane;
use super::tally::Tally;
use super::timer::Timer;
use super::worker::Worker;
use super::{Job, TICK};
use crate::{Error, Length, Load, Plan, RunResult};

type Order = (Arc<Phase>, mpsc::Sender<io::Result<Tally>>);

pub(super) struct Crew {
    orders: Vec<mpsc::Sender<Order>>,
    threads: Vec<JoinHandle<()>>,
}

impl Crew {
    pub(super) fn start(job: &Arc<Job>) -> Result<Self, Error> {
        let mut crew = Self {
            orders: Vec::new(),
            threads: Vec::new(),
        };
        let (ready, readiness) = mpsc::channel();
        for index in 0..job.threads {
            let (orders, inbox) = mpsc::channel::<Order>();
            let (job, ready) = (Arc::clone(job), ready.clone());
            let work = move || match Hand::new(&job, index) {
                Err(error) => drop(ready.send(error)),
                Ok(mut hand) => {
                    drop(ready);
                    for (phase, report) in inbox {
                        drop(report.send(hand.run(phase)));
                    }
                }
            };
            let thread = thread::Builder::new().name("loadgen".into()).spawn(work);
            crew.threads.push(thread.map_err(thread_failed)?);
            crew.orders.push(orders);
        }
        drop(ready);
        readiness
            .recv()
            .map_or(Ok(crew), |error| Err(thread_failed(error)))
    }

    /// Runs `phase` until its end or `stop`, and calls `tick` about 20 times a second meanwhile.
    pub(super) fn run(
        &self,
        phase: &Arc<Phase>,
        stop: &AtomicBool,
        mut tick: impl FnMut(),
    ) -> Result<Tally, Error> {
        let pass_on_stop = || {
            phase
                .stop
                .fetch_or(stop.load(Ordering::Relaxed), Ordering::Relaxed)
        };
        pass_on_stop();
        let (report, reports) = mpsc::channel();
        for orders in &self.orders {
            drop(orders.send((Arc::clone(phase), report.clone())));
        }
        drop(report);
        let mut parts = Vec::new();
        while parts.len() < self.orders.len() {
            match reports.recv_timeout(TICK) {
                Ok(part) => {
                    phase.stop.fetch_or(part.is_err(), Ordering::Relaxed);
                    parts.push(part.map_err(thread_failed)?);
                }
                Err(mpsc::RecvTimeoutError::Timeout) => tick(),
                Err(mpsc::RecvTimeoutError::Disconnected) => {
                    return Err(Error::new("a client thread ended unexpectedly"));
                }
            }
            pass_on_stop();
        }
        let mut whole = parts.swap_remove(0);
        parts.iter().for_each(|part| whole.add(part));
        whole.set_times(phase);
        if let Some(link) = &phase.job.target.emulator {
            whole.result.network = Some(link.take_report().map_err(Error::new)?);
        }
        Ok(whole)
    }

    /// Runs `phase` to its end.
    pub(super) fn complete(&self, phase: &Arc<Phase>) -> Result<RunResult, Error> {
        Ok(self.run(phase, &AtomicBool::new(false), || {})?.result)
    }

    /// Runs a phase in which a failed fetch is an error.
    pub(super) fn succeed(&self, phase: &Arc<Phase>) -> Result<(), Error> {
        match self.complete(phase)?.error_examples.pop_first() {
            Some((cause, example)) => Err(Error::new(cause.explain(&example))),
            None => Ok(()),
        }
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.orders.clear();
        self.threads
            .drain(..)
            .for_each(|thread| drop(thread.join()));
    }
}

/// Makes one fetch as `plan` would, and returns the first 16 MiB of its body.
pub(crate) fn fetch_once(plan: &Plan) -> Result<Vec<u8>, Error> {
    let job = Job::prepare(&Plan {
        load: Load::Parallel(1),
        shard: None,
        ..plan.clone()
    })?;
    let phase = job.phase(Purpose::Capture, Length::Fetches(1));
    Crew::start(&job)?.succeed(&phase)?;
    Ok(mem::take(&mut phase.captured()))
}

fn thread_failed(error: io::Error) -> Error {
    Error::new(format!(
        "cannot start a client thread: {error}; check --threads, --cores and ulimit -n"
    ))
}

/// What one thread owns. The runtime is dropped last.
struct Hand {
    lane: Lane,
    clients: Vec<Client>,
    tasks: LocalSet,
    timer: Timer,
    runtime: Runtime,
}

impl Hand {
    fn new(job: &Job, index: usize) -> io::Result<Self> {
        let cores = &job.plan.cores;
        if !cores.is_empty() {
            tool_support::pin_to_cores(&[cores[index % cores.len()]])?;
        }
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        Ok(Self {
            lane: Lane {
                index,
                of: job.threads,
            },
            clients: Vec::new(),
            tasks: LocalSet::new(),
            timer: runtime.block_on(async { Timer::new() })?,
            runtime,
        })
    }

    fn run(&mut self, phase: Arc<Phase>) -> io::Result<Tally> {
        let runtime = &self.runtime;
        let _context = runtime.enter();
        // The one user is none of the run's clients.
        let mut stranger = Vec::new();
        let home = match phase.purpose == Purpose::OneUser {
            true => &mut stranger,
            false => &mut self.clients,
        };
        let clients = mem::take(home);
        let worker = Rc::new(Worker::new(Arc::clone(&phase), self.lane, clients));
        runtime.block_on(self.timer.sleep_until(phase.start))?;
        let outside_reactor = || runtime.metrics().worker_total_busy_duration(0);
        let (cpu_before, outside_before) = (tool_support::thread_cpu_time(), outside_reactor());

        let cut_short = self.tasks.block_on(runtime, worker.dispatch(&self.timer))?;
        let end = Instant::now();
        let keeps_connections = phase.keeps_connections() && worker.is_idle();
        if !keeps_connections {
            worker.idle.borrow_mut().iter_mut().for_each(Client::rest);
        }
        // Closed connections get a turn to say goodbye; fetches still in flight are then dropped.
        self.tasks.block_on(runtime, tokio::task::yield_now());
        if !keeps_connections {
            self.tasks = LocalSet::new();
            worker.idle.borrow_mut().iter_mut().for_each(Client::rest);
        }

        let cpu = tool_support::thread_cpu_time() - cpu_before;
        // Time outside the reactor also covers waiting for a core that others are using.
        let busy = cpu.max(outside_reactor() - outside_before);
        let mut tally = worker.conclude(end, cut_short);
        tally.result.client.cpu_seconds = cpu.as_secs_f64();
        tally.busy = busy;
        *home = worker.idle.take();
        Ok(tally)
    }
}
