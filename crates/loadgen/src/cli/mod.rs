//! The `loadgen` command.

mod args;
mod diff;
mod files;
mod find_max;
mod http_load;
mod launcher;
mod output;
mod own_server;
pub(crate) mod page;
mod planning;
mod runner;
mod summary;
mod threshold;
pub(crate) mod urls;
mod values;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use tool_support::{Failure, Outcome};

use crate::Saved;
use crate::Shard;
use args::{Command, OutputArgs, RunArgs, Tool};
use output::{Output, Style};
use runner::Runner;

const MAX_SIZES: usize = 100;

/// Runs a command line, whose first word is the program's name. The program must have called
/// [`net_emulator::run_if_requested`] and [`https_server::child::run_if_requested`].
pub fn main(args: Vec<OsString>) -> ExitCode {
    tool_support::exit_code(execute(args))
}

/// The command line, for manual pages and completions.
pub fn command_line() -> clap::Command {
    Command::command()
}

fn execute(args: Vec<OsString>) -> Outcome {
    let (args, style) = match http_load::translate(&args)? {
        Some(translated) => (translated, Style::HttpLoad),
        None => (args, Style::Summary),
    };
    let command = Command::parse_from(args);
    match command.tool {
        None => measure(&command.run, style),
        Some(Tool::Diff(args)) => diff::run(&args),
        Some(Tool::Merge { results, output }) => merge(&results, &output),
    }
}

fn measure(args: &RunArgs, style: Style) -> Outcome {
    if args.size.len()
        > if args.load.find_max.is_some() {
            1
        } else {
            MAX_SIZES
        }
    {
        return Err(Failure::usage(format!(
            "--size takes at most {MAX_SIZES} sizes, and one with --find-max"
        )));
    }
    let mut plan = planning::plan(args)?;
    if style == Style::HttpLoad {
        http_load::adjust(&mut plan, args);
    }
    let output = Output::new(&args.output, args.inputs(), plan.shard, style)?;
    let (templates, server) = match urls::Templates::from_args(args)? {
        Some(templates) => (templates, None),
        None => own_server::find_or_start(args, &mut plan)?,
    };
    let sizes = if args.size.is_empty() {
        vec![None]
    } else {
        args.size.iter().copied().map(Some).collect()
    };
    let workloads = sizes
        .iter()
        .map(|&size| page::workload(args, &plan, templates.fill(size)?));
    let workloads = workloads.collect::<Result<Vec<_>, _>>()?;

    let mut runner = Runner::new(plan, server.as_ref(), args.output.verbose)?;
    let mut results = Saved::default();
    let measured = sizes
        .into_iter()
        .zip(workloads)
        .try_for_each(|(size, workload)| {
            runner.aim(workload, size);
            match args.load.find_max {
                Some(p99) => find_max::search(&mut runner, p99, &mut results),
                None => runner.run_into(&mut results),
            }
        });
    if results.runs.is_empty() {
        return measured;
    }
    results.sweep = args.size.len() > 1 || results.search.is_some();
    // What was measured before an error is still reported.
    output.report(&results).and(measured)
}

fn merge(paths: &[PathBuf], args: &OutputArgs) -> Outcome {
    let output = Output::new(args, paths, None, Style::Summary)?;
    let parts = paths
        .iter()
        .map(|path| Saved::load(path))
        .collect::<Result<Vec<_>, _>>()?;
    let mut whole = Saved {
        sweep: parts.iter().any(|part| part.sweep),
        ..Saved::default()
    };
    for index in 0..parts.iter().map(|part| part.runs.len()).max().unwrap_or(0) {
        let shards: Vec<_> = parts
            .iter()
            .filter_map(|part| part.runs.get(index))
            .cloned()
            .collect();
        whole.runs.push(crate::result::merge(&shards)?);
    }
    output.report(&whole)?;
    if whole
        .runs
        .iter()
        .any(|run| !Shard::missing(&run.shards).is_empty())
    {
        return Err(Failure::failed("the merged result is incomplete"));
    }
    Ok(())
}
