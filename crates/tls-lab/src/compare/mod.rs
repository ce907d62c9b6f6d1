//! `tls-lab compare`: what the user's own choices cost.

mod file;
mod matrix;
mod model;
mod options;
mod plan;
mod section;

use tool_support::Outcome;

pub(crate) use options::Args;
pub(crate) use section::{headline, page};

use crate::results::{Kind, Results};
use crate::rig::{self};

pub(crate) fn run(args: Args) -> Outcome {
    let options = file::merged(args.options, args.config.as_deref())?;
    let (comparison, jobs) = plan::plan(&options)?;
    let mut settings = options.effort.or(5, 0.2);
    settings.comparison = Some(comparison);
    let mut results = Results::new(Kind::Compare, settings);
    let store = args
        .delivery
        .open(Some(&args.out), &mut results, args.fresh)?;
    rig::measure(&[jobs], &mut results, &store)?;
    store.close(
        &results,
        &self::page(&results).to_html(),
        &section::summary(&results).to_text(),
    )
}
