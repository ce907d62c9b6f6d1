//! The `tls-lab` command.

/// That of `https-server`, whose work this program also does.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    https_server::child::run_if_requested();
    net_emulator::run_if_requested();
    tls_lab::main()
}
