//! `tls-lab report`: saved results, drawn again.

mod load;

use std::path::{Path, PathBuf};

use tool_support::{Failure, Outcome, OutputKind, Outputs, read_text};

use crate::render::{Chart, Page};
use crate::results::{LARGEST_RESULTS, Report, Results};

const CHART: OutputKind = OutputKind {
    name: "chart",
    is_earlier: |svg| {
        svg.starts_with(br#"<svg xmlns="http://www.w3.org/2000/svg" class="chart" role="img""#)
    },
};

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
    /// The saved results of study, compare, speed, anatomy, browser or scan, or of loadgen
    #[arg(value_name = "RESULTS.json")]
    results: PathBuf,
    /// Write report.html and results.csv in this folder
    #[arg(long, value_name = "DIR", group = "output")]
    out: Option<PathBuf>,
    /// Write the findings and tables as Markdown, to stdout for -
    #[arg(long, value_name = "FILE", group = "output")]
    markdown: Option<PathBuf>,
    /// Write the main chart of a study, a comparison or a load test as SVG, to stdout for -
    #[arg(long, value_name = "FILE", group = "output")]
    headline: Option<PathBuf>,
    /// Replace files that are not earlier outputs of the same kind
    #[arg(long)]
    force: bool,
}

struct Drawn {
    page: Page,
    headline: Option<Chart>,
    csv: Option<Vec<u8>>,
}

pub(crate) fn run(args: Args, draw: Renderers) -> Outcome {
    let json = read_text(&args.results, LARGEST_RESULTS)?;
    let Drawn {
        page,
        headline,
        csv,
    } = Drawn::of(&json, &args.results, &draw)?;
    let mut outputs = Outputs::new(args.force, [&args.results]);
    let report = args
        .out
        .map(|out| match load::is_loadgens(&json) {
            true => Report::claim_with(&out, &mut outputs, load::TABLE),
            false => Report::claim(&out, &mut outputs),
        })
        .transpose()?;
    let mut files = Vec::new();
    if let Some(path) = &args.headline {
        let chart = headline.filter(|chart| !chart.is_empty()).ok_or_else(|| {
            Failure::usage("these results have no headline chart; it needs a comparison, a load test, or a study with the part `reuse`")
        })?;
        files.push((outputs.claim(path, CHART)?, chart.to_svg()));
    }
    if let Some(path) = &args.markdown {
        files.push((
            outputs.claim(path, Page::MARKDOWN)?,
            page.to_signed_markdown(),
        ));
    }
    if let Some(report) = report {
        report.write(&page.to_html(), csv.as_deref())?;
    }
    files.iter().try_for_each(|(file, text)| file.write(text))
}

impl Drawn {
    fn of(json: &str, path: &Path, draw: &Renderers) -> Result<Self, Failure> {
        let (page, headline, csv) = if let Some(page) = (draw.other)(json) {
            (page?, None, None)
        } else if load::is_loadgens(json) {
            let saved = loadgen::Saved::parse(json)
                .map_err(|why| Failure::usage(format!("cannot use {}: {why}", path.display())))?;
            let (page, headline) = load::draw(&saved);
            (page, Some(headline), Some(saved.to_csv()))
        } else {
            let results = Results::parse(json, path)?;
            (
                (draw.page)(&results),
                (draw.headline)(&results),
                Some(results.to_csv()),
            )
        };
        Ok(Self {
            page,
            headline,
            csv,
        })
    }
}
