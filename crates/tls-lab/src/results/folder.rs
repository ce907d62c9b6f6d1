//! The folder that holds a run's results and report.

use std::fs;
use std::path::Path;

use tool_support::{Failure, Outcome, note, write_atomically};

use super::{Results, csv};

/// Writes `report.html`, and `results.csv` if there are results.
pub(crate) fn write_files(folder: &Path, html: String, results: Option<&Results>) -> Outcome {
    create_folder(folder)?;
    if let Some(results) = results {
        write_atomically(folder.join("results.csv"), csv::render(results)?)?;
    }
    let path = folder.join("report.html");
    write_atomically(&path, html)?;
    note(format_args!("wrote {}", path.display()));
    Ok(())
}

pub(crate) fn create_folder(folder: &Path) -> Outcome {
    fs::create_dir_all(folder).map_err(|error| {
        Failure::usage(format!(
            "cannot make the folder {}: {error}; choose another --out",
            folder.display()
        ))
    })
}
