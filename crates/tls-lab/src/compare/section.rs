//! The report of a comparison: the answer, one chart, and then the detail.

use tls_suites::catalogue::Engine;

use super::answer::count;
use super::gate::Verdict;
use super::view::View;
use crate::render::{self, CLIENT_BOUND_NOTE, Chart, Colour, Page, Row, Table};
use crate::results::{Case, Estimate, Label, Metric, Results, Workload, figure, server_name};

/// A model that is surely further off than this is not to be trusted.
const TOLERATED_MODEL_ERROR: f64 = 0.1;
const MOST_VERDICTS: usize = 6;

pub(crate) fn page(results: &Results) -> Page {
    let mut page = Page::new("What your TLS choices cost");
    if let Some(view) = View::of(results) {
        view.opening(&mut page);
        for &workload in &view.comparison.workloads {
            page.chart(view.chart(workload)).table(view.costs(workload));
        }
        view.footnotes(&mut page);
        view.users(&mut page);
        view.waits(&mut page);
        view.traffic(&mut page);
        view.servers(&mut page);
        view.models(&mut page);
    }
    page.details(
        "Method, and all that was measured",
        Page::method_of(results),
    );
    page
}

pub(crate) fn headline(results: &Results) -> Option<Chart> {
    let view = View::of(results)?;
    Some(view.chart(view.comparison.workloads[0]))
}

impl View<'_> {
    fn opening(&self, page: &mut Page) {
        let first = self.comparison.workloads[0];
        let mut verdicts = self.verdicts();
        verdicts.truncate(MOST_VERDICTS);
        let (open, decided): (Vec<_>, Vec<_>) = verdicts
            .into_iter()
            .partition(|(verdict, _)| *verdict == Verdict::Open);
        page.answer(
            decided
                .into_iter()
                .map(|(_, sentence)| sentence)
                .chain(self.answer(first)),
        );
        let place = match &self.comparison.url {
            Some(url) if self.comparison.servers.len() < 2 => format!("against {url}"),
            Some(_) => "against the URLs below".into(),
            None => format!("on {}", self.results.machine.cpu),
        };
        page.paragraph(format!("Measured {place}, with {}.", first.describe()));
        render::caveats(self.results, page);
        for warning in open
            .into_iter()
            .map(|(_, sentence)| sentence)
            .chain(self.warnings())
        {
            page.warning(warning);
        }
    }

    fn warnings(&self) -> impl Iterator<Item = String> {
        let (results, comparison) = (self.results, self.comparison);
        let unknown_cpu = (!self.has_cpu && !comparison.reads_cpu).then(|| {
            "The server's CPU time is unknown, so costs are wall-clock time under load, and hold only \
             if the server was the limit. For CPU time and cores, give --server-pid or --server-metrics.".into()
        });
        let moved = (self.baseline != comparison.baseline).then(|| {
            format!(
                "{} was not measured, so {} is the baseline.",
                self.name(&comparison.baseline),
                self.name(self.baseline)
            )
        });
        let on = |engine| {
            results
                .cells
                .iter()
                .any(|cell| cell.labels.engine == Label::Is(engine))
        };
        let is_ours = comparison.url.is_none()
            && (comparison.servers.is_empty() || comparison.servers.contains_key("builtin"));
        let engines = (is_ours && on(Engine::Classic) && on(Engine::Rustls)).then(|| {
            "These choices need both of our TLS engines, so part of a difference may be the engine's. \
             `tls-lab study --only engines` measures how much.".into()
        });
        let ratios = comparison
            .workloads
            .iter()
            .flat_map(|workload| self.others().map(|(id, _)| self.ratio(id, *workload)));
        let loose = ratios
            .filter(|ratio| results.settings.is_loose(*ratio))
            .count();
        let imprecise = results.settings.precision.filter(|_| loose > 0 && results.complete).map(|precision| {
            format!("The time ran out before every change was known to ± {}. A longer --time-limit narrows them.", figure(100.0 * precision).trim_end_matches('0').trim_end_matches('.'))
        });
        let assumed = (comparison.traffic.iter())
            .filter(|note| note.starts_with("Assumed"))
            .count();
        let assumed = (assumed > 0).then(|| "The log leaves some of the workload open, so the cores rest on the assumptions under \"Your traffic\".".into());
        [unknown_cpu, moved, engines, imprecise, assumed]
            .into_iter()
            .flatten()
    }

    fn title(&self, workload: Workload) -> String {
        let unit = if self.has_cpu { "Cores" } else { "Servers" };
        format!(
            "{unit} for {} requests a second, with {}",
            count(self.comparison.rate),
            workload.describe()
        )
    }

    pub(super) fn colour(&self, id: &str) -> Colour {
        let choice = self.comparison.details.get(id);
        let colour =
            choice.and_then(|choice| Some(Colour::of_handshake(choice.key_type?, choice.group)));
        colour.unwrap_or(Colour::Grey)
    }

    fn chart(&self, workload: Workload) -> Chart {
        let bars = self.comparison.all().map(|(id, _)| {
            let needed = self.needed(id, workload);
            let bar = match id == self.baseline {
                true => Row::bar(self.name(id), needed.mean).baseline(),
                false => needed
                    .bar(self.name(id))
                    .note(self.ratio(id, workload).change()),
            };
            bar.colour(self.colour(id))
        });
        Chart::rows(
            &self.title(workload),
            if self.has_cpu {
                "Fully busy cores"
            } else {
                "Fully busy servers"
            },
            bars,
        )
    }

    fn costs(&self, workload: Workload) -> Table {
        let header = match self.has_cpu {
            true => [
                "Choice",
                "Cores",
                "Change",
                "Server CPU a request (µs)",
                "Requests/s measured",
            ],
            false => [
                "Choice",
                "Servers",
                "Change",
                "Wall clock a request (µs)",
                "Requests/s measured",
            ],
        };
        let mut table = Table::new(header).titled(self.title(workload));
        for (id, _) in self.comparison.all() {
            let (case, level) = (Case::Loaded(id, workload), self.level(id, workload));
            let cell = self.results.cell(case);
            let change = match () {
                () if cell.unsupported.is_some() => "not supported".into(),
                () if cell.error.is_some() => "failed".into(),
                () if !level.is_measured() => "not measured".into(),
                () if id == self.baseline => "baseline".into(),
                () if self.is_blind(workload) => "–".into(),
                () => self.ratio(id, workload).change(),
            };
            let cost = if id == self.baseline {
                self.cost(case).estimate()
            } else {
                Estimate::exactly(level.mean)
            };
            let mark = if cell.is_client_bound() { " †" } else { "" };
            let rate = figure(cell.get(Metric::Rate).mean()) + mark;
            table.row([
                self.name(id),
                count(self.needed(id, workload).mean),
                change,
                cost.to_string(),
                rate,
            ]);
        }
        table
    }

    fn footnotes(&self, page: &mut Page) {
        let loaded = |id| {
            self.comparison
                .workloads
                .iter()
                .map(move |workload| self.results.cell(Case::Loaded(id, *workload)))
        };
        let is_bound = self
            .comparison
            .all()
            .any(|(id, _)| loaded(id).any(|cell| cell.is_client_bound()));
        page.note(
            format!(
                "After ± stands the 95% interval. The {} are fully busy, so leave headroom. {}",
                self.unit(),
                if is_bound { CLIENT_BOUND_NOTE } else { "" }
            )
            .trim_end(),
        );
        for (id, _) in self.comparison.all() {
            if let Some(why) = loaded(id).find_map(|cell| cell.unsupported.as_ref()) {
                page.note(format!("Not supported: {}: {why}", self.name(id)));
            }
        }
    }

    fn users(&self, page: &mut Page) {
        let other = |id| {
            self.results
                .cell(Case::Recompressed(id))
                .get(Metric::HandshakeReceived)
                .mean()
        };
        let has_other = self.comparison.all().any(|(id, _)| other(id).is_finite());
        let is_compressed = self
            .comparison
            .all()
            .any(|(_, choice)| choice.cert_compression);
        let header = [
            "Choice",
            "First byte (ms)",
            "Change",
            "Client CPU (µs)",
            "Round trips",
            "Handshake bytes up",
            "Bytes down",
        ];
        let last = if is_compressed {
            "Down, uncompressed"
        } else {
            "Down, compressed"
        };
        let mut table = Table::new(header.into_iter().chain(has_other.then_some(last)))
            .titled("One user with a full handshake, on an idle server");
        let of = |id, metric| self.results.cell(Case::Alone(id)).get(metric);
        let whole = |bytes: f64| {
            if bytes < 100.0 {
                format!("{bytes:.0}")
            } else {
                figure(bytes)
            }
        };
        for (id, choice) in self
            .comparison
            .all()
            .filter(|(id, _)| self.results.cell(Case::Alone(id)).is_sound())
        {
            let wait = of(id, Metric::FirstResponse);
            let change = match id == self.baseline {
                true => "baseline".into(),
                false => wait
                    .over(&of(self.baseline, Metric::FirstResponse))
                    .change(),
            };
            let start = [
                self.name(id),
                figure(wait.mean()),
                change,
                figure(of(id, Metric::ClientCpu).mean()),
            ];
            let bytes = [Metric::HandshakeSent, Metric::HandshakeReceived]
                .map(|metric| of(id, metric).mean());
            let retries = of(id, Metric::RetryShare).mean().max(0.0).round();
            let counts = [
                choice.round_trips(bytes[0], bytes[1]) + retries,
                bytes[0],
                bytes[1],
                other(id),
            ];
            table.row(start.into_iter().chain(counts.map(whole)));
        }
        page.heading("What it costs a user").table(table).note(
            "Round trips are the fewest to the first byte on a real network, worked out from the handshake's bytes. \
             A server whose first record overfills TCP's first window takes one more; --network measures that.",
        );
    }

    fn traffic(&self, page: &mut Page) {
        if !self.comparison.traffic.is_empty() {
            page.heading("Your traffic");
        }
        for note in &self.comparison.traffic {
            page.paragraph(note);
        }
    }

    fn servers(&self, page: &mut Page) {
        let servers = &self.comparison.servers;
        if self.comparison.url.is_some() {
            let mut table = Table::new(["Server", "URL"]).titled("The servers");
            for (name, url) in servers.iter().filter(|_| servers.len() > 1) {
                table.row([name, url]);
            }
            page.table(table);
            return;
        }
        let mut table = Table::new(["Server", "Version", "TLS library"])
            .titled("The servers, with one worker each");
        for name in servers.keys() {
            if let Some(facts) = self
                .results
                .servers
                .values()
                .find(|facts| facts.name == *name)
            {
                table.row([
                    server_name(name),
                    facts.version.clone(),
                    facts.tls_library.clone(),
                ]);
            }
        }
        page.table(table);
        for (id, facts) in &self.results.servers {
            page.folded_code(
                format!("The configuration of {}", self.name(id)),
                &facts.configuration,
            );
        }
    }

    fn models(&self, page: &mut Page) {
        let points = &self.comparison.calibration;
        let mut table = Table::new([
            "Choice",
            "Full (µs)",
            "Resumed (µs)",
            "Further request (µs)",
            "Byte (ns)",
            "Error on the check",
        ]);
        let mut checks = Vec::new();
        for (id, _) in self.comparison.all() {
            let (model, check) = (self.model(id), self.model_check(id, points.held_out));
            let [request, byte] =
                [model.request, model.byte].map(|term| term.unwrap_or_default().estimate());
            let terms = [
                model.full.estimate(),
                model.resumed.estimate(),
                request,
                byte.scaled(1000.0),
            ];
            table.row(
                [self.name(id)]
                    .into_iter()
                    .chain(terms.map(|term| term.to_string()))
                    .chain([check.change()]),
            );
            checks.extend(check.is_measured().then_some(check));
        }
        let error = |check: &&Estimate| (check.mean - 1.0).abs();
        let Some(worst) = checks.iter().max_by(|a, b| error(a).total_cmp(&error(b))) else {
            page.note("There is no model for other workloads: it needs a server that resumes sessions, and every one of its measurements.");
            return;
        };
        let is_off = |check: &Estimate| {
            check.exceeds(1.0 + TOLERATED_MODEL_ERROR) == Some(true)
                || check.exceeds(1.0 - TOLERATED_MODEL_ERROR) == Some(false)
        };
        let advice = if checks.iter().any(is_off) {
            " That is a poor fit: measure other workloads instead of working them out."
        } else {
            ""
        };
        let mut body = Page::new("");
        body.paragraph(format!(
            "A connection costs (1 − resumed share) × full + resumed share × resumed + (requests − 1) × \
             further request + bytes × byte. Connections a second times that cost, in seconds, are the {}. \
             Full and resumed include TCP and the first request. A resumed TLS 1.3 handshake still does a \
             key exchange; a resumed TLS 1.2 one does none.",
            self.unit()
        ));
        body.table(table).paragraph(format!(
            "The check is a workload that the model was not fitted to: {}. The worst error there is {}.{advice}",
            points.held_out.describe(),
            worst.change()
        ));
        if points.large.is_none() {
            body.note("With one page size, its bytes count as part of a request. Give two sizes and {size} in the URL to separate them.");
        }
        page.details(
            format!(
                "A model for other workloads (its worst error is {})",
                worst.change()
            ),
            body,
        );
    }
}
