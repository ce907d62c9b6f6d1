//! `tls-lab compare`: what the user's own choices cost.

mod answer;
mod chains;
mod demand;
mod file;
mod gate;
mod matrix;
mod model;
mod options;
mod plan;
mod section;
mod servers;
mod view;
mod visits;
mod waits;

use tool_support::{Failure, Outcome, Output};

pub(crate) use options::Args;
pub(crate) use section::{headline, page};

use self::view::View;
use crate::render::Page;
use crate::results::{Case, Kind, Results};
use crate::rig::{self, Keys};

pub(crate) fn run(args: Args) -> Outcome {
    let options = file::merged(args.options, args.config.as_deref())?;
    let mut keys = Keys::default();
    let (settings, stages) = plan::plan(&options, &mut keys)?;
    let mut results = Results::new(Kind::Compare, settings);
    let inputs = Vec::from_iter(options.inputs().chain(args.config.as_deref()));
    let mut outputs = args.delivery.outputs(&inputs);
    let store = args
        .delivery
        .claim(&mut outputs, Some(&args.out), Kind::Compare)?;
    let markdown = args
        .markdown
        .map(|path| outputs.claim(path, Page::MARKDOWN))
        .transpose()?;
    store.begin(&mut results, args.fresh)?;

    let wanted = |results: &Results| {
        View::of(results).map_or(Vec::new(), |view| {
            view.wanted().into_iter().chain(view.undecided()).collect()
        })
    };
    rig::measure_until(
        &stages,
        &wanted,
        keys.kept_in(store.work_folder()),
        &mut results,
        &store,
    )?;
    results.changes = View::of(&results).map_or(Vec::new(), |view| view.changes());

    let page = page(&results);
    let summary = if markdown.as_ref().is_some_and(Output::is_stdout) {
        String::new()
    } else {
        page.to_text()
    };
    let measured = store.close(&results, &page.to_html(), &summary);
    markdown.map_or(Ok(()), |file| file.write(page.to_signed_markdown()))?;
    measured?;
    View::of(&results).map_or(Ok(()), |view| view.outcome())
}

impl View<'_> {
    fn outcome(&self) -> Outcome {
        let asked = self
            .comparison
            .workloads
            .iter()
            .map(|workload| self.results.cell(Case::Loaded(self.baseline, *workload)));
        if let Some(reasons) = asked
            .map(|cell| cell.unsupported.as_ref())
            .collect::<Option<Vec<_>>>()
            && self.others().all(|(id, _)| {
                self.comparison
                    .workloads
                    .iter()
                    .all(|workload| !self.results.cell(Case::Loaded(id, *workload)).is_sound())
            })
        {
            return Err(Failure::failed(format!(
                "no choice is supported: {}",
                reasons[0]
            )));
        }
        match self
            .verdicts()
            .into_iter()
            .find(|(verdict, _)| verdict.fails())
        {
            Some((_, sentence)) => Err(Failure::failed(sentence)),
            None => Ok(()),
        }
    }
}
