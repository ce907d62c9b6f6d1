//! How a measuring command ends.

use std::path::PathBuf;

use tool_support::{Outcome, check_writable, print, write_json};

use super::Page;
use crate::results::Results;

/// Refuses a `--json` that could not be written, before any time is spent.
pub(crate) fn check_json_path(json: Option<&PathBuf>) -> Outcome {
    json.filter(|path| path.as_os_str() != "-")
        .map_or(Ok(()), check_writable)
}

/// Prints `summary` or writes the JSON, as `--json` asks, and gives the command's outcome.
pub(crate) fn conclude(results: &Results, json: Option<&PathBuf>, summary: &Page) -> Outcome {
    if let Some(path) = json {
        write_json(path, results)?;
    }
    if json.is_none_or(|path| path.as_os_str() != "-") {
        print(summary.to_text().trim_end())?;
    }
    results.outcome()
}
