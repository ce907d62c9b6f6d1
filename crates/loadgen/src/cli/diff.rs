//! `loadgen diff`: two saved results side by side.

use std::path::Path;

use serde::Serialize;
use tool_support::{Failure, Outcome, format_size, print, printable, text_table, warn};

use super::metric::{Metric, Unit};
use super::saved::Results;
use crate::RunResult;
use crate::result::SCHEMA;

const COMPARED: [&str; 14] = [
    "rate",
    "failed",
    "reuse",
    "mean",
    "p50",
    "p90",
    "p99",
    "p999",
    "total_p50",
    "total_p99",
    "connect_p50",
    "handshake_p50",
    "server_cpu",
    "client_cpu",
];

#[derive(Serialize)]
struct Document {
    schema: u32,
    comparisons: Vec<Comparison>,
}

#[derive(Serialize)]
struct Comparison {
    size: Option<u64>,
    figures: Vec<Change>,
    /// What was not alike in the two runs.
    differences: Vec<String>,
}

#[derive(Serialize)]
struct Change {
    name: String,
    before: Option<f64>,
    after: Option<f64>,
    change_percent: Option<f64>,
    #[serde(skip)]
    shown: (String, Unit),
}

pub(super) fn run(before_path: &Path, after_path: &Path, json: Option<&Path>) -> Outcome {
    let (before, after) = (
        Results::load(before_path)?.runs,
        Results::load(after_path)?.runs,
    );
    if before.len() != after.len() {
        let counts = format!("{} and {} runs", before.len(), after.len());
        return Err(Failure::usage(format!(
            "the files have {counts}; compare two single runs, or two sweeps of the same sizes"
        )));
    }
    for (path, runs) in [(before_path, &before), (after_path, &after)] {
        if runs.iter().any(|run| !run.valid) {
            warn(format!(
                "{} is not a valid run; read its warnings before comparing",
                path.display()
            ));
        } else if runs.iter().any(|run| run.client.saturated) {
            warn(format!(
                "the client was saturated in {}, so its rate is a lower bound; compare server_cpu",
                path.display()
            ));
        }
    }
    let comparisons = before
        .iter()
        .zip(&after)
        .map(|(before, after)| compare(before, after))
        .collect();
    let document = Document {
        schema: SCHEMA,
        comparisons,
    };
    if let Some(path) = json {
        tool_support::write_json(path, &document)?;
    }
    if json == Some(Path::new("-")) {
        return Ok(());
    }
    let titles = [before_path, after_path].map(|path| printable(&path.display().to_string()));
    let tables: Vec<String> = document
        .comparisons
        .iter()
        .map(|comparison| render(comparison, &titles))
        .collect();
    print(tables.join("\n\n"))
}

fn compare(before: &RunResult, after: &RunResult) -> Comparison {
    let change = |metric: Metric| {
        let (before, after) = (metric.of(before), metric.of(after));
        let change_percent = before
            .zip(after)
            .map(|(before, after)| (after / before - 1.0) * 100.0)
            .filter(|change| change.is_finite());
        Change {
            name: metric.column(),
            before,
            after,
            change_percent,
            shown: (metric.name, metric.unit),
        }
    };
    let mut differences = before.settings.differences(&after.settings);
    let agreed = |run: &RunResult| {
        run.negotiated
            .first()
            .map_or("no TLS".to_owned(), ToString::to_string)
    };
    if agreed(before) != agreed(after) {
        differences.push(format!(
            "negotiated: {} against {}",
            agreed(before),
            agreed(after)
        ));
    }
    let figures = COMPARED
        .iter()
        .filter_map(|name| Metric::named(name).ok())
        .map(change)
        .collect();
    Comparison {
        size: before.settings.size,
        figures,
        differences,
    }
}

fn render(comparison: &Comparison, [before, after]: &[String; 2]) -> String {
    let size = comparison
        .size
        .map(|size| format!("size {}", format_size(size)))
        .unwrap_or_default();
    let mut rows = vec![[&size, before, after, "change"].map(String::from)];
    for figure in comparison
        .figures
        .iter()
        .filter(|figure| figure.before.or(figure.after).is_some())
    {
        let (name, unit) = &figure.shown;
        let change = figure
            .change_percent
            .map(|percent| format!("{percent:+.1}%"))
            .unwrap_or_default();
        rows.push([
            name.clone(),
            unit.show(figure.before),
            unit.show(figure.after),
            change,
        ]);
    }
    let differences = comparison
        .differences
        .iter()
        .map(|difference| format!("\nThe runs differ in {}", printable(difference)));
    text_table(rows, |column| column > 0) + &differences.collect::<String>()
}
