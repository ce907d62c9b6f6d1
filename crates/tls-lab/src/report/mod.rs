//! `tls-lab report`.

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: Args) -> tool_support::Outcome {
    Err(tool_support::Failure::usage("`report` is not built yet"))
}
