//! Running plans with a progress line, until Ctrl-C.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use tool_support::{Failure, Outcome, note};

use super::own_server::OwnServer;
use crate::Saved;
use crate::engine::{Progress, run_until};
use crate::{Length, Plan, RunResult, Workload};

/// The rate on the progress line is that of the last such period.
const RATE_PERIOD: Duration = Duration::from_millis(500);
const VERBOSE_PERIOD: Duration = Duration::from_secs(5);

pub(super) struct Runner {
    pub(super) plan: Plan,
    size: Option<u64>,
    /// The workers of loadgen's own server, if it started one.
    own_server: Option<u32>,
    verbose: bool,
    stop: Arc<AtomicBool>,
}

impl Runner {
    /// From here on, SIGINT and SIGTERM end the run in good order. Its end is never far off, so a
    /// second signal, which launchers often send, is not allowed to lose the result.
    pub(super) fn new(
        plan: Plan,
        own_server: Option<&OwnServer>,
        verbose: bool,
    ) -> Result<Self, Failure> {
        let stop = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&stop)).map_err(Failure::usage)?;
        }
        Ok(Self {
            plan,
            size: None,
            own_server: own_server.map(|server| server.workers),
            verbose,
            stop,
        })
    }

    pub(super) fn aim(&mut self, workload: Workload, size: Option<u64>) {
        (self.plan.workload, self.size) = (workload, size);
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Adds one run to `results`, unless an earlier one was interrupted.
    pub(super) fn run_into(&mut self, results: &mut Saved) -> Outcome {
        if results.runs.is_empty() || !self.is_interrupted() {
            results.runs.push(self.run()?);
        }
        Ok(())
    }

    pub(super) fn run(&mut self) -> Result<RunResult, Failure> {
        if let Some(Ok(wait)) = self
            .plan
            .start_at
            .map(|time| time.duration_since(std::time::SystemTime::now()))
        {
            note(format!("starting in {:.1} s", wait.as_secs_f64()));
        }
        let mut line = ProgressLine::new(&self.plan, self.verbose);
        let result = run_until(&self.plan, &self.stop, |progress| line.show(progress));
        line.bar.finish_and_clear();
        self.plan.start_at = None;
        let mut result = result?;
        (result.settings.size, result.settings.own_server) = (self.size, self.own_server.is_some());
        result.server_threads = self.own_server;
        result.conclude();
        Ok(result)
    }
}

struct ProgressLine {
    /// Draws nothing unless stderr is a terminal.
    bar: ProgressBar,
    goal: String,
    verbose: bool,
    period_start: (Duration, u64),
    rate: f64,
    last_logged: Duration,
}

impl ProgressLine {
    fn new(plan: &Plan, verbose: bool) -> Self {
        let style = ProgressStyle::with_template("{wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let goal = match plan.length {
            Length::Time(time) => format!("of {time:?}"),
            Length::Fetches(count) => format!("into {count} fetches"),
        };
        let bar = ProgressBar::new_spinner().with_style(style);
        Self {
            bar,
            goal,
            verbose,
            period_start: Default::default(),
            rate: 0.0,
            last_logged: Duration::ZERO,
        }
    }

    fn show(&mut self, progress: &Progress) {
        let &Progress {
            warming_up,
            one_user,
            elapsed,
            ok,
            failed,
        } = progress;
        let (since, ok_before) = self.period_start;
        if elapsed < since || ok < ok_before {
            // A phase has ended, and the counts start again.
            (self.period_start, self.last_logged) = Default::default();
        } else if elapsed - since >= RATE_PERIOD || since.is_zero() {
            self.rate = (ok - ok_before) as f64 / (elapsed - since).as_secs_f64();
            if elapsed >= RATE_PERIOD {
                self.period_start = (elapsed, ok);
            }
        }
        let goal = match (one_user, warming_up) {
            (true, _) => "of one user",
            (_, true) => "of warm-up",
            _ => &self.goal,
        };
        let text = format!(
            "{:.1}s {goal}: {ok} fetches, {:.0} a second, {failed} failed",
            elapsed.as_secs_f64(),
            self.rate
        );
        if self.verbose && elapsed >= self.last_logged + VERBOSE_PERIOD {
            self.last_logged = elapsed;
            self.bar.suspend(|| note(&text));
        }
        self.bar.set_message(text);
    }
}
