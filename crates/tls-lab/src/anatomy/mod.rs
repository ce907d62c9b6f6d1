//! `tls-lab anatomy`.

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: Args) -> tool_support::Outcome {
    Err(tool_support::Failure::usage("`anatomy` is not built yet"))
}
