//! Results whose figures a test chooses, so that the right verdict is known.

use crate::render::{Claim, Page, Verdict};
use crate::results::{CellId, Kind, Label, Metric, Results, Settings};

pub(super) struct Known(Results);

impl Known {
    pub(super) fn new() -> Self {
        Self(Results::new(Kind::Study, Settings::default()))
    }

    pub(super) fn set(&mut self, id: impl CellId, metric: Metric, value: f64) {
        self.noisy(id, metric, value, 0.0);
    }

    /// Three rounds, which stray by the share `noise`.
    pub(super) fn noisy(&mut self, id: impl CellId, metric: Metric, value: f64, noise: f64) {
        let rounds = [1.0 - noise, 1.0, 1.0 + noise].map(|factor| value * factor);
        let cell = self.0.cell_mut(&id.to_string());
        cell.samples.insert(metric.name().into(), rounds.into());
    }

    pub(super) fn starve(&mut self, id: impl CellId) {
        let labels = &mut self.0.cell_mut(&id.to_string()).labels;
        labels.network_fault = Label::Is("late".into());
    }

    pub(super) fn verdicts(&self, report: fn(&Results, &mut Page) -> Vec<Claim>) -> Vec<Verdict> {
        let claims = report(&self.0, &mut Page::new(""));
        claims.iter().map(|claim| claim.verdict).collect()
    }
}
