//! `loadgen diff`: two saved results side by side.

use serde::Serialize;
use serde_json::Value;
use tool_support::{
    Failure, Outcome, OutputKind, Outputs, format_size, print, printable, text_table, warn,
};

use super::args::DiffArgs;
use super::threshold::{Finding, Threshold, noise};
use crate::result::{Metric, SCHEMA, Unit};
use crate::{RunResult, Saved, WarningKind};

const COMPARISON: OutputKind = OutputKind {
    name: "comparison",
    is_earlier: |contents| {
        serde_json::from_slice(contents)
            .is_ok_and(|old: Value| old["schema"] == SCHEMA && old["comparisons"].is_array())
    },
};

const COMPARED: [&str; 18] = [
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
    "one_user_p50",
    "one_user_total_p50",
    "full_handshake_bytes",
    "resumed_handshake_bytes",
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
    /// How much the two runs vary within themselves.
    spread_percent: Option<f64>,
    #[serde(skip)]
    shown: (String, Unit),
}

pub(super) fn run(args: &DiffArgs) -> Outcome {
    let paths = [&args.before, &args.after];
    let claim = |path| Outputs::new(args.force, paths).claim(path, COMPARISON);
    let json = args.json.as_ref().map(claim).transpose()?;
    let (before, after) = (Saved::load(paths[0])?.runs, Saved::load(paths[1])?.runs);
    if before.len() != after.len() {
        let counts = format!("{} and {} runs", before.len(), after.len());
        return Err(Failure::usage(format!(
            "the files have {counts}; compare two single runs, or two sweeps of the same sizes"
        )));
    }
    for (path, runs) in paths.into_iter().zip([&before, &after]) {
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
        if runs
            .iter()
            .any(|run| run.warns_of(WarningKind::MachineBusy))
        {
            warn(format!(
                "the machine was busy during {}, so its figures are worse than the server's",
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
    json.iter()
        .try_for_each(|file| file.write_json(&document))?;
    if !json.is_some_and(|file| file.is_stdout()) {
        let titles = paths.map(|path| path.display().to_string());
        let tables = document
            .comparisons
            .iter()
            .map(|comparison| render(comparison, &titles));
        print(Vec::from_iter(tables).join("\n\n"))?;
    }
    judge(&args.fail_if, &before, &after)
}

fn judge(thresholds: &[Threshold], before: &[RunResult], after: &[RunResult]) -> Outcome {
    let mut reasons = Vec::new();
    for (old, new) in before.iter().zip(after) {
        let size = old.settings.size.filter(|_| before.len() > 1);
        let place = size.map_or(String::new(), |size| format!("at {}: ", format_size(size)));
        for threshold in thresholds {
            match threshold.compare(old, new) {
                Finding::Passed => {}
                Finding::Inconclusive(why) => warn(format!("{place}{why}")),
                Finding::Failed(why) => reasons.push(format!("{place}{why}")),
            }
        }
    }
    Failure::if_any(&reasons)
}

fn compare(before: &RunResult, after: &RunResult) -> Comparison {
    let change = |metric: Metric| {
        let spread = noise(&metric, before, after).filter(|spread| *spread > 0.0);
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
            spread_percent: spread.map(|spread| spread * 100.0),
            shown: (metric.name, metric.unit),
        }
    };
    let mut differences = before.settings.differences(&after.settings);
    let [mut old, mut new] = [before, after].map(|run| run.negotiated.first().copied());
    if let (Some(old), Some(new)) = (&mut old, &mut new)
        && old.key_type.and(new.key_type).is_none()
    {
        // A result that does not name its key cannot be said to differ in it.
        (old.key_type, old.signature_scheme) = (new.key_type, new.signature_scheme);
    }
    let [old, new] =
        [old, new].map(|agreed| agreed.map_or("no TLS".to_owned(), |agreed| agreed.to_string()));
    if old != new {
        differences.push(format!("negotiated: {old} against {new}"));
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
    let mut rows = vec![[&size, before, after, "change", "spread"].map(String::from)];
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
            figure
                .spread_percent
                .map_or(String::new(), |spread| format!("±{spread:.1}%")),
        ]);
    }
    let differences = comparison
        .differences
        .iter()
        .map(|difference| format!("\nThe runs differ in {}", printable(difference)));
    text_table(rows, |column| column > 0) + &differences.collect::<String>()
}
