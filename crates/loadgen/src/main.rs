//! The `loadgen` command.

/// That of `https-server`, whose work this program also does.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    net_emulator::run_if_requested();
    https_server::child::run_if_requested();
    loadgen::cli::main(std::env::args_os().collect())
}
