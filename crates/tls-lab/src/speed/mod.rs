//! `tls-lab speed`.

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: Args) -> tool_support::Outcome {
    Err(tool_support::Failure::usage("`speed` is not built yet"))
}
