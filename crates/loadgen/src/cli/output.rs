//! Where results go, and the exit status that they earn.

use std::path::PathBuf;

use tool_support::{Failure, Outcome, print, printable, warn};

use super::args::OutputArgs;
use super::files::ResultFiles;
use super::threshold::Threshold;
use super::{http_load, summary};
use crate::{RunResult, Saved, Shard};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    Summary,
    HttpLoad,
}

pub(super) struct Output<'a> {
    files: ResultFiles,
    thresholds: &'a [Threshold],
    style: Style,
}

impl<'a> Output<'a> {
    /// Checks now that the files can be written, and not after the run.
    pub(super) fn new<'p>(
        args: &'a OutputArgs,
        inputs: impl IntoIterator<Item = &'p PathBuf>,
        shard: Option<Shard>,
        style: Style,
    ) -> Result<Self, Failure> {
        if let Some(relative) = args
            .fail_if
            .iter()
            .find(|threshold| threshold.is_relative())
        {
            return Err(Failure::usage(format!(
                "{relative} is a change between two results; give it to loadgen diff, or drop the sign"
            )));
        }
        Ok(Self {
            files: ResultFiles::claim(args, inputs, shard)?,
            thresholds: &args.fail_if,
            style,
        })
    }

    /// Prints even if a file cannot be written, so that a full disk does not lose the run.
    pub(super) fn report(&self, results: &Saved) -> Outcome {
        let written = self.files.write(results);
        let printed = match self.style {
            _ if self.files.takes_stdout() => Ok(()),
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
        written.and(printed)?;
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
            .flat_map(|run| {
                run.one_user
                    .iter()
                    .map(|alone| alone.fetches)
                    .chain([run.fetches])
            })
            .fold(0u64, |sum, fetches| sum.saturating_add(fetches.failed));
        if runs.iter().any(|run| run.fetches.ok == 0) {
            reasons.push("no fetch succeeded".to_owned());
        } else if failed > 0 && !self.thresholds.iter().any(Threshold::limits_failures) {
            reasons.push(format!("{failed} of the fetches failed"));
        }
        Failure::if_any(&reasons)
    }
}

/// A search overloads the server on purpose, so only its best step counts, or else its last.
pub(super) fn judged_runs(results: &Saved) -> Vec<&RunResult> {
    let Some(search) = results.search else {
        return results.runs.iter().collect();
    };
    let best = results
        .runs
        .iter()
        .rfind(|run| run.settings.rate == search.max_rate);
    best.or(results.runs.last()).into_iter().collect()
}
