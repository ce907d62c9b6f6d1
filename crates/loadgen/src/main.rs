//! The `loadgen` command.

fn main() -> std::process::ExitCode {
    https_server::child::run_if_requested();
    loadgen::cli::main(std::env::args_os().collect())
}
