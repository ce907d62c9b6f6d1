//! The `https-server` command.

use std::process::ExitCode;

use https_server::Settings;

/// A handshake allocates often, and this is faster at it than the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    https_server::child::run_if_requested();
    let outcome = Settings::from_command_line().and_then(|settings| https_server::run(&settings));
    tool_support::exit_code(outcome)
}
