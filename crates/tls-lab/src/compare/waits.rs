//! What users wait on the emulated networks: the sentences, tables, chart and timelines.

use net_emulator::Network;

use super::view::{Pair, View};
use crate::render::{Chart, Colour, Line, Page, Table};
use crate::results::{
    Case, Cell, Estimate, Metric, Samples, Visit, Waits, figure, listed, network_name,
};

const WAITS: [(Metric, &str); 4] = [
    (Metric::FirstResponse, "First byte, median"),
    (Metric::FirstResponseP95, "First byte, p95"),
    (Metric::LastByte, "Last byte, median"),
    (Metric::LastByteP95, "Last byte, p95"),
];
/// A sentence holds only so many figures, and a chart so many lines.
const NETWORKS_TOLD: usize = 2;
const CHOICES_DRAWN: usize = 4;

impl<'a> View<'a> {
    pub(super) fn wait_pairs(&self) -> Vec<Pair<'a>> {
        let mut pairs = Vec::new();
        for (waits, network) in self.networks() {
            for visit in waits.visits(network) {
                for (choice, _) in self.others() {
                    let [from, to] =
                        [self.baseline, choice].map(|id| Case::Waiting(id, visit).to_string());
                    pairs.extend(WAITS.map(|(metric, _)| Pair {
                        choice,
                        from: from.clone(),
                        to: to.clone(),
                        metric,
                    }));
                }
            }
        }
        pairs
    }

    /// "A new user waits 214 ms on 4G and 910 ms on 3G for the first byte."
    pub(super) fn baseline_wait(&self) -> Option<String> {
        let waits = self.on_each_network(false, |visit| {
            let wait = self
                .wait(self.baseline, visit, Metric::FirstResponse)
                .mean();
            wait.is_finite().then(|| format!("{} ms", figure(wait)))
        })?;
        Some(format!("A new user waits {waits} for the first byte."))
    }

    /// "A new user waits 1.1 ms less on 4G and 4.0 ms less on 3G."
    pub(super) fn wait_effect(&self, choice: &str) -> Option<String> {
        let has_early_data = |id| {
            self.comparison
                .details
                .get(id)
                .is_some_and(|choice| choice.early_data)
        };
        let is_returning = has_early_data(choice) != has_early_data(self.baseline);
        let changes = self.on_each_network(is_returning, |visit| {
            let change = self.difference(choice, visit, Metric::FirstResponse);
            change.is_measured().then(|| match change.exceeds(0.0) {
                Some(true) => format!("{} ms longer", milliseconds(change.mean)),
                Some(false) => format!("{} ms less", milliseconds(-change.mean)),
                None => match change.margin() {
                    Some(margin) => format!(
                        "about as long (to within {} ms)",
                        milliseconds(change.mean.abs() + margin + 0.05)
                    ),
                    None => "about as long".into(),
                },
            })
        })?;
        let user = if is_returning { "returning" } else { "new" };
        Some(format!("A {user} user then waits {changes}."))
    }

    pub(super) fn waits(&self, page: &mut Page) {
        for (waits, network) in self.networks() {
            page.heading(format!("What a user waits on {}", network_name(network)));
            page.paragraph(self.conditions(waits, network));
            for visit in waits.visits(network) {
                page.table(self.wait_table(visit));
            }
            page.note("In brackets stands the change from the baseline, with its 95% interval.");
            let first = Visit::first(network, waits.sizes.first().copied().flatten());
            let drawn = self.most_different(first);
            page.chart(self.size_chart(waits, network, &drawn));
            let timeline = |id: &&str| {
                self.waiting(id, first)
                    .timeline(&self.name(id), self.colour(id))
            };
            page.panels("One new user's connection", drawn.iter().map(timeline));
        }
    }

    fn networks(&self) -> impl Iterator<Item = (&'a Waits, &'a Network)> + use<'a> {
        let waits = self.comparison.waits.iter();
        waits.flat_map(|waits| waits.networks.iter().map(move |network| (waits, network)))
    }

    fn on_each_network(
        &self,
        is_returning: bool,
        words: impl Fn(Visit<'_>) -> Option<String>,
    ) -> Option<String> {
        let told = self.networks().filter_map(|(waits, network)| {
            let visit = waits
                .visits(network)
                .find(|visit| visit.is_returning == is_returning)?;
            Some(format!("{} on {}", words(visit)?, network_name(network)))
        });
        Some(listed(told.take(NETWORKS_TOLD))).filter(|text| !text.is_empty())
    }

    fn waiting(&self, choice: &str, visit: Visit<'_>) -> &'a Cell {
        self.results.cell(Case::Waiting(choice, visit))
    }

    fn wait(&self, choice: &str, visit: Visit<'_>, metric: Metric) -> Samples {
        self.waiting(choice, visit).get(metric)
    }

    fn difference(&self, choice: &str, visit: Visit<'_>, metric: Metric) -> Estimate {
        self.wait(choice, visit, metric)
            .minus(&self.wait(self.baseline, visit, metric))
    }

    fn conditions(&self, waits: &Waits, network: &Network) -> String {
        let rate =
            |mbit: Option<f64>| mbit.map_or("no limit".into(), |mbit| format!("{mbit} Mbit/s"));
        let mut text = format!(
            "Each user has an emulated link of their own, with {} down and {} up. TCP runs {}, with a first window of {} packets.",
            rate(network.down_mbit),
            rate(network.up_mbit),
            network.cc,
            network.initcwnd
        );
        let met = |metric| {
            let visits = waits
                .visits(network)
                .flat_map(|visit| self.comparison.all().map(move |(id, _)| (id, visit)));
            let means = visits.map(|(id, visit)| self.wait(id, visit, metric).mean());
            Samples::from_iter(means.filter(|mean| mean.is_finite())).mean()
        };
        let (rtt, loss) = (met(Metric::RoundTrip), met(Metric::Loss));
        if rtt.is_finite() {
            text += &format!(
                " Packets met a round trip of {} ms, and {loss:.1}% were lost.",
                figure(rtt)
            );
        }
        if self.comparison.url.is_some() {
            text += " At the server's end, the TCP is that of a relay in front of it.";
        }
        text
    }

    fn wait_table(&self, visit: Visit<'_>) -> Table {
        let header = ["Choice"].into_iter().chain(WAITS.map(|(_, name)| name));
        let title = format!("{}, in milliseconds", visit.describe());
        let mut table = Table::new(header).titled(title);
        for (id, _) in self.comparison.all() {
            let cell = self.waiting(id, visit);
            let figures = WAITS.map(|(metric, _)| {
                let (wait, change) = (cell.get(metric).mean(), self.difference(id, visit, metric));
                match change.margin().filter(|_| id != self.baseline) {
                    Some(margin) => {
                        let (digits, unit) = if margin < 3.0 { (1, 10.0) } else { (0, 1.0) };
                        let margin = (margin * unit).ceil() / unit;
                        format!(
                            "{} ({:+.digits$} ± {margin:.digits$})",
                            figure(wait),
                            change.mean
                        )
                    }
                    None => figure(wait),
                }
            });
            match (&cell.unsupported, &cell.error) {
                (Some(_), _) => table.row([self.name(id), "not supported".into()]),
                (None, Some(_)) => table.row([self.name(id), "failed".into()]),
                (None, None) => table.row([self.name(id)].into_iter().chain(figures)),
            };
        }
        table
    }

    /// The baseline, and the choices whose waits are furthest from it.
    fn most_different(&self, visit: Visit<'_>) -> Vec<&'a str> {
        let distance = |id: &str| self.difference(id, visit, Metric::LastByte).mean.abs();
        let mut others = Vec::from_iter(
            self.others()
                .map(|(id, _)| id)
                .filter(|id| distance(id).is_finite()),
        );
        others.sort_by(|a, b| distance(b).total_cmp(&distance(a)));
        [self.baseline]
            .into_iter()
            .chain(others)
            .take(CHOICES_DRAWN)
            .collect()
    }

    fn size_chart(&self, waits: &Waits, network: &Network, choices: &[&str]) -> Chart {
        let mut sizes = Vec::from_iter(
            waits
                .sizes
                .iter()
                .flatten()
                .chain(&waits.chart_sizes)
                .copied(),
        );
        sizes.sort_unstable();
        let mut colours: Vec<Colour> = Vec::new();
        let lines = choices.iter().filter(|_| sizes.len() > 1).map(|id| {
            let wait = |size| {
                self.wait(id, Visit::first(network, Some(size)), Metric::LastByte)
                    .estimate()
            };
            let points = sizes
                .iter()
                .map(|&size| wait(size).at(size as f64 / 1024.0));
            let is_repeat = colours.contains(&self.colour(id));
            colours.push(self.colour(id));
            Line::new(self.name(id), points)
                .colour(self.colour(id))
                .pale(is_repeat)
        });
        let title = format!(
            "A new user's median wait for the last byte on {}",
            network_name(network)
        );
        Chart::lines(&title, "Page size (KB)", "Milliseconds", lines)
    }
}

/// No emulated wait is known to better than a tenth.
fn milliseconds(value: f64) -> String {
    match value {
        ..0.05 => "under 0.1".into(),
        ..9.95 => format!("{value:.1}"),
        _ => format!("{value:.0}"),
    }
}
