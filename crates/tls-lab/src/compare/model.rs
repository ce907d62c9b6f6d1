//! The cost of a fetch as (1 − reuse) × full + reuse × resumed + bytes × a byte.

use crate::results::{Calibration, Cell, Estimate, Metric, Results, Samples, Workload};

/// Microseconds, fitted to each round on its own so that they have an interval.
pub(super) struct Model {
    pub(super) full: Samples,
    pub(super) resumed: Samples,
    /// `None` with only one page size, whose bytes then count as part of the handshakes.
    pub(super) byte: Option<Samples>,
}

/// Whether the server's CPU time could be read.
pub(super) fn has_cpu(results: &Results) -> bool {
    results.cells.iter().any(|cell| cell.has(Metric::ServerCpu))
}

/// Microseconds of CPU for a fetch or, failing that, of the whole server's time.
pub(super) fn cost(results: &Results, cell: &Cell) -> Samples {
    if has_cpu(results) {
        cell.server_cpu()
    } else {
        cell.get(Metric::Rate).per_second()
    }
}

impl Model {
    pub(super) fn fit(results: &Results, choice: &str, calibration: &Calibration) -> Self {
        let point = |workload: Workload| {
            let cell = results.cell(workload.id(choice));
            (cost(results, cell), cell.get(Metric::Body).mean())
        };
        Self::through(
            point(calibration.full).0,
            point(calibration.resumed),
            calibration.large.map(point),
        )
    }

    /// The model's cost of `cell`, as a share of the measured one.
    pub(super) fn check(&self, results: &Results, cell: &Cell) -> Estimate {
        self.predict_for(cell).over(&cost(results, cell))
    }

    pub(super) fn predict_for(&self, cell: &Cell) -> Samples {
        self.predict(
            cell.get(Metric::Resumed).mean(),
            cell.get(Metric::Body).mean(),
        )
    }

    fn predict(&self, reuse: f64, bytes: f64) -> Samples {
        let handshake = self.full.zip(&self.resumed, |full, resumed| {
            (1.0 - reuse) * full + reuse * resumed
        });
        self.with_bytes(&handshake, bytes)
    }

    fn through(
        full: Samples,
        (resumed, small): (Samples, f64),
        large: Option<(Samples, f64)>,
    ) -> Self {
        let large = large.filter(|(_, bytes)| *bytes != small);
        let byte = large.map(|(cost, bytes)| {
            cost.zip(&resumed, |large, resumed| {
                (large - resumed) / (bytes - small)
            })
        });
        let model = Self {
            full,
            resumed,
            byte,
        };
        Self {
            full: model.with_bytes(&model.full, -small),
            resumed: model.with_bytes(&model.resumed, -small),
            ..model
        }
    }

    fn with_bytes(&self, cost: &Samples, bytes: f64) -> Samples {
        match &self.byte {
            Some(byte) => cost.zip(byte, |cost, byte| cost + bytes * byte),
            None => cost.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fit_recovers_known_costs() {
        let once = |value: f64| Samples::from_iter([value]);
        // 400 for a full handshake, 50 for a resumed one and 0.25 a byte.
        let model = Model::through(
            once(425.0),
            (once(75.0), 100.0),
            Some((once(300.0), 1000.0)),
        );
        assert_eq!((model.full.mean(), model.resumed.mean()), (400.0, 50.0));
        assert_eq!(model.predict(0.75, 200.0).mean(), 100.0 + 37.5 + 50.0);
    }
}
