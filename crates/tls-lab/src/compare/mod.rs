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

use crate::render::{check_json_path, conclude};
use crate::results::{Kind, Results};
use crate::rig::{self, Store};

pub(crate) fn run(args: Args) -> Outcome {
    check_json_path(args.json.as_ref())?;
    let options = file::merged(args.options, args.config.as_deref())?;
    let (comparison, jobs) = plan::plan(&options)?;
    let mut settings = options.effort.or(5, 0.2);
    settings.comparison = Some(comparison);
    let mut results = Results::new(Kind::Compare, settings);
    let store = Store::open(&args.out, &mut results, args.fresh)?;
    rig::measure(&[jobs], &mut results, &store)?;
    store.close(&results, page(&results).to_html())?;
    conclude(&results, args.json.as_ref(), &section::summary(&results))
}
