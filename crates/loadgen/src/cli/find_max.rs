//! The search for the highest rate that meets a first-response p99.

use std::time::Duration;

use tool_support::{Outcome, note};

use super::runner::Runner;
use crate::Saved;
use crate::{Length, Load, Search};

pub(super) const FIRST_RATE: f64 = 100.0;
pub(super) const STEP: Duration = Duration::from_secs(2);
const LOWEST_RATE: f64 = 1.0;
/// The search ends when the rates that pass and fail are this close.
const PRECISION: f64 = 1.05;
const MAX_STEPS: usize = 40;

pub(super) fn search(runner: &mut Runner, p99: Duration, results: &mut Saved) -> Outcome {
    let (Load::Rate(first, arrivals), Length::Time(_)) = (runner.plan.load, runner.plan.length)
    else {
        return Ok(());
    };
    let found = results.search.insert(Search {
        p99_limit_ms: p99.as_secs_f64() * 1e3,
        max_rate: None,
        lower_bound: true,
    });
    let (mut bounds, mut next) = (Bounds::default(), Some(first));
    let mut client_gave_out = false;
    while let Some(rate) = next.filter(|_| results.runs.len() < MAX_STEPS) {
        runner.plan.load = Load::Rate(rate, arrivals);
        let run = runner.run()?;
        let met = found.is_met_by(&run);
        note(format!(
            "{rate} a second: p99 {:.2} ms, {}",
            run.first_response_ms.percentile(99.0),
            if met { "met" } else { "not met" }
        ));
        let hopeless = run.fetches.ok == 0 && run.fetches.failed > 0 && bounds.passed.is_none();
        client_gave_out = if met {
            client_gave_out
        } else {
            run.client.saturated
        };
        results.runs.push(run);
        if runner.is_interrupted() || hopeless {
            break;
        }
        next = bounds.after(rate, met);
        found.max_rate = bounds.passed;
    }
    found.lower_bound = client_gave_out || next.is_some();
    Ok(())
}

#[derive(Default)]
struct Bounds {
    passed: Option<f64>,
    failed: Option<f64>,
    /// The rate that has failed once. One hiccup should not cap the search, so it runs again.
    doubted: Option<f64>,
}

impl Bounds {
    /// Doubles until a rate fails twice, and then bisects. Returns the next rate to try.
    fn after(&mut self, rate: f64, met: bool) -> Option<f64> {
        if met {
            self.passed = Some(rate);
        } else if self.doubted.replace(rate) != Some(rate) {
            return Some(rate);
        } else {
            self.failed = Some(rate);
        }
        let next = match (self.passed, self.failed) {
            (Some(low), Some(high)) if high <= low * PRECISION => return None,
            (Some(low), Some(high)) => (low * high).sqrt().round(),
            (Some(low), None) => low * 2.0,
            (None, _) => (rate / 4.0).floor(),
        };
        (next >= LOWEST_RATE && Some(next) != self.passed && Some(next) != self.failed)
            .then_some(next)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_closes_in_on_any_capacity_despite_a_hiccup() {
        for capacity in [0.5f64, 3.0, 99.0, 100.0, 4321.0, 250_000.0] {
            let (mut bounds, mut next, mut steps) = (Bounds::default(), Some(FIRST_RATE), 0);
            while let Some(rate) = next {
                steps += 1;
                next = bounds.after(rate, rate <= capacity && steps != 1);
            }
            let found = bounds.passed.unwrap_or(0.0);
            assert!(
                found <= capacity && found * PRECISION >= capacity.floor(),
                "{capacity}: {found}"
            );
            assert!(steps <= MAX_STEPS);
        }
    }
}
