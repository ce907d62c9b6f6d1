//! `tls-lab report`: saved results, drawn again.

use std::path::PathBuf;

use tool_support::{Failure, Outcome, read_text, write_output};

use crate::render::{Chart, Page};
use crate::results::{LARGEST_RESULTS, Results, write_files};

/// How the commands draw what they saved.
pub(crate) struct Renderers {
    pub(crate) page: fn(&Results) -> Page,
    pub(crate) headline: fn(&Results) -> Option<Chart>,
    /// For JSON in another format than [`Results`].
    pub(crate) other: fn(&str) -> Option<Result<Page, Failure>>,
}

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

pub(crate) fn run(args: Args, draw: Renderers) -> Outcome {
    let json = read_text(&args.results, LARGEST_RESULTS)?;
    let (page, results) = match (draw.other)(&json) {
        Some(page) => (page?, None),
        None => {
            let results = Results::parse(&json, &args.results)?;
            ((draw.page)(&results), Some(results))
        }
    };
    if let Some(folder) = &args.out {
        write_files(folder, page.to_html(), results.as_ref())?;
    }
    if let Some(path) = &args.headline {
        let chart = results.as_ref().and_then(draw.headline).filter(|chart| !chart.is_empty()).ok_or_else(|| {
            Failure::usage("these results have no headline chart; it needs a comparison, or a study with the part `reuse`")
        })?;
        write_output(path, chart.to_svg())?;
    }
    if let Some(path) = &args.markdown {
        write_output(path, page.to_markdown())?;
    }
    Ok(())
}
