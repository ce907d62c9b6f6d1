//! Results as files: one run, or a sweep of several.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tool_support::{Failure, csv_cell};

use super::find_max::Search;
use super::metric::Metric;
use crate::RunResult;
use crate::result::SCHEMA;

const MAX_FILE: u64 = 256 << 20;

#[derive(Default)]
pub(super) struct Results {
    pub(super) runs: Vec<RunResult>,
    /// Whether several runs were asked for, however many there are.
    pub(super) sweep: bool,
    pub(super) search: Option<Search>,
}

impl Results {
    pub(super) fn load(path: &Path) -> Result<Self, Failure> {
        let text = tool_support::read_text(path, MAX_FILE)?;
        Self::parse(&text).map_err(|why| {
            let (path, why) = (path.display(), tool_support::printable(&why));
            Failure::usage(format!("{path} is not a result that this loadgen can read: {why}; make one with --json FILE"))
        })
    }

    pub(super) fn to_csv(&self) -> Result<Vec<u8>, csv::Error> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let metrics = Metric::all();
        let leading = [
            "schema",
            "url",
            "size",
            "parallel",
            "rate_asked",
            "reuse_asked",
            "valid",
            "seconds",
        ];
        let trailing = [
            "version",
            "suite",
            "group",
            "warnings",
            "key_type",
            "signature_scheme",
        ];
        writer.write_record(
            leading
                .map(String::from)
                .into_iter()
                .chain(metrics.iter().map(Metric::column))
                .chain(trailing.map(String::from)),
        )?;
        for run in &self.runs {
            let (settings, agreed) = (&run.settings, run.negotiated.first());
            let leading = [
                SCHEMA.to_string(),
                settings.url.clone(),
                or_blank(settings.size),
                or_blank(settings.parallel),
                or_blank(settings.rate),
                settings.reuse.to_string(),
                run.valid.to_string(),
                run.seconds.to_string(),
            ];
            let figures = metrics.iter().map(|metric| or_blank(metric.of(run)));
            let trailing = [
                or_blank(agreed.map(|agreed| agreed.version.name())),
                or_blank(agreed.map(|agreed| agreed.suite)),
                or_blank(agreed.and_then(|agreed| agreed.group)),
                Vec::from_iter(run.warnings.iter().map(ToString::to_string)).join(" | "),
                or_blank(agreed.and_then(|agreed| agreed.key_type)),
                or_blank(agreed.and_then(|agreed| agreed.signature_scheme)),
            ];
            let cells = leading.into_iter().chain(figures).chain(trailing);
            writer.write_record(cells.map(|cell| csv_cell(&cell).into_owned()))?;
        }
        writer
            .into_inner()
            .map_err(|error| error.into_error().into())
    }

    fn parse(text: &str) -> Result<Self, String> {
        let document: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
        match &document["schema"] {
            Value::Null => return Err("it has no \"schema\"".into()),
            schema if *schema != SCHEMA => {
                return Err(format!("its schema is {schema}, and not {SCHEMA}"));
            }
            _ => {}
        }
        let sweep = document["runs"].as_array();
        let runs = sweep.map_or(std::slice::from_ref(&document), Vec::as_slice);
        if runs.is_empty() {
            return Err("it has no runs".into());
        }
        let runs = runs.iter().map(parse_run).collect::<Result<_, _>>()?;
        Ok(Self {
            runs,
            sweep: sweep.is_some(),
            search: None,
        })
    }
}

impl Serialize for Results {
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

fn parse_run(run: &Value) -> Result<RunResult, String> {
    // Other fields have defaults, so that files stay readable as the format grows.
    let required = [
        "seconds",
        "fetches",
        "handshakes",
        "first_response_ms",
        "settings",
    ];
    if let Some(field) = required.iter().find(|field| run[field].is_null()) {
        return Err(format!("it has no \"{field}\""));
    }
    let run = RunResult::deserialize(run).map_err(|error| error.to_string())?;
    run.check_counts().map_err(|error| error.to_string())?;
    Ok(run)
}

fn or_blank(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
