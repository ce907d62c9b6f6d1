//! `tls-lab study`: the papers' experiments, on this machine.

mod parts;

use std::path::PathBuf;

use clap::ValueEnum;
use tool_support::Outcome;

pub(crate) use parts::headline;

use self::parts::Part;
use crate::render::{self, Finding, Page};
use crate::results::{Kind, Results, Settings};
use crate::rig::{self, Delivery, Effort};

const TITLE: &str = "What TLS public-key cryptography costs";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write report.html, results.json and results.csv here; an unfinished study in it goes on
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Take under three minutes, not twelve: shorter and fewer repeats, and no RSA-15360
    #[arg(long)]
    quick: bool,
    /// Run only these parts
    #[arg(
        long,
        value_name = "PART,...",
        value_delimiter = ',',
        ignore_case = true
    )]
    only: Vec<Part>,
    #[command(flatten)]
    effort: Effort,
    /// Start again, even if DIR holds an unfinished study
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    delivery: Delivery,
    /// Leave out what is slow however short the repeats: crowds, large keys and OpenSSL
    #[cfg_attr(feature = "miniature", arg(long, hide = true, requires = "quick"))]
    #[cfg_attr(not(feature = "miniature"), arg(skip))]
    miniature: bool,
}

pub(crate) fn run(args: Args) -> Outcome {
    let mut results = Results::new(Kind::Study, args.settings());
    let store = args
        .delivery
        .open(Some(&args.out), &mut results, args.fresh)?;
    let mut stages = Vec::new();
    for part in chosen_parts(&results.settings) {
        stages.extend(part.plan(&mut results, &store)?);
    }
    rig::measure(&stages, &mut results, &store)?;
    store.close(
        &results,
        &page(&results).to_html(),
        &opening(&results).0.to_text(),
    )
}

pub(crate) fn page(results: &Results) -> Page {
    let (mut page, body) = opening(results);
    page.append(body);
    render::method(results, &mut page);
    parts::method(results, &mut page);
    page
}

impl Args {
    fn settings(&self) -> Settings {
        let is_wanted = |part: &&Part| self.only.is_empty() || self.only.contains(part);
        let (repeats, seconds) = if self.quick { (4, 0.06) } else { (7, 0.17) };
        Settings {
            quick: self.quick,
            miniature: self.miniature,
            parts: Part::value_variants()
                .iter()
                .filter(is_wanted)
                .map(|part| part.name())
                .collect(),
            ..self.effort.or(repeats, seconds)
        }
    }
}

fn chosen_parts(settings: &Settings) -> Vec<Part> {
    let parts = Part::value_variants().iter().copied();
    parts
        .filter(|part| settings.parts.contains(&part.name()))
        .collect()
}

/// The findings, and the parts that they come from.
fn opening(results: &Results) -> (Page, Page) {
    let mut body = Page::new("");
    let mut findings: Vec<Finding> = Vec::new();
    for part in chosen_parts(&results.settings) {
        let mut section = Page::new("");
        let found = part.report(results, &mut section);
        body.heading(part.title());
        found
            .iter()
            .for_each(|finding| finding.write_verdict(&mut body));
        body.append(section);
        findings.extend(found);
    }
    findings.sort_by_key(|finding| finding.verdict);
    let mut page = Page::new(TITLE);
    page.heading("Findings");
    render::caveats(results, &mut page);
    page.paragraph(render::tally(&findings, &results.machine));
    findings.iter().for_each(|finding| finding.write(&mut page));
    page.chart(headline(results)).contents();
    (page, body)
}
