//! The `https-server` command.

use std::process::ExitCode;

/// A handshake allocates often, and this is faster at it than the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    https_server::child::run_if_requested();
    https_server::main()
}
