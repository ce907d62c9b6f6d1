//! Where results go, and the exit status that they earn.

use std::path::{Path, PathBuf};

use tool_support::{Failure, Outcome, check_writable, print, printable, warn};

use super::args::OutputArgs;
use super::saved::Results;
use super::threshold::Threshold;
use super::{http_load, summary};
use crate::{RunResult, Shard};

const SHARD: &str = "{shard}";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    Summary,
    HttpLoad,
}

pub(super) struct Output<'a> {
    json: Option<PathBuf>,
    csv: Option<PathBuf>,
    thresholds: &'a [Threshold],
    style: Style,
}

impl<'a> Output<'a> {
    /// Checks now that the files can be written, and not after the run.
    pub(super) fn new(
        args: &'a OutputArgs,
        shard: Option<Shard>,
        style: Style,
    ) -> Result<Self, Failure> {
        let prepare = |path: &Option<PathBuf>| {
            path.as_deref()
                .map(|path| destination(path, shard))
                .transpose()
        };
        let (json, csv) = (prepare(&args.json)?, prepare(&args.csv)?);
        if json.is_some() && json == csv {
            return Err(Failure::usage(
                "--json and --csv name the same place; give each its own",
            ));
        }
        Ok(Self {
            json,
            csv,
            thresholds: &args.fail_if,
            style,
        })
    }

    /// Tries every output even if one fails, so that a full disk does not lose the run.
    pub(super) fn report(&self, results: &Results) -> Outcome {
        let json = self
            .json
            .as_ref()
            .map_or(Ok(()), |path| tool_support::write_json(path, results));
        let csv = self.csv.as_ref().map_or(Ok(()), |path| {
            tool_support::write_output(path, results.to_csv().map_err(Failure::failed)?)
        });
        let printed = match self.style {
            _ if [&self.json, &self.csv]
                .into_iter()
                .flatten()
                .any(|path| is_stdout(path)) =>
            {
                Ok(())
            }
            Style::Summary => print(summary::render(results)),
            Style::HttpLoad => results
                .runs
                .iter()
                .try_for_each(|run| print(http_load::lines(run))),
        };
        let judged = judged_runs(results);
        for run in &judged {
            let label = if results.sweep {
                format!("at {}: ", summary::label(run, results))
            } else {
                String::new()
            };
            run.warnings
                .iter()
                .for_each(|warning| warn(format!("{label}{}", printable(&warning.to_string()))));
        }
        json.and(csv).and(printed)?;
        if results
            .search
            .is_some_and(|search| search.max_rate.is_none())
        {
            return Err(Failure::failed(
                "no rate met the limit; raise --find-max, or mend the failures",
            ));
        }
        self.judge(&judged)
    }

    fn judge(&self, runs: &[&RunResult]) -> Outcome {
        let breaches = |run: &&RunResult| {
            self.thresholds
                .iter()
                .filter_map(|threshold| threshold.breach(run))
                .collect::<Vec<_>>()
        };
        let mut reasons: Vec<String> = runs.iter().flat_map(breaches).collect();
        let failed = runs
            .iter()
            .fold(0u64, |sum, run| sum.saturating_add(run.fetches.failed));
        if runs.iter().any(|run| run.fetches.ok == 0) {
            reasons.push("no fetch succeeded".to_owned());
        } else if failed > 0 && !self.thresholds.iter().any(Threshold::limits_failures) {
            reasons.push(format!("{failed} of the fetches failed"));
        }
        if reasons.is_empty() {
            Ok(())
        } else {
            Err(Failure::failed(reasons.join("; ")))
        }
    }
}

/// A search overloads the server on purpose, so only its best step counts, or else its last.
fn judged_runs(results: &Results) -> Vec<&RunResult> {
    let Some(search) = results.search else {
        return results.runs.iter().collect();
    };
    let best = results
        .runs
        .iter()
        .rfind(|run| run.settings.rate == search.max_rate);
    best.or(results.runs.last()).into_iter().collect()
}

fn destination(path: &Path, shard: Option<Shard>) -> Result<PathBuf, Failure> {
    let path = match path.to_str().filter(|name| name.contains(SHARD)) {
        Some(name) => name
            .replace(SHARD, &shard.map_or(0, Shard::index).to_string())
            .into(),
        None => {
            if shard.is_some() && !is_stdout(path) {
                tool_support::note(format!(
                    "shards that share a folder need a file each; {SHARD} in a name is the shard's number"
                ));
            }
            path.to_owned()
        }
    };
    check_writable(&path)?;
    Ok(path)
}

fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
}
