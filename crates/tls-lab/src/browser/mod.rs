//! `tls-lab browser`.

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: Args) -> tool_support::Outcome {
    Err(tool_support::Failure::usage("`browser` is not built yet"))
}
