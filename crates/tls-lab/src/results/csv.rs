//! The results as CSV, with a row for each metric of each cell.

use tool_support::csv_table;

use super::{Labels, Results, Samples};

type Column = (&'static str, fn(&Labels) -> String);

const LABELS: [Column; 9] = [
    ("engine", |labels| labels.engine.text()),
    ("version", |labels| labels.version.text()),
    ("suite", |labels| labels.suite.text()),
    ("group", |labels| labels.group.text()),
    ("key_type", |labels| labels.key_type.text()),
    ("client_certificate", |labels| {
        labels.client_certificate.text()
    }),
    ("reuse", |labels| labels.reuse.text()),
    ("page", |labels| labels.page.text()),
    ("backend", |labels| labels.backend.text()),
];

pub(super) fn render(results: &Results) -> Vec<u8> {
    let header = ["cell", "metric", "mean", "low", "high", "repeats"].into_iter();
    let header = header.chain(LABELS.map(|(name, _)| name)).chain(["error"]);
    let mut rows = vec![Vec::from_iter(header.map(String::from))];
    let mut write = |id: &str, metric: &str, figures: [Option<f64>; 4], texts: &[&str]| {
        let mut row = vec![id.to_owned(), metric.to_owned()];
        row.extend(figures.map(rounded));
        row.extend(texts.iter().map(|&text| text.to_owned()));
        row.resize(rows[0].len(), String::new());
        rows.push(row);
    };
    for cell in &results.cells {
        let labels = LABELS.map(|(_, text)| text(&cell.labels));
        let unsupported = cell
            .unsupported
            .as_ref()
            .map(|why| format!("not supported: {why}"));
        let texts: Vec<&str> = (labels.iter().map(String::as_str))
            .chain(cell.error.as_deref().or(unsupported.as_deref()))
            .collect();
        if !cell.is_sound() {
            write(&cell.id, "", [None; 4], &texts);
            continue;
        }
        for (metric, values) in &cell.samples {
            let estimate = Samples::from_iter(values.iter().copied()).estimate();
            let (low, high) = estimate.interval().unzip();
            let figures = [Some(estimate.mean), low, high, Some(values.len() as f64)];
            write(&cell.id, metric, figures, &texts);
        }
    }
    for handshake in &results.handshakes {
        for (metric, count) in handshake.counts() {
            let figures = [Some(count as f64), None, None, Some(1.0)];
            write(&handshake.id(), metric, figures, &[]);
        }
    }
    csv_table(rows)
}

fn rounded(figure: Option<f64>) -> String {
    let finite = figure.filter(|value| value.is_finite());
    finite.map_or(String::new(), |value| {
        ((value * 1e6).round() / 1e6).to_string()
    })
}
