//! The report of a comparison.

use super::model::{Model, cost, has_cpu};
use crate::render::{
    self, CLIENT_BOUND_NOTE, Chart, Check, Page, Table, Tone, figure, listed, ranked,
};
use crate::results::{Cell, Comparison, Estimate, Metric, Results, Workload, alone_id};

/// How near the model has to come on the held-out cell.
const CLOSE: f64 = 0.15;

pub(crate) fn page(results: &Results) -> Page {
    let mut page = summary(results);
    render::method(results, &mut page);
    page
}

pub(crate) fn headline(results: &Results) -> Option<Chart> {
    let view = View::of(results)?;
    Some(view.chart(*view.comparison.workloads.first()?))
}

pub(super) fn summary(results: &Results) -> Page {
    let mut page = Page::new("What your TLS choices cost");
    let Some(view) = View::of(results) else {
        return page;
    };
    page.heading("Findings");
    render::caveats(results, &mut page);
    view.setting(&mut page);
    for workload in &view.comparison.workloads {
        view.answer(*workload, &mut page);
    }
    view.judge_model(&mut page);
    for workload in &view.comparison.workloads {
        page.heading(format!("At {}", workload.describe()));
        page.chart(view.chart(*workload))
            .table(view.ranking(*workload));
    }
    page.note(format!(
        "A range of places means that the noise leaves the order open. {} are counted as fully \
         busy, so leave headroom. {CLIENT_BOUND_NOTE}",
        view.machines()
    ));
    view.models(&mut page);
    view.waits(&mut page);
    page
}

struct View<'a> {
    results: &'a Results,
    comparison: &'a Comparison,
    has_cpu: bool,
}

impl<'a> View<'a> {
    fn of(results: &'a Results) -> Option<Self> {
        let comparison = results.settings.comparison.as_ref()?;
        Some(Self {
            results,
            comparison,
            has_cpu: has_cpu(results),
        })
    }

    fn setting(&self, page: &mut Page) {
        page.paragraph(match &self.comparison.url {
            Some(url) => format!("Measured against {url}."),
            None => format!(
                "Measured against our own server, on {}.",
                self.results.machine.cpu
            ),
        });
        if !self.has_cpu && self.comparison.url.is_some() {
            page.paragraph(
                "The server's CPU time is unknown, so costs are wall-clock time under load, and \
                 hold only if the server was the limit. For CPU time and cores, give --server-pid \
                 or --server-metrics.",
            );
        }
        let on = |engine| {
            self.results
                .cells
                .iter()
                .any(|cell| cell.label("engine") == engine)
        };
        if on("classic") && on("rustls") {
            page.paragraph(
                "These choices need both of our TLS engines, so part of a difference may be the \
                 engine's. The study's last part measures how much.",
            );
        }
    }

    fn machines(&self) -> &'static str {
        if self.has_cpu { "Cores" } else { "Servers" }
    }

    fn cost_name(&self) -> &'static str {
        if self.has_cpu {
            "Server CPU"
        } else {
            "Wall clock"
        }
    }

    fn ranked(&self, workload: Workload) -> Vec<(String, (&'a str, &'a Cell))> {
        let choices = self.comparison.choices.iter();
        let cells = choices.map(|choice| (choice.as_str(), self.results.cell(workload.id(choice))));
        let mut ranking = ranked(cells.collect(), |(_, cell)| cost(self.results, cell));
        // Without CPU time, a client-bound cell says nothing about the server.
        if !self.has_cpu && ranking.iter().any(|(_, (_, cell))| cell.is_client_bound()) {
            ranking
                .iter_mut()
                .for_each(|(place, _)| *place = "–".into());
        }
        ranking
    }

    fn needed(&self, cell: &Cell) -> Estimate {
        cost(self.results, cell)
            .estimate()
            .scaled(self.comparison.rate / 1e6)
    }

    fn answer(&self, workload: Workload, page: &mut Page) {
        let ranking = self.ranked(workload);
        let (Some((_, cheapest)), Some((_, dearest))) = (ranking.first(), ranking.last()) else {
            return;
        };
        let is_first = |place: &str| place == "1" || place.starts_with("1–");
        let first: Vec<&str> = ranking
            .iter()
            .filter(|(place, _)| is_first(place))
            .map(|(_, row)| row.0)
            .collect();
        let verdict = match first[..] {
            [] => "the client was the limit, so the choices are not ranked".into(),
            [only] if ranking.len() == 1 => format!("only {only} was measured"),
            [only] => format!("the cheapest is {only}"),
            _ => format!("the noise cannot separate {}", listed(&first)),
        };
        let machines = self.machines().to_lowercase();
        let need = |(name, cell): &(&str, &Cell)| {
            let bound = if !self.has_cpu && cell.is_client_bound() {
                "at most "
            } else {
                ""
            };
            format!("{bound}{} {machines} with {name}", self.needed(cell))
        };
        let mut needs = vec![need(cheapest), need(dearest)];
        needs.dedup();
        let evidence = format!(
            "{} fetches a second need {}.",
            figure(self.comparison.rate),
            listed(needs)
        );
        page.finding(
            Tone::Neutral,
            "Measured",
            &format!("At {}, {verdict}.", workload.describe()),
            &evidence,
        );
    }

    fn model(&self, choice: &str) -> Model {
        Model::fit(self.results, choice, &self.comparison.calibration)
    }

    fn held_out(&self, choice: &str) -> &'a Cell {
        self.results
            .cell(self.comparison.calibration.held_out.id(choice))
    }

    fn judge_model(&self, page: &mut Page) {
        let checks = self.comparison.choices.iter().map(|choice| {
            self.model(choice)
                .check(self.results, self.held_out(choice))
        });
        let checks: Vec<Estimate> = checks.filter(|check| check.is_measured()).collect();
        let error = |check: &Estimate| (check.mean - 1.0).abs();
        let Some(worst) = checks.iter().max_by(|a, b| error(a).total_cmp(&error(b))) else {
            page.finding(
                Tone::Bad,
                "No model",
                "The cells that the model needs are missing.",
                "",
            );
            return;
        };
        let verdicts: Vec<Check> = checks
            .iter()
            .map(|check| Check::near_one(*check, CLOSE))
            .collect();
        let (tone, badge, claim) = if verdicts.contains(&Check::False) {
            (
                Tone::Bad,
                "Poor fit",
                "The model misses a cell that it was not fitted to.",
            )
        } else if verdicts.iter().all(|verdict| *verdict == Check::True) {
            (
                Tone::Good,
                "Good fit",
                "The model predicts a cell that it was not fitted to.",
            )
        } else {
            (
                Tone::Neutral,
                "Within the noise",
                "The noise is too large to check the model.",
            )
        };
        let held_out = self.comparison.calibration.held_out.describe();
        page.finding(
            tone,
            badge,
            claim,
            &format!(
                "At {held_out}, its worst error is {}. Within {:.0}% counts as good.",
                worst.change(),
                100.0 * CLOSE
            ),
        );
    }

    fn chart(&self, workload: Workload) -> Chart {
        let bars = self
            .ranked(workload)
            .into_iter()
            .map(|(_, (name, cell))| cost(self.results, cell).estimate().bar(name));
        let title = format!("The cost of a fetch at {}", workload.describe());
        Chart::rows(&title, &format!("{} (µs a fetch)", self.cost_name()), bars)
    }

    fn ranking(&self, workload: Workload) -> Table {
        let mut table = Table::new([
            "Place".into(),
            "Choice".into(),
            format!("{} (µs)", self.cost_name()),
            "Model (µs)".into(),
            format!("{} for {}/s", self.machines(), figure(self.comparison.rate)),
            "Wall clock (fetches/s)".into(),
        ]);
        for (place, (name, cell)) in self.ranked(workload) {
            table.row([
                place,
                name.into(),
                cost(self.results, cell).estimate().to_string(),
                figure(self.model(name).predict_for(cell).mean()),
                self.needed(cell).to_string(),
                cell.marked_rate(),
            ]);
        }
        table
    }

    fn models(&self, page: &mut Page) {
        let mut table = Table::new([
            "Choice",
            "Full (µs)",
            "Resumed (µs)",
            "A byte (ns)",
            "Held-out error",
        ]);
        for choice in &self.comparison.choices {
            let model = self.model(choice);
            let byte = model
                .byte
                .clone()
                .unwrap_or_default()
                .estimate()
                .scaled(1000.0);
            table.row([
                choice.clone(),
                model.full.estimate().to_string(),
                model.resumed.estimate().to_string(),
                byte.to_string(),
                model.check(self.results, self.held_out(choice)).change(),
            ]);
        }
        page.heading("The model").paragraph(format!(
            "A fetch costs (1 − reuse) × full + reuse × resumed + bytes × a byte. {} = fetches a \
             second × that cost in seconds. Full and resumed include TCP and HTTP. A resumed TLS \
             1.3 handshake still does a key exchange; a resumed TLS 1.2 one does none.",
            self.machines()
        ));
        page.table(table);
        if self.comparison.calibration.large.is_none() {
            page.note("With one page size, its bytes count as part of the handshakes. Give two sizes and {size} in the URL to separate them.");
        }
    }

    fn waits(&self, page: &mut Page) {
        let mut table = Table::new(["Choice", "First response (ms)", "Client CPU (µs)"]);
        for choice in &self.comparison.choices {
            let cell = self.results.cell(alone_id(choice));
            let [wait, cpu] = [Metric::FirstResponse, Metric::ClientCpu]
                .map(|name| cell.get(name).estimate().to_string());
            table.row([choice.clone(), wait, cpu]);
        }
        page.heading("What it costs a user").paragraph(
            "One user on an idle server, with a full handshake. The wait is the median.",
        );
        page.table(table);
    }
}
