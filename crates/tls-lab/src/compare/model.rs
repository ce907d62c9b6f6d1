//! The cost of a connection as (1 − reuse) × full + reuse × resumed + (requests − 1) × request +
//! bytes × byte.

use super::view::View;
use crate::results::{Case, Estimate, Metric, Samples, Workload};

/// Microseconds, fitted to each round on its own so that they have an interval.
pub(super) struct Model {
    /// These two include TCP and the first request.
    pub(super) full: Samples,
    pub(super) resumed: Samples,
    /// `None` if no connection had a second request.
    pub(super) request: Option<Samples>,
    /// `None` with only one page size, whose bytes then count as part of a request.
    pub(super) byte: Option<Samples>,
}

impl View<'_> {
    pub(super) fn model(&self, choice: &str) -> Model {
        let cost = |workload| self.cost(Case::Loaded(choice, workload));
        let sized = |workload| (cost(workload), self.bytes(choice, workload));
        let points = &self.comparison.calibration;
        let kept_alive = points
            .kept_alive
            .map(|workload| (cost(workload), workload.requests));
        Model::through(
            cost(points.full),
            sized(points.resumed),
            points.large.map(sized),
            kept_alive,
        )
    }

    /// The model's cost of a workload, as a share of the measured one.
    pub(super) fn model_check(&self, choice: &str, workload: Workload) -> Estimate {
        let bytes = self.bytes(choice, workload);
        let predicted = self
            .model(choice)
            .predict(workload.reuse, workload.requests, bytes);
        predicted.over(&self.cost(Case::Loaded(choice, workload)))
    }

    fn bytes(&self, choice: &str, workload: Workload) -> f64 {
        self.results
            .cell(Case::Loaded(choice, workload))
            .get(Metric::Body)
            .mean()
    }
}

impl Model {
    /// The cost of one request.
    fn predict(&self, reuse: f64, requests: f64, bytes: f64) -> Samples {
        let first = self.full.zip(&self.resumed, |full, resumed| {
            (1.0 - reuse) * full + reuse * resumed
        });
        let connection = plus(&first, requests - 1.0, self.request.as_ref());
        plus(
            &connection.map(|cost| cost / requests),
            bytes,
            self.byte.as_ref(),
        )
    }

    /// Costs are for one request. Beside them stand the bytes of a page, or the requests of a connection.
    fn through(
        full: Samples,
        (resumed, small): (Samples, f64),
        large: Option<(Samples, f64)>,
        kept_alive: Option<(Samples, f64)>,
    ) -> Self {
        let slope =
            |cost: &Samples, step: f64| cost.zip(&resumed, |cost, resumed| (cost - resumed) / step);
        let byte = large
            .filter(|(_, bytes)| *bytes != small)
            .map(|(cost, bytes)| slope(&cost, bytes - small));
        let request =
            kept_alive.map(|(cost, count)| slope(&cost.map(|cost| cost * count), count - 1.0));
        let without_bytes = |cost: &Samples| plus(cost, -small, byte.as_ref());
        Self {
            full: without_bytes(&full),
            resumed: without_bytes(&resumed),
            request: request.as_ref().map(without_bytes),
            byte,
        }
    }
}

fn plus(cost: &Samples, count: f64, each: Option<&Samples>) -> Samples {
    each.map_or_else(
        || cost.clone(),
        |each| cost.zip(each, |cost, each| cost + count * each),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fit_recovers_known_costs() {
        let once = |value: f64| Samples::from_iter([value]);
        // 400 for a full handshake, 50 for a resumed one, 10 for a further request and 0.25 a byte.
        let kept_alive = (once((50.0 + 3.0 * 10.0) / 4.0 + 25.0), 4.0);
        let model = Model::through(
            once(425.0),
            (once(75.0), 100.0),
            Some((once(300.0), 1000.0)),
            Some(kept_alive),
        );
        assert_eq!((model.full.mean(), model.resumed.mean()), (400.0, 50.0));
        assert_eq!(model.predict(0.75, 1.0, 200.0).mean(), 100.0 + 37.5 + 50.0);
        assert_eq!(
            model.predict(0.0, 10.0, 200.0).mean(),
            (400.0 + 90.0) / 10.0 + 50.0
        );
    }
}
