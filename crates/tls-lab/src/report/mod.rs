//! `tls-lab report`, and what every report is made from: the result format and its statistics.

mod csv;
mod finding;
mod machine;
mod results;
mod sections;
mod statistics;

use std::fs;
use std::path::{Path, PathBuf};

use tool_support::{Failure, Outcome, note, read_text, write_atomically, write_output};

pub(crate) use finding::{Check, Finding, listed, more_or_less, tally};
pub(crate) use machine::Machine;
pub(crate) use results::{Cell, Kind, Results, Settings, metric};
pub(crate) use sections::{CLIENT_BOUND_NOTE, caveats, method, ranked};
pub(crate) use statistics::{Estimate, Samples, places};

use crate::page::{Chart, Page};
use crate::{anatomy, compare, speed, study};

pub(crate) const LARGEST_RESULTS: u64 = 64 << 20;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("output").required(true).multiple(true))]
pub(crate) struct Args {
    /// The saved results of study, compare, speed, anatomy or browser
    #[arg(value_name = "RESULTS.json")]
    results: PathBuf,
    /// Write report.html and results.csv in this folder
    #[arg(long, value_name = "DIR", group = "output")]
    out: Option<PathBuf>,
    /// Write the findings and tables as Markdown, to stdout for -
    #[arg(long, value_name = "FILE", group = "output")]
    markdown: Option<PathBuf>,
    /// Write the main chart of a study or comparison as SVG, to stdout for -
    #[arg(long, value_name = "FILE", group = "output")]
    headline: Option<PathBuf>,
}

pub(crate) fn run(args: Args) -> Outcome {
    let json = read_text(&args.results, LARGEST_RESULTS)?;
    let (page, results) = match crate::browser::report_from_json(&json) {
        Some(page) => (page?, None),
        None => {
            let results = Results::parse(&json, &args.results)?;
            (page(&results), Some(results))
        }
    };
    if let Some(folder) = &args.out {
        write_files(folder, &page, results.as_ref())?;
    }
    if let Some(path) = &args.headline {
        let chart = results.as_ref().and_then(headline).ok_or_else(|| {
            Failure::usage("these results have no headline chart; it needs a comparison, or a study with the part `reuse`")
        })?;
        write_output(path, chart.to_svg())?;
    }
    if let Some(path) = &args.markdown {
        write_output(path, page.to_markdown())?;
    }
    Ok(())
}

pub(crate) fn page(results: &Results) -> Page {
    match results.kind {
        Kind::Study => study::page(results),
        Kind::Compare => compare::page(results),
        Kind::Speed => speed::page(results),
        Kind::Anatomy => anatomy::page(results),
    }
}

/// Writes `report.html`, and `results.csv` if there are results.
pub(crate) fn write_files(folder: &Path, page: &Page, results: Option<&Results>) -> Outcome {
    create_folder(folder)?;
    if let Some(results) = results {
        write_atomically(folder.join("results.csv"), csv::render(results)?)?;
    }
    let path = folder.join("report.html");
    write_atomically(&path, page.to_html())?;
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

fn headline(results: &Results) -> Option<Chart> {
    let chart = match results.kind {
        Kind::Study => study::headline(results),
        Kind::Compare => compare::headline(results)?,
        Kind::Speed | Kind::Anatomy => return None,
    };
    (!chart.is_empty()).then_some(chart)
}
