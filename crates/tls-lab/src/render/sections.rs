//! The sections that the reports share.

use super::{Page, Table};
use crate::results::{Metric, Results, Samples, figure, listed, places};

pub(crate) const CLIENT_BOUND_NOTE: &str = "† Client-bound: the client was the busier side, so the \
    wall-clock rate is only a lower bound on what the server can do.";

/// What the reader has to know before trusting any figure.
pub(crate) fn caveats(results: &Results, page: &mut Page) {
    if !results.machine.optimised {
        page.paragraph(
            "Warning: this is an unoptimised build, so its figures mislead. Build with --release.",
        );
    }
    if is_our_server(results) && was_contended(results) {
        page.paragraph(
            "Warning: neither server nor client had a whole core, so something else was using this \
             machine. Wall-clock rates and waits mislead, and CPU times are inflated.",
        );
    }
    let failures = results.failures().count();
    if failures > 0 {
        page.paragraph(format!(
            "Warning: {failures} cells failed and are left out. They are listed under Method."
        ));
    } else if !results.complete {
        page.paragraph("Warning: this run is not finished. Run the same command again to go on.");
    }
}

pub(crate) fn method(results: &Results, page: &mut Page) {
    let (machine, settings) = (&results.machine, &results.settings);
    page.heading("Method").paragraph(format!(
        "Each cell was measured {} times for {} s, in rounds that take turns with the cells it is \
         compared with. A figure after ± and an error bar are 95% confidence intervals over those \
         rounds. Server CPU is the user and system time of the server's process, divided by the \
         fetches. A fetch is a new TCP connection, a handshake and a whole response. A cell fails \
         if a fetch does, or if it negotiates anything but what it asked for.",
        settings.repeats, settings.seconds,
    ));
    let placement = match (machine.server_cores.is_empty(), is_our_server(results)) {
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
    table.row([
        "CPU".into(),
        format!("{}, {} cores", machine.cpu, machine.cores),
    ]);
    table
        .row(["System", &machine.system])
        .row(["Best back end", &machine.backend.to_string()]);
    table.row([
        "Program".into(),
        format!("tls-lab {}, {build}", machine.version),
    ]);
    table.row(["Placement".into(), placement]);
    table.row(["Duration".into(), format!("about {:.0} s", results.seconds)]);
    page.table(table);
    if results.failures().next().is_some() {
        let mut table = Table::new(["Failed cell", "Cause"]);
        for (id, error) in results.failures() {
            table.row([id, error]);
        }
        page.table(table);
    }
    page.folded_table(
        "Every fetch cell, with what it negotiated",
        fetch_cells(results),
    );
}

/// Sorts `items` from the cheapest, each with the places that the noise leaves open to it.
pub(crate) fn ranked<T>(mut items: Vec<T>, cost: impl Fn(&T) -> Samples) -> Vec<(String, T)> {
    items.retain(|item| cost(item).mean().is_finite());
    items.sort_by(|a, b| cost(a).mean().total_cmp(&cost(b).mean()));
    let costs: Vec<Samples> = items.iter().map(cost).collect();
    let words = places(&costs)
        .into_iter()
        .map(|(best, worst)| match best == worst {
            true => best.to_string(),
            false => format!("{best}–{worst}"),
        });
    words.zip(items).collect()
}

fn is_our_server(results: &Results) -> bool {
    results
        .settings
        .comparison
        .as_ref()
        .is_none_or(|comparison| comparison.url.is_none())
}

/// Under a saturating load, the busier side should hardly ever be idle.
fn was_contended(results: &Results) -> bool {
    let saturated = results
        .cells
        .iter()
        .filter(|cell| cell.labels.contains_key("connections"));
    let busy = saturated.map(|cell| {
        let busier = cell
            .server_cpu()
            .zip(&cell.get(Metric::ClientCpu), f64::max);
        busier
            .zip(&cell.get(Metric::Rate), |cpu, rate| cpu * rate / 1e6)
            .mean()
    });
    let busy: Samples = busy.filter(|share| share.is_finite()).collect();
    !results.machine.server_cores.is_empty() && busy.mean() < 0.6
}

fn fetch_cells(results: &Results) -> Table {
    let mut table = Table::new([
        "Cell",
        "Server CPU (µs)",
        "Client CPU (µs)",
        "Wall clock (fetches/s)",
        "Resumed (%)",
        "Engine",
        "TLS",
        "Group",
        "Suite",
    ]);
    for cell in results.cells.iter().filter(|cell| cell.has(Metric::Rate)) {
        let figures = [
            cell.id.clone(),
            cell.server_cpu().estimate().to_string(),
            cell.get(Metric::ClientCpu).estimate().to_string(),
            cell.marked_rate(),
            figure(100.0 * cell.get(Metric::Resumed).mean()),
        ];
        let labels = ["engine", "version", "group", "suite"].map(|name| cell.label(name).into());
        table.row(figures.into_iter().chain(labels));
    }
    table
}
