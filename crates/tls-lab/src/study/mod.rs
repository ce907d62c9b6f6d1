//! `tls-lab study`: the papers' experiments, on this machine.

#[cfg(test)]
mod known;
mod opening;
mod papers;
mod parts;

use std::path::PathBuf;

use clap::ValueEnum;
use net_emulator::Testbed;
use tool_support::{Outcome, warn};

pub(crate) use opening::headline;

use self::papers::Paper;
use self::parts::Part;
use crate::render::{self, Claim, Page};
use crate::results::{Kind, Results, Settings};
use crate::rig::{self, Delivery, Effort, Job, Stage, Task};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write report.html, results.json and results.csv here; an unfinished study in it goes on
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Take about three minutes: fewer rounds, smaller crowds, no RSA above 3072 bits
    #[arg(long)]
    quick: bool,
    /// Repeat only these papers
    #[arg(
        long,
        value_name = "NAME,...",
        value_delimiter = ',',
        ignore_case = true
    )]
    paper: Vec<Paper>,
    /// Run only these parts, beside those of --paper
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
    /// Leave out what is slow however short the repeats: crowds, slow links and OpenSSL
    #[cfg_attr(feature = "miniature", arg(long, hide = true, requires = "quick"))]
    #[cfg_attr(not(feature = "miniature"), arg(skip))]
    miniature: bool,
}

struct Section {
    paper: Paper,
    claims: Vec<Claim>,
    figures: Page,
}

pub(crate) fn run(args: Args) -> Outcome {
    let mut results = Results::new(Kind::Study, args.settings());
    let store = (args.delivery).open(Some(&args.out), &mut results, args.fresh)?;
    let mut stages = Vec::new();
    for part in Part::value_variants() {
        if results.settings.parts.contains(&part.name()) {
            stages.extend(part.plan(&mut results, &store)?);
        }
    }
    leave_out_what_needs_a_missing_network(&mut stages, &mut results);
    rig::measure(&stages, &mut results, &store)?;
    store.close(&results, &page(&results).to_html(), &summary(&results))
}

pub(crate) fn page(results: &Results) -> Page {
    let sections = sections(results);
    let mut page = first_screen(results, &sections);
    for section in sections {
        page.heading(section.paper.title())
            .note(section.paper.source())
            .claims(&section.claims)
            .append(section.figures);
    }
    render::method(results, &mut page);
    page.paragraph(
        "Verdicts on throughput rest on the server's CPU time, since a client on a small machine \
         often saturates first. To keep up, the client skips verification and keeps its key \
         share, except where a user's wait or CPU is measured. A claim holds if the whole interval \
         of each figure is on its side, and is inconclusive if an interval is on both.",
    );
    let flag = if results.settings.quick {
        " --quick"
    } else {
        ""
    };
    page.paragraph(format!(
        "To measure your own machine, run: tls-lab study{flag} --out DIR"
    ));
    page
}

impl Args {
    fn settings(&self) -> Settings {
        let is_wanted = |part: &&Part| {
            let of_a_paper = self.paper.iter().any(|paper| paper.parts().contains(part));
            of_a_paper || self.only.contains(part) || self.only.len() + self.paper.len() == 0
        };
        let parts = Part::value_variants().iter().filter(is_wanted);
        let (repeats, seconds) = if self.quick { (8, 0.04) } else { (20, 0.08) };
        Settings {
            quick: self.quick,
            miniature: self.miniature,
            parts: parts.map(|part| part.name()).collect(),
            ..self.effort.or(repeats, seconds)
        }
    }
}

/// A Mac or a container cannot emulate a network, and can still run all the rest.
fn leave_out_what_needs_a_missing_network(stages: &mut Vec<Stage>, results: &mut Results) {
    let needs_one = |job: &Job| matches!(&job.task, Task::Fetch(fetch) if fetch.network.is_some());
    if !stages.iter().flatten().any(needs_one) {
        return;
    }
    let Err(error) = Testbed::create() else {
        return;
    };
    warn(format_args!("waits over a network are left out: {error}"));
    for stage in stages.iter_mut() {
        for job in stage.extract_if(.., |job| needs_one(job)) {
            results.cell_mut(&job.id).unsupported = Some(error.to_string());
        }
    }
    stages.retain(|stage| !stage.is_empty());
}

fn sections(results: &Results) -> Vec<Section> {
    let section = |paper: Paper| {
        let was_run = |part: &&Part| results.settings.parts.contains(&part.name());
        let parts: Vec<&Part> = paper.parts().iter().filter(was_run).collect();
        let mut figures = Page::new("");
        let claims = parts
            .iter()
            .flat_map(|part| part.report(results, &mut figures));
        let claims = claims.collect();
        (!parts.is_empty()).then_some(Section {
            paper,
            claims,
            figures,
        })
    };
    Paper::sections().filter_map(section).collect()
}

fn first_screen(results: &Results, sections: &[Section]) -> Page {
    let mut page = Page::new("What TLS public-key cryptography costs");
    render::caveats(results, &mut page);
    if let Some(cause) = results
        .cells
        .iter()
        .find_map(|cell| cell.unsupported.as_ref())
    {
        page.warning(format!("Some of the study could not run here: {cause}"));
    }
    let claims: Vec<&Claim> = sections.iter().flat_map(|s| &s.claims).collect();
    let sentences = opening::sentences(results).into_iter();
    let machine = &results.machine;
    page.chart(headline(results))
        .answer(sentences.chain(render::tally(&claims)))
        .note(format!(
            "Measured on {}, {} cores. A figure after ± is a 95% confidence interval.",
            machine.cpu, machine.cores
        ))
        .contents();
    page
}

fn summary(results: &Results) -> String {
    let sections = sections(results);
    let mut page = first_screen(results, &sections);
    for section in sections.iter().filter(|section| !section.claims.is_empty()) {
        page.heading(section.paper.title())
            .verdicts(&section.claims);
    }
    page.to_text()
}
