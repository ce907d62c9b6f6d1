//! The sections that the reports share.

use tool_support::OutputKind;

use super::{Page, Table};
use crate::results::{Cell, Metric, Results, figure, listed};

pub(crate) const CLIENT_BOUND_NOTE: &str = "† The client was the busier side, so the measured rate \
    is only a lower bound on what the server can do.";

/// Ends each Markdown report, so that the next one may replace it.
const SIGNATURE: &str = "<!-- Written by tls-lab. -->";
/// How reports began before they were signed.
const UNSIGNED_TITLES: [&str; 5] = [
    "# What TLS public-key cryptography costs\n\n## Findings\n",
    "# What your TLS choices cost\n\n## Findings\n",
    "# Public-key operations on one core of ",
    "# Handshake anatomy\n",
    "# TLS set-up times in the browser\n",
];

impl Page {
    pub(crate) const MARKDOWN: OutputKind = OutputKind {
        name: "Markdown report",
        is_earlier: |text| {
            let is_titled = UNSIGNED_TITLES
                .iter()
                .any(|title| text.starts_with(title.as_bytes()));
            let is_signed = text.trim_ascii_end().ends_with(SIGNATURE.as_bytes());
            is_titled || (text.starts_with(b"# ") && is_signed)
        },
    };

    pub(crate) fn to_signed_markdown(&self) -> String {
        format!("{}\n{SIGNATURE}\n", self.to_markdown())
    }

    /// How `results` were measured, without a heading.
    pub(crate) fn method_of(results: &Results) -> Self {
        let mut page = Self::new("");
        let rounds = results.cells.iter().map(Cell::repeats).max().unwrap_or(0);
        page.paragraph(format!(
            "Things that are compared took turns, in up to {rounds} rounds. A change pairs the \
             figures of each round, so that a drift in the machine's speed cancels. A figure after ± \
             and an error bar are 95% confidence intervals; they cover the noise within this run, not \
             the difference between machines. Server CPU is the user and system time of the server's \
             processes, divided by the requests. A measurement fails if a request does, or if a \
             handshake is not the one asked for."
        ));
        let mut failures = Table::new(["Failed measurement", "Cause"]);
        for (id, error) in results.failures() {
            failures.row([id, error]);
        }
        page.table(setting(results)).table(failures);
        page.folded_table("Every measurement of a server", fetches(results));
        page.folded_table("Every operation", operations(results));
        page
    }
}

/// What the reader has to know before trusting any figure.
pub(crate) fn caveats(results: &Results, page: &mut Page) {
    for warning in results.warnings() {
        page.warning(warning);
    }
}

pub(crate) fn method(results: &Results, page: &mut Page) {
    page.heading("Method").append(Page::method_of(results));
}

fn setting(results: &Results) -> Table {
    let machine = &results.machine;
    let placement = match (
        machine.server_cores.is_empty(),
        results.started_its_servers(),
    ) {
        (_, false) => "neither side pinned".into(),
        (true, _) => "one server worker over loopback, not pinned".into(),
        (false, _) => format!(
            "one server worker on core {}, the client on {}, over loopback",
            listed(&machine.server_cores),
            listed(&machine.client_cores)
        ),
    };
    let build = if machine.optimised {
        "optimised"
    } else {
        "unoptimised"
    };
    let mut table = Table::new(["Setting", "Value"]);
    for (name, value) in [
        ("CPU", format!("{}, {} cores", machine.cpu, machine.cores)),
        ("System", machine.system.clone()),
        ("Best back end", machine.backend.to_string()),
        ("Program", format!("tls-lab {}, {build}", machine.version)),
        ("Placement", placement),
        ("Duration", format!("about {:.0} s", results.seconds)),
    ] {
        table.row([name.into(), value]);
    }
    table
}

fn fetches(results: &Results) -> Table {
    let mut table = Table::new([
        "Measurement",
        "Rounds",
        "Server CPU (µs)",
        "Client CPU (µs)",
        "Requests/s",
        "First byte (ms)",
        "Resumed (%)",
        "Engine",
        "TLS",
        "Group",
        "Suite",
    ]);
    for cell in results
        .cells
        .iter()
        .filter(|cell| cell.has(Metric::Rate) || cell.has(Metric::FirstResponse))
    {
        let figures = [
            cell.id.clone(),
            cell.repeats().to_string(),
            cell.server_cpu().estimate().to_string(),
            cell.get(Metric::ClientCpu).estimate().to_string(),
            cell.marked_rate(),
            cell.get(Metric::FirstResponse).estimate().to_string(),
            figure(100.0 * cell.get(Metric::Resumed).mean()),
        ];
        let labels = &cell.labels;
        let labels: [&dyn ToString; 4] = [
            &labels.engine,
            &labels.version,
            &labels.group,
            &labels.suite,
        ];
        table.row(figures.into_iter().chain(labels.map(ToString::to_string)));
    }
    table
}

fn operations(results: &Results) -> Table {
    let mut table = Table::new(["Operation", "CPU (µs)", "Back end"]);
    for cell in results
        .cells
        .iter()
        .filter(|cell| cell.has(Metric::Operation))
    {
        table.row([
            cell.id.clone(),
            cell.operation().estimate().to_string(),
            cell.labels.backend.to_string(),
        ]);
    }
    table
}
