//! A comparison's results, as changes from its baseline.

use crate::results::{
    Aspect, Case, Change, Choice, Comparison, Estimate, Metric, Results, Samples, Workload,
};

/// The model only checks the answer, so it needs less precision and gets only this much of the time.
const MODEL_LOOSENESS: f64 = 1.5;
const MODEL_SHARE_OF_TIME: f64 = 0.4;

const UNDER_LOAD: [Metric; 3] = [Metric::ServerCpu, Metric::ClientCpu, Metric::Rate];
const ALONE: [Metric; 4] = [
    Metric::FirstResponse,
    Metric::LastByte,
    Metric::HandshakeSent,
    Metric::HandshakeReceived,
];

pub(super) struct View<'a> {
    pub(super) results: &'a Results,
    pub(super) comparison: &'a Comparison,
    /// The user's or, if that could not be measured, the first that could.
    pub(super) baseline: &'a str,
    pub(super) has_cpu: bool,
    /// The aspects in which the choices differ.
    varied: Vec<Aspect>,
}

/// One metric of a choice's cell, and the baseline's cell to compare it with.
pub(super) struct Pair<'a> {
    pub(super) choice: &'a str,
    pub(super) from: String,
    pub(super) to: String,
    pub(super) metric: Metric,
}

impl<'a> View<'a> {
    pub(super) fn of(results: &'a Results) -> Option<Self> {
        let comparison = results.settings.comparison.as_ref()?;
        let (first, (_, any)) = (*comparison.workloads.first()?, comparison.all().next()?);
        let mut candidates = [&comparison.baseline]
            .into_iter()
            .chain(&comparison.choices);
        let baseline = candidates.find(|id| results.cell(Case::Loaded(id, first)).is_sound());
        let is_varied = |aspect: &Aspect| {
            comparison
                .all()
                .any(|(_, choice)| choice.word(*aspect) != any.word(*aspect))
        };
        Some(Self {
            results,
            comparison,
            baseline: baseline.unwrap_or(&comparison.baseline),
            has_cpu: results.cells.iter().any(|cell| cell.has(Metric::ServerCpu)),
            varied: Aspect::ALL.into_iter().filter(is_varied).collect(),
        })
    }

    /// Names a choice only by what sets it apart.
    pub(super) fn name(&self, id: &str) -> String {
        self.words(id).join(", ")
    }

    pub(super) fn words(&self, id: &str) -> Vec<String> {
        let Some(choice) = self.comparison.details.get(id) else {
            return vec![id.into()];
        };
        let words = |aspects: &[Aspect]| {
            Vec::from_iter(aspects.iter().filter_map(|aspect| choice.word(*aspect)))
        };
        let mut words = match words(&self.varied) {
            none if none.is_empty() => words(&[Aspect::Key, Aspect::Group]),
            some => some,
        };
        let lacking = self.varied.iter().filter(|_| {
            self.varied
                .iter()
                .all(|aspect| choice.word(*aspect).is_none())
        });
        words.extend(lacking.filter_map(|aspect| {
            Some(format!(
                "no {}",
                self.comparison
                    .all()
                    .find_map(|(_, other)| other.word(*aspect))?
            ))
        }));
        words
    }

    pub(super) fn others(&self) -> impl Iterator<Item = (&'a str, &'a Choice)> + use<'a> {
        let baseline = self.baseline;
        self.comparison.all().filter(move |(id, _)| *id != baseline)
    }

    /// Microseconds of CPU for a request or, failing that, of the whole server's time.
    pub(super) fn cost(&self, case: Case<'_>) -> Samples {
        let cell = self.results.cell(case);
        if self.has_cpu {
            cell.server_cpu()
        } else {
            cell.get(Metric::Rate).per_second()
        }
    }

    /// Its cost over the baseline's.
    pub(super) fn ratio(&self, choice: &str, workload: Workload) -> Estimate {
        let [own, baseline] =
            [choice, self.baseline].map(|id| self.cost(Case::Loaded(id, workload)));
        own.over(&baseline)
    }

    /// Microseconds for a request. Choices stop at different rounds of a machine whose speed drifts,
    /// so each is the baseline's cost times its paired ratio, and has the ratio's interval.
    pub(super) fn level(&self, choice: &str, workload: Workload) -> Estimate {
        let baseline = self.cost(Case::Loaded(self.baseline, workload)).mean();
        match baseline.is_finite() {
            true => self.ratio(choice, workload).scaled(baseline),
            false => self.cost(Case::Loaded(choice, workload)).estimate(),
        }
    }

    /// The cores or, without CPU time, the servers for the comparison's rate.
    pub(super) fn needed(&self, choice: &str, workload: Workload) -> Estimate {
        self.level(choice, workload)
            .scaled(self.comparison.rate / 1e6)
    }

    pub(super) fn unit(&self) -> &'static str {
        if self.has_cpu { "cores" } else { "servers" }
    }

    /// Without CPU time, a client-bound cell says nothing about the server.
    pub(super) fn is_blind(&self, workload: Workload) -> bool {
        let is_bound = |id: &String| {
            self.results
                .cell(Case::Loaded(id, workload))
                .is_client_bound()
        };
        !self.has_cpu && self.comparison.choices.iter().any(is_bound)
    }

    pub(super) fn pairs(&self) -> Vec<Pair<'a>> {
        let mut pairs = Vec::new();
        for (choice, _) in self.others() {
            let mut add = |from: Case<'_>, to: Case<'_>, metrics: &[Metric]| {
                pairs.extend(metrics.iter().map(|&metric| Pair {
                    choice,
                    from: from.to_string(),
                    to: to.to_string(),
                    metric,
                }));
            };
            for &workload in &self.comparison.workloads {
                add(
                    Case::Loaded(self.baseline, workload),
                    Case::Loaded(choice, workload),
                    &UNDER_LOAD,
                );
            }
            add(Case::Alone(self.baseline), Case::Alone(choice), &ALONE);
        }
        pairs.extend(self.wait_pairs());
        pairs
    }

    pub(super) fn changes(&self) -> Vec<Change> {
        let change = |pair: Pair<'_>| {
            let percent = pair
                .ratio(self.results)
                .map(|ratio| (1e4 * (ratio - 1.0)).round() / 100.0 + 0.0);
            let (low, high) = percent
                .interval()
                .filter(|(low, high)| (high - low).is_finite())?;
            Some(Change {
                from: pair.from,
                to: pair.to,
                metric: pair.metric.name().into(),
                percent: percent.mean,
                low,
                high,
            })
        };
        self.pairs().into_iter().filter_map(change).collect()
    }

    /// The cells of each figure that needs more rounds.
    pub(super) fn wanted(&self) -> Vec<Vec<String>> {
        let settings = &self.results.settings;
        let cost = if self.has_cpu {
            Metric::ServerCpu
        } else {
            Metric::Rate
        };
        let is_loose =
            |pair: &Pair<'_>| pair.metric == cost && settings.is_loose(pair.ratio(self.results));
        let mut wanted: Vec<_> = self
            .pairs()
            .into_iter()
            .filter(is_loose)
            .map(Pair::cells)
            .collect();
        let points = &self.comparison.calibration;
        if settings
            .time_limit
            .is_some_and(|limit| self.results.seconds < MODEL_SHARE_OF_TIME * limit)
        {
            let is_loose = |id: &&String| {
                settings.is_loose(
                    self.model_check(id, points.held_out)
                        .scaled(1.0 / MODEL_LOOSENESS),
                )
            };
            let cells = |id: &String| {
                points
                    .workloads()
                    .map(|workload| Case::Loaded(id, workload).to_string())
                    .collect()
            };
            wanted.extend(self.comparison.choices.iter().filter(is_loose).map(cells));
        }
        wanted
    }
}

impl Pair<'_> {
    pub(super) fn ratio(&self, results: &Results) -> Estimate {
        let [from, to] = [&self.from, &self.to].map(|id| results.cell_named(id).get(self.metric));
        to.over(&from)
    }

    pub(super) fn cells(self) -> Vec<String> {
        vec![self.from, self.to]
    }
}
