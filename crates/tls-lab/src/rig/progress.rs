//! Progress and time left: a bar on a terminal, and a line now and then elsewhere.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tool_support::note;

const STEPS: u64 = 1000;
const BETWEEN_LINES: Duration = Duration::from_secs(10);
/// The guesses count as this many seconds of evidence, which steadies the first estimates.
const TRUST_IN_GUESSES: f64 = 15.0;

pub(super) struct Progress {
    bar: ProgressBar,
    /// In guessed seconds.
    total: f64,
    done: f64,
    started: Instant,
    making_keys: Duration,
    last_line: Option<Instant>,
    /// The seconds that the run may take, and whether it goes on to seek a precision.
    limit: Option<f64>,
    seeks: bool,
}

impl Progress {
    pub(super) fn new(total: f64, limit: Option<f64>, seeks: bool) -> Self {
        let style = ProgressStyle::with_template("{bar:20} {wide_msg}");
        let bar = ProgressBar::new(STEPS).with_finish(ProgressFinish::AndClear);
        Self {
            bar: bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())),
            total,
            done: 0.0,
            started: Instant::now(),
            making_keys: Duration::ZERO,
            last_line: None,
            limit,
            seeks,
        }
    }

    pub(super) fn show(&mut self, doing: &str) {
        let elapsed = self.started.elapsed();
        let spent = elapsed.saturating_sub(self.making_keys).as_secs_f64();
        let pace = (spent + TRUST_IN_GUESSES) / (self.done + TRUST_IN_GUESSES);
        let guess = (self.total - self.done) * pace;
        let (left, bound) = match self.limit.map(|limit| limit - elapsed.as_secs_f64()) {
            Some(left) if self.seeks || left < guess => (left, "at most "),
            _ => (guess, ""),
        };
        let share = spent / (spent + left.max(1.0));
        let left = left.ceil() as u64;
        let line = format!(
            "{:3.0}%, {bound}{}:{:02} left: {doing}",
            100.0 * share,
            left / 60,
            left % 60
        );
        if !self.bar.is_hidden() {
            self.bar.set_position((share * STEPS as f64) as u64);
            self.bar.set_message(line);
        } else if self
            .last_line
            .is_none_or(|last| last.elapsed() >= BETWEEN_LINES)
        {
            self.last_line = Some(Instant::now());
            note(line);
        }
    }

    pub(super) fn advance(&mut self, guessed_seconds: f64) {
        self.done += guessed_seconds;
    }

    /// Time that says nothing about the pace of what is left.
    pub(super) fn excuse(&mut self, making_keys: Duration) {
        self.making_keys += making_keys;
    }
}
