//! Reading the server's CPU clock, and noticing when it cannot be believed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use https_server::child::Child;
use tool_support::ProcessTree;

use crate::{Error, Plan, ServerCpu, Unmeasured};

const CPU_METRIC: &str = "process_cpu_seconds_total";
const START_METRIC: &str = "process_start_time_seconds";
/// Exporters that read `/proc` count in these steps.
const STEP_SECONDS: f64 = 0.01;
const FEWEST_STEPS: f64 = 2.5;
/// A scrape costs the server about as much as a fetch, so those during a run are this many fetches
/// apart. With no start time to go by, only frequent ones can see a restart.
const FETCHES_A_SCRAPE: u64 = 100;
const FETCHES_A_SCRAPE_WITHOUT_START: u64 = 10;
const TIMEOUT_DURING_RUN: Duration = Duration::from_millis(500);

/// Values by their labels. A server with several processes has a series for each.
type Series = BTreeMap<String, f64>;

pub(super) struct Meter {
    source: Source,
    /// The reading that began this measurement, or why it has come to nothing.
    before: Result<f64, Unmeasured>,
}

enum Source {
    Process(ProcessTree),
    Child(Arc<Child>),
    Prometheus(Box<Plan>, Page),
}

#[derive(Default)]
struct Page {
    cpu: Series,
    starts: Series,
}

impl Meter {
    /// None if the plan does not say where to read.
    pub(super) fn new(plan: &Plan) -> Result<Option<Self>, Error> {
        let source = match &plan.server_cpu {
            None => return Ok(None),
            Some(ServerCpu::Pid(pid)) => Source::Process(ProcessTree::new(*pid).map_err(|error| {
                Error::new(format!("cannot read the server's CPU time: {error}; give --server-pid a process on this Linux machine"))
            })?),
            Some(ServerCpu::Child(child)) => Source::Child(Arc::clone(child)),
            Some(ServerCpu::Prometheus(url)) => {
                let mut scrape = Plan::new(url.clone());
                scrape.tls.trust = plan.tls.trust.clone();
                let page = Page::fetch(&scrape).map_err(|why| {
                    Error::new(format!("cannot read the server's CPU time from {url}: {why}"))
                })?;
                Source::Prometheus(Box::new(scrape), page)
            }
        };
        let before = Err(Unmeasured::Unreadable);
        Ok(Some(Self { source, before }))
    }

    pub(super) fn begin(&mut self) {
        if let Source::Prometheus(_, last) = &mut self.source {
            *last = Page::default();
        }
        self.before = self.read(true);
    }

    /// The seconds since [`Self::begin`], unless `fetches`, those since the last such reading, are
    /// too few to be worth one.
    pub(super) fn so_far(&mut self, fetches: u64) -> Option<f64> {
        let fewest = match &self.source {
            Source::Process(_) | Source::Child(_) => 1,
            Source::Prometheus(_, last) if last.starts.is_empty() => FETCHES_A_SCRAPE_WITHOUT_START,
            Source::Prometheus(..) => FETCHES_A_SCRAPE,
        };
        let before = self.before.ok().filter(|_| fetches >= fewest)?;
        let now = self.read(false);
        if now == Err(Unmeasured::Restarted) {
            self.before = now;
        }
        Some(now.ok()? - before)
    }

    /// The seconds since [`Self::begin`].
    pub(super) fn end(&mut self) -> Result<f64, Unmeasured> {
        let (before, after) = (self.before?, self.read(true)?);
        let is_whole_steps = |seconds: f64| {
            let steps = seconds / STEP_SECONDS;
            (steps - steps.round()).abs() < 1e-5
        };
        let is_coarse = is_whole_steps(before) && is_whole_steps(after);
        match after - before {
            ..0.0 => Err(Unmeasured::Restarted),
            seconds if is_coarse && seconds > 0.0 && seconds < FEWEST_STEPS * STEP_SECONDS => {
                Err(Unmeasured::TooCoarse)
            }
            seconds => Ok(seconds),
        }
    }

    fn read(&mut self, at_rest: bool) -> Result<f64, Unmeasured> {
        match &mut self.source {
            Source::Process(tree) => {
                let time = if at_rest {
                    tree.settled_cpu_time()
                } else {
                    tree.cpu_time()
                };
                Ok(time.map_err(|_| Unmeasured::Unreadable)?.as_secs_f64())
            }
            Source::Child(child) => Ok(child
                .cpu_time()
                .map_err(|_| Unmeasured::Unreadable)?
                .as_secs_f64()),
            Source::Prometheus(scrape, last) => {
                let timeout = if at_rest {
                    scrape.timeout
                } else {
                    TIMEOUT_DURING_RUN
                };
                let page = Page::fetch(&Plan {
                    timeout,
                    ..Plan::clone(scrape)
                });
                let page = page.map_err(|_| Unmeasured::Unreadable)?;
                if !page.follows(last) {
                    return Err(Unmeasured::Restarted);
                }
                *last = page;
                Ok(last.cpu.values().sum())
            }
        }
    }
}

impl Page {
    fn fetch(scrape: &Plan) -> Result<Self, Error> {
        let page = Self::parse(&String::from_utf8_lossy(&super::fetch_once(scrape)?));
        if page.cpu.is_empty() {
            return Err(Error::new(format!(
                "it has no {CPU_METRIC}; give the server's Prometheus endpoint"
            )));
        }
        Ok(page)
    }

    fn parse(text: &str) -> Self {
        let series = |metric: &str| {
            let samples = text.lines().filter_map(|line| sample(line, metric));
            samples.collect()
        };
        Self {
            cpu: series(CPU_METRIC),
            starts: series(START_METRIC),
        }
    }

    /// Whether each process of the `earlier` page is still there, with its clock running on.
    fn follows(&self, earlier: &Self) -> bool {
        let each = |old: &Series, new: &Series, holds: fn(f64, f64) -> bool| {
            old.iter()
                .all(|(labels, &old)| new.get(labels).is_some_and(|&new| holds(old, new)))
        };
        // A start time is worked out from the boot time, which shifts as the clock is set.
        each(&earlier.cpu, &self.cpu, |old, new| new >= old)
            && each(&earlier.starts, &self.starts, |old, new| {
                (new - old).abs() <= 1.0
            })
    }
}

/// The labels and the value, if the line is a sample of `metric`.
fn sample(line: &str, metric: &str) -> Option<(String, f64)> {
    let rest = line.trim().strip_prefix(metric)?;
    let (labels, rest) = match rest.strip_prefix('{') {
        Some(labelled) => labelled.rsplit_once('}')?,
        None => ("", rest.strip_prefix([' ', '\t'])?),
    };
    let value: f64 = rest.split_whitespace().next()?.parse().ok()?;
    value.is_finite().then(|| (labels.to_owned(), value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn series_are_added_and_lookalikes_are_not() {
        let page = "# TYPE process_cpu_seconds_total counter\n\
            process_cpu_seconds_total 1.5\r\n\
            process_cpu_seconds_total{worker=\"a} b\"} 2e0 1700000000\n\
            process_cpu_seconds_total_created 99\n";
        assert_eq!(Page::parse(page).cpu.values().sum::<f64>(), 3.5);
        assert!(Page::parse("up 1\n").cpu.is_empty());
    }

    #[test]
    fn a_restart_shows_although_the_sum_has_risen() {
        let page = |[a, b, start]: [u32; 3]| {
            Page::parse(&format!(
                "{CPU_METRIC}{{w=\"a\"}} {a}\n{CPU_METRIC}{{w=\"b\"}} {b}\n{START_METRIC} {start}"
            ))
        };
        let earlier = page([5, 5, 100]);
        assert!(page([9, 5, 100]).follows(&earlier));
        assert!(!page([20, 1, 100]).follows(&earlier));
        assert!(!page([9, 9, 130]).follows(&earlier));
    }
}
