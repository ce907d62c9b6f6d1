//! The results as CSV, with a row for each metric of each cell.

use tool_support::{Failure, csv_cell};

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

pub(super) fn render(results: &Results) -> Result<Vec<u8>, Failure> {
    let mut writer = ::csv::Writer::from_writer(Vec::new());
    let header = ["cell", "metric", "mean", "low", "high", "repeats"];
    let header = header
        .into_iter()
        .chain(LABELS.map(|(name, _)| name))
        .chain(["error"]);
    writer.write_record(header).map_err(Failure::failed)?;
    let mut write = |id: &str, metric: &str, figures: [Option<f64>; 4], texts: &[&str]| {
        let names = [id, metric].map(|text| csv_cell(text).into_owned());
        let figures = figures.map(|figure| {
            figure
                .filter(|f| f.is_finite())
                .map(rounded)
                .unwrap_or_default()
        });
        let texts = (0..=LABELS.len()).map(|i| csv_cell(texts.get(i).unwrap_or(&"")).into_owned());
        let record = names.into_iter().chain(figures).chain(texts);
        writer.write_record(record).map_err(Failure::failed)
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
            write(&cell.id, "", [None; 4], &texts)?;
            continue;
        }
        for (metric, values) in &cell.samples {
            let estimate = Samples::from_iter(values.iter().copied()).estimate();
            let (low, high) = estimate.interval().unzip();
            let figures = [Some(estimate.mean), low, high, Some(values.len() as f64)];
            write(&cell.id, metric, figures, &texts)?;
        }
    }
    for handshake in &results.handshakes {
        for (metric, count) in handshake.counts() {
            write(
                &handshake.id(),
                metric,
                [Some(count as f64), None, None, Some(1.0)],
                &[],
            )?;
        }
    }
    writer.into_inner().map_err(Failure::failed)
}

fn rounded(value: f64) -> String {
    ((value * 1e6).round() / 1e6).to_string()
}
