//! `tls-lab cert`.

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: Args) -> tool_support::Outcome {
    Err(tool_support::Failure::usage("`cert` is not built yet"))
}
