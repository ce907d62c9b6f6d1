//! Results as files: one run, or a sweep of several.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tool_support::{csv_table, printable};

use super::{Metric, RunResult, SCHEMA, WarningKind};
use crate::{Error, Shard};

const MAX_FILE: u64 = 256 << 20;

/// What `--json` writes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Saved {
    /// One for each size, or for each step of a search.
    pub runs: Vec<RunResult>,
    /// Whether several runs were asked for, however many there are.
    pub(crate) sweep: bool,
    /// What `--find-max` found.
    pub search: Option<Search>,
}

/// What a search for the highest rate found.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Search {
    /// The limit on the first response's 99th percentile.
    pub p99_limit_ms: f64,
    /// The highest rate that met the limit with no failure.
    pub max_rate: Option<f64>,
    /// The client gave out first, or the search was interrupted, so the server may do more.
    pub lower_bound: bool,
}

impl Search {
    /// Whether a step kept its rate within the limit, with no failure.
    pub fn is_met_by(&self, run: &RunResult) -> bool {
        let spoilers = [
            WarningKind::RateMissed,
            WarningKind::StoppedEarly,
            WarningKind::NothingFetched,
        ];
        run.fetches.failed == 0
            && !spoilers.into_iter().any(|kind| run.warns_of(kind))
            && run.first_response_ms.percentile(99.0) <= self.p99_limit_ms
    }
}

impl Saved {
    /// Reads a file of up to 256 MiB.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let text = file_io::read_text(path, MAX_FILE).map_err(Error::new)?;
        Self::parse(&text).map_err(|why| {
            let path = path.display();
            Error::new(format!("{path} is not a result that this loadgen can read: {why}; make one with --json FILE"))
        })
    }

    /// Reads the text of a file.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let document: Value = serde_json::from_str(text).map_err(unreadable)?;
        match &document["schema"] {
            Value::Null => return Err(Error::new("it has no \"schema\"")),
            schema if *schema != SCHEMA => {
                return Err(unreadable(format!(
                    "its schema is {schema}, and not {SCHEMA}"
                )));
            }
            _ => {}
        }
        let sweep = document["runs"].as_array();
        let runs = sweep.map_or(std::slice::from_ref(&document), Vec::as_slice);
        if runs.is_empty() {
            return Err(Error::new("it has no runs"));
        }
        Ok(Self {
            runs: runs.iter().map(parse_run).collect::<Result<_, _>>()?,
            sweep: sweep.is_some(),
            search: Option::deserialize(&document["find_max"]).map_err(unreadable)?,
        })
    }

    /// What `--csv` writes: a header, and one row a run.
    pub fn to_csv(&self) -> Vec<u8> {
        let (header, _): (Vec<_>, Vec<_>) = cells(&RunResult::default()).into_iter().unzip();
        let row = |run| cells(run).into_iter().map(|(_, cell)| cell).collect();
        csv_table([header].into_iter().chain(self.runs.iter().map(row)))
    }
}

impl RunResult {
    /// The one shard that made this result, unless it is a whole or a merged one.
    pub(crate) fn lone_shard(&self) -> Option<Shard> {
        self.shards.first().copied().filter(|_| !self.merged)
    }
}

/// A CSV row, with each cell's title. New columns go last, for scripts that count them.
fn cells(run: &RunResult) -> Vec<(String, String)> {
    let (settings, agreed) = (&run.settings, run.negotiated.first());
    let warnings = Vec::from_iter(run.warnings.iter().map(ToString::to_string));
    let leading = vec![
        ("schema", SCHEMA.to_string()),
        ("url", settings.url.clone()),
        ("size", or_blank(settings.size)),
        ("parallel", or_blank(settings.parallel)),
        ("rate_asked", or_blank(settings.rate)),
        ("reuse_asked", settings.reuse.to_string()),
        ("valid", run.valid.to_string()),
        ("seconds", run.seconds.to_string()),
    ];
    let texts = vec![
        ("version", or_blank(agreed.map(|agreed| agreed.version))),
        ("suite", or_blank(agreed.map(|agreed| agreed.suite))),
        ("group", or_blank(agreed.and_then(|agreed| agreed.group))),
        ("warnings", warnings.join(" | ")),
        (
            "key_type",
            or_blank(agreed.and_then(|agreed| agreed.key_type)),
        ),
        (
            "signature_scheme",
            or_blank(agreed.and_then(|agreed| agreed.signature_scheme)),
        ),
        ("network", or_blank(settings.network.as_ref())),
        ("shard", or_blank(run.lone_shard().map(Shard::index))),
    ];
    let mut row = Vec::new();
    for (texts, metrics) in [leading, texts].into_iter().zip(Metric::all()) {
        row.extend(
            texts
                .into_iter()
                .map(|(title, cell)| (title.to_owned(), cell)),
        );
        row.extend(
            metrics
                .iter()
                .map(|metric| (metric.column(), or_blank(metric.of(run)))),
        );
    }
    row
}

fn unreadable(why: impl ToString) -> Error {
    Error::new(printable(&why.to_string()))
}

impl Serialize for Saved {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Sweep<'a> {
            schema: u32,
            #[serde(skip_serializing_if = "Option::is_none")]
            find_max: Option<Search>,
            runs: &'a [RunResult],
        }

        match self.runs.as_slice() {
            [only] if !self.sweep => only.serialize(serializer),
            runs => Sweep {
                schema: SCHEMA,
                find_max: self.search,
                runs,
            }
            .serialize(serializer),
        }
    }
}

fn parse_run(run: &Value) -> Result<RunResult, Error> {
    // Other fields have defaults, so that files stay readable as the format grows.
    let required = [
        "seconds",
        "fetches",
        "handshakes",
        "first_response_ms",
        "settings",
    ];
    if let Some(field) = required.iter().find(|field| run[field].is_null()) {
        return Err(Error::new(format!("it has no \"{field}\"")));
    }
    let run = RunResult::deserialize(run).map_err(unreadable)?;
    run.check_counts()?;
    Ok(run)
}

fn or_blank(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
